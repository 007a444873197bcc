"""How large an input may be."""

import numpy as np

from ..errors import InputError
from ..types import Array

MAX_BYTES = 1_500_000_000
"""The largest file, counted after decompression."""
MAX_LINE_LENGTH = 25_000_000
MAX_LINES = 2_000_000
MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000
MAX_SPOTS = 1_200_000
MAX_MAGNITUDE = 1e15
"""No measurement of expression comes near this, and sums of squares of much larger numbers overflow."""


def check(name: str, amount: float, limit: float, unit: str) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(f"{name} is too large: the limit is {limit:,.0f} {unit}.")


def check_size(name: str, size: int) -> None:
    check(name, size / 1e6, MAX_BYTES / 1e6, "MB after decompression")


def check_shape(name: str, *, genes: int, samples: int) -> None:
    check(name, genes, MAX_GENES, "genes")
    check(name, samples, MAX_SAMPLES, "samples")
    check(name, genes * samples, MAX_VALUES, "values")


def check_line_length(name: str, data: bytes) -> None:
    """Refuse a giant line before it is decoded."""
    for end in range(MAX_LINE_LENGTH, len(data) + 1, MAX_LINE_LENGTH):
        if all(data.find(ending, end - MAX_LINE_LENGTH, end) < 0 for ending in (b"\n", b"\r")):
            raise InputError(f"{name} is too large: the limit is {MAX_LINE_LENGTH:,} characters on a line.")


def impossible_cell(values: Array) -> tuple[int, ...] | None:
    """Where the first value is that no measurement could have."""
    if max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)) <= MAX_MAGNITUDE:
        return None
    return tuple(np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0])


def impossible_value(place: str, value: float) -> InputError:
    if abs(value) == float("inf"):
        return InputError(f"{place}: the value is infinite, as after the log of zero. Replace it, or leave it empty.")
    return InputError(
        f"{place}: {value:g} is too large to be a measurement. If it stands for a missing value, leave the cell empty."
    )
