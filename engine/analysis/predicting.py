"""Which samples a prediction trains on, and which it calls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.expression import ExpressionData
from ..types import Array
from .cohort import Cohort


@dataclass(frozen=True, eq=False)
class Assignment:
    """Attributes:
    rows: the cohort's samples that are trained on.
    new_values: the samples to call, with the `known_labels` that any of them have.
    description: a phrase for them.
    """

    cohort: Cohort
    rows: Array
    new_values: pd.DataFrame
    known_labels: pd.Series
    description: str

    def training_values(self) -> pd.DataFrame:
        return self.cohort.values.iloc[self.rows]

    @property
    def labels(self) -> pd.Series:
        return self.cohort.labels.iloc[self.rows]

    @property
    def groups(self) -> Array:
        return self.cohort.groups[self.rows]


def assignment(cohort: Cohort, new: ExpressionData | None = None) -> Assignment:
    """Call `new` samples; failing those, the data's test and unlabelled samples; failing those, one held-out fold."""
    data, design, rows = cohort.data, cohort.design, np.arange(len(cohort.rows))
    if new is not None:
        column = design.label if design.label in new.samples else new.label
        known = new.samples[column] if column else pd.Series(index=new.samples.index, dtype="str")
        return Assignment(cohort, rows, new.values, known, f"the samples of {new.name}")
    labels = data.samples[design.label]
    wanted = labels.isna() | labels.isin(data.outsiders)
    description = "the samples that have no class"
    is_test = data.samples.reindex(columns=["split"])["split"] == "test"
    training = np.flatnonzero(~is_test.iloc[cohort.rows])
    if is_test.any() and cohort.labels.iloc[training].nunique() > 1:
        rows, wanted, description = training, wanted | is_test, "the data's test set"
    wanted &= ~labels.index.isin(design.without_samples)
    if not wanted.any():
        rows, test = cohort.kfold_study.folds[0]
        wanted, description = labels.index.isin(cohort.samples.index[test]), "the rest, held out as a demonstration"
    return Assignment(cohort, rows, data.values[wanted], labels[wanted], description)
