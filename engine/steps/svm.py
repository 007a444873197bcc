"""The linear support vector machine."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.svm import SVR

from ..estimator import Classifier, balancing_weights, check_positive
from ..types import Array
from .tall_svm import solve_tall_svm

HARD_MARGIN = 100.0
"""A cost high enough that, in practice, classes which can be separated are."""
_FAR = 2.0**30


def solve_svms(X: Array, codes: Array, cost: float, *, centred: bool = False) -> tuple[Array, Array]:
    """Each class against the rest: weights (classes, genes) and intercepts (classes,).

    Every class weighs the same in the loss. The cost is relative to the mean squared distance of a sample from the
    mean of the class means, or from zero if X is `centred` already, so the result does not depend on the units.
    """
    check_positive("cost", cost)
    shares, classes = balancing_weights(codes), int(codes.max()) + 1
    members = codes == np.arange(classes == 2, classes)[:, None]
    solve = _solve_by_genes if _is_tall(*X.shape) else _solve_by_samples
    weights, intercepts = solve(X, members, cost * len(X) * shares, np.zeros(len(X)) if centred else shares)
    if classes == 2:
        return np.vstack([-weights, weights]), np.append(-intercepts, intercepts)
    return weights, intercepts


def _is_tall(samples: int, genes: int) -> bool:
    """Whether libsvm, whose time grows with the square of the samples or more, is the slower solver."""
    return samples > max(400, genes * (2 + genes / 300))


def _solve_by_genes(X: Array, members: Array, costs: Array, centring: Array) -> tuple[Array, Array]:
    centre = centring @ X
    X = np.where(np.ptp(X, axis=0) > 0, X - centre, 0)  # or rounding would be all that a constant gene holds
    length = max(float(np.linalg.norm(X)) / np.sqrt(len(X)), 1e-50)
    X /= length
    weights, intercepts = map(np.array, zip(*(solve_tall_svm(X, own, costs) for own in members), strict=True))
    return weights / length, intercepts - weights @ centre / length


def _solve_by_samples(X: Array, members: Array, costs: Array, centring: Array) -> tuple[Array, Array]:
    """By libsvm, on the Gram matrix.

    Regression on ±far with a tube of far − 1 has the hinge loss, so SVR solves the same problem as SVC. It skips SVC's
    checks of the labels, which take ten times as long as a fit of our size, and a callable kernel skips those of X.
    """
    gram = X @ X.T
    with_centre = gram @ centring  # centring the Gram matrix spares a copy of the values
    gram -= with_centre + with_centre[:, None] - with_centre @ centring
    unit = max(gram.trace() / len(gram), 1e-100)
    gram /= unit
    duals, intercepts = np.zeros(members.shape), np.zeros(len(members))
    machine = SVR(kernel=lambda given, _: given, epsilon=_FAR - 1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for place, targets in enumerate(np.where(members, _FAR, -_FAR)):
            machine.fit(gram, targets, costs)
            duals[place, machine.support_], intercepts[place] = machine.dual_coef_[0] / unit, machine.intercept_[0]
    return duals @ X, intercepts - duals @ with_centre


class LinearSVM(Classifier):
    """One class-balanced linear SVM for each class against the rest.

    Args:
        cost: the price of a sample inside the margin, relative to the mean squared length of a centred sample.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,).
    """

    def __init__(self, *, cost: float = 1.0) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.coef_, self.intercept_ = solve_svms(*self._check_labelled(X, y), self.cost)
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_
