import io
import json
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import (
    METHODS,
    Analysis,
    Design,
    InputError,
    Settings,
    evaluate_all,
    load_dataset,
    make_cohort,
    open_analysis,
    predict_samples,
    save_analysis,
)
from engine.analysis.downloads import file_name
from engine.analysis.script import VERSION
from engine.analysis.settings import DECLARED, SHARED
from engine.storage import archive

VERSION_1 = Path(__file__).parent / "saved/version-1.arraylab"
"""Written once and never again: every later ArrayLab must open it."""


def reopened(analysis):
    return open_analysis(io.BytesIO(save_analysis(analysis)))


def altered(path=(), value=None, **arrays):
    """The version-1 file with one entry of its JSON, or some of its arrays, replaced."""
    with zipfile.ZipFile(VERSION_1) as file:
        members = {name: file.read(name) for name in file.namelist()}
    if path:
        entry = manifest = json.loads(members["analysis.json"])
        for key in path[:-1]:
            entry = entry[key]
        entry[path[-1]] = value
        members["analysis.json"] = json.dumps(manifest)
    for name, array in arrays.items():
        np.save(stream := io.BytesIO(), array)
        members[f"{name}.npy"] = stream.getvalue()
    return zipped(members)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as file:
        for name, member in members.items():
            file.writestr(name, member)
    return content


def test_the_version_1_file_opens_and_evaluates():
    analysis = open_analysis(VERSION_1)
    data, chosen = analysis.data, analysis.settings
    assert (data.name, data.source, data.label, data.values.shape) == ("simulated.csv", "Simulated", "class", (14, 80))
    assert data.notes == ("Twenty genes are raised in the tumours.",)
    assert data.values.loc["s0", "g0"] == 7.25 and np.isnan(data.values.loc["s2", "g79"])
    assert data.samples["class"].tolist() == ["normal", "tumour"] * 7
    assert data.descriptions.iloc[:2].tolist() == ["TP53: tumor protein p53", ""]
    design = chosen.design
    assert (design.label, design.without_samples, design.scheme, design.folds, design.seed) == (
        "class",
        ("s13",),
        "kfold",
        3,
        7,
    )
    assert (design.subject, design.batch, design.covariates, design.reference) == ("", "", (), "normal")
    assert (chosen.scale, chosen.preset("svm"), chosen.values("spectral-vq")["poles"]) == ("log", "paper", 8)

    cohort = make_cohort(data, chosen.design)
    results = evaluate_all([chosen.model(name, cohort.study.shape) for name in METHODS], cohort.study)
    assert {len(result.truth) for result in results} == {13}
    assert results[0].errors == 0
    calls = predict_samples(chosen.model("panel-ridge"), cohort.values, cohort.labels, analysis.new_samples.values)
    assert calls["nearest"].tolist() == ["normal", "tumour"] * 2


@pytest.mark.parametrize("name", ["srbct", "brain"])
def test_data_and_settings_come_back_exactly(name):
    data = load_dataset(name)
    chosen = Settings(name, Design("class", without_samples=(data.samples.index[3],), repeats=2, seed=5), "log")
    chosen = replace(chosen, stages=("class",)).with_preset("kalman", "paper").tuned("reliability", cutoff=0.7)
    back = reopened(Analysis(data, chosen))
    assert back.settings == replace(chosen, design=make_cohort(data, chosen.design).design)
    assert back.new_samples is None
    for table in ("values", "samples", "genes"):
        pd.testing.assert_frame_equal(
            getattr(back.data, table), getattr(data, table), check_exact=True, check_column_type=False
        )
    assert (back.data.digest, back.data.notes, back.data.source) == (data.digest, data.notes, data.source)


def test_new_defaults_do_not_change_a_saved_analysis(monkeypatch):
    before = Settings().values("spectral-vq")
    content = save_analysis(Analysis(open_analysis(VERSION_1).data, Settings()))
    method = DECLARED["spectral-vq"]
    others = (s if s.name in SHARED else replace(s, default=s.options[-1]) for s in method.settings)
    monkeypatch.setitem(DECLARED, method.name, replace(method, settings=tuple(others)))
    assert Settings().values("spectral-vq") != before
    assert open_analysis(io.BytesIO(content)).settings.values("spectral-vq") == before


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 4, "newer ArrayLab"),
        (["version"], "1", "Expected `int`"),
        (["format"], "other", "not a saved ArrayLab analysis"),
        (["settings", "design", "folds"], 10**9, "not possible for folds"),
        (["settings", "design", "label"], "grade", "that its data lacks"),
        (["settings", "design", "without_samples"], "s13", "not possible for without_samples"),
        (["settings", "methods", "svm", "preset"], "best", "preset must be one of"),
        (["settings", "methods", "svm", "values", "cost"], -1, "“-1” is not possible for svm.cost"),
        (["settings", "methods", "svm", "values", "kernel"], "rbf", "no setting .kernel"),
        (["settings", "methods", "oracle"], {"preset": "paper", "values": {}}, "not .oracle"),
        (["data", "samples", "ids", 1], "s0", "repeated"),
        (["data", "genes", "ids", 1], 5, "Expected `str`"),
        (["data", "samples", "annotations", "class"], ["a"], "wrong length"),
        (["data", "label"], "grade", "an annotation that it lacks"),
        (["data", "samples", "ids"], ["s"] * 10_001, "limit is 10,000 samples"),
        (
            ["data", "samples", "annotations"],
            {str(number): [] for number in range(100_000)},
            "limit is 2,000 annotations",
        ),
        (["new_samples"], [], "Expected `object"),
    ],
)
def test_a_wrong_entry_is_named(path, value, message):
    with pytest.raises(InputError, match=message):
        open_analysis(altered(path, value))


@pytest.mark.parametrize(
    "values", [np.ones((80, 14)), np.ones((14, 80), object), np.full((14, 80), np.inf), np.full((14, 80), np.nan)]
)
def test_wrong_values_are_refused(values):
    with pytest.raises(InputError, match="its values"):
        open_analysis(altered(data=values))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (io.BytesIO(b""), "not a saved"),
        (io.BytesIO(b"gene,a,b\nTP53,1,2\n"), "not a saved"),
        (zipped({"xl/workbook.xml": ""}), "not a saved"),
        (zipped({"analysis.json": '{"a":' + "[" * 100_000}), "damaged"),
        (zipped({"analysis.json": "{}"}, zipfile.ZIP_BZIP2), "unknown way"),
        (io.BytesIO(VERSION_1.read_bytes()[:-200]), "cut short"),
    ],
)
def test_other_files_are_refused(file, message):
    with pytest.raises(InputError, match=message):
        open_analysis(file)


def test_size_is_counted_after_decompression():
    with pytest.raises(InputError, match="too large"):
        open_analysis(altered(["data", "notes"], [" " * archive.MAX_MANIFEST_BYTES]))


@settings(max_examples=150)
@given(st.integers(-400, 2500), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(place, flip):
    content = bytearray(VERSION_1.read_bytes())
    content[place] ^= flip
    try:
        analysis = open_analysis(io.BytesIO(content))
    except InputError:
        return
    intact = open_analysis(VERSION_1)
    assert (analysis.data.digest, analysis.settings) == (intact.data.digest, intact.settings)


def test_file_names_are_plain_and_tell_data_apart():
    data = replace(open_analysis(VERSION_1).data, name="my <b>/data'.txt.gz")
    assert file_name(data) == f"my-b-data-{data.digest[:6]}.arraylab"
    assert file_name(replace(data, values=data.values + 1)) != file_name(data)


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert project["version"] == VERSION
