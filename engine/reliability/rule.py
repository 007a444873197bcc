"""A fitted rule that gives any pair of log intensities its probability of being bright."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone

from ..types import Array
from .cmeans import FuzzyCMeans
from .mixture import NormalMixture

Estimator = FuzzyCMeans | NormalMixture


@dataclass(frozen=True)
class Rule:
    """One estimator for both channels together, or one for each.

    Attributes:
        channels: "together"; or, with an estimator for each channel, whether "either" or "both" must be bright.
        seconds: the processor time of the fit.
    """

    estimators: tuple[Estimator, ...]
    channels: str
    seconds: float

    @property
    def centres(self) -> Array:
        """The dim and the bright centre, each as (ln Cy3, ln Cy5)."""
        return np.hstack([e.cluster_centers_ if isinstance(e, FuzzyCMeans) else e.means_ for e in self.estimators])

    @property
    def covariances(self) -> Array:
        """The 2 × 2 covariance of a mixture's dim and bright group; diagonal if the channels were fitted alone."""
        parts = [e.covariances_ for e in self.estimators if isinstance(e, NormalMixture)]
        return np.array([block_diag(*(part[group] for part in parts)) for group in range(2)])

    @property
    def iterations(self) -> int:
        return sum(estimator.n_iter_ for estimator in self.estimators)

    def probability(self, points: Array) -> Array:
        """The membership of, or posterior for, the bright group."""
        pairs = zip(self.estimators, _parts(points, self.channels), strict=True)
        each = np.array([estimator.predict_proba(part)[:, 1] for estimator, part in pairs])
        return each.max(axis=0) if self.channels == "either" else each.min(axis=0)

    def guarded(self, points: Array, probability: Array) -> Array:
        """0 at or below the dim centre in both channels, 1 at or above the bright one in either, else as it was.

        The mixture's boundary is a conic, so without this its wider component claims both ends of the array. One
        bright channel is enough (unless "both" must be), because a gene that is off in one sample is a finding.
        """
        green, red = points.T
        dim, bright = self.centres
        combine = np.logical_and if self.channels == "both" else np.logical_or
        below, above = (green <= dim[0]) & (red <= dim[1]), combine(green >= bright[0], red >= bright[1])
        return np.select([below, above], [0.0, 1.0], probability)


def fit_rule(estimator: Estimator, points: Array, channels: str) -> Rule:
    """Fit copies of `estimator` to `points`, spots × (ln Cy3, ln Cy5)."""
    start = time.thread_time()
    estimators = tuple(clone(estimator).fit(part) for part in _parts(points, channels))
    return Rule(estimators, channels, time.thread_time() - start)


def _parts(points: Array, channels: str) -> list[Array]:
    return [points] if channels == "together" else np.hsplit(points, 2)
