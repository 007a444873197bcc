"""The table of spots in a scan, layout or targets file, beneath whatever stands above it."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...data import names
from ...errors import InputError
from ...types import Array
from ..block import Row, rows_of, trimmed
from ..formats import open_file
from ..source import MISSING, Dialect, Source, Text, is_number, sniff, to_numbers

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
    """A file whose header has been found. Scans have up to 200 columns, so only those asked for are kept.

    `skipped` are the rows below the header that are not spots: units, totals and remarks.
    """

    text: Text
    dialect: Dialect
    header: list[str]
    header_line: int
    skipped: tuple[Row, ...]

    def find(self, *wanted: str) -> str | None:
        """The first of these headings that the table has, in the table's own spelling."""
        headings = {names.bare(heading): heading for heading in reversed(self.header)}
        return next((headings[name] for name in map(names.bare, wanted) if name in headings), None)

    def read(self, columns: Iterable[str]) -> Cells:
        """The cells of these columns, after checking that every row is whole."""
        name, width = self.text.name, len(self.header)
        places = {column: self._place(column) for column in columns}
        text: dict[str, list[str]] = {column: [] for column in places}
        lines: list[int] = []
        widths, filled = [], []
        for line, content in rows_of(self.text):
            if line <= self.header_line or (line, content) in self.skipped:
                continue
            cells = self.dialect.split(content)
            if len(lines) == MAX_SPOTS:
                raise InputError(f"{name} is too large: the limit is {MAX_SPOTS:,} spots.")
            if any(cells[width:]):
                raise InputError(f"{name}, line {line} has {len(cells)} cells, but the header has {width}.")
            lines.append(line)
            widths.append(len(cells))
            filled.append(len(trimmed(cells)))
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
    file = open_file(source)
    text = replace(file.text(), name=file.name)
    rows, tail = list(islice(rows_of(text), MAX_PREAMBLE)), deque(rows_of(text), maxlen=30)
    dialect = sniff(row.line for row in tail)
    table = [dialect.split(row.line) for row in rows]
    place = next((place for place, cells in enumerate(table) if is_header(cells)), None)
    if place is None:
        place = _first_wide_line_of_words(text.name, table)
    first = place + 1 + _is_units(table[place + 1 : place + 3])
    skipped = rows[place + 1 : first]
    while tail[-1].number > rows[place].number and len(tail) > 2 and _is_footer(dialect, tail[-1], tail[-2]):
        skipped.append(tail.pop())
    header = trimmed(table[place])
    body = [cells for row, cells in zip(rows[first:], table[first:], strict=True) if row not in skipped]
    if body and _has_row_names(table[place], body, rows[first].line):
        header = ["", *header]
    return Table(text, dialect, header, rows[place].number, tuple(sorted(skipped)))


def _is_units(rows: Sequence[list[str]]) -> bool:
    """Whether the first of two rows is only dashes, or has words such as "a.u." where the second has its numbers."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    above_numbers = [cell for cell, below in zip(*rows, strict=False) if is_number(below)]
    return not names.bare("".join(rows[0])) or (len(above_numbers) > 1 and not MISSING.issuperset(above_numbers))


def _is_footer(dialect: Dialect, row: Row, above: Row) -> bool:
    """A total, or a remark alone on its line. A lone id is neither: there the file was cut."""
    cells, upper = trimmed(dialect.split(row.line)) or [""], dialect.split(above.line)
    is_remark = row.line.startswith("#") or (names.PROSE.search(cells[0]) and not names.PROSE.search(upper[0]))
    return names.is_summary(cells[0]) or (len(cells) == 1 and bool(is_remark))


def _has_row_names(top: list[str], body: list[list[str]], first_line: str) -> bool:
    """Whether each row starts with a name that has no heading, as R writes it.

    Where the last column is empty, the rows' widths cannot tell that from a separator at the end of each line.
    """
    width, filled = len(trimmed(top)), [len(trimmed(cells)) for cells in body]
    if min(filled[:20]) == width + 1:
        return True
    if "grid.r" in top[:2] and len(body) > 2:  # Spot's grid rows repeat; the counters to their left do not
        return len({tuple(cells[top.index("grid.r") :][:1]) for cells in body}) == len(body)
    is_wider = len(top) == width and all(len(cells) == width + 1 for cells in body[:20])
    return is_wider and (width + 1 in filled or (first_line.startswith('"') and is_number(body[0][0])))


def _first_wide_line_of_words(name: str, rows: list[list[str]]) -> int:
    filled = [[cell for cell in cells if cell] for cells in rows]
    least = max(2, max(map(len, filled), default=0) // 2 + 1)
    for place, cells in enumerate(filled):
        if len(cells) >= least:
            if 2 * sum(map(is_number, cells)) < len(cells):
                return place
            break
    raise InputError(f"{name} has no table with a row of column names. It may be cut short, or another kind of file.")
