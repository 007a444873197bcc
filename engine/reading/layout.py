"""What the first rows of a plain table show: where it starts, its header and its columns of numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..data import names
from ..errors import InputError
from .assemble import whole
from .block import Row, trimmed
from .source import MISSING, is_number

Cells = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The shape of a table, by position among its first rows.

    Attributes:
        header: a name for each column, empty where it has none.
        header_row: the row of names, if there is one.
        start: the first row below the titles.
        numeric: the columns that hold numbers.
        body: rows of numbers, as wide as the header, to judge the columns by.
    """

    header: list[str]
    header_row: int | None
    start: int
    numeric: list[int]
    body: list[list[str]]


def find_layout(name: str, head: Sequence[Row], table: list[list[str]]) -> Layout:
    """Find the table beneath any titles, and tell a header of numbers from a first row of values."""
    widths = Counter(len(cells) for cells in table[1:] if any(map(is_number, cells[1:200] or cells)))
    if not widths:
        raise InputError(f"{name} has no rows of numbers. An expression table has a header, then rows of values.")
    width = max(widths, key=lambda count: (widths[count], count))
    full = [cells for cells in table[1:] if len(cells) == width]
    numeric = [column for column in range(width) if _holds_numbers(full, column)]
    if not numeric:
        raise InputError(f"{name} has no column of numbers. An expression table has a header, then rows of values.")
    probe = evenly_spaced(numeric)
    start = next((i for i, cells in enumerate(table) if _spans(cells, probe, width)), 0)
    first = next((i for i in range(start + 1, len(table)) if not is_text_row(table[i], probe)), len(table))
    body = [cells for cells in table[first:] if len(cells) == width and not is_text_row(cells, probe)] or full
    used = max(numeric[-1] + 1, *(len(trimmed(cells)) for cells in body))

    texts = [i for i in range(start, first) if is_text_row(table[i], probe)]
    if not texts and _is_data(table[start], body, probe):
        if len(numeric) < 2:
            raise InputError(f"{name} is not a table of expression values: it has no header and one column of numbers.")
        if start and len(trimmed(table[start - 1])) > 2:
            raise _misfit(name, head[start - 1], table[start - 1], used)
        return Layout([""] * width, None, start, numeric, body)
    row = max(range(start, first), key=lambda i: _naming_merit(table[i], probe))
    header = trimmed(table[row])
    if len(header) == used - 1 and header[0] and _lacks_first_heading(table[row], numeric, used):
        header = ["", *header]
    elif len(table[row]) < used:
        raise _misfit(name, head[row], header, used)
    if len(header) > width:
        raise _misfit(name, head[row], header, width)
    header += [""] * (width - len(header))
    alike = stem(header[numeric[0]])
    lapsed = [  # samples with nothing, or nothing but text, among these rows
        column
        for column in set(range(width)).difference(numeric)
        if header[column] and (column > numeric[0] or stem(header[column]) == alike)
        if all(cells[column] in MISSING for cells in body)
        or (numeric[0] < column < numeric[-1] and stem(header[column]) == alike)
    ]
    if start and len(above := table[start - 1]) >= width and is_merged([above[column] for column in numeric]):
        start -= names.is_class(above[0]) or (not above[0] and is_text_row(above, probe))
    return Layout(header, row, start, sorted([*numeric, *lapsed]), body)


def _lacks_first_heading(cells: Cells, numeric: Sequence[int], width: int) -> bool:
    """Whether a header that is one name short lacks the first, as R writes it, and not the last."""
    first, last = next((column for column in numeric if column), 1), width - 2
    fits_left = names.is_annotation(cells[first - 1])  # moved right, this heading would stand over numbers
    if fits_left and names.is_gene_id(cells[0]):
        return False
    if numeric[-1] == width - 1 or (names.is_annotation(cells[last]) and last in numeric):
        return True
    return len(cells) < width and not fits_left and names.is_word(cells[last]) > names.is_word(cells[last - 1])


def is_merged(cells: Cells) -> bool:
    """Whether each of a few names heads a run of empty cells, as merged cells are saved."""
    filled = [cell for cell in cells if cell]
    return bool(cells[0]) and 2 <= len(set(filled)) == len(filled) <= len(cells) / 2


def stem(title: str) -> str:
    """What the names in a series such as S1, S2, S3 have in common."""
    return re.sub(r"\d+", "0", title)


def evenly_spaced(items: Sequence[int], count: int = 101) -> Sequence[int]:
    """The first and last of many columns, which is enough to judge a row by."""
    return items if len(items) <= count else [*items[: count // 2], *items[-count // 2 :]]


def is_text_row(cells: Cells, columns: Sequence[int]) -> bool:
    """Whether a row has words where the others have numbers."""
    present = [cells[column] for column in columns if column < len(cells) and cells[column] not in MISSING]
    return 3 * sum(map(is_number, present)) < len(present)


def _holds_numbers(rows: list[list[str]], column: int) -> bool:
    if is_number(rows[-1][column]) and is_number(rows[len(rows) // 2][column]):
        return True
    present = [cells[column] for cells in rows if cells[column] not in MISSING]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def _spans(cells: Cells, columns: Sequence[int], width: int) -> bool:
    """Whether a row runs across the table, as a title does not."""
    filled = sum(column < len(cells) and cells[column] != "" for column in columns)
    return len(cells) >= width - 1 and (2 * filled > len(columns) or len(trimmed(list(cells))) == width - 1 > 1)


def _naming_merit(cells: Cells, columns: Sequence[int]) -> tuple[int, bool]:
    different = {cells[column] for column in columns if column < len(cells)}
    return len(different - {""}) + (len(cells) <= columns[-1]), names.is_id(cells[0])


def _is_data(cells: Cells, body: list[list[str]], columns: Sequence[int]) -> bool:
    """Whether a first row of numbers holds values, and not numbers that name the columns."""
    if len(cells) < len(body[0]) or not cells[0] or any(map(names.is_annotation, [*cells[:3], cells[-1]])):
        return False
    numbers = [cells[column] for column in columns if is_number(cells[column])]
    words = sum(cells[column] not in MISSING for column in columns) - len(numbers)
    if len(numbers) > 3 and ascends(numbers) and not ascends([body[0][column] for column in columns]):
        return False
    if all(map(is_integer, numbers)):
        return not (words or has_fractions(body, columns))
    return 4 * words < len(numbers)


def ascends(cells: Cells) -> bool:
    """Whether cells count upwards, as row numbers and time points do."""
    is_plain = all(re.fullmatch(r"\d+(\.\d*)?", cell) for cell in cells)
    return is_plain and all(float(a) < float(b) for a, b in pairwise(cells))


def _misfit(name: str, row: Row, header: Cells, width: int) -> InputError:
    return InputError(f"{name}, line {row.number}: the header has {len(header):,} cells, but the rows have {width:,}.")


def is_integer(cell: str) -> bool:
    """Whether a cell holds a whole number."""
    return whole(cell).lstrip("+-").isdecimal()


def has_fractions(body: list[list[str]], columns: Sequence[int]) -> bool:
    """Whether most cells of these columns are not whole numbers."""
    cells = [row[column] for row in body[:20] for column in columns if row[column] not in MISSING]
    return 2 * sum(map(is_integer, cells)) < len(cells)
