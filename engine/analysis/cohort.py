"""From data and a design to the labelled samples and folds that are analysed."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut, check_cv

from ..cache import cached_property
from ..core.annotations import as_text
from ..core.expression import ExpressionData
from ..design.design import Design
from ..design.duplicates import inseparable
from ..design.resolving import held_out_sides, resolve_design, selected_labels
from ..design.roles import annotation
from ..errors import InputError
from ..evaluation.study import KFolds, Study, most_folds
from ..steps.batches import batch_names
from ..types import Array
from ..wording import listing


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
        labels = selected_labels(self.data, self.design)
        if labels.nunique() < 2:
            raise InputError("Classification needs two classes of at least two samples. Leave out fewer, or relabel.")
        return np.flatnonzero(labels.notna())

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
        return self.annotation(column) if column else None

    def annotation(self, name: str) -> pd.Series:
        """Each selected sample's value, as text, of an annotation or of a part of one."""
        return annotation(self.data, name).iloc[self.rows]

    @property
    def covariates(self) -> pd.DataFrame:
        return self.samples[list(self.design.covariates or ())]

    @cached_property
    def training_rows(self) -> Array:
        """The selected samples that may be learned from, which are all but a held-out test set."""
        if self.design.is_single_split:
            return np.flatnonzero(held_out_sides(self.data, self.design)[0].iloc[self.rows])
        return np.arange(len(self.rows))

    @cached_property
    def groups(self) -> Array:
        """A number for each sample, shared by those that must stay in one fold."""
        named = self.samples[self.design.column] if self.design.scheme == "grouped" else None
        return inseparable(self.values.to_numpy(), named, self.role("subject"))

    @cached_property
    def most_folds(self) -> int:
        return most_folds(self.labels.to_numpy(str), self.groups)

    @cached_property
    def kfold_study(self) -> Study:
        """The design's k-fold validation, whatever its scheme. It holds out every sample."""
        folds = KFolds(max(min(self.design.folds, self.most_folds), 2), self.design.repeats, self.design.seed)
        return self._study(folds, self.groups)

    @cached_property
    def study(self) -> Study:
        """The validation that the design asks for. One that can give no figure is refused, with the reason."""
        if self.design.is_single_split:
            return self._held_out_study()
        study = self.kfold_study
        study = replace(study, splitter=LeaveOneGroupOut()) if self.design.scheme == "loo" else study
        if not all(np.ptp(study.codes[train]) for train, _ in study.folds):
            joined = f"Samples of one {self._grouping}" if self._grouping else "Near-duplicate samples"
            raise InputError(
                f"There is no accuracy to show. {joined} must stay in one "
                "fold, and that leaves a fold with a single class to learn from. Choose another validation in the "
                "sidebar, or another subject under Design on the Data page."
            )
        return study

    def _held_out_study(self) -> Study:
        rows = self.rows
        train, test = (np.flatnonzero(side.iloc[rows]) for side in held_out_sides(self.data, self.design))
        for name, side in (("training", train), ("test", test)):
            if len(classes := self.labels.iloc[side].unique()) < 2:
                held = f"only the class {listing(classes)}" if len(classes) else "no labelled sample"
                if name == "training" and self.design.subject:
                    held += f" apart from those whose “{self.design.subject}” is also in the test set"
                raise InputError(
                    f"There is no accuracy to show. The {name} set holds {held}, and a balanced accuracy needs two "
                    "classes on each side. Choose another validation in the sidebar."
                )
        return self._study(check_cv([(train, test)]), self.groups if self.design.subject else None)

    def _study(self, splitter: Any, groups: Array | None) -> Study:
        batch = self.role("batch")
        roles = {} if batch is None else {"batch": batch_names(batch)}
        return Study(self.values.to_numpy(), self.labels.to_numpy(str), splitter, groups, roles)

    @property
    def _grouping(self) -> str:
        column = self.design.column if self.design.scheme == "grouped" else ""
        return " and ".join(dict.fromkeys(filter(None, (column, self.design.subject))))

    @property
    def view_study(self) -> Study:
        """The study whose first fold is pictured. One left-out sample would make no picture."""
        return self.kfold_study if self.design.scheme == "loo" else self.study

    @property
    def description(self) -> str:
        """The validation, as a phrase."""
        design = self.design
        grouped = f" grouped by {self._grouping}" if self._grouping else ""
        if design.scheme == "loo":
            return f"leave-one-out cross-validation{grouped}"
        if design.scheme == "split":
            return "training on the training set and testing on the test set"
        if design.scheme == "cohort":
            return f"training on {design.train or 'the other cohorts'} and testing on {design.test} ({design.column})"
        within = " of the training set" if design.scheme == "training" else ""
        repeated = f", repeated {design.repeats} times" if design.repeats > 1 else ""
        return f"stratified {self.kfold_study.splitter.folds}-fold cross-validation{within}{grouped}{repeated}"


def make_cohort(data: ExpressionData, design: Design = Design()) -> Cohort:  # noqa: B008
    """The samples and folds that the pages use for this data and design."""
    resolved, notices = resolve_design(design, data)
    if notices:
        raise InputError(notices[0].replace(", so the default is used", ""))
    return Cohort(data, resolved)
