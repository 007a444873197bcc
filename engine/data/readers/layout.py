"""What the first rows of a plain table show: its header, its columns of values and which way it lies."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...errors import InputError
from . import names
from .assemble import whole
from .block import Row, trimmed
from .options import Orientation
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
    widths = Counter(len(cells) for cells in table[1:] or table if any(map(is_number, cells[1:200] or cells)))
    if not widths or (len(table) == 1 and not all(map(is_number, table[0][1:-1]))):
        raise InputError(f"{name} has no rows of numbers. An expression table has a header, then rows of values.")
    width = max(widths, key=lambda count: (widths[count], count))
    full = [cells for cells in table[1:] or table if len(cells) == width]
    numeric = [column for column in range(width) if _holds_numbers(full, column)]
    if not numeric:
        raise InputError(f"{name} has no column of numbers. An expression table has a header, then rows of values.")
    probe = spread(numeric)
    start = next((i for i, cells in enumerate(table) if _spans(cells, probe, width)), 0)
    first = next((i for i in range(start + 1, len(table)) if not is_text_row(table[i], probe)), len(table))
    body = [cells for cells in table[first:] if len(cells) == width and not is_text_row(cells, probe)] or full
    used = max(numeric[-1] + 1, *(len(trimmed(cells)) for cells in body))

    texts = [i for i in range(start, first) if is_text_row(table[i], probe)]
    if not texts and _is_data(table[start], body, probe):
        if start and len(trimmed(table[start - 1])) > 2:
            raise _misfit(name, head[start - 1], table[start - 1], used)
        return Layout([""] * width, None, start, numeric, body)
    row = max(range(start, first), key=lambda i: _naming_merit(table[i], probe))
    header = trimmed(table[row])
    if len(header) == used - 1 == numeric[-1] and header[0] and not names.is_gene_id(header[0]):
        header = ["", *header]  # R writes no heading for the row names
    elif len(table[row]) < used:
        raise _misfit(name, head[row], header, used)
    header += [""] * (width - len(header))
    vacant = [i for i in range(numeric[0], width) if header[i] and all(cells[i] in MISSING for cells in body)]
    return Layout(header, row, start, sorted({*numeric, *vacant}), body)


def spread(items: Sequence[int], count: int = 101) -> Sequence[int]:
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
    if not all(map(is_integer, numbers)):
        return 4 * words < len(numbers)
    return not (words or _has_fractions(body, columns) or (_ascends(numbers) and not _ascends(body[0][1:])))


def _ascends(cells: Cells) -> bool:
    return len(cells) > 2 and all(map(str.isdecimal, cells)) and all(float(a) < float(b) for a, b in pairwise(cells))


def _misfit(name: str, row: Row, header: Cells, width: int) -> InputError:
    return InputError(f"{name}, line {row.number}: the header has {len(header):,} cells, but the rows have {width:,}.")


def is_integer(cell: str) -> bool:
    """Whether a cell holds a whole number."""
    return whole(cell).lstrip("+-").isdecimal()


def _has_fractions(body: list[list[str]], columns: Sequence[int]) -> bool:
    cells = [row[column] for row in body[:20] for column in columns if row[column] not in MISSING]
    return 2 * sum(map(is_integer, cells)) < len(cells)


def is_coded(cells: Cells) -> bool:
    """Whether cells are a few small whole numbers, each repeated, as numeric classes are."""
    codes = Counter(whole(cell) for cell in cells if cell not in MISSING)
    return 2 <= len(codes) <= len(cells) / 2 and all(is_integer(code) and len(code) <= 2 for code in codes)


def numeric_annotations(layout: Layout) -> list[int]:
    """The numeric columns that are ids, classes or other facts, known by their names or by standing out at an edge."""
    header, body = layout.header, layout.body
    found = [column for column in spread(layout.numeric) if names.is_annotation(header[column])]
    rest = [column for column in spread(layout.numeric) if column not in found]
    if len(rest) < 2:
        return found
    stems = Counter(_stem(header[column]) for column in rest)
    has_ids = layout.numeric[0] > 0 or 0 in found
    for column in dict.fromkeys((*rest[:2], rest[-1])):
        cells, others = [row[column] for row in body], [other for other in rest if other != column]
        is_odd = not header[column] or stems[_stem(header[column])] == 1
        is_whole = all(is_integer(cell) for cell in cells if cell not in MISSING) and len(set(cells)) > 1
        stands_out = is_odd and is_whole and _has_fractions(body, others)
        if column == 0 and not has_ids and not is_coded(cells):
            unheaded = layout.header_row is not None and not header[0]
            is_key = is_odd and is_whole and len(set(cells)) == len(cells) > 4 and (len(stems) == 2 or _ascends(cells))
            is_annotation = unheaded or stands_out or is_key
        else:
            is_leading = all(other in found for other in rest if other < column)
            is_annotation = stands_out and (is_coded(cells) or (is_leading and len(cells) >= 8 and len(stems) == 2))
        if is_annotation:
            found.append(column)
    return sorted(found)


def _stem(title: str) -> str:
    return re.sub(r"\d+", "0", title)


def guess_orientation(
    layout: Layout, values: Sequence[int], text: Sequence[int], *, rows: float, has_class_row: bool
) -> Orientation:
    """Weigh the shape (genes usually outnumber samples), the look of the names and where the classes stand."""

    def sample_likeness(cells: Cells) -> float:
        votes = sum(bool(names.SAMPLE_NAME.search(cell)) - bool(names.GENE_NAME.search(cell)) for cell in cells)
        return votes / len(cells)

    ratio = math.log2(len(values) / rows)
    score = ratio if max(rows, len(values)) > 100 else min(ratio, 0) / 2 - 0.5
    score -= 4 * sample_likeness([layout.header[column] for column in spread(values)]) + 3 * has_class_row
    titles = [layout.header[column] for column in text]
    columns = [[cells[column] for cells in layout.body] for column in text]
    score += 4 * max(map(sample_likeness, columns), key=abs, default=0)
    score += 2 * any(map(names.is_sample_id, titles)) - 2 * any(map(names.is_gene_id, titles))
    has_groups = any(
        2 <= len(set(cells) - MISSING) <= len(cells) / 2 and not names.is_annotation(title)
        for title, cells in zip(titles, columns, strict=True)
    )
    score += 4 if any(map(names.is_class, titles)) else 2.5 * has_groups
    return "samples in rows" if score > 0 else "samples in columns"
