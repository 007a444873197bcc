"""From data and a design to the samples that are analysed: what they are compared by, and their folds."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import LeaveOneGroupOut, check_cv

from ..cache import cached_property
from ..core.annotations import as_text, is_numeric, levels
from ..core.expression import ExpressionData
from ..core.scale import Scale, is_standardised, looks_like_ct, value_scale
from ..design.checks import SMALL_CLASS
from ..design.design import LOG_BASES, Design
from ..design.duplicates import inseparable
from ..design.follow_up import read_event, read_time
from ..design.name_parts import annotation
from ..design.outcome import Classes, NoOutcome, Outcome, TimeToEvent
from ..design.resolving import (
    has_classes,
    held_out_sides,
    is_left_out,
    open_questions,
    resolve_design,
    selected_labels,
)
from ..errors import AmbiguousDesignError, InputError, Question
from ..evaluation.study import KFolds, Study, most_folds
from ..steps.batches import batch_names
from ..steps.logs import Logs, Reads, comparable_logs
from ..steps.panels import gene_numbers
from ..types import Array
from ..wording import counted, listing

_ROLE_FIELDS = ("subject", "batch", "split")
_CT_QUESTION = Question(
    "scale",
    "Are the values Ct values from qPCR?",
    {"ct": "Yes: a lower value is more expression", "log": "No: a higher value is more expression"},
    "All the values lie where threshold cycles do, and that decides the direction of every change.",
)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples of `data` that a design selects. A class needs two samples, one to learn and one to test.

    Attributes:
        design: with its blanks filled in, for the present where a question is open.
        stated_scale, normalise: the user's word on the values.
        questions: what is still in doubt.
        digest: that of the data when the cohort was made.
    """

    data: ExpressionData
    design: Design
    stated_scale: Scale = "auto"
    normalise: str = "auto"
    questions: tuple[Question, ...] = ()
    digest: str = ""
    _last_logs: dict[bytes, Logs] = field(default_factory=dict, repr=False)

    @property
    def settled_design(self) -> Design:
        """The design with all that is known spelled out, and with all that hangs on an open question left blank."""
        names = [question.field for question in self.questions if question.field != "scale"]
        names += (*_ROLE_FIELDS, "covariates", "reference") * ("label" in names)
        names += ["scheme"] * ("split" in names and self.design.scheme in ("kfold", "split"))
        return replace(self.design, **{name: getattr(Design, name) for name in names})

    def require_answers(self, *fields: str) -> None:
        """Raise `AmbiguousDesignError` if a question is open on any of these fields or, by default, on the classes."""
        for question in self.questions:
            if question.field in (fields or ("label", *_ROLE_FIELDS, "scale")):
                raise AmbiguousDesignError(question)

    @cached_property
    def scale(self) -> Scale:
        """ "linear", "log" or "counts"."""
        return value_scale(self.data.values.to_numpy(), self._scale)

    @property
    def _scale(self) -> Scale:
        return self.data.scale if self.stated_scale == "auto" else self.stated_scale

    @cached_property
    def log_base(self) -> float | None:
        """That of the values, if they are logs; None if it is not known."""
        if self.design.log_base:
            return LOG_BASES[self.design.log_base]
        return None if self.scale == "log" and is_standardised(self.data.values.to_numpy()) else self.data.log_base

    def logs(self, rows: Array | None = None, labels: ArrayLike | None = None) -> Logs:
        """Some `rows` of the data, or all that are selected, as logs that can be compared."""
        self.require_answers("scale")
        rows = self.selected if rows is None else np.asarray(rows)
        key = rows.tobytes() + (b"" if labels is None else pd.factorize(np.asarray(labels))[0].tobytes())
        if (logs := self._last_logs.get(key)) is None:
            values = self.data.values.to_numpy()
            values = values if np.array_equal(rows, np.arange(len(values))) else values[rows]
            logs = comparable_logs(values, labels, scale=self._scale, normalise=self.normalise, base=self.log_base)
            self._last_logs.clear()
            self._last_logs[key] = logs
        return logs

    @cached_property
    def selected(self) -> Array:
        """The place in `data` of each sample that is not left out, whether it has a class or not."""
        is_kept = ~is_left_out(self.data, self.design)
        return np.flatnonzero(is_kept & self.data.samples[self.trait].notna() if self.trait else is_kept)

    @cached_property
    def trait(self) -> str:
        """The label, if it is a measurement such as age and so gives no classes."""
        return "" if has_classes(self.data, self.design) else self.design.label

    @cached_property
    def _labels(self) -> pd.Series:
        return selected_labels(self.data, self.design)

    @property
    def reference(self) -> str:
        """The class that fold changes are measured from, and that is not the positive one."""
        return self.design.reference

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Those that are analysed, starting with the reference."""
        return tuple(sorted(levels(self._labels), key=self.reference.__ne__))

    @cached_property
    def outcome(self) -> Outcome:
        """The classes if there are two, or else the follow-up if there is one."""
        if len(self.classes) > 1:
            return Classes(self.rows, self.labels.to_numpy(str))
        return self.follow_up or NoOutcome(self.selected)

    @cached_property
    def follow_up(self) -> TimeToEvent | None:
        """Of the selected samples that have both a time and an event."""
        design, samples = self.design, self.data.samples.iloc[self.selected]
        if not (design.time and design.event):
            return None
        self.require_answers("event_value", *_ROLE_FIELDS)
        (time, unit), event = read_time(samples, design.time), read_event(samples[design.event], design.event_value)
        known = (time.notna() & event.notna()).to_numpy()
        return TimeToEvent(self.selected[known], time.to_numpy(float)[known], event.to_numpy()[known] == 1, unit)

    @cached_property
    def rows(self) -> Array:
        """The place in `data` of each selected sample that has a class."""
        self.require_answers("label", *_ROLE_FIELDS)
        if reason := self.why_no_classes:
            raise InputError(reason)
        return np.flatnonzero(self._labels.notna())

    @property
    def why_no_classes(self) -> str:
        """Empty text if there are two classes to compare."""
        design = self.design
        if len(self.classes) > 1:
            return ""
        if self.trait:
            return f"“{self.trait}” is a measurement, so it gives no classes. Genes tests the trend with it."
        if not design.label:
            return "This data has no class labels. Assign groups on the Data page, or add a sample sheet or CLS file."
        if not self.selected.size:
            return "Every sample is left out, so there is nothing to analyse. Take back two classes under Samples."
        left = f"Only {listing(self.classes)} has" if self.classes else "No class has"
        if design.without_classes or design.without_samples:
            return f"{left} two samples that are not left out, and a comparison needs two classes. Leave out fewer."
        return f"{left} two samples or more under “{design.label}”, and a comparison needs two classes."

    @property
    def has_found_groups(self) -> bool:
        """Whether the classes were found in these same values, and so are bound to differ in them."""
        return self.design.label in self.data.found_groups

    @cached_property
    def supports_classifiers(self) -> bool:
        """Whether an accuracy would mean anything: two classes have a subject for each of five folds."""
        subjects = pd.Series(np.nan, self._labels.index)
        subjects = annotation(self.data, self.design.subject) if self.design.subject else subjects
        sizes = subjects.groupby(self._labels).agg(lambda own: own.nunique() + own.isna().sum())
        return bool((sizes >= SMALL_CLASS).sum() >= 2)

    @cached_property
    def sentence(self) -> str:
        """What will be compared, and on what values: the words of the design card."""
        design = self.design
        if any(question.field == "label" for question in self.questions):
            return f"The groups to compare are not chosen yet. {self.values_sentence}"
        adjusted = [name for name in (design.batch, *(design.covariates or ())) if name]
        tied = [name for name in adjusted if self._coincides(name)]
        adjusted = [name for name in adjusted if name not in tied]
        parts = [self._comparison, self._subjects, f"adjusted for {listing(adjusted)}" * bool(adjusted)]
        parts.append(f"but the classes cannot be told apart from {listing(tied)}" * bool(tied))
        first = self.why_no_classes if design.label and not self.trait and len(self.classes) < 2 else ""
        held_out = " The test set is held out." * design.holds_out_test_set
        return f"{first or ', '.join(filter(None, parts)) + '.'}{held_out} {self.values_sentence}"

    def _coincides(self, name: str) -> bool:
        """Whether no group of this batch or covariate holds two classes, so that there is no adjusting for it."""
        is_measured = name != self.design.batch and is_numeric(self.data.samples[name])
        return (
            len(self.classes) > 1
            and not is_measured
            and self._labels.groupby(annotation(self.data, name)).nunique().max() == 1
        )

    @property
    def _comparison(self) -> str:
        design, samples = self.design, counted(len(self.selected), "sample")
        if self.trait:
            return f"The study follows the trend with “{self.trait}”, in {samples}"
        if not self.classes:
            if design.time and design.event:
                return f"The outcome is survival (“{design.time}” and “{design.event}”), in {samples}"
            return f"There are {samples}, with no groups to compare"
        labels = self._labels[held_out_sides(self.data, design)[0]] if design.is_single_split else self._labels
        names, source = (*self.classes[1:], self.reference), f" (“{design.label}”)" * (design.label != "class")
        sizes = [int((labels == name).sum()) for name in names]
        if len(names) == 2:
            compared = " against ".join(names)
            return f"The study compares {compared}{source}, {sizes[0]:,} and {sizes[1]:,} samples"
        span = f"{min(sizes):,} to " * (min(sizes) < max(sizes)) + f"{max(sizes):,}"
        compared = f"{len(names)} classes{source} of {span} samples each"
        return f"The study compares {compared}, with {self.reference} as the reference"

    @property
    def _subjects(self) -> str:
        if not (name := self.design.subject):
            return ""
        subjects = annotation(self.data, name)
        if self._labels.groupby(subjects).nunique().max() > 1:
            return f"paired by “{name}”"
        return f"from {counted(subjects.iloc[self.selected].nunique(), 'subject')} (“{name}”)"

    @cached_property
    def values_sentence(self) -> str:
        reads = None
        if self.scale != "counts" and self.normalise != "none" and self.log_base:
            reads = Reads.of(self.data.values.to_numpy(), self.scale)
        if self.scale == "counts" or self.stated_scale == "ct":
            kind = "read counts" if self.scale == "counts" else "qPCR Ct values"
        elif reads:
            kind = "logged " * bool(reads.base) + ("read counts" if reads.are_whole else "scaled reads, such as TPM")
        elif self.scale == "linear":
            kind = "linear intensities or ratios"
        elif self.log_base is None:
            kind = "standardised, or logs of unknown base"
        else:
            kind = "natural logs" if self.log_base == LOG_BASES["e"] else f"taken as logs to base {self.log_base:g}"
        is_quantile = self.normalise == "quantile" and self.scale != "counts"
        return f"The values are {kind}{', quantile-normalised' * is_quantile}."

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
                "sidebar, or another subject on the Data page."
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
        roles = {"gene": gene_numbers(self.data)} | ({} if batch is None else {"batch": batch_names(batch)})
        return Study(self.values.to_numpy(), self.outcome.strata, splitter, groups, roles, self.scale)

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


def make_cohort(
    data: ExpressionData,
    design: Design = Design(),  # noqa: B008
    scale: Scale = "auto",
    normalise: str = "auto",
) -> Cohort:
    """The samples and folds that the pages use for this data and design."""
    resolved, notices = resolve_design(design, data)
    if notices:
        raise InputError(notices[0].replace(", so the default is used", ""))
    questions = open_questions(design, data)
    is_named = "none" in data.roles.values()
    if scale == "auto" and not is_named and data.scale == "log" and looks_like_ct(data.values.to_numpy()):
        questions.append(_CT_QUESTION)
    return Cohort(data, resolved, scale, normalise, tuple(questions), data.digest)
