"""Whether the samples of a plain table are its rows or its columns. The first sign that shows decides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data import names
from ...data.human import symbol_by
from ...types import Array
from .. import limits
from ..options import ORIENTATIONS, AmbiguousFileError, Orientation
from .annotations import stem

IN_COLUMNS, IN_ROWS = ORIENTATIONS
_MANY = 2000  # few studies have more samples than this, and few panels more genes


@dataclass(frozen=True)
class Outline:
    """The `shape` of a table's values, and a preview of them, of their `headings` and of its other `columns`."""

    name: str
    shape: tuple[int, int]
    values: Array
    headings: list[str]
    columns: list[tuple[str, list[str]]]
    has_sample_rows: bool
    has_quantities: bool


def find_orientation(outline: Outline) -> tuple[Orientation, bool]:
    """The orientation, and whether it is only a guess. Where not even custom helps, the user is asked."""
    for in_rows, in_columns in _signs(outline):
        if in_rows != in_columns:
            return IN_ROWS if in_rows else IN_COLUMNS, False
    rows, columns = outline.shape
    ids = outline.columns[0][1] if outline.columns else []
    if rows >= max(columns, _MANY) or (columns <= max(rows, 100) and not _are_symbols_by_series(outline.headings, ids)):
        return IN_COLUMNS, rows < max(4 * columns, _MANY)
    if _are_symbols_by_series(ids, outline.headings) != (columns >= _MANY):
        return (IN_ROWS, columns < 4 * rows) if columns >= _MANY else (IN_COLUMNS, True)
    raise AmbiguousFileError(
        f"{outline.name} has {rows:,} rows and {columns:,} columns of values, and either could be the genes.",
        "orientation",
        {IN_COLUMNS: f"In the columns: {columns:,} samples", IN_ROWS: f"In the rows: {rows:,} samples"},
    )


def _signs(outline: Outline) -> Iterator[tuple[bool, bool]]:
    """Whether each sign speaks for samples in rows, and for samples in columns. The most reliable come first."""
    (rows, columns), headings = outline.shape, outline.headings
    titles = [title for title, _ in outline.columns]
    yield columns > limits.MAX_SAMPLES, rows > limits.MAX_SAMPLES or outline.has_quantities or columns == 1

    def names_rows(pattern: re.Pattern[str]) -> bool:
        return any(_mostly(pattern, cells) for _, cells in outline.columns)

    yield (
        _mostly(names.GENE_NAME, headings) or names_rows(names.SAMPLE_NAME),
        _mostly(names.SAMPLE_NAME, headings) or names_rows(names.GENE_NAME),
    )
    yield _keep_their_levels(outline.values)
    yield are_human_genes(headings), any(are_human_genes(cells) for _, cells in outline.columns[:3])
    names_genes = any(map(names.is_gene_id, titles))
    could_be_samples = rows < max(columns, _MANY) or any(
        _are_symbols_by_series(headings, c) for _, c in outline.columns
    )
    classes = [title for title in titles if names.is_class(title) and (not names_genes or "class" in title.lower())]
    yield bool(classes) and could_be_samples, outline.has_sample_rows
    yield any(map(names.is_sample_id, titles)) and could_be_samples, names_genes and columns < max(rows, 2.5 * _MANY)
    yield rows == 1, False
    groups = [title for title, cells in outline.columns if 2 <= len(set(cells)) <= len(cells) / 2]
    yield (
        could_be_samples and any(names.is_covariate(title) or not names.is_annotation(title) for title in groups),
        False,
    )


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.search(cell)) for cell in set(cells)) > len(cells)


def are_human_genes(cells: list[str]) -> bool:
    symbols = {cell.upper() for cell in cells if cell[:1].isalpha() and len(cell) > 2}
    return len(symbols) > 2 and 2 * sum(symbol in symbol_by("symbol") for symbol in symbols) > len(cells)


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
