"""Panel ridge: an average of ridge classifiers on nested marker panels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..estimator import Classifier
from ..types import Array
from .markers import marker_scores, ranked_markers

_PENALTIES = np.logspace(-2, 1, 7)


def balanced_ridge(gram: Array, codes: Array) -> Array:
    """Sample weights (samples, classes) of a ridge regression on class indicators, with every class weighing the same.

    The Gram matrix must be of values centred on the mean of the class means. The penalty is the one with the least
    leave-one-out error, in closed form.
    """
    counts = np.bincount(codes)
    roots = np.sqrt(1 / (counts[codes] * len(counts)))[:, None]
    targets = roots * (np.eye(len(counts))[codes] - 1 / len(counts))
    eigenvalues, vectors = np.linalg.eigh(roots * gram * roots.T)
    inverses = 1 / (np.maximum(eigenvalues, 0) + _PENALTIES[:, None] * max(eigenvalues.mean(), 1e-12))
    duals = (vectors * inverses[:, None]) @ (vectors.T @ targets)
    # The intercept is not penalised, so its direction adds nothing to the diagonal of the inverse.
    diagonals = inverses @ (vectors**2).T - inverses @ (vectors.T @ roots) ** 2 * roots.T**2
    errors = np.square(duals / diagonals[..., None]).sum(axis=(1, 2))
    return roots * duals[errors.argmin()]


class PanelRidge(Classifier):
    """Average the scores of class-balanced ridge classifiers on each of `panels`, and on all genes.

    Averaging spares the choice of a panel size, which few samples cannot make well.

    Args:
        panels: markers for each class.

    Attributes:
        coef_: the averaged weights, (classes, genes).
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, panels: tuple[int, ...] = (10, 40, 160, 640)) -> None:
        self.panels = panels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        scores = marker_scores(values, codes)
        self.centre_ = (1 / (np.bincount(codes)[codes] * len(scores))).astype(values.dtype) @ values
        values = values - self.centre_
        self.coef_ = np.zeros(scores.shape)
        panels = [*(ranked_markers(scores, size) for size in self.panels), slice(None)]
        for genes in panels:
            panel = values[:, genes]
            weights = balanced_ridge((panel @ panel.T).astype(float), codes)
            self.coef_[:, genes] += weights.T.astype(values.dtype) @ panel / len(panels)
        return self

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T
