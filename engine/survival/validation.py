"""How well a risk model does on patients that it has not seen, and whether genes add to what the clinic knows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from ..cache import Cache, cached_property
from ..core.annotations import as_text
from ..core.expression import ExpressionData
from ..design.design import Design
from ..design.duplicates import inseparable
from ..design.follow_up import comparable_pairs
from ..design.name_parts import annotation
from ..design.outcome import Fold, KFolds, TimeToEvent, most_folds
from ..design.resolving import held_out_sides
from ..errors import InputError
from ..estimator import Classifier
from ..evaluation.evaluate import FoldFitter, PlannedStep
from ..evaluation.study import Study
from ..steps.contract import step_key
from ..steps.pca import Decomposition
from ..steps.preprocess import Preprocessor
from ..types import Array, Progress, no_progress
from .cox import Z_95, Baseline, RiskSets, cox_table, kaplan_meier, survival_at
from .risk import FEWEST_EVENTS, Features, fit_all, fit_ridge, mean_by_patient, ridge_penalty, risk_groups, strongest

SHUFFLES = 199
_FOLD_WIDENING = 2**0.5  # folds train on each other's test patients, which can double the variance of what they give
_EVENTS_A_BIN = 10
_GENE_PRIOR = 10  # the prior SD of the log odds that the genes give; classes differ far more than hazards do


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class PatientFolds:
    """A study's folds, with the samples of each patient averaged once they are preprocessed.

    Attributes:
        patients: each sample's patient, as a number from 0.
    """

    study: Study
    patients: Array
    cache: Cache
    step: Preprocessor

    @cached_property
    def folds(self) -> list[Fold]:
        return [(np.unique(self.patients[a]), np.unique(self.patients[b])) for a, b in self.study.folds]

    @cached_property
    def first_round(self) -> int:
        """How many of the folds it takes to test each patient once."""
        tested = np.cumsum([len(test) for _, test in self.folds])
        return int(tested.searchsorted(len(np.unique(np.concatenate([test for _, test in self.folds])))) + 1)

    @property
    def batches(self) -> Array:
        return np.zeros(len(self.patients), int) if self.study.batch_codes is None else self.study.batch_codes

    @cached_property
    def _unlabelled(self) -> Study:
        return replace(self.study, y=np.zeros(len(self.patients))).with_folds(self.study.folds)

    def features(self, progress: Progress = no_progress) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each fold, the patients to train on and to test, and then their features. No outcome has a part."""
        plan = (PlannedStep("preprocess", self.step, step_key(self.step), is_classifier=False),)
        for fold, (train, test) in enumerate(self.study.folds):
            progress(fold / len(self.folds))
            fitted = FoldFitter(self._unlabelled, fold, self.cache).fit(plan)
            learned = Features.learn(fitted.train, self.batches[train])
            yield (
                *self.folds[fold],
                mean_by_patient(learned.of(fitted.train, self.batches[train]), self.patients[train]),
                mean_by_patient(learned.of(fitted.test, self.batches[test]), self.patients[test]),
            )


@dataclass(frozen=True, eq=False)
class Patients:
    """The samples that have follow-up, and the patients that they are from. Near-duplicates are of one patient.

    Attributes:
        rows, numbers, batches: each sample's place in the data, and the numbers of its patient and its batch.
        sheet, sets: the annotations of each patient's first sample, and their follow-up.
        training: the patients that may be learned from, which are all but those of a held-out test set.
        shorter: the samples that are left out because another of the same patient has longer follow-up.
    """

    rows: Array
    numbers: Array
    batches: Array
    sheet: pd.DataFrame
    sets: RiskSets
    training: Array
    shorter: pd.Index

    @classmethod
    def of(cls, data: ExpressionData, design: Design, follow_up: TimeToEvent) -> Self:
        rows = follow_up.rows
        if not follow_up.event.any():
            raise InputError(f"No sample that is analysed has both a time and an event under “{design.event}”.")
        table = pd.DataFrame({"time": follow_up.time, "event": follow_up.event, "learns": True}, rows)
        subject, batch = (annotation(data, own).iloc[rows] if own else None for own in (design.subject, design.batch))
        table["patient"] = inseparable(_single(data, rows), subject)
        table["batch"] = "" if batch is None else batch.to_numpy()
        if design.holds_out_test_set:
            learns, is_tested = (side.to_numpy()[rows] for side in held_out_sides(data, design))
            table["learns"] = learns & ~table["patient"].isin(table["patient"][is_tested])
            table = table[table["learns"] | (is_tested & design.is_single_split)]
            if not table["event"][table["learns"]].any():
                raise InputError("The training set has no event. Choose another validation in the sidebar.")
        longest = table.sort_values(["time", "event"]).groupby("patient")[["time", "event"]].transform("last")
        is_kept = (table[["time", "event"]] == longest.loc[table.index]).all(axis=1)
        kept, shorter = table[is_kept], data.samples.index[table.index[~is_kept]]
        numbers, batches = (kept[name].factorize(use_na_sentinel=False)[0] for name in ("patient", "batch"))
        first = kept.assign(batch=batches).drop_duplicates("patient")
        sets = RiskSets(*(first[name].to_numpy() for name in ("time", "event", "batch")))
        sheet, training = data.samples.iloc[first.index], np.flatnonzero(first["learns"])
        return cls(kept.index.to_numpy(), numbers, batches, sheet, sets, training, shorter)

    @property
    def is_trained_on(self) -> Array:
        """For each sample."""
        return np.isin(self.numbers, self.training)

    def means(self, values: Array) -> Array:
        """The training patients' means of their samples' values. A gene that is mostly missing is made flat."""
        gaps = np.isnan(values)
        means = np.where(gaps, 0, values).sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        filled = np.where(gaps | (gaps.mean(axis=0) > 0.5), means, values)
        return mean_by_patient(filled, self.numbers[self.is_trained_on])

    def folds(self, data: ExpressionData, design: Design, cache: Cache, step: Preprocessor) -> PatientFolds:
        """Stratified by the event. Leaving one out would leave no pair to compare, so that scheme is k-fold too."""
        events, groups = self.sets.event, None
        if design.scheme == "grouped":
            groups = as_text(self.sheet[design.column]).fillna(self.sheet.index.to_series()).to_numpy(str)
        if design.is_single_split:
            folds = [(self.training, np.setdiff1d(np.arange(len(events)), self.training))]
        else:
            count = max(min(design.folds, most_folds(events, groups), int(events.sum())), 2)
            folds = KFolds(count, design.repeats, design.seed).split(None, events, groups)
        by_sample = [(np.isin(self.numbers, a).nonzero()[0], np.isin(self.numbers, b).nonzero()[0]) for a, b in folds]
        study = Study(_single(data, self.rows), events[self.numbers], None, self.numbers, {"batch": self.batches})
        return PatientFolds(study.with_folds(by_sample), self.numbers, cache, step)


def _single(data: ExpressionData, rows: Array) -> Array:
    """In single precision, by rows, to spare a copy in double precision."""
    values = data.values.to_numpy()
    return np.stack([values[row].astype(np.float32) for row in rows])


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores that each fold's model gave its test patients, under the true follow-up and under shuffles of it.

    Curves are those of the first round of folds, so that each patient is in them once.

    Attributes:
        sets: the follow-up of the patients of that round, in the order of `patients`.
        scores, usual_scores: for each of its folds, patients × (1 + shuffles), of the test and the training patients.
        baselines: for each of its folds, that of the training patients.
    """

    c_index: Estimate
    patients: Array
    sets: RiskSets
    scores: list[Array]
    usual_scores: list[Array]
    baselines: list[Baseline]

    def groups(self, count: int) -> Array:
        """Patients × (1 + shuffles). Each fold has its own cut-offs, since each has its own scale."""
        return np.concatenate([risk_groups(*own, count) for own in zip(self.scores, self.usual_scores, strict=True)])

    def hazard_ratio(self, count: int) -> Estimate:
        return hazard_ratio(self.groups(count)[:, 0], count, self.sets, folded=len(self.scores) > 1)

    def p_value(self, count: int) -> float:
        """The share of shuffles in which the log-rank statistic for trend is as high (Simon et al. 2011)."""
        groups = self.groups(count) - self.groups(count).mean(axis=0)
        trends = self.sets.residuals(np.zeros(len(groups))) @ groups / np.maximum(np.linalg.norm(groups, axis=0), 1e-9)
        return float(np.mean(trends >= trends[0] - 1e-9))

    def survival(self, time: float) -> Array:
        """Each patient's predicted chance of being free of the event at this time."""
        own = zip(self.scores, self.baselines, strict=True)
        return np.concatenate([baseline.survival(scores[:, 0], time) for scores, baseline in own])


def hold_out(folds: PatientFolds, sets: RiskSets, genes: int = 0, progress: Progress = no_progress) -> HeldOut:
    """Validate the risk model, and repeat all of it with the patients shuffled within each fold and batch."""
    first = folds.folds[: folds.first_round]
    cells = sets.strata * (len(first) + 1)
    for fold, (_, test) in enumerate(first, 1):
        cells[test] += fold
    random, orders = np.random.default_rng(0), np.tile(np.arange(len(cells))[:, None], 1 + SHUFFLES)
    for cell in np.unique(cells):
        orders[cells == cell, 1:] = random.permuted(orders[cells == cell, 1:], axis=0)
    scores, usual, baselines = [], [], []
    for fold, (train, test, known, new) in enumerate(folds.features(progress)):
        own = orders if fold < len(first) else np.arange(len(cells))[:, None]
        fits = fit_ridge(known, _training_sets(sets, train), genes, train.searchsorted(own[train]))
        scores.append(np.take_along_axis(fits.scores(new), test.searchsorted(own[test]), 0))
        usual.append(fits.usual_scores)
        baselines.append(sets.take(train).baseline(fits.usual_scores[:, 0]))
    c = c_index(sets, [test for _, test in folds.folds], [own[:, 0] for own in scores])
    patients = np.concatenate([test for _, test in first])
    return HeldOut(c, patients, sets.take(patients), scores[: len(first)], usual[: len(first)], baselines[: len(first)])


def c_index_by_size(folds: PatientFolds, sets: RiskSets, sizes: list[int], progress: Progress) -> list[Estimate]:
    """The held-out C-index with each number of genes."""
    scores = [
        [fit_ridge(known, _training_sets(sets, train), size).scores(new)[:, 0] for size in sizes]
        for train, _, known, new in folds.features(progress)
    ]
    return [c_index(sets, [test for _, test in folds.folds], list(own)) for own in zip(*scores, strict=True)]


def _training_sets(sets: RiskSets, train: Array) -> RiskSets:
    if (events := sets.event[train].sum()) < FEWEST_EVENTS:
        raise InputError(f"A risk model needs {FEWEST_EVENTS} events to learn from, and a training set has {events}.")
    return sets.take(train)


def c_index(sets: RiskSets, tests: list[Array], scores: list[Array]) -> Estimate:
    """Harrell's C over the pairs that share a batch and one of the `tests`, with the jackknife's interval."""
    pairs, wins = [], []
    for test, own in zip(tests, scores, strict=True):
        first, second = comparable_pairs(sets.time[test], sets.event[test], sets.strata[test])
        pairs.append(test[[first, second]])
        wins.append((np.sign(own[first] - own[second]) + 1) / 2)
    if not (won := np.concatenate(wins)).size:
        raise InputError(
            "No held-out patient with an event can be compared with another. Choose fewer folds or batches."
        )
    influence = np.bincount(np.hstack(pairs).ravel(), np.tile(won - won.mean(), 2)) / won.size
    events = len(np.unique(np.hstack(pairs)[0]))
    error = max(float(np.linalg.norm(influence)), 0.5 / events)  # a few pairs that all agree prove little
    margin = Z_95 * error * (_FOLD_WIDENING if len(tests) > 1 else 1)
    return Estimate(*np.clip(won.mean() + np.array([0, -margin, margin]), 0, 1).tolist())


def hazard_ratio(groups: Array, count: int, sets: RiskSets, *, folded: bool = False) -> Estimate:
    """Of the last of `count` groups against the first; NaN if either has no event."""
    ends = np.flatnonzero((groups == 0) | (groups == count - 1))
    if len(np.unique(groups[ends][sets.event[ends]])) < 2:
        return Estimate(np.nan, np.nan, np.nan)
    ratio, low, *_ = cox_table(pd.DataFrame(groups[ends] > 0, dtype=float), sets.take(ends)).iloc[0]
    margin = (ratio / low) ** (_FOLD_WIDENING if folded else 1)
    return Estimate(ratio, ratio / margin, ratio * margin)


def calibration(predicted: Array, sets: RiskSets, time: float) -> pd.DataFrame:
    """Patients in up to five bins by predicted survival at this time, beside Kaplan and Meier's estimate of it."""
    count = np.clip(sets.event[sets.time <= time].sum() // _EVENTS_A_BIN, 2, 5)
    rows = [
        (len(own), predicted[own].mean(), *survival_at(kaplan_meier(sets.time[own], sets.event[own]), time))
        for own in np.array_split(np.argsort(predicted, kind="stable"), count)
    ]
    return pd.DataFrame(rows, columns=["Patients", "Predicted", "Observed", "95% low", "95% high"])


def compare_with_clinic(
    folds: PatientFolds, sets: RiskSets, clinical: Array, genes: int = 0, progress: Progress = no_progress
) -> tuple[Estimate, Estimate]:
    """The C-index of the `clinical` variables, patients × variables, alone and beside the risk model's genes."""
    alone, both = [], []
    for train, test, known, new in folds.features(progress):
        own, unshuffled = _training_sets(sets, train), np.arange(len(train))[:, None]
        traits, new_traits = _standardised(clinical[train], clinical[train], clinical[test])
        alone.append(fit_all(traits, 1, own, unshuffled).scores(new_traits)[:, 0])
        if genes and (chosen := fit_ridge(known, own, genes).columns) is not None:
            known, new = known[:, chosen[0]], new[:, chosen[0]]
        unit = ridge_penalty(known) ** 0.5
        fits = fit_all(np.hstack([traits, known / unit]), 1, own, unshuffled)
        both.append(fits.scores(np.hstack([new_traits, new / unit]))[:, 0])
    tests = [test for _, test in folds.folds]
    return c_index(sets, tests, alone), c_index(sets, tests, both)


def clinical_residuals(clinical: Array, outcome: RiskSets | Array) -> Array:
    """What a model of the clinical variables leaves unexplained of the follow-up or of each class, by patient."""
    (traits,) = _standardised(clinical, clinical)
    if isinstance(outcome, RiskSets):
        fits = fit_all(traits, 1, outcome, np.arange(len(traits))[:, None])
        return outcome.residuals(fits.scores(traits)[:, 0].astype(float))[:, None]
    model = LogisticRegression(C=100, max_iter=1000).fit(traits, outcome)
    return (outcome[:, None] == model.classes_) - model.predict_proba(traits)


def added_value_p(
    folds: PatientFolds, clinical: Array, residuals: Array, genes: int = 0, progress: Progress = no_progress
) -> float:
    """The p-value of the claim that the genes tell nothing about the outcome that the clinical variables do not.

    In each fold, the genes are cleared of what the clinical variables explain, and weighted by how they go with the
    training patients' `residuals`. The statistic is how well that score goes with the test patients' residuals. It is
    compared with the same for residuals whose signs are flipped at random, a subject's together. A Cox test of held-out
    scores would be too liberal (Höfling and Tibshirani 2008), and shuffling would part genes from what they go with.
    """
    subjects = np.zeros(len(residuals), int)
    subjects[folds.patients] = folds.study.group_codes
    flips = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (1 + SHUFFLES, subjects.max() + 1))
    signs = flips[:, subjects]
    signs[0] = 1
    statistics = np.zeros(len(signs))
    for train, test, known, new in islice(folds.features(progress), folds.first_round):
        traits, new_traits = (
            np.column_stack([own, np.ones(len(own), own.dtype)])
            for own in _standardised(clinical[train], clinical[train], clinical[test])
        )
        effects = np.linalg.pinv(traits, 1e-5) @ known
        known, new = known - traits @ effects, new - new_traits @ effects
        for column in residuals.T.astype(np.float32):
            weights, held_out = signs[:, train] * column[train] @ known, signs[:, test] * column[test] @ new
            products = weights * held_out
            if 0 < genes < known.shape[1]:
                products = np.take_along_axis(products, strongest(weights, genes), 1)
            statistics += products.sum(axis=1)
    return float(np.mean(statistics >= statistics[0]))


def _standardised(training: Array, *tables: Array) -> list[Array]:
    """Clinical variables in the training patients' SDs from their mean, which also stands in for what is missing."""
    known = pd.DataFrame(training)
    centres, sds = known.mean().to_numpy(), known.std().replace(0, np.nan).to_numpy()
    return [np.nan_to_num((table - centres) / sds).astype(np.float32) for table in tables]


class ClinicalClassifier(Classifier):
    """Logistic regression on clinical variables, on ridge-penalised genes, or on both: one model for a fair contest."""

    uses_roles = ("clinical",)
    _dtype = np.float32
    _allows_missing = True

    def __init__(self, *, clinic: bool = True, genes: bool = True, scale: str = "auto") -> None:
        self.clinic = clinic
        self.genes = genes
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike, *, clinical: Array) -> Self:
        values, codes = self._check_labelled(X, y)
        self.clinical_ = clinical
        if self.genes:
            self.preprocessor_ = Preprocessor(scale=self.scale)
            known = self.preprocessor_.fit_transform(values, codes)
            self.axes_ = Decomposition(known).eigengenes.T * _GENE_PRIOR / ridge_penalty(known) ** 0.5
        self.model_ = LogisticRegression(class_weight="balanced", max_iter=1000).fit(
            self._joined(values, clinical), codes
        )
        return self

    def _joined(self, values: Array, clinical: Array) -> Array:
        genes = [self.preprocessor_.transform(values) @ self.axes_] if self.genes else []
        return np.hstack(genes + _standardised(self.clinical_, clinical) * self.clinic)

    def _scores(self, X: Array, **roles: Any) -> Array:
        return self.model_.predict_proba(self._joined(X, roles["clinical"]))
