"""What a predictor remembers of its training study: summaries of each gene, and never a sample."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..core.scale import Scale, value_scale
from ..estimator import class_means
from ..evaluation.evaluate import Evaluation
from ..evaluation.study import Study
from ..steps import contract
from ..steps.counts import MIN_READS, total_reads
from ..steps.markers import marker_scores, within_class_sd
from ..steps.panels import PanelRidge
from ..steps.preprocess import Preprocessor, log_offset
from ..types import Array

SMALL_PANEL = 50
"""With fewer genes than this, a sample's mean and SD say more about its biology than about its array."""
_PRIOR_READS = 4.0

_DISTANCE_WEIGHT = 0.2
_LEEWAY = 0.1  # in ridge scores, where a class lies 1 from the others


@dataclass(frozen=True, eq=False)
class LogScale:
    """How one study's values become logs.

    Attributes:
        offset: what is added before the log.
        reads: for counts, each gene's reads at the usual depth; zero for a gene that is not used to judge the depth.
    """

    kind: Scale
    offset: float = 0.0
    reads: Array | None = None

    def depths(self, values: Array) -> Array:
        """For counts, the median ratio of each sample's genes to their usual reads; otherwise ones."""
        if self.reads is None:
            return np.ones(len(values), values.dtype)
        ratios = np.ma.masked_invalid(values[:, self.reads > 0] / self.reads[self.reads > 0])
        depths = np.ma.median(ratios, axis=1).filled(0)
        depths = np.where(depths > 0, depths, ratios.mean(axis=1).filled(0))  # most genes of a shallow library are 0
        return np.where(depths > 0, depths, 1)

    def at_usual_depth(self, values: Array) -> Array:
        return values if self.reads is None else values / self.depths(values)[:, None]

    def logs(self, values: Array) -> Array:
        return values if self.kind == "log" else np.log2(np.maximum(self.at_usual_depth(values), 0) + self.offset)

    def values(self, logs: Array) -> Array:
        return logs if self.kind == "log" else np.maximum(np.exp2(np.minimum(logs, 60)) - self.offset, 0)


def fit_log_scale(values: Array, scale: str) -> LogScale:
    kind = value_scale(values, scale)
    if kind != "counts":
        return LogScale(kind, log_offset(values) if kind == "linear" else 0.0)
    totals = total_reads(values)
    reads = np.median(np.nan_to_num(values) * (np.median(totals) / totals)[:, None], axis=0)
    return LogScale(kind, _PRIOR_READS, np.where(reads >= min(MIN_READS, reads.max()), reads, 0).astype(np.float32))


def evened(logs: Array, level: float | None = None, spread: float | None = None) -> Array:
    """Every sample at one mean and SD, by default the median sample's. A small panel is left as it is."""
    if logs.shape[1] < SMALL_PANEL:
        return logs
    levels, spreads = logs.mean(axis=1, keepdims=True), logs.std(axis=1, keepdims=True) + 1e-12
    return (logs - levels) * ((spread or np.median(spreads)) / spreads) + (
        np.median(levels) if level is None else level
    )


def filled(logs: Array) -> Array:
    """With each gap at its gene's mean. A gene with no value takes the mean of all."""
    gaps = np.isnan(logs)
    if not gaps.any():
        return logs
    return np.where(gaps, np.ma.masked_array(logs, gaps).mean(axis=0).filled(np.nanmean(logs)), logs)


def padded(spreads: Array) -> Array:
    """Each gene's SD plus the median SD, so that dividing by it does not blow up a gene that is only noise."""
    varying = spreads[spreads > spreads.max() / 1000]
    return spreads + (np.median(varying) if varying.size else 1)


@dataclass(frozen=True, eq=False)
class Reference:
    """The training study, in logs with its samples evened.

    Attributes:
        centres: each gene's mean of class means, from which the classes lie at `effects`, (classes, genes).
        spreads, noise: each gene's SD in all, and within classes.
        markers: marker scores, (classes, genes).
        sample_level, sample_spread: the mean and SD of a sample's logs.
        size: the number of training samples.
    """

    scale: LogScale
    centres: Array
    effects: Array
    spreads: Array
    noise: Array
    markers: Array
    sample_level: float
    sample_spread: float
    size: int

    def deviations(self, values: Array) -> Array:
        """How far samples on the training study's own scale lie from `centres`; zero where a value is missing."""
        logs = self.scale.logs(values)
        gaps = np.isnan(logs)
        logs = evened(np.where(gaps, self.centres, logs), self.sample_level, self.sample_spread)
        return np.where(gaps, 0, logs - self.centres)

    def values(self, deviations: Array) -> Array:
        """Samples as the training study would have measured them."""
        return self.scale.values(self.centres + deviations)


def make_reference(X: Array, codes: Array, scale: LogScale) -> Reference:
    logs = evened(filled(scale.logs(X))).astype(np.float32)
    level, spread = float(logs.mean()), float(np.median(logs.std(axis=1)))
    centres = class_means(logs, codes).mean(axis=0)
    logs -= centres
    logs[:, np.isnan(X).mean(axis=0) > 0.5] = 0
    effects, spreads = class_means(logs, codes), logs.std(axis=0)
    noise, markers = within_class_sd(logs, codes, effects), marker_scores(logs / padded(spreads), codes)
    return Reference(scale, centres, effects, spreads, noise, markers, level, spread, len(X))


def summarise(values: Array, labels: Array, scale: str) -> Reference:
    return make_reference(values, np.unique(labels, return_inverse=True)[1], fit_log_scale(values, scale))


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
