"""How typical a sample is of the class that it was given, measured in the same way for every method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..estimator import class_means
from ..evaluation.evaluate import Evaluation
from ..evaluation.study import Study
from ..steps import contract
from ..steps.markers import within_class_sd
from ..steps.preprocess import Preprocessor
from ..steps.ridge import PanelRidge
from ..types import Array

_DISTANCE_WEIGHT = 0.2
_LEEWAY = 0.1  # in ridge scores, where a class lies 1 from the others


@dataclass(frozen=True, eq=False)
class ClassProfiles:
    """What the samples of each class look like, after the recommended preprocessing."""

    preprocessor: Preprocessor
    ridge: PanelRidge
    means: Array
    spread: Array

    def likeness(self, X: Array, called: Array) -> Array:
        """Panel ridge's score for the class called, less a penalty for distance from that class's mean over all genes.

        The score is low for a sample that lacks what sets the class apart. The distance is high for one that has
        something which no class has.
        """
        values = contract.transform_through([self.preprocessor], X, {})
        scores = self.ridge.class_scores(values)[np.arange(len(X)), np.searchsorted(self.ridge.classes_, called)]
        means = self.means[np.searchsorted(self.ridge.classes_, called)]
        distances = np.square((values - means) / self.spread).mean(axis=1, dtype=float)
        return scores - _DISTANCE_WEIGHT * np.log(np.maximum(distances, 1e-3))


def _fit_profiles(X: Array, classes: Array, scale: str) -> ClassProfiles:
    preprocessor, values = contract.fit_transformer(Preprocessor(scale=scale), X, classes, {})
    codes = np.unique(classes, return_inverse=True)[1]
    means = class_means(values, codes)
    spread = within_class_sd(values, codes, means)
    spread += max(np.median(spread) / 2, 0.1)
    return ClassProfiles(preprocessor, PanelRidge().fit(values, classes), means, spread)


@dataclass(frozen=True, eq=False)
class Novelty:
    """The profiles of all the training samples, and the likeness that each of those showed while it was held out."""

    profiles: ClassProfiles
    held_out: Array

    def typicality(self, X: Array, called: Array, *, aligned: bool = False) -> Array:
        """The share of known samples that are less like their call than this sample is like its own.

        The share is smoothed, which lets a small training set reject, and gives a very uniform one some leeway.
        Markers show more weakly and less evenly in another study, so the likeness of an `aligned` cohort is first
        brought to the median of the known samples, and to their spread if it is wider.
        """
        likeness = self.profiles.likeness(X, called)
        if aligned:
            likeness = likeness - _class_medians(likeness, called)
            likeness *= min(1, np.hypot(_spread(self.held_out), _LEEWAY) / max(_spread(likeness), 1e-9))
            likeness += np.median(self.held_out)
        return ndtr((likeness[:, None] - self.held_out) / _LEEWAY).mean(axis=1)


def _class_medians(likeness: Array, called: Array) -> Array:
    """For each sample, the median of those with its call, drawn towards the median of all as if by one more."""
    medians, overall = np.empty(len(likeness)), np.median(likeness)
    for own in called == np.unique(called)[:, None]:
        medians[own] = (own.sum() * np.median(likeness[own]) + overall) / (own.sum() + 1)
    return medians


def _spread(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.16, 0.84])) / 2)


def fit_novelty(X: Array, study: Study, evaluation: Evaluation, scale: str) -> Novelty:
    """Learn what is typical from the held-out calls of `evaluation`, wrong ones included, as new calls may be wrong.

    `X` has the study's samples on the genes that the predictor reads.
    """
    held_out = [
        _fit_profiles(X[train], study.codes[train], scale).likeness(
            X[test], evaluation.predicted[evaluation.folds == n]
        )
        for n, (train, test) in enumerate(study.folds)
    ]
    return Novelty(_fit_profiles(X, study.codes, scale), np.sort(np.concatenate(held_out)))
