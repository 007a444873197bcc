"""Principal components, and the unsupervised filter that the Kalman filter is compared with."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from ..errors import InputError
from ..estimator import Transformer, check_positive
from ..types import Array


class PCAFilter(OneToOneFeatureMixin, Transformer):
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


def eigengenes(Z: Array) -> tuple[Array, Array]:
    """The left singular vectors and singular values of Z (samples × genes), largest first, without null directions.

    They come from the Gram matrix, so the cost in genes is one matrix product.
    """
    squares, V = np.linalg.eigh(Z @ Z.T)
    kept = np.flatnonzero(squares > squares[-1] * len(Z) * np.finfo(Z.dtype).eps * 10)[::-1]
    if not kept.size:
        raise InputError("The training values do not vary.")
    return V[:, kept], np.sqrt(squares[kept])


def principal_coordinates(train: Array, test: Array) -> tuple[Array, Array, Array]:
    """Coordinates on all the principal components of `train` (at least two), and each component's share of variance."""
    centre = train.mean(axis=0)
    train = train - centre
    V, singular = eigengenes(train)
    V = V * np.sign(np.sum(V**3, axis=0) + 1e-12)  # a steady sign, so that pictures do not flip as a slider moves
    results = V * singular, (test - centre) @ train.T @ (V / singular), singular[None] ** 2 / np.sum(singular**2)
    fitted, held_out, shares = (np.pad(part, ((0, 0), (0, int(len(singular) < 2)))) for part in results)
    return fitted, held_out, shares[0]
