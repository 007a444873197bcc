"""Whether expression values are on a linear scale, and so need a log."""

from typing import Literal, get_args

import numpy as np

from ..errors import InputError
from ..types import Array

Scale = Literal["auto", "linear", "log"]
SCALES = get_args(Scale)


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
    return bool(long_tail and (high > 32 or (0 < 2 * low < median < 2)))


def is_linear(values: Array, scale: str) -> bool:
    """The user's word on the scale or, for "auto", ours."""
    if scale not in SCALES:
        raise InputError(f"The scale must be one of {', '.join(map(repr, SCALES))}, not {scale!r}.")
    return looks_linear(values) if scale == "auto" else scale == "linear"
