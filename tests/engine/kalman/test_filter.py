import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are
from sklearn.decomposition import PCA

from benchmarks.engine_speed import textbook_filter
from engine import InputError, KalmanFilter
from engine.estimator import SharedWork
from engine.kalman.filter import steady_state_gain
from engine.steps.pca import PCAFilter


@given(st.integers(1, 12), st.floats(-3, 3), st.integers(0, 99))
def test_gain_solves_the_riccati_equation(size, log_ratio, seed):
    a, b = np.random.default_rng(seed).normal(size=(2, size, size + 2))
    Q, R, identity = 10**log_ratio * a @ a.T, b @ b.T, np.eye(size)
    P = solve_discrete_are(identity, identity, Q, R)
    np.testing.assert_allclose(steady_state_gain(Q, R), P @ np.linalg.inv(P + R), atol=1e-8)


@pytest.mark.parametrize("rule", ["first", "trace"])
@pytest.mark.parametrize("genes", [5, 120])
def test_filter_follows_the_papers_steps(make_classes, rule, genes):
    (X, y), (new, _) = make_classes(genes=genes), make_classes(genes=genes, seed=1)
    kalman = KalmanFilter(rule=rule)
    np.testing.assert_allclose(kalman.fit_transform(X, y), textbook_filter(X, y, X, rule), atol=1e-7)
    np.testing.assert_allclose(kalman.transform(new), textbook_filter(X, y, new, rule), atol=1e-7)
    for samples in X, new:
        for fitted in kalman, pickle.loads(pickle.dumps(kalman)), KalmanFilter(rule=rule).fit(X, y, work=SharedWork()):
            np.testing.assert_allclose(fitted.transform(samples), textbook_filter(X, y, samples, rule), atol=1e-7)
    assert X[0].tobytes() not in pickle.dumps(kalman)


def test_the_automatic_rule_follows_the_scale(make_classes):
    X, y = make_classes()
    for values, rule in (X, "trace"), (2**X, "first"):
        np.testing.assert_array_equal(KalmanFilter().fit(values, y).gain_, KalmanFilter(rule=rule).fit(values, y).gain_)


def test_q_opens_the_filter_and_r_closes_it(make_classes):
    X, y = make_classes()
    np.testing.assert_allclose(KalmanFilter(q=1e9).fit_transform(X, y), X, atol=1e-4)
    closed = KalmanFilter(r=1e12).fit(X, y)
    np.testing.assert_allclose(closed.transform(X) - closed.centre_, 0, atol=1e-4)


def test_repeated_samples_and_classes_of_one_are_filtered(make_classes):
    X, y = make_classes()
    assert np.isfinite(KalmanFilter().fit_transform(np.vstack([X, X]), np.tile(y, 2))).all()
    np.testing.assert_allclose(KalmanFilter().fit_transform(X[:2], ["A", "B"]), X[:2], atol=1e-6)


def test_a_fitted_filter_does_not_depend_on_the_callers_array(make_classes):
    X, y = make_classes()
    new, kalman = X.copy(), KalmanFilter().fit(X, y)
    expected = kalman.transform(new)
    X[:] = 0
    np.testing.assert_array_equal(kalman.transform(new), expected)


@pytest.mark.parametrize(
    "step", [KalmanFilter(q=0), KalmanFilter(r="1"), KalmanFilter(rule="x"), PCAFilter(variance=95)]
)
def test_bad_settings_are_refused(make_classes, step):
    with pytest.raises(InputError, match="must be"):
        step.fit(*make_classes())


@pytest.mark.parametrize("genes", [10, 120])
@pytest.mark.parametrize("variance", [0.5, 0.95])
def test_pca_filter_agrees_with_scikit_learn(make_classes, variance, genes):
    (X, _), (new, _) = make_classes(genes=genes), make_classes(genes=genes, seed=1)
    pca = PCA(variance, svd_solver="full").fit(X)
    np.testing.assert_allclose(
        PCAFilter(variance=variance).fit(X).transform(new), pca.inverse_transform(pca.transform(new))
    )
