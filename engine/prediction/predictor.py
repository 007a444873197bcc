"""Calls for new samples, each with a confidence, and none for a sample unlike every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..cache import Cache
from ..declaration import Setting, Values
from ..errors import InputError
from ..estimator import class_scores
from ..evaluation.evaluate import evaluate_all
from ..evaluation.fitting import fit_fold
from ..evaluation.study import KFolds, Study, make_study, most_folds
from ..methods.model import Model
from ..steps.calibration import Calibration, calibrate
from ..steps.markers import ranked_markers
from ..types import Array, Progress, no_progress
from .matching import RequiredGenes, Template, check_distinct, gene_ids, make_template
from .typicality import ClassProfiles, Novelty, fit_novelty

DEFAULT_STRICTNESS = 0.1
"""The highest that loses under a twentieth of the right calls in `benchmarks/rejection.py`."""
_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
STRICTNESS = Setting(
    "strictness",
    "Strictness",
    "About this share of samples from the known classes is turned away, as the price of rejecting unknown ones.",
    (0.0, *_SHARES),
    DEFAULT_STRICTNESS,
    names={0.0: "never reject", **{share: f"{share:.0%}" for share in _SHARES}},
)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's steps as fitted to all the training samples, with what its held-out calls showed."""

    steps: tuple[Any, ...]
    template: Template
    calibration: Calibration
    novelty: Novelty

    def predict(self, X_new: pd.DataFrame, *, strictness: float = DEFAULT_STRICTNESS) -> pd.DataFrame:
        """A row for each sample, which does not depend on the others. Genes are matched by id.

        Columns:
            call: `nearest`, or missing where `typicality` is under `strictness`.
            nearest, runner_up: the two classes that score highest.
            confidence, runner_up_confidence: their probabilities, if the sample belongs to one of the classes.
            typicality: the share of known samples that fit their class worse than this one fits `nearest`.

        Raises:
            InputError: where genes that the model relies on are lacking, or the values are on another scale.
        """
        if not 0 <= strictness < 1:
            raise InputError(f"strictness must be at least 0 and under 1, not {strictness!r}.")
        *transformers, classifier = self.steps
        features = values = self.template.match(X_new)
        for step in transformers:
            features = step.transform(features)
        scores = class_scores(classifier, features)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        nearest, runner_up = classifier.classes_[best].T
        confidences = np.take_along_axis(self.calibration.probabilities(scores), best, axis=1)
        typicality = self.novelty.typicality(values, nearest)
        columns = {
            "call": pd.Series(nearest).where(typicality >= strictness).array,
            "nearest": nearest,
            "confidence": confidences[:, 0],
            "runner_up": runner_up,
            "runner_up_confidence": confidences[:, 1],
            "typicality": typicality,
        }
        return pd.DataFrame(columns, index=X_new.index)


def fit_predictor(
    model: Any,
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> Predictor:
    """Train `model` on all of `X`, and learn from five folds how far to trust it.

    Near-duplicates share a fold, as do the samples of one of `groups`.
    """
    genes = gene_ids(X)
    check_distinct(genes, "training")
    study = _held_out_study(X, y, groups)
    settings: Values = model.settings if isinstance(model, Model) else {"standardise": False}
    evaluation = evaluate_all([model], study, cache=cache, progress=lambda share: progress(0.6 * share))[0]
    progress(0.6)
    novelty = fit_novelty(study, evaluation, settings.get("scale", "auto"))
    progress(0.85)
    rows = np.arange(len(X))
    fitted = fit_fold(model, study.with_folds([(rows, rows[:1])]), cache=cache)
    needs = _needs(novelty.profiles, fitted.genes if isinstance(model, Model) else np.arange(len(genes)))
    rescales = settings.get("standardise", True) and min(novelty.profiles.preprocessor.removed_shares_) > 0.8
    template = make_template(genes, study.X, needs, rescales=rescales)
    return Predictor(
        tuple(fitted.steps.values()),
        template,
        calibrate(evaluation.scores, evaluation.truth, evaluation.groups),
        novelty,
    )


def predict_samples(
    model: Any, X: pd.DataFrame, y: ArrayLike, X_new: pd.DataFrame, *, strictness: float = DEFAULT_STRICTNESS
) -> pd.DataFrame:
    """Train on `X` and call `X_new`, both samples × genes. `Predictor.predict` describes the result."""
    return fit_predictor(model, X, y).predict(X_new, strictness=strictness)


def _held_out_study(X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None) -> Study:
    """Up to five folds, without those whose training samples are all of one class."""
    study = make_study(X, y, groups=groups)
    count = min(5, most_folds(study.y, study.groups))
    folds = KFolds(count).split(X, study.y, study.groups) if count > 1 else []
    folds = [(train, test) for train, test in folds if len(np.unique(study.y[train])) > 1]
    if not folds:
        raise InputError("There are too few independent samples to hold any out, so no confidence can be given.")
    return study.with_folds(folds)


def _needs(profiles: ClassProfiles, used: Array) -> dict[str, RequiredGenes]:
    """What a model that classifies on the columns `used` relies on. All genes count in the scaling of a sample."""
    kept = profiles.preprocessor.genes_
    in_use = np.isin(kept, used)
    used, strengths = kept[in_use], profiles.strengths[:, in_use]
    needs = {"best markers": RequiredGenes(used[ranked_markers(strengths, 50)[:50]], 0.8)}
    for name, strength in zip(profiles.classes, strengths, strict=True):
        needs[f"best markers of {name}"] = RequiredGenes(used[np.argsort(-strength)[:20]], 0.6)
    return needs | {
        "genes that it classifies on": RequiredGenes(used, 0.7),
        "genes that it was trained on": RequiredGenes(kept, 0.5),
    }
