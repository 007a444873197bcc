import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from engine.estimator import balancing_weights
from engine.steps.panels import PENALTIES, PanelRidge, balanced_ridge


@pytest.mark.parametrize("genes", [10, 120])
def test_closed_form_agrees_with_refitting_without_each_sample(make_classes, genes):
    X, y = make_classes((9, 5, 3), genes, markers=3)
    codes = np.unique(y, return_inverse=True)[1]
    weights, targets = balancing_weights(codes), np.eye(3)[codes] - 1 / 3
    X -= weights @ X
    fits = []
    for penalty in PENALTIES:
        ridge = Ridge(penalty * weights @ np.square(X).sum(axis=1) / len(X))
        expected = np.vstack(
            [ridge.fit(X[~out], targets[~out], weights[~out]).predict(X[out]) for out in np.eye(len(X), dtype=bool)]
        )
        coefficients, left_out = balanced_ridge(X, codes, np.array([penalty]))
        np.testing.assert_allclose(left_out, expected, atol=1e-8)
        np.testing.assert_allclose(coefficients, ridge.fit(X, targets, weights).coef_, atol=1e-8)
        fits.append((weights @ np.square(expected - targets).sum(axis=1), coefficients))
    np.testing.assert_allclose(balanced_ridge(X, codes)[0], min(fits, key=lambda fit: fit[0])[1])


def test_the_intercepts_help_a_small_class(make_classes):
    (X, y), (new, truth) = make_classes((60, 6), 2000), make_classes((200, 200), 2000, seed=1)
    ridge = PanelRidge().fit(X, y)
    with_intercepts = balanced_accuracy_score(truth, ridge.predict(new))
    ridge.intercept_[:] = 0
    assert with_intercepts > balanced_accuracy_score(truth, ridge.predict(new)) + 0.03
