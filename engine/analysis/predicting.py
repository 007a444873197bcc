"""Which samples a prediction trains on, and which it calls."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cache import Cache
from ..data.expression import ExpressionData
from ..data.roles import split_sides
from ..declaration import Shape
from ..methods.model import Model
from ..prediction.calling import Predictor
from ..prediction.choices import PredictionChoices
from ..prediction.matching import Places, Samples, subset
from ..prediction.predictor import fit_predictor
from ..types import Array, Progress
from .cohort import Cohort
from .selection import held_out_sides
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Training:
    """The `rows` of a cohort that a predictor learns from."""

    cohort: Cohort
    rows: Array

    @property
    def labels(self) -> pd.Series:
        return self.cohort.labels.iloc[self.rows]

    @property
    def groups(self) -> Array:
        return self.cohort.groups[self.rows]

    def data(self, columns: Places = slice(None)) -> ExpressionData:
        return subset(self.cohort.data, self.cohort.rows[self.rows], columns)

    def fit(self, model: Model, data: Samples, cache: Cache, progress: Progress) -> Predictor:
        """Train on `data`, which has these samples on any of their genes."""
        batch = self.cohort.role("batch")
        batch = None if batch is None else batch.iloc[self.rows]
        fitted = fit_predictor(
            model, data, self.labels, groups=self.groups, batch=batch, cache=cache, progress=progress
        )
        source = replace(fitted.provenance, study=self.cohort.data.name, label=self.cohort.design.label)
        return replace(fitted, provenance=source)


def workable_model(settings: Settings, method: str, labels: pd.Series, genes: int) -> Model:
    """A method at its settings, lowered where they must be to work on the folds that a predictor draws."""
    sizes = labels.value_counts()
    return settings.model(method, Shape(genes, len(sizes), max(int(0.8 * sizes.min()), 1)))


def with_threshold(predictor: Predictor, choices: PredictionChoices) -> Predictor:
    """With the user's threshold, if it has two classes."""
    if len(predictor.classes) != 2:
        return predictor
    return predictor.with_threshold(
        choices.threshold, choices.positive if choices.positive in predictor.classes else None
    )


@dataclass(frozen=True, eq=False)
class Assignment:
    """Attributes:
    new: the samples to call; `description` is a phrase for them.
    is_demonstration: whether they were held out only for want of any others.
    """

    training: Training
    new: ExpressionData
    description: str
    is_demonstration: bool = False


def assignment(cohort: Cohort, new: ExpressionData | None = None) -> Assignment:
    """Call `new` samples; failing those, the data's test and unlabelled samples; failing those, one held-out fold."""
    data, design, rows = cohort.data, cohort.design, cohort.training_rows
    if new is not None:
        return Assignment(Training(cohort, rows), new, f"the samples of {new.name}")
    labels = data.samples[design.label]
    wanted, description = labels.isna() | labels.isin(data.outsiders), "the samples that have no class"
    if design.holds_out_test_set:
        wanted |= held_out_sides(data, design)[1]
        description = f"the test cohort, {design.test}" if design.scheme == "cohort" else "the test set"
    elif "split" in data.samples:  # a test set that is only on offer is still better than a demonstration
        is_test = split_sides(data.samples["split"]) == "test"
        training = np.flatnonzero(~is_test.iloc[cohort.rows])
        if is_test.any() and cohort.labels.iloc[training].nunique() > 1:
            rows, wanted, description = training, wanted | is_test, "the test set"
    wanted &= ~labels.index.isin(design.without_samples)
    if wanted.any():
        return Assignment(Training(cohort, rows), subset(data, np.flatnonzero(wanted)), description)
    rows, test = cohort.kfold_study.folds[0]
    description = f"the other {len(test):,} as a demonstration, until you upload new ones"
    return Assignment(Training(cohort, rows), subset(data, cohort.rows[test]), description, True)
