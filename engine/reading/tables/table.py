"""Where the table is in a file: beneath any titles and comments, and above any totals and remarks."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ...cache import cached_property
from ...data import names
from ...errors import InputError
from ...types import Array, Progress
from ...wording import listing
from .. import limits
from .dialect import Dialect, is_number, sniff, to_numbers
from .text import Row, Text, spread

EDGE = 12
"""How many rows or columns at each end of a table may be something other than values."""
_PREAMBLE = 5000  # lines above the header; a GAL file has one for each block
_BEGIN = re.compile(r'[\s"]*(begin (raw )?data|\[data\])[\s,;"]*', re.I)
_END = re.compile(r'[\s"]*(end (\w+ )?(data|measurements|table)|\[\w+ [\w ]+\])[\s,;"]*', re.I)


@dataclass(frozen=True)
class Table:
    """Rows of text under a `header`, which is the line `top`. The other lines of the file are `skipped`."""

    name: str
    dialect: Dialect
    header: list[str]
    rows: list[Row]
    progress: Progress
    top: Row | None = None
    skipped: Sequence[Row] = ()
    split_rows: dict[Row, list[str]] = field(default_factory=dict, repr=False)

    def cells(self, row: Row) -> list[str]:
        if row not in self.split_rows:
            limits.check(self.name, row.line.count(self.dialect.delimiter), 4 * limits.MAX_GENES, "cells on a line")
            self.split_rows[row] = self.dialect.split(row.line)
        return self.split_rows[row]

    def padded(self, row: Row) -> list[str]:
        cells = self.cells(row)
        return cells if len(cells) >= len(self.header) else cells + [""] * (len(self.header) - len(cells))

    @cached_property
    def preview(self) -> list[Row]:
        """The rows that the layout is judged by: those at both ends, and more from all over if they are short."""
        length = max((len(row.line) for row in self.rows[-EDGE:]), default=1)
        return spread(self.rows, min(200, 4 + 200_000 // length), EDGE if length < 5_000_000 else 1)

    def column(self, place: int) -> list[str]:
        """The cells that the preview has in a column."""
        rows = map(self.cells, self.preview)
        return [cells[place] for cells in rows if place < len(cells) and cells[place] not in names.MISSING]

    def numbers(self, places: Sequence[int]) -> Array:
        """The previewed rows of these columns, with NaN for a cell that is no number."""
        cells = [cells[place] for cells in map(self.padded, self.preview) for place in places]
        return to_numbers(cells, self.dialect.decimal)[0].reshape(len(self.preview), len(places))

    def holds_numbers(self, place: int) -> bool:
        cells = self.column(place)
        return any(0 < len(part) <= 2 * sum(map(is_number, part)) for part in (cells[len(cells) // 2 :], cells))

    def find(self, *wanted: str) -> str | None:
        """The first of these headings that the table has, in the table's own spelling."""
        headings = {names.bare(heading): heading for heading in reversed(self.header)}
        return next((headings[name] for name in map(names.bare, wanted) if name in headings), None)

    def place(self, heading: str) -> int:
        if heading not in self.header:
            known = listing(filter(None, self.header), 40)
            raise InputError(f"{self.name} has no column “{heading}”. Its columns are {known}.")
        return self.header.index(heading)

    def headed_by(self, top: Row) -> "Table":
        """With this line as the header, moved right if it lacks a heading for the row names, as R writes it."""
        cells, body = self.cells(top), list(map(self.cells, self.preview))
        widths = Counter(map(len, body))
        width = max(widths, key=lambda count: (widths[count], count), default=0)
        used = max((len(trimmed(row)) for row in body if len(row) == width), default=0)
        if body and cells[0] and self._has_row_names(cells, width, used):
            cells = ["", *cells]
        if len(cells) < used:
            raise self.misfit(top, used)
        header = trimmed(cells)
        return replace(self, header=header + [""] * (width - len(header)), top=top)

    def misfit(self, top: Row, width: int) -> InputError:
        count = len(trimmed(self.cells(top)))
        return InputError(
            f"{self.name}, line {top.number}: the header has {count:,} cells, but the rows have {width:,}."
        )

    def _has_row_names(self, cells: list[str], width: int, used: int) -> bool:
        """Whether a header is one cell short because it starts at the second column, and not because one is lost."""
        headings = trimmed(cells)
        count, first = len(headings), self.rows[0]
        if used != count + 1:  # an empty last column looks like a separator at the end of each line
            return len(cells) == count == width - 1 and first.line[0] == '"' and is_number(self.cells(first)[0])
        if names.is_id(cells[0]) and not counts_up(self.column(0)) and (self.holds_numbers(1) or len(cells) > count):
            return False
        if self.holds_numbers(count) or names.is_class(cells[0]):
            return True
        if not self.holds_numbers(count - 1):
            return len(cells) == count
        return names.is_annotation(headings[-1]) or names.is_word(headings[-1]) > names.is_word(cells[count - 2])


def table_at(text: Text, rows: list[Row]) -> Table:
    """The table of a format that says where it is: a header, then rows."""
    table = Table(text.name, sniff(rows), [], rows[1:], text.progress, rows[0])
    return replace(table, header=trimmed(table.cells(rows[0])))


def find_table(text: Text, is_header: Callable[[list[str]], bool] | None = None) -> Table:
    """The table under the first line that `is_header` accepts, or else under the first that runs across it."""
    rows = text.rows
    table = Table(text.name, sniff(rows), [], rows, text.progress)
    heads = (table.dialect.split(row.line[:20_000]) for row in rows[:_PREAMBLE])
    start = next((i for i, cells in enumerate(heads) if is_header(cells)), None) if is_header else None
    if start is None:
        start = next((i + 1 for i, row in enumerate(rows[:-1][:_PREAMBLE]) if _BEGIN.fullmatch(row.line)), 0)
        start += _first_across(replace(table, rows=rows[start:]))
    top = rows[start]
    end = next((i for i in range(start + 1, len(rows)) if _END.fullmatch(rows[i].line)), len(rows))
    body, asides = list[Row](), list[Row]()
    for row in rows[start + 1 : end]:
        is_comment = row.line[0] == "#" and len(trimmed(table.cells(row))) < len(trimmed(table.cells(top))) - 1
        (asides if is_comment or (row.line == top.line and names.is_id(table.cells(top)[0])) else body).append(row)
    end_of_body = _start_of_footer(replace(table, rows=body))
    skipped = [*rows[:start], *asides, *body[end_of_body:], *rows[end:]]
    return replace(table, rows=body[:end_of_body], skipped=skipped).headed_by(top)


def _first_across(table: Table) -> int:
    """The place of the first line that is as wide as the table, as a title or a comment is not."""
    extents = sorted(len(trimmed(table.cells(row))) for row in table.preview[-2 * EDGE :] if row.line[0] != "#")
    usual = extents[3 * len(extents) // 4] if extents else 1
    for place, (row, following) in enumerate(pairwise([*table.rows[:_PREAMBLE], table.rows[-1]])):
        cells, below = table.cells(row), table.cells(following)
        filled, extent = sum(map(bool, cells)) + (not cells[0]), len(trimmed(cells))
        heading_follows = row != following and (not below[0] or any(map(names.is_id, below[:3])))
        if cells[0].startswith("#"):
            comment_follows = below[0].startswith("#") and not names.is_class(below[0])
            is_header = extent >= usual > 1 and len(set(cells)) > 1 and not (heading_follows or comment_follows)
        elif extent < usual:
            is_r_header = len(cells) == usual - 1 and " " not in cells[0]
            is_header = extent == usual - 1 and (2 * filled > usual or is_r_header) and not heading_follows
            is_header |= 2 * filled > usual and len(cells) >= usual and not heading_follows
        else:
            is_header = 2 * filled > usual
        if is_header:
            return place
    return 0


def _start_of_footer(table: Table) -> int:
    """Totals and remarks end the table. A lone id is neither: there the file was cut."""
    rows, start = table.rows, len(table.rows)
    for place in range(len(rows) - 1, max(0, len(rows) - EDGE), -1):
        cells, usual = trimmed(table.cells(rows[place])) or [""], table.cells(rows[(place - 1) // 2])
        is_apart = rows[place].number > rows[place - 1].number + 1 or not cells[0][:1].isalnum()
        is_prose = names.PROSE.search(cells[0]) and not names.PROSE.search(usual[0])
        is_short = len(cells) == 1 or (len(cells) < len(trimmed(usual)) and not any(map(is_number, cells[1:])))
        if names.is_summary(cells[0]) or (is_short and cells[0] and (is_apart or is_prose)):
            start = place
        elif not is_short:
            break
    return start


def trimmed(cells: list[str]) -> list[str]:
    """Cells without the empty ones that a spreadsheet pads a line with."""
    return cells[: next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)]


def counts_up(cells: Sequence[str]) -> bool:
    """Whether cells ascend, as row numbers and time points do."""
    is_plain = all(re.fullmatch(r"\d+(\.\d*)?", cell) for cell in cells)
    return is_plain and all(float(a) < float(b) for a, b in pairwise(cells))


def skipped_lines(rows: Sequence[Row]) -> list[str]:
    lines = [row.line[:200].strip("\t,; ") for row in sorted(rows)]
    return [f"Titles, units, totals or remarks were skipped: {listing(lines, 3)}."] if lines else []
