"""Training a predictor: the model on all the samples, and five folds of them to learn how far to trust it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..cache import Cache
from ..core.expression import ExpressionData
from ..core.shared_genes import match_genes
from ..declaration import Values
from ..errors import InputError
from ..evaluation.diagnostics import inner_folds
from ..evaluation.evaluate import Evaluation, Fitted, evaluate_all, fit_fold
from ..evaluation.study import Study, make_study
from ..methods.model import Model
from ..steps.batches import batch_names
from ..steps.calibration import calibrate
from ..types import Array, Progress, no_progress
from .calling import Known, Predictor, Provenance, mean_lead
from .choices import DEFAULT_STRICTNESS
from .guards import usual_range
from .matching import Samples, named_table, required_genes, subset
from .reference import LogScale, fit_log_scale, fit_novelty, make_reference


def fit_predictor(
    model: Any,
    X: Samples,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> Predictor:
    """Train `model` on all of `X`, and learn from five folds how far to trust it.

    Near-duplicates share a fold, as do the samples of one of `groups`. A model that corrects batches needs `batch`; it
    leaves new samples uncorrected, since their batch is one that it has not seen.
    """
    table = named_table(X)
    study = _held_out_study(table, y, groups, {} if batch is None else {"batch": batch_names(batch)})
    evaluation = evaluate_all([model], study, cache=cache, progress=lambda share: progress(0.6 * share))[0]
    rows = np.arange(len(table))
    fitted = fit_fold(model, study.with_folds([(rows, rows[:1])]), cache=cache)
    progress(0.75)
    settings: Values = model.settings if isinstance(model, Model) else {"standardise": False}
    places, scale = _genes_and_scale(study.X, fitted, settings.get("scale", "auto"))
    values = study.X if len(places) == study.X.shape[1] and not _is_panel(fitted) else study.X[:, places]
    reference, even = make_reference(values, study.codes, scale), scale.at_usual_depth(values)
    declared = {"log": "log", "linear": "linear", "counts": "linear" if _is_panel(fitted) else "counts"}
    novelty = fit_novelty(even, study, evaluation, declared[scale.kind])
    used = np.flatnonzero(np.isin(places, fitted.genes_used))
    rescales = settings.get("standardise", True) and min(novelty.profiles.preprocessor.removed_shares_) > 0.8
    calibration = calibrate(evaluation.scores, evaluation.truth, evaluation.groups)
    return Predictor(
        steps=tuple(fitted.steps.values()),
        genes=table.columns[places],
        symbols=tuple(X.symbols.iloc[places]) if isinstance(X, ExpressionData) else (),
        places=places.astype(np.int32),
        width=table.shape[1],
        needs=required_genes(values, reference.markers, used, study.classes),
        usual=usual_range(even, rescales=bool(rescales or scale.kind == "counts")),
        reference=reference,
        calibration=calibration,
        usual_lead=calibration.sharpness * mean_lead(evaluation.scores),
        novelty=novelty,
        provenance=_provenance(model, study, evaluation),
    )


def predict_samples(
    model: Any,
    X: Samples,
    y: ArrayLike,
    X_new: Samples,
    *,
    strictness: float = DEFAULT_STRICTNESS,
    align: bool = False,
    known: Known | None = None,
) -> pd.DataFrame:
    """Train on `X` and call `X_new`, both samples × genes. `Predictor.predict` describes the rest.

    For samples that are to be aligned, the model is trained only on the genes that they have.
    """
    if align or known is not None:
        columns = shared_columns(X, X_new)
        X = subset(X, columns=columns) if isinstance(X, ExpressionData) else named_table(X).iloc[:, columns]
    return fit_predictor(model, X, y).predict(X_new, strictness=strictness, align=align, known=known)


def shared_columns(training: Samples, other: Samples) -> Array:
    """The training study's columns for the genes that another study has too: one probe each, in its own order."""
    table, new = named_table(training), named_table(other)
    if isinstance(training, pd.DataFrame) and table.columns.isin(new.columns).all():
        return np.arange(table.shape[1])
    both = [own if isinstance(own, ExpressionData) else named for own, named in ((training, table), (other, new))]
    return np.sort(match_genes(both).columns[0])


def _held_out_study(X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None, roles: Mapping[str, Array]) -> Study:
    study = replace(make_study(X, y, groups=groups), roles=roles)
    folds = inner_folds(study, np.arange(len(X)))
    if not folds:
        raise InputError("There are too few independent samples to hold any out, so no confidence can be given.")
    return study.with_folds(folds)


def _is_panel(fitted: Fitted) -> bool:
    return getattr(next(iter(fitted.steps.values())), "own_genes_only", False)


def _genes_and_scale(X: Array, fitted: Fitted, declared: str) -> tuple[Array, LogScale]:
    """The columns that a model reads, and their scale. A signature of counts takes the depth from its first gene."""
    scale = fit_log_scale(X, declared)
    if not _is_panel(fitted):
        return np.arange(X.shape[1]), scale
    places = fitted.genes_used
    if scale.reads is None:
        return places, scale
    reads = np.zeros(len(places), np.float32)
    reads[0] = max(np.nanmedian(X[:, places[0]]), 1)
    return places, replace(scale, reads=reads)


def _provenance(model: Any, study: Study, evaluation: Evaluation) -> Provenance:
    ours = isinstance(model, Model)
    return Provenance(
        method=model.declaration.title if ours else type(model).__name__,
        settings=model.declaration.describe(model.settings) if ours else "",
        class_sizes=tuple(np.bincount(study.codes).tolist()),
        accuracy=evaluation.balanced_accuracy,
    )
