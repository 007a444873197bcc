"""Plain tables in either orientation: CSV, tab-separated text, R's write.table, PCL and CDT."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core import names
from ...core.names import stem
from ...types import Array
from ...wording import listing
from ..assemble import Parsed
from ..limits import MAX_SAMPLES
from ..options import ORIENTATIONS, AmbiguousFileError, Orientation, ReadOptions
from ..tables.annotations import fact_columns, set_aside_fact_rows, set_aside_unlike_edges
from ..tables.headings import is_merged, unmerged
from ..tables.layout import (
    Layout,
    are_human_genes,
    choose_decimal,
    headed_layout,
    no_values_error,
    refuse_other_shapes,
    refuse_results,
    refuse_sample_sheet,
)
from ..tables.parse import fitted, parse_matrix
from ..tables.table import EDGE, Text, find_table, is_number, skipped_lines, spread, whole

IN_COLUMNS, IN_ROWS = ORIENTATIONS
_MANY = 2000  # few studies have more samples than this, and few panels more genes

_CLUSTERING = {"GID", "AID", "GWEIGHT", "EWEIGHT", "GORDER", "EORDER"}


def choose_orientation(layout: Layout, wanted: Orientation | None) -> None:
    """Record the orientation, and whether it is only a guess."""
    table = layout.table
    headings = [table.header[place] for place in layout.probe]
    texts = {place: cells for place in layout.text[:50] if (cells := table.column(place))}
    signs = (IN_ROWS if rows else IN_COLUMNS for rows, columns in _signs(layout, headings, texts) if rows != columns)
    shown = wanted or next(signs, None)
    orientation, is_guess = (shown, False) if shown else _by_custom(layout, headings, next(iter(texts.values()), []))
    layout.record(orientation=orientation, orientations=ORIENTATIONS, doubts=("orientation",) * is_guess)
    if is_guess:
        layout.notes.insert(0, f"Are the samples in the rows or the columns? The guess is {orientation}.")


def _signs(layout: Layout, headings: list[str], texts: dict[int, list[str]]) -> Iterator[tuple[bool, bool]]:
    """Whether each sign speaks for samples in rows, and for samples in columns. The most reliable come first."""
    header, rows, columns = layout.table.header, len(layout.table.rows), len(layout.values)
    titles, lines = [header[place] for place in texts], list(texts.values())
    yield columns > MAX_SAMPLES, rows > MAX_SAMPLES or bool(layout.ignored) or "GWEIGHT" in header or columns == 1
    yield (
        _mostly(names.GENE_NAME, headings) or any(_mostly(names.SAMPLE_NAME, cells) for cells in lines),
        _mostly(names.SAMPLE_NAME, headings) or any(_mostly(names.GENE_NAME, cells) for cells in lines),
    )
    yield are_human_genes(headings), any(map(are_human_genes, lines[:3]))
    names_genes = any(map(names.is_gene_id, titles))
    if names_genes and lines and columns <= _MANY and len(set(map(stem, lines[0]))) > len(lines[0]) / 2:
        yield False, not _are_symbols_by_series(headings, lines[0])  # the heading is believed over varied names
    yield _keep_their_levels(layout.table.numbers(layout.probe))
    could_be_samples = rows < max(columns, _MANY) or any(_are_symbols_by_series(headings, cells) for cells in lines)
    has_class_column = any(names.is_class(title) and (not names_genes or "class" in title.lower()) for title in titles)
    has_class_row = bool(layout.annotation_rows) or (all(headings) and len(set(headings)) <= len(headings) / 2)
    yield has_class_column and could_be_samples, has_class_row
    yield any(map(names.is_sample_id, titles)) and could_be_samples, names_genes and columns < max(rows, 2.5 * _MANY)
    groups = [header[place] for place, cells in texts.items() if 2 <= len(set(cells)) <= len(cells) / 2]
    has_groups = any(names.is_covariate(title) or not names.is_annotation(title) for title in groups)
    yield rows == 1 or (could_be_samples and has_groups), False


def _by_custom(layout: Layout, headings: list[str], ids: list[str]) -> tuple[Orientation, bool]:
    """The usual orientation for this shape, and whether that is a guess. Where there is none, the user is asked."""
    rows, columns = len(layout.table.rows), len(layout.values)
    if rows >= max(columns, _MANY) or (columns <= max(rows, 100) and not _are_symbols_by_series(headings, ids)):
        return IN_COLUMNS, rows < max(4 * columns, _MANY)
    if _are_symbols_by_series(ids, headings) != (columns >= _MANY):
        return (IN_ROWS, columns < 4 * rows) if columns >= _MANY else (IN_COLUMNS, True)
    raise AmbiguousFileError(
        f"{layout.table.name} has {rows:,} rows and {columns:,} columns of values, and either could be the genes.",
        "orientation",
        {IN_COLUMNS: f"In the columns: {columns:,} samples", IN_ROWS: f"In the rows: {rows:,} samples"},
    )


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.search(cell)) for cell in set(cells)) > len(cells)


def _keep_their_levels(values: Array) -> tuple[bool, bool]:
    """Whether the columns, or the rows, each keep to a level of their own, as genes do unless they were centred."""
    present = values[np.isfinite(values)]
    if min(values.shape) < 4 or max(values.shape) < 20 or not present.size or 0.3 < np.mean(present < 0) < 0.7:
        return False, False
    ranks = pd.Series(values.ravel()).rank(pct=True).fillna(0.5).to_numpy().reshape(values.shape)
    by_column, by_row = (ranks.mean(axis).var() / (ranks.var() or 1) - 1 / values.shape[axis] for axis in (0, 1))
    return bool(by_column > 2 * by_row + 0.25), bool(by_row > 2 * by_column + 0.25)


def _are_symbols_by_series(genes: list[str], samples: list[str]) -> bool:
    """Whether one side has varied names like TP53, while the other is numbered like P1, P2, P3."""
    symbols = {stem(gene) for gene in genes if re.fullmatch(r"[A-Z][A-Z\d-]{2,9}", gene)}
    return len(symbols) > min(4, len(genes) / 3) and len(set(map(stem, samples))) == 1 < len(samples)


def read_plain(text: Text, options: ReadOptions) -> Parsed:
    """Read a table by its proposed layout, and note each thing that was not taken as a value."""
    layout = _propose(text, options)
    table, reading, notes = layout.table, layout.reading, layout.notes
    clustering = {place for place in layout.text if table.header[place].upper() in _CLUSTERING}
    block = parse_matrix(table, text=set(layout.text) - clustering, ignored=layout.ignored | clustering)
    refuse_other_shapes(table, block)
    if table.top is None:
        notes.append("The first row holds values, not names, so the columns were numbered.")
    lacks_last_value = text.rows[-1].line[-1] == table.dialect.delimiter and layout.values[-1] == len(table.header) - 1
    if lacks_last_value and not text.ends_its_line:
        notes.append("The file stops before its last value. Check that it is not cut short.")
    left_out = (*reading.left_out, *skipped_lines(table.skipped))
    reading = replace(reading, format="PCL or CDT" if clustering else reading.format, left_out=left_out)
    parsed = Parsed(reading, block, table.header, _annotation_rows(layout), notes=notes)
    return _with_notes(_with_unnamed_classes(parsed))


def _propose(text: Text, options: ReadOptions) -> Layout:
    """Raises NotAMatrixError for another kind of table, and AmbiguousFileError where only the user can tell."""
    layout, chosen = headed_layout(find_table(text), options), options.annotations
    table, numeric = layout.table, layout.values
    titles, guessed = names.distinct(table.header, "column"), fact_columns(table, numeric)
    refuse_results(table, [place for place in numeric if place not in guessed])
    layout.set_aside(guessed if chosen is None else {place for place in numeric if titles[place] in chosen}, [])
    if not layout.values:
        raise no_values_error(table)
    if options.orientation is None and chosen is None:
        refuse_sample_sheet(table, layout.values)
    outer_rows = set_aside_fact_rows(layout, chosen)
    choose_decimal(layout, options.decimal)
    choose_orientation(layout, options.orientation)
    if chosen is None:
        set_aside_unlike_edges(layout)
    facts = [titles[place] for place in sorted(set(numeric) - set(layout.values))]
    facts += [title for row, title in outer_rows.items() if row in layout.annotation_rows]
    offered = [*facts, *(titles[place] for place in spread(numeric, 1, EDGE)), *outer_rows.values()]
    layout.record(annotations=tuple(facts), annotation_choices=tuple(dict.fromkeys(offered)))
    return layout


def _annotation_rows(layout: Layout) -> dict[str, list[str]]:
    """A row with no title holds the classes. A class in a merged cell covers all its columns."""
    titles, rows = list[str](), []
    for row, title in zip(layout.annotation_rows, layout.row_titles(layout.annotation_rows), strict=True):
        cells = fitted(layout.table, row, layout.values[-1] + 1)
        labels = [cells[place] for place in layout.values]
        if title.upper() not in _CLUSTERING:
            rows.append(unmerged(labels) if (not title or names.is_class(title)) and is_merged(labels) else labels)
            titles.append(title or ("" if "class" in titles else "class"))
    return dict(zip(names.distinct(titles, "row"), rows, strict=True))


def _with_unnamed_classes(parsed: Parsed) -> Parsed:
    """Classes may stand in a column with no heading, or in place of the samples' names."""
    block, header = parsed.block, list(parsed.header)
    if parsed.reading.orientation == "samples in rows":
        unnamed = [i for i, cells in block.text.items() if not header[i] and 1 < len(set(cells)) <= 0.7 * len(cells)]
        if unnamed and "class" not in header:
            header[unnamed[-1]] = "class"
        return replace(parsed, header=header)
    groups = [whole(header[place]) for place in block.columns]
    are_classes = all(groups) and 2 <= len(set(map(names.folded, groups))) <= min(len(groups) / 2, 20)
    if not are_classes or "class" in parsed.annotation_rows:
        return parsed
    if all(map(is_number, groups)):
        header = [heading if place in block.text else "" for place, heading in enumerate(header)]
    notes = [*parsed.notes, "The column headings repeat, so they were taken as classes."]
    return replace(parsed, header=header, annotation_rows={**parsed.annotation_rows, "class": groups}, notes=notes)


def _with_notes(parsed: Parsed) -> Parsed:
    """Name the rows and columns that are not values, unless that is only a first column of ids."""
    of_columns, of_rows = ("sample", "gene") if parsed.reading.orientation == "samples in rows" else ("gene", "sample")
    titles, notes = [title or f"column {place}" for place, title in enumerate(parsed.header, 1)], list(parsed.notes)
    if (columns := [place for place, cells in parsed.block.text.items() if any(cells)]) not in ([], [0]):
        listed = listing((titles[place] for place in columns), 12)
        notes.append(f"These columns were read as ids and {of_columns} annotations, not as values: {listed}.")
        if of_columns == "sample":  # a measurement of the patient can look just like a gene
            first, last = titles[parsed.block.columns[0]], titles[parsed.block.columns[-1]]
            notes.append(f"The other columns, from “{first}” to “{last}”, were read as genes.")
    if parsed.annotation_rows:
        listed = listing(parsed.annotation_rows, 12)
        notes.append(f"These rows were read as {of_rows} annotations, not as values: {listed}.")
    return replace(parsed, notes=notes)
