import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.analysis.downloads import to_csv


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
