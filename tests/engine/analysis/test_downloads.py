import csv
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from engine import Analysis, Settings, load_dataset
from engine.analysis.downloads import download_name, download_stem, to_csv, to_workbook
from engine.analysis.link import with_choice


def cells(table, delimiter=","):
    text = io.StringIO(to_csv(table).decode("utf-8-sig"), newline="")
    return [cell for row in csv.reader(text, delimiter=delimiter) for cell in row]


def everywhere(name):
    """A table with `name` in each place that holds text."""
    index = pd.MultiIndex.from_tuples([(name, name)], names=[name, "level"])
    return pd.DataFrame({name: [name], "category": pd.Categorical([name]), "number": [-2.5]}, index)


@pytest.mark.parametrize("name", ["-2+35", "+1-1", "-1/2", "=1+1", "@SUM(1)", " =1", "\t=1", "-A1", "＝1+1", "--1"])
def test_a_formula_gets_an_apostrophe_wherever_it_stands(name):
    written = [cell for cell in cells(everywhere(name)) if name[-2:] in cell]
    assert len(written) == 6 and all(cell.startswith("'") for cell in written)


@pytest.mark.parametrize("name", ["-1", "+2.5", "-1e-3", "+/-", "-", "ER+", "a; -b", "HLA-A", "1;-2"])
def test_numbers_and_ordinary_labels_stay_as_they_are(name):
    assert cells(everywhere(name)) == [name, "level", name, "category", "number", name, name, name, name, "-2.5"]


@given(st.text("=+-@1A(;\n ", min_size=1), st.sampled_from(",;"))
def test_no_cell_can_compute_whichever_separator_the_spreadsheet_expects(name, delimiter):
    for cell in cells(pd.DataFrame({"name": [name]}), delimiter):
        assert not cell.startswith(tuple("=+-@")) or re.fullmatch(r'([+-]1+|[+-]+)"?', cell.partition(";")[0])


def test_csv_has_single_line_ends_on_windows(monkeypatch):
    monkeypatch.setattr("os.linesep", "\r\n")
    assert to_csv(pd.DataFrame({"a": [1, 2]})).decode("utf-8-sig") == "a\n1\n2\n"


def test_a_workbook_keeps_symbols_and_formulas_as_text_and_numbers_as_numbers():
    symbols = ["SEPT2", "MARCH1", "2310009E13", "=1+1", "http://127.0.0.1/", "007"]
    genes = pd.DataFrame({"Symbol": symbols, "p": [1e-300, 0.5, np.nan, np.inf, -1, 0], "Up": True, "Rank": range(6)})
    long = "a table whose name is too long for: a [sheet]"
    content = to_workbook({"genes": genes.rename_axis("Gene"), long: genes, f"{long} too": genes.iloc[:0]})
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    heading, *rows = book.get_sheet_by_name("Genes", load_merged_cells=False).to_python()
    assert heading == ["Gene", "Symbol", "p", "Up", "Rank"] and [row[1] for row in rows] == symbols
    assert [row[2] for row in rows] == [1e-300, 0.5, "", "inf", -1, 0] and rows[5][3:] == [True, 5]
    contents = book.get_sheet_by_name("Contents", load_merged_cells=False).to_python()[1:]
    assert [row[1] for row in contents] == book.sheet_names[1:] and contents[1][::2] == [long, 6]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet2.xml")


EVERY_KIND = {"design", "validation", "kalman", "model", "genes", "all"}


@pytest.mark.parametrize(
    ("key", "value", "renamed"),
    [
        ("label", "subtype", EVERY_KIND),
        ("scale", "log", EVERY_KIND),
        ("normalise", "quantile", EVERY_KIND),
        ("seed", "3", {"validation", "kalman", "model", "all"}),
        ("scheme", "loo", {"validation", "kalman", "model", "all"}),
        ("kalman.q", "10", {"kalman", "all"}),
        ("svm", "paper", {"all"}),
        ("predict.method", "signature", {"model", "all"}),
        ("predict.strictness", "0.1", {"model", "all"}),
        ("prediction.threshold", "0.3", {"model", "all"}),
        ("genes.fdr", "0.01", {"genes", "all"}),
    ],
)
def test_a_choice_renames_the_downloads_that_depend_on_it_and_no_others(key, value, renamed):
    data, usual = load_dataset("leukemia"), Settings("leukemia")
    before, after = Analysis(data, usual), Analysis(data, with_choice(usual, key, [value]))
    assert {kind for kind in EVERY_KIND if download_stem(before, "", kind) != download_stem(after, "", kind)} == renamed


def test_names_that_differ_only_in_a_sign_or_beyond_the_limit_stay_apart():
    assert download_name("glioma", "Kalman q 0.5") == "glioma_kalman-q-0.5"
    assert len({download_name(f"reference ER{sign}") for sign in "+-"}) == 2
    names = {download_name("../é" * 200, ending) for ending in "ab"}
    assert len(names) == 2 and all(len(name.encode()) <= 150 and "/" not in name for name in names)
