"""How typical a sample is of the class that it was given, measured in the same way for every method."""

from dataclasses import dataclass

import numpy as np

from ..estimator import class_means
from ..models.markers import marker_scores, within_class_sd
from ..models.preprocess import Preprocessor
from ..types import Array
from .evaluate import Evaluation
from .study import Study

_MARKERS = 20


class ClassProfiles:
    """The class means after the recommended preprocessing, about their own mean and in damped within-class SDs.

    Attributes:
        strengths: each gene's absolute marker score, (classes, genes kept by `preprocessor`).
    """

    def __init__(self, X: Array, y: Array, scale: str) -> None:
        self.classes, codes = np.unique(y, return_inverse=True)
        self.preprocessor = Preprocessor(scale=scale)
        values = self.preprocessor.fit_transform(X, y)
        means = class_means(values, codes)
        spread = within_class_sd(values, codes, means)
        self.centre, self.spread = means.mean(axis=0), spread + max(np.median(spread) / 2, 0.1)
        self.means = (means - self.centre) / self.spread
        self.strengths = np.abs(marker_scores(values, codes))
        self.markers = np.argsort(-self.strengths, axis=1)[:, :_MARKERS]

    def likeness(self, X: Array, calls: Array) -> Array:
        """Two columns, higher for a sample more like the class called.

        The cosine to the class mean on the class's own markers finds a sample that lacks what sets the class apart.
        The distance from that mean over all genes finds one that has something which no class has.
        """
        called = np.searchsorted(self.classes, calls)
        values, means = (self.preprocessor.transform(X) - self.centre) / self.spread, self.means[called]
        a, b = (np.take_along_axis(part, self.markers[called], axis=1).astype(float) for part in (values, means))
        cosine = np.vecdot(a, b) / np.sqrt(np.maximum(np.vecdot(a, a) * np.vecdot(b, b), 1e-24))
        return np.column_stack([cosine, -np.log(np.square(values - means).mean(axis=1, dtype=float) + 1e-12)])


@dataclass(frozen=True, eq=False)
class Novelty:
    """The profiles of all the training samples, and the likeness that each of those showed while it was held out."""

    profiles: ClassProfiles
    held_out: Array

    def typicality(self, X: Array, calls: Array) -> Array:
        """The share of known samples that are less like their call than this sample is like its own.

        Below the least of them it falls exponentially, so that even a small training set can reject.
        """
        weights = 1 / np.maximum(self.held_out.std(axis=0), 0.01)
        known, new = np.sort(self.held_out @ weights), self.profiles.likeness(X, calls) @ weights
        shares = np.arange(1, len(known) + 1) / (len(known) + 1)
        return np.interp(new, known, shares) * np.exp(np.minimum(new - known[0], 0))


def fit_novelty(study: Study, evaluation: Evaluation, scale: str) -> Novelty:
    """Learn what is typical from the held-out calls of `evaluation`, wrong ones included, as new calls may be wrong."""
    calls = study.classes[evaluation.predicted]
    held_out = [
        ClassProfiles(study.X[train], study.y[train], scale).likeness(study.X[test], calls[evaluation.folds == fold])
        for fold, (train, test) in enumerate(study.folds)
    ]
    return Novelty(ClassProfiles(study.X, study.y, scale), np.concatenate(held_out))
