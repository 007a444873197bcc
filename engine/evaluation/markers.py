"""The genes that mark each class, and how steadily the folds choose them."""

import numpy as np
import pandas as pd

from ..cache import Cache
from ..errors import InputError
from ..estimator import check_count
from ..kalman.views import fisher_ratio
from ..methods.model import Model
from ..steps.markers import marker_scores
from ..types import Array, Progress, no_progress
from .evaluate import Fitted, fit_fold
from .study import Study


def marker_table(
    study: Study,
    genes: pd.Index,
    descriptions: pd.Series,
    *,
    model: Model | None = None,
    per_class: int = 20,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """A row for every gene: each class's best marker, then each class's second best, and so on.

    The columns are `gene`, `description`, `marks` (the class that it sets apart most; of two, the one in which it is
    up), `direction`, `score` (that class's distance from the mean of the classes, in damped within-class SDs) and
    `fold_share` (the share of training folds that put it among a class's best `per_class`). Scores come from the
    samples that some fold trains on. Genes too often missing, or with too few reads, come last.
    The steps of `model` ahead of its classifier prepare the values.
    """
    check_count("per_class", per_class)
    model, chosen = model or Model("1nn", markers=0), np.zeros(len(genes))
    for fold in range(len(study.folds)):
        progress(fold / (len(study.folds) + 1))
        if np.ptp(study.codes[study.folds[fold][0]]):
            chosen[_ranked(model, study, fold, cache).query("place < @per_class").index] += 1
    ranked = _ranked(model, _all_training(study), 0, cache)
    table = pd.DataFrame({"gene": genes, "description": descriptions.reindex(genes).fillna("").to_numpy()})
    table = table.join(ranked).assign(fold_share=chosen / len(study.folds))
    return table.sort_values(["place", "score"], ascending=[True, False], ignore_index=True).drop(columns="place")


def prepared_training_samples(study: Study, model: Model, *, cache: Cache | None = None) -> pd.DataFrame:
    """The values that the markers are scored on, under their rows and columns in the study."""
    whole = _all_training(study)
    fitted = fit_fold(model, whole, before="classifier", cache=cache)
    return pd.DataFrame(fitted.train, whole.folds[0][0], fitted.genes, copy=False)


def _all_training(study: Study) -> Study:
    """The study with one fold, which trains on every sample that some fold does."""
    rows = np.unique(np.concatenate([train for train, _ in study.folds]))
    if not np.ptp(study.codes[rows]):
        raise InputError("The training samples hold one class; at least two are needed.")
    return study.with_folds([(rows, rows[:1])])


def _ranked(model: Model, study: Study, fold: int, cache: Cache | None) -> pd.DataFrame:
    """What each gene marks in one training fold, and its place among that class's markers, indexed by its column."""
    fitted = fit_fold(model, study, fold, before="classifier", cache=cache)
    classes, codes = np.unique(study.y[study.folds[fold][0]], return_inverse=True)
    scores = marker_scores(fitted.train, codes)
    marks = (scores if len(classes) == 2 else np.abs(scores)).argmax(axis=0)
    score = scores[marks, np.arange(len(marks))].astype(float)
    place = pd.Series(-np.abs(score)).groupby(marks).rank(method="first").to_numpy() - 1
    direction = np.where(score < 0, "down", "up")
    columns = {"marks": classes[marks], "direction": direction, "score": np.abs(score), "place": place}
    return pd.DataFrame(columns, index=fitted.genes)


def ranked_genes(model: Model, study: Study, fold: int = 0, *, cache: Cache | None = None) -> Fitted:
    """A fold of a Kalman model's output, with the genes in their SVM-RFE order, best first."""
    return fit_fold(model.with_settings(panel=1), study, fold, before="panel", cache=cache)


def panel_separation(
    model: Model, study: Study, *, genes: int = 10, cache: Cache | None = None, progress: Progress = no_progress
) -> float:
    """The Fisher ratio of the best `genes` SVM-RFE markers, on held-out values, averaged over the folds."""
    ratios = []
    for fold, (_, test) in enumerate(study.folds):
        progress(fold / len(study.folds))
        ratios.append(fisher_ratio(ranked_genes(model, study, fold, cache=cache).test[:, :genes], study.y[test]))
    return float(pd.Series(ratios).mean())


def filtered_matrix(model: Model, study: Study, *, cache: Cache | None = None) -> Array:
    """Samples × genes, each sample as it reached the classifier in the first fold that held it out. The rest is NaN."""
    filtered, todo = np.full(study.X.shape, np.nan, np.float32), np.ones(len(study.X), bool)
    for fold, (_, test) in enumerate(study.folds):
        if (fresh := todo[test]).any():
            fitted = fit_fold(model, study, fold, before="classifier", cache=cache)
            filtered[np.ix_(test[fresh], fitted.genes)] = fitted.test[fresh]
            todo[test] = False
    return filtered
