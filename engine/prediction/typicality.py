"""How typical a sample is of the class that it was given, measured in the same way for every method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..estimator import class_means
from ..evaluation.evaluate import Evaluation
from ..evaluation.study import Study
from ..steps.markers import marker_scores, within_class_sd
from ..steps.preprocess import Preprocessor
from ..steps.ridge import PanelRidge
from ..types import Array

_DISTANCE_WEIGHT = 0.2
_LEEWAY = 0.1  # in ridge scores, where a class lies 1 from the others


class ClassProfiles:
    """What the samples of each class look like, after the recommended preprocessing.

    Attributes:
        strengths: each gene's absolute marker score, (classes, genes kept by `preprocessor`).
    """

    def __init__(self, X: Array, y: Array, scale: str) -> None:
        self.classes, codes = np.unique(y, return_inverse=True)
        self.preprocessor = Preprocessor(scale=scale)
        values = self.preprocessor.fit_transform(X, y)
        self.means = class_means(values, codes)
        spread = within_class_sd(values, codes, self.means)
        self.spread = spread + max(np.median(spread) / 2, 0.1)
        self.strengths = np.abs(marker_scores(values, codes))
        self.ridge = PanelRidge().fit(values, codes)

    def likeness(self, X: Array, calls: Array) -> Array:
        """Panel ridge's score for the class called, less a penalty for distance from that class's mean over all genes.

        The score is low for a sample that lacks what sets the class apart. The distance is high for one that has
        something which no class has.
        """
        called, values = np.searchsorted(self.classes, calls), self.preprocessor.transform(X)
        scores = self.ridge.class_scores(values)[np.arange(len(X)), called]
        distances = np.square((values - self.means[called]) / self.spread).mean(axis=1, dtype=float)
        return scores - _DISTANCE_WEIGHT * np.log(distances + 1e-12)


@dataclass(frozen=True, eq=False)
class Novelty:
    """The profiles of all the training samples, and the likeness that each of those showed while it was held out."""

    profiles: ClassProfiles
    held_out: Array

    def typicality(self, X: Array, calls: Array) -> Array:
        """The share of known samples that are less like their call than this sample is like its own.

        The share is smoothed, which lets a small training set reject, and gives a very uniform one some leeway.
        """
        return ndtr((self.profiles.likeness(X, calls)[:, None] - self.held_out) / _LEEWAY).mean(axis=1)


def fit_novelty(study: Study, evaluation: Evaluation, scale: str) -> Novelty:
    """Learn what is typical from the held-out calls of `evaluation`, wrong ones included, as new calls may be wrong."""
    calls = study.classes[evaluation.predicted]
    held_out = [
        ClassProfiles(study.X[train], study.y[train], scale).likeness(study.X[test], calls[evaluation.folds == fold])
        for fold, (train, test) in enumerate(study.folds)
    ]
    return Novelty(ClassProfiles(study.X, study.y, scale), np.concatenate(held_out))
