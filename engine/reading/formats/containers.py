"""What the readers of h5ad files and R objects share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ...core.annotations import as_text
from ...core.expression import ExpressionData
from ...errors import InputError
from ...types import Array
from ...wording import listing

Columns = Mapping[str, pd.Series | None]
"""Annotations by name. None stands for one that is no simple column, such as a list for each sample."""


@dataclass(frozen=True, eq=False)
class Contents:
    """One matrix of a file that may hold several.

    Attributes:
        data: with ids as in the file, which may repeat, and every annotation as text.
        matrix: which of `matrices` it is.
    """

    data: ExpressionData
    format: str
    matrix: str
    matrices: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Axis:
    """The samples or the genes of a matrix. `first_levels` has the first of each annotation's ordered values."""

    ids: pd.Series | None
    columns: Columns
    first_levels: Mapping[str, str] = field(default_factory=dict)

    def table(self, length: int, noun: str) -> pd.DataFrame:
        ids = pd.Series([f"{noun} {place + 1}" for place in range(length)]) if self.ids is None else self.ids
        kept = {title: as_text(cells).array for title, cells in self.columns.items() if cells is not None}
        if any(len(cells) != length for cells in (ids, *kept.values())):
            raise ValueError("the annotations do not fit the matrix")
        return pd.DataFrame(kept, index=pd.Index(as_text(ids).fillna("").array)).dropna(axis=1, how="all")


def choose_matrix(name: str, offered: Sequence[str], wanted: str | None) -> str:
    """The matrix that was asked for, or else the first."""
    if wanted is not None and wanted not in offered:
        raise InputError(f"{name} has no matrix {listing([wanted])}. It has {listing(offered)}.")
    return wanted or offered[0]


def contents(
    name: str, format: str, values: Array, samples: Axis, genes: Axis, *, matrix: str, matrices: Sequence[str]
) -> Contents:
    """Put a matrix of samples × genes together with its annotations."""
    if not values.size:
        raise InputError(f"{name} holds no values: its matrix is empty.")
    about_samples, about_genes = samples.table(len(values), "Sample"), genes.table(values.shape[1], "Gene")
    notes = []
    if others := [other for other in matrices if other != matrix]:
        notes.append(f"The values are those of {listing([matrix])}. The file also holds {listing(others)}.")
    if nested := [title for axis in (samples, genes) for title, cells in axis.columns.items() if cells is None]:
        notes.append(f"Annotations that are not simple columns were left out: {listing(nested)}.")
    frame = pd.DataFrame(np.ascontiguousarray(values, float), about_samples.index, about_genes.index, copy=False)
    data = ExpressionData(frame, about_samples, about_genes, name=name, source=name, notes=tuple(notes))
    return Contents(replace(data, references=samples.first_levels), format, matrix, tuple(matrices))


def dense(values: Array, places: Array, starts: Array, shape: tuple[int, int]) -> Array:
    """A matrix from its compressed sparse rows."""
    matrix = sparse.csr_array((np.asarray(values, float), places, starts), shape=shape)
    matrix.check_format(full_check=True)  # an index out of range would write outside the array
    return matrix.toarray()


def categories(codes: Array, levels: pd.Series) -> pd.Series:
    """The level that each code stands for, counting from 0. Any other code is a missing value."""
    return as_text(levels).reset_index(drop=True).reindex(codes)


def first_level(codes: Array, levels: pd.Series) -> str:
    """The first of the levels that some sample has, which is the reference of a model in R."""
    return str(next(iter(categories(np.unique(codes), levels).dropna()), ""))
