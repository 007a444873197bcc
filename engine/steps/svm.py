"""The linear support vector machine."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context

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
    """By libsvm, on the Gram matrix."""
    gram = X @ X.T
    with_centre = gram @ centring  # centring the Gram matrix spares a copy of the values
    gram -= with_centre + with_centre[:, None] - with_centre @ centring
    unit = max(gram.trace() / len(gram), 1e-100)
    gram /= unit
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solutions = list(_libsvm_solutions(gram, members, costs, wide=X.shape[1] >= len(X)))
    duals, intercepts = np.zeros(members.shape), np.zeros(len(members))
    for place, (support, dual, intercept) in enumerate(solutions):
        duals[place, support], intercepts[place] = dual / unit, intercept
    return duals @ X, intercepts - duals @ with_centre


def _libsvm_solutions(gram: Array, members: Array, costs: Array, *, wide: bool) -> Iterator[tuple[Array, Array, float]]:
    """Each class's support vectors, their dual weights and the intercept, as SVC finds them.

    SVC's checks of the labels take ten times as long as a fit of our size. Regression on ±far with a tube of far − 1
    has the hinge loss, so SVR takes the same steps without those checks. The two part ways only in the long searches
    that few genes bring, which are left to SVC.
    """
    from sklearn.svm import SVC, SVR  # slow to import, and only this needs it

    regression: SVR | None = SVR(kernel=_as_given, epsilon=_FAR - 1)
    for own in members:
        if regression is not None:
            regression.fit(gram, np.where(own, _FAR, -_FAR), costs)
            if wide or regression.n_iter_ < len(gram):
                yield regression.support_, regression.dual_coef_[0], regression.intercept_[0]
                continue
            regression = None
        rest = SVC(kernel=_as_given).fit(gram, ~own, costs)
        yield rest.support_, -rest.dual_coef_[0], -rest.intercept_[0]


def _as_given(gram: Array, _: Array) -> Array:
    """Unlike "precomputed", a kernel function spares scikit-learn's check of the matrix."""
    return gram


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
