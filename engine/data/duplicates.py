"""Find samples that are copies, or nearly copies, of one another."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..types import Array

GENES_COMPARED = 1000
MIN_GENES = 100  # on fewer, different samples can agree by chance
MIN_SAMPLES = 6  # fewer cannot show how far apart neighbours usually are
CLOSENESS = 1 / 25
EXACT = 1e-9


def duplicate_groups(values: Array) -> Array:
    """An integer for each row of samples × genes, equal for near-duplicates. NaN is allowed.

    Unrelated arrays can correlate at 0.99, so no fixed correlation will do. Two samples are near-duplicates when their
    distance, 1 − r, is under `CLOSENESS` times the usual distance from a sample to its second-nearest neighbour (the
    nearest may be its copy). No label is used.
    """
    n_samples, n_genes = values.shape
    if n_genes < MIN_GENES or n_samples < 2:
        return np.arange(n_samples)
    distance = 1 - correlations(values)
    np.fill_diagonal(distance, np.inf)
    usual = np.median(np.partition(distance, 1, axis=1)[:, 1]) if n_samples >= MIN_SAMPLES else 0
    return connected_components(distance < max(CLOSENESS * usual, EXACT), directed=False)[1]


def correlations(values: Array) -> Array:
    """Correlations between samples over evenly spaced genes, on those that both have; 0 where it cannot be told.

    The top and bottom 5% of each sample are clipped, so that a few very bright genes do not decide the result.
    """
    x = spaced_genes(values)
    present = ~np.isnan(x)
    last = present.sum(axis=1, keepdims=True) - 1
    low, high = np.take_along_axis(np.sort(x), (last * [0.05, 0.95]).astype(int), axis=1).T[:, :, None]
    x = np.where(present, np.clip(x, low, high) - low, 0)

    mask = present.astype(float)
    shared, sums = mask @ mask.T, x @ mask.T
    variance = shared * (x**2 @ mask.T) - sums**2
    known = (shared >= MIN_GENES / 2) & (variance > 0) & (variance.T > 0)
    scale = np.sqrt(np.where(known, variance * variance.T, np.inf))
    return (shared * (x @ x.T) - sums * sums.T) / scale


def spaced_genes(values: Array) -> Array:
    """A copy of at most `GENES_COMPARED` evenly spaced genes, with NaN for anything that is not finite."""
    n_genes = values.shape[1]
    x = values[:, np.linspace(0, n_genes - 1, min(n_genes, GENES_COMPARED)).astype(int)]
    return np.where(np.isfinite(x), x, np.nan).astype(float, order="C")
