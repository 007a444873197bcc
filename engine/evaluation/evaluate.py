"""Held-out predictions of classifiers on shared folds, reusing every step ahead of the one whose settings changed."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..cache import Cache, cached_property
from ..estimator import Classifier, SharedWork
from ..methods.model import Model
from ..steps import contract
from ..types import Array, Progress, no_progress
from .study import Study, make_study


class PlannedStep(NamedTuple):
    name: str
    estimator: Any
    key: str
    """Names the settings of this step and of all before it."""
    is_classifier: bool


Plan = tuple[PlannedStep, ...]


def plan(model: Any) -> Plan:
    """The steps of one of our models, or named steps as they are given. Any other classifier is a single step."""
    steps = model.steps() if isinstance(model, Model) else model
    steps = steps if isinstance(steps, dict) else {"classifier": clone(model)}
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
        interim = not getattr(steps[-1].estimator, "is_result", False)
        fitted = self.cache.compute(self.key(steps), lambda: self._fit_last(steps), interim=interim)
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
        batches, batch_guesses: in a study with batches, a number for the sample's batch, and the class that a rule
            which knows only the batch would call.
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
    batches: Array | None = None
    batch_guesses: Array | None = None

    @property
    def correct(self) -> Array:
        return self.truth == self.predicted

    @cached_property
    def weights(self) -> Array:
        """Each prediction's share of the balanced accuracy. All are zero where class and batch coincide.

        Within a batch the classes weigh the same, so a rule that knows only the batch scores chance. The batches weigh
        by the precision of their figures, and one that holds a single class has none.
        """
        if self.batches is None:
            return self.chance / np.bincount(self.truth)[self.truth]
        counts, shares = self._batch_table
        return (shares / np.maximum(np.count_nonzero(counts, axis=1), 1))[self.batches] / counts[
            self.batches, self.truth
        ]

    @cached_property
    def _batch_table(self) -> tuple[Array, Array]:
        """The predictions in each batch and class, and each batch's share of the balanced accuracy."""
        assert self.batches is not None
        counts = np.zeros((self.batches.max() + 1, len(self.classes)))
        np.add.at(counts, (self.batches, self.truth), 1)
        present = np.count_nonzero(counts, axis=1)
        precision = present**2 * (present > 1) / np.maximum(((counts > 0) / np.maximum(counts, 1)).sum(axis=1), 1e-12)
        return counts, precision / (precision.sum() or 1)

    @property
    def is_confounded(self) -> bool:
        """Whether no batch holds two classes, so that class and batch cannot be told apart."""
        return not self.weights.any()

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
        """The mean, over the classes tested, of the share of a class's samples that were called correctly.

        With batches it is measured within them. Where class and batch coincide there is none, so it is NaN.
        """
        if self.batches is None:
            return self.plain_accuracy
        return np.nan if self.is_confounded else min(round(float(self.weights @ self.correct), 12), 1.0)

    @property
    def plain_accuracy(self) -> float:
        """The balanced accuracy with no regard to batches."""
        return self._balanced(self.predicted)

    @property
    def batch_alone(self) -> float | None:
        """The `plain_accuracy` of a rule that knows only each sample's batch, on the same folds."""
        return None if self.batch_guesses is None else self._balanced(self.batch_guesses)

    def _balanced(self, calls: Array) -> float:
        tested, right = np.bincount(self.truth), np.bincount(self.truth, calls == self.truth)
        return float(np.mean(right[tested > 0] / tested[tested > 0]))

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing among the classes tested or, with batches, among those of the batch."""
        if self.batches is None or self.is_confounded:
            return 1 / len(np.unique(self.truth))
        counts, shares = self._batch_table
        return round(float(shares @ (1 / np.maximum(np.count_nonzero(counts, axis=1), 1))), 12)

    @property
    def errors(self) -> int:
        return int((~self.correct).sum())


class _Outcome(NamedTuple):
    predicted: Array
    scores: Array
    train_seconds: float
    test_seconds: float


def evaluate(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    cv: Any = 5,
    *,
    groups: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    cache: Cache | None = None,
) -> Evaluation:
    """Refit a scikit-learn classifier on each training fold and call the others. See `make_study` for the folds."""
    return evaluate_all([model], make_study(X, y, cv, groups=groups, batch=batch), cache=cache)[0]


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


def in_parallel(function: Callable[[Any], Any], tasks: Iterable[Any], n_jobs: int) -> Iterator[Any]:
    """`function` of each task, in order and as soon as it is ready, through joblib's current backend."""
    if n_jobs == 1:
        return map(function, tasks)
    return Parallel(n_jobs, return_as="generator")(delayed(function)(task) for task in tasks)


def _run_folds(plans: list[Plan], study: Study, cache: Cache, n_jobs: int, progress: Progress) -> Iterator[Any]:
    here: dict[str, Any] = {"cache": cache, "progress": progress} if n_jobs == 1 else {}  # neither suits a worker
    for done, outcomes in enumerate(
        in_parallel(partial(_run_fold, plans, study, **here), range(len(study.folds)), n_jobs), 1
    ):
        progress(done / len(study.folds))
        yield outcomes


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
        batches=None if study.batch_codes is None else study.batch_codes[samples],
        batch_guesses=None if study.batch_codes is None else np.concatenate(study.batch_guesses),
    )
