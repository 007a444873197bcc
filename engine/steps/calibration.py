"""From any classifier's scores to probabilities, learned from held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..types import Array

_TRACE = 1e-3
"""The share of the sharpness that is left without evidence, so that the class called still comes first."""


@dataclass(frozen=True)
class Calibration:
    """A softmax of the scores times `sharpness`, in which no class gets more than `ceiling`."""

    sharpness: float
    ceiling: float

    def probabilities(self, scores: Array) -> Array:
        chances, even = softmax(self.sharpness * scores.astype(float), axis=1), 1 / scores.shape[1]
        lead = np.maximum(chances.max(axis=1, keepdims=True), self.ceiling) - even
        return even + (chances - even) * (self.ceiling - even) / lead


def calibrate(scores: Array, truth: Array, groups: Array) -> Calibration:
    """Temperature scaling: one number, which few samples can fit and which never changes a call.

    After n independent samples without an error, the chance that the next is right is (n + 1) / (n + 2). That is both
    the target for the true class, as in Platt's method, and the ceiling. Held-out calls can beat chance by luck, so the
    sharpness is shrunk by the James-Stein factor 1 − 1/z², with z² the gain in log likelihood over guessing.
    """
    n = len(np.unique(groups))
    ceiling, seen = (n + 1) / (n + 2), np.isfinite(scores)
    own = np.eye(scores.shape[1], dtype=bool)[truth]
    targets = np.where(own, ceiling, (1 - ceiling) / (own.shape[1] - 1))
    # A class that its fold never saw scores as low as any other did: the error counts, but not infinitely.
    scores = np.where(seen, scores, np.where(seen, scores, np.inf).min(axis=1, keepdims=True))
    unit = max(float(np.ptp(scores, axis=1).mean()), 1e-12)

    def loss(log_sharpness: float) -> float:
        return -np.sum(targets * log_softmax(np.exp(log_sharpness) / unit * scores, axis=1))

    best = minimize_scalar(loss, bounds=(-7, 7), method="bounded")
    evidence = (loss(-np.inf) - best.fun) * n / len(scores)
    return Calibration(float(np.exp(best.x) / unit * max(1 - 1 / max(evidence, 1), _TRACE)), ceiling)
