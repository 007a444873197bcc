"""How far a balanced accuracy can be trusted: its interval, and tests against another method and against chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..cache import Cache
from ..errors import InputError
from ..estimator import check_count
from ..types import Array, Progress, no_progress
from ..wording import listing
from .evaluate import Evaluation, evaluate_all, in_parallel, plan
from .measures import roc_area, sample_means
from .study import Study

LEVEL = 0.05
_Z = float(special.ndtri(0.975))
_TIE = 1e-12
_FEW_DISAGREEMENTS = 12  # on so few, the t distribution could promise more than the exact test allows


def interval(evaluation: Evaluation) -> tuple[float, float]:
    """A 95% interval for the balanced accuracy.

    The predictions of one class in one group count as one observation, so neither repeats nor replicates narrow it, and
    unequal classes count for less (Kish's effective size). A single held-out split gets the Clopper-Pearson interval.
    Folds train on each other's test samples, which correlates their errors, so they get Wilson's on half the count.
    """
    if evaluation.is_confounded:
        return np.nan, np.nan
    cells = evaluation.groups * len(evaluation.classes) + evaluation.truth
    n = 1 / np.square(np.bincount(cells, evaluation.weights)).sum()
    return share_interval(evaluation.balanced_accuracy, n, folded=bool(evaluation.folds.any()))


def share_interval(share: float, count: float, *, folded: bool) -> tuple[float, float]:
    """That interval for any share of an effective `count` of samples, which were tested in folds or in one split."""
    p, n = share, count
    if folded:
        k = _Z**2 / (n / 2)
        low, high = (p + k / 2 + np.array([-1, 1]) * np.sqrt(k * p * (1 - p) + k**2 / 4)) / (1 + k)
    else:
        low, high = special.betaincinv([n * p, n * p + 1], [n * (1 - p) + 1, n * (1 - p)], [0.025, 0.975])
    return float(low) if p > 0 else 0.0, float(high) if p < 1 else 1.0


def paired_test(a: Evaluation, b: Evaluation) -> float:
    """The two-sided p-value for equal balanced accuracy of two methods on the same folds.

    It is McNemar's test, weighted as the accuracy is and with a group's samples together; exact for a single split.
    Folds train on each other's test samples, which correlates their errors, so there the variance is widened.
    """
    if not all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ("samples", "folds", "truth")):
        raise InputError("A paired test needs two evaluations on the same samples and folds.")
    if a.is_confounded:
        return np.nan
    gains = a.weights * (a.correct.astype(float) - b.correct)
    if abs(gains.sum()) < _TIE:
        return 1.0
    by_group = np.bincount(a.groups, gains)
    if not a.folds.any():
        return _sign_flip_test(by_group)
    variance = by_group @ by_group + _shared_variance(a, b, gains)
    p_value = float(2 * special.stdtr(max(len(np.unique(a.groups)) - 1, 1), -abs(gains.sum()) / np.sqrt(variance)))
    return max(p_value, _sign_flip_test(by_group)) if np.count_nonzero(by_group) <= _FEW_DISAGREEMENTS else p_value


def _shared_variance(a: Evaluation, b: Evaluation, gains: Array) -> float:
    """What sharing training samples adds to McNemar's variance, as calibrated in `benchmarks/simulation.py`.

    Near chance, noise in the training samples decides the calls, and five folds add four fifths; far above it,
    they add little. More folds add more, as their models are more alike. Repeats do not average it away.
    """
    repeats = len(gains) / len(np.unique(a.samples))
    folds = (a.folds.max() + 1) / repeats
    one_repeat = (
        repeats * np.square(np.bincount(pd.factorize(a.folds * (a.groups.max() + 1) + a.groups)[0], gains)).sum()
    )
    noise = (1 - (a.balanced_accuracy + b.balanced_accuracy) / 2) / max(1 - a.chance, _TIE)
    return float(one_repeat * min(noise, 0.8) * (1 + 1.25 * np.log(max(folds / 5, 1))))


def _sign_flip_test(gains: Array) -> float:
    """The chance of a sum so far from zero if each gain were as likely to have the other sign."""
    steps = np.rint(gains / np.abs(gains).max() * 120).astype(int)  # on a grid, the distribution is a convolution
    chances = np.ones(1)
    for step in np.abs(steps[steps != 0]):
        chances = (np.pad(chances, (0, step)) + np.pad(chances, (step, 0))) / 2
    sums = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(float(chances[np.abs(sums) >= abs(steps.sum())].sum()), 1.0)


def pairwise_p(evaluations: Mapping[str, Evaluation]) -> pd.DataFrame:
    """`paired_test` of every pair, with Holm's correction, as a symmetric table with 1 on the diagonal."""
    p = _holm([paired_test(a, b) for a, b in combinations(evaluations.values(), 2)])
    table = np.ones((len(evaluations),) * 2)
    rows, columns = np.triu_indices(len(table), 1)
    table[rows, columns] = table[columns, rows] = p
    return pd.DataFrame(table, index=list(evaluations), columns=list(evaluations))


def p_against(best: str, evaluations: Mapping[str, Evaluation]) -> pd.Series:
    """`paired_test` of each other method against the one named, with Holm's correction for just those comparisons."""
    others = [name for name in evaluations if name != best]
    return pd.Series(_holm([paired_test(evaluations[best], evaluations[name]) for name in others]), others)


def _holm(p_values: list[float]) -> Array:
    p = np.array(p_values, float)
    order = p.argsort()
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return p


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The balanced accuracy with the true labels, with each shuffle of them, and the share that is at least as high."""

    observed: float
    null: Array
    p_value: float


def permutation_test(
    model: Any,
    study: Study,
    *,
    permutations: int = 200,
    seed: int = 0,
    cache: Cache | None = None,
    n_jobs: int = 1,
    progress: Progress = no_progress,
) -> PermutationTest:
    """Test against chance, by redrawing the folds and refitting every step under shuffled labels.

    A cache keeps each shuffle's result, so a test that was stopped, or a longer one, carries on from there. With
    `n_jobs`, joblib spreads the shuffles over its workers, and the numbers stay the same.
    """
    check_count("permutations", permutations)
    cache = cache or Cache()
    (true,) = evaluate_all([model], study, cache=cache)
    if true.is_confounded:
        raise InputError("No batch holds two classes, so there are no labels to shuffle within batches.")
    key = "shuffles", cache.limit and study.digest, repr(study.splitter), plan(model)[-1].key, seed
    done = [*(cache.get(key) or ())]
    todo = shuffled_labels(study, permutations, seed)[len(done) :]
    try:
        for accuracy in in_parallel(partial(_balanced_accuracy, model, study), todo, n_jobs):
            done.append(accuracy)
            progress(len(done) / permutations)
    finally:
        cache.put(key, tuple(done))
    null, observed = np.array(done[:permutations]), true.balanced_accuracy
    return PermutationTest(observed, null, float((1 + (null > observed - _TIE).sum()) / (1 + permutations)))


def _balanced_accuracy(model: Any, study: Study, labels: Array) -> float:
    (result,) = evaluate_all([model], study.with_labels(labels))
    return result.chance if result.is_confounded else result.balanced_accuracy  # a shuffle can leave a test set so


def shuffled_labels(study: Study, count: int, seed: int = 0) -> list[Array]:
    """Labellings that are as likely as the true one if the values say nothing about the class.

    Groups of one class exchange their labels whole. A group of several classes has its labels shuffled within it. No
    label leaves its batch.
    """
    rng, groups = np.random.default_rng(seed), study.group_codes
    first = np.unique(groups, return_index=True)[1]
    mixed = np.isin(groups, groups[study.codes != study.codes[first][groups]])
    leaders = np.where(mixed, np.arange(len(groups)), first[groups])
    units, unit_of = np.unique(leaders, return_inverse=True)
    blocks = np.where(mixed, -1 - groups, _fixed_parts(study))[units]
    if study.batch_codes is not None:
        batches = pd.Series(study.batch_codes).groupby(unit_of).agg(frozenset).factorize()[0]
        blocks = blocks * (batches.max() + 1) + batches
    labellings = []
    for _ in range(count):
        donors = np.empty_like(units)
        donors[blocks.argsort(kind="stable")] = units[np.lexsort((rng.random(len(units)), blocks))]
        labellings.append(study.y[donors][unit_of])
    return labellings


def _fixed_parts(study: Study) -> Array:
    """A number for each part of the samples that has to keep its class counts, because its fold cannot be redrawn."""
    parts = np.zeros(len(study.y), int)
    redrawn = study.with_labels(np.random.default_rng(0).permutation(study.y)).folds
    fixed = all(np.array_equal(a[1], b[1]) for a, b in zip(study.folds, redrawn, strict=False))
    if fixed and (len(study.folds) == 1 or all(np.ptp(study.codes[test]) for _, test in study.folds)):
        for number, (train, test) in enumerate(study.folds):
            parts[train], parts[test] = np.maximum(parts[train], 1), number + 2
    return parts


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Methods, best first.

    Attributes:
        table: a row of figures for each method.
        p_values: the paired test of each two methods, with Holm's correction for all the pairs.
        error_rates: samples tested × methods: how often the sample was called wrongly. The index is the study's row.
        against_best: the paired test of each other method against the best, with Holm's correction for just those.
        is_confounded: whether class and batch coincide, so that the ranking means nothing.
    """

    table: pd.DataFrame
    p_values: pd.DataFrame
    error_rates: pd.DataFrame
    chance: float
    against_best: pd.Series
    is_confounded: bool = False

    @property
    def best(self) -> str:
        return str(self.table.index[0])

    @property
    def always_wrong(self) -> pd.Index:
        """The samples that every method calls wrongly more often than not."""
        return self.error_rates.index[(self.error_rates > 0.5).all(axis=1)]

    @property
    def verdict(self) -> str:
        """One sentence on which methods cannot be told apart from the best."""
        if self.is_confounded:
            return "No batch holds two classes, so class and batch cannot be told apart, and no method can be ranked."
        others = self.against_best
        tied, beaten = list(others.index[~(others < LEVEL)]), list(others.index[others < LEVEL])
        level = (self.table["Balanced accuracy"] == self.table["Balanced accuracy"].iloc[0]).sum() > 1
        lead = f"{self.best} {'shares the top score' if level else 'scores highest'}"
        if not beaten:
            return f"{lead}; a paired test cannot tell any other method apart from it."
        if not tied:
            return f"{lead}, and a paired test sets it apart from every other method."
        if len(tied) < len(beaten):
            return f"{lead}; a paired test puts every other method behind it except {_named(tied)}."
        return f"{lead}; a paired test puts {_named(beaten)} behind it, and cannot tell the others apart from it."


def _named(methods: list[str]) -> str:
    return listing(methods, len(methods), quoted=False)


def leaderboard(evaluations: Mapping[str, Evaluation]) -> Leaderboard:
    """Rank named evaluations of one study by balanced accuracy. Ties keep their order."""
    ranked = dict(sorted(evaluations.items(), key=lambda item: -np.nan_to_num(item[1].balanced_accuracy)))
    table = pd.DataFrame(
        [
            (e.balanced_accuracy, *interval(e), e.accuracy, roc_area(e), e.train_seconds + e.test_seconds)
            for e in ranked.values()
        ],
        index=pd.Index(ranked, name="Method"),
        columns=["Balanced accuracy", "95% low", "95% high", "Accuracy", "ROC area", "Seconds"],
    )
    best, first = next(iter(ranked.items()))
    if first.batches is not None:
        table.insert(3, "Ignoring batches", [e.plain_accuracy for e in ranked.values()])
    errors = sample_means(first, np.column_stack([~e.correct for e in ranked.values()]))
    return Leaderboard(
        table,
        pairwise_p(ranked),
        errors.set_axis(table.index, axis=1),
        first.chance,
        p_against(best, ranked),
        first.is_confounded,
    )
