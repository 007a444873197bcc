"""Calls for new samples, each with a confidence, and none for a sample unlike every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..cache import Cache
from ..declaration import Setting
from ..estimator import class_scores
from ..types import Array, Progress, no_progress
from .calibration import Calibration, calibrate
from .evaluate import evaluate_all
from .study import KFolds, make_study, most_folds

DEFAULT_STRICTNESS = 0.05
STRICTNESS = Setting(
    "strictness",
    "Strictness",
    "About this share of the samples of known classes is turned away, as the price of rejecting unknown ones.",
    (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2),
    DEFAULT_STRICTNESS,
    names={0.0: "never reject"} | {share: f"{100 * share:g}%" for share in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)},
)


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Any
    genes: pd.Index
    calibration: Calibration
    top_scores: Array

    def predict(self, X_new: pd.DataFrame, *, strictness: float = DEFAULT_STRICTNESS) -> pd.DataFrame:
        scores = class_scores(self.model, X_new.reindex(columns=self.genes).to_numpy())
        order = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        labels = self.model.classes_[order]
        chances = np.take_along_axis(self.calibration.probabilities(scores), order, axis=1)
        typicality = np.searchsorted(self.top_scores, scores.max(axis=1)) / len(self.top_scores)
        columns = {"nearest": labels[:, 0], "confidence": chances[:, 0], "runner_up": labels[:, 1]}
        table = pd.DataFrame(columns | {"runner_up_confidence": chances[:, 1], "typicality": typicality}, X_new.index)
        table.insert(0, "call", table["nearest"].where(typicality >= strictness))
        return table


def fit_predictor(
    model: Any, X: pd.DataFrame, y: ArrayLike, *, cache: Cache | None = None, progress: Progress = no_progress
) -> Predictor:
    study = make_study(X, y)
    study = study.with_folds(KFolds(min(5, most_folds(study.y, study.groups))).split(None, study.y, study.groups))
    held_out = evaluate_all([model], study, cache=cache, progress=progress)[0]
    fitted = clone(model).fit(study.X, study.y)
    return Predictor(fitted, X.columns, calibrate(held_out), np.sort(held_out.scores.max(axis=1)))


def predict_samples(
    model: Any, X: pd.DataFrame, y: ArrayLike, X_new: pd.DataFrame, *, strictness: float = DEFAULT_STRICTNESS
) -> pd.DataFrame:
    return fit_predictor(model, X, y).predict(X_new, strictness=strictness)
