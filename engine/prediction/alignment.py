"""Putting another study's samples on the scale of the training study, gene by gene. No test label is ever seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, ndtri, softmax
from scipy.stats import qmc

from ..core.scale import SMALL_PANEL
from ..errors import InputError
from ..estimator import class_means
from ..types import Array
from ..wording import counted, listing
from .matching import Matched, SampleValues, as_numbers, class_numbers, named_table
from .summary import StudySummary, equalised, filled, fit_log_transform, padded, summarise

_CANDIDATES, _KEPT = 4096, 256
_MOST_SAMPLES = 300
_PRIOR_SAMPLES = 4.0
"""The prior on the class mix is flat, but counts as at most this many samples, so that classes may be absent."""
_SEPARATIONS = 0.2, 0.98
"""The least and the greatest share of the scores' variance that lies between the classes."""
_SPREAD_VARIATION = 0.2
"""The prior SD of the log of a class's spread. Patients usually vary more than controls do."""

FEWEST_SAMPLES = 6
_FEWEST_GENES, _PANEL_SHARE = 20, 0.7
_MOST_RATIO = 8

_PANELS = (10, 40, 160, 640)
_LEAST_AGREEMENT = 0.15
"""A gene that does not follow the other markers in the new study keeps this much weight, against 1 more at best."""
_SAME_TISSUE, _LEAST_COHERENCE, _STRONG_MARKERS = 0.55, 0.2, 0.45
"""Where the genes' levels correlate less than the first with training's, the best markers must keep the second as their
mean correlation; or less, in proportion, if theirs was under the third in training."""
_BEYOND_CHANCE = 2.5
_SPREAD_PRIOR = 10
"""With this many samples, a gene's own SD counts as much as that of genes in general."""
_FEWEST_TO_SPLIT, _CLEARLY_APART = 10, 0.15
"""The share of variance that is left within classes. One normal class, cut in half, leaves 0.36."""

_GENES_DRAWN = 2000


def known_classes(known: Mapping[Any, Any] | pd.Series | None, names: pd.Index, classes: Array) -> Array:
    """Each sample's class number if it is an anchor, else −1."""
    labels = pd.Series({} if known is None else known, dtype=object).dropna()
    numbers = class_numbers(labels, classes)
    if not (found := labels.index.isin(names)).all():
        raise InputError(f"The new samples do not include {listing(labels.index[~found])}, given as of known class.")
    if (numbers < 0).any():
        raise InputError(f"The model has no class {listing(labels[numbers < 0].unique())}, only {listing(classes)}.")
    by_name = dict(zip(labels.index, numbers, strict=True))
    return np.array([by_name.get(name, -1) for name in names], int)


def cohort_logs(
    samples: SampleValues, matched: Matched, summary: StudySummary, scale: str, reasons: Array, anchors: Array
) -> Array:
    """The logs of the samples that can be aligned, by the cohort's own scale. The others get an entry in `reasons`."""
    shared, needed = (~matched.absent).sum(), min(_FEWEST_GENES, _PANEL_SHARE * len(matched.absent))
    if shared < needed:
        raise InputError(
            f"The new samples have only {shared} of the model's {counted(len(matched.absent), 'gene')}, too few to "
            "align. Add gene symbols if either study lacks them, or train on the genes that both have."
        )
    counts = np.isfinite(matched.values).sum(axis=1)
    sparse = counts < max(np.median(counts) / 2, 1)
    reasons[(reasons == "") & sparse] = "It lacks most of the genes that the other samples have."
    _check_enough(reasons, anchors)
    rows = np.flatnonzero(reasons == "")
    whole = as_numbers(named_table(samples).select_dtypes("number").sort_index(axis=1))[rows]
    logs = _logs(np.where(np.isinf(whole), np.nan, whole), matched.values[rows], summary, scale)
    if shared >= SMALL_PANEL:
        spreads = np.nanstd(logs, axis=1)
        odd = (spreads <= np.median(spreads) / _MOST_RATIO) | (spreads > np.median(spreads) * _MOST_RATIO)
        reasons[rows[odd]] = "Its values are on another scale than those of the other samples, or are all the same."
        _check_enough(reasons, anchors)
    return logs[reasons[rows] == ""]


def _check_enough(reasons: Array, anchors: Array) -> None:
    sound, anchored = reasons == "", anchors >= 0
    if anchored.any() and not (sound & anchored).any():
        raise InputError(f"No sample of known class can be used. {reasons[anchored][0]}")
    if sound.sum() < FEWEST_SAMPLES and not anchored.any():
        raise InputError(
            f"Aligning by the cohort alone needs at least {FEWEST_SAMPLES} samples, and {sound.sum()} can be used. Add "
            "a few samples of known class from the same laboratory, and use them as anchors."
            + "".join(f" One was left out: {reason}" for reason in reasons[~sound][:1])
        )


def _logs(whole: Array, values: Array, summary: StudySummary, scale: str) -> Array:
    """The kind of values and each library's depth are judged on the `whole` table, which may be much the larger."""
    whole = whole if whole.size else values
    own = fit_log_transform(whole, scale)
    if own.scale != "log" and summary.transform.scale == "counts" and whole.shape[1] < SMALL_PANEL:
        return summary.transform.logs(values)  # a few genes tell the depth only by the reference gene
    return replace(own, reads=None).logs(values / own.depths(whole)[:, None])


@dataclass(frozen=True, eq=False)
class Aligned:
    """Samples as deviations from the training study's centres, in its logs.

    Attributes:
        plain: with each gene only shifted and scaled.
        weighted: what the classifier is given.
        class_means: where each class is expected to lie among those.
    """

    plain: Array
    weighted: Array
    class_means: Array


@dataclass(frozen=True, eq=False)
class _Shared:
    """The new cohort on the genes that vary in the training study and that it has too."""

    summary: StudySummary
    genes: Array
    logs: Array

    @property
    def effects(self) -> Array:
        return self.summary.effects[:, self.genes]

    @property
    def units(self) -> Array:
        return padded(self.summary.spreads[self.genes])

    def guide(self) -> Array:
        """Weights, (classes, genes), that average the markers of nested panels. They need only the summaries."""
        markers = self.summary.markers[:, self.genes]
        ranks = np.argsort(-np.abs(markers), axis=1, kind="stable").argsort(axis=1)
        return markers * sum((ranks < size) / size for size in _PANELS) / self.units

    def completed(self, deviations: Array, guide: Array) -> Array:
        """On all the model's genes. Those that are lacking lean towards the class that the others point to."""
        leanings = deviations @ guide.T @ np.linalg.pinv(self.effects @ guide.T, rtol=1e-3)
        whole = leanings @ self.summary.effects
        whole[:, self.genes] = deviations
        return whole


def _shared(summary: StudySummary, logs: Array, *, must_vary: bool) -> _Shared:
    measured = np.isnan(logs).mean(axis=0) <= 0.5
    present = filled(logs[:, measured])
    usable = (summary.spreads[measured] > 1e-5) & ((np.ptp(present, axis=0) > 0) | (not must_vary))
    present = present[:, usable]
    return _Shared(summary, np.flatnonzero(measured)[usable], equalised(present) if usable.any() else present)


def align_mixed(summary: StudySummary, logs: Array) -> Aligned:
    """Align a cohort that holds more than one class. `logs` is on the model's genes, NaN where absent.

    Each gene is centred and scaled within the cohort, and extreme values are drawn in. A marker is weighted by how well
    it follows the other markers here, since a probe may not work on another platform. Centring assumes equal classes,
    so a mixture model of the markers' scores then finds the real mix, and the centres are moved to suit.
    """
    shared = _shared(summary, logs, must_vary=True)
    if not shared.genes.size:
        return Aligned(np.zeros(logs.shape), np.zeros(logs.shape), summary.effects)
    centred = shared.logs - shared.logs.mean(axis=0)
    standard, guide = centred / padded(centred.std(axis=0)), shared.guide()
    bounded = np.tanh(standard)
    bounded -= bounded.mean(axis=0)
    weights = np.ones(len(shared.genes))
    if len(shared.genes) >= SMALL_PANEL:
        weights = _agreement(bounded, guide * shared.units, summary.markers[:, shared.genes]) + _LEAST_AGREEMENT
    weighted = bounded * weights * shared.units
    mixture = fit_mixture(weighted @ guide.T, (shared.effects * weights) @ guide.T)
    mean = mixture.shares @ shared.effects
    strength = np.average(weights, weights=np.abs(shared.effects * guide).sum(axis=0) + 1e-30)
    plain, weighted = standard * shared.units + mean, weighted / max(mixture.gain, 0.2) + mean * weights
    parts = plain, weighted / strength, shared.effects * weights / strength
    return Aligned(*(shared.completed(part, guide) for part in parts))


def _agreement(values: Array, guide: Array, markers: Array) -> Array:
    """Each gene's correlation with the score of the other genes, if it has the sign that training gave it, else 0."""
    scores, spreads = values @ guide.T, values.std(axis=0)
    covariances = scores.T @ values / len(values) - guide * spreads**2
    correlations = covariances / (np.outer(scores.std(axis=0), spreads) + 1e-12)
    return np.maximum((correlations * markers).sum(axis=0) / (np.abs(markers).sum(axis=0) + 1e-12), 0)


def check_related(summary: StudySummary, logs: Array, resemblance: float) -> None:
    """Refuse a cohort in which the markers do not rise and fall together, as the classes would make them.

    Alignment splits any cohort into the classes, however unrelated. A few working markers are enough, as for sex, so
    the best of three panels counts. Nothing is refused where a third of training's coherence could pass for chance.
    `resemblance` is that of the genes' levels, or NaN.
    """
    shared = _shared(summary, logs, must_vary=True)
    best = np.argsort(-np.abs(summary.markers[:, shared.genes]).max(axis=0), kind="stable")[:40]
    if len(best) < 5:
        return
    markers, effects = summary.markers[:, shared.genes[best]], shared.effects[:, best]
    agreement = (markers.T @ markers) * (1 - np.eye(len(best)))

    def coherence(covariances: Array, spreads: Array) -> tuple[float, float]:
        """The markers' mean correlation in the directions that training gave them, and its z-score."""
        seen, most = agreement * covariances, np.abs(agreement) * np.outer(spreads, spreads) + 1e-30
        panels = [(seen[:size, :size].sum(), most[:size, :size]) for size in (5, 10, 40)]
        mean = max(total / own.sum() for total, own in panels)
        return mean, max(total / np.sqrt(2 * np.square(own).sum() / len(logs)) for total, own in panels)

    expected, expected_z = coherence(effects.T @ effects / len(effects), summary.spreads[shared.genes[best]])
    mean, z = coherence(np.cov(shared.logs[:, best].T, ddof=0), shared.logs[:, best].std(axis=0))
    is_weak = resemblance < _SAME_TISSUE and mean < _LEAST_COHERENCE * min(expected / _STRONG_MARKERS, 1)
    if expected_z > 3 * _BEYOND_CHANCE and (z < _BEYOND_CHANCE or is_weak):
        raise InputError(
            "The model's markers do not rise and fall together in these samples as they did in training. The samples "
            "may be of another tissue or of a single class, or the markers may not hold here, so aligned calls would "
            "mean nothing."
        )


def align_anchored(summary: StudySummary, logs: Array, known: Array) -> Aligned:
    """Align a cohort of any mix by the samples whose class number is `known`; the others have −1.

    Each gene is shifted so that those samples lie at their classes' means. The other samples then join in, each in the
    class that its markers point to, which takes most of the anchors' own noise out of the shift.

    The scale is first judged as if the cohort were of one class. Among a signature's strong markers, that shrinks a
    mixed cohort into the anchors' class, so it is judged as for a mixed one where the classes then fall clearly apart.
    """
    shared = _shared(summary, logs, must_vary=False)
    guide = shared.guide()
    deviations, classes = _anchored(shared, known, guide, shared.units)
    scores = deviations @ guide.T
    within = np.square(scores - class_means(scores, classes)[classes]).sum(axis=1).mean()
    if len(logs) < _FEWEST_TO_SPLIT or within >= _CLEARLY_APART * scores.var(axis=0).sum():
        deviations, _ = _anchored(shared, known, guide, padded(summary.noise[shared.genes]))
    whole = shared.completed(deviations, guide)
    return Aligned(whole, whole, summary.effects)


def _anchored(shared: _Shared, known: Array, guide: Array, expected_spreads: Array) -> tuple[Array, Array]:
    """The samples' deviations, and their classes numbered from zero."""
    logs, effects, noise = shared.logs, shared.effects, padded(shared.summary.noise[shared.genes])
    overall = np.median(padded(logs.std(axis=0, ddof=1)) / expected_spreads) if len(logs) > 1 else 1.0
    ratios, classes, rows = overall, known, known >= 0
    for _ in range(3):
        scaled = logs / ratios
        deviations = scaled - (scaled[rows] - effects[classes[rows]]).mean(axis=0)
        distances = np.square((deviations @ guide.T)[:, None] - effects @ guide.T).sum(axis=2)
        classes, rows = np.where(known >= 0, known, distances.argmin(axis=1)), np.ones(len(logs), bool)
        codes = np.unique(classes, return_inverse=True)[1]
        freedom = len(logs) - codes.max() - 1
        residuals = logs - class_means(logs, codes)[codes]
        own = padded(np.sqrt(np.square(residuals).sum(axis=0) / max(freedom, 1))) / noise
        ratios = overall * (own / overall) ** (freedom / (freedom + _SPREAD_PRIOR))
    return deviations, codes


@dataclass(frozen=True, eq=False)
class Mixture:
    """Attributes:
    shares: each class's share of the cohort.
    gain: how far apart the classes lie, as a multiple of what was expected.
    probabilities: (samples, classes), with every class counted as equally likely beforehand.
    """

    shares: Array
    gain: float
    probabilities: Array


@dataclass(frozen=True, eq=False)
class _Candidates:
    """Mixtures of normal classes, a row each, that all have a mean of zero and a total variance of one."""

    shares: Array
    gains: Array
    variances: Array
    pattern: Array

    def log_densities(self, scores: Array, chosen: Array | slice = slice(None)) -> Array:
        """(classes, candidates, samples). With the classes first, sums over them are several times quicker."""
        shares, variances = self.shares[chosen], self.variances[chosen].T[..., None]
        means = self.gains[chosen, None] * (self.pattern[:, None] - shares @ self.pattern)
        distances = np.vecdot(scores, scores) - 2 * means @ scores.T + np.vecdot(means, means)[..., None]
        return distances / (-2 * variances) - (len(self.pattern) - 1) / 2 * np.log(variances)


def fit_mixture(scores: Array, pattern: Array) -> Mixture:
    """Fit normal classes whose mean scores lie as the rows of `pattern` do, but for an unknown shift and scale.

    A single best fit is erratic where classes overlap, so the fits are averaged by their posterior probability. The
    candidates are evenly spread, not random, and the order of the samples does not matter.
    """
    (scores, unit), (pattern, expected) = _standardised(scores), _standardised(pattern)
    classes = len(pattern)
    if not unit or not expected:
        return Mixture(np.full(classes, 1 / classes), 0.0, np.full(scores.shape, 1 / classes))
    some = scores[np.lexsort(scores.T)][np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SAMPLES)).astype(int)]
    prior = proposal = np.full(classes, min(1, _PRIOR_SAMPLES / classes))
    for _ in range(1 if classes == 2 else 3):  # with more classes, the candidates must be led to the likely mixes
        candidates = _candidates(proposal, pattern)
        log_shares = np.log(candidates.shares)
        joint = candidates.log_densities(some) + log_shares.T[..., None]
        peaks = joint.max(axis=0)
        densities = np.exp(joint - peaks, out=joint)
        totals = densities.sum(axis=0)
        weights = softmax((peaks + np.log(totals)).sum(axis=1) + log_shares @ (prior - proposal))
        best = np.argsort(-weights, kind="stable")[:_KEPT]
        weights = weights[best] / weights[best].sum()
        proposal = prior + (densities[:, best] / totals[best]).sum(axis=2) @ weights / 2
    probabilities = (weights @ softmax(candidates.log_densities(scores, best), axis=0)).T
    return Mixture(weights @ candidates.shares[best], weights @ candidates.gains[best] * unit / expected, probabilities)


def _standardised(scores: Array) -> tuple[Array, float]:
    """Scores less their row and column means, at a total variance of one, and what they were divided by."""
    scores = scores - scores.mean(axis=0, dtype=float)
    scores -= scores.mean(axis=1, keepdims=True)
    unit = float(np.sqrt(np.vecdot(scores, scores).mean()))
    return (scores / unit, unit) if unit > 1e-9 else (scores, 0.0)


def _candidates(concentrations: Array, pattern: Array) -> _Candidates:
    """Class mixes from a Dirichlet distribution, with separations and class spreads from their priors."""
    classes = len(pattern)
    points = qmc.Sobol(2 * classes + 1, scramble=False).random(_CANDIDATES) + 0.5 / _CANDIDATES
    shares = np.maximum(gammaincinv(concentrations, points[:, 1 : classes + 1]), 1e-6)
    shares /= shares.sum(axis=1, keepdims=True)
    separations = np.interp(points[:, 0], (0, 1), _SEPARATIONS)
    between = shares @ np.vecdot(pattern, pattern) - np.square(shares @ pattern).sum(axis=1)
    variances = np.exp(2 * _SPREAD_VARIATION / (classes - 1) * ndtri(points[:, classes + 1 :]))
    variances *= ((1 - separations) / (classes - 1) / np.vecdot(shares, variances))[:, None]
    return _Candidates(shares, np.sqrt(separations / np.maximum(between, 1e-9)), variances, pattern)


def pooled_logs(studies: Sequence[tuple[Array, Array, str]]) -> Array:
    """Labelled studies on the same genes, each as values, labels and scale, put on the log scale of the first.

    Each is shifted until the classes that it shares with the studies before it lie where they do there, on average.
    So neither another class mix nor another set of classes is taken for a study's effect.
    """
    summaries, parts = [summarise(*study) for study in studies], []
    places: dict[str, Array] = {}
    for own, (values, labels, _) in zip(summaries, studies, strict=True):
        units = padded(own.spreads)
        means = dict(zip(np.unique(labels), own.effects / units, strict=True))
        shift = np.mean([places[name] - mean for name, mean in means.items() if name in places] or [0], axis=0)
        places = {name: mean + shift for name, mean in means.items()} | places
        parts.append(own.deviations(values) / units + shift)
    return summaries[0].centres + np.vstack(parts) * padded(summaries[0].spreads)


def before_and_after(summary: StudySummary, first: Array, others: Sequence[Array]) -> tuple[Array, Array]:
    """All the samples, on the genes that vary most in the `first` study: only logged and scaled, and then aligned."""
    genes = np.argsort(-summary.spreads, kind="stable")[:_GENES_DRAWN]
    logs, own = [fit_log_transform(values, "auto").logs(values) for values in others], summary.deviations(first)
    even = (equalised(filled(part), summary.sample_level, summary.sample_spread) - summary.centres for part in logs)
    aligned = (align_mixed(summary, part).plain for part in logs)
    before, after = (np.vstack([part[:, genes] for part in (own, *parts)]) for parts in (even, aligned))
    return before, after
