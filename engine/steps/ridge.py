"""Panel ridge: an average of ridge classifiers on nested marker panels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from ..estimator import Classifier, balancing_weights, check_count
from ..types import Array
from .markers import marker_scores, ranked_markers

PENALTIES = np.logspace(-2, 1, 7)
"""Relative to the mean eigenvalue of the weighted Gram matrix, so that the units of the values do not matter."""
_LARGE = 1000
"""With more samples and more genes than this, values in single precision stay in it, which halves a wait of seconds."""


def balanced_ridge(X: Array, codes: Array, penalties: Array = PENALTIES) -> tuple[Array, Array]:
    """Ridge regression on centred class indicators, with every class weighing the same.

    The values must be centred on the mean of the class means. The penalty is the one with the least leave-one-out
    error, in closed form, from the smaller of the two Gram matrices.

    Returns:
        The genes' weights (classes, genes), and each sample's scores when it is left out (samples, classes).
    """
    classes = codes.max() + 1
    roots = np.sqrt(balancing_weights(codes))[:, None]
    targets = roots * (np.eye(classes)[codes] - 1 / classes)
    solve = _by_samples if len(X) <= X.shape[1] else _by_genes
    precision = X.dtype if min(X.shape) > _LARGE else float
    weights, residuals = solve(X, roots.astype(precision), targets.astype(precision), penalties.astype(precision))
    return weights, (targets - residuals) / roots


def _by_samples(X: Array, roots: Array, targets: Array, penalties: Array) -> tuple[Array, Array]:
    vectors, inverses = _inverses(roots * (X @ X.T) * roots.T, penalties, len(X))
    duals = vectors @ (inverses[..., None] * (vectors.T @ targets))
    # The intercept is not penalised, so its direction adds nothing to the diagonal of the inverse.
    diagonals = inverses @ (vectors**2).T - inverses @ (vectors.T @ roots) ** 2 * roots.T**2
    best, residuals = _least(duals / diagonals[..., None])
    return (roots * duals[best]).T.astype(X.dtype) @ X, residuals


def _by_genes(X: Array, roots: Array, targets: Array, penalties: Array) -> tuple[Array, Array]:
    weighted = roots * X
    vectors, inverses = _inverses(weighted.T @ weighted, penalties, len(X))
    coordinates = weighted @ vectors
    weights = inverses[..., None] * (coordinates.T @ targets)
    leverages = inverses @ (coordinates**2).T + roots.T**2
    best, residuals = _least((targets - coordinates @ weights) / (1 - leverages[..., None]))
    return (vectors @ weights[best]).T, residuals


def _inverses(gram: Array, penalties: Array, samples: int) -> tuple[Array, Array]:
    """The eigenvectors of a Gram matrix, and the eigenvalues of its inverse under each penalty."""
    eigenvalues, vectors = eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    return vectors, 1 / (np.maximum(eigenvalues, 0) + penalties[:, None] * max(eigenvalues.sum() / samples, 1e-12))


def _least(residuals: Array) -> tuple[int, Array]:
    best = int(np.square(residuals).sum(axis=(1, 2)).argmin())
    return best, residuals[best]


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
        panels = [genes for size in self.panels if len(genes := ranked_markers(scores, size)) < values.shape[1]]
        share = 1 / (len(self.panels) + 1)
        for genes in panels:
            self._add_panel(values.take(genes, axis=1), codes, genes, share)
        self._add_panel(values, codes, slice(None), 1 - share * len(panels))  # also for the panels that hold every gene
        return self

    def _add_panel(self, panel: Array, codes: Array, genes: Array | slice, share: float) -> None:
        coefficients, left_out = balanced_ridge(panel, codes)
        self.coef_[:, genes] += share * coefficients
        self.intercept_ -= share * balancing_weights(codes) @ left_out

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.intercept_
