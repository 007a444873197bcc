"""What may be given as labels, and what a later sheet does to an earlier one."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from engine.data.read import add_labels, read_expression, read_files
from engine.errors import InputError
from engine.reading.source import in_memory

SAMPLES = [f"T{number}" for number in range(1, 9)]
GROUPS = ["a", "b"] * 4
MATRIX = pd.DataFrame(
    np.random.default_rng(0).poisson(3, (30, 8)), pd.Index([f"K{n}X" for n in range(30)], name="gene"), SAMPLES
)


def upload(content, name="file.csv"):
    return in_memory(name, (content if isinstance(content, str) else content.to_csv()).encode())


def sheet(**columns):
    return pd.DataFrame(columns, pd.Index(SAMPLES, name="sample"))


@pytest.fixture(scope="module")
def data():
    return read_expression(upload(MATRIX))


WRONG = {
    "the matrix": MATRIX,
    "turned": MATRIX.T,
    "with its classes": MATRIX.T.assign(group=GROUPS),
    "other genes": MATRIX[:4].set_axis(["TP53", "MYC", "ESR1", "EGFR"]),
    "unknown genes": pd.concat([MATRIX] * 5).set_axis([f"x{n}" for n in range(150)]),
    "GCT": "#1.2\n30\t8\n" + MATRIX.assign(Description="na").iloc[:, [8, *range(8)]].to_csv(sep="\t"),
    "the matrix's header": MATRIX[:0],
    "a sheet's header": "sample,group\n",
    "a header as long as the samples": "id,group,age,sex,batch,stage,grade,site\n",
    "only the names": sheet(),
    "empty columns": sheet(group=""),
    "a web page": "<!DOCTYPE html>\n<html><body>Sign in</body></html>",
}


@pytest.mark.parametrize("kind", WRONG)
def test_what_holds_no_labels_is_refused(data, kind):
    with pytest.raises(InputError, match=r"file\.csv"):
        add_labels(data, upload(WRONG[kind]))


@pytest.mark.parametrize(
    ("member", "message"),
    [("analysis.json", "is a saved analysis"), ("model.json", "is a model file"), ("a.txt", r"a\.txt in study\.zip")],
)
def test_an_archive_of_something_else_is_named(member, message):
    with zipfile.ZipFile(content := in_memory("study.zip", b""), "w") as archive:
        archive.writestr(member, "{}")
    with pytest.raises(InputError, match=message):
        read_expression(content)


def test_a_sheet_of_measurements_is_no_matrix(data):
    added = add_labels(data, upload(sheet(age=range(50, 58), os_months=range(8), os_event=[0, 1] * 4, ESR1=range(8))))
    assert list(added.samples) == ["age", "os_months", "os_event", "ESR1"]


@pytest.mark.parametrize("heading", ["group", "Group", "diagnosis"])
def test_a_sheet_for_the_other_samples_is_added_to_the_first(data, heading):
    first, second = (
        sheet(group=GROUPS, age=np.arange(50.5, 58))[:4],
        sheet(**{heading: GROUPS}, age=np.arange(50.5, 58))[4:],
    )
    half = add_labels(data, upload(first))
    for whole in (add_labels(half, upload(second)), read_files([upload(own) for own in (first, MATRIX, second)])[0]):
        assert (list(whole.samples[whole.label]), list(whole.samples["age"])) == (GROUPS, list(np.arange(50.5, 58)))
        assert not any("no label" in note for note in whole.notes)


def test_a_sheet_for_the_same_samples_replaces_the_first(data):
    changed = add_labels(add_labels(data, upload(sheet(group=GROUPS))), upload(sheet(group=["c", "", *"dcdcdc"])))
    assert list(changed.samples["group"].fillna("")) == ["c", "", *"dcdcdc"]


def test_a_sheet_does_not_overrule_the_split_of_two_files():
    halves, by_file = (
        [upload(MATRIX[SAMPLES[:5]], "a.csv"), upload(MATRIX[SAMPLES[5:]], "b.csv")],
        ["train"] * 5 + ["test"] * 3,
    )
    agreeing, _ = read_files([*halves, upload(sheet(group=GROUPS, split=by_file))])
    assert sorted(agreeing.samples) == ["group", "split"]
    data, _ = read_files([*halves, upload(sheet(group=GROUPS, split=by_file[::-1]))])
    assert (list(data.samples["split"]), list(data.samples["split in the sheet"])) == (by_file, by_file[::-1])


@pytest.mark.parametrize("order", [1, -1])
def test_a_workbook_may_have_the_samples_on_a_sheet_of_their_own(order):
    content, sheets = (
        io.BytesIO(),
        {"counts": MATRIX, "about": pd.DataFrame({"note": ["made up"]}), "samples": sheet(group=GROUPS)},
    )
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, table in [*sheets.items(), ("logs", np.log1p(MATRIX))][::order]:
            table.to_excel(writer, sheet_name=name)
    data = read_expression(content)
    assert (data.values.shape, list(data.samples), list(data.samples[data.label])) == ((8, 30), ["group"], GROUPS)
    assert "“about”" in data.notes[-1] and "“samples”" not in data.notes[-1]


@pytest.mark.parametrize(
    "genes", ["TP53 BRCA1 EGFR MYC ESR1 GAPDH ACTB KRAS PTEN CDK4", "dpp wg hh en eve ftz Ubx Antp bcd nos"]
)
@pytest.mark.parametrize("samples", [30, 200])
def test_a_few_genes_under_their_heading_are_rows_though_the_samples_differ_more(genes, samples):
    values = np.random.default_rng(0).normal(8, 1, (10, samples)) + np.linspace(-4, 4, samples)
    table = pd.DataFrame(values, pd.Index(genes.split(), name="gene"), [f"T{number}" for number in range(samples)])
    for written in (table, table.T.rename_axis("sample")) if "TP53" in genes else (table,):
        assert read_expression(upload(written)).values.shape == (samples, 10)
