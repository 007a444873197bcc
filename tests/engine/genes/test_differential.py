import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine import ExpressionData, InputError, compare_contrasts, differential_expression, gene_set_test, read_gene_sets
from engine.genes import linear_model
from engine.genes.contrasts import as_numbers
from engine.genes.linear_model import LinearModel

HERE = Path(__file__).parent
COUNTS = pd.read_csv(HERE / "study.csv", index_col=0).T.astype(float)
SAMPLES = pd.read_csv(HERE / "samples.csv", index_col=0)
LIMMA = pd.read_csv(HERE / "limma.csv", index_col=["case", "gene"])
FRY = pd.read_csv(HERE / "fry.csv", index_col=["case", "id"])
LOGS = np.log2(COUNTS + 1)
PAIR = ("tumour", "normal")


def study(values, samples=SAMPLES, **more):
    return ExpressionData(values, samples.set_axis(values.index), pd.DataFrame(index=values.columns), **more)


def compare(values, samples=SAMPLES, label="class", test=differential_expression, **options):
    plain = {"contrast": PAIR, "subject": "", "batch": "", "covariates": (), "scale": "log"}
    normalise = "auto" if options.get("scale") == "counts" else "none"
    return test(study(values, samples), label, **plain | {"normalise": normalise} | options)


def gene_sets(**sets):
    return read_gene_sets(io.BytesIO("\n".join("\t".join([name, "", *own]) for name, own in sets.items()).encode()))


@pytest.fixture(scope="module")
def three_sets():
    return gene_sets(first=COUNTS.columns[:12], middle=COUNTS.columns[19:45], last=COUNTS.columns[59:])


def with_gaps():
    samples, genes = np.indices(LOGS.shape) + 1
    return LOGS.mask(((genes * 7 + samples**2) % 11 == 0) | ((genes == 1) & (samples % 3 == 0)))


def noise(samples, genes=2000):
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (samples, genes))).rename(index=str, columns=str)


CASES = [
    ("plain", LOGS, {}),
    ("plain", COUNTS + 1, {"scale": "linear"}),
    ("any", LOGS, {"contrast": None, "batch": "batch"}),
    ("rest", LOGS, {"contrast": ["tumour"]}),
    ("paired", LOGS, {"subject": "patient"}),
    ("adjusted", LOGS, {"batch": "batch", "covariates": ["age"]}),
    ("gaps", with_gaps(), {"subject": "patient", "batch": "batch"}),
    ("pooled", LOGS, {"subject": "donor", "replicates": "pooled"}),
    ("correlated", LOGS, {"subject": "donor"}),
    ("correlated counts", COUNTS, {"scale": "counts", "subject": "partly", "batch": "batch"}),
    ("trait", LOGS, {"contrast": None, "trend": "age"}),
    ("dose", LOGS, {"contrast": None, "label": "dose", "trend": True, "subject": "patient"}),
    ("steps", LOGS, {"contrast": None, "trend": "dose", "spacing": "ranks"}),
    ("interaction", LOGS, {"factor": "sex"}),
    ("within", LOGS, {"factor": "sex", "within": "m"}),
    ("any interaction", LOGS, {"contrast": None, "factor": "sex"}),
    ("slopes", LOGS, {"contrast": None, "trend": "dose", "factor": "sex"}),
    ("trend", LOGS, {"variances": "trend"}),
    ("counts", COUNTS, {"scale": "counts"}),
    ("paired counts", COUNTS, {"scale": "counts", "subject": "patient", "batch": "batch"}),
    ("any counts", COUNTS, {"scale": "counts", "contrast": None, "covariates": ["age"]}),
]


def assert_equals_limma(table, expected):
    """limma stops its search for each gene's correlation early, so those figures agree less closely."""
    figures = expected.dropna(subset="p").dropna(axis=1, how="all")
    loose = {"atol": 2e-3} if "correlated" in figures.index[0][0] else {}
    figures = figures.droplevel("case")
    assert sorted(table.dropna(subset="p").index) == sorted(figures.index)
    pd.testing.assert_frame_equal(
        table.loc[figures.index, figures.columns], figures, rtol=5e-5, check_names=False, check_dtype=False, **loose
    )


@pytest.mark.parametrize(("case", "values", "options"), CASES, ids=[case for case, *_ in CASES])
def test_the_figures_equal_limmas(case, values, options, three_sets):
    table = compare(values, **options)
    assert list(table.index) == list(values.columns)
    assert_equals_limma(table, LIMMA.loc[[case]])
    if case in FRY.index:
        assert_equals_limma(compare(values, test=gene_set_test, sets=three_sets, **options), FRY.loc[[case]])


def test_a_number_with_many_values_is_a_trait_and_not_many_classes():
    table = compare(LOGS, SAMPLES[["age", "class"]], "age", contrast=None, covariates="class")
    assert_equals_limma(table, LIMMA.loc[["trait"]])
    assert table.attrs["formula"] == "~ class + age"


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        (["0h", "6h", "24h"], [0, 6, 24]),
        (["vehicle", "0.5 uM", "10 uM"], [0, 0.5, 10]),
        (["-1", "1e-3", "2"], [-1, 0.001, 2]),
        (["30 min", "2 h", "4 h"], None),
        (["low", "high", "5"], None),
    ],
)
def test_a_trend_reads_numbers_in_one_unit(names, numbers):
    found = as_numbers(pd.Series(names))
    assert (found if found is None else found.tolist()) == numbers


def test_a_dose_with_one_sample_counts_in_a_trend():
    samples = pd.DataFrame({"dose": [0.0, 0, 1, 1, 2, 2, 9]})
    table = compare(noise(7, 1), samples, "dose", contrast=None, trend=True)
    assert table["p"].item() == pytest.approx(stats.linregress(samples["dose"], noise(7, 1)["0"]).pvalue)


def test_several_contrasts_are_each_what_it_is_alone():
    options = {"contrast": None, "reference": "normal", "subject": "patient"}
    table = compare(LOGS, test=compare_contrasts, **options)
    assert list(table.columns.unique(0)) == ["adenoma against normal", "tumour against normal"]
    own = table["tumour against normal"]
    assert_equals_limma(own, LIMMA.loc[["paired"]])
    assert (own["call"] == np.sign(own["t"]) * (own["fdr"] <= 0.05)).all()
    chosen = compare(LOGS, test=compare_contrasts, contrasts=["tumour", ("normal", "adenoma")], **options)
    assert list(chosen.columns.unique(0)) == ["tumour against the rest", "normal against adenoma"]


@pytest.mark.parametrize("classes", [2, 3])
def test_shuffled_labels_do_not_fool_the_test_of_sets_whose_genes_move_together(classes):
    values = noise(12) + np.random.default_rng(1).normal(size=(12, 400)).repeat(5, axis=1)
    sets = gene_sets(**{f"set{at}": values.columns[at : at + 5] for at in range(0, 2000, 5)})
    samples = pd.DataFrame({"class": np.arange(12) % classes}).astype(str)
    table = compare(values, samples, test=gene_set_test, sets=sets, contrast=None)
    assert (table["p"] < 0.05).mean() == pytest.approx(0.05, abs=0.03)
    values.iloc[1::classes, :5] -= 6
    best = compare(values, samples, test=gene_set_test, sets=sets, contrast=None).iloc[0]
    assert (best.name, best["direction"], best.get("stands_out", "1")) == ("set0", "down", "1")
    assert best["effect"] < -2


def test_when_pooled_a_subject_among_few_pairs_counts_in_one_class_only():
    samples = pd.DataFrame({"class": np.arange(36) // 18, "who": np.r_[0:18, 0, 19:36]}).astype(str)
    table = compare(noise(36), samples, contrast=None, subject="who", replicates="pooled")
    assert "leaves out 1 sample" in " ".join(table.attrs["notes"])
    pd.testing.assert_frame_equal(table, compare(noise(36).drop("18"), samples.drop(18), contrast=None))


def test_runs_of_one_library_are_pooled_since_one_correlation_would_give_false_genes():
    random, libraries = np.random.default_rng(0), np.arange(18) // 3
    means = np.exp(random.normal(4, 2, 1000)) * random.gamma(10, 0.1, (6, 1000))
    counts = pd.DataFrame(random.poisson(means[libraries]).astype(float)).rename(index=str, columns="g{}".format)
    samples = pd.DataFrame({"class": libraries // 3, "library": libraries}).astype(str)
    options = {"contrast": None, "subject": "library", "scale": "counts"}
    table, correlated = (compare(counts, samples, replicates=own, **options) for own in ("auto", "correlated"))
    assert "pooled" in " ".join(table.attrs["notes"])
    assert (table["p"] < 0.01).sum() < 20 < (correlated["p"] < 0.01).sum()


def test_the_effects_are_a_rotation_of_the_fit_however_many_blocks_there_are(monkeypatch):
    random, order = np.random.default_rng(0), np.arange(24)
    model = LinearModel(random.normal(size=(24, 3)), 1, order // 4, order // 2, 0.4)
    logs, weights = random.normal(size=(24, 5)), random.uniform(0.2, 5, (24, 5))
    fits = model.fit(logs, weights)
    for most in (10**6, 1):
        monkeypatch.setattr(linear_model, "_MOST_BLOCK_WORK", most)
        effects = model.effects(logs, weights)
        np.testing.assert_allclose(effects[0], fits.coefficients[0] * np.sqrt(fits.precisions[-1]))
        np.testing.assert_allclose(np.square(effects[1:]).sum(axis=0), fits.residual)


def test_the_proposed_roles_are_the_default():
    data = study(LOGS, SAMPLES[["class", "patient"]], label="class")
    table = differential_expression(data, contrast=PAIR, normalise="none")
    np.testing.assert_allclose(table["t"], LIMMA.loc["paired", "t"], rtol=2e-5)
    assert "within each subject" in " ".join(table.attrs["notes"])


def test_a_test_set_and_outsiders_are_left_out():
    samples = SAMPLES[["class"]].assign(split=["train"] * 12 + ["test"] * 6)
    table = differential_expression(study(LOGS, samples, outsiders=("adenoma",)), "class", normalise="none")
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
        (np.arange(36) // 3, np.arange(36) // 18, None, "correlated"),
        (np.r_[0:18, 0, 19:36], np.arange(36) // 18, None, "taken as independent"),
        (np.r_[0:18, 0:8, 26:36], np.arange(36) // 18, None, "correlated"),
        (np.arange(36) // 2, np.arange(36) // 18 * 2 + np.arange(36) % 2, ("1", "3"), "correlated"),
        (np.arange(36) // 2, np.arange(36) // 18 * 2 + np.arange(36) % 2, None, "correlated"),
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
    with pytest.raises(InputError, match="Compare two classes"):
        compare(LOGS, samples, test=gene_set_test, sets=gene_sets(own=LOGS.columns[:9]), contrast=None, batch="site")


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
        ({"subject": "dose"}, "two independent samples"),
        ({"scale": "ln"}, "scale"),
        ({"contrast": None, "trend": "sex"}, "needs numbers"),
        ({"trend": "age"}, "one or the other"),
        ({"factor": "sex", "within": "x"}, "Its levels are “f” and “m”"),
        ({"factor": "dose"}, "a group that it needs is empty"),
        ({"covariate": "age"}, "covariates"),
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
        assert not fits.rank[gene] or fits.coefficients[0, gene] == pytest.approx(effects[-1])
