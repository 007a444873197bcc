"""A classifier judged as a diagnostic test: its measures with intervals, and how well its probabilities hold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..cache import Cache
from ..design.outcome import Fold, calibration_folds
from ..errors import InputError
from ..steps.calibration import calibrate
from ..types import Array, Progress, no_progress, part_of
from .evaluate import Evaluation, evaluate_all
from .measures import call_weights, class_measures
from .significance import share_interval
from .study import Study

_AREAS = np.linspace(0, 1, 1001)
_BINS = 5
_LARGE = 1e7  # values above which a fit takes seconds, so that one inner fold has to do
_ENOUGH_TO_CALIBRATE = 100  # samples, for a single temperature


def held_out_probabilities(
    model: Any, study: Study, *, cache: Cache | None = None, n_jobs: int = 1, progress: Progress = no_progress
) -> Array:
    """The probability of each class, for each held-out call. Each fold is calibrated on its training samples alone."""
    result = evaluate_all([model], study, cache=cache, n_jobs=n_jobs)[0]
    probabilities = np.empty(result.scores.shape)
    for fold, (train, _) in enumerate(study.folds):
        if not (folds := inner_folds(study, train)):
            raise InputError("The training folds are too small to calibrate probabilities on.")
        if study.X.size > _LARGE and len(folds[0][1]) >= _ENOUGH_TO_CALIBRATE:
            folds = folds[:1]
        share = part_of(progress, fold, len(study.folds))
        (inner,) = evaluate_all([model], study.with_folds(folds), cache=cache, n_jobs=n_jobs, progress=share)
        tested = result.folds == fold
        probabilities[tested] = calibrate(inner.scores, inner.truth, inner.groups).probabilities(result.scores[tested])
    return probabilities


def inner_folds(study: Study, rows: Array) -> list[Fold]:
    """The folds within some of a study's rows on which probabilities are calibrated."""
    return [(rows[train], rows[test]) for train, test in calibration_folds(study.y[rows], study.group_codes[rows])]


def at_threshold(result: Evaluation, probabilities: Array, positive: int, threshold: float) -> Evaluation:
    """For two classes: the calls when the class numbered `positive` needs this probability."""
    return replace(result, predicted=np.where(probabilities[:, positive] >= threshold, positive, 1 - positive))


def diagnostic_measures(result: Evaluation) -> pd.DataFrame:
    """The estimate and 95% interval of five measures, for each class against the rest, by class and measure.

    With batches they are measured within those, as the accuracy is. Predictive values hold for the study's own mix.
    """
    weights, areas, rows = call_weights(result), class_measures(result)["ROC area"], {}
    for code in np.unique(result.truth):
        name, member, called = str(result.classes[code]), result.truth == code, result.predicted == code
        shares = {
            "Sensitivity": (called, member),
            "Specificity": (~called, ~member),
            "Positive predictive value": (member, called),
            "Negative predictive value": (~member, ~called),
        }
        for measure, (right, among) in shares.items():
            rows[name, measure] = _share(result, right, weights * among)
        sizes = (_effective_count(result, weights * side) / (1 + result.folds.any()) for side in (member, ~member))
        rows[name, "ROC area"] = _area(areas[result.classes[code]], *sizes)
    index = pd.MultiIndex.from_tuples(rows, names=["Class", "Measure"])
    return pd.DataFrame(rows.values(), index, ["Estimate", "95% low", "95% high"])


def _effective_count(result: Evaluation, weights: Array) -> float:
    """Kish's, with the calls of one sample or subject as one observation."""
    by_group = np.bincount(result.groups, weights)
    return float(by_group.sum() ** 2 / (by_group @ by_group)) if by_group.any() else 0.0


def _share(result: Evaluation, right: Array, weights: Array) -> tuple[float, ...]:
    if not weights.any():
        return np.nan, np.nan, np.nan
    share = float(np.average(right, weights=weights))
    return share, *share_interval(share, _effective_count(result, weights), folded=bool(result.folds.any()))


def _area(area: float, positives: float, negatives: float) -> tuple[float, ...]:
    """With Newcombe's score interval (Stat. Med. 25:559, 2006), which keeps a width when the area is 1."""
    if np.isnan(area) or not positives * negatives:
        return np.nan, np.nan, np.nan
    others = max((positives + negatives) / 2 - 1, 0)
    spread = 1 + others * ((1 - _AREAS) / (2 - _AREAS) + _AREAS / (1 + _AREAS))
    variances = _AREAS * (1 - _AREAS) * spread / (positives * negatives)
    plausible = np.append(_AREAS[(area - _AREAS) ** 2 <= ndtri(0.975) ** 2 * variances], area)
    return area, float(plausible.min()), float(plausible.max())


def calibration_table(result: Evaluation, stated: Array, came_true: Array) -> pd.DataFrame:
    """Calls in up to five equal groups by their `stated` probability, with the share of each that `came_true`."""
    edges = np.unique(np.quantile(stated, np.linspace(0, 1, min(_BINS, len(stated) // 5 or 1) + 1)[1:-1]))
    bins = np.searchsorted(edges, stated)
    rows = [
        (stated[among].mean(), *_share(result, came_true, among.astype(float)), among.sum())
        for among in (bins == number for number in np.unique(bins))
    ]
    return pd.DataFrame(rows, columns=["Stated", "Observed", "95% low", "95% high", "Calls"])
