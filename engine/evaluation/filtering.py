"""What a filter does to samples whose labels it has not seen."""

import numpy as np
import pandas as pd

from ..cache import Cache
from ..kalman.views import fisher_ratio
from ..methods.model import Model
from ..types import Array, Progress, no_progress
from .fitting import Fitted, fit_fold
from .study import Study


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
