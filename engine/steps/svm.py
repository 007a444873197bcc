"""The linear support vector machine, solved on the Gram matrix since genes far outnumber samples."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import _libsvm  # SVC's solver; SVC's own checks take twenty times as long as a fit of our size

from ..estimator import Classifier, balancing_weights, check_positive
from ..types import Array

HARD_MARGIN = 100.0
"""A cost high enough that, in practice, classes which can be separated are."""


def solve_svms(gram: Array, codes: Array, cost: float) -> tuple[Array, Array]:
    """Each class against the rest: dual weights (classes, samples) and intercepts (classes,).

    Every class weighs the same in the loss. The cost is relative to the mean squared length of a sample, so the
    result does not depend on the units.
    """
    check_positive("cost", cost)
    unit = max(gram.trace() / len(gram), 1e-100)
    kernel, costs = gram / unit, cost * len(codes) * balancing_weights(codes)
    classes = int(codes.max()) + 1
    duals, intercepts = np.zeros((classes, len(gram))), np.zeros(classes)
    _libsvm.set_verbosity_wrap(0)
    for code in range(classes == 2, classes):
        rest = (codes != code).astype(float)  # libsvm scores label 0 as positive
        support, _, _, dual, intercept, *_ = _libsvm.fit(kernel, rest, kernel="precomputed", sample_weight=costs)
        duals[code, support], intercepts[code] = dual[0] / unit, intercept[0]
    if classes == 2:
        duals[0], intercepts[0] = -duals[1], -intercepts[1]
    return duals, intercepts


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
        values, codes = self._check_labelled(X, y)
        gram, weights = values @ values.T, balancing_weights(codes)
        with_centre = gram @ weights  # centring the Gram matrix spares a copy of the values
        gram -= with_centre + with_centre[:, None] - with_centre @ weights
        duals, intercepts = solve_svms(gram, codes, self.cost)
        self.coef_ = duals @ values
        self.intercept_ = intercepts - duals @ with_centre
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_
