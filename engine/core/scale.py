"""The scale of expression values: linear intensities that need a log, logs, or read counts."""

from typing import Literal, cast, get_args

import numpy as np

from ..errors import InputError
from ..types import Array

Scale = Literal["auto", "linear", "log", "counts", "ct"]
"""What a user can say of the values. qPCR's threshold cycles, "ct", are logs that fall as expression rises."""
SCALES = get_args(Scale)

SMALL_PANEL = 50
"""With fewer genes than this, a sample's total, mean and SD say more about its biology than about its measurement."""
_HIGHEST_LOG = 32
_SATURATED = 2**16 - 1  # the most that a scanner reads


def sorted_subsample(values: Array, size: int = 20_000) -> Array:
    """About `size` of a matrix's values, sorted, from evenly spaced rows and genes, without the missing ones."""
    rows = values[:: max(1, len(values) // 40)]
    picked = np.sort(rows[:, :: max(1, rows.size // size)], axis=None)
    return picked[: np.searchsorted(picked, np.inf)]


def total_reads(counts: Array) -> Array:
    """Each sample's library size. An empty library counts as one read, so that it can be divided by."""
    return np.array([max(np.fmax(sample, 0).sum(dtype=float), 1) for sample in counts])


def looks_linear(values: Array) -> bool:
    """True for intensities and plain ratios, False for logged or standardised values.

    Linear values have a long upper tail. Intensities reach far above any log; ratios sit near 1 and reach
    down towards 0.
    """
    sample = sorted_subsample(values)
    if not sample.size:
        return False
    low, median, high = sample[(np.array([0.01, 0.5, 0.99]) * sample.size).astype(int)]
    long_tail = high - median > 2 * (median - low)
    return bool(long_tail and (high > _HIGHEST_LOG or (0 < 2 * low < median < 2)))


def looks_like_counts(values: Array, *, plainly: bool = False) -> bool:
    """True for read counts, also estimated ones such as RSEM's; False for intensities, also rounded ones.

    Counts are mostly whole, and either crowd at 0, 1 and 2 or, once rare genes have been removed, vary as reads do.
    With `plainly`, the libraries must then differ in depth, and no gene or library may be empty.
    """
    if values.shape[1] < SMALL_PANEL:
        return False
    sample = sorted_subsample(values)
    if not sample.size or sample[0] < 0 or sample[-1] <= _HIGHEST_LOG:
        return False
    above = sample[sample > sample[0]]
    if not above.size or np.mean(above == np.rint(above)) < 0.25:
        return False
    ones, fours = (np.mean(np.rint(above - sample[0]) == reads) for reads in (1, 4))
    if sample[0] <= 1 and ones > max(1.6 * fours, 0.01):
        return True
    if not plainly and sample[0] == 0:
        values = values[:, :: -(-values.shape[1] // 5000)]
        values = values[np.ix_((values > 0).any(axis=1), (values > 0).any(axis=0))]
        sample = sorted_subsample(values)
    is_clipped = np.mean(sample == sample[0]) > max(10 * ones, 0.02)
    return not is_clipped and not _is_within_a_scanners_range(values) and _varies_like_reads(values, plainly=plainly)


def _is_within_a_scanners_range(values: Array) -> bool:
    """Whether the values saturate, or lie between a background and a ceiling under which the brightest genes crowd.

    Reads have no ceiling. In sequenced samples, the top 2% of genes average over 1.6 times the least of them.
    """
    highest, top = np.nanmax(values), values.shape[1] // 50
    if highest >= _SATURATED or top < 15 or np.nanmin(values) < 2:
        return bool(highest == _SATURATED)
    brightest = np.log(np.sort(np.nan_to_num(values[:: -(-len(values) // 40)], nan=1), axis=1)[:, -top - 1 :])
    return bool(np.median(brightest[:, 1:].mean(axis=1) - brightest[:, 0]) < np.log(1.55))


def _varies_like_reads(values: Array, *, plainly: bool) -> bool:
    """Arrays are scaled alike, or rest on a background, or have dim genes steadier than Poisson noise would allow."""
    some = values[np.linspace(0, len(values) - 1, min(len(values), 100)).astype(int), :: -(-values.shape[1] // 1000)]
    some = some[:, np.isfinite(some).all(axis=0) & some.any(axis=0)].astype(float)
    if not some.size:
        return False
    lowest, low, high = np.quantile(some, [0.02, 0.25, 0.98], axis=1)
    depths = np.minimum(some, high[:, None]).sum(axis=1)
    if np.mean((low < 1.3 * lowest) & (high > 10 * low)) > 0.5:
        return False
    means = some.mean(axis=0)
    is_dim = means <= np.quantile(means, 0.2)
    expected = np.maximum(np.outer(depths, means) / depths.mean(), 1e-9)
    if np.log1p(depths).std() < 0.1:  # then only the noise of counting tells: it adds 1 / mean to the squared CV
        cvs, bright = np.square(some / expected - 1).mean(axis=0), means > np.median(means)
        slope = (np.median(cvs[is_dim]) - np.median(cvs[bright])) * np.median(means[is_dim]) if bright.any() else 0
        return not plainly and bool(0.3 < slope < (10 if np.log1p(depths).std() > 0.04 else 1.5))
    dim = some[:, is_dim]
    expected = np.maximum(np.outer(dim.sum(axis=1), dim.sum(axis=0)) / dim.sum(), 1e-9)
    return bool(np.median(((dim - expected) ** 2 / expected).sum(axis=0)) > 0.7 * (len(dim) - 1))


def looks_like_ct(values: Array) -> bool:
    """Whether all the values lie where qPCR's threshold cycles do, which is far above the log2 of any intensity."""
    sample = sorted_subsample(values)
    return bool(sample.size and sample[0] > 5 and sample[-1] <= 50 and sample[len(sample) // 2] > 18)


def is_standardised(values: Array) -> bool:
    """Whether the genes, or else the samples, each have a mean of 0 and an SD of 1."""
    for own in (values[:, :200].T, values[:: -(-len(values) // 20)]):
        own = own[~np.isnan(own).any(axis=1)]
        if len(own) and np.mean((np.abs(own.mean(axis=1)) < 0.02) & _has_unit_sd(own)) > 0.8:
            return True
    return False


def _has_unit_sd(rows: Array) -> Array:
    squares = np.square(rows).mean(axis=1)
    return (squares < 1.04) & (squares > 0.96 - 1 / rows.shape[1])


def value_scale(values: Array, scale: str = "auto") -> Scale:
    """Whether samples × genes are "linear", "log" or "counts": by the user's word or, for "auto", by ours."""
    if scale not in SCALES:
        raise InputError(f"The scale must be one of {', '.join(map(repr, SCALES))}, not {scale!r}.")
    if scale != "auto":
        return "log" if scale == "ct" else cast("Scale", scale)
    if looks_like_counts(values):
        return "counts"
    return "linear" if looks_linear(values) else "log"
