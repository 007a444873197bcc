"""The one parse that matrices, sample sheets and scans share. It follows a layout and guesses nothing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...data.names import MISSING
from ...errors import InputError
from ...types import Array
from .. import limits
from .dialect import to_numbers
from .table import Table, trimmed
from .text import Row

_BATCH_CELLS = 250_000
_BATCH_ROWS = 128  # at least, since pyarrow spends some time on each column of each batch


@dataclass(frozen=True)
class Block:
    """The numbers as rows × columns, the places of those columns, and the text of the others by place."""

    values: Array
    columns: list[int]
    text: dict[int, list[str]]


def parse(table: Table, *, text: Iterable[int] = (), numbers: Sequence[int] = (), ragged: bool = False) -> Block:
    """Read these columns of every row. Unless the table may be `ragged`, a row that stops early is an error."""
    if not table.rows:
        raise InputError(f"{table.name} has a header but no rows. It may be cut short.")
    words: dict[int, list[str]] = {place: [] for place in sorted(text)}
    limits.check(table.name, len(table.rows) * (len(numbers) + len(words)), 1.2 * limits.MAX_VALUES, "cells")
    block = Block(np.empty((len(table.rows), len(numbers))), list(numbers), words)
    types = {str(place): pa.float64() for place in numbers} | {str(place): pa.string() for place in words}
    conversion = csv.ConvertOptions(
        column_types=types, include_columns=list(types), null_values=list(MISSING), decimal_point=table.dialect.decimal
    )
    size = max(_BATCH_ROWS, _BATCH_CELLS // len(table.header))
    for start in range(0, len(table.rows), size):
        table.progress(start / len(table.rows))
        rows = table.rows[start : start + size]
        values, cells = _parse_tidy(table, rows, conversion, len(numbers)) or _parse_untidy(table, rows, block, ragged)
        if (impossible := np.abs(values) > limits.MAX_MAGNITUDE).any():
            row, column = np.argwhere(impossible)[0]
            raise limits.impossible_value(_cell(table, rows[row], numbers[column]), values[row, column])
        block.values[start : start + size] = values
        for column, more in zip(words.values(), cells, strict=True):
            column += more
    return block


def parse_matrix(table: Table, *, text: Iterable[int], ignored: Iterable[int] = ()) -> Block:
    """Read a table in which every column that is not `text` or `ignored` holds expression values."""
    text = set(text)
    numbers = sorted(set(range(len(table.header))) - text - set(ignored))
    if not numbers:
        raise InputError(f"{table.name} has no column of expression values.")
    fewer, more = sorted((len(numbers), len(table.rows)))
    limits.check_shape(table.name, genes=more, samples=fewer)
    return parse(table, text=text, numbers=numbers)


def parse_text(table: Table) -> list[list[str]]:
    """Every column as text."""
    return list(parse(table, text=range(len(table.header)), ragged=True).text.values())


def _parse_tidy(
    table: Table, rows: list[Row], conversion: csv.ConvertOptions, count: int
) -> tuple[Array, list[list[str]]] | None:
    """Rows of equal width, with well-paired quotes and plain numbers in the first `count` columns to convert."""
    dialect, content = table.dialect, "\n".join([*(row.line for row in rows), ""]).encode()
    places = list(map(str, range(len(table.header))))
    with suppress(pa.ArrowInvalid):
        parsed = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=places, use_threads=False, block_size=min(len(content) + 1, 1 << 30)),
            csv.ParseOptions(delimiter=dialect.delimiter),
            conversion,
        )
        cells = [[cell.strip() for cell in parsed[place].to_pylist()] for place in range(count, parsed.num_columns)]
        has_late_quotes = dialect.delimiter not in " \t" and f'{dialect.delimiter} "' in rows[0].line
        if parsed.num_rows == len(rows) and not has_late_quotes:
            numbers = parsed.select(range(count)).combine_chunks().to_batches()[0] if count else None
            return np.asarray(numbers.to_tensor(null_to_nan=True)) if numbers else np.empty((len(rows), 0)), cells
    return None


def _parse_untidy(table: Table, rows: list[Row], block: Block, ragged: bool) -> tuple[Array, list[list[str]]]:
    """Line by line, which is slower but allows for padding, lone quotes and grouped thousands, and names a fault."""
    extents = sorted(len(trimmed(table.cells(row))) for row in table.preview)
    fewest = max(extents[(len(extents) + 2) // 4], max(block.columns, default=0) + 1)  # editors trim empty cells
    split = [fitted(table, row, 0 if ragged else fewest) for row in rows]
    written = [cells[place] for cells in split for place in block.columns]
    values, unreadable = to_numbers(written, table.dialect.decimal)
    if unreadable.any():
        row, column = divmod(int(unreadable.argmax()), len(block.columns))
        raise InputError(
            f"{_cell(table, rows[row], block.columns[column])}: “{written[unreadable.argmax()][:40]}” is not a number. "
            "Correct it, or leave the cell empty if the value is missing."
        )
    return values.reshape(len(rows), len(block.columns)), [[cells[place] for cells in split] for place in block.text]


def fitted(table: Table, row: Row, fewest: int) -> list[str]:
    """The cells of a row, as many as the header has."""
    cells, width = table.dialect.split(row.line), len(table.header)
    if len(cells) < min(fewest, width) or any(cells[width:]):
        cause = "The file may be cut short, or a cell is lost" if len(cells) < width else "A cell may hold a separator"
        raise InputError(
            f"{table.name}, line {row.number}: {len(cells):,} cells where the table has {width:,}. {cause}."
        )
    return cells[:width] + [""] * (width - len(cells))


def _cell(table: Table, row: Row, place: int) -> str:
    return f"{table.name}, line {row.number}, column {place + 1} (“{table.header[place][:60]}”)"
