"""How large an input may be."""

from ..errors import InputError

MAX_BYTES = 1_500_000_000
"""The largest file, counted after decompression."""
MAX_LINE = 25_000_000
MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000
MAX_MAGNITUDE = 1e15
"""No measurement of expression comes near this, and sums of squares of much larger numbers overflow."""


def check_size(name: str, size: int) -> None:
    """Refuse content past the size limit."""
    if size > MAX_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_BYTES / 1e6:,.0f} MB after decompression.")


def check_shape(name: str, *, genes: int, samples: int) -> None:
    """Refuse a matrix past the limits."""
    if genes > MAX_GENES or samples > MAX_SAMPLES or genes * samples > MAX_VALUES:
        raise InputError(
            f"{name} is too large: the limits are {MAX_GENES:,} genes, {MAX_SAMPLES:,} samples and "
            f"{MAX_VALUES:,} values."
        )
