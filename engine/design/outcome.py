"""What a study sets out to explain: classes, the time to an event, or nothing; and the folds that it is tested on.

Each outcome has the `rows` of the data for which it is known, and the `strata` that its folds are balanced on.
"""

import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from ..errors import InputError
from ..estimator import check_count
from ..types import Array


@dataclass(frozen=True, eq=False)
class Classes:
    rows: Array
    labels: Array

    @property
    def strata(self) -> Array:
        return self.labels


@dataclass(frozen=True, eq=False)
class TimeToEvent:
    """Where `event` is false, `time` is when the follow-up ended. The `unit` is empty if the sheet states none."""

    rows: Array
    time: Array
    event: Array
    unit: str = ""

    @property
    def strata(self) -> Array:
        return self.event


@dataclass(frozen=True, eq=False)
class NoOutcome:
    rows: Array

    @property
    def strata(self) -> Array:
        return np.zeros(len(self.rows), int)


Outcome = Classes | TimeToEvent | NoOutcome

Fold = tuple[Array, Array]
"""The rows to train on and the rows to test."""


@dataclass(frozen=True)
class KFolds:
    """Stratified folds, drawn afresh for each repeat. Samples of one group stay together."""

    folds: int = 5
    repeats: int = 1
    seed: int = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.folds * self.repeats

    def split(self, X: Any, y: Array, groups: Array | None = None) -> list[Fold]:
        check_count("folds", self.folds, least=2)
        check_count("repeats", self.repeats)
        if self.folds > (most := most_folds(y, groups)):
            raise InputError(f"These samples allow at most {most} folds, not {self.folds}.")
        grouped = groups is not None and len(np.unique(groups)) < len(y)
        classes, members = _numbered(y), _numbered(groups) if grouped else None
        seeds = range(self.seed, self.seed + self.repeats)
        return [(a.copy(), b.copy()) for seed in seeds for a, b in _draw_folds(classes, members, self.folds, seed)]


def _numbered(labels: Any) -> tuple[int, ...]:
    return tuple(np.unique(labels, return_inverse=True)[1].tolist())


@lru_cache(64)  # drawing grouped folds takes as long as validating a method on them
def _draw_folds(classes: tuple[int, ...], groups: tuple[int, ...] | None, count: int, seed: int) -> list[Fold]:
    splitter = (StratifiedGroupKFold if groups else StratifiedKFold)(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of classes smaller than the fold count
        return [fold for fold in splitter.split(classes, classes, groups) if len(fold[1])]


def most_folds(y: Array, groups: Array | None) -> int:
    largest_class = int(np.unique(y, return_counts=True)[1].max())
    return largest_class if groups is None else min(largest_class, len(np.unique(groups)))


def calibration_folds(labels: Array, groups: Array) -> list[Fold]:
    """Up to five folds, without those whose training samples are all of one class."""
    count = min(5, most_folds(labels, groups))
    folds = KFolds(count).split(labels, labels, groups) if count > 1 else []
    return [(train, test) for train, test in folds if len(np.unique(labels[train])) > 1]
