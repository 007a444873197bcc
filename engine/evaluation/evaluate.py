"""Held-out predictions of classifiers on shared folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from ..cache import Cache, cached_property
from ..types import Array, Progress, no_progress
from .fitting import FoldFitter, Plan, plan
from .study import Study, make_study


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model's held-out predictions. Each array has a row for each time that a sample was tested.

    Attributes:
        classes: the labels; `truth` and `predicted` are places in this array.
        samples, folds: the sample's row in the study, and the fold that tested it.
        groups: a number shared by the predictions of one sample, or of one group, since those are not independent.
        scores: (predictions, classes), higher for the likelier class; −inf for a class that the fold never saw.
        train_size: the mean count of training samples in a fold.
        train_seconds, test_seconds: processor time, summed over the folds.
    """

    classes: Array
    samples: Array
    folds: Array
    groups: Array
    truth: Array
    predicted: Array
    scores: Array
    train_size: float
    train_seconds: float
    test_seconds: float

    @property
    def correct(self) -> Array:
        return self.truth == self.predicted

    @property
    def weights(self) -> Array:
        """Each prediction's share of the balanced accuracy."""
        return self.chance / np.bincount(self.truth)[self.truth]

    @cached_property
    def confusion(self) -> Array:
        """Counts of predictions, with the true class in rows."""
        size = len(self.classes)
        return np.bincount(self.truth * size + self.predicted, minlength=size**2).reshape(size, size)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean, over the classes tested, of the share of a class's samples that were called correctly."""
        tested = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[tested > 0] / tested[tested > 0]))

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing among the classes tested."""
        return 1 / len(np.unique(self.truth))

    @property
    def errors(self) -> int:
        return int((~self.correct).sum())


class _Outcome(NamedTuple):
    predicted: Array
    scores: Array
    train_seconds: float
    test_seconds: float


def evaluate(
    model: Any, X: ArrayLike, y: ArrayLike, cv: Any = 5, *, groups: ArrayLike | None = None, cache: Cache | None = None
) -> Evaluation:
    """Refit a scikit-learn classifier on each training fold and predict the rest. `make_study` explains `cv`."""
    return evaluate_all([model], make_study(X, y, cv, groups=groups), cache=cache)[0]


def evaluate_all(
    models: Sequence[Any],
    study: Study,
    *,
    cache: Cache | None = None,
    n_jobs: int = 1,
    progress: Progress = no_progress,
) -> list[Evaluation]:
    """Evaluate models on the same folds, fitting the steps that they share once.

    A cache carries that reuse from call to call. With `n_jobs`, joblib spreads the folds over its workers.
    """
    cache = cache or Cache()
    plans = [plan(model) for model in models]
    digest = cache.limit and study.digest
    results = {steps[-1].key: cache.get((digest, steps[-1].key)) for steps in plans}
    wanted = {steps[-1].key: steps for steps in plans if results[steps[-1].key] is None}
    if wanted:
        todo = sorted(wanted.values(), key=lambda steps: [step.key for step in steps[:-1]])  # shared steps adjoin
        by_fold = list(_run_folds(todo, study, cache, n_jobs, progress))
        for steps, outcomes in zip(todo, zip(*by_fold, strict=True), strict=True):
            results[steps[-1].key] = _gather(study, outcomes)
            cache.put((digest, steps[-1].key), results[steps[-1].key])
    return [results[steps[-1].key] for steps in plans]


def run_in_parallel(function: Callable[[Any], Any], tasks: Sequence[Any], n_jobs: int, progress: Progress) -> list[Any]:
    """`function` of each task, in order, through joblib's current backend."""
    results = []
    for result in Parallel(n_jobs, return_as="generator")(delayed(function)(task) for task in tasks):
        results.append(result)
        progress(len(results) / len(tasks))
    return results


def _run_folds(plans: list[Plan], study: Study, cache: Cache, n_jobs: int, progress: Progress) -> Iterable[Any]:
    folds = range(len(study.folds))
    if n_jobs != 1:
        return run_in_parallel(partial(_run_fold, plans, study), folds, n_jobs, progress)
    return (_run_fold(plans, study, fold, cache, progress) for fold in folds)


def _run_fold(
    plans: list[Plan], study: Study, fold: int, cache: Cache | None = None, progress: Progress = no_progress
) -> list[_Outcome]:
    train, test = study.folds[fold]
    seen = np.unique(study.codes[train])
    fitter, outcomes = FoldFitter(study, fold, cache or Cache()), []

    def outcome(steps: Plan) -> _Outcome:
        scores = np.full((len(test), len(study.classes)), -np.inf)
        if len(seen) == 1:  # there is nothing to learn, and one possible call
            scores[:, seen] = 0
            return _Outcome(np.repeat(seen, len(test)), scores, 0.0, 0.0)
        fitted = fitter.fit(steps)
        scores[:, seen] = fitted.scores
        return _Outcome(np.searchsorted(study.classes, fitted.calls), scores, fitted.train_seconds, fitted.test_seconds)

    for done, steps in enumerate(plans):
        progress((fold + done / len(plans)) / len(study.folds))
        outcomes.append(fitter.cache.compute(("outcome", fitter.key(steps)), partial(outcome, steps)))
    return outcomes


def _gather(study: Study, outcomes: Sequence[_Outcome]) -> Evaluation:
    tests = [test for _, test in study.folds]
    samples = np.concatenate(tests)
    predicted, scores, train_seconds, test_seconds = zip(*outcomes, strict=True)
    return Evaluation(
        classes=study.classes,
        samples=samples,
        folds=np.repeat(np.arange(len(tests)), [len(test) for test in tests]),
        groups=study.group_codes[samples],
        truth=study.codes[samples],
        predicted=np.concatenate(predicted),
        scores=np.concatenate(scores),
        train_size=float(np.mean([len(train) for train, _ in study.folds])),
        train_seconds=sum(train_seconds),
        test_seconds=sum(test_seconds),
    )
