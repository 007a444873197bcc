"""What is known about each sample. An annotation is text or numbers, and may play a role in the study's design."""

from typing import Literal

import numpy as np
import pandas as pd

from .names import is_class

Role = Literal["class", "subject", "batch", "split", "covariate"]

_MOST_CODES = 12
_SAMPLES_A_CODE = 3


def with_types(samples: pd.DataFrame, label: str | None = None) -> pd.DataFrame:
    """Text annotations, with those that hold measurements turned into numbers. The classes, `label`, stay text."""
    measured = (name for name, column in samples.items() if name != label and _is_measured(str(name), column.dropna()))
    return samples.astype(dict.fromkeys(measured, float))


def _is_measured(heading: str, cells: pd.Series) -> bool:
    """A few whole numbers that each recur are codes for groups, and a number with a leading zero is an id."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if cells.empty or not (numbers.abs() < 1e15).all() or cells.astype("str").str.match(r"0\d").any():
        return False
    most_codes = len(cells) / 2 if is_class(heading) else np.clip(len(cells) / _SAMPLES_A_CODE, 2, _MOST_CODES)
    return bool((numbers % 1).any()) or numbers.nunique() > most_codes


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def as_text(column: pd.Series) -> pd.Series:
    """An annotation as the names of groups, with 3.0 as "3". What is missing stays missing."""
    text = column.astype("str")
    return text.str.removesuffix(".0") if is_numeric(column) else text


def levels(column: pd.Series) -> list[str]:
    return sorted(as_text(column).dropna().unique())
