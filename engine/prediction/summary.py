"""What a predictor remembers of its training study: summaries of each gene, and what is typical of each class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..core.scale import SMALL_PANEL, total_reads, value_scale
from ..estimator import class_means
from ..evaluation.evaluate import Evaluation
from ..evaluation.study import Study
from ..steps import contract
from ..steps.counts import MIN_READS
from ..steps.markers import marker_scores, within_class_sd
from ..steps.pairs import even_choice, sample_ranks
from ..steps.panels import PanelRidge
from ..steps.preprocess import Preprocessor, log_offset
from ..types import Array

_PRIOR_READS = 4.0

_DISTANCE_WEIGHT = 0.2
_LEEWAY = 0.1  # in ridge scores, where a class lies 1 from the others
_ENOUGH_SAMPLES, _ENOUGH_VALUES, _FEWEST_SAMPLES = 750, 1e7, 150


@dataclass(frozen=True, eq=False)
class LogTransform:
    """How one study's values become logs.

    Attributes:
        scale: "linear", "log" or "counts"; or "ranks", for a model that reads only the order of a sample's genes.
        offset: what is added before the log.
        reads: for counts, each gene's reads at the usual depth; zero for a gene that is not used to judge the depth.
    """

    scale: str
    offset: float = 0.0
    reads: Array | None = None

    def depths(self, values: Array) -> Array:
        """For counts, the median ratio of each sample's genes to their usual reads; otherwise ones."""
        if self.reads is None:
            return np.ones(len(values), values.dtype)
        ratios = values[:, self.reads > 0] / self.reads[self.reads > 0]
        if np.isfinite(ratios).all() and (depths := np.median(ratios, axis=1)).min() > 0:  # masks are slow
            return depths
        ratios = np.ma.masked_invalid(ratios)
        depths = np.ma.median(ratios, axis=1).filled(0)
        depths = np.where(depths > 0, depths, ratios.mean(axis=1).filled(0))  # most genes of a shallow library are 0
        return np.where(depths > 0, depths, 1)

    def comparable(self, values: Array) -> Array:
        """Counts as if read at the usual depth, or ranks; other values as they are."""
        if self.scale == "ranks":
            return sample_ranks(values)
        return values if self.reads is None else values / self.depths(values)[:, None]

    def logs(self, values: Array) -> Array:
        values = self.comparable(values)
        return values if self.scale in ("log", "ranks") else np.log2(np.maximum(values, 0) + self.offset)

    def values(self, logs: Array) -> Array:
        return logs if self.scale in ("log", "ranks") else np.maximum(np.exp2(np.minimum(logs, 60)) - self.offset, 0)


def fit_log_transform(values: Array, scale: str) -> LogTransform:
    scale = value_scale(values, scale)
    if scale != "counts":
        return LogTransform(scale, log_offset(values) if scale == "linear" else 0.0)
    totals = total_reads(values)
    reads = np.median(np.nan_to_num(values) * (np.median(totals) / totals)[:, None], axis=0)
    reads[reads < min(MIN_READS, reads.max())] = 0
    return LogTransform(scale, _PRIOR_READS, reads.astype(np.float32))


def equalised(logs: Array, level: float | None = None, spread: float | None = None) -> Array:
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
class StudySummary:
    """The training study, in logs with every sample at one mean and SD.

    Attributes:
        centres: each gene's mean of class means, from which the classes lie at `effects`, (classes, genes).
        spreads, noise: each gene's SD in all, and within classes.
        markers: marker scores, (classes, genes).
        sample_level, sample_spread: the mean and SD of a sample's logs.
        size: the number of training samples.
    """

    transform: LogTransform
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
        logs = self.transform.logs(values)
        gaps = np.isnan(logs)
        logs = equalised(np.where(gaps, self.centres, logs), self.sample_level, self.sample_spread)
        return np.where(gaps, 0, logs - self.centres)

    def values(self, deviations: Array) -> Array:
        """Samples as the training study would have measured them."""
        return self.transform.values(self.centres + deviations)


def make_summary(X: Array, codes: Array, transform: LogTransform) -> StudySummary:
    logs = equalised(filled(transform.logs(X))).astype(np.float32)
    level, spread = float(logs.mean()), float(np.median(logs.std(axis=1)))
    centres = class_means(logs, codes).mean(axis=0)
    logs -= centres
    logs[:, np.isnan(X).mean(axis=0) > 0.5] = 0
    effects, spreads = class_means(logs, codes), logs.std(axis=0)
    noise, markers = within_class_sd(logs, codes, effects), marker_scores(logs / padded(spreads), codes)
    return StudySummary(transform, centres, effects, spreads, noise, markers, level, spread, len(X))


def summarise(values: Array, labels: Array, scale: str) -> StudySummary:
    return make_summary(values, np.unique(labels, return_inverse=True)[1], fit_log_transform(values, scale))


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


def enough_rows(study: Study, rows: Array | None = None) -> Array:
    """Those rows or, in a large study, an even choice of them: more would not change a summary."""
    enough = int(np.clip(_ENOUGH_VALUES // study.X.shape[1], _FEWEST_SAMPLES, _ENOUGH_SAMPLES))
    return even_choice(np.arange(len(study.X)) if rows is None else rows, study.codes, enough)


def _fit_profiles(X: Array, classes: Array, unfitted: Preprocessor) -> ClassProfiles:
    preprocessor, values = contract.fit_transformer(unfitted, X, classes, {})
    codes = np.unique(classes, return_inverse=True)[1]
    means = class_means(values, codes)
    spread = within_class_sd(values, codes, means)
    spread += max(np.median(spread) / 2, 0.1)
    return ClassProfiles(preprocessor, PanelRidge().fit(values, classes), means, spread)


@dataclass(frozen=True, eq=False)
class Typicality:
    """The profiles of all the training samples, and the likeness that each of those showed while it was held out."""

    profiles: ClassProfiles
    held_out: Array

    def of(self, X: Array, called: Array, *, aligned: bool = False) -> Array:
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


def fit_typicality(
    values: Callable[[Array], Array], study: Study, evaluation: Evaluation, preprocessor: Preprocessor
) -> Typicality:
    """Learn what is typical from the held-out calls of `evaluation`, wrong ones included, as new calls may be wrong.

    `values` gives some rows of the study as the predictor reads them.
    """

    def profiles(rows: Array) -> ClassProfiles:
        return _fit_profiles(values(rows), study.codes[rows], preprocessor)

    held_out = [
        profiles(enough_rows(study, train)).likeness(values(test), evaluation.predicted[evaluation.folds == n])
        for n, (train, test) in enumerate(study.folds)
    ]
    return Typicality(profiles(enough_rows(study)), np.sort(np.concatenate(held_out)))
