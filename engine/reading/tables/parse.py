"""The one parse that matrices, sample sheets and scans share. It follows a layout and guesses nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ...core.names import MISSING
from ...errors import InputError
from ...types import Array
from .. import limits
from .table import Row, TextTable, decimal_mark, is_number, to_numbers, trimmed

_BATCH_CELLS = 1_000_000
_BATCH_ROWS = 100  # at least, since pyarrow spends some time on each column of each batch


@dataclass(frozen=True)
class Block:
    """The numbers as rows × columns, the places of those columns, and the text of the others by place."""

    values: Array
    columns: list[int]
    text: dict[int, list[str]]


def parse(table: TextTable, *, text: Iterable[int] = (), numbers: Sequence[int] = (), ragged: bool = False) -> Block:
    """Read these columns of every row. Unless the table may be `ragged`, a row that stops early is an error."""
    if not table.rows:
        raise InputError(f"{table.name} has a header but no rows. It may be cut short.")
    words: dict[int, list[str]] = {place: [] for place in sorted(text)}
    memory = bytearray(8 * len(table.rows) * len(numbers))  # np.empty asks for huge pages, slow on virtual machines
    block = Block(np.ndarray((len(table.rows), len(numbers)), float, memory, order="F"), list(numbers), words)
    types = {str(place): pa.float64() for place in numbers} | {str(place): pa.string() for place in words}
    missing = {"", "NA"}.union(*(MISSING.intersection(table.cells(row)) for row in table.preview))  # each costs time
    conversion = csv.ConvertOptions(
        column_types=types, include_columns=list(types), null_values=list(missing), decimal_point=table.dialect.decimal
    )
    conversion.true_values = conversion.false_values = []  # pyarrow would copy its defaults for every column
    size = max(_BATCH_ROWS, _BATCH_CELLS // len(table.header))
    for start in range(0, len(table.rows), size):
        table.progress(start / len(table.rows))
        rows, values = table.rows[start : start + size], block.values[start : start + size]
        cells = _parse_tidy(table, rows, conversion, values)
        if cells is None:
            cells = _parse_untidy(table, rows, block, values, ragged)
        for column, more in zip(words.values(), cells, strict=True):
            column += more
        if place := limits.impossible_cell(values):
            raise limits.impossible_value(_cell(table, rows[place[0]], numbers[place[1]]), values[place])
    return block


def parse_matrix(table: TextTable, *, text: Iterable[int], ignored: Iterable[int] = ()) -> Block:
    """Read a table in which every column that is not `text` or `ignored` holds expression values."""
    text = set(text)
    numbers = sorted(set(range(len(table.header))) - text - set(ignored))
    if not numbers:
        raise InputError(f"{table.name} has no column of expression values.")
    fewer, more = sorted((len(numbers), len(table.rows)))
    limits.check_shape(table.name, genes=more, samples=fewer)
    return parse(table, text=text, numbers=numbers)


def parse_text(table: TextTable) -> list[list[str]]:
    """Every column as text."""
    return list(parse(table, text=range(len(table.header)), ragged=True).text.values())


def refuse_grouped_digits(table: TextTable, places: Sequence[int]) -> None:
    """For a program's own output, which has no grouping unless a spreadsheet has been at it."""
    written = [cell for place in places for cell in table.column(place) if is_number(cell)]
    if decimal_mark(written, table.dialect.delimiter) is None:
        example = next(cell for cell in written if "." in cell)
        raise InputError(f"In {table.name}, {example} could also be over a thousand. Save it without digit grouping.")


def _parse_tidy(
    table: TextTable, rows: list[Row], conversion: csv.ConvertOptions, out: Array
) -> list[list[str]] | None:
    """Put the numbers in `out` and return the text, if the rows have equal width, paired quotes and plain numbers."""
    delimiter, count = table.dialect.delimiter, out.shape[1]
    lines = pa.array([[*(row.line for row in rows), ""]], pa.list_(pa.string()))
    content = pc.binary_join(lines, "\n")[0].as_buffer()  # in pyarrow's memory, which it reuses from batch to batch
    places = list(map(str, range(len(table.header))))
    reading = csv.ReadOptions(column_names=places, use_threads=False, block_size=len(content) + 1)
    try:
        parsed = csv.read_csv(pa.BufferReader(content), reading, csv.ParseOptions(delimiter=delimiter), conversion)
    except pa.ArrowInvalid:
        return None
    if parsed.num_rows != len(rows) or f'{delimiter} "' in rows[0].line:
        return None
    if count:
        batches = parsed.select(range(count)).to_batches()
        np.concatenate([batch.to_tensor(null_to_nan=True, row_major=False) for batch in batches], out=out)
    return [[cell.strip() for cell in parsed[place].to_pylist()] for place in range(count, parsed.num_columns)]


def _parse_untidy(table: TextTable, rows: list[Row], block: Block, out: Array, ragged: bool) -> list[list[str]]:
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
    out[:] = values.reshape(out.shape)
    return [[cells[place] for cells in split] for place in block.text]


def fitted(table: TextTable, row: Row, fewest: int) -> list[str]:
    """The cells of a row, as many as the header has."""
    cells, width = table.dialect.split(row.line), len(table.header)
    if len(cells) < min(fewest, width) or any(cells[width:]):
        cause = "The file may be cut short, or a cell is lost" if len(cells) < width else "A cell may hold a separator"
        raise InputError(
            f"{table.name}, line {row.number}: {len(cells):,} cells where the table has {width:,}. {cause}."
        )
    return cells[:width] + [""] * (width - len(cells))


def _cell(table: TextTable, row: Row, place: int) -> str:
    return f"{table.name}, line {row.number}, column {place + 1} (“{table.header[place][:60]}”)"
