"""Whether the samples of a plain table are its rows or its columns. The first sign that shows decides."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...data import names
from ...data.names import stem
from ...types import Array
from ..limits import MAX_SAMPLES
from ..options import ORIENTATIONS, AmbiguousFileError, Orientation
from .layout import Layout
from .other_kinds import are_human_genes

IN_COLUMNS, IN_ROWS = ORIENTATIONS
_MANY = 2000  # few studies have more samples than this, and few panels more genes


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
    yield _keep_their_levels(layout.table.numbers(layout.probe))
    yield are_human_genes(headings), any(map(are_human_genes, lines[:3]))
    names_genes = any(map(names.is_gene_id, titles))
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
