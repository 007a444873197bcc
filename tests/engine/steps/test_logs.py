from functools import partial

import numpy as np
import pytest

from benchmarks.traps import WRITTEN, gap_figures, study, written_trap
from engine import Analysis, Design, Settings, evaluate, load_dataset, make_model
from engine.steps.counts import LogCPM
from engine.steps.logs import Normaliser, comparable_logs, one_way_warning
from engine.steps.preprocess import Preprocessor

RANDOM = np.random.default_rng(0)
LOGS = RANDOM.normal(5, 3, 1200) + RANDOM.normal(0, 0.4, (40, 1200))
COUNTS = RANDOM.poisson(2**LOGS).astype(float)
LABELS = np.arange(40) % 2


@pytest.mark.parametrize("way", WRITTEN)
def test_a_gap_in_depth_gives_nothing_however_the_reads_are_written(way):
    genes, *accuracies = gap_figures(partial(written_trap, COUNTS, way), 1, methods=("panel-ridge",))
    assert genes <= 5 and max(accuracies) < 70


@pytest.mark.parametrize("genes", [200, 1200])
@pytest.mark.parametrize("write", [lambda x: x, np.log2, lambda x: x + 30], ids=["linear", "log", "background"])
def test_a_gap_in_brightness_gives_nothing(genes, write):
    def trap(_):
        return study(write(2 ** (LOGS[:, :genes] + 3) * (1 + 2 * LABELS[:, None])), LABELS)

    before, after = (gap_figures(trap, 1, normalise, methods=("panel-ridge",)) for normalise in ("none", "auto"))
    assert before[0] > genes / 2 and before[1] > 90
    assert after[0] <= 4 and after[1] < 70


def test_real_changes_outlast_the_normalisation():
    logs = LOGS + np.outer(LABELS, 1.5 + 2 * (np.arange(1200) < 120))
    values = comparable_logs(logs, LABELS).values
    changes = values[LABELS == 1].mean(axis=0) - values[LABELS == 0].mean(axis=0)
    assert np.median(changes[:120]) == pytest.approx(2, abs=0.1) and abs(np.median(changes[120:])) < 0.03


def test_normalised_values_stay_as_they_are():
    logs = LOGS + np.outer(LABELS, np.arange(1200) < 300)
    np.testing.assert_array_equal(comparable_logs(logs, LABELS).of(np.arange(1200)), logs)


@pytest.mark.parametrize("write", [np.log1p, lambda x: np.log2(x + 1).round(3), WRITTEN["CPM"]])
def test_counts_are_recovered(write):
    counted, written = (comparable_logs(values, LABELS) for values in (COUNTS, write(COUNTS)))
    np.testing.assert_allclose(written.values, counted.values, atol=0.002)
    np.testing.assert_allclose(counted.library_sizes, LogCPM().fit(COUNTS, LABELS).library_sizes_)


@pytest.mark.parametrize("values", [LOGS + 20, 2**LOGS, WRITTEN["log2(TPM + 1)"](COUNTS)])
def test_genes_that_are_zero_throughout_change_nothing(values):
    plain, padded = (comparable_logs(own, LABELS) for own in (values, np.hstack([values, 0 * values[:, :600]])))
    np.testing.assert_array_equal(padded.genes, plain.genes)
    np.testing.assert_array_equal(padded.values, plain.values)
    assert padded.from_reads == plain.from_reads


def test_an_empty_library_is_named_and_hides_no_gap_in_depth():
    data = written_trap(COUNTS[:, COUNTS.min(axis=0) > 30], "counts", np.random.default_rng(0))
    values = data.values.to_numpy() * (np.arange(40) > 0)[:, None]
    analysis = Analysis(study(values, data.samples["class"]))
    assert analysis.cohort.scale == "counts" and analysis.evaluate("panel-ridge").balanced_accuracy < 0.7
    assert any("no reads: sample0" in finding.text for finding in analysis.overview.findings)
    assert np.isnan(analysis.cohort.logs().values[0]).all()


def test_quantile_normalisation():
    """Bolstad's definition, with limma's way with ties."""
    values = np.array([[5, 2, 3, 4], [4, 1, 4, 2], [3, 4, 6, 8]], float)
    expected = [[17 / 3, 2, 3, 14 / 3], [31 / 6, 2, 31 / 6, 3], [2, 3, 14 / 3, 17 / 3]]
    np.testing.assert_allclose(Normaliser(quantiles=True).fit_transform(values), expected)
    assert evaluate(make_model("svm", normalise="quantile"), LOGS + LABELS[:, None], LABELS).balanced_accuracy < 0.7


def test_the_base_of_the_logs():
    srbct, brain = (Analysis(load_dataset(name)).cohort for name in ("srbct", "brain"))
    np.testing.assert_allclose(
        srbct.logs(srbct.rows, srbct.labels).of([0]).ravel(), srbct.data.values.iloc[srbct.rows, 0] / np.log(2)
    )
    assert brain.logs().base is None and "standardised" in brain.sentence
    assert Preprocessor().fit(brain.values, brain.labels).reads_ is None
    standardised = study((LOGS - LOGS.mean(axis=0)) / LOGS.std(axis=0, ddof=1), LABELS)
    assert Analysis(standardised).cohort.logs().base is None
    assert Analysis(standardised, Settings(design=Design(log_base="2"))).cohort.logs().base == 2


def test_changes_that_all_go_one_way_are_suspect():
    assert "198 of 200 genes are lower" in one_way_warning([-1] * 198 + [1] * 2)
    assert not one_way_warning([1] * 20) and not one_way_warning([1, 1, 1, -1] * 50)
