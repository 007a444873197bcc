"""Genes that mark a class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..estimator import Transformer, check_count, class_means
from ..types import Array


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
    """Up to `depth` distinct genes for each class: every class's best, then every class's second best, and so on."""
    weakness = -np.abs(scores)
    depth = min(depth, scores.shape[1])
    best = np.argpartition(weakness, depth - 1, axis=1)[:, :depth]
    best = np.take_along_axis(best, np.take_along_axis(weakness, best, axis=1).argsort(axis=1), axis=1).T.ravel()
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

    def __init__(self, count: int = 200, *, shared: bool = False, grouped: bool = False) -> None:
        self.count = count
        self.shared = shared
        self.grouped = grouped

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_count("markers", self.count)
        scores = marker_scores(*self._check_labelled(X, y))
        genes = ranked_markers(scores, self.count)
        genes = np.sort(genes[: self.count] if self.shared else genes)
        if self.grouped:
            marked = np.abs(scores[:, genes]).argmax(axis=0) if len(scores) > 2 else np.zeros(len(genes), int)
            genes = genes[np.lexsort((scores[marked, genes], marked))]
        self.genes_ = genes
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)
