"""Text as a table: its lines, its delimiter and decimal mark, and where it stands among titles and totals."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cache import cached_property
from ...core import names
from ...core.names import MISSING
from ...errors import InputError
from ...types import Array, Progress, no_progress
from ...wording import listing

T = TypeVar("T")

_CONTENT = re.compile(r'[^\s,;"\x1a\ufeff]')
_OPEN_QUOTE = re.compile(r'(?:^|[\t,;])"(?:[^"\t]|"")*+$')
_CLOSING_QUOTE = re.compile(r'(?:[^"\t]|"")*+(?<![,;])"(?:[\t,;]|$)')

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,'’\xa0\u202f ]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|[Ii]nf)")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = r"^[-+]?[1-9]\d{0,2}([,'’\x{a0}\x{202f} ]\d{3})+(\.\d*)?$"
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"

EDGE = 12
"""How many rows or columns at each end of a table may be something other than values."""
_PREAMBLE = 5000  # lines above the header; a GAL file has one for each block
_BEGIN = re.compile(r'[\s"]*(begin (raw )?data|\[data\])[\s,;"]*', re.I)
_END = re.compile(r'[\s"]*(end (\w+ )?(data|measurements|table)|\[\w+ [\w ]+\])[\s,;"]*', re.I)


class Row(NamedTuple):
    """A line and its place in the file."""

    number: int
    line: str


@dataclass(frozen=True)
class Text:
    """The lines of a file that hold anything. One that was cut short seldom `ends_its_line`."""

    name: str
    rows: list[Row]
    ends_its_line: bool = True
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if not self.rows:
            raise InputError(f"{self.name} is empty.")

    @property
    def head(self) -> list[str]:
        """The starts of the lines by which a format is known."""
        return [row.line[:5000] for row in self.rows[:60]]


def decode(name: str, data: bytes) -> str:
    """A table is no prose, so no chunk is judged by its looks: the first encoding that all the bytes fit is taken."""
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file. Export the table as tab-separated text or CSV.")
    return str(match)


def split_lines(name: str, content: str) -> Text:
    """LF, CRLF and CR all end a line, except for the stray CRs that submitters leave in GEO's fields."""
    lines = content.split("\r\n" if "\r" in content else "\n")
    if any("\r" in line or "\n" in line for line in lines):  # only then is the text copied
        content = content.replace("\r\n", "\n").replace("\r", "" if "\n!S" in content[:100_000] else "\n")
        lines = content.split("\n")
    for place in [place for place, line in enumerate(lines) if _is_open(line)] if '"' in content else ():
        end = place + 1  # a line break inside quotes becomes a space
        while _is_open(lines[place]) and (rest := _rest_of_cell(lines[end : min(end + 20, place + 200)])):
            lines[place] = " ".join((lines[place], *rest))
            lines[end : end + len(rest)], end = [""] * len(rest), end + len(rest)
    rows = [Row(number, line.lstrip("\ufeff")) for number, line in enumerate(lines, 1) if _CONTENT.search(line)]
    return Text(name, rows, not lines[-1])


def _is_open(line: str) -> bool:
    last = line.rfind('"')
    return 0 <= last < len(line) - 1 and bool(line.count('"', 0, last + 1) % 2 and _OPEN_QUOTE.search(line[-2000:]))


def _rest_of_cell(lines: list[str]) -> list[str]:
    end = next((place for place, line in enumerate(lines) if '"' in line or "\t" in line), None)
    return lines[: end + 1] if end is not None and _CLOSING_QUOTE.match(lines[end]) else []


def spread(items: Sequence[T], count: int, ends: int) -> list[T]:
    """The first and last few items, and about `count` more at even steps between them."""
    if len(items) <= count + 2 * ends:
        return list(items)
    return [*items[:ends], *items[ends : -ends : (len(items) - 2 * ends) // count], *items[-ends:]]


@dataclass(frozen=True)
class Dialect:
    """A space as the delimiter stands for any run of spaces."""

    delimiter: str = "\t"
    decimal: str = "."

    def split(self, line: str) -> list[str]:
        """The cells of a line, unquoted and trimmed. A quote that never closes is ordinary text."""
        if '"' not in line:
            return line.split() if self.delimiter == " " else list(map(str.strip, line.split(self.delimiter)))
        rows = csv.reader([line.strip(" ")], delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            return [cell.strip() for cell in next(rows)]
        except csv.Error:
            return [cell.strip().strip('"') for cell in line.split(self.delimiter)]


def sniff(rows: Sequence[Row]) -> Dialect:
    """The delimiter that cuts the most numbers out of a table's later lines, with their decimal mark."""
    later = spread(rows[-max(60, len(rows) // 2) :], 20, 4)
    lines = [row.line[:1500] for row in later if not row.line.startswith("#")]
    found: dict[str, list[str]] = {}
    for delimiter in "\t;,| ":
        table = [cells for cells in map(Dialect(delimiter).split, lines) if len(cells) > 1]
        numbers = [cell for cells in table for cell in cells if is_number(cell)]
        is_prose = delimiter == " " and (2 * len(numbers) <= sum(map(len, table)) or "\t" in "".join(lines))
        if 2 * len(table) >= len(lines) and not (found and is_prose):
            found[delimiter] = numbers
    best = max(found, key=lambda delimiter: len(found[delimiter]), default="\t")
    return Dialect(best, decimal_mark(found.get(best, []), best) or ".")


def decimal_mark(numbers: Sequence[str], delimiter: str) -> str | None:
    """The mark that 0,5 or 1,234.5 gives away, or None where 1.234 could well be either.

    If every mark has three digits after it, it groups thousands only beside a variety of plain hundreds.
    """
    telling = [re.findall("[.,]", number) for number in numbers if not _EITHER_WAY.fullmatch(number)]
    if commas := [(marks[-1] == ",") == (marks.count(marks[-1]) == 1) for marks in telling if marks]:
        return "," if 2 * sum(commas) > len(commas) else "."
    lengths = [len(number.lstrip("+-−")) for number in set(numbers) if number.lstrip("+-−").isdecimal()]
    is_grouped = lengths.count(3) > min(2, len(numbers) // 20) and max(lengths) == 3
    if any("," in number for number in numbers):
        return "." if is_grouped and delimiter != ";" else ","
    if is_grouped and any("." in number for number in numbers):
        return "," if delimiter == ";" else None
    return "."


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def whole(cell: str) -> str:
    """1.000 as 1, so that a spreadsheet's formatting cannot divide a class in two."""
    number, point, decimals = cell.partition(".")
    return number if point and number.lstrip("-").isdigit() and not decimals.strip("0") else cell


def is_integer(cell: str) -> bool:
    return whole(cell).lstrip("+-").isdecimal()


def to_numbers(cells: Sequence[str], decimal: str) -> tuple[Array, Array]:
    """Cells as numbers, however their thousands are grouped, and which are neither numbers nor missing."""
    text = pc.utf8_trim(pa.array(cells, pa.string()), ' \xa0"')
    missing = pc.is_in(text, pa.array(MISSING))
    for old, new in (("−", "-"), *((".", "'"), (",", ".")) * (decimal == ",")):
        text = pc.replace_substring(text, old, new)
    if (grouped := pc.match_substring_regex(text, _GROUPED)).true_count:
        text = pc.if_else(grouped, pc.replace_substring_regex(text, r"[^-+.\d]", ""), text)
    valid = pc.match_substring_regex(text, _PLAIN)
    return np.asarray(pc.if_else(valid, text, "nan").cast(pa.float64())), ~np.asarray(pc.or_(valid, missing))


@dataclass(frozen=True)
class TextTable:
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

    def headed_by(self, top: Row) -> "TextTable":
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


def table_at(text: Text, rows: list[Row]) -> TextTable:
    """The table of a format that says where it is: a header, then rows."""
    table = TextTable(text.name, sniff(rows), [], rows[1:], text.progress, rows[0])
    return replace(table, header=trimmed(table.cells(rows[0])))


def find_table(text: Text, is_header: Callable[[list[str]], bool] | None = None) -> TextTable:
    """The table under the first line that `is_header` accepts, or else under the first that runs across it."""
    rows = text.rows
    table = TextTable(text.name, sniff(rows), [], rows, text.progress)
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


def _first_across(table: TextTable) -> int:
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


def _start_of_footer(table: TextTable) -> int:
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
