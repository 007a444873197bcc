"""Classification in stages, down a tree of label columns, with one model at each fork."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from ..cache import Cache
from ..steps.contract import roles_of_rows
from ..types import Array, Progress, no_progress, part_of
from .evaluate import Evaluation, evaluate_all
from .study import Study

Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Stages:
    """The outcome of staged classification.

    Attributes:
        sizes: the number of samples at each node of the tree, by the labels that lead to it. The root is ().
        forks: the evaluation at each node that splits, given the true labels above it.
        path_accuracy: the share of held-out samples that are right at every stage.
    """

    sizes: dict[Path, int]
    forks: dict[Path, Evaluation]
    path_accuracy: float

    def stage_accuracy(self, depth: int) -> float:
        """The share of right calls over all the forks at one depth; NaN if there is none."""
        calls = [fork.correct for path, fork in self.forks.items() if len(path) == depth]
        return float(np.concatenate(calls).mean()) if calls else np.nan


def evaluate_stages(
    model: Any, study: Study, labels: pd.DataFrame, *, cache: Cache | None = None, progress: Progress = no_progress
) -> Stages:
    """Evaluate `model` at each fork, on the study's folds. `labels` has a row a sample and a column a stage.

    A sample's path ends at its first missing label. Its whole path is right when every fork on it is, since a sample
    that is called correctly reaches the same forks as under its true labels.
    """
    table = labels.to_numpy(object)
    depths = pd.notna(table).cumprod(axis=1).sum(axis=1)
    members: dict[Path, list[int]] = {}
    for row, depth in enumerate(depths):
        for end in range(depth + 1):
            members.setdefault(tuple(table[row, :end]), []).append(row)

    wrong = np.zeros((len(study.folds), len(table)), bool)
    forks = {}
    for done, (path, rows) in enumerate(members.items()):
        onward = np.array([row for row in rows if depths[row] > len(path)], int)
        if not onward.size or len(set(table[onward, len(path)])) < 2:
            continue
        folds = [(_among(onward, train), _among(onward, test)) for train, test in study.folds]
        for fold, (train, test) in enumerate(folds):
            wrong[fold, onward[test]] |= not len(train)  # with nothing to learn from, the fork cannot be passed
        usable = np.flatnonzero([len(train) and len(test) for train, test in folds])
        if usable.size:
            y = np.array(table[onward, len(path)].tolist())
            roles = roles_of_rows(study.roles, onward)
            fork = Study(study.X[onward], y, check_cv([folds[fold] for fold in usable]), roles=roles)
            (result,) = evaluate_all([model], fork, cache=cache, progress=part_of(progress, done, len(members)))
            wrong[usable[result.folds], onward[result.samples]] |= ~result.correct
            forks[path] = result
    right = [~wrong[fold, test[depths[test] > 0]] for fold, (_, test) in enumerate(study.folds)]
    return Stages({path: len(rows) for path, rows in sorted(members.items())}, forks, np.concatenate(right).mean())


def _among(rows: Array, wanted: Array) -> Array:
    """The places in `rows` of those that are wanted."""
    return np.flatnonzero(np.isin(rows, wanted))
