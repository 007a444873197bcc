"""Marker panels by SVM recursive feature elimination (Guyon et al. 2002)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..estimator import Transformer, check_count
from ..types import Array
from .svm import HARD_MARGIN, solve_svms


def rfe_schedule(genes: int) -> list[int]:
    """How many genes survive each round: half while over 1,000 remain, then a fifth goes each time."""
    sizes = []
    while genes > 1:
        genes = genes // 2 if genes > 1000 else genes * 4 // 5
        sizes.append(genes)
    return sizes


class RFERanking(Transformer):
    """Put the genes in order of merit, best first: the reverse of the order in which linear SVMs give them up.

    Attributes:
        genes_: the input columns in output order.
    """

    _supervised = True

    def __init__(self, *, cost: float = HARD_MARGIN) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        rows = np.subtract(values, values.mean(axis=0), order="F").T
        self.genes_ = np.arange(len(rows))
        for size in rfe_schedule(len(rows)):
            weights, _ = solve_svms(rows.T, codes, self.cost, centred=True)
            order = np.argsort(-np.square(weights).sum(axis=0))
            self.genes_[: len(order)] = self.genes_[order]
            rows = rows[order[:size]]
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)


class LeadingGenes(Transformer):
    """Keep the first `count` columns. It follows `RFERanking`, so that one ranking serves every panel size."""

    def __init__(self, count: int = 10) -> None:
        self.count = count

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_count("panel", self.count)
        genes = self._check_samples(X, fitting=True).shape[1]
        if self.count > genes:
            raise InputError(f"A panel of {self.count} cannot be drawn from {genes} genes.")
        self.genes_ = np.arange(self.count)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X)[:, : self.count].copy()
