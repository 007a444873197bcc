"""From data and a design to the labelled samples and folds that are analysed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut

from ..cache import cached_property
from ..data.annotations import as_text
from ..data.expression import ExpressionData
from ..errors import InputError
from ..evaluation.study import KFolds, Study, inseparable, make_study, most_folds
from ..types import Array
from .design import Design, resolve_design


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples of `data` that a design selects. A class needs two samples, one to learn and one to test."""

    data: ExpressionData
    design: Design

    @cached_property
    def rows(self) -> Array:
        """The place in `data` of each selected sample."""
        if not self.design.label:
            raise InputError("This data has no class labels. Add a sample sheet or CLS file that gives them.")
        labels = as_text(self.data.samples[self.design.label])
        unwanted = labels.isin((*self.data.outsiders, *self.design.without_classes))
        labels = labels.mask(unwanted | labels.index.isin(self.design.without_samples))
        chosen = labels.map(labels.value_counts()) >= 2
        if labels[chosen].nunique() < 2:
            raise InputError("Classification needs two classes of at least two samples. Leave out fewer, or relabel.")
        return np.flatnonzero(chosen)

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self.data.samples.iloc[self.rows]

    @cached_property
    def values(self) -> pd.DataFrame:
        """In single precision, which is what every model starts from."""
        source, values = self.data.values.to_numpy(), np.empty((len(self.rows), self.data.values.shape[1]), np.float32)
        for place, row in enumerate(self.rows):  # by rows, to spare a second copy in double precision
            values[place] = source[row]
        return pd.DataFrame(values, self.samples.index, self.data.values.columns, copy=False)

    @property
    def labels(self) -> pd.Series:
        return as_text(self.samples[self.design.label])

    def role(self, role: Literal["subject", "batch"]) -> pd.Series | None:
        """Each selected sample's subject or batch, as text; None if the design has none."""
        column = getattr(self.design, role)
        return as_text(self.samples[column]) if column else None

    @property
    def covariates(self) -> pd.DataFrame:
        return self.samples[list(self.design.covariates or ())]

    @cached_property
    def training_rows(self) -> Array:
        """The selected samples that may be learned from, which are all but a held-out test set."""
        return np.unique(np.concatenate([train for train, _ in self.study.folds]))

    @cached_property
    def groups(self) -> Array:
        """A number for each sample, shared by those that must stay in one fold."""
        named = self.samples[self.design.column] if self.design.scheme == "grouped" else None
        return inseparable(self.values.to_numpy(), named)

    @cached_property
    def most_folds(self) -> int:
        return most_folds(self.labels.to_numpy(str), self.groups)

    @cached_property
    def kfold_study(self) -> Study:
        """The design's k-fold validation, whatever its scheme. It holds out every sample."""
        folds = KFolds(max(min(self.design.folds, self.most_folds), 2), self.design.repeats, self.design.seed)
        return Study(self.values.to_numpy(), self.labels.to_numpy(str), folds, self.groups)

    @cached_property
    def study(self) -> Study:
        """The validation that the design asks for."""
        design = self.design
        if design.scheme in ("kfold", "grouped"):
            return self.kfold_study
        if design.scheme == "loo":
            return replace(self.kfold_study, splitter=LeaveOneGroupOut())
        if design.scheme == "split":
            design = replace(design, column="split", train="train", test="test")
        cohorts = self.samples[design.column]
        test = cohorts == design.test
        train = cohorts == design.train if design.train else cohorts.notna() & ~test
        if not test.any():
            raise InputError(f"No labelled sample is in the test set “{design.test}”. Choose another validation.")
        if self.labels[train].nunique() < 2:
            raise InputError("The training samples hold fewer than two classes. Choose another validation.")
        return make_study(self.values, self.labels, [(np.flatnonzero(train), np.flatnonzero(test))])

    @property
    def view_study(self) -> Study:
        """The study whose first fold is pictured. One left-out sample would make no picture."""
        return self.kfold_study if self.design.scheme == "loo" else self.study

    @property
    def description(self) -> str:
        """The validation, as a phrase."""
        design = self.design
        if design.scheme == "loo":
            return "leave-one-out cross-validation"
        if design.scheme == "split":
            return "training on the training set and testing on the test set"
        if design.scheme == "cohort":
            return f"training on {design.train or 'the other cohorts'} and testing on {design.test} ({design.column})"
        grouped = f" grouped by {design.column}" if design.scheme == "grouped" else ""
        repeated = f", repeated {design.repeats} times" if design.repeats > 1 else ""
        return f"stratified {self.study.splitter.folds}-fold cross-validation{grouped}{repeated}"


def make_cohort(data: ExpressionData, design: Design = Design()) -> Cohort:  # noqa: B008
    """The samples and folds that the pages use for this data and design."""
    resolved, notices = resolve_design(design, data)
    if notices:
        raise InputError(notices[0].replace(", so the default is used", ""))
    return Cohort(data, resolved)
