import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from engine import InputError, evaluate, make_model
from engine.steps.preprocess import Preprocessor


@given(st.integers(2, 12), st.integers(0, 99))
def test_gaps_take_the_training_median_and_mostly_missing_genes_go(samples, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(samples, 30)).astype(np.float32)
    X[:, 1:][random.random((samples, 29)) < 0.4] = np.nan
    kept = np.isnan(X).mean(axis=0) <= 0.5
    step = Preprocessor(standardise=False).fit(X)
    np.testing.assert_array_equal(step.genes_, np.flatnonzero(kept))
    np.testing.assert_allclose(step.transform(np.full((1, 30), np.nan))[0], np.nanmedian(X[:, kept], axis=0))


def test_without_labels_samples_and_then_genes_are_standardised(make_classes):
    X, _ = make_classes()
    even = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    expected = (even - even.mean(axis=0)) / (even.std(axis=0) + np.median(even.std(axis=0)))
    np.testing.assert_allclose(Preprocessor().fit_transform(X), expected, atol=1e-4)


def test_training_samples_are_treated_like_new_ones_and_left_unchanged(make_classes):
    X, y = make_classes()
    X = (2**X).astype(np.float32)
    X[0, :5] = np.nan
    original, step = X.copy(), Preprocessor()
    np.testing.assert_allclose(step.fit_transform(X, y), step.transform(X), atol=1e-5)
    np.testing.assert_array_equal(X, original)


def test_linear_values_are_logged_whatever_their_units(make_classes):
    X, y = make_classes()
    intensities = 2**X - 150
    step = Preprocessor()
    np.testing.assert_allclose(
        step.fit_transform(intensities, y), Preprocessor().fit_transform(1000 * intensities, y), atol=1e-3
    )
    assert step.offset_ == pytest.approx(np.quantile(intensities[intensities > 0], 0.25), rel=0.01)
    assert Preprocessor().fit(X).offset_ is None
    assert Preprocessor(scale="log").fit(intensities).offset_ is None


def test_array_brightness_is_removed(make_classes):
    X, y = make_classes((20, 20))
    uneven = X + np.random.default_rng(1).normal(0, 3, (len(X), 1))
    np.testing.assert_allclose(Preprocessor().fit_transform(uneven, y), Preprocessor().fit_transform(X, y), atol=1e-3)


def test_values_said_to_be_normalised_keep_the_brightness_that_follows_the_classes(make_classes):
    X, y = make_classes((20, 20))
    X[y == "B"] += 0.1
    assert Preprocessor(normalise="none").fit(X, y).removed_shares_[0] == pytest.approx(
        1 - pearsonr(X.mean(axis=1), y == "B")[0] ** 2, 1e-3
    )


@pytest.mark.parametrize(("genes", "normalise"), [(3, "auto"), (20, "auto"), (1000, "none")])
def test_a_class_that_is_higher_in_every_gene_of_a_panel_is_told_apart(make_classes, genes, normalise):
    X, y = make_classes((20, 20), genes, effect=0)
    X[y == "B"] += 3 / genes**0.5
    assert evaluate(make_model("panel-ridge", normalise=normalise), X, y).balanced_accuracy > 0.8


def test_constant_genes_and_samples_stay_finite(make_classes):
    X, y = make_classes()
    X[:, :80] = X[0] = 7
    assert np.abs(Preprocessor().fit_transform(X, y)).max() < 100


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.full((4, 3), np.nan), "Every gene is missing"), (-np.ones((4, 3)), "none is above zero")],
)
def test_values_that_cannot_be_prepared_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Preprocessor(scale="linear").fit(values)
