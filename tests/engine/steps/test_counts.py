"""The expected values are edgeR 3.40's: filterByExpr, calcNormFactors and cpm(log=TRUE)."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut

from engine import InputError, make_model, make_study
from engine.core.scale import value_scale
from engine.steps.counts import LogCPM, expressed_genes
from engine.steps.preprocess import Preprocessor

pytestmark = pytest.mark.filterwarnings("error")

LABELS = np.repeat(["a", "b"], [4, 8])
FACTORS = [1.00955231, 1.21020057, 1.13324531, 0.930010264, 1.01644766, 0.82726164, 0.910813847, 1.12252713]


def libraries(genes=300):
    rng = np.random.default_rng(0)
    means = np.outer(rng.uniform(0.3, 3, 12), rng.lognormal(2.5, 2, genes))
    return rng.negative_binomial(5, 5 / (5 + means)).astype(float)


def test_agrees_with_edger():
    counts, step = libraries(), LogCPM()
    logs = step.fit_transform(counts, LABELS)
    assert (len(step.genes_), step.genes_.sum()) == (208, 30402)
    np.testing.assert_allclose((step.library_sizes_ / counts[:, step.genes_].sum(axis=1))[:8], FACTORS)
    np.testing.assert_allclose(logs[0, :4], [8.61858324, 7.89772729, 8.54586103, 11.2186761])
    np.testing.assert_allclose(step.transform(counts), logs)


def test_agrees_with_edger_on_real_counts(shared):
    folder = shared / "data/counts/pickrell_sex"
    counts = pd.read_table(folder / "expression.tsv.gz", index_col=0).T.to_numpy(float)
    labels = pd.read_table(folder / "samples.tsv")["class"]
    logs = LogCPM().fit_transform(counts, labels)
    assert logs.shape[1] == 6246
    np.testing.assert_allclose(logs[:3, 0], [3.60890438, 4.99373765, 4.08026256])
    assert np.abs(Preprocessor(standardise=False).fit_transform(counts, labels) - logs).mean() < 0.02


@pytest.mark.parametrize("standardise", [False, True])
def test_a_new_sample_reads_the_same_at_any_depth_and_with_gaps(standardise):
    counts = libraries(2000)
    step = Preprocessor(standardise=standardise).fit(counts, LABELS)
    gappy = np.where(np.arange(2000) % 5, counts[0], np.nan)
    whole, deeper, partial = step.transform(np.array([counts[0], 8 * counts[0], gappy]))
    assert np.abs(whole - deeper).max() < 0.02
    assert np.abs(whole - partial)[step.genes_ % 5 > 0].max() < 0.05


def test_libraries_are_thinned_only_where_depth_follows_the_class():
    counts = libraries(2000)
    assert Preprocessor().fit(counts, LABELS).log_cpm_.depth is None
    counts[4:] *= 20
    step = Preprocessor()
    together = step.fit_transform(counts, LABELS)
    assert step.log_cpm_.library_sizes_.max() < 1.5 * step.log_cpm_.depth < 1.5 * counts[:4].sum(axis=1).max()
    np.testing.assert_allclose(step.transform(counts[7:8]), together[7:8], atol=1e-5)


def test_an_empty_library_gives_numbers():
    counts = libraries()
    counts[3] = 0
    assert np.isfinite(make_model("panel-ridge").fit(counts, LABELS).decision_function(counts)).all()


@pytest.mark.parametrize(("values", "reason"), [(libraries() - 1, "negative"), (np.ones((12, 1)), "No gene")])
def test_other_values_declared_as_counts_are_refused(values, reason):
    with pytest.raises(InputError, match=reason):
        Preprocessor(scale="counts").fit(values, LABELS)


@pytest.mark.parametrize("cv", [4, LeaveOneOut()])
def test_a_studys_shape_allows_for_the_filter(cv):
    study = make_study(libraries(), LABELS, cv)
    fewest = min(expressed_genes(study.X[train], LABELS[train]).sum() for train, _ in study.folds)
    assert 0.85 * fewest < study.shape.genes <= fewest < 300 == replace(study, scale="linear").shape.genes


def kinds():
    rng, counts = np.random.default_rng(1), libraries(2000)
    arrays = 2 ** (rng.normal(7, 2, 2000) + rng.normal(0, 0.4, (12, 2000)))
    return {
        "raw": (counts, "counts"),
        "shallow": (rng.binomial(counts.astype(int), 0.02).astype(float), "counts"),
        "filtered": (counts[:, counts.min(axis=0) >= 10], "counts"),
        "expected": (np.where(rng.random(counts.shape) < 0.4, (counts * 1.07).round(2), counts), "counts"),
        "with gaps": (np.where(rng.random(counts.shape) < 0.02, np.nan, counts), "counts"),
        "per million": (counts / counts.sum(axis=1, keepdims=True) * 1e6, "linear"),
        "rounded": (arrays.round(), "linear"),
        "clipped": ((arrays * rng.uniform(0.5, 2, (12, 1))).round().clip(20, 16000), "linear"),
        "differences": ((arrays - 40).round(), "linear"),
        "scanned": (
            ((arrays / 4 + 100) * rng.uniform(0.5, 2, (12, 1))).round() + 20 * arrays.clip(900).round() - 18000,
            "linear",
        ),
        "rounded logs": (np.log2(arrays).round(), "log"),
    }


@pytest.mark.parametrize("name", kinds())
def test_counts_are_told_from_whole_intensities(name):
    values, kind = kinds()[name]
    assert value_scale(values) == kind
    assert value_scale(values, "counts") == "counts"


def test_real_counts_and_real_arrays(shared):
    for name, kind in {"counts/cervical_mirna": "counts", "bundle/twocolour_pmt": "linear"}.items():
        assert (
            value_scale(pd.read_table(shared / "data" / name / "expression.tsv.gz", index_col=0).T.to_numpy(float))
            == kind
        )
