"""Every uploader meets every kind of file that is not meant for it."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from engine import Analysis, read_expression, save_analysis
from engine.reliability.examples import simulate_scan

CLASSES = [*"ab"] * 6
GENEPIX = b'ATF\t1.0\n1\t9\n"Type=GenePix Results 3"\n'
LABELS = {"sheet", "classes"}
UPLOADERS = {
    "Your own files": ("data", {"matrix", *LABELS}),
    "Add labels": ("data", LABELS),
    "Add gene symbols": ("data", {"symbols"}),
    "New samples": ("predict", {"matrix"}),
    "Model file": ("predict", {"model"}),
    "Upload a study": ("studies", {"matrix"}),
    "Gene sets": ("genes", {"gene sets"}),
    "Your own scans": ("reliability", {"scan", "matrix", "results"}),  # any table of numbers may be a scan
    "Saved analysis": ("share", {"analysis"}),
}
"""Each uploader's page, and the kinds of file that it takes."""


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def zipped(name, content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr(name, content)
    return archive.getvalue()


@pytest.fixture
def files(matrix):
    analysis, scan = Analysis(read_expression(io.BytesIO(matrix(CLASSES, seed=3)))), simulate_scan(400, seed=0)
    genes = [f"g{n}" for n in range(200)]
    channels = {"F635 Median": scan.red, "B635 Median": 0, "F532 Median": scan.green, "B532 Median": 0}
    spots = pd.DataFrame({"Block": 1, "Column": range(1, 401), "Row": 1, "Name": "x", "ID": genes * 2} | channels)
    return {
        "matrix": matrix(CLASSES, seed=1, labelled=False),
        "sheet": csv(sample=[f"s{n}" for n in range(12)], diagnosis=[*"xxyy"] * 3),
        "classes": b"12 2 1\n# x y\n" + b"0 0 1 1 " * 3,
        "symbols": csv(id=genes, symbol=[f"SLC{n}A1" for n in range(200)]),
        "gene sets": "".join(f"set{n}\tnone\t" + "\t".join(genes[n : 9 * n]) + "\n" for n in range(2, 9)).encode(),
        "scan": GENEPIX + spots.to_csv(sep="\t", index=False).encode(),
        "model": analysis.prediction.model_file(),
        "analysis": save_analysis(analysis),
        "unrelated sheet": csv(name=["Ann", "Bo", "Cy"], town=["Oslo", "Rome", "Oslo"]),
        "results": csv(gene=genes, logFC=np.linspace(-2, 2, 200), AveExpr=7.1, t=2.2, **{"P.Value": 0.01}),
        "header alone": b"sample,diagnosis\n",
        "empty": b"",
        "picture": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "web page": b"<!DOCTYPE html>\n<html>\n<body>Please sign in</body>\n</html>\n",
        "cut short": gzip.compress(matrix(CLASSES))[:900],
        "another zip": zipped("word/document.xml", "<document/>"),
    }


def all_that_is_held(page):
    me = page.visitor
    return me.settings, dict(page.at.query_params), {key: id(item.value) for key, item in me.belongings.items.items()}


@pytest.mark.parametrize("label", UPLOADERS)
def test_a_wrong_file_is_refused_by_name_and_nothing_changes(app, matrix, files, label):
    title, taken = UPLOADERS[label]
    page = app(data="private").upload("Your own files", mine=matrix(CLASSES)).go(title)
    faults = []
    for kind in (kind for kind in files if kind not in taken):
        before = all_that_is_held(page)
        page.upload(label, wrong=files[kind])
        if "wrong.txt" not in page.warnings or all_that_is_held(page) != before:
            faults.append((kind, page.warnings))
    assert not faults
    before = all_that_is_held(page)
    assert all_that_is_held(page.upload(label, right=files[max(taken)])) != before, page.warnings


def test_a_second_sheet_adds_the_other_half_of_the_labels(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix(CLASSES, labelled=False))
    for half in (range(6), range(6, 12)):
        page.upload("Add labels", sheet=csv(sample=[f"s{n}" for n in half], diagnosis=[*"xy"] * 3))
    assert page.visitor.data.samples["diagnosis"].tolist() == [*"xy"] * 6


@pytest.mark.parametrize(("title", "label"), [("predict", "New samples"), ("studies", "Upload a study")])
def test_symbols_are_added_to_other_samples_where_those_are_uploaded(app, matrix, files, title, label):
    page = app(data="private").upload("Your own files", mine=matrix(CLASSES)).go(title)
    me = page.upload(label, other=matrix(CLASSES, seed=1)).upload("Add gene symbols", map=files["symbols"]).visitor
    assert (me.new_samples or me.other_studies[0]).symbols.iloc[0] == "SLC0A1" and not me.data.symbols.iloc[0]


def test_a_small_workbook_that_unfolds_to_gigabytes_is_refused_and_costs_nobody_their_data(app, matrix):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet, row = book.add_worksheet(), ["x" * 32_000] * 200
        for number in range(1000):
            sheet.write_row(number, 0, row)
    page = app(data="private").upload("Your own files", mine=matrix())
    assert "too large" in page.upload("Your own files", large=content.getvalue()).warnings
    assert page.metrics["Genes"] == "200"


def test_running_out_of_memory_gets_a_sentence(app, monkeypatch):
    def exhaust():
        raise MemoryError

    monkeypatch.setattr("pages.kalman.show", exhaust)
    assert "ran out of memory" in app("kalman").warnings
