"""Numbers in a plain table that are not expression values: ids, class codes and other facts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...data import names
from ...data.human import symbol_by
from ...types import Array
from .dialect import is_integer, whole
from .headings import has_fractions
from .table import EDGE, Table, counts_up
from .text import spread

_FEWEST = 8  # values in a row or column, for it to show anything


def stem(name: str) -> str:
    """What the names in a series such as S1, S2, S3 have in common."""
    return re.sub(r"\d+", "0", name)


def is_coded(cells: Sequence[str]) -> bool:
    """Whether cells are a few small whole numbers that repeat, as numeric classes are."""
    codes = {whole(cell) for cell in cells if cell not in names.MISSING}
    is_count = codes <= {str(code) for code in range(len(codes) + 1)}
    return 2 <= len(codes) <= len(cells) / 2 and (is_count or all(map(_is_digit, codes)))


def evident_annotations(table: Table, numeric: list[int]) -> set[int]:
    """The columns that are named as facts, a first column of ids, and class codes at either end."""
    found = {place for place in spread(numeric, 1, 150) if _is_named_fact(table, place)}
    rest = [place for place in spread(numeric, 30, 24) if place not in found]
    if len(rest) > 1 and rest[0] == 0 and _holds_row_names(table, rest[1:], is_needed=not found):
        found.add(rest.pop(0))
    for place in (rest[0], rest[-1]) if len(rest) > 1 else ():
        if is_coded(table.column(place)):
            digits = [_is_digit(cell) for other in rest if other != place for cell in table.column(other)[:20]]
            if 10 * sum(digits) < len(digits) or (not table.header[place] and len(rest) > 50 and not all(digits)):
                found.add(place)
    return found


def is_short_symbol(name: str) -> bool:
    """A few genes, such as IDS and GC, are called like a heading."""
    return len(name) <= 4 and name.isupper() and name in symbol_by("symbol")


def _is_digit(cell: str) -> bool:
    return len(whole(cell).lstrip("+-")) == 1


def _is_named_fact(table: Table, place: int) -> bool:
    """A name is not enough: "Cancer" over intensities is a sample."""
    heading = table.header[place]
    if not (names.is_annotation(heading) or heading in ("t", "B")) or is_short_symbol(heading):
        return False
    if names.can_name_a_sample(heading):
        return all(is_integer(cell) and len(whole(cell)) <= 2 for cell in table.column(place))
    if names.is_id(heading):
        return 2 * sum(map(is_integer, table.column(place))) >= len(table.column(place))
    return heading not in ("t", "B") or {"t", "logFC"} <= set(table.header)


def _holds_row_names(table: Table, others: list[int], *, is_needed: bool) -> bool:
    heading, cells = table.header[0], table.column(0)
    if table.top and not heading:
        return True
    stems = {stem(table.header[place]) for place in others}
    if not is_needed or (heading and stem(heading) in stems) or len(set(cells)) < 2 or not all(map(is_integer, cells)):
        return False
    is_key = len(set(cells)) == len(cells) > 4 and ((bool(heading) and len(stems) == 1) or counts_up(cells))
    return is_key or (has_fractions(table, others) and not is_coded(cells))


def odd_ones(ids: Sequence[str], lines: Array, *, are_genes: bool, are_columns: bool) -> Iterator[tuple[int, bool]]:
    """The outer rows or columns that are unlike the inner ones, by place, and whether each is surely not a value.

    `lines` has the previewed values of each of `ids`, which are meant to be genes or else samples.
    """
    depth = min(EDGE, len(ids) // 3 if len(ids) < 10 else len(ids) // 4)
    inner, outer = slice(depth, len(ids) - depth), [*range(depth), *range(len(ids) - depth, len(ids))]
    core = lines[inner][np.isfinite(lines[inner])]
    if len(ids) < 4 or lines.shape[1] < 2 or not core.size:
        return
    stems, pattern = set(map(stem, ids[inner])), names.GENE_NAME if are_genes else names.SAMPLE_NAME
    outer_stems = Counter(stem(ids[place]) for place in outer)  # spike-ins and controls come as a series of their own
    is_series = len(ids[inner]) > 3 and (len(stems) == 1 or all(map(pattern.search, ids[inner])))
    has_words = any(map(names.is_word, ids[inner]))
    has_whole_lines = any(map(_is_whole, lines[inner])) or np.mean(core % 1 == 0) > 0.3
    ceiling = core.max() if core.max() < 50 else np.inf  # unless logged, a gene can be far brighter than the rest
    for place in outer:
        name, own = ids[place], lines[place][np.isfinite(lines[place])]
        is_accession = are_genes and re.search(r"\d{3}", name)
        if not name or is_accession or stem(name) in stems or outer_stems[stem(name)] > 2 or pattern.search(name):
            continue
        is_misnamed = is_series or (names.is_word(name) and not has_words)
        is_whole = _is_whole(own) and not has_whole_lines and len(ids) > 5
        is_off_scale = min(len(own), len(ids) * 2 // 3) >= _FEWEST and not core.min() <= np.median(own) <= ceiling
        if are_genes and (is_whole or (is_misnamed and are_columns and len(ids) >= 40)):
            yield place, True
        elif not are_genes and _is_unrelated(lines[place], lines[inner]):
            is_key = _is_whole(own) and len(set(own)) > 0.8 * len(own)
            yield place, is_key or is_off_scale or _is_whole(own) != has_whole_lines
        elif is_whole or is_off_scale:
            yield place, is_misnamed or (is_whole and is_off_scale)


def _is_whole(values: Array) -> bool:
    """Whole numbers, and not just the floor that a gene which is off stays at."""
    present = values[np.isfinite(values)]
    return len(present) >= _FEWEST and not (present % 1).any() and bool(np.mean(present > present.min()) > 0.2)


def _is_unrelated(line: Array, samples: Array) -> bool:
    """Samples agree on which genes are bright. A column of ids or lengths does not agree with them."""
    agreement = pd.DataFrame([line, *samples[:6]]).T.corr("spearman", min_periods=2 * _FEWEST).to_numpy()
    return bool(agreement[1:, 1:].min() > 0.7 and agreement[0, 1:].mean() < 0.5)
