"""Fitting a model's steps on one fold, reusing every step ahead of the one whose settings changed."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..cache import Cache
from ..estimator import Classifier, SharedWork
from ..methods.model import Model
from ..steps import contract
from ..types import Array
from .study import Study


class PlannedStep(NamedTuple):
    name: str
    estimator: Any
    key: str
    """Names the settings of this step and of all before it."""
    is_classifier: bool


Plan = tuple[PlannedStep, ...]


def plan(model: Any) -> Plan:
    """The steps of one of our models; any other classifier is a single step."""
    steps = model.steps() if isinstance(model, Model) else {"classifier": clone(model)}
    planned, key = [], ""
    for place, (name, estimator) in enumerate(steps.items(), 1):
        is_classifier = place == len(steps)
        key += f"{name!r}: {contract.step_key(estimator)}{'.' if is_classifier else ', '}"
        planned.append(PlannedStep(name, estimator, key, is_classifier))
    return tuple(planned)


@dataclass(frozen=True)
class Fitted:
    """Fitted steps, with the fold's samples as the last transformer left them.

    The times are processor seconds, as measured when each step was fitted. `scores` and `calls` are those of the test
    samples, once the steps end in a classifier.
    """

    train: Array
    test: Array
    gene_count: int
    steps: dict[str, Any] = field(default_factory=dict)
    train_seconds: float = 0.0
    test_seconds: float = 0.0
    scores: Array = field(default_factory=lambda: np.empty((0, 0)))
    calls: Array = field(default_factory=lambda: np.empty(0))
    classifier: Any = None

    @property
    def transformers(self) -> list[Any]:
        return [step for step in self.steps.values() if step is not self.classifier]

    @property
    def genes(self) -> Array:
        """The study's column for each column of `test`. It is an error to ask where those are not genes."""
        return contract.column_genes(self.transformers, self.gene_count)

    @property
    def genes_used(self) -> Array:
        """The study's columns that reach the classifier, as they are or mixed into features such as wavelets."""
        return contract.genes_used(self.transformers, self.gene_count)


class FoldFitter:
    """Fits plans on one fold. Besides using the cache, it holds on to its latest steps, however large their output."""

    def __init__(self, study: Study, fold: int, cache: Cache) -> None:
        self.study, self.fold, self.cache = study, fold, cache
        self._latest: dict[int, tuple[str, Fitted]] = {}
        self._work: dict[int, tuple[object, SharedWork]] = {}

    def key(self, steps: Plan) -> Hashable:
        return self.cache.limit and self.study.fold_digests[self.fold], steps[-1].key

    def fit(self, steps: Plan) -> Fitted:
        if not steps:
            train, test = self.study.folds[self.fold]
            return Fitted(self.study.X[train], self.study.X[test], self.study.X.shape[1])
        latest = self._latest.get(len(steps))
        if latest and latest[0] == steps[-1].key:
            return latest[1]
        fitted = self.cache.compute(self.key(steps), lambda: self._fit_last(steps), interim=True)
        self._latest[len(steps)] = steps[-1].key, fitted
        return fitted

    def _fit_last(self, steps: Plan) -> Fitted:
        before, last = self.fit(steps[:-1]), steps[-1]
        train_rows, test_rows = self.study.folds[self.fold]
        train_roles, test_roles = (contract.roles_of_rows(self.study.roles, rows) for rows in (train_rows, test_rows))
        training = before.train, self.study.y[train_rows], train_roles, self._shared_work(steps)
        started = thread_time()
        if last.is_classifier:
            step = contract.fit_classifier(last.estimator, *training)
            trained = thread_time()
            scores = contract.scores_through([step], before.test, test_roles)
            calls = step.classes_[scores.argmax(axis=1)] if isinstance(step, Classifier) else step.predict(before.test)
            outputs = {"train": np.empty((0, 0)), "scores": scores, "calls": calls, "classifier": step}
        else:
            step, train = contract.fit_transformer(last.estimator, *training)
            trained = thread_time()
            outputs = {"train": train, "test": contract.transform_through([step], before.test, test_roles)}
        return replace(
            before,
            steps=before.steps | {last.name: step},
            train_seconds=before.train_seconds + trained - started,
            test_seconds=before.test_seconds + thread_time() - trained,
            **outputs,
        )

    def _shared_work(self, steps: Plan) -> SharedWork:
        """What the last step shares with those of its class that were just fitted to the same input."""
        siblings = type(steps[-1].estimator), [step.key for step in steps[-2:-1]]
        if len(steps) not in self._work or self._work[len(steps)][0] != siblings:
            self._work[len(steps)] = siblings, SharedWork()
        return self._work[len(steps)][1]


def fit_fold(model: Any, study: Study, fold: int = 0, *, before: str = "", cache: Cache | None = None) -> Fitted:
    """The model's steps as fitted on one fold: all of them, or those ahead of the step named `before`.

    "classifier" stands for the last step, whatever its name.
    """
    steps = plan(model)
    if before:
        steps = steps[: -1 if before == "classifier" else [step.name for step in steps].index(before)]
    return FoldFitter(study, fold, cache or Cache()).fit(steps)
