"""The genes that mark each class, and how steadily the folds choose them."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..cache import Cache
from ..errors import InputError
from ..estimator import Transformer, check_count, class_means
from ..methods.common import Steps
from ..methods.model import Model
from ..steps.contract import column_genes
from ..steps.markers import marker_scores
from ..types import Array, Progress, no_progress
from .evaluate import Fitted, fit_fold
from .study import Study


class _BestMarkers(Transformer):
    """Keep `per_class` markers of each class.

    Attributes:
        ranking_: for each input column, what it marks, and its place among that class's markers.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    is_result = True  # so that the large outputs of other steps do not push it out of the cache

    def __init__(self, per_class: int) -> None:
        self.per_class = per_class

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_count("per_class", self.per_class)
        scores = marker_scores(*self._check_labelled(X, y))
        marks = (scores if len(scores) == 2 else np.abs(scores)).argmax(axis=0)
        score = scores[marks, np.arange(len(marks))].astype(float)
        place = pd.Series(-np.abs(score)).groupby(marks).rank(method="first").to_numpy() - 1
        described = {"marks": self.classes_[marks], "direction": np.where(score < 0, "down", "up")}
        self.ranking_ = pd.DataFrame({**described, "score": np.abs(score), "place": place})
        self.genes_ = np.flatnonzero(place < self.per_class)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)


def marker_steps(per_class: int = 20, **preparation: Any) -> Steps:
    """Steps that prepare the values as every method does, and keep the best markers.

    What they leave is small enough to cache, so evaluating them beside other models spares `marker_table` its fits.
    """
    steps = Model("1nn", markers=0, **preparation).steps()
    classifier = steps.pop("classifier")
    return steps | {"best": _BestMarkers(per_class), "classifier": classifier}


def marker_table(
    study: Study,
    genes: pd.Index,
    descriptions: pd.Series,
    *,
    steps: Steps | None = None,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """A row for every gene: each class's best marker, then each class's second best, and so on.

    The columns are `gene`, `description`, `marks` (the class that it sets apart most; of two, the one in which it is
    up), `direction`, `score` (that class's distance from the mean of the classes, in damped within-class SDs) and
    `fold_share` (the share of training folds whose `marker_steps` keep it). Scores come from the samples that some
    fold trains on. Genes too often missing, or with too few reads, come last.
    """
    steps, chosen = steps or marker_steps(), np.zeros(len(genes))
    for fold in range(len(study.folds)):
        progress(fold / (len(study.folds) + 1))
        if np.ptp(study.codes[study.folds[fold][0]]):
            chosen[fit_fold(steps, study, fold, before="classifier", cache=cache).genes] += 1
    *preparing, best = fit_fold(steps, _all_training(study), before="classifier", cache=cache).transformers
    table = pd.DataFrame({"gene": genes, "description": descriptions.reindex(genes).fillna("").to_numpy()})
    table = table.join(best.ranking_.set_axis(column_genes(preparing, len(genes))))
    table = table.assign(fold_share=chosen / len(study.folds))
    return table.sort_values(["place", "score"], ascending=[True, False], ignore_index=True).drop(columns="place")


def marker_values(study: Study, steps: Steps, *, cache: Cache | None = None) -> pd.DataFrame:
    """The values that the best markers were scored on, under their rows and columns in the study."""
    whole = _all_training(study)
    fitted = fit_fold(steps, whole, before="classifier", cache=cache)
    return pd.DataFrame(fitted.train, whole.folds[0][0], fitted.genes, copy=False)


def _all_training(study: Study) -> Study:
    """The study with one fold, which trains on every sample that some fold does."""
    rows = np.unique(np.concatenate([train for train, _ in study.folds]))
    if not np.ptp(study.codes[rows]):
        raise InputError("The training samples hold one class; at least two are needed.")
    return study.with_folds([(rows, rows[:1])])


def ranked_genes(model: Model, study: Study, fold: int = 0, *, cache: Cache | None = None) -> Fitted:
    """A fold of a Kalman model's output, with the genes in their SVM-RFE order, best first."""
    return fit_fold(model.with_settings(panel=1), study, fold, before="panel", cache=cache)


def fisher_ratio(X: Array, labels: Array) -> float:
    """tr(S_W⁻¹ S_B); NaN unless there are two classes, one of them with two samples.

    With fewer than three degrees of freedom a gene, S_W is shrunk towards its diagonal, in step with the shortfall.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    freedom = len(X) - len(classes)
    if len(classes) < 2 or not freedom:
        return np.nan
    means = class_means(X, codes)[codes]
    between, within = means - X.mean(axis=0), X - means
    scatter = within.T @ within
    scatter += max(1 - freedom / (3 * X.shape[1]), 0) * (np.diag(scatter.diagonal()) - scatter)
    return float(np.trace(np.linalg.pinv(scatter, hermitian=True) @ between.T @ between))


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
