"""Finding the classes in the scores of a cohort whose class mix is unknown."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtri, softmax
from scipy.stats import qmc

from ..types import Array

_CANDIDATES, _KEPT = 4096, 256
_MOST_SAMPLES = 300
_PRIOR_SAMPLES = 4.0
"""The prior on the class mix is flat, but counts as at most this many samples, so that classes may be absent."""
_SEPARATIONS = 0.2, 0.98
"""The least and the greatest share of the scores' variance that lies between the classes."""
_SPREAD_VARIATION = 0.2
"""The prior SD of the log of a class's spread. Patients usually vary more than controls do."""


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
