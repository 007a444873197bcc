from dataclasses import replace

import numpy as np
import pytest

from benchmarks.suite import SUITE, load
from benchmarks.traps import study
from engine import Analysis, InputError
from engine.core.scale import looks_linear, value_scale

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(30, 500))
INTENSITIES = np.exp(5 + 1.5 * NORMAL)
LINEAR = {
    "linear": INTENSITIES,
    "less background": INTENSITIES - 100,
    "clipped": INTENSITIES.clip(200, 16000),
    "ratios": np.exp(0.7 * NORMAL),
    "counts": RANDOM.poisson(INTENSITIES / 30).astype(float),
    "with gaps": np.where(RANDOM.random(NORMAL.shape) < 0.3, np.nan, INTENSITIES),
}
LOGGED = {
    "log2": np.log2(INTENSITIES),
    "log2, clipped": np.log2(INTENSITIES.clip(200, 16000)),
    "log10, clipped": np.log10((INTENSITIES / 5).clip(20, 16000)),
    "log counts": np.log2(1 + LINEAR["counts"]),
    "log ratios": NORMAL,
    "standardised intensities": (INTENSITIES - INTENSITIES.mean(axis=0)) / INTENSITIES.std(axis=0),
    "all missing": np.full((3, 4), np.nan),
}


@pytest.mark.parametrize("kind", LINEAR | LOGGED)
def test_each_kind_of_value_is_recognised(kind):
    assert looks_linear((LINEAR | LOGGED)[kind]) == (kind in LINEAR)


def test_the_user_has_the_last_word():
    assert value_scale(NORMAL, "linear") == "linear"
    assert value_scale(INTENSITIES, "log") == "log"
    with pytest.raises(InputError, match="scale must be"):
        value_scale(NORMAL, "log2")


@pytest.mark.usefixtures("shared")
def test_the_suites_scales_are_recognised():
    logged = {name for name in SUITE if not looks_linear(load(name).X)}
    assert logged == {"srbct", "brain_pomeroy42", "vantveer", "brain_freije"}


@pytest.mark.parametrize(
    ("ids", "kind"),
    [("{}_s_at", "linear"), ("ILMN_{}", "linear"), ("H{:05}", "linear"), ("hsa-miR-{}", "counts")],
)
def test_whole_numbers_under_probe_ids_are_no_counts(ids, kind):
    rng = np.random.default_rng(0)
    data = study(rng.poisson(INTENSITIES[0] / 30 * rng.uniform(0.5, 2, (30, 1))), np.arange(30) % 2)
    genes = data.genes.set_axis(map(ids.format, range(500)))
    analysis = Analysis(replace(data, values=data.values.set_axis(genes.index, axis=1), genes=genes))
    assert analysis.model("svm").fit(data.values, data.samples["class"]).pipeline_[0].scale_ == kind
    assert analysis.data.scale == analysis.cohort.scale == kind


def test_counts_of_even_depth_are_known_by_their_noise():
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(5, 1.5, 3000)) * rng.gamma(10, 0.1, (6, 3000))
    assert (value_scale(rng.poisson(means).astype(float)), value_scale(means.round())) == ("counts", "linear")


def test_whole_numbers_that_crowd_under_a_ceiling_are_no_counts():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(6, 1.5, 2000) + rng.normal(0, 0.4, (30, 2000)) + rng.normal(0, 0.3, (30, 1))) + 5
    assert value_scale(values.round()) == "counts"
    assert value_scale((values / (1 + values / 20_000)).round()) == "linear"


@pytest.mark.usefixtures("shared")
def test_a_real_array_in_whole_numbers_and_the_brightest_real_counts():
    assert value_scale(load("alon").X.round()) == "linear"
    counts = load("montgomery_sex").X
    assert value_scale(counts[:, counts.min(axis=0) >= 10]) == "counts"
