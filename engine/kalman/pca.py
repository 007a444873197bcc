"""The unsupervised filter that the Kalman filter is compared with."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..estimator import Transformer, check_positive
from ..types import Array
from .filter import eigengenes


class PCAFilter(Transformer):
    """Keep the leading principal components that hold `variance` of the training variance. Gene space in and out."""

    def __init__(self, *, variance: float = 0.95) -> None:
        self.variance = variance

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_positive("variance", self.variance)
        if self.variance > 1:
            raise InputError(f"variance is a share, so it must be at most 1, not {self.variance!r}.")
        values = self._check_samples(X, fitting=True)
        if len(values) < 2:
            raise InputError("Principal components need more than one sample.")
        self.centre_ = values.mean(axis=0)
        values = values - self.centre_
        V, singular = eigengenes(values)
        count = np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), self.variance) + 1
        self.components_ = (V / singular)[:, :count].T @ values
        return self

    def transform(self, X: ArrayLike) -> Array:
        return (self._check_samples(X) - self.centre_) @ self.components_.T @ self.components_ + self.centre_
