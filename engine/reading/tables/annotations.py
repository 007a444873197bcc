"""Numbers in a plain table that are not expression values: ids, class codes, statistics and other facts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...data import names
from ...data.human import symbol_by
from ...types import Array
from .dialect import is_integer, whole
from .headings import has_fractions, is_text_row
from .layout import Layout
from .table import EDGE, Table, counts_up
from .text import Row, spread

_TEST_STATISTICS = ("t", "B", "F", "LR", "z")


def fact_columns(table: Table, numeric: list[int]) -> set[int]:
    """The columns that are named as facts or statistics, a first column of ids, and class codes at either end."""
    outer = spread(numeric, 1, 150)
    named = {place for place in outer if _is_named_fact(table, place)}
    derived = {place for place in outer if place not in named and names.DERIVED.search(table.header[place])}
    found = named | derived if 2 * len(derived) < len(outer) - len(named) else named
    rest = [place for place in spread(numeric, 30, 24) if place not in found]
    found -= {place for place in named if _is_a_sample_after_all(table, place, rest)}
    if len(rest) > 1 and rest[0] == 0 and _holds_row_names(table, rest[1:], is_needed=not found):
        found.add(rest.pop(0))
    for place in (rest[0], rest[-1]) if len(rest) > 1 else ():
        if _is_coded(table.column(place)):
            digits = [_is_digit(cell) for other in rest if other != place for cell in table.column(other)[:20]]
            if 10 * sum(digits) < len(digits) or (not table.header[place] and len(rest) > 50 and not all(digits)):
                found.add(place)
    return found


def set_aside_fact_rows(layout: Layout, chosen: tuple[str, ...] | None) -> dict[Row, str]:
    """Set aside the outer rows of text, and those of numbers that are `chosen`, or else named or coded as facts.

    Returns the name of each outer row of numbers.
    """
    table, edges = layout.table, spread(layout.table.preview, 1, EDGE)
    keys = {row: title or f"line {row.number}" for row, title in zip(edges, layout.row_titles(edges), strict=True)}
    keys = {row: key for row, key in keys.items() if not is_text_row(table.padded(row), layout.probe)}

    def is_fact(row: Row) -> bool:
        if row not in keys:
            return len(layout.values) > 1
        if chosen is not None:
            return keys[row] in chosen
        if keys[row] == f"line {row.number}":
            return row == edges[0] and layout.values[0] > 0 and _is_coded([table.padded(row)[i] for i in layout.probe])
        return names.is_sample_fact(keys[row])

    if len(rows := list(filter(is_fact, edges))) < len(table.rows):
        layout.set_aside(set(), rows)
    return keys


def agreement(line: Array, samples: Array) -> float:
    """Samples agree on which genes are bright, as ids or lengths do not. NaN if these `samples` do not agree."""
    ranks = pd.DataFrame([line, *samples[:6]]).T.corr("spearman", min_periods=16).to_numpy()
    return float(ranks[0, 1:].mean()) if len(samples) > 1 and ranks[1:, 1:].min() > 0.7 else np.nan


def _is_coded(cells: Sequence[str]) -> bool:
    """Whether cells are a few small whole numbers that repeat, as numeric classes are."""
    codes = {whole(cell) for cell in cells if cell not in names.MISSING}
    is_count = codes <= {str(code) for code in range(len(codes) + 1)}
    return 2 <= len(codes) <= len(cells) / 2 and (is_count or all(map(_is_digit, codes)))


def _is_digit(cell: str) -> bool:
    return len(whole(cell).lstrip("+-")) == 1


def _is_named_fact(table: Table, place: int) -> bool:
    """A name is not enough: "Cancer" over intensities is a sample, and "IDS" and "GC" are genes."""
    heading = table.header[place]
    if heading in _TEST_STATISTICS:
        return {"A", "C"}.isdisjoint(table.header) and any(map(names.is_statistic, table.header))
    if not names.is_annotation(heading) or (len(heading) <= 4 and heading in symbol_by("symbol")):
        return False
    if names.can_name_a_sample(heading):
        return all(is_integer(cell) and len(whole(cell)) <= 2 for cell in table.column(place))
    return not names.is_id(heading) or 2 * sum(map(is_integer, table.column(place))) >= len(table.column(place))


def _is_a_sample_after_all(table: Table, place: int, samples: list[int]) -> bool:
    """A sample may be called "Start", "GI" or "NO". Row numbers agree with the samples of a sorted table."""
    heading = table.header[place]
    if not (names.is_id(heading) or names.is_gene_fact(heading)) or counts_up(table.column(place)):
        return False
    own, *others = table.numbers([place, *samples[:6]]).T
    return agreement(own, np.array(others)) > 0.8


def _holds_row_names(table: Table, others: list[int], *, is_needed: bool) -> bool:
    heading, cells = table.header[0], table.column(0)
    if table.top and not heading:
        return True
    stems = {names.stem(table.header[place]) for place in others}
    is_in_series = bool(heading) and names.stem(heading) in stems
    if not is_needed or is_in_series or len(set(cells)) < 2 or not all(map(is_integer, cells)):
        return False
    numbers = table.numbers([0, *others[:6]]).T
    stands_out = (bool(heading) and len(stems) == 1) or counts_up(cells) or agreement(numbers[0], numbers[1:]) < 0.5
    return (len(set(cells)) == len(cells) > 4 and stands_out) or (has_fractions(table, others) and not _is_coded(cells))
