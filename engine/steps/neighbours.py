"""Two baselines that classify by distance."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..estimator import Classifier, check_positive, class_means
from ..types import Array
from .markers import within_class_sd


class NearestNeighbour(Classifier):
    """Euclidean 1-NN. A class scores the share by which its nearest sample is closer than the average class's."""

    keeps_samples = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        self.centre_ = values.mean(axis=0)
        self.samples_ = values[np.argsort(codes)]
        self.samples_ -= self.centre_
        self.class_starts_ = np.cumsum([0, *np.bincount(codes)[:-1]])
        return self

    def _scores(self, X: Array) -> Array:
        X = X - self.centre_
        squares = np.vecdot(X, X)[:, None] - 2 * X @ self.samples_.T + np.vecdot(self.samples_, self.samples_)
        nearest = np.sqrt(np.maximum(np.minimum.reduceat(squares, self.class_starts_, axis=1), 1e-300))
        return 1 - nearest / nearest.mean(axis=1, keepdims=True)


class ShrunkenCentroid(Classifier):
    """Nearest shrunken centroid with equal priors (Tibshirani et al., PNAS 99:6567, 2002).

    Args:
        shrinkage: how many standard errors each class mean moves towards the overall mean. It is lowered where
            it would leave no gene.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, shrinkage: float = 1.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.shrinkage != 0:
            check_positive("shrinkage", self.shrinkage)
        values, codes = self._check_labelled(X, y)
        self.centre_ = values.mean(axis=0)
        values = values - self.centre_
        means = class_means(values, codes)
        spread = within_class_sd(values, codes, means)
        spread += max(np.median(spread), 1e-6)
        errors = np.sqrt(1 / np.bincount(codes) - 1 / len(codes))[:, None]
        distances = np.abs(means) / (errors * spread)
        shrunken = np.sign(means) * errors * np.maximum(distances - min(self.shrinkage, 0.9 * distances.max()), 0)
        self.coef_, self.intercept_ = shrunken / spread, -np.vecdot(shrunken, shrunken) / 2
        return self

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.intercept_
