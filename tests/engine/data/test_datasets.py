import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
import xarray

from engine import Analysis, Settings
from engine.data import datasets
from engine.data.datasets import BUNDLE, DATASETS, DEFAULT_DATASET, load_dataset, load_studies
from engine.errors import InputError

BUNDLED = {
    "srbct": (88, 2308, 5),
    "leukemia": (72, 1868, 2),
    "childhood-all": (248, 2526, 6),
    "tumours-14": (190, 1363, 14),
    "brain": (42, 5597, 5),
    "glioma": (50, 1377, 2),
}


def serve_files(name, mirror, shared):
    for file in DATASETS[name].files:
        mirror.files[f"/data/{file.path}"] = (shared / "data/downloads" / file.name).read_bytes()


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_sets(name):
    data, dataset = load_dataset(name), DATASETS[name]
    assert (*data.values.shape, data.samples[data.label].nunique()) == BUNDLED[name]
    assert data.values.to_numpy().flags.c_contiguous
    assert list(data.samples.index) == list(pd.read_table(BUNDLE / name / "expression.tsv.gz", nrows=0).columns[1:])
    assert dataset.bundled and dataset.is_ready
    assert dataset.citation in (BUNDLE / "NOTICE.md").read_text()


def test_srbct_loads_without_a_name_with_its_outsiders_and_descriptions():
    data = load_dataset()
    assert data.samples["class"].isin(data.outsiders).sum() == 5
    assert data.descriptions["26184"] == "phosphofructokinase, platelet"
    assert data.values.loc["EWS-T2", "21652"] == 0.50362


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="srbct, leukemia"):
        load_dataset("../srbct")


@pytest.mark.parametrize("name", ["golub", "hedenfalk", "mll", "gordon"])
def test_downloads_equal_the_reference_and_then_load_offline(name, mirror, shared):
    path = DATASETS[name].remote.path
    mirror.files[f"/data/{path}"] = (shared / "data/downloads" / Path(path).name).read_bytes()
    assert not DATASETS[name].is_ready
    data = load_dataset(name)
    values = pd.read_table(shared / "data/reference" / name / "expression.tsv.gz", index_col=0).T
    samples = pd.read_table(shared / "data/reference" / name / "samples.tsv", index_col=0, dtype="str")
    np.testing.assert_array_equal(data.values, values)
    pd.testing.assert_index_equal(data.values.columns, values.columns)
    pd.testing.assert_frame_equal(data.samples, samples.filter(["class", "split", "subtype", "source"]))
    mirror.stop()
    assert DATASETS[name].is_ready
    assert load_dataset(name).digest == data.digest


def test_a_small_file_loads_only_with_the_right_checksum(mirror, monkeypatch):
    content = b"a_at,b_at,class\n" + b"1,2,ALL\n" * 24
    mirror.files[f"/data/{DATASETS['mll'].remote.path}"] = content
    with pytest.raises(InputError, match="checksum"):
        load_dataset("mll")
    assert not DATASETS["mll"].is_ready
    remote = replace(DATASETS["mll"].remote, sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(DATASETS, "mll", replace(DATASETS["mll"], remote=remote))
    data = load_dataset("mll")
    assert data.values.loc["S001"].to_dict() == {"a_at": 1, "b_at": 2}
    assert list(data.samples["split"]) == ["train"] * 20 + ["test"] * 4


def test_offline_gives_a_clear_message(mirror):
    mirror.stop()
    with pytest.raises(InputError, match="internet connection"):
        load_dataset("golub")


def test_golub_is_put_in_patient_order(monkeypatch):
    x = xarray.DataArray([[62], [2], [28]], coords=[["62", "2", "28"], ["a_at"]])
    monkeypatch.setattr(datasets, "_r_objects", lambda _: {"golub": {"x": x, "y": ["AML", "ALL", "AML"]}})
    data = DATASETS["golub"].remote.parse(Path())
    values, samples = data.values, data.samples
    assert list(values["a_at"]) == [2, 28, 62]
    assert list(samples.loc["S02"]) == ["ALL", "train", "T-ALL", "DFCI"]
    assert list(samples.loc["S62"]) == ["AML", "test", "AML", "CCG"]


def test_hedenfalk_classes_come_from_the_start_of_the_name(tmp_path):
    table = pd.DataFrame({"BRCA2.1": [0.5, 1], "Sporadic_Meth.BRCA1": [2.5, 3]})
    rdata.write_rda(tmp_path / "hedenf.rda", {"hedenf": table})
    data = DATASETS["hedenfalk"].remote.parse(tmp_path / "hedenf.rda")
    values, samples = data.values, data.samples
    assert list(values["row0001"]) == [0.5, 2.5]
    assert list(samples["class"]) == ["BRCA2", "sporadic"]


def test_the_opening_set_has_symbols():
    data = load_dataset(DEFAULT_DATASET)
    assert data.name == "childhood-all"
    assert (data.symbols != "").mean() > 0.7
    assert data.scale == "linear"
    assert [study.digest for study in load_studies(DEFAULT_DATASET)] == [data.digest]


def test_a_published_split_is_on_offer_but_all_samples_are_validated():
    assert Analysis(load_dataset("leukemia"), Settings()).evaluate("panel-ridge").truth.size % 72 == 0


@pytest.mark.parametrize(
    ("name", "genes", "kind", "sizes"),
    [
        ("breast-er", 966, "log", {"VDX": [65, 85], "expO": [85, 161]}),
        ("hapmap-counts", 52580, "counts", {"Pickrell": [40, 29], "Montgomery": [33, 27]}),
    ],
)
def test_downloads_of_two_studies(mirror, shared, name, genes, kind, sizes):
    serve_files(name, mirror, shared)
    assert not DATASETS[name].is_ready and not DATASETS[name].bundled
    data = load_dataset(name)
    assert DATASETS[name].is_ready
    assert (data.values.shape[1], data.scale, data.roles["study"]) == (genes, kind, "batch")
    assert pd.crosstab(data.samples["class"], data.samples["study"]).to_dict("list") == sizes
    assert {"ESR1", "GATA3"} <= set(data.symbols)


def test_two_studies_load_apart_or_together_on_their_shared_probes(mirror, monkeypatch):
    def serve(part, names, probes, values):
        study = datasets.as_data(pd.DataFrame(values, columns=probes), pd.DataFrame({"class": ["a", "b"]}, index=names))
        mirror.files[f"/data/{part.remote.path}"] = content = part.name.encode()
        return replace(
            part, remote=datasets.RemoteFile(part.remote.path, hashlib.sha256(content).hexdigest(), lambda _: study)
        )

    first, second = DATASETS["breast-er"].parts
    parts = serve(first, ["s", "t"], ["x_at", "y_at"], [[1, 2], [3, 4]]), serve(second, ["u", "v"], ["y_at"], [5, 6])
    monkeypatch.setitem(DATASETS, "breast-er", replace(DATASETS["breast-er"], parts=parts))
    shares = []
    studies = load_studies("breast-er", progress=shares.append)
    assert [(study.name, study.values.shape) for study in studies] == [("VDX", (2, 2)), ("expO", (2, 1))]
    assert shares == sorted(shares) and shares[-1] == 1
    data = load_dataset("breast-er")
    assert data.values.to_dict() == {"y_at": {"s": 2, "t": 4, "u": 5, "v": 6}}
    assert list(data.samples["study"]) == ["VDX", "VDX", "expO", "expO"]


@pytest.mark.parametrize(
    ("name", "shape", "sizes", "first"),
    [
        ("airway", (8, 64102), {"control": 4, "treated": 4}, 679),
        ("pasilla", (7, 14599), {"untreated": 4, "treated": 3}, 0),
    ],
)
def test_the_teaching_experiments_state_their_design(mirror, shared, name, shape, sizes, first):
    serve_files(name, mirror, shared)
    data = load_dataset(name)
    assert (data.values.shape, data.values.iloc[0, 0]) == (shape, first)
    assert data.samples[data.label].value_counts().to_dict() == sizes
    assert data.references[data.label] == next(iter(sizes))
    assert not Analysis(data).questions


def test_the_survival_set_has_two_studies_with_follow_up(mirror, shared):
    serve_files("breast-survival", mirror, shared)
    data = load_dataset("breast-survival")
    assert data.samples.groupby("study")["DMFS (days)"].count().to_dict() == {"NKI": 146, "VDX": 150}
    assert (data.samples["DMFS event"][data.samples["study"] == "VDX"] == "1").sum() == 47
    assert {"ESR1", "GATA3"} <= set(data.symbols) and "optimistic" in data.notes[0]
    assert [part.log_base for part in DATASETS["breast-survival"].parts] == [2, 10]
    assert not Analysis(data).questions
