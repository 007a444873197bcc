"""Numbers in a plain table that are not expression values: ids, class codes, statistics and other facts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from ...core import names
from ...core.identifiers import symbol_by
from ...core.names import stem
from ...types import Array
from ...wording import listing
from .headings import has_fractions, is_text_row
from .layout import Layout
from .table import EDGE, Row, TextTable, counts_up, is_integer, is_number, spread, whole

_REPLICATE = re.compile(r"[\W_]*(rep|r)?[\W_]*\d+$|[\W_]+[a-z]$", re.I)
_MOST_SEARCHED = 3000  # columns; a wider table has its genes there
_TEST_STATISTICS = ("t", "B", "F", "LR", "z")

_FEWEST = 8  # values in a row or column, for it to show anything


def fact_columns(table: TextTable, numeric: list[int]) -> set[int]:
    """The columns that are named as facts or statistics, a first column of ids, and class codes at either end."""
    outer = spread(numeric, 1, 150)
    named = {place for place in outer if _is_named_fact(table, place)}
    derived = {place for place in outer if place not in named and names.DERIVED.search(table.header[place])}
    found = named | derived if 2 * len(derived) < len(outer) - len(named) else named
    found |= _results(table, numeric, found)
    found |= _rescaled(table, [place for place in numeric if place not in found])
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


def _results(table: TextTable, numeric: list[int], facts: set[int]) -> set[int]:
    """A test's results, what stands among them, and what is then named after a group, as WT is beside WT_1."""
    header = {place: table.header[place] for place in numeric} if len(numeric) <= _MOST_SEARCHED else {}
    named = {place: [*filter(names.is_statistic, (own, *_halves(own)))] for place, own in header.items()}
    tests = {place: names.bare(min(found, key=len)) for place, found in named.items() if found}
    if len(set(tests.values())) < 2:
        return set()
    runs = [set(run) - facts for is_test, run in groupby(numeric, tests.__contains__) if not is_test]
    group = {place: _REPLICATE.sub("", header[place]) for run in runs for place in run}
    groups = {
        name for name, size in Counter(own for place, own in group.items() if own != header[place]).items() if size > 1
    }
    samples = max(runs, key=len, default=set())
    return {
        *tests,
        *(
            place
            for place, own in group.items()
            if header[place] in groups or (place not in samples and own not in groups)
        ),
    }


def _halves(heading: str) -> Iterator[str]:
    """What stands on either side of each separator: "KO_vs_WT" and "padj" in "KO_vs_WT.padj"."""
    for gap in re.finditer(r"[\W_]+", heading[:200]):
        yield from filter(None, (heading[gap.end() :], heading[: gap.start()]))


def _rescaled(table: TextTable, numeric: list[int]) -> set[int]:
    """Samples over again, normalised or transformed: "norm.WT_1" has the genes in just the order of "WT_1"."""
    places = {table.header[place].lower(): place for place in numeric} if len(numeric) <= _MOST_SEARCHED else {}
    originals = {place: [places[half] for half in _halves(own) if half in places] for own, place in places.items()}
    pairs = [(found[0], place) for place, found in originals.items() if found]

    def keeps_order(pair: tuple[int, int]) -> bool:
        own, copy = table.numbers(pair).T
        return len(set(own)) >= 2 * _FEWEST and bool((np.diff(copy[np.lexsort((copy, own))]) >= 0).all())

    return {copy for _, copy in pairs} if all(map(keeps_order, pairs[:6])) else set()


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


def _is_named_fact(table: TextTable, place: int) -> bool:
    """A name is not enough: "Cancer" over intensities is a sample, and "IDS" and "GC" are genes."""
    heading = table.header[place]
    if heading in _TEST_STATISTICS:
        return {"A", "C"}.isdisjoint(table.header) and any(map(names.is_statistic, table.header))
    if not names.is_annotation(heading) or (len(heading) <= 4 and heading in symbol_by("symbol")):
        return False
    if names.can_name_a_sample(heading):
        return all(is_integer(cell) and len(whole(cell)) <= 2 for cell in table.column(place))
    return not names.is_id(heading) or 2 * sum(map(is_integer, table.column(place))) >= len(table.column(place))


def _is_a_sample_after_all(table: TextTable, place: int, samples: list[int]) -> bool:
    """A sample may be called "Start", "GI" or "NO". Row numbers agree with the samples of a sorted table."""
    heading = table.header[place]
    if not (names.is_id(heading) or names.is_gene_fact(heading)) or counts_up(table.column(place)):
        return False
    own, *others = table.numbers([place, *samples[:6]]).T
    return agreement(own, np.array(others)) > 0.8


def _holds_row_names(table: TextTable, others: list[int], *, is_needed: bool) -> bool:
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


def set_aside_unlike_edges(layout: Layout) -> None:
    """Set aside what surely is no value, and name what may not be."""
    table, in_rows = layout.table, layout.reading.orientation == "samples in rows"
    layout.set_aside(_cut_off(layout), [])
    probe, numbers, titles = layout.probe, table.numbers(layout.probe), layout.row_titles(table.preview)
    headings = [table.header[place] for place in probe]
    columns = dict(_unlike_edges(headings, numbers.T, are_genes=in_rows, are_columns=True))
    numbers = numbers[:, [not columns.get(i) for i in range(len(probe))]]
    rows = dict(_unlike_edges(titles, numbers, are_genes=not in_rows, are_columns=False))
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


def _unlike_edges(
    ids: Sequence[str], lines: Array, *, are_genes: bool, are_columns: bool
) -> Iterator[tuple[int, bool]]:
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
