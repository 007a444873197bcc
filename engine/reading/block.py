"""The rows of numbers at the heart of every expression format, read fast and in bounded memory."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .grid import INNER_DELIMITER, Grid
from .source import Dialect, Text

MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000

_BATCH = 60_000  # cells converted at a time: few enough to stay in the processor's cache
_CONTENT = re.compile(r'[^\s,;"]')
_OPEN_QUOTE = re.compile(r'(?:^|[\t,;])"(?:[^"\t]|"")*+$')
_CLOSING_QUOTE = re.compile(r'(?:[^"\t]|"")*+(?<![,;])"(?:[\t,;]|$)')


class Row(NamedTuple):
    """A line and its place in the file."""

    number: int
    line: str


@dataclass(frozen=True)
class Block:
    """The values as rows × columns, the positions of those columns, and the text of the others by position."""

    values: NDArray[np.float64]
    columns: list[int]
    text: dict[int, list[str]]


def rows_of(text: Text, *, newline: str | None = None) -> Iterator[Row]:
    """The lines that hold anything. A line break inside quotes becomes a space."""
    held: Row | None = None
    for number, line in enumerate(text.lines(newline=newline), 1):
        if number > 8 * MAX_GENES or len(line) > 100 * MAX_GENES:
            raise _too_large(text.name)
        if held and _is_open(held.line) and _CLOSING_QUOTE.match(line):
            held = Row(held.number, f"{held.line} {line}")
        elif _CONTENT.search(line):
            if held:
                yield held
            held = Row(number, line)
    if held:
        yield held


def _is_open(line: str) -> bool:
    return line.count('"', 0, line.rfind('"') + 1) % 2 == 1 and _OPEN_QUOTE.search(line[-2000:]) is not None


def peek(rows: Iterator[Row], count: int) -> tuple[list[Row], Iterator[Row]]:
    """The next rows, and an iterator that still yields them."""
    head = list(islice(rows, count))
    return head, chain(head, rows)


def trimmed(cells: list[str]) -> list[str]:
    """Cells without the empty ones that a spreadsheet pads a line with."""
    return cells[: next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)]


def fitted(name: str, row: Row, dialect: Dialect, width: int) -> list[str]:
    """The cells of a row that must be as wide as its table."""
    cells = dialect.split(row.line)
    if len(cells) < width or any(cells[width:]):
        cause = "The file may be cut short, or a cell is lost" if len(cells) < width else "A cell may hold a separator"
        raise InputError(f"{name}, line {row.number}: {len(cells):,} cells where the table has {width:,}. {cause}.")
    return cells[:width]


def check_shape(name: str, *, genes: int, samples: int) -> None:
    """Refuse a matrix past the limits."""
    if genes > MAX_GENES or samples > MAX_SAMPLES or genes * samples > MAX_VALUES:
        raise _too_large(name)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is too large: the limits are {MAX_GENES:,} genes, {MAX_SAMPLES:,} samples and {MAX_VALUES:,} values."
    )


def read_block(
    name: str,
    rows: Iterable[Row],
    dialect: Dialect,
    header: Sequence[str],
    *,
    text: Collection[int],
    ignored: Collection[int] = (),
) -> Block:
    """Read rows as wide as `header`. Every column that is not `text` or `ignored` must hold numbers."""
    other = {*text, *ignored}
    columns = [column for column in range(len(header)) if column not in other]
    if not columns:
        raise InputError(f"{name} has no column of numbers.")
    is_value = np.isin(np.arange(len(header)), columns)
    kept: dict[int, list[str]] = {column: [] for column in sorted(text)}
    values, count, rows = bytearray(), 0, iter(rows)
    while batch := list(islice(rows, _BATCH // len(header) + 1)):
        count += len(batch)
        check_shape(name, genes=max(count, len(columns)), samples=min(count, len(columns)))
        grid = _grid(name, batch, dialect, len(header))
        for column, cells in kept.items():
            cells += grid.column(column)
        values += grid.numbers(is_value, partial(_place, name, batch, header)).data
    if not count:
        raise InputError(f"{name} has a header but no rows of values. It may be cut short.")
    return Block(np.frombuffer(values).reshape(count, len(columns)), columns, kept)


def _grid(name: str, batch: list[Row], dialect: Dialect, width: int) -> Grid:
    """Cut rows at every delimiter, after rewriting those that this would cut wrongly."""
    lines = [row.line for row in batch]
    grid = Grid(lines, dialect)
    misfits = np.flatnonzero(grid.misfits(width))
    for position in misfits:
        lines[position] = _rewritten(name, batch[position], dialect, width)
    return Grid(lines, dialect) if len(misfits) else grid


def _rewritten(name: str, row: Row, dialect: Dialect, width: int) -> str:
    """A row with one delimiter between cells and none inside them. What follows its last quote is left as it is."""
    line, delimiter = row.line, dialect.delimiter
    cut = line.find(delimiter, line.rfind(dialect.quote) + 1)
    cells, rest = dialect.split(line[:cut]), line[cut:]
    if cut < 0 or delimiter == " " or len(cells) + rest.count(delimiter) != width:
        cells, rest = fitted(name, row, dialect, width), ""
    return delimiter.join(cell.replace(delimiter, INNER_DELIMITER) for cell in cells) + rest


def _place(name: str, batch: list[Row], header: Sequence[str], cell: int) -> str:
    row, column = divmod(cell, len(header))
    return f"{name}, line {batch[row].number}, column {column + 1} (“{header[column][:60]}”)"
