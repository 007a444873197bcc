"""The linear support vector machine, solved on the Gram matrix since genes far outnumber samples."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC

from ..estimator import Classifier, check_positive
from ..types import Array


def solve_svms(gram: Array, codes: Array, cost: float) -> tuple[Array, Array]:
    """Each class against the rest: sample weights (classes, samples) and intercepts (classes,).

    The cost is relative to the mean squared length of a sample, so the result does not depend on the units.
    """
    unit = max(gram.trace() / len(gram), np.finfo(float).tiny)
    classes = int(codes.max()) + 1
    weights, intercepts = np.zeros((classes, len(gram))), np.zeros(classes)
    for code in range(classes == 2, classes):
        svm = SVC(kernel="precomputed", C=cost).fit(gram / unit, codes == code)
        weights[code, svm.support_], intercepts[code] = svm.dual_coef_[0] / unit, svm.intercept_[0]
    if classes == 2:
        weights[0], intercepts[0] = -weights[1], -intercepts[1]
    return weights, intercepts


class LinearSVM(Classifier):
    """One linear SVM for each class against the rest.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,).
    """

    def __init__(self, *, cost: float = 100.0) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_positive("cost", self.cost)
        values, codes = self._check_labelled(X, y)
        centre = values.mean(axis=0)
        values = values - centre
        weights, intercepts = solve_svms(values @ values.T, codes, self.cost)
        self.coef_ = weights @ values
        self.intercept_ = intercepts - self.coef_ @ centre
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_
