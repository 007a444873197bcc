"""Training a predictor: the model on all the samples, and five folds of them to learn how far to trust it."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..cache import Cache
from ..core.expression import ExpressionData
from ..core.scale import SMALL_PANEL
from ..core.shared_genes import match_genes
from ..declaration import Values
from ..errors import InputError
from ..evaluation.diagnostics import inner_folds
from ..evaluation.evaluate import Evaluation, Fitted, evaluate_all, fit_fold
from ..evaluation.study import Study, make_study
from ..methods.common import PREPARATION
from ..methods.model import Model
from ..steps.batches import batch_names
from ..steps.calibration import calibrate
from ..steps.pairs import GenePairs
from ..steps.panels import gene_numbers
from ..steps.preprocess import Preprocessor
from ..types import Array, Progress, no_progress
from .calling import Known, Predictor, Provenance, mean_lead
from .choices import DEFAULT_STRICTNESS
from .guards import fit_laboratory, panel_misfit, usual_range
from .matching import RequiredGenes, SampleValues, named_table, required_genes, subset
from .summary import LogTransform, enough_rows, fit_log_transform, fit_typicality, make_summary

_SHARED = {setting.name for setting in PREPARATION}
"""These may be spelt in several ways for one model, as "auto" or as what that comes to. Its scores show them."""
_ENOUGH_HELD_OUT = 2000
"""This many held-out calls fix the confidence to a point or two, so a large study needs fewer than five folds."""


def fit_predictor(
    model: Any,
    X: SampleValues,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> Predictor:
    """Train `model` on all of `X`, and learn from five folds how far to trust it.

    Near-duplicates share a fold, as do the samples of one of `groups`. A model that corrects batches needs `batch`; it
    leaves new samples uncorrected, since their batch is one that it has not seen. Gene pairs prefer the rules that hold
    in every batch, so give them each sample's study.
    """
    table, is_data = named_table(X), isinstance(X, ExpressionData)
    roles = {"gene": gene_numbers(X if is_data else table)} | ({} if batch is None else {"batch": batch_names(batch)})
    study = replace(make_study(table, y, groups=groups), roles=roles)
    symbols = tuple(X.symbols) if isinstance(X, ExpressionData) else ()
    return train_predictor(model, with_inner_folds(study), table.columns, symbols, cache or Cache(), progress)


def with_inner_folds(study: Study) -> Study:
    """The study with the folds from which a predictor learns how far to trust itself."""
    if not (folds := inner_folds(study, np.arange(len(study.X)))):
        raise InputError("There are too few independent samples to hold any out, so no confidence can be given.")
    return study.with_folds(folds[: -(-_ENOUGH_HELD_OUT * len(folds) // len(study.X))])


def train_predictor(
    model: Any, study: Study, genes: pd.Index, symbols: tuple[str, ...], cache: Cache, progress: Progress
) -> Predictor:
    """`fit_predictor` for a study `with_inner_folds`, whose columns have these ids and any symbols."""
    evaluation = evaluate_all([model], study, cache=cache, progress=lambda share: progress(0.6 * share))[0]
    rows = np.arange(len(study.X))
    fitted = fit_fold(model, study.with_folds([(rows, rows[:1])]), cache=cache)
    progress(0.75)
    settings: Values = model.settings if isinstance(model, Model) else {"standardise": False}
    declared, by_rank = settings.get("scale", "auto"), isinstance(fitted.classifier, GenePairs)
    some = enough_rows(study)
    whole = cache.compute(("log transform", study.digest, declared), lambda: fit_log_transform(study.X[some], declared))
    places, transform = (np.arange(len(genes)), LogTransform("ranks")) if by_rank else _genes_read(study, fitted, whole)
    read = study.X[:, places] if _is_panel(fitted) else study.X
    values = read[some]
    summary = replace(make_summary(values, study.codes[some], transform), size=len(read))
    scales = {"ranks": "log", "counts": "linear" if _is_panel(fitted) else "counts"}
    normalise = "none" if by_rank else settings.get("normalise", "auto")
    preprocessor = Preprocessor(scale=scales.get(transform.scale, transform.scale), normalise=normalise)
    typicality = fit_typicality(lambda rows: transform.comparable(read[rows]), study, evaluation, preprocessor)
    used = np.flatnonzero(np.isin(places, fitted.genes_used))
    rescales = settings.get("standardise", True) and min(typicality.profiles.preprocessor.removed_shares_) > 0.8
    calibration = calibrate(evaluation.scores, evaluation.truth, evaluation.groups)
    key = "laboratory", study.digest, declared, by_rank, hash(symbols), hash(tuple(genes.tolist()))
    laboratory = cache.compute(key, lambda: fit_laboratory(study, genes, symbols, whole, by_rank=by_rank))
    is_small = len(summary.effects) < len(places) <= SMALL_PANEL
    return Predictor(
        steps=tuple(fitted.steps.values()),
        genes=genes[places],
        symbols=tuple(symbols[place] for place in places) if symbols else (),
        places=places.astype(np.int32),
        width=len(genes),
        needs=_rule_genes(fitted) if by_rank else required_genes(values, summary.markers, used, study.classes),
        usual=usual_range(transform.comparable(values), rescales=bool(rescales or transform.scale == "counts")),
        summary=summary,
        calibration=calibration,
        usual_lead=calibration.sharpness * mean_lead(evaluation.scores),
        typicality=typicality,
        laboratory=laboratory,
        usual_misfit=float(np.quantile(panel_misfit(summary, values), 0.9)) if is_small else None,
        provenance=_provenance(model, study, evaluation, genes[places], fitted.scores),
        strictness=0.0 if by_rank else DEFAULT_STRICTNESS,  # gene pairs are for samples that may well be untypical
    )


def predict_samples(
    model: Any,
    X: SampleValues,
    y: ArrayLike,
    X_new: SampleValues,
    *,
    strictness: float | None = None,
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


def shared_columns(training: SampleValues, other: SampleValues) -> Array:
    """The training study's columns for the genes that another study has too: one probe each, in its own order."""
    table, new = named_table(training), named_table(other)
    if isinstance(training, pd.DataFrame) and table.columns.isin(new.columns).all():
        return np.arange(table.shape[1])
    both = [own if isinstance(own, ExpressionData) else named for own, named in ((training, table), (other, new))]
    return np.sort(match_genes(both).columns[0])


def _is_panel(fitted: Fitted) -> bool:
    return getattr(next(iter(fitted.steps.values())), "own_genes_only", False)


def _genes_read(study: Study, fitted: Fitted, whole: LogTransform) -> tuple[Array, LogTransform]:
    """The columns that a model reads, and their transform. A signature of counts has its depth from its first gene."""
    if not _is_panel(fitted):
        return np.arange(study.X.shape[1]), whole
    places = fitted.genes_used
    if whole.reads is None:
        return places, whole
    reads = np.zeros(len(places), np.float32)
    reads[0] = max(np.nanmedian(study.X[:, places[0]]), 1)
    return places, replace(whole, reads=reads)


def _rule_genes(fitted: Fitted) -> tuple[RequiredGenes, ...]:
    """A rule that lacks a gene abstains, so half of the genes will do."""
    columns = np.union1d(fitted.classifier.higher_, fitted.classifier.lower_).astype(np.int32)
    return (RequiredGenes("genes of its rules", columns, 0.5),)


def _provenance(model: Any, study: Study, evaluation: Evaluation, genes: pd.Index, scores: Array) -> Provenance:
    """One sample's `scores`, rounded as machines agree on them, tell apart two releases that fit differently."""
    ours = isinstance(model, Model)
    title = model.declaration.title if ours else type(model).__name__
    identity = hashlib.sha256(f"{title} {' '.join(genes)} {(scores.round(2) + 0.0).tolist()}".encode())
    settings = {name: value for name, value in model.settings.items() if name not in _SHARED} if ours else model
    identity.update(f"{settings} {study.y.tolist()}".encode())
    identity.update(np.ascontiguousarray(study.X[:, :: -(-study.X.shape[1] // 200)], np.float32).data)
    return Provenance(
        title=title,
        settings=model.declaration.describe(model.settings) if ours else "",
        class_sizes=tuple(np.bincount(study.codes).tolist()),
        accuracy=evaluation.balanced_accuracy,
        identity=identity.hexdigest(),
    )
