"""Find samples that are copies, or nearly copies, of one another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..types import Array

GENES_COMPARED = 1000
MIN_GENES = 100  # on fewer, different samples can agree by chance
MIN_SAMPLES = 6  # fewer cannot show how far apart neighbours usually are
CLOSENESS = 1 / 25
EXACT = 1e-9
_MOST_COMPARISONS = 3e10  # of two samples in one gene; beyond this, fewer genes are compared
_BLOCK = 2_000_000  # distances that are held at once
_ROUNDING = 1e-4  # of a distance in single precision


class Neighbours(NamedTuple):
    """For each sample, a number that near-duplicates share, and the distance to the nearest sample that is no copy."""

    groups: Array
    distances: Array


def duplicate_groups(values: Array) -> Array:
    """An integer for each row of samples × genes, equal for near-duplicates. NaN is allowed."""
    return neighbours(values).groups


def neighbours(values: Array) -> Neighbours:
    """Compare every two samples, in memory that grows only with their number.

    Unrelated arrays can correlate at 0.99, so no fixed correlation will do. Two samples are near-duplicates when their
    distance, 1 − r, is under `CLOSENESS` times the usual distance from a sample to its second-nearest neighbour (the
    nearest may be its copy). No label is used.
    """
    n_samples, n_genes = values.shape
    groups = np.arange(n_samples)
    if n_genes < MIN_GENES or n_samples < 2:
        return Neighbours(groups, np.ones(n_samples))
    profiles = _profiles(values)
    nearest, second = np.empty((2, n_samples))
    for rows, distances in _distances(profiles.astype(np.float32), groups):
        places = np.arange(len(rows)), distances.argmin(axis=1)
        nearest[rows] = distances[places]
        distances[places] = np.inf
        second[rows] = distances.min(axis=1)
    limit = max(CLOSENESS * np.median(second) if n_samples >= MIN_SAMPLES else 0, EXACT)
    suspects = np.flatnonzero(nearest < limit + _ROUNDING)
    for rows, distances in _distances(profiles, suspects):
        own, other = np.nonzero(distances < limit)
        groups = _joined(groups.max() + 1, groups[rows[own]], groups[other])[groups]
        nearest[rows] = np.where(distances < limit, np.inf, distances).min(axis=1)
    return Neighbours(groups, np.minimum(nearest, 1))


def inseparable(values: Array, *groupings: ArrayLike | None) -> Array:
    """A number for each sample, shared by near-duplicates and within any grouping's groups. A gap joins no group."""
    joined = duplicate_groups(values)
    for numbers in (pd.factorize(np.asarray(own))[0] for own in groupings if own is not None):
        rows = np.flatnonzero(numbers >= 0)
        first = rows[np.unique(numbers[rows], return_index=True)[1]]
        joined = _joined(joined.max() + 1, joined[rows], joined[first[numbers[rows]]])[joined]
    return joined


def _joined(count: int, first: Array, second: Array) -> Array:
    """New numbers for `count` groups, once each of `first` is joined to the one beside it in `second`."""
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]


def spaced_genes(values: Array, count: int = GENES_COMPARED) -> Array:
    """A copy of at most `count` evenly spaced genes, with NaN for anything that is not finite."""
    n_genes = values.shape[1]
    x = values[:, np.linspace(0, n_genes - 1, min(n_genes, count)).astype(int)]
    return np.where(np.isfinite(x), x, np.nan).astype(float, order="C", copy=False)


def correlations(values: Array) -> Array:
    """Correlations between samples over evenly spaced genes, on those that both have; 0 where it cannot be told."""
    profiles = _profiles(values)
    return _correlations(profiles, profiles, has_gaps=True)


def _profiles(values: Array) -> Array:
    """Samples of mean 0 and length 1, with their top and bottom 5% clipped so that no few genes decide the result."""
    x = spaced_genes(values, int(np.clip(_MOST_COMPARISONS / len(values) ** 2, 2 * MIN_GENES, GENES_COMPARED)))
    present = np.count_nonzero(~np.isnan(x), axis=1, keepdims=True)
    low, high = np.take_along_axis(np.sort(x), ((present - 1) * [0.05, 0.95]).astype(int), axis=1).T[:, :, None]
    x = (np.clip(x, low, high) - low) / np.where(high > low, high - low, 1)
    x -= np.nansum(x, axis=1, keepdims=True) / np.maximum(present, 1)
    return x / np.maximum(np.sqrt(np.nansum(x**2, axis=1, keepdims=True)), 1e-30)


def _distances(profiles: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Some of `rows` at a time, with their distances to every sample. A sample is infinitely far from itself."""
    step, has_gaps = max(_BLOCK // len(profiles), 1), bool(np.isnan(profiles).any())
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        distances = 1 - _correlations(profiles[some], profiles, has_gaps=has_gaps)
        distances[np.arange(len(some)), some] = np.inf
        yield some, distances


def _correlations(a: Array, b: Array, *, has_gaps: bool) -> Array:
    if not has_gaps:
        return a @ b.T
    in_a, in_b = ((~np.isnan(own)).astype(own.dtype) for own in (a, b))
    a, b = np.where(in_a, a, 0), np.where(in_b, b, 0)
    shared, sums_a, sums_b = in_a @ in_b.T, a @ in_b.T, in_a @ b.T
    variance_a, variance_b = shared * (a**2 @ in_b.T) - sums_a**2, shared * (in_a @ (b**2).T) - sums_b**2
    known = (shared >= MIN_GENES / 2) & (np.minimum(variance_a, variance_b) > _ROUNDING)
    return (shared * (a @ b.T) - sums_a * sums_b) / np.sqrt(np.where(known, variance_a * variance_b, np.inf))
