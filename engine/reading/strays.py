"""Numbers at the edges of a plain table that are unlike the rest, such as a body weight beside the genes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..data import names
from ..types import Array
from .assemble import Parsed
from .layout import stem

_EDGE = 12  # how many rows or columns at each end are judged
_FEWEST = 8  # values in a row or column, for it to show anything


class Stray(NamedTuple):
    """A row or column that may not be a gene or a sample. Unless that is sure, it stays and gets a note."""

    name: str
    is_sure: bool


def find_strays(parsed: Parsed) -> list[Stray]:
    """The odd ones among the first and last columns and rows of values."""
    block, in_rows = parsed.block, parsed.reading.orientation == "samples in rows"
    titles = names.distinct(parsed.header, "column")
    fences = [column for column, cells in block.text.items() if any(cells)]
    middle = block.columns[len(block.columns) // 2]
    first = max((column for column in fences if column < middle), default=-1)
    last = min((column for column in fences if column > middle), default=len(titles))
    fenced = {titles[column] for column in block.columns if not first < column < last}
    columns = [titles[column] for column in block.columns]
    strays = [stray for edge in _edges(columns, block.values.T, in_rows, fenced) for stray in edge if stray]
    if fences:
        for edge in _edges(block.text[fences[0]], block.values, not in_rows, None):
            outermost = list(takewhile(lambda stray: stray and stray.is_sure, edge))  # no other row can be set aside
            strays += [Stray(stray.name, stray in outermost) for stray in edge if stray]
    return strays


def _edges(ids: Sequence[str], values: Array, are_genes: bool, fenced: set[str] | None) -> Iterator[list[Stray | None]]:
    """A verdict on the outer rows of `values` at each end, from the outside in.

    Args:
        ids: the name of each row.
        values: a row for each id.
        are_genes: whether the rows are meant to be genes, not samples.
        fenced: the ids that an annotation cuts off from the rest. None if these are the file's rows, not its columns.
    """
    depth = min(_EDGE, len(ids) // 4)
    values = values[:, :: values.shape[1] // 200 + 1]
    inner = slice(depth, len(ids) - depth, len(ids) // 500 + 1)
    usual, core = ids[inner], values[inner][~np.isnan(values[inner])]
    if len(usual) < 4 or not core.size:
        return
    stems, pattern = Counter(map(stem, usual)), names.GENE_NAME if are_genes else names.SAMPLE_NAME
    is_series = len(stems) == 1 or all(map(pattern.search, usual))
    outer = Counter(map(stem, [*ids[:depth], *ids[-depth:]]))  # spike-ins and controls come as a series of their own
    has_words = any(map(names.is_word, usual))
    has_whole_rows = any(map(_is_whole, values[inner])) or np.mean(core % 1 == 0) > 0.3
    ceiling = core.max() if core.max() < 50 else np.inf  # unless logged, a gene can be far brighter than the rest

    def judge(row: int) -> Stray | None:
        name, own = ids[row], values[row][~np.isnan(values[row])]
        is_accession = are_genes and re.search(r"\d{3}", name)
        if not name or is_accession or stem(name) in stems or outer[stem(name)] > 2 or pattern.search(name):
            return None
        is_unlike = is_series or (names.is_word(name) and not has_words)
        is_whole = _is_whole(own) and not has_whole_rows
        is_off_scale = min(len(own), len(usual)) >= _FEWEST and not core.min() <= np.median(own) <= ceiling
        is_firm = are_genes and (is_whole or (is_unlike and fenced is not None and len(usual) >= 20))
        is_sure = is_firm or is_unlike + is_whole + is_off_scale > 1 or name in (fenced or ())
        return Stray(name, is_sure) if is_sure or is_whole or is_off_scale else None

    yield [judge(row) for row in range(depth)]
    yield [judge(-1 - row) for row in range(depth)]


def _is_whole(values: Array) -> bool:
    """Whole numbers, and not just the floor that a gene which is off stays at."""
    present = values[~np.isnan(values)]
    return len(present) >= _FEWEST and not (present % 1).any() and np.mean(present > present.min()) > 0.2
