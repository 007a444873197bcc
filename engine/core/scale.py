"""The kind of expression values: intensities that need a log, logs, or read counts."""

from typing import Literal, get_args

import numpy as np

from ..errors import InputError
from ..types import Array

Scale = Literal["auto", "linear", "log", "counts"]
SCALES = get_args(Scale)
Kind = Literal["intensities", "logs", "counts"]

_DECLARED: dict[str, Kind] = {"linear": "intensities", "log": "logs", "counts": "counts"}
_FEWEST_COUNTED_GENES = 50  # the total of fewer says little about a library's size
_HIGHEST_LOG = 32
_SATURATED = 2**16 - 1  # the most that a scanner reads


def sorted_subsample(values: Array, size: int = 20_000) -> Array:
    """About `size` of a matrix's values, sorted, from evenly spaced rows and genes, without the missing ones."""
    rows = values[:: max(1, len(values) // 40)]
    picked = np.sort(rows[:, :: max(1, rows.size // size)], axis=None)
    return picked[: np.searchsorted(picked, np.inf)]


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


def looks_like_counts(values: Array) -> bool:
    """True for read counts, also estimated ones such as RSEM's; False for intensities, also rounded ones.

    Counts are mostly whole, and either crowd at 0, 1 and 2 or, once rare genes have been removed, vary as reads do.
    """
    if values.shape[1] < _FEWEST_COUNTED_GENES:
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
    lowest = 1 - above.size / sample.size
    is_clipped = lowest > max(10 * ones, 0.02)
    return not is_clipped and not _is_within_a_scanners_range(values) and _varies_like_reads(values)


def _is_within_a_scanners_range(values: Array) -> bool:
    """Whether the values saturate, or lie between a background and a ceiling under which the brightest genes crowd.

    Reads have no ceiling. In sequenced samples, the top 2% of genes average over 1.6 times the least of them.
    """
    highest, top = np.nanmax(values), values.shape[1] // 50
    if highest >= _SATURATED or top < 15 or np.nanmin(values) < 2:
        return bool(highest == _SATURATED)
    brightest = np.log(np.sort(np.nan_to_num(values[:: -(-len(values) // 40)], nan=1), axis=1)[:, -top - 1 :])
    return bool(np.median(brightest[:, 1:].mean(axis=1) - brightest[:, 0]) < np.log(1.55))


def _varies_like_reads(values: Array) -> bool:
    """Arrays are scaled alike, or rest on a background, or have dim genes steadier than Poisson noise would allow."""
    some = values[np.linspace(0, len(values) - 1, min(len(values), 100)).astype(int), :: -(-values.shape[1] // 1000)]
    some = some[:, np.isfinite(some).all(axis=0) & some.any(axis=0)].astype(float)
    if not some.size:
        return False
    lowest, low, high = np.quantile(some, [0.02, 0.25, 0.98], axis=1)
    depths = np.minimum(some, high[:, None]).sum(axis=1)
    if np.log1p(depths).std() < 0.1 or np.mean((low < 1.3 * lowest) & (high > 10 * low)) > 0.5:
        return False
    dim = some[:, some.sum(axis=0) <= np.quantile(some.sum(axis=0), 0.2)]
    expected = np.maximum(np.outer(dim.sum(axis=1), dim.sum(axis=0)) / dim.sum(), 1e-9)
    return bool(np.median(((dim - expected) ** 2 / expected).sum(axis=0)) > 0.7 * (len(dim) - 1))


def value_kind(values: Array, scale: str = "auto") -> Kind:
    """What a matrix of samples × genes holds: by the user's word on the scale or, for "auto", by ours."""
    if scale not in SCALES:
        raise InputError(f"The scale must be one of {', '.join(map(repr, SCALES))}, not {scale!r}.")
    if scale != "auto":
        return _DECLARED[scale]
    if looks_like_counts(values):
        return "counts"
    return "intensities" if looks_linear(values) else "logs"
