"""Principal components, and the unsupervised filter that the Kalman filter is compared with."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.extmath import randomized_svd

from ..cache import cached_property
from ..errors import InputError
from ..estimator import Transformer, check_positive
from ..types import Array

_LARGE = 1000
"""With more samples and more genes than this, finding all the components takes seconds."""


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
        space = Decomposition(values - self.centre_)
        count = np.searchsorted(np.cumsum(space.variance_shares), self.variance) + 1
        self.components_ = space.eigengenes[:count].copy()
        return self

    def transform(self, X: ArrayLike) -> Array:
        return (self._check_samples(X) - self.centre_) @ self.components_.T @ self.components_ + self.centre_


class Decomposition:
    """The singular value decomposition of samples × genes, largest first, without null directions.

    It comes from the smaller of the two Gram matrices, so the larger dimension costs only matrix products.

    Attributes:
        coordinates: of each sample on each eigengene.
    """

    def __init__(self, samples: Array) -> None:
        self.samples = samples
        self._wide = len(samples) <= samples.shape[1]
        squares, vectors = np.linalg.eigh(samples @ samples.T if self._wide else samples.T @ samples)
        kept = np.flatnonzero(squares > squares[-1] * len(squares) * np.finfo(samples.dtype).eps * 10)[::-1]
        if not kept.size:
            raise InputError("The training values do not vary.")
        self._vectors, self._singular = vectors[:, kept], np.sqrt(squares[kept])
        self.variance_shares = squares[kept] / np.maximum(squares, 0).sum()
        self.coordinates = self._vectors * self._singular if self._wide else samples @ self._vectors

    @cached_property
    def eigengenes(self) -> Array:
        """Orthonormal rows, (eigengenes, genes)."""
        return (self._vectors / self._singular).T @ self.samples if self._wide else self._vectors.T.copy()

    def to_coordinates(self, values: Array) -> Array:
        """`values @ eigengenes.T`, without the cost of forming the eigengenes."""
        return values @ self.samples.T @ (self._vectors / self._singular) if self._wide else values @ self._vectors

    def to_genes(self, coordinates: Array) -> Array:
        """`coordinates @ eigengenes`, likewise."""
        if self._wide:
            return coordinates @ (self._vectors / self._singular).T @ self.samples
        return coordinates @ self._vectors.T


def principal_coordinates(train: Array, test: Array, count: int | None = None) -> tuple[Array, Array, Array]:
    """Coordinates on the principal components of `train` (at least two), and each component's share of variance.

    Asking for only the first `count` keeps a matrix of thousands of samples and thousands of genes quick.
    """
    centre = train.mean(axis=0)
    train, test = train - centre, test - centre
    if count and min(train.shape) > _LARGE and train.any():
        axes = randomized_svd(train, count, n_oversamples=20, n_iter=7, random_state=0)[2].T
        fitted, held_out = train @ axes, test @ axes
        shares = np.square(fitted).sum(axis=0) / np.einsum("ij,ij->i", train, train).sum(dtype=float)
    else:
        space = Decomposition(train)
        fitted, held_out, shares = space.coordinates, space.to_coordinates(test), space.variance_shares
    unit = fitted / np.linalg.norm(fitted, axis=0)
    signs = np.sign(
        np.sum(unit * unit * unit, axis=0) + 1e-12
    )  # steady, so that pictures do not flip as a slider moves
    results = (part[:, :count] for part in (fitted * signs, held_out * signs, shares[None]))
    fitted, held_out, shares = (np.pad(part, ((0, 0), (0, int(part.shape[1] < 2)))) for part in results)
    return fitted, held_out, shares[0]
