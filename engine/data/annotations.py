"""What is known about each sample. An annotation is text or numbers, and may play a role in the study's design."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import adjusted_mutual_info_score

from .names import is_class
from .role_names import names_batch, names_measurement, names_subject

Role = Literal["class", "subject", "batch", "split", "covariate"]

_MOST_CODES = 12
_MOST_PLANNED = 4  # ages or times that an experiment compares as groups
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
    if (numbers % 1).any():
        return True
    if names_measurement(heading):
        return numbers.nunique() > np.clip(len(cells) / _SAMPLES_A_CODE, 1, _MOST_PLANNED)
    if names_subject(heading) or names_batch(heading):
        return False
    most_codes = len(cells) / 2 if is_class(heading) else np.clip(len(cells) / _SAMPLES_A_CODE, 2, _MOST_CODES)
    return numbers.nunique() > most_codes


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def as_text(column: pd.Series) -> pd.Series:
    """An annotation as the names of groups, with 3.0 as "3". What is missing stays missing."""
    text = column.astype("str")
    return text.str.removesuffix(".0") if is_numeric(column) else text


def levels(column: pd.Series) -> list[str]:
    return sorted(as_text(column).dropna().unique())


def association(first: pd.Series, second: pd.Series) -> float:
    """How far one of two groupings determines the other: 0 by chance, 1 wholly. Gaps in either are ignored."""
    known = first.notna() & second.notna()
    codes = [column[known].factorize()[0] for column in (first, second)]
    if not all(own.any() for own in codes):
        return 0.0
    return float(adjusted_mutual_info_score(*codes, average_method="min"))


def p_independent(first: pd.Series, second: pd.Series, *, within: pd.Series) -> float:
    """The p-value of Pearson's test that two groupings are unrelated within each group of a third."""
    counts = first.groupby([within, first, second]).size()
    tests = [chi2_contingency(own.unstack(fill_value=0), correction=False) for _, own in counts.groupby(level=0)]
    return float(chi2.sf(sum(test.statistic for test in tests), max(sum(test.dof for test in tests), 1)))
