"""Lines cut into cells by their byte offsets, so that no number ever becomes a Python string."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from .source import SWAP_MARKS, Dialect, to_numbers

INNER_DELIMITER = "\x1f"
"""Stands in for a delimiter that belongs to a cell's text."""


class Grid:
    """The cells of some lines, in reading order. A wide table costs no more than a tall one."""

    def __init__(self, lines: list[str], dialect: Dialect) -> None:
        self._lines, self._dialect = lines, dialect
        self._data = "\n".join([*lines, ""]).encode()
        self._bytes = np.frombuffer(self._data, np.uint8)
        ends = np.flatnonzero((self._bytes == ord(dialect.delimiter)) | (self._bytes == ord("\n")))
        self._widths = np.diff(np.flatnonzero(self._bytes[ends] == ord("\n")), prepend=-1)
        self._bounds = np.zeros(2 * len(ends) + 1, np.int32)  # cell, gap, cell, gap, ...
        self._bounds[1::2], self._bounds[2::2] = ends, ends + 1
        self._starts, self._ends = self._bounds[:-1:2], self._bounds[1::2]

    def misfits(self, width: int) -> NDArray[np.bool_]:
        """Which lines do not have `width` cells. The other methods need there to be none."""
        is_padded = [self._dialect.delimiter == " " and "  " in f" {line} " for line in self._lines]
        return (self._widths != width) | is_padded

    def column(self, position: int) -> list[str]:
        """The text of a column, unquoted and trimmed."""
        cells, quote = slice(position, None, self._widths[0]), self._dialect.quote
        column = []
        for start, end in zip(self._starts[cells].tolist(), self._ends[cells].tolist(), strict=True):
            cell = self._data[start:end].decode().strip()
            if len(cell) > 1 and cell[0] == quote == cell[-1]:
                cell = cell[1:-1].replace(2 * quote, quote).strip()
            column.append(cell.replace(INNER_DELIMITER, self._dialect.delimiter))
        return column

    def numbers(self, is_value: NDArray[np.bool_], where: Callable[[int], str]) -> NDArray[np.float64]:
        """The cells of the value columns as finite numbers or NaN. `where` names the cell at a position."""
        wanted = np.tile(is_value, len(self._lines))
        bounds = self._unquoted_bounds() if self._dialect.quote in self._lines[0][-2:] else self._bounds
        plain = wanted & (self._bytes[bounds[1::2] - 1] - ord("0") < 10)
        try:
            values = self._cast(bounds, plain)
        except pa.ArrowInvalid:
            values, plain = np.empty(len(wanted)), np.zeros_like(plain)
        if len(rest := np.flatnonzero(wanted & ~plain)):
            cells = _strings(self._data, bounds).take(2 * rest)
            cells = pc.replace_substring(cells, INNER_DELIMITER, self._dialect.delimiter)
            values[rest] = to_numbers(cells, lambda position: where(int(rest[position])), self._dialect.decimal)
        values = values[wanted]
        if (infinite := np.isinf(values)).any():
            raise InputError(
                f"{where(int(np.flatnonzero(wanted)[infinite.argmax()]))}: the value is infinite, "
                "as after the log of zero. Replace it, or leave the cell empty."
            )
        return values

    def _unquoted_bounds(self) -> NDArray[np.int32]:
        quote, bounds = ord(self._dialect.quote), self._bounds.copy()
        quoted = (self._bytes[self._starts] == quote) & (self._bytes[self._ends - 1] == quote)
        quoted &= self._ends - self._starts > 1
        bounds[:-1:2] += quoted
        bounds[1::2] -= quoted
        return bounds

    def _cast(self, bounds: NDArray[np.int32], chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Parse the chosen cells where they lie, by marking all else as null."""
        data = self._data.translate(SWAP_MARKS) if self._dialect.decimal == "," else self._data
        valid = np.packbits(chosen.astype("<u2").view(np.uint8), bitorder="little")
        cells = _strings(data, bounds, pa.py_buffer(valid))
        pc.cast(cells[:256], pa.float64())  # failing on every cell is slow, so fail early
        return np.frombuffer(pc.cast(cells, pa.float64()).buffers()[1], count=len(cells))[::2].copy()


def _strings(data: bytes, bounds: NDArray[np.int32], valid: pa.Buffer | None = None) -> pa.Array:
    return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data), valid)
