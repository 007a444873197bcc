import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from engine.steps.markers import Emphasis


@pytest.mark.parametrize(("samples", "genes"), [(12, 30), (60, 8)])
def test_damping_is_a_regularised_whitening(samples, genes):
    X, y = np.random.default_rng(0).normal(size=(samples, genes)), np.arange(samples) % 3
    step = Emphasis().fit(X, y)
    weighted = X * step.weights_
    residuals = weighted - np.array([weighted[y == code].mean(axis=0) for code in y])
    scatter = residuals.T @ residuals
    knee = 2 * np.trace(scatter) / np.linalg.matrix_rank(scatter)
    assert_allclose(step.transform(X), weighted @ fractional_matrix_power(np.eye(genes) + scatter / knee, -0.5))


def test_it_uncovers_markers_hidden_by_shared_variation():
    random, y = np.random.default_rng(0), np.arange(400) % 2
    X = random.normal(size=(400, 100)) + random.normal(0, 3, (400, 1)) + np.outer(y, np.repeat([2.5, 0.8], 50))
    models = NearestCentroid(), make_pipeline(Emphasis(), NearestCentroid())
    plain, emphasised = (model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for model in models)
    assert emphasised > plain + 0.1


@pytest.mark.parametrize("X", [np.ones((4, 5)), np.eye(2), np.eye(2)[[0, 1, 0, 1]]])
def test_classes_without_variation_are_not_damped(X):
    assert_allclose(Emphasis().fit_transform(X, np.arange(len(X)) % 2), X)


def test_scikit_learn_conventions():
    check_estimator(Emphasis(), on_skip=None)
