"""Panel ridge: an average of ridge classifiers on nested marker panels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..estimator import Classifier, balancing_weights, check_count
from ..types import Array
from .markers import marker_scores, ranked_markers

PENALTIES = np.logspace(-2, 1, 7)
"""Relative to the mean eigenvalue of the weighted Gram matrix, so that the units of the values do not matter."""


def balanced_ridge(gram: Array, codes: Array, penalties: Array = PENALTIES) -> tuple[Array, Array]:
    """Ridge regression on centred class indicators, with every class weighing the same.

    The Gram matrix must be of values centred on the mean of the class means. The penalty is the one with the least
    leave-one-out error, in closed form.

    Returns:
        The samples' dual weights, and each sample's scores when it is left out. Both are (samples, classes).
    """
    classes = codes.max() + 1
    roots = np.sqrt(balancing_weights(codes))[:, None]
    targets = roots * (np.eye(classes)[codes] - 1 / classes)
    eigenvalues, vectors = np.linalg.eigh(roots * gram * roots.T)
    inverses = 1 / (np.maximum(eigenvalues, 0) + penalties[:, None] * max(eigenvalues.mean(), 1e-12))
    duals = vectors @ (inverses[..., None] * (vectors.T @ targets))
    # The intercept is not penalised, so its direction adds nothing to the diagonal of the inverse.
    diagonals = inverses @ (vectors**2).T - inverses @ (vectors.T @ roots) ** 2 * roots.T**2
    residuals = duals / diagonals[..., None]
    best = np.square(residuals).sum(axis=(1, 2)).argmin()
    return roots * duals[best], (targets - residuals[best]) / roots


class PanelRidge(Classifier):
    """Average the scores of class-balanced ridge classifiers on each of `panels`, and on all genes.

    Averaging spares the choice of a panel size, which few samples cannot make well. With more genes than samples,
    ridge fits a small class's own samples but scores new ones too low, whatever their weight; the intercepts undo that
    by centring the leave-one-out scores.

    Args:
        panels: markers for each class.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,), for values less `centre_`.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, panels: tuple[int, ...] = (10, 40, 160, 640)) -> None:
        self.panels = panels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for size in self.panels:
            check_count("A panel's size", size)
        values, codes = self._check_labelled(X, y)
        scores, weights = marker_scores(values, codes), balancing_weights(codes)
        self.centre_ = weights.astype(values.dtype) @ values
        values = values - self.centre_
        self.coef_, self.intercept_ = np.zeros(scores.shape), np.zeros(len(scores))
        panels: list[Array | slice] = [*(ranked_markers(scores, size) for size in self.panels), slice(None)]
        for genes in panels:
            panel = values[:, genes]
            duals, left_out = balanced_ridge((panel @ panel.T).astype(float), codes)
            self.coef_[:, genes] += duals.T.astype(values.dtype) @ panel / len(panels)
            self.intercept_ -= weights @ left_out / len(panels)
        return self

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.intercept_
