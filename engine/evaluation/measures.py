"""Measures of an evaluation beyond its accuracy, each for one class against the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..types import Array
from .evaluate import Evaluation

GRID = np.linspace(0, 1, 101)
"""Where curves are sampled: the false positive rate, the recall, or the share of samples called."""


@dataclass(frozen=True)
class Ranking:
    """The true and false positives among the samples at or above each distinct score, starting from none.

    scikit-learn's `roc_curve` takes 0.3 ms, twenty times as long, mostly in checking its input. A move of a slider on
    Comparison ranks each class in each fold for each method, up to 700 times.
    """

    hits: Array
    false_alarms: Array

    @classmethod
    def of(cls, scores: Array, positive: Array) -> "Ranking":
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
        hits = np.cumsum(positive[order])[ends]
        return cls(np.append(0, hits), np.append(0, ends + 1 - hits))

    @property
    def recall(self) -> Array:
        return self.hits / self.hits[-1]

    @property
    def fallout(self) -> Array:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def called(self) -> Array:
        return self.hits + self.false_alarms

    @property
    def precision(self) -> Array:
        return self.hits / np.maximum(self.called, 1)

    def roc_area(self) -> float:
        return float(np.trapezoid(self.recall, self.fallout))

    def precision_recall_area(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    def break_even(self) -> float:
        """Precision equals recall when as many samples are called as are positive."""
        return float(np.interp(self.hits[-1], self.called, self.recall))

    def lift_area(self) -> float:
        return float(self._lift(np.arange(1, self.called[-1] + 1) / self.called[-1]).mean())

    def median_fallout(self) -> float:
        """The share of negatives that score at least as high as the median positive."""
        return float(self.fallout[np.searchsorted(self.recall, 0.5)])

    def roc_curve(self) -> Array:
        return np.where(GRID > 0, np.interp(GRID, self.fallout, self.recall), 0)

    def precision_recall_curve(self) -> Array:
        return self.precision[np.maximum(np.searchsorted(self.recall, GRID), 1)]

    def lift_curve(self) -> Array:
        return self._lift(np.maximum(GRID, 1 / self.called[-1]))

    def _lift(self, share: Array) -> Array:
        return np.interp(share * self.called[-1], self.called, self.recall) / share


def rankings(evaluation: Evaluation) -> dict[str, list[Ranking]]:
    """For each class tested, its samples ranked by their lead over the best other class.

    Scores of different folds come from different models, so each fold is ranked alone. Where folds are too small to
    hold both kinds of sample, as in leave-one-out, they are pooled.
    """
    scores = np.maximum(evaluation.scores, -1e30)
    second, first = np.sort(scores, axis=1)[:, -2:].T[..., None]
    leads = scores - np.where(scores == first, second, first)
    result = {}
    for code in np.unique(evaluation.truth):
        positive = evaluation.truth == code
        parts = [evaluation.folds == fold for fold in np.unique(evaluation.folds[positive])]
        if any(positive[part].all() for part in parts):
            parts = [np.ones_like(positive)]
        if not positive.all():
            result[evaluation.classes[int(code)]] = [Ranking.of(leads[part, code], positive[part]) for part in parts]
    return result


def _over_folds(ranked: dict[str, list[Ranking]], measure: Callable[[Ranking], float | Array]) -> dict[str, Array]:
    return {label: np.array([measure(ranking) for ranking in parts]).mean(axis=0) for label, parts in ranked.items()}


def curves(evaluation: Evaluation, curve: Callable[[Ranking], Array]) -> pd.DataFrame:
    """One of `Ranking`'s curves on `GRID`, with a column for each class."""
    return pd.DataFrame(_over_folds(rankings(evaluation), curve), index=GRID)


def roc_area(evaluation: Evaluation) -> float:
    """The mean over classes; NaN if only one class was tested."""
    return float(pd.Series(_over_folds(rankings(evaluation), Ranking.roc_area), dtype=float).mean())


def class_measures(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each class tested. Recall and specificity are the true positive and true negative rates."""
    confusion = pd.DataFrame(evaluation.confusion, evaluation.classes, evaluation.classes)
    hits, members, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    total = members.sum()
    recall, fallout = hits / members, (called - hits) / (total - members)
    ranked = rankings(evaluation)
    table = {
        "Class accuracy": 1 - (members + called - 2 * hits) / total,
        "Recall": recall,
        "Specificity": 1 - fallout,
        "Precision": hits / called,
        "F-measure": 2 * hits / (members + called),
        "G-mean": np.sqrt(recall * (1 - fallout)),
        "False positive rate": fallout,
        "False negative rate": 1 - recall,
        "ROC area": _over_folds(ranked, Ranking.roc_area),
        "Precision-recall area": _over_folds(ranked, Ranking.precision_recall_area),
        "Break-even point": _over_folds(ranked, Ranking.break_even),
        "Lift area": _over_folds(ranked, Ranking.lift_area),
        "Median rate of false positives": _over_folds(ranked, Ranking.median_fallout),
    }
    return pd.DataFrame(table, index=members.index[members > 0], dtype=float).rename_axis("Class")


def summary(evaluation: Evaluation) -> pd.Series:
    """Every measure as one figure: accuracy, the mean of each class measure, and the processor time."""
    overall = {"Balanced accuracy": evaluation.balanced_accuracy, "Accuracy": evaluation.accuracy}
    seconds = {"Seconds to train": evaluation.train_seconds, "Seconds to test": evaluation.test_seconds}
    return pd.Series(overall | class_measures(evaluation).mean().to_dict() | seconds)


def sample_means(evaluation: Evaluation, values: Array) -> pd.DataFrame:
    """Average values that come a row a prediction over each sample's repeats. The index is the study's row."""
    return pd.DataFrame(values).groupby(evaluation.samples).mean()
