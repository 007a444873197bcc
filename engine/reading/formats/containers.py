"""What the readers of h5ad files and R objects share."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

from ...core.annotations import as_text
from ...core.expression import ExpressionData
from ...errors import InputError
from ...types import Array
from ...wording import listing

MAX_ANNOTATION_CELLS = 4_000_000

Columns = Mapping[str, pd.Series | None]
"""Annotations by name. None stands for one that is no simple column, such as a list for each sample."""

T = TypeVar("T")

MAX_MEMORY = 3_000_000_000
MAX_SECONDS = 180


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
    """The samples or the genes of a matrix."""

    ids: pd.Series | None
    columns: Columns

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
    return Contents(data, format, matrix, tuple(matrices))


def dense(values: Array, places: Array, starts: Array, shape: tuple[int, int]) -> Array:
    """A matrix from its compressed sparse rows."""
    matrix = sparse.csr_array((np.asarray(values, float), places, starts), shape=shape)
    matrix.check_format(full_check=True)  # an index out of range would write outside the array
    return matrix.toarray()


def categories(codes: Array, levels: pd.Series) -> pd.Series:
    """The level that each code stands for, counting from 0. Any other code is a missing value."""
    return as_text(levels).reset_index(drop=True).reindex(codes)


def isolated(read: Callable[[], T], failure: str) -> T:
    """What `read` returns, or its `InputError`. If the process ends in any other way, the message is `failure`.

    Only our own call and its result are pickled. The file travels inside them as plain bytes.
    """
    command = [sys.executable, "-c", f"import sys; sys.path = sys.argv[1:]; from {__name__} import serve; serve()"]
    try:
        child = subprocess.run(
            [*command, *sys.path],
            input=pickle.dumps((read, MAX_MEMORY)),
            capture_output=True,
            check=True,
            timeout=MAX_SECONDS,
        )
    except subprocess.SubprocessError as error:
        raise InputError(failure) from error
    if isinstance(result := pickle.loads(child.stdout), InputError):
        raise result
    return result


def serve() -> None:
    """The child's side of `isolated`."""
    read, max_memory = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_watch_memory, args=(max_memory,), daemon=True).start()
    try:
        result = read()
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer, protocol=pickle.HIGHEST_PROTOCOL)


def _watch_memory(limit: int) -> None:
    while psutil.Process().memory_info().rss < limit:
        time.sleep(0.05)
    os._exit(1)
