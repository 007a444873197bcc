from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine import ExpressionData, InputError
from engine.genes.differential import differential_expression
from engine.genes.linear_model import LinearModel

HERE = Path(__file__).parent
COUNTS = pd.read_csv(HERE / "study.csv", index_col=0).T.astype(float)
SAMPLES = pd.read_csv(HERE / "samples.csv", index_col=0)
LIMMA = pd.read_csv(HERE / "limma.csv", index_col=["case", "gene"])
LOGS = np.log2(COUNTS + 1)
PAIR = ("tumour", "normal")


def study(values, samples=SAMPLES, **more):
    return ExpressionData(values, samples.set_axis(values.index), pd.DataFrame(index=values.columns), **more)


def compare(values, samples=SAMPLES, **options):
    plain = {"contrast": PAIR, "subject": "", "batch": "", "covariates": (), "scale": "log"}
    return differential_expression(study(values, samples), "class", **plain | options)


def with_gaps():
    samples, genes = np.indices(LOGS.shape) + 1
    return LOGS.mask(((genes * 7 + samples**2) % 11 == 0) | ((genes == 1) & (samples % 3 == 0)))


def noise(samples, genes=2000):
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (samples, genes))).rename(index=str, columns=str)


@pytest.mark.parametrize(
    ("case", "values", "options"),
    [
        ("plain", LOGS, {}),
        ("plain", COUNTS + 1, {"scale": "linear"}),
        ("any", LOGS, {"contrast": None, "batch": "batch"}),
        ("rest", LOGS, {"contrast": ["tumour"]}),
        ("paired", LOGS, {"subject": "patient"}),
        ("adjusted", LOGS, {"batch": "batch", "covariates": ["age"]}),
        ("gaps", with_gaps(), {"subject": "patient", "batch": "batch"}),
        ("repeated", LOGS, {"subject": "donor"}),
        ("counts", COUNTS, {"scale": "counts"}),
        ("paired counts", COUNTS, {"scale": "counts", "subject": "patient", "batch": "batch"}),
        ("any counts", COUNTS, {"scale": "counts", "contrast": None, "covariates": ["age"]}),
    ],
)
def test_the_figures_equal_limmas(case, values, options):
    expected = LIMMA.loc[case].dropna(subset="p").dropna(axis=1, how="all")
    table = compare(values, **options)
    assert list(table.index) == list(values.columns)
    assert list(table.dropna(subset="p").index) == list(expected.index)
    np.testing.assert_allclose(table.loc[expected.index, expected.columns], expected, rtol=2e-5)


def test_the_proposed_roles_are_the_default():
    data = study(LOGS, SAMPLES[["class", "patient"]], label="class")
    table = differential_expression(data, contrast=PAIR)
    np.testing.assert_allclose(table["t"], LIMMA.loc["paired", "t"], rtol=2e-5)
    assert "within each subject" in " ".join(table.attrs["notes"])


def test_a_test_set_and_outsiders_are_left_out():
    samples = SAMPLES[["class"]].assign(split=["train"] * 12 + ["test"] * 6)
    table = differential_expression(study(LOGS, samples, outsiders=("adenoma",)), "class")
    kept = (samples["split"] == "train") & (samples["class"] != "adenoma")
    pd.testing.assert_frame_equal(table, compare(LOGS[kept], samples[kept], split=""))


def test_for_any_difference_the_fold_change_is_that_of_the_class_that_stands_out():
    table = compare(LOGS, contrast=None, subject="patient")
    assert table["stands_out"].nunique() == 3
    for name, genes in table.groupby("stands_out"):
        alone = compare(LOGS, contrast=[name], subject="patient")
        np.testing.assert_allclose(genes["log_fold_change"], alone.loc[genes.index, "log_fold_change"])


@pytest.mark.parametrize(
    ("subjects", "classes", "contrast", "note"),
    [
        (np.arange(36) // 3, np.arange(36) // 18, None, "pooled"),
        (np.r_[0:18, 0, 19:36], np.arange(36) // 18, None, "leaves out 1 sample"),
        (np.arange(36) // 2, np.arange(36) // 18 * 2 + np.arange(36) % 2, ("1", "3"), "leaves out 18 samples"),
        (np.arange(36) // 2, np.arange(36) // 18 * 2 + np.arange(36) % 2, None, "leaves out 18 samples"),
        (np.arange(36) // 4, np.arange(36) % 2, None, "within each subject"),
    ],
)
def test_samples_of_one_subject_do_not_make_false_discoveries(subjects, classes, contrast, note):
    values = noise(36) + 2 * np.random.default_rng(1).normal(size=(36, 2000))[subjects]
    samples = pd.DataFrame({"class": classes, "who": subjects}).astype(str)
    table = compare(values, samples, contrast=contrast, subject="who")
    assert (table["p"] < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert note in " ".join(table.attrs["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"batch": "site"}, "coincide with “site”"), ({"covariates": ["name"]}, "too few samples to adjust for “name”")],
)
def test_an_annotation_that_cannot_be_adjusted_for_is_left_out_with_a_warning(options, message):
    samples = SAMPLES.assign(site=SAMPLES["class"].str.upper(), name=SAMPLES.index)
    with pytest.warns(UserWarning, match=message):
        table = compare(LOGS, samples, **options)
    np.testing.assert_allclose(table["t"], LIMMA.loc["plain", "t"], rtol=2e-5)


def test_any_difference_covers_only_the_classes_that_share_a_batch():
    samples = SAMPLES.assign(site=(SAMPLES["class"] == "adenoma").astype(str))
    with pytest.warns(UserWarning, match="Some classes coincide"):
        table = compare(LOGS, samples, contrast=None, batch="site")
    np.testing.assert_allclose(table["p"], LIMMA.loc["plain", "p"], rtol=2e-5)


def test_annotations_that_repeat_each_other_change_nothing():
    samples = SAMPLES.assign(months=SAMPLES["age"] * 12, day=SAMPLES["batch"] + "!", same=1.5)
    table = compare(LOGS, samples, batch="batch", covariates=["age", "months", "day", "same"])
    np.testing.assert_allclose(table["t"], LIMMA.loc["adjusted", "t"], rtol=2e-5)


def test_values_with_no_log_are_floored_or_missing():
    intensities = compare((COUNTS - 3).assign(dark=-5.0), scale="linear")
    assert np.isnan(intensities.loc["dark", "p"])
    floored = compare(np.log2((COUNTS - 3).clip(lower=1)))
    np.testing.assert_allclose(intensities["log_fold_change"].dropna(), floored["log_fold_change"][(COUNTS > 4).any()])
    ratios, logs = 2 ** (noise(18, 50) - 8), noise(18, 50) - 8
    ratios.iloc[0, 0], logs.iloc[0, 0] = 0, np.nan
    np.testing.assert_allclose(compare(ratios, scale="linear")["t"], compare(logs)["t"])


def test_one_gene_gets_students_t_and_constant_genes_no_significance():
    two = SAMPLES["class"] != "adenoma"
    expected = stats.ttest_ind(*(LOGS.loc[SAMPLES["class"] == name, "g1"] for name in PAIR))
    assert compare(LOGS.loc[two, ["g1"]], SAMPLES[two])["p"].item() == pytest.approx(expected.pvalue)
    assert compare(LOGS.assign(flat=7.3, empty=np.nan)).loc["flat", "p"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contrast": ("tumour", "cyst")}, "class “cyst”"),
        ({"contrast": ("tumour", "tumour")}, "two different classes"),
        ({"batch": "plate"}, "no annotation “plate”"),
        ({"subject": "class"}, "two independent samples"),
        ({"scale": "ln"}, "scale"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(LOGS, **options)


def test_data_without_classes_is_refused():
    with pytest.raises(InputError, match="sample sheet"):
        differential_expression(replace(study(LOGS), samples=SAMPLES[[]]))


@given(st.integers(0, 10**6), st.integers(1, 5), st.floats(0, 0.6))
def test_weighted_fits_with_gaps_agree_with_least_squares_gene_by_gene(seed, blocks, missing):
    random = np.random.default_rng(seed)
    columns, members = random.integers(0, 2, (14, 3)).astype(float), np.arange(14) % blocks
    logs, weights = random.normal(size=(14, 6)), random.uniform(0.2, 5, (14, 6))
    logs[2:][random.random((12, 6)) < missing] = np.nan
    fits = LinearModel(columns, 1, members).fit(logs.copy(), weights)
    for gene, (y, w) in enumerate(zip(logs.T, np.sqrt(weights.T), strict=True)):
        design, y = (np.c_[np.eye(blocks)[members], columns] * w[:, None])[~np.isnan(y)], (y * w)[~np.isnan(y)]
        effects, _, rank, _ = np.linalg.lstsq(design, y)
        assert fits.freedom[gene] == len(y) - rank
        assert fits.rank[gene] == rank - np.linalg.matrix_rank(design[:, :-1])
        assert fits.residual[gene] == pytest.approx(np.square(y - design @ effects).sum(), abs=1e-8)
        assert not fits.rank[gene] or fits.effects[0, gene] == pytest.approx(effects[-1])
