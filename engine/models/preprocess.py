"""From values as read to values fit for a classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..data.scale import is_linear, spread_sample
from ..errors import InputError
from ..estimator import Transformer
from ..types import Array


class Preprocessor(Transformer):
    """Fill in missing values and, if `standardise`, log and scale.

    Genes mostly missing in training are dropped, and other gaps take the gene's training median. Standardising logs
    linear values, gives each sample mean 0 and SD 1, and divides each gene by its SD plus half the median SD, which
    stops near-constant genes from being blown up.

    Attributes:
        genes_: the input columns that are kept.
        floor_: the least value that is logged, or None where no log is taken.
    """

    _dtype = np.float32
    _allows_missing = True

    def __init__(self, *, standardise: bool = True, scale: str = "auto") -> None:
        self.standardise = standardise
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Array:
        values = self._check_samples(X, fitting=True)
        medians, present = _medians(values)
        self.genes_ = np.flatnonzero(present >= len(values) / 2)
        if not self.genes_.size:
            raise InputError("Every gene is missing in most of the training samples.")
        self.medians_ = medians[self.genes_]
        self.floor_ = _floor(values) if self.standardise and is_linear(values, self.scale) else None
        values = self._prepare_samples(values)
        if not self.standardise:
            return values
        self.centres_ = values.mean(axis=0)
        values -= self.centres_
        deviations = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        self.spreads_ = deviations + max(np.median(deviations) / 2, 1e-6)
        values /= self.spreads_
        return values

    def transform(self, X: ArrayLike) -> Array:
        values = self._prepare_samples(self._check_samples(X))
        return (values - self.centres_) / self.spreads_ if self.standardise else values

    def _prepare_samples(self, values: Array) -> Array:
        values = values.take(self.genes_, axis=1)
        np.copyto(values, self.medians_, where=np.isnan(values))
        if self.floor_ is not None:
            np.log2(np.maximum(values, self.floor_, out=values), out=values)
        if self.standardise and values.shape[1] >= 50:  # in a small panel, a sample's level is signal
            values -= values.mean(axis=1, keepdims=True)
            values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1]), 1e-6)[:, None]
        return values


def _medians(values: Array) -> tuple[Array, Array]:
    """Each gene's median and its count of values present. One sort is many times quicker than `nanmedian`."""
    ordered = values.T.copy()
    ordered.sort(axis=1)
    present = len(values) - np.isnan(values).sum(axis=0)
    genes = np.arange(len(ordered))
    return (ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2, present


def _floor(values: Array) -> float:
    """The lower quartile of the positive values where some are not, since those are noise; else the least value."""
    sample = spread_sample(values)
    positive = sample[sample > 0]
    if not positive.size:
        raise InputError("The values were declared linear, but none is above zero.")
    return float(positive[len(positive) // 4 if len(positive) < len(sample) else 0])
