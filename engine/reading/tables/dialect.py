"""How cells and numbers are written."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.names import MISSING
from ...types import Array
from .text import Row, spread

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,'’\xa0\u202f ]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|[Ii]nf)")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = r"^[-+]?[1-9]\d{0,2}([,'’\x{a0}\x{202f} ]\d{3})+(\.\d*)?$"
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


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
