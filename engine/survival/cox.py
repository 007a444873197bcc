"""Kaplan-Meier curves, the log-rank test and Cox regression, with strata and Efron's rule for tied times.

Patients are on the first axis of every array. A further axis holds many models, which are fitted at once: one for each
gene, or for each shuffle of a permutation test.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from ..types import Array

Z_95 = float(special.ndtri(0.975))
_MOST_STEPS, _TOLERANCE = 25, 1e-9
_LOWEST_SCORE = -30  # below the highest; a sum of hazards further apart than that loses the small ones


class Baseline(NamedTuple):
    """The times of the events, in order, and the cumulative hazard at each of a patient who scores zero."""

    times: Array
    hazard: Array

    def survival(self, scores: Array, time: float) -> Array:
        """The chance that patients with these scores are free of the event at this time."""
        return np.exp(-np.r_[0, self.hazard][self.times.searchsorted(time, "right")] * np.exp(scores))


class RiskSets:
    """For each event, the patients of its stratum who were still at risk. Of k tied events, the jth sees j/k fewer."""

    def __init__(self, time: Array, event: Array, strata: Array | None = None) -> None:
        self.time, self.event = time, event.astype(bool)
        self.strata = np.zeros(len(time), int) if strata is None else strata
        self._order = np.lexsort((self.event, -time, self.strata))
        ranks = np.unique(-time, return_inverse=True)[1]
        keys = (2 * (self.strata * len(time) + ranks) + self.event)[self._order]
        places = np.flatnonzero(self.event[self._order])
        self.events = self._order[places]
        start = self.strata[self._order].searchsorted(self.strata[self.events])
        tie, end = keys.searchsorted(keys[places]), keys.searchsorted(keys[places], "right")
        gone = (places - tie) / (end - tie)
        entries = np.r_[-np.ones(len(gone)), gone, 1 - gone], (np.tile(np.arange(len(gone)), 3), np.r_[start, tie, end])
        self._spans = sparse.csr_array(entries, (len(gone), len(time) + 1))

    def sums(self, values: Array) -> Array:
        """The sum of `values` over each event's risk set."""
        running = np.zeros((len(values) + 1, values[0].size))
        np.cumsum(values.reshape(len(values), -1)[self._order], axis=0, out=running[1:])
        return (self._spans @ running).reshape(len(self.events), *values.shape[1:])

    def weigh(self, scores: Array) -> tuple[Array, Array, Array]:
        """Under these log hazards: the hazards, each risk set's total, and each patient's expected events."""
        hazards = np.exp(np.maximum(scores - scores.max(axis=0), _LOWEST_SCORE))
        totals = np.maximum(self.sums(hazards), hazards[self.events] / len(hazards))
        exposure = np.empty_like(hazards)
        exposure[self._order] = np.cumsum((self._spans.T @ (1 / totals))[:0:-1], axis=0)[::-1]
        return hazards, totals, hazards * exposure

    def take(self, rows: Array) -> "RiskSets":
        return RiskSets(self.time[rows], self.event[rows], self.strata[rows])

    def residuals(self, scores: Array) -> Array:
        """The martingale residuals of one model: each patient's observed events less the expected."""
        return self.event - self.weigh(scores)[2]

    def baseline(self, scores: Array) -> Baseline:
        """That of all the strata together, since a new patient is of none."""
        pooled = RiskSets(self.time, self.event)
        return Baseline(self.time[pooled.events][::-1], np.cumsum(1 / pooled.sums(np.exp(scores))[::-1]))


class CoxFits(NamedTuple):
    """Coefficients and their standard errors, models × variables, and each model's log partial likelihood."""

    coefficients: Array
    errors: Array
    log_likelihoods: Array


def fit_cox(X: Array, sets: RiskSets, start: Array | None = None, tolerance: float = _TOLERANCE) -> CoxFits:
    """Cox models of patients × models × variables, by Newton's method. A step that loses likelihood is halved."""
    X = X - X.mean(axis=0)
    models, count = X.shape[1:]
    best = CoxFits(np.zeros((models, count)), np.full((models, count), np.nan), np.full(models, -np.inf))
    step, active = best.coefficients + (0 if start is None else start), np.arange(models)
    for _ in range(_MOST_STEPS):
        trial = best.coefficients[active] + step[active]
        likelihoods, gradient, information = _derivatives(X[:, active], trial, sets)
        covariance = np.linalg.inv(information + 1e-12 * np.eye(count))
        gained = likelihoods >= best.log_likelihoods[active] - 1e-10
        errors = np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
        for kept, new in zip(best, (trial, errors, likelihoods), strict=True):
            kept[active[gained]] = new[gained]
        step[active] = np.where(gained[:, None], np.matvec(covariance, gradient), step[active] / 2)
        active = active[~gained | (np.vecdot(step[active], gradient) > tolerance**2)]
        if not active.size:
            break
    return best


def _derivatives(X: Array, coefficients: Array, sets: RiskSets) -> tuple[Array, Array, Array]:
    hazards, totals, expected = sets.weigh(np.einsum("nbi,bi->nb", X, coefficients))
    means = (sets.sums(hazards[..., None] * X) / totals[..., None]).transpose(1, 0, 2)
    information = (expected[..., None] * X).transpose(1, 2, 0) @ X.transpose(1, 0, 2) - means.mT @ means
    gradient = X[sets.events].sum(axis=0) - means.sum(axis=1)
    return np.log(hazards[sets.events] / totals).sum(axis=0), gradient, information


def cox_table(variables: pd.DataFrame, sets: RiskSets) -> pd.DataFrame:
    """Each variable's hazard ratio in one model of them all, with its 95% interval and Wald's p."""
    fit = fit_cox(variables.to_numpy(float)[:, None], sets)
    logs, errors = fit.coefficients[0], fit.errors[0]
    ratios = np.exp(np.clip([logs, logs - Z_95 * errors, logs + Z_95 * errors], -700, 700))
    columns = dict(zip(("Hazard ratio", "95% low", "95% high"), ratios, strict=True))
    table = pd.DataFrame(columns | {"p": 2 * special.ndtr(-np.abs(logs / errors))}, variables.columns)
    return table.mask(
        pd.Series(errors * variables.std().to_numpy() > 100, table.index) | (variables.std() == 0), axis=0
    )


def cox_by_gene(logs: Array, sets: RiskSets, covariates: Array) -> pd.DataFrame:
    """A model of each gene beside the covariates: its log hazard ratio per SD, and the likelihood-ratio test's p.

    The score test would be quicker, but one extreme value in an early event is enough to make it significant.
    """
    logs = (logs - logs.mean(axis=0)) / np.where(np.ptp(logs, axis=0) > 0, logs.std(axis=0), np.inf)
    null = fit_cox(covariates[:, None], sets)
    others = np.broadcast_to(covariates[:, None], (*logs.shape, covariates.shape[1]))
    fits = fit_cox(np.concatenate([logs[..., None], others], axis=2), sets, np.r_[0, null.coefficients[0]], 1e-3)
    p = special.chdtrc(1, 2 * np.maximum(fits.log_likelihoods - null.log_likelihoods, 0))
    table = pd.DataFrame({"log_ratio": fits.coefficients[:, 0], "p": p})
    return table.mask(pd.Series(fits.errors[:, 0] > 100), axis=0)


def kaplan_meier(time: Array, event: Array) -> pd.DataFrame:
    """By distinct time: `at_risk`, `events`, `censored`, and `survival` with Greenwood's interval on the log scale."""
    times, codes, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events, at_risk = np.bincount(codes, event).astype(int), leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - events / at_risk)
    margin = np.exp(Z_95 * np.sqrt(np.cumsum(events / at_risk / np.where(survival > 0, at_risk - events, np.nan))))
    counts = {"at_risk": at_risk, "events": events, "censored": leaving - events}
    curve = {"survival": survival, "low": survival / margin, "high": np.minimum(survival * margin, 1)}
    return pd.DataFrame(counts | curve, pd.Index(times, name="time"))


def survival_at(curve: pd.DataFrame, time: float) -> tuple[float, float, float]:
    """A curve's height and interval. They are unknown beyond its last patient, unless it has fallen to zero."""
    passed = curve.loc[:time, ["survival", "low", "high"]]
    if time > curve.index[-1] and passed["survival"].iloc[-1] > 0:
        return np.nan, np.nan, np.nan
    return tuple(passed.iloc[-1]) if len(passed) else (1.0, 1.0, 1.0)


def log_rank(groups: Array, sets: RiskSets) -> tuple[float, float]:
    """The chi-squared statistic and its p."""
    members = (groups[:, None] == np.unique(groups)).astype(float)
    moments = np.column_stack([sets.strata, sets.time])[sets.events]
    _, first, tied = np.unique(moments, axis=0, return_index=True, return_counts=True)
    counts = sets.sums(members)[first]  # the first of tied events sees the whole risk set
    at_risk = counts.sum(axis=1)
    shares, weights = counts / at_risk[:, None], tied * (at_risk - tied) / np.maximum(at_risk - 1, 1)
    excess = members[sets.events].sum(axis=0) - tied @ shares
    inverse, freedom = linalg.pinvh(np.diag(weights @ shares) - shares.T * weights @ shares, 1e-9, return_rank=True)
    statistic = float(excess @ inverse @ excess)
    return statistic, float(special.chdtrc(freedom, statistic)) if freedom else 1.0


def as_variables(table: pd.DataFrame) -> pd.DataFrame:
    """Annotations as a model's columns: numbers as they are, and an indicator for each level but the first."""
    columns = {}
    for name, column in table.items():
        if column.dtype.kind == "f":
            columns[str(name)] = column
            continue
        first, *others = pd.Categorical(column).remove_unused_categories().categories.tolist() or [""]
        for level in others:
            columns[f"{name}: {level} against {first}"] = (column == level).astype(float).where(column.notna())
    return pd.DataFrame(columns, table.index)
