"""Batch correction that is learned from training samples alone."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from ..errors import InputError
from ..estimator import Transformer, class_means
from ..types import Array

UNKNOWN_BATCH = "unknown"


def batch_names(batch: ArrayLike) -> Array:
    """Each sample's batch as text."""
    given = np.asarray(batch)
    return np.where(pd.isna(given), UNKNOWN_BATCH, given.astype(str))


class BatchCorrector(OneToOneFeatureMixin, Transformer):
    """Remove each gene's shift and scaling in each batch, by ComBat (Johnson et al., Biostatistics 8:118, 2007).

    The training labels serve to estimate the batch effects within classes, so that a batch rich in one class keeps that
    class's signal. Applying the correction takes no label: training and held-out samples are treated alike. A sample of
    no known batch is left as it is, and so is everything if batch and class coincide.

    Attributes:
        batches_: the batches that are corrected, which are those with two training samples or more.
        slopes_, intercepts_: batches × genes: a corrected value is slope × value + intercept.
    """

    uses_roles = ("batch",)
    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, *, batch: ArrayLike | None = None) -> Self:
        values = self._check_samples(X, fitting=True)
        self.batches_ = np.empty(0, str)
        self.slopes_ = self.intercepts_ = np.empty((0, values.shape[1]), values.dtype)
        if batch is None:
            return self
        names = _checked(batch, values)
        classes = np.zeros(len(values), int) if y is None else np.unique(y, return_inverse=True)[1]
        rows = _comparable(names, classes)
        if rows.size:
            self.batches_, codes = np.unique(names[rows], return_inverse=True)
            effects = _combat(values[rows].astype(float), codes, classes[rows])
            self.slopes_, self.intercepts_ = (own.astype(values.dtype) for own in effects)
        return self

    def transform(self, X: ArrayLike, *, batch: ArrayLike | None = None) -> Array:
        values = self._check_samples(X)
        if batch is None:
            return values
        names, values = _checked(batch, values), values.copy()
        for name, slope, intercept in zip(self.batches_, self.slopes_, self.intercepts_, strict=True):
            values[names == name] = values[names == name] * slope + intercept
        return values


def _checked(batch: ArrayLike, values: Array) -> Array:
    if np.size(batch) != len(values):
        raise InputError(f"There are {len(values)} samples but {np.size(batch)} batches.")
    return batch_names(batch)


def _comparable(batches: Array, classes: Array) -> Array:
    """The rows of the batches that have two samples or more, and share a class with another such batch."""
    _, codes, sizes = np.unique(batches, return_inverse=True, return_counts=True)
    holds = np.zeros((len(sizes), classes.max() + 1), bool)
    holds[codes, classes] = sizes[codes] > 1
    return np.flatnonzero(holds[codes] @ (holds.sum(axis=0) > 1))


def _combat(values: Array, batches: Array, classes: Array) -> tuple[Array, Array]:
    """The slopes and intercepts that undo each batch's effect."""
    sizes, members = np.bincount(batches), np.eye(batches.max() + 1)[batches]
    indicators = np.eye(classes.max() + 1)[classes]
    # Class effects come from within batches, so whatever cannot be told apart from a batch is put down to the batch.
    within = indicators - class_means(indicators, batches)[batches]
    biology = indicators @ (np.linalg.pinv(within, rcond=1e-9) @ values)
    means = class_means(values - biology, batches)
    overall = sizes @ means / len(values)
    squares = members.T @ np.square(values - biology - means[batches])
    sds = np.sqrt(squares.sum(axis=0) / len(values))
    varies = (squares > 1e-12 * np.square(means) + 1e-30).all(axis=0)
    shifts, scales = np.zeros_like(means), np.ones_like(means)
    for code, size in enumerate(sizes if varies.any() else ()):
        estimates = ((means[code] - overall)[varies] / sds[varies], squares[code, varies] / sds[varies] ** 2)
        shifts[code, varies], scales[code, varies] = _shrunk(*estimates, size)
    expected = overall + class_means(biology, batches)
    return 1 / scales, expected - (expected + shifts * sds) / scales


def _shrunk(shifts: Array, squares: Array, size: int) -> tuple[Array, Array]:
    """One batch's standardised shifts and SDs, drawn towards normal and inverse-gamma priors fitted over the genes."""
    variances = squares / (size - 1)
    if len(shifts) < 2:
        return shifts, np.ones(len(shifts))
    centre, spread = shifts.mean(), shifts.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / max(variances.var(ddof=1), 1e-12)
    rate = variances.mean() * (shape - 1)
    for _ in range(100):
        shrunk = (size * spread * shifts + variances * centre) / (size * spread + variances)
        previous, variances = variances, (rate + (squares + size * (shifts - shrunk) ** 2) / 2) / (size / 2 + shape - 1)
        if np.allclose(variances, previous, rtol=1e-6):
            break
    return shrunk, np.sqrt(variances)
