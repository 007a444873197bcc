"""Putting another study's samples on the scale of the training study, gene by gene. No test label is ever seen."""

from dataclasses import dataclass

import numpy as np

from ..estimator import class_means
from ..types import Array
from .mixture import fit_mixture
from .reference import SMALL_PANEL, Reference, evened, filled, padded

_PANELS = (10, 40, 160, 640)
_LEAST_AGREEMENT = 0.15
"""A gene that does not follow the other markers in the new study keeps this much weight, against 1 more at best."""
_SPREAD_PRIOR = 10
"""With this many samples, a gene's own SD counts as much as that of genes in general."""
_FEWEST_TO_SPLIT, _CLEARLY_APART = 10, 0.15
"""The share of variance that is left within classes. One normal class, cut in half, leaves 0.36."""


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

    reference: Reference
    genes: Array
    logs: Array

    @property
    def effects(self) -> Array:
        return self.reference.effects[:, self.genes]

    @property
    def units(self) -> Array:
        return padded(self.reference.spreads[self.genes])

    def guide(self) -> Array:
        """Weights, (classes, genes), that average the markers of nested panels. They need only the summaries."""
        markers = self.reference.markers[:, self.genes]
        ranks = np.argsort(-np.abs(markers), axis=1, kind="stable").argsort(axis=1)
        return markers * sum((ranks < size) / size for size in _PANELS) / self.units

    def completed(self, deviations: Array, guide: Array) -> Array:
        """On all the model's genes. Those that are lacking lean towards the class that the others point to."""
        leanings = deviations @ guide.T @ np.linalg.pinv(self.effects @ guide.T, rtol=1e-3)
        whole = leanings @ self.reference.effects
        whole[:, self.genes] = deviations
        return whole


def _shared(reference: Reference, logs: Array, *, must_vary: bool) -> _Shared:
    measured = np.isnan(logs).mean(axis=0) <= 0.5
    present = filled(logs[:, measured])
    usable = (reference.spreads[measured] > 1e-5) & ((np.ptp(present, axis=0) > 0) | (not must_vary))
    present = present[:, usable]
    return _Shared(reference, np.flatnonzero(measured)[usable], evened(present) if usable.any() else present)


def align_mixed(reference: Reference, logs: Array) -> Aligned:
    """Align a cohort that holds more than one class. `logs` is on the model's genes, NaN where absent.

    Each gene is centred and scaled within the cohort, and extreme values are drawn in. A marker is weighted by how well
    it follows the other markers here, since a probe may not work on another platform. Centring assumes equal classes,
    so a mixture model of the markers' scores then finds the real mix, and the centres are moved to suit.
    """
    shared = _shared(reference, logs, must_vary=True)
    if not shared.genes.size:
        return Aligned(np.zeros(logs.shape), np.zeros(logs.shape), reference.effects)
    centred = shared.logs - shared.logs.mean(axis=0)
    standard, guide = centred / padded(centred.std(axis=0)), shared.guide()
    bounded = np.tanh(standard)
    bounded -= bounded.mean(axis=0)
    weights = np.ones(len(shared.genes))
    if len(shared.genes) >= SMALL_PANEL:
        weights = _agreement(bounded, guide * shared.units, reference.markers[:, shared.genes]) + _LEAST_AGREEMENT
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


def align_anchored(reference: Reference, logs: Array, known: Array) -> Aligned:
    """Align a cohort of any mix by the samples whose class number is `known`; the others have −1.

    Each gene is shifted so that those samples lie at their classes' means. The other samples then join in, each in the
    class that its markers point to, which takes most of the anchors' own noise out of the shift.

    The scale is first judged as if the cohort were of one class. Among a signature's strong markers, that shrinks a
    mixed cohort into the anchors' class, so it is judged as for a mixed one where the classes then fall clearly apart.
    """
    shared = _shared(reference, logs, must_vary=False)
    guide = shared.guide()
    deviations, classes = _anchored(shared, known, guide, shared.units)
    scores = deviations @ guide.T
    within = np.square(scores - class_means(scores, classes)[classes]).sum(axis=1).mean()
    if len(logs) < _FEWEST_TO_SPLIT or within >= _CLEARLY_APART * scores.var(axis=0).sum():
        deviations, _ = _anchored(shared, known, guide, padded(reference.noise[shared.genes]))
    whole = shared.completed(deviations, guide)
    return Aligned(whole, whole, reference.effects)


def _anchored(shared: _Shared, known: Array, guide: Array, expected_spreads: Array) -> tuple[Array, Array]:
    """The samples' deviations, and their classes numbered from zero."""
    logs, effects, noise = shared.logs, shared.effects, padded(shared.reference.noise[shared.genes])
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
