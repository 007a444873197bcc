"""Fitting a model's steps on one fold, reusing every step ahead of the one whose settings changed."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field
from time import thread_time
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone

from ..cache import Cache
from ..estimator import Classifier, Estimator, class_scores
from ..methods.model import Model
from ..types import Array
from .study import Study


class PlannedStep(NamedTuple):
    name: str
    estimator: Any
    key: str
    """Names the settings of this step and of all before it."""


Plan = tuple[PlannedStep, ...]


def plan(model: Any) -> Plan:
    """The steps of one of our models; any other classifier is a single step."""
    if not isinstance(model, Model):
        unfitted = clone(model)
        return (PlannedStep("classifier", unfitted, joblib.hash(unfitted)),)
    planned, key = [], ""
    for name, estimator in model.steps().items():
        key += _describe(estimator)
        planned.append(PlannedStep(name, estimator, key))
    return tuple(planned)


def _describe(value: Any) -> str:
    """An unfitted step's kind and settings, in a fraction of the time of scikit-learn's `repr`."""
    if not isinstance(value, Estimator):
        return repr(value)
    return f"{type(value).__name__}({', '.join(map(_describe, vars(value).values()))})"


@dataclass(frozen=True)
class Fitted:
    """Fitted steps, with the fold's samples as the last transformer left them.

    The times are processor seconds, as measured when each step was fitted. `scores` and `calls` are those of the test
    samples, once the steps end in a classifier.
    """

    train: Array
    test: Array
    steps: dict[str, Any] = field(default_factory=dict)
    train_seconds: float = 0.0
    test_seconds: float = 0.0
    scores: Array = field(default_factory=lambda: np.empty((0, 0)))
    calls: Array = field(default_factory=lambda: np.empty(0))

    @property
    def genes(self) -> Array:
        """The study's column for each gene that is still in use."""
        first, *later = (step.genes_ for step in self.steps.values() if hasattr(step, "genes_"))
        for kept in later:
            first = first[kept]
        return first


class FoldFitter:
    """Fits plans on one fold. Besides using the cache, it holds on to its latest steps, however large their output."""

    def __init__(self, study: Study, fold: int, cache: Cache) -> None:
        self.study, self.fold, self.cache = study, fold, cache
        self._latest: dict[int, tuple[Plan, Fitted]] = {}

    def key(self, steps: Plan) -> Hashable:
        return self.cache.limit and self.study.fold_digests[self.fold], steps[-1].key

    def fit(self, steps: Plan) -> Fitted:
        if not steps:
            train, test = self.study.folds[self.fold]
            return Fitted(self.study.X[train], self.study.X[test])
        latest = self._latest.get(len(steps))
        if latest and latest[0][-1].key == steps[-1].key:
            return latest[1]
        fitted = self.cache.compute(self.key(steps), lambda: self._fit_last(steps), interim=True)
        self._latest[len(steps)] = steps, fitted
        return fitted

    def _fit_last(self, steps: Plan) -> Fitted:
        before = self.fit(steps[:-1])
        name, unfitted, _ = steps[-1]
        step = copy(unfitted) if isinstance(unfitted, Estimator) else clone(unfitted)
        labels = self.study.y[self.study.folds[self.fold][0]]
        started = thread_time()
        if name != "classifier":
            if hasattr(step, "fit_transform_after"):
                train = step.fit_transform_after(self._sibling(steps), before.train, labels)
            else:
                train = step.fit_transform(before.train, labels)
            trained = thread_time()
            outputs = {"train": train, "test": step.transform(before.test)}
        else:
            if hasattr(step, "fit_after"):
                step.fit_after(self._sibling(steps), before.train, labels)
            else:
                step.fit(before.train, labels)
            trained = thread_time()
            scores = class_scores(step, before.test)
            calls = step.classes_[scores.argmax(axis=1)] if isinstance(step, Classifier) else step.predict(before.test)
            outputs = {"train": np.empty((0, 0)), "test": before.test, "scores": scores, "calls": calls}
        return Fitted(
            steps=before.steps | {name: step},
            train_seconds=before.train_seconds + trained - started,
            test_seconds=before.test_seconds + thread_time() - trained,
            **outputs,
        )

    def _sibling(self, steps: Plan) -> Any:
        """The latest step of the same kind that was fitted to the same input, if any. Some can reuse its work."""
        if len(steps) not in self._latest:
            return None
        earlier, fitted = self._latest[len(steps)]
        same_input = [step.key for step in earlier[:-1]] == [step.key for step in steps[:-1]]
        same_kind = type(earlier[-1].estimator) is type(steps[-1].estimator)
        return fitted.steps[earlier[-1].name] if same_input and same_kind else None


def fit_fold(model: Any, study: Study, fold: int = 0, *, before: str = "", cache: Cache | None = None) -> Fitted:
    """The model's steps as fitted on one fold: all of them, or those ahead of the step named `before`."""
    steps = plan(model)
    end = [step.name for step in steps].index(before) if before else len(steps)
    return FoldFitter(study, fold, cache or Cache()).fit(steps[:end])
