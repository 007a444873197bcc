import numpy as np
import pandas as pd
import pytest

from engine.core.expression import ExpressionData
from engine.data.datasets import load_dataset
from engine.design.checks import check_data

pytestmark = pytest.mark.filterwarnings("error")

CONFOUNDED = "An annotation is confounded with the class"
CLASSES = ["a"] * 12 + ["b"] * 12


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    return rng.normal(8, 2, 400) + rng.normal(0, 0.5, (24, 400))


def findings(values, label="class", outsiders=(), **columns):
    table = pd.DataFrame(values).rename(index="s{}".format, columns=str)
    samples = pd.DataFrame({"class": CLASSES[: len(values)]} | columns, index=table.index, dtype="str")
    data = ExpressionData(table, samples, pd.DataFrame(index=table.columns), outsiders=outsiders)
    return {finding.title: finding for finding in check_data(data, label)}


def test_clean_data_has_no_findings(values):
    patients = [*range(23), 22]
    assert findings(values, batch=["1", "2"] * 12, slide=patients, site=[None] * 24, lab=["x"] * 24) == {}
    assert findings(values, label=None) == {}


def test_srbct_has_a_copy_across_the_split():
    (finding,) = check_data(load_dataset("srbct"), "class")
    assert "EWS-T13 ≈ TEST-21" in finding.text
    assert finding.text.endswith("flatters the test result: EWS-T13 and TEST-21.")


def test_copies_with_different_labels(values):
    values[20] = values[1]
    assert "probably wrong: s1 and s20" in findings(values)["Near-duplicate samples"].text


@pytest.mark.parametrize("column", ["batch", "Scan_Date", "hybDate", "Hospital ID", "source", "sex"])
def test_a_circumstance_that_follows_the_class_is_a_warning(values, column):
    finding = findings(values, **{column: ["1"] * 11 + ["2"] * 13})[CONFOUNDED]
    assert finding.is_warning
    assert f"“{column}” alone gives the right class for 23 of 24 samples" in finding.text


def test_confounding_in_the_training_set_alone(values):
    split = (["train"] * 6 + ["test"] * 6) * 2
    assert (
        "12 of 12 training samples" in findings(values, split=split, site=np.repeat(list("xyyx"), 6))[CONFOUNDED].text
    )


@pytest.mark.parametrize("column", ["subtype", "source name", "source_name_ch1", "cell label"])
def test_a_finer_label_is_only_a_remark(values, column):
    (finding,) = findings(values, **{column: np.repeat(list("wxyz"), 6)}).values()
    assert (finding.title, finding.is_warning) == ("Related labels", False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("golub", "“source” alone gives the right class for 38 of 38 training"), ("bladder", "“batch” alone")],
)
def test_real_confounders(shared, name, expected):
    samples = pd.read_table(shared / "data/reference" / name / "samples.tsv", index_col=0, dtype="str")
    values = pd.read_table(shared / "data/reference" / name / "expression.tsv.gz", index_col=0).T
    found = check_data(ExpressionData(values, samples, pd.DataFrame(index=values.columns)), "class")
    (warning,) = [finding for finding in found if finding.is_warning]
    assert warning.text.startswith(expected)


def test_small_classes_and_unlabelled_samples_but_not_outsiders(values):
    found = findings(values, "kind", outsiders=("other",), kind=["a"] * 18 + ["b"] * 3 + ["other", None, None])
    assert "samples: b (3)." in found["Classes too small to validate"].text
    assert "2 of 24 samples: s22 and s23." in found["Unlabelled samples"].text


def test_one_class_in_a_tiny_set(values):
    assert list(findings(values[:2, :3])) == ["Fewer than two classes"]


def test_missing_values(values):
    values[3, :200] = values[4] = np.nan
    (finding,) = findings(values).values()
    assert "s4 (100%) and s3 (50%)" in finding.text


def test_outlying_arrays(values):
    values[2], values[5], values[7] = values[2, ::-1], 2 ** values[5], values[7] + 6
    text = findings(values)["Outlying arrays"].text
    assert "every other array: s2" in text
    assert "than the rest: s5 and s7." in text


def test_a_small_distinct_class_is_not_outlying(values):
    values[:2, :200] += 2
    assert findings(values) == {}
