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
    weight: float = 1.0
    """How much it counts in the mean of a class's rankings."""

    @classmethod
    def of(cls, scores: Array, positive: Array, weight: float = 1.0) -> "Ranking":
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
        hits = np.cumsum(positive[order])[ends]
        return cls(np.append(0, hits), np.append(0, ends + 1 - hits), weight)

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

    With batches, samples are ranked only against those of their own batch, so a score that follows the batch gains
    nothing. A class that shares no batch with another is left out.
    """
    scores = np.maximum(evaluation.scores, -1e30)
    second, first = np.sort(scores, axis=1)[:, -2:].T[..., None]
    leads = scores - np.where(scores == first, second, first)
    result = {}
    for code in np.unique(evaluation.truth):
        positive = evaluation.truth == code
        parts = (
            _by_fold(evaluation.folds, positive)
            if evaluation.batches is None
            else _by_batch(evaluation.batches, positive)
        )
        if parts:
            result[evaluation.classes[int(code)]] = [
                Ranking.of(leads[rows, code], positive[rows], weight) for rows, weight in parts
            ]
    return result


def _by_fold(folds: Array, positive: Array) -> list[tuple[Array, float]]:
    """The rows to rank together, and their weight.

    Scores of different folds come from different models, so each fold is ranked alone. Where folds are too small to
    hold both kinds of sample, as in leave-one-out, they are pooled.
    """
    parts = [folds == fold for fold in np.unique(folds[positive])]
    if any(positive[rows].all() for rows in parts):
        parts = [] if positive.all() else [np.ones_like(positive)]
    return [(rows, 1.0) for rows in parts]


def _by_batch(batches: Array, positive: Array) -> list[tuple[Array, float]]:
    """Likewise. A batch weighs by the precision of its figure, as in the accuracy."""
    parts = [batches == batch for batch in np.unique(batches[positive])]
    return [(rows, rows.sum() * positive[rows].var()) for rows in parts if not positive[rows].all()]


def _averaged(ranked: dict[str, list[Ranking]], measure: Callable[[Ranking], float | Array]) -> dict[str, Array]:
    return {
        label: np.average(np.array([measure(part) for part in parts]), axis=0, weights=[part.weight for part in parts])
        for label, parts in ranked.items()
    }


def call_weights(evaluation: Evaluation) -> Array:
    """A weight for each prediction that evens out the classes within batches, and leaves each class its count.

    All are 1 without batches, or where class and batch coincide. Those of a batch of one class are 0.
    """
    if evaluation.batches is None or evaluation.is_confounded:
        return np.ones(len(evaluation.truth))
    totals = np.bincount(evaluation.truth, evaluation.weights)
    return evaluation.weights * (np.bincount(evaluation.truth) / np.where(totals, totals, 1))[evaluation.truth]


def curves(evaluation: Evaluation, curve: Callable[[Ranking], Array]) -> pd.DataFrame:
    """One of `Ranking`'s curves on `GRID`, with a column for each class."""
    return pd.DataFrame(_averaged(rankings(evaluation), curve), index=GRID)


def roc_area(evaluation: Evaluation) -> float:
    """The mean over classes; NaN if only one class was tested."""
    return float(pd.Series(_averaged(rankings(evaluation), Ranking.roc_area), dtype=float).mean())


def class_measures(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each class tested, measured within batches if there are any; NaN where class and batch coincide.

    Sensitivity is also known as recall, and positive predictive value as precision.
    """
    counts = np.zeros(evaluation.confusion.shape)
    np.add.at(counts, (evaluation.truth, evaluation.predicted), call_weights(evaluation))
    confusion = pd.DataFrame(counts, evaluation.classes, evaluation.classes)
    hits, members, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    total = members.sum()
    recall, fallout = hits / members, (called - hits) / (total - members)
    ranked = rankings(evaluation)
    table = {
        "Class accuracy": 1 - (members + called - 2 * hits) / total,
        "Sensitivity": recall,
        "Specificity": 1 - fallout,
        "Positive predictive value": hits / called,
        "F-measure": 2 * hits / (members + called),
        "G-mean": np.sqrt(recall * (1 - fallout)),
        "False positive rate": fallout,
        "False negative rate": 1 - recall,
        "ROC area": _averaged(ranked, Ranking.roc_area),
        "Precision-recall area": _averaged(ranked, Ranking.precision_recall_area),
        "Break-even point": _averaged(ranked, Ranking.break_even),
        "Lift area": _averaged(ranked, Ranking.lift_area),
        "Median rate of false positives": _averaged(ranked, Ranking.median_fallout),
    }
    measures = pd.DataFrame(table, index=members.index[evaluation.confusion.any(axis=1)], dtype=float)
    return measures.rename_axis("Class") * (np.nan if evaluation.is_confounded else 1)


def summary(evaluation: Evaluation) -> pd.Series:
    """Every measure as one figure: accuracy, the mean of each class measure, and the processor time."""
    overall = {"Balanced accuracy": evaluation.balanced_accuracy, "Accuracy": evaluation.accuracy}
    seconds = {"Seconds to train": evaluation.train_seconds, "Seconds to test": evaluation.test_seconds}
    return pd.Series(overall | class_measures(evaluation).mean().to_dict() | seconds)


def sample_means(evaluation: Evaluation, values: Array) -> pd.DataFrame:
    """Average values that come a row a prediction over each sample's repeats. The index is the study's row."""
    return pd.DataFrame(values).groupby(evaluation.samples).mean()
