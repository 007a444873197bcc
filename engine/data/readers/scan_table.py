"""The table of spots in a scan, layout or targets file, beneath whatever stands above it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...errors import InputError
from ...types import Array
from .source import Dialect, Source, Text, is_number, read_text, sniff, to_numbers

MAX_SPOTS = 1_200_000
MAX_PREAMBLE = 2000  # lines above the header; a GAL file has one for each block


@dataclass(frozen=True)
class Cells:
    """Some columns of a table as text, with the line of the file that each row came from."""

    name: str
    text: dict[str, list[str]]
    lines: list[int]
    decimal: str

    def numbers(self, column: str) -> Array:
        """A column as numbers, NaN where missing."""

        def where(row: int) -> str:
            return f"{self.name}, line {self.lines[row]}, column “{column}”"

        values = to_numbers(self.text[column], where, self.decimal)
        if np.isinf(values).any():
            raise InputError(f"{where(int(np.isinf(values).argmax()))}: the value is infinite. Correct or empty it.")
        return values


@dataclass(frozen=True)
class Table:
    """A file whose header has been found. Scans have up to 200 columns, so only those asked for are kept."""

    text: Text
    dialect: Dialect
    header: list[str]
    header_line: int

    def find(self, *names: str) -> str | None:
        """The first of these headings that the table has, in the table's own case."""
        headings = {heading.casefold(): heading for heading in reversed(self.header)}
        return next((headings[name.casefold()] for name in names if name.casefold() in headings), None)

    def read(self, columns: Iterable[str]) -> Cells:
        """The cells of these columns, after checking that every row is whole."""
        name, width = self.text.name, len(self.header)
        places = {column: self._place(column) for column in columns}
        text: dict[str, list[str]] = {column: [] for column in places}
        lines: list[int] = []
        widths, filled = [], []
        for line, cells in _rows(self.text, self.dialect, after=self.header_line):
            if len(lines) == MAX_SPOTS:
                raise InputError(f"{name} is too large: the limit is {MAX_SPOTS:,} spots.")
            if any(cells[width:]):
                raise InputError(f"{name}, line {line} has {len(cells)} cells, but the header has {width}.")
            lines.append(line)
            widths.append(len(cells))
            filled.append(_filled_width(cells))
            for column, place in places.items():
                text[column].append(cells[place] if place < len(cells) else "")
        if not lines:
            raise InputError(f"{name} has a header but no rows. It may be cut short.")
        # Editors trim empty cells from the end of a line, so a row need only reach as far as most rows are filled.
        short = np.flatnonzero(widths < np.quantile(filled, 0.25, method="higher"))
        if short.size:
            row = short[0]
            cause = "The file seems to be cut short." if row == len(lines) - 1 else "Correct or remove that line."
            raise InputError(f"{name}, line {lines[row]} has {widths[row]} cells, but the header has {width}. {cause}")
        return Cells(name, text, lines, self.dialect.decimal)

    def _place(self, column: str) -> int:
        if column not in self.header:
            known = ", ".join(filter(None, self.header[:40]))
            raise InputError(f"{self.text.name} has no column “{column}”. Its columns are: {known}.")
        return self.header.index(column)


def read_table(source: Source, is_header: Callable[[list[str]], bool]) -> Table:
    """Find the header: the first line that `is_header` accepts, or else the first wide line of words."""
    text = read_text(source)
    dialect = sniff(deque((line for line in text.lines() if line.strip(" \t,;")), maxlen=30))
    rows = list(islice(_rows(text, dialect), MAX_PREAMBLE))
    place = next((place for place, (_, cells) in enumerate(rows) if is_header(cells)), None)
    if place is None:
        place = _first_wide_line_of_words(text.name, [cells for _, cells in rows])
    line, header = rows[place]
    header = header[: _filled_width(header)]
    below = [_filled_width(cells) for _, cells in rows[place + 1 : place + 21]]
    if below and min(below) == len(header) + 1:  # R writes no heading over its row names
        header = ["", *header]
    return Table(text, dialect, header, line)


def _rows(text: Text, dialect: Dialect, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each line that holds anything."""
    for line, content in islice(enumerate(text.lines(), start=1), after, None):
        if any(cells := dialect.split(content)):
            yield line, cells


def _filled_width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def _first_wide_line_of_words(name: str, rows: list[list[str]]) -> int:
    filled = [[cell for cell in cells if cell] for cells in rows]
    least = max(2, max(map(len, filled), default=0) // 2 + 1)
    for place, cells in enumerate(filled):
        if len(cells) >= least:
            if 2 * sum(map(is_number, cells)) < len(cells):
                return place
            break
    raise InputError(f"{name} has no table with a row of column names. It may be cut short, or another kind of file.")
