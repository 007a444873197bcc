"""Facts with unknown names in a plain table: outer rows and columns that are unlike the inner ones."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from ...data import names
from ...data.names import stem
from ...types import Array
from ...wording import listing
from .annotations import agreement
from .dialect import is_number
from .layout import Layout
from .table import EDGE
from .text import spread

_FEWEST = 8  # values in a row or column, for it to show anything


def set_aside_odd_ones(layout: Layout) -> None:
    """Set aside what surely is no value, and name what may not be."""
    table, in_rows = layout.table, layout.reading.orientation == "samples in rows"
    layout.set_aside(_cut_off(layout), [])
    probe, numbers, titles = layout.probe, table.numbers(layout.probe), layout.row_titles(table.preview)
    headings = [table.header[place] for place in probe]
    columns = dict(_odd_ones(headings, numbers.T, are_genes=in_rows, are_columns=True))
    numbers = numbers[:, [not columns.get(i) for i in range(len(probe))]]
    rows = dict(_odd_ones(titles, numbers, are_genes=not in_rows, are_columns=False))
    ends = (range(len(titles)), range(len(titles) - 1, -1, -1))
    outermost = {i for end in ends for i in end[: next((n for n, i in enumerate(end) if not rows.get(i)), 0)]}
    sure = {probe[i] for i, is_sure in columns.items() if is_sure}
    layout.set_aside(sure, [table.preview[i] for i in sorted(outermost)])
    doubtful = [headings[i] for i in columns if not columns[i]] + [titles[i] for i in rows if i not in outermost]
    if doubtful:
        layout.notes.append(f"These were read as values, but are unlike the others: {listing(doubtful)}. Check them.")
        layout.record(doubts=(*layout.reading.doubts, "annotations"))


def _cut_off(layout: Layout) -> set[int]:
    """A few columns beyond a column of text, unless they are named like the main run of values."""
    header, values = layout.table.header, set(layout.values)
    fences = {place for place in layout.text if any(not is_number(cell) for cell in layout.table.column(place))}
    runs = [values.intersection(run) for _, run in groupby(range(len(header)), fences.__contains__)]
    main = max(runs, key=len)
    if len(main) < 4 or len(main) < 2 * (len(values) - len(main)):
        return set()
    stems = {stem(header[place]) for place in spread(sorted(main), 50, EDGE)}
    is_named = names.GENE_NAME.search if layout.reading.orientation == "samples in rows" else names.SAMPLE_NAME.search
    return {place for place in values - main if stem(header[place]) not in stems and not is_named(header[place])}


def _odd_ones(ids: Sequence[str], lines: Array, *, are_genes: bool, are_columns: bool) -> Iterator[tuple[int, bool]]:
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
        elif not are_genes and agreement(lines[place], lines[inner]) < 0.5:
            is_key = _is_whole(own) and len(set(own)) > 0.8 * len(own)
            yield place, is_key or is_off_scale or _is_whole(own) != has_whole_lines
        elif is_whole or is_off_scale:
            yield place, is_misnamed or (is_whole and is_off_scale)


def _is_whole(values: Array) -> bool:
    """Whole numbers, and not just the floor that a gene which is off stays at."""
    present = values[np.isfinite(values)]
    return len(present) >= _FEWEST and not (present % 1).any() and bool(np.mean(present > present.min()) > 0.2)
