"""Pre-emphasis of a sample's genes, for classifiers that treat every part of a signal alike."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from ..estimator import Transformer, class_means
from ..types import Array
from .markers import marker_scores

_KNEE = 2.0
"""Variation is halved in power where its variance is this many times that of the average direction."""


class Emphasis(OneToOneFeatureMixin, Transformer):
    """Weigh each gene by its best marker score, then damp the patterns along which samples vary within a class.

    The damping is a regularised whitening, (I + S/λ)^(−1/2) for the within-class scatter S. It keeps a hundred genes
    that rise and fall together from counting as a hundred witnesses. Genes keep their places.

    Attributes:
        weights_: each gene's weight.
        patterns_: P, (patterns, genes), such that the damping is I − PᵀP.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    _supervised = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        scores = np.abs(marker_scores(values, codes)).max(axis=0)
        self.weights_ = scores / scores.mean() if scores.any() else np.ones_like(scores)
        residuals = values - class_means(values, codes)[codes]
        residuals *= self.weights_
        self.patterns_ = _damping(residuals, freedom=len(values) - len(self.classes_))
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, **arguments: Any) -> Array:
        return self.fit(X, y)._emphasised(X, self.patterns_)

    def transform(self, X: ArrayLike) -> Array:
        """In single precision, the rounding of a product would depend on which other samples come along."""
        return self._emphasised(X, self.patterns_.astype(float))

    def _emphasised(self, X: ArrayLike, patterns: Array) -> Array:
        values = self._check_samples(X)
        weighted = values * self.weights_.astype(values.dtype)
        weighted -= weighted @ patterns.T @ patterns
        return weighted


def _damping(residuals: Array, freedom: int) -> Array:
    """P with I − PᵀP = (I + S/λ)^(−1/2), from whichever of the two Gram matrices is smaller."""
    if not freedom or not residuals.any():
        return residuals[:0]
    residuals = residuals / np.abs(residuals).max()
    wide = len(residuals) < residuals.shape[1]
    variances, axes = np.linalg.eigh((residuals @ residuals.T if wide else residuals.T @ residuals).astype(float))
    knee = _KNEE * variances.sum() / min(freedom, residuals.shape[1])
    variances = np.maximum(variances, 1e-9 * knee)
    shares = 1 - np.sqrt(knee / (variances + knee))
    if wide:
        return (axes * np.sqrt(shares / variances)).T.astype(residuals.dtype) @ residuals
    return (axes * np.sqrt(shares)).T.astype(residuals.dtype)
