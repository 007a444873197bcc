"""The rows at the top of a plain table: which names the columns, and what the others say about them."""

from dataclasses import replace
from itertools import takewhile

from ...data import names
from .dialect import is_integer, is_number
from .quantities import is_quantity
from .table import Table, counts_up, trimmed
from .text import Row


def find_headings(table: Table, probe: list[int]) -> tuple[Table, list[str] | None, list[Row]]:
    """The table under its names, any row of quantities beneath them, and the rows that describe the columns.

    The leading rows are judged by their cells in the `probe` columns, which hold numbers.
    """
    assert table.top
    below = list(takewhile(lambda row: _is_heading(table, row, probe), table.rows[:-1]))
    above = [row for row in table.skipped if row.number < table.top.number][-1:]
    if not below and _is_data(table, table.top, probe):
        if above and len(trimmed(table.cells(above[0]))) > 2:
            raise table.misfit(above[0], len(table.header))
        return replace(table, header=[""] * len(table.header), rows=[table.top, *table.rows], top=None), None, []
    merged = [row for row in above if _has_merged_headings(table, row, probe)]
    leading = [*merged, table.top, *below]

    def variety(row: Row) -> int:
        return len({table.padded(row)[place] for place in probe} - {""})

    def lists_quantities(row: Row) -> bool:
        count = sum(is_quantity(table.padded(row)[place]) for place in probe)
        return count > 1 and variety(row) <= len(probe) / 2 and not names.is_sample_fact(table.cells(row)[0])

    def naming_merit(row: Row) -> tuple[int, bool, bool]:
        corner = table.cells(row)[0]
        return variety(row), not names.is_sample_fact(corner), names.is_id(corner) or row == table.top

    quantities = next(filter(lists_quantities, leading[:0:-1]), None)
    rest = [row for row in leading if row != quantities]
    top = max(rest, key=naming_merit)
    annotations = [row for row in rest if row != top and not _is_decoration(table, row, probe)]
    skipped = [row for row in (*table.skipped, *rest) if row != top and row not in annotations]
    table = replace(table, rows=table.rows[len(below) :], skipped=skipped).headed_by(top)
    if quantities is None:
        return table, None, annotations
    subheadings = table.padded(quantities)
    ids = [lower or upper for upper, lower in zip(table.header[: probe[0]], subheadings, strict=False)]
    return replace(table, header=ids + unmerged(table.header[probe[0] :])), subheadings, annotations


def is_text_row(cells: list[str], probe: list[int]) -> bool:
    """Whether a row has words where the others have numbers."""
    present = [cells[place] for place in probe if cells[place] not in names.MISSING]
    return 3 * sum(map(is_number, present)) < len(present)


def is_merged(cells: list[str]) -> bool:
    """Whether each of a few names heads a run of empty cells, as merged cells are saved."""
    filled = [cell for cell in cells if cell]
    return bool(cells[0]) and 2 <= len(set(filled)) == len(filled) <= len(cells) / 2


def unmerged(cells: list[str]) -> list[str]:
    last = ""
    return [last := cell or last for cell in cells]


def _has_merged_headings(table: Table, row: Row, probe: list[int]) -> bool:
    cells = table.padded(row)
    is_titled = names.is_class(cells[0]) or ((not cells[0] or names.is_id(cells[0])) and is_text_row(cells, probe))
    return is_titled and is_merged(cells[probe[0] : probe[-1] + 1])


def _is_heading(table: Table, row: Row, probe: list[int]) -> bool:
    cells = table.padded(row)
    is_blank = probe[0] > 0 and names.MISSING.issuperset(cells[1:])
    return is_text_row(cells, probe) or (is_blank and (names.is_id(cells[0]) or not names.bare(cells[0])))


def _is_decoration(table: Table, row: Row, probe: list[int]) -> bool:
    """A comment, a short title, a rule or a row of units."""
    cells = table.padded(row)
    is_untitled = not names.bare(cells[0]) or names.is_id(cells[0]) or names.bare(cells[0]) in ("unit", "units")
    is_short = len(table.cells(row)) <= probe[-1]
    is_comment = row.line[0] == "#" and not names.is_class(cells[0])
    return is_comment or is_short or (is_untitled and len({cells[place] for place in probe}) == 1)


def _is_data(table: Table, row: Row, probe: list[int]) -> bool:
    """Whether a first row holds values, and not names or numbers that stand for names."""
    cells = table.cells(row)
    if len(cells) <= probe[-1] or not table.header[0] or any(map(names.is_annotation, [*cells[:3], cells[-1]])):
        return False
    numbers = [cells[place] for place in probe if is_number(cells[place])]
    words = sum(cells[place] not in names.MISSING for place in probe) - len(numbers)
    if len(numbers) > 3 and counts_up(numbers) and not counts_up([table.padded(table.rows[0])[i] for i in probe]):
        return False
    if _is_title(cells[0], table.column(0)):
        return False
    if all(map(is_integer, numbers)):
        return not (words or has_fractions(table, probe))
    return 4 * words < len(numbers)


def _is_title(corner: str, ids: list[str]) -> bool:
    """A word such as "miRNA" above ids that are not words."""
    is_plain = [cell.replace(" ", "").isalpha() and not cell.isupper() for cell in (corner, *ids)]
    return is_plain[0] and len(ids) > 5 and not any(is_plain[1:])


def has_fractions(table: Table, columns: list[int]) -> bool:
    """Whether most cells of these columns are not whole numbers."""
    cells = [cell for place in columns[:20] for cell in table.column(place)[:20]]
    return 2 * sum(map(is_integer, cells)) < len(cells)
