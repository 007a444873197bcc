"""The risk model: a ridge-penalised Cox model with nothing to tune, on all the genes or on the best few."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..core.expression import ExpressionData
from ..core.shared_genes import values_for_genes
from ..design.follow_up import concordance, event_choices, read_event, read_time
from ..errors import InputError
from ..estimator import check_count, class_means
from ..steps.preprocess import Preprocessor
from ..types import Array
from ..wording import counted, listing
from .cox import Baseline, RiskSets

FEWEST_EVENTS, FEWEST_ALIGNED = 3, 6
WHOLE_WEIGHT = 0.9
_LEAST_WEIGHT, _MANY_GENES = 0.5, 100
"""New samples need genes with this share of a model's weight, or else so many that they stand in for the rest."""
GROUP_NAMES = {
    2: ("Low risk", "High risk"),
    3: ("Low risk", "Medium risk", "High risk"),
    4: ("Lowest risk", "Lower risk", "Higher risk", "Highest risk"),
}
_PANEL_SHRINKAGE, _GENES_COMPARED = 20, 500
_MOST_STEPS, _TOLERANCE = 100, 1e-2
_LONGEST_MOVE = 3  # of a log hazard in one step; the curvature does not hold further off


class Features(NamedTuple):
    """Preprocessed genes as the model sees them: centred in each batch, and limited to one SD either way.

    The limit keeps a few extreme tumours from deciding a gene's weight. It is worth half a point of the C-index.
    """

    batch_means: Array
    sds: Array
    offsets: Array

    @classmethod
    def learn(cls, values: Array, batches: Array) -> Self:
        """The last row of `batch_means` is zero, and serves for a batch that training did not have."""
        seen, codes = np.unique(batches, return_inverse=True)
        means = np.zeros((batches.max() + 2, values.shape[1]), values.dtype)
        means[seen] = class_means(values, codes)
        centred = values - means[batches]
        sds = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
        return cls(means, sds, centred.clip(-sds, sds, out=centred).mean(axis=0))

    def of(self, values: Array, batches: Array) -> Array:
        centred = values - self.batch_means[np.minimum(batches, len(self.batch_means) - 1)]
        return np.subtract(centred.clip(-self.sds, self.sds, out=centred), self.offsets, out=centred)


class RidgeFits(NamedTuple):
    """For each model, the `weights` of its `columns` (None for all), and the scores to expect of new patients."""

    columns: Array | None
    weights: Array
    usual_scores: Array

    def scores(self, features: Array) -> Array:
        """Patients × models."""
        if self.columns is None:
            return features @ self.weights.T
        return np.einsum("nbi,bi->nb", features[:, self.columns], self.weights)


def strongest(covariances: Array, count: int) -> Array:
    """The `count` columns that are furthest from zero in each row."""
    return np.sort(np.argpartition(-np.abs(covariances), count - 1, axis=1)[:, :count], axis=1)


def ridge_penalty(features: Array) -> Array:
    """The patients' mean squared length, which gives their scores a prior variance of 1.

    A few genes were picked for looking good, and are shrunk harder: else their scores claim twice the risk they have.
    """
    patients, genes = features.shape[-2:]
    length = np.einsum("...ij,...ij->...", features, features) / patients
    return np.maximum(length * max(1, _PANEL_SHRINKAGE / genes**0.5), 1e-12)


def fit_ridge(features: Array, sets: RiskSets, genes: int = 0, orders: Array | None = None) -> RidgeFits:
    """One model for each column of `orders`, which says whose features stand at each patient's follow-up."""
    orders = np.arange(len(features))[:, None] if orders is None else orders
    if not 0 < genes < features.shape[1]:
        return fit_all(features, float(ridge_penalty(features)), sets, orders)
    residuals = sets.residuals(np.zeros(len(features)))[np.argsort(orders, axis=0)]
    columns = strongest(residuals.T.astype(features.dtype) @ features, genes)
    panels = features.T[columns].mT
    return RidgeFits(columns, *_maximise(panels, ridge_penalty(panels)[:, None], sets, orders))


def fit_all(features: Array, penalty: float, sets: RiskSets, orders: Array) -> RidgeFits:
    """Models of every column, fitted in as many dimensions as there are patients.

    They score their own patients much further apart than new ones. So each usual score is the one that the patient
    would have had if left out, as one Newton step estimates it.
    """
    is_wide, rate = features.shape[1] > len(features), sets.event.mean()
    X = gram_root(features, penalty) if is_wide else features.astype(float)
    weights, scores = _maximise(X, penalty, sets, orders)
    leverage = np.vecdot(X, linalg.solve(rate * X.T @ X + penalty * np.eye(X.shape[1]), X.T, assume_a="pos").T)[orders]
    scores -= (sets.event[:, None] - sets.weigh(scores)[2]) * leverage / (1 - rate * leverage)
    if is_wide:
        weights = linalg.solve_triangular(X, weights.T, trans="T", lower=True).T.astype(features.dtype) @ features
    return RidgeFits(None, weights, scores)


def gram_root(features: Array, penalty: float) -> Array:
    """Patients × patients, with the inner products of `features`, so that a ridge model cannot tell the two apart."""
    return np.linalg.cholesky((features @ features.T).astype(float) + 1e-3 * penalty * np.eye(len(features)))


def _maximise(X: Array, penalty: Array | float, sets: RiskSets, orders: Array) -> tuple[Array, Array]:
    """The weights and scores by conjugate gradients, of patients × variables that the models share, or of a stack."""

    def times(vectors: Array, matrix: Array) -> Array:
        return vectors @ matrix if matrix.ndim == 2 else np.vecmat(vectors.astype(matrix.dtype), matrix)

    places, scores = np.argsort(orders, axis=0), np.zeros(orders.shape)
    weights, direction, gradient = np.zeros((3, orders.shape[1], X.shape[-1]))
    for _ in range(_MOST_STEPS):
        hazards, totals, expected = sets.weigh(scores)
        residuals = np.take_along_axis(sets.event[:, None] - expected, places, 0)
        previous, gradient = gradient, times(residuals.T, X) - penalty * weights
        if (np.square(gradient) / penalty).sum(axis=1).max() < _TOLERANCE:
            break
        turn = np.maximum(np.vecdot(gradient, gradient - previous), 0) / (np.vecdot(previous, previous) + 1e-30)
        direction = gradient + turn[:, None] * direction
        moves = np.take_along_axis(times(direction, X.mT).T, orders, 0)
        curvature = (expected * moves**2).sum(axis=0) - np.square(sets.sums(hazards * moves) / totals).sum(axis=0)
        length = np.vecdot(gradient, direction) / (curvature + np.vecdot(penalty * direction, direction) + 1e-30)
        length /= np.maximum(np.abs(length * moves).max(axis=0) / _LONGEST_MOVE, 1)
        weights += length[:, None] * direction
        scores += length * moves
    return weights, scores


def mean_by_patient(values: Array, patients: Array) -> Array:
    """One row for each patient number, in their order."""
    numbers, codes = np.unique(patients, return_inverse=True)
    if len(numbers) < len(patients):
        return class_means(values, codes)
    return values if (np.diff(patients) > 0).all() else values[np.argsort(patients)]


@dataclass(frozen=True, eq=False)
class RiskRule:
    """All that scoring needs. A score is Σ weight × z − `offset`, with each gene's z-score limited to between −1 and 1.

    Attributes:
        columns: the genes, as columns of what the preprocessor gives.
        sds: their SDs there, where their means are zero.
        usual_scores: the scores to expect of new patients like those of training, in order.
        usual_distance: how far from its training mean the median gene of a sample of the same laboratory may be.
        times, hazard: the steps of the cumulative hazard of a patient who scores zero, over all batches.
    """

    columns: Array
    sds: Array
    weights: Array
    offset: float
    usual_scores: Array
    usual_distance: float
    times: Array
    hazard: Array

    @classmethod
    def learn(cls, values: Array, batches: Array, patients: Array, sets: RiskSets, genes: int) -> Self:
        """From preprocessed samples, each with the number of its batch and of its patient in `sets`."""
        features = Features.learn(values, batches)
        fit = fit_ridge(mean_by_patient(features.of(values, batches), patients), sets, genes)
        columns = np.arange(values.shape[1]) if fit.columns is None else fit.columns[0]
        weights, scores, sds = fit.weights[0].astype(float), fit.usual_scores[:, 0], features.sds[columns].astype(float)
        steps = sets.baseline(scores)
        distances = np.median(np.abs(values[:, :: -(-values.shape[1] // _GENES_COMPARED)]), axis=1)
        offset, distance = weights @ features.offsets[columns], 1.25 * np.quantile(distances, 0.95)
        return cls(columns, sds, weights * sds, float(offset), np.sort(scores), float(distance), *steps)

    def z_scores(self, values: Array) -> Array:
        return values[:, self.columns] / np.where(self.sds > 0, self.sds, np.inf)

    def scores(self, z: Array) -> Array:
        return np.clip(z, -1, 1) @ self.weights - self.offset


def risk_groups(scores: Array, usual_scores: Array, count: int) -> Array:
    """Group numbers from 0 for the lowest risk, cut where the usual scores fall into `count` equal parts."""
    return (scores > np.quantile(usual_scores, np.arange(1, count) / count, axis=0)[:, None]).sum(axis=0)


class RiskModel(BaseEstimator):
    """A ridge-penalised Cox model that takes values as they were read.

    Args:
        genes: how many genes to keep, of those that go most with survival; 0 keeps all.
        scale: "linear", "log" or "counts"; "auto" decides from the values.
        normalise: as `Preprocessor` takes it.

    Attributes:
        preprocessor_: what logs and normalises the samples.
        rule_: the weights, and the survival that goes with a score.
        genes_: the input columns that the weights belong to.
    """

    def __init__(self, *, genes: int = 0, scale: str = "auto", normalise: str = "auto") -> None:
        self.genes = genes
        self.scale = scale
        self.normalise = normalise

    def fit(
        self,
        X: ArrayLike,
        time: ArrayLike,
        event: ArrayLike,
        *,
        batch: ArrayLike | None = None,
        subject: ArrayLike | None = None,
    ) -> Self:
        """`event` is 1 or True where the event happened at `time`, and 0 where follow-up ended then without it.

        Each `batch` has a baseline hazard of its own. The samples of one `subject` are averaged, and take the
        follow-up of the first. Series are matched to the rows of a frame by sample name.
        """
        check_count("genes", self.genes, least=0)
        preprocessor = Preprocessor(scale=self.scale, normalise=self.normalise)
        values = preprocessor.fit_transform(X)
        sheet = _sheet(X, len(values), time=time, event=event, batch=batch, subject=subject)
        sets, rows = _checked_follow_up(sheet), np.arange(len(sheet))
        if (events := sets.event.sum()) < FEWEST_EVENTS:
            raise InputError(f"A risk model needs at least {FEWEST_EVENTS} events, and there are {events}.")
        patients = rows if subject is None else pd.factorize(sheet["subject"])[0]
        patients = np.where(patients < 0, len(rows) + rows, patients)
        firsts = np.unique(patients, return_index=True)[1]
        self.rule_ = RiskRule.learn(values, sets.strata, patients, sets.take(firsts), self.genes)
        self.preprocessor_, self.genes_ = preprocessor, preprocessor.genes_[self.rule_.columns]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each sample's risk score, which is a log hazard ratio: higher is an earlier event."""
        check_is_fitted(self)
        return self.rule_.scores(self.rule_.z_scores(self.preprocessor_.transform(X)))

    def predict_survival(self, X: ArrayLike, time: float) -> Array:
        """Each sample's chance of being free of the event at `time`."""
        scores = self.predict(X)
        return Baseline(self.rule_.times, self.rule_.hazard).survival(scores, time)

    def score(self, X: ArrayLike, time: ArrayLike, event: ArrayLike) -> float:
        """Harrell's C-index."""
        scores = self.predict(X)
        sets = _checked_follow_up(_sheet(X, len(scores), time=time, event=event))
        return concordance(sets.time, sets.event, scores)


def make_risk_model(*, genes: int = 0, scale: str = "auto") -> RiskModel:
    """An unfitted risk model: `make_risk_model().fit(X, time, event).predict(X_new)`."""
    return RiskModel(genes=genes, scale=scale)


def _sheet(X: ArrayLike, samples: int, **columns: ArrayLike | None) -> pd.DataFrame:
    """The given columns, with a row for each sample of `X`. Row numbers are not names, so they go by position."""
    sheet = pd.DataFrame(index=X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(1, samples + 1))
    has_names = not pd.api.types.is_numeric_dtype(sheet.index)
    for name, given in columns.items():
        if has_names and isinstance(given, pd.Series) and given.index.is_unique and sheet.index.isin(given.index).all():
            sheet[name] = given
        elif given is not None:
            if np.size(given) != samples:
                raise InputError(f"There are {samples} samples (rows), but {np.size(given)} values of {name}.")
            sheet[name] = np.ravel(given)
    return sheet


def _checked_follow_up(sheet: pd.DataFrame) -> RiskSets:
    if codes := event_choices(sheet["event"]):
        raise InputError(f"event must be 1 or True for an event, and else 0 or False. It has {listing(codes, 3)}.")
    times, events = read_time(sheet, "time")[0], read_event(sheet["event"])
    if (unknown := times.isna() | events.isna()).any():
        raise InputError(f"Sample {listing(sheet.index[unknown], 3)} has no time or no event. Leave it out.")
    strata = pd.factorize(sheet["batch"], use_na_sentinel=False)[0] if "batch" in sheet else None
    return RiskSets(times.to_numpy(), events.to_numpy(), strata)


@dataclass(frozen=True, eq=False)
class RiskPredictor:
    """A trained risk model with all that it takes to use it elsewhere, which is what a model file holds.

    Attributes:
        genes, symbols: of every training column. A signature too reads them all, to normalise a sample.
        groups, horizon: how many risk groups it tells apart, and the time at which it predicts survival.
        event, event_value, unit: the endpoint that it was trained on, as the sample sheet had it.
        summary: a sentence on what it was trained on, and how it did on held-out patients.
    """

    preprocessor: Preprocessor
    rule: RiskRule
    genes: tuple[str, ...]
    symbols: tuple[str, ...]
    groups: int
    horizon: float
    event: str
    event_value: str
    unit: str
    summary: str

    @property
    def digest(self) -> str:
        described = repr((self.genes, self.groups, self.horizon, self.event, self.summary)).encode()
        return hashlib.sha256(described + self.rule.weights.tobytes()).hexdigest()

    def predict(self, samples: ExpressionData | pd.DataFrame, *, align: bool = False) -> pd.DataFrame:
        """Each sample's `score`, risk `group` and `survival` at the horizon, or else the `reason` why it has none.

        With `align`, the samples are a cohort of another laboratory. Each gene is then measured from the cohort's own
        mean in its own SDs, and the groups are equal parts of the cohort.
        """
        names, values = self._matched(samples)
        reasons, is_read = np.full(len(names), "", object), np.isfinite(values[:, self.preprocessor.genes_])
        weights = np.abs(self.rule.weights) / max(np.abs(self.rule.weights).sum(), 1e-30)
        shares = is_read[:, self.rule.columns] @ weights
        if align:
            z = self._aligned(values, samples.scale if isinstance(samples, ExpressionData) else "auto")
        else:
            normalised = self.preprocessor.transform(values)
            z, is_whole = self.rule.z_scores(normalised), is_read.mean(axis=1) >= _LEAST_WEIGHT
            read = pd.DataFrame(normalised).where(is_read).iloc[:, :: -(-is_read.shape[1] // _GENES_COMPARED)]
            is_far, shift = read.abs().median(axis=1) > self.rule.usual_distance, read.mean().abs().median()
            is_far |= shift > self.rule.usual_distance * (0.25 + len(read) ** -0.5)  # a cohort shows a smaller one
            reasons[is_far] = "Its values are unlike those of the training samples."
            reasons[~is_whole] = "It lacks most of the genes by which a sample is normalised."
        for row in np.flatnonzero((shares < _LEAST_WEIGHT) & (is_read[:, self.rule.columns].sum(axis=1) < _MANY_GENES)):
            reasons[row] = f"Its genes carry only {shares[row]:.0%} of the model's weight."
        scores = np.where(reasons == "", self.rule.scores(np.where(is_read[:, self.rule.columns], z, 0)), np.nan)
        usual = self.rule.usual_scores
        if align and (reasons == "").sum() > 1:
            if np.median(shares) < WHOLE_WEIGHT:  # what is lacking would draw every score towards zero
                scores *= usual.std() / max(np.nanstd(scores), 1e-9)
            usual = scores[reasons == ""]
        groups = np.array(GROUP_NAMES[self.groups])[risk_groups(scores, usual, self.groups)]
        survival = Baseline(self.rule.times, self.rule.hazard).survival(scores, self.horizon)
        table = pd.DataFrame({"score": scores, "group": groups, "survival": survival, "reason": reasons}, names)
        return table.assign(group=table["group"].where(reasons == ""), weight=shares).astype({"reason": "str"})

    def _matched(self, samples: ExpressionData | pd.DataFrame) -> tuple[pd.Index, Array]:
        table, genes = samples.values if isinstance(samples, ExpressionData) else samples, pd.Index(self.genes)
        if table.columns.has_duplicates or genes.isin(table.columns).mean() < 0.9:
            table = values_for_genes(samples, self.genes, self.symbols)[0]
        if not table.columns.isin(genes).any():
            raise InputError("No gene of the new data is in the risk model. If the platforms differ, add gene symbols.")
        return table.index, table.reindex(columns=genes).to_numpy(np.float32)

    def _aligned(self, values: Array, scale: str) -> Array:
        if len(values) < FEWEST_ALIGNED:
            raise InputError(f"Aligning needs at least {FEWEST_ALIGNED} samples, not {counted(len(values), 'sample')}.")
        own, z = Preprocessor(scale=scale), np.zeros(values.shape, np.float32)
        shared = np.flatnonzero(np.isfinite(values).any(axis=0))
        normalised = own.fit_transform(values[:, shared])
        z[:, shared[own.genes_]] = normalised / np.maximum(normalised.std(axis=0), 1e-9)
        return z[:, self.preprocessor.genes_[self.rule.columns]]
