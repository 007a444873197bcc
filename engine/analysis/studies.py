"""Several studies of one question: their classes matched to the first's, and one study's calls on another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..data.annotations import as_text, levels
from ..data.expression import ExpressionData
from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.significance import interval
from ..figures.base import Figure, safe
from ..figures.results import confusion
from ..prediction.calling import Predictor
from ..prediction.choices import PredictionChoices
from ..prediction.other_study import class_numbers
from ..types import Array
from ..wording import listing, percent
from .calls import class_column, shown_table
from .cohort import Cohort, make_cohort
from .design import Design
from .predicting import Training

ALL_OTHERS = "All the others"


@dataclass(frozen=True, eq=False)
class MatchedStudy:
    """Attributes:
    column: the annotation that holds its labels; empty if it has none.
    matches: the class that each of those labels stands for; empty text leaves its samples out.
    given: its cohort, where the user has designed one.
    """

    name: str
    data: ExpressionData
    column: str
    matches: dict[str, str]
    given: Cohort | None = None

    @cached_property
    def labels(self) -> pd.Series:
        """The class of each sample that takes part; missing for one that has no label, which is still called."""
        if self.given:
            return self.given.labels
        if not self.column:
            return pd.Series(index=self.data.samples.index, dtype="str")
        classes = as_text(self.data.samples[self.column]).map(self.matches).astype("str")
        return classes[classes != ""]

    @property
    def rows(self) -> Array:
        return self.data.samples.index.get_indexer(self.labels.index)

    @property
    def problem(self) -> str:
        """Why the study cannot take part yet, if so."""
        if not self.column:
            return f"{self.name} has no class labels, so it cannot test a classifier. Call its samples on Predict."
        if self.labels.nunique() > 1:
            return ""
        if unmatched := [label for label, name in self.matches.items() if not name]:
            return f"Which classes do {listing(unmatched)} of {self.name} stand for? Choose under “Match the classes”."
        return (
            f"{self.name} holds one class, so it cannot be aligned by itself. On Predict, a few samples can anchor it."
        )

    @cached_property
    def training(self) -> Training:
        """Its labelled samples, with the subjects and batches that its annotations suggest."""
        samples = self.data.samples.assign(**{self.column: self.labels})
        cohort = self.given or make_cohort(replace(self.data, samples=samples), Design(self.column, scheme="kfold"))
        return Training(cohort, cohort.training_rows)


def match_classes(name: str, data: ExpressionData, first: Cohort, choices: PredictionChoices) -> MatchedStudy:
    """By the user's choices, and otherwise by name in any letter case. Nothing else is guessed."""
    classes, chosen = np.array(levels(first.labels)), _chosen(choices.study_columns, name, "")
    proposed = class_column(data, classes, first.design.label) or data.label or next(iter(data.label_columns), "")
    column = chosen if chosen in data.samples else proposed
    labels = levels(data.samples[column]) if column else []
    matches = {}
    for label, number in zip(labels, class_numbers(pd.Series(labels), classes), strict=True):
        namesake = str(classes[number]) if number >= 0 else ""
        wanted = _chosen(choices.study_classes, f"{name}={label}", namesake)
        matches[label] = wanted if wanted in ("", *classes) else namesake
    return MatchedStudy(name, data, column, matches)


def _chosen(entries: Sequence[str], key: str, default: str) -> str:
    return next((entry.removeprefix(f"{key}=") for entry in entries if entry.startswith(f"{key}=")), default)


@dataclass(frozen=True, eq=False)
class ExternalTest:
    """A classifier's calls on a study that it has not seen.

    Attributes:
        genes: how many the studies share.
        own_accuracy: its cross-validated balanced accuracy in the training study.
        rows: the table of `Predictor.predict`, with each sample's `label`. It is empty after a `refusal`.
        evaluation: of the labelled samples that could be scored.
        notes: on samples that the studies have in common, and on classes that they do not.
    """

    method: str
    train: str
    test: str
    genes: int
    own_accuracy: float = np.nan
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    evaluation: Evaluation | None = None
    refusal: str = ""
    notes: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        return self.evaluation.balanced_accuracy if self.evaluation else np.nan

    @property
    def table(self) -> pd.DataFrame:
        return shown_table(self.rows)

    @property
    def figures(self) -> dict[str, str | tuple[str, str]]:
        if not self.evaluation:
            return {}
        low, high = interval(self.evaluation)
        return {
            "Balanced accuracy": (percent(self.accuracy), "The mean of each class's share of right calls."),
            "95% interval": (f"{100 * low:.0f}–{high:.0%}", "Where the accuracy on many such samples probably lies."),
            "In its own study": (percent(self.own_accuracy), "By five-fold cross-validation of the training samples."),
            "Genes matched": (f"{self.genes:,}", "The genes that all the studies share."),
        }

    @property
    def sentence(self) -> str:
        if not (result := self.evaluation):
            return f"{self.test} was not called. {self.refusal}"
        source = self.train.lower() if self.train == ALL_OTHERS else self.train
        text = (
            f"{self.method}, trained on {source}, gets {result.correct.sum():,} of {len(result.truth):,} calls right "
        )
        text += f"in {self.test}; chance is {percent(result.chance)}."
        if uncalled := (self.rows["label"].notna() & self.rows["call"].isna()).sum():
            text += f" {uncalled:,} more could not be called."
        aligned = " The study was aligned without its labels, so each call depends on the rest of its cohort."
        text += aligned if self.rows.attrs["aligned"] else " The studies were not aligned."
        return " ".join(filter(None, (text, *self.notes)))

    def confusion_chart(self) -> Figure:
        if not self.evaluation:
            raise InputError(self.sentence)
        chart = confusion(self.evaluation)
        title = chart["layout"]["title"] | {"text": f"Calls in {safe(self.test, 30)}"}
        return chart | {"layout": chart["layout"] | {"title": title, "height": 290}}


def external_test(
    result: ExternalTest, predictor: Predictor, study: MatchedStudy, values: pd.DataFrame, *, align: bool, scale: str
) -> ExternalTest:
    """Fill in `result`: call the study's `values`, and only then look at its labels. No call is withheld."""
    rows = predictor.predict(values, strictness=0, align=align, scale=scale, every_class=True)
    rows = rows.assign(label=study.labels)
    if not (scored := (rows["label"].notna() & rows["call"].notna()).to_numpy()).any():
        raise InputError(f"No labelled sample of {study.name} could be called.")
    classes = np.union1d(predictor.classes, levels(study.labels))
    subjects = pd.Series(study.training.cohort.groups, study.training.cohort.samples.index)
    groups = subjects.reindex(rows.index).fillna(pd.Series(-1 - np.arange(len(rows)), rows.index))
    evaluation = _evaluation(rows[scored], classes, np.flatnonzero(scored), pd.factorize(groups[scored])[0])
    evaluation = replace(evaluation, train_size=sum(predictor.provenance.class_sizes))
    return replace(result, rows=rows, evaluation=evaluation, notes=(*result.notes, *_class_notes(predictor, study)))


def _class_notes(predictor: Predictor, study: MatchedStudy) -> Iterator[str]:
    trained, tested = set(predictor.classes), set(levels(study.labels))
    if untested := sorted(trained - tested):
        yield f"{study.name} has no sample of {listing(untested)}, so any such call is wrong."
    if untrained := sorted(tested - trained):
        yield f"The model was not trained on {listing(untrained)}, so those samples cannot be called rightly."
    if unmatched := [label for label, name in study.matches.items() if not name]:
        yield f"The samples labelled {listing(unmatched)} match no class, and are left out."


def _evaluation(rows: pd.DataFrame, classes: Array, samples: Array, groups: Array) -> Evaluation:
    """The scores are log probabilities. A class that the training study lacks has none."""
    truth, nearest = (classes.searchsorted(rows[name].to_numpy(str)) for name in ("label", "call"))
    chances = rows.reindex(columns=[f"probability of {name}" for name in classes], fill_value=0.0).to_numpy()
    scores, folds = np.log(np.maximum(chances, 1e-12)), np.zeros(len(rows), int)
    return Evaluation(classes, samples, folds, groups, truth, nearest, scores, 0.0, 0.0, 0.0)
