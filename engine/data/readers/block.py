"""The rows of numbers at the heart of every expression format, read fast and in bounded memory."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ...errors import InputError
from .source import MISSING, Dialect, Text, to_numbers

MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000

_BATCH = 60_000  # cells converted at a time: few enough to stay in the processor's cache
_CONTENT = re.compile(r'[^\s,;"]')
_OPEN_QUOTE = re.compile(r'(?:^|[\t,;])"[^"\t]*$')
_CLOSING_QUOTE = re.compile(r'[^"\t]*(?<![,;])"(?:[\t,;]|$)')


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
    last = line.rfind('"')
    return last >= 0 and _OPEN_QUOTE.search(line, max(last - 1, 0), last + 500) is not None and line.count('"') % 2 == 1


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
    width, delimiter, other = len(header), dialect.delimiter, {*text, *ignored}
    columns = [column for column in range(width) if column not in other]
    if not columns:
        raise InputError(f"{name} has no column of numbers.")
    left, right = columns[0], width - 1 - columns[-1]
    is_one_run = left + len(columns) + right == width
    kept: dict[int, list[str]] = {column: [] for column in sorted(text)}
    places = [
        (cells, column - len(columns) if is_one_run and column > left else column) for column, cells in kept.items()
    ]
    values, count, rows = bytearray(), 0, iter(rows)
    while batch := list(islice(rows, _BATCH // width + 1)):
        count += len(batch)
        check_shape(name, genes=max(count, len(columns)), samples=min(count, len(columns)))
        runs = []
        for row in batch:
            line, separator = row.line, delimiter
            if not _is_regular(line, dialect, width):
                line, separator = "\n".join(fitted(name, row, dialect, width)), "\n"
            if is_one_run:
                *cells, rest = line.split(separator, left)
                run, *after = rest.rsplit(separator, right)
                cells += after
                runs.append(run.replace(separator, "\n"))
            else:
                cells = line.split(separator)
                runs.append("\n".join([cells[column] for column in columns]))
            for column_cells, place in places:
                column_cells.append(cells[place].strip() if separator == "\n" else _unquoted(cells[place], dialect))
        values += _convert(name, batch, runs, dialect, header, columns).data
    if not count:
        raise InputError(f"{name} has a header but no rows of values. It may be cut short.")
    return Block(np.frombuffer(values).reshape(count, len(columns)), columns, kept)


def _is_regular(line: str, dialect: Dialect, width: int) -> bool:
    """Whether cutting at every delimiter gives the cells."""
    if dialect.delimiter == " " and ("  " in line or line[0] == " " or line[-1] == " "):
        return False
    return line.count(dialect.delimiter) == width - 1


def _unquoted(cell: str, dialect: Dialect) -> str:
    cell, quote = cell.strip(), dialect.quote
    return cell[1:-1].replace(quote * 2, quote).strip() if len(cell) > 1 and cell[0] == quote == cell[-1] else cell


def _convert(
    name: str, batch: list[Row], runs: list[str], dialect: Dialect, header: Sequence[str], columns: list[int]
) -> NDArray[np.float64]:
    """Cells, one a line, as finite numbers. Read as a single column, a wide table costs no more than a tall one."""

    def where(position: int) -> str:
        row, index = divmod(position, len(columns))
        return f"{name}, line {batch[row].number}, column {columns[index] + 1} (“{header[columns[index]][:60]}”)"

    cells = "\n".join([*runs, ""])
    values = _plain_numbers(cells, dialect)
    if values is None or len(values) != len(batch) * len(columns):
        values = to_numbers([_unquoted(cell, dialect) for cell in cells.split("\n")[:-1]], where, dialect.decimal)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{where(int(infinite.argmax()))}: the value is infinite, as after the log of zero. "
            "Replace it, or leave the cell empty."
        )
    return values


def _plain_numbers(cells: str, dialect: Dialect) -> NDArray[np.float64] | None:
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(cells.encode()),
            pyarrow.csv.ReadOptions(column_names=["value"], use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter="\x1f", quote_char=dialect.quote, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={"value": pa.float64()}, null_values=sorted(MISSING), decimal_point=dialect.decimal
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.column(0).to_numpy()
