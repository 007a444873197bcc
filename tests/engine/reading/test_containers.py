"""The files in containers/ were written by R and anndata, with the scripts beside them."""

import io
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from engine.data.read import read_expression
from engine.errors import InputError
from engine.reading.formats.h5ad import read_h5ad
from engine.reading.formats.r_objects import read_r_object
from engine.reading.source import read_bytes

FILES = Path(__file__).parent / "containers"
COUNTS = np.arange(24).reshape(6, 4) * 7
SAMPLES = {
    "group": ["tumour", "normal", "tumour", "normal", "tumour", ""],
    "site": ["Zürich", "Zürich", "", "Oslo", "Oslo", "Oslo"],
    "age": ["61.5", "47", "", "52", "70", "38"],
    "dose": ["1", "1", "2", "2", "", "2"],
}


def parse(name, matrix=None):
    return (read_h5ad if "h5ad" in name else read_r_object)(name, read_bytes(FILES / name), matrix)


def parse_changed(change):
    content = io.BytesIO(read_bytes(FILES / "study.h5ad.gz"))
    with h5py.File(content, "r+") as file:
        change(file)
    return read_h5ad("study.h5ad", content.getvalue())


@pytest.mark.parametrize(
    ("name", "matrix", "kind"),
    [
        ("eset.rds", None, "R ExpressionSet"),
        ("se.rds", None, "R SummarizedExperiment"),
        ("ranged.rds", None, "R RangedSummarizedExperiment"),
        ("subclass.rda", None, "R DESeqDataSet"),
        ("dgelist.rds", None, "R DGEList"),
        ("elist.rds", None, "R EList"),
        ("elistraw.rds", None, "R EListRaw"),
        ("elist_ids.rds", None, "R EList"),
        ("getgeo.rds", None, "R ExpressionSet"),
        ("study_0.14.h5ad.gz", None, "AnnData h5ad"),
        ("study_0.14.h5ad.gz", "layers/by_gene", "AnnData h5ad"),
        ("two.rda", None, "R ExpressionSet"),
        ("two.rda", "se$counts", "R SummarizedExperiment"),
        ("study.h5ad.gz", None, "AnnData h5ad"),
        ("study.h5ad.gz", "layers/by_gene", "AnnData h5ad"),
        ("study.h5ad.gz", "layers/by_sample", "AnnData h5ad"),
    ],
)
def test_every_container_gives_the_same_study(name, matrix, kind):
    found = parse(name, matrix)
    data = found.data
    assert found.format == kind
    np.testing.assert_array_equal(data.values, COUNTS)
    assert list(data.values.index) == [f"S{number}" for number in range(1, 7)]
    assert data.samples[list(SAMPLES)].fillna("").to_dict("list") == SAMPLES
    assert list(data.samples["smoker"].str.upper().fillna("")) == ["TRUE", "FALSE", "", "TRUE", "FALSE", "FALSE"]
    assert data.genes["symbol"].fillna("").to_dict() == {"7157": "TP53", "4609": "MYC", "2099": "ESR1", "672": ""}


@pytest.mark.parametrize("name", ["se.rds", "study.h5ad.gz"])
def test_containers_are_read_like_any_file(name):
    data = read_expression(FILES / name)
    np.testing.assert_array_equal(data.values, COUNTS)
    assert (data.label, data.samples["age"].iloc[0], data.symbols["7157"]) == ("group", 61.5, "TP53")


@pytest.mark.parametrize("name", ["se.rds", "eset.rds", "dgelist.rds", "study_0.14.h5ad.gz"])
def test_the_first_level_of_a_factor_is_its_reference(name):
    assert read_expression(FILES / name).references == {"group": "tumour"}


def test_other_matrices_are_named_and_can_be_chosen():
    assert parse("se.rds").data.notes == ("The values are those of “counts”. The file also holds “logs”.",)
    np.testing.assert_allclose(parse("se.rds", "logs").data.values, np.log2(COUNTS + 1))
    assert list(parse("study.h5ad.gz", "raw/X").data.genes.index) == ["7157", "4609", "2099"]
    with pytest.raises(InputError, match="no matrix “tpm”"):
        parse("se.rds", "tpm")


def test_dates_are_text_and_lists_are_left_out():
    data = parse("ranged.rds").data
    assert data.samples["seen"].iloc[1] == "2020-03-02"
    assert "“runs”" in data.notes[0]


def test_the_group_that_edger_fills_in_is_no_class():
    assert list(parse("ungrouped.rds").data.samples) == ["lib.size", "norm.factors"]


def test_other_r_files_are_refused():
    with pytest.raises(InputError, match=r"but “data\.frame”"):
        parse("table.rds")


def test_the_layout_of_anndata_0_7():
    def make_old(file):
        file.move("obs/group", "new")
        file["obs/group"], file["obs/__categories/group"] = file["new/codes"], file["new/categories"]

    assert list(parse_changed(make_old).data.samples["group"].fillna("")) == SAMPLES["group"]


def test_the_layout_of_anndata_0_6():
    content, values = io.BytesIO(), sparse.csr_matrix([[0, 1.5], [2, 0]])
    with h5py.File(content, "w") as file:
        file["X/data"], file["X/indices"], file["X/indptr"] = values.data, values.indices, values.indptr
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=values.shape)
        file["obs"] = np.array([("a", 1), ("b", 0)], [("index", "S1"), ("group", "i1")])
        file["var"] = np.array([("TP53",), ("MYC",)], [("index", "S4")])
        file["uns/group_categories"] = np.array(["no", "yes"], "S")
    data = read_h5ad("old.h5ad", content.getvalue()).data
    assert data.values.to_dict() == {"TP53": {"a": 0, "b": 2}, "MYC": {"a": 1.5, "b": 0}}
    assert list(data.samples["group"]) == ["yes", "no"]


@pytest.mark.parametrize("way", ["link", "soft link", "storage", "virtual"])
def test_no_other_file_is_opened(tmp_path, way):
    other, raw = str(tmp_path / "other.h5"), tmp_path / "other.bin"
    raw.write_bytes(COUNTS.tobytes())
    with h5py.File(other, "w") as file:
        file["X"] = COUNTS

    def point_outside(file):
        del file["X"]
        if way == "storage":
            file.create_dataset("X", COUNTS.shape, COUNTS.dtype, external=[(str(raw), 0, COUNTS.nbytes)])
        elif way == "virtual":
            layout = h5py.VirtualLayout(COUNTS.shape, COUNTS.dtype)
            layout[:] = h5py.VirtualSource(other, "X", COUNTS.shape)
            file.create_virtual_dataset("X", layout)
        else:
            file["out"] = h5py.ExternalLink(other, "X")
            file["X"] = h5py.SoftLink("/out") if way == "soft link" else h5py.ExternalLink(other, "X")

    with pytest.raises(InputError, match="stored elsewhere"):
        parse_changed(point_outside)


def test_a_small_file_that_declares_a_huge_matrix_is_refused_unread():
    def inflate(file):
        del file["X"]
        file.create_dataset("X", (9000, 200_000), float, chunks=True)

    with pytest.raises(InputError, match="too large"):
        parse_changed(inflate)


def test_a_sparse_index_out_of_range_is_caught():
    def break_index(file):
        del file["X"]
        file["X"] = file["layers/by_sample"]
        file["X/indices"][0] = 10**6

    with pytest.raises(ValueError, match="indices"):
        parse_changed(break_index)


def test_hdf5_of_another_layout_is_told_apart():
    with pytest.raises(InputError, match="no AnnData matrix"):
        parse_changed(lambda file: file.pop("obs"))


def test_a_file_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="damaged"):
        read_expression(io.BytesIO(read_bytes(FILES / "eset.rds")[:-200]))


def test_a_real_expression_set(shared):
    data = read_r_object("pickrell", read_bytes(shared / "data/downloads/pickrell.rda")).data
    expected = pd.read_table(shared / "data/counts/pickrell_sex/expression.tsv.gz", index_col=0).T
    np.testing.assert_array_equal(data.values.loc[expected.index, expected.columns], expected)
