"""Every method on the accuracy suite and on the published splits, beside scikit-learn's usual pipelines."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from engine import METHODS, evaluate_all, make_model
from engine.core.scale import looks_linear
from engine.steps.pca import Decomposition
from engine.types import Array

from .suite import published_split, score
from .timing import print_table

SPLITS = ("golub", "srbct", "mll", "gordon", "vantveer")


class FlooredLog(TransformerMixin, BaseEstimator):
    """The log of linear values. Where some are not positive, the floor is the lower quartile of the rest."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.floor_ = np.quantile(X[X > 0], 0.25 * (X <= 0).any()) if looks_linear(X) else None
        return self

    def transform(self, X: Array) -> Array:
        return X if self.floor_ is None else np.log2(np.maximum(X, self.floor_))


class SpanOfSamples(TransformerMixin, BaseEstimator):
    """Rotate into the span of the training samples. An L2-penalised linear model gives the same calls, sooner."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.axes_ = Decomposition(X).eigengenes.T
        return self

    def transform(self, X: Array) -> Array:
        return X @ self.axes_


def scikit_learn_baselines() -> dict[str, Any]:
    logistic = LogisticRegression(max_iter=1000)
    endings = {
        "logistic regression": (SpanOfSamples(), logistic),
        "linear SVM": (SpanOfSamples(), SVC(kernel="linear")),
        "top 50 genes + logistic": (SelectKBest(k=50), logistic),
    }
    return {
        f"scikit-learn {name}{words}": make_pipeline(SimpleImputer(), *log, StandardScaler(), *ending)
        for name, ending in endings.items()
        for words, log in (("", []), (", logged", [FlooredLog()]))
    }


def our_models() -> dict[str, Any]:
    """Each method under both presets, unless they are the same, and the Kalman filter ahead of three others."""
    models = {}
    for name, settings in [*((name, {}) for name in METHODS), ("kalman", {"classifier": "1nn"})]:
        title = " + ".join([name, *settings.values()])
        models[title], paper = make_model(name, **settings), make_model(name, preset="paper", **settings)
        if paper.settings != models[title].settings:
            models[f"{title}, paper"] = paper
    for name in ("spectral-vq", "wavelet-ann"):
        models[f"{name}, paper with the filter"] = make_model(name, preset="paper", kalman=True)
    return models


def main() -> None:
    warnings.simplefilter("ignore")  # of constant genes, empty genes and a class smaller than the fold count
    models = our_models() | scikit_learn_baselines()
    table = score(models)
    print("Balanced accuracy on the suite, %\n")
    print_table(("Model", "Mean", *table.index), ((name, table[name].mean(), *table[name]) for name in models))

    studies = [published_split(name) for name in SPLITS]
    errors = [[result.errors for result in evaluate_all(list(models.values()), study)] for study in studies]
    print("Errors on the published splits\n")
    headings = (f"{name}, of {len(study.folds[0][1])}" for name, study in zip(SPLITS, studies, strict=True))
    print_table(("Model", *headings), zip(models, *errors, strict=True))


if __name__ == "__main__":
    main()
