"""The columns of a scan, layout or targets file, by heading."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...data import names
from ...errors import InputError
from ...types import Array
from .. import limits
from ..files import open_text
from ..source import Source
from ..tables.dialect import decimal_mark, is_number
from ..tables.parse import parse
from ..tables.table import Table, find_table, trimmed


def open_table(source: Source, is_header: Callable[[list[str]], bool]) -> Table:
    """The table under the first line that `is_header` accepts, or else the first table in the file."""
    table = find_table(open_text(source), is_header)
    limits.check(table.name, len(table.rows), limits.MAX_SPOTS, "spots")
    headings = list(filter(None, table.header))
    if len(headings) < 2 or 2 * sum(map(is_number, headings)) >= len(headings):
        raise InputError(
            f"{table.name} has no table with a row of column names. It may be cut short, or another kind of file."
        )
    if "grid.r" in table.header[:2] and len(set(grid := table.column(table.place("grid.r")))) == len(grid) > 2:
        return replace(table, header=["", *trimmed(table.header)])  # Spot's grid rows repeat: these are R's row names
    return table


def without_units(table: Table) -> Table:
    """A first row that is only dashes, or has words such as "a.u." where the next has its numbers, is not a spot."""
    if len(table.rows) < 2 or any(map(is_number, first := table.cells(table.rows[0]))):
        return table
    above_numbers = [cell for cell, below in zip(first, table.cells(table.rows[1]), strict=False) if is_number(below)]
    if names.bare("".join(first)) and (len(above_numbers) < 2 or names.MISSING.issuperset(above_numbers)):
        return table
    return replace(table, rows=table.rows[1:], skipped=[*table.skipped, table.rows[0]])


def read_columns(
    table: Table, text: Iterable[str], numbers: Iterable[str] = ()
) -> tuple[dict[str, list[str]], dict[str, Array]]:
    """These columns as text, and those as numbers."""
    places = {heading: table.place(heading) for heading in numbers}
    written = [cell for place in places.values() for cell in table.column(place) if is_number(cell)]
    if decimal_mark(written, table.dialect.delimiter) is None:
        example = next(cell for cell in written if "." in cell)
        raise InputError(f"In {table.name}, {example} could also be over a thousand. Save it without digit grouping.")
    block = parse(table, text=set(map(table.place, text)) - set(places.values()), numbers=list(places.values()))
    cells = {table.header[place]: cells for place, cells in block.text.items()}
    return cells, dict(zip(places, block.values.T, strict=True))
