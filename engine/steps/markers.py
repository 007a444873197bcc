"""Genes that mark a class."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from ..estimator import SharedWork, Transformer, check_count, class_means
from ..types import Array

_KNEE = 2.0
"""Variation is halved in power where its variance is this many times that of the average direction."""


def within_class_sd(X: Array, codes: Array, means: Array) -> Array:
    """Each gene's pooled SD about its class means."""
    scatter = np.einsum("ij,ij->j", X, X) - np.bincount(codes).astype(X.dtype) @ means**2
    return np.sqrt(np.maximum(scatter, 0) / max(len(X) - len(means), 1))


def marker_scores(X: Array, codes: Array) -> Array:
    """(class mean − mean of class means) / spread, as (classes, genes).

    The spread is half the sum of three SDs: the gene's in that class, its mean over the classes, and the median of
    that over the genes. So a large class does not set the noise for all, and a near-constant gene cannot score high.
    """
    means = class_means(X, codes)
    residuals = means[codes]
    residuals -= X
    own = np.sqrt(class_means(np.square(residuals, out=residuals), codes))
    typical = own.mean(axis=0)
    return 2 * (means - means.mean(axis=0)) / (own + typical + max(np.median(typical), 1e-6))


def ranked_markers(scores: Array, depth: int) -> Array:
    """Up to `depth` distinct genes for each class: every class's best, then every class's second best, and so on.

    Ties, which are common among sparse counts, go by chip order. `argpartition` would leave them to the processor.
    """
    depth, by_class = min(depth, scores.shape[1]), []
    for weakness in -np.abs(scores):
        strong = np.flatnonzero(weakness <= np.partition(weakness, depth - 1)[depth - 1])
        by_class.append(strong[weakness[strong].argsort(kind="stable")[:depth]])
    best = np.column_stack(by_class).ravel()
    return best[np.sort(np.unique(best, return_index=True)[1])]


class MarkerSelector(Transformer):
    """Keep the best markers of each class.

    Args:
        count: how many to keep for each class or, if `shared`, in all, shared equally among the classes.
        grouped: make neighbours of the genes that mark one class in one direction, instead of keeping chip order.

    Attributes:
        genes_: the input columns that are kept, in output order.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    _supervised = True
    shares_work = True

    def __init__(self, count: int = 200, *, shared: bool = False, grouped: bool = False) -> None:
        self.count = count
        self.shared = shared
        self.grouped = grouped

    def fit(self, X: ArrayLike, y: ArrayLike, *, work: SharedWork | None = None) -> Self:
        check_count("markers", self.count)
        values, codes = self._check_labelled(X, y)
        scores = (work or SharedWork()).reuse("scores", lambda: marker_scores(values, codes))
        genes = ranked_markers(scores, self.count)
        genes = np.sort(genes[: self.count] if self.shared else genes)
        if self.grouped:
            marked = np.abs(scores[:, genes]).argmax(axis=0) if len(scores) > 2 else np.zeros(len(genes), int)
            genes = genes[np.lexsort((scores[marked, genes], marked))]
        self.genes_ = genes
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)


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
