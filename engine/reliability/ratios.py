"""Log ratios, freed of the dye bias that varies with intensity."""

from dataclasses import dataclass

import numpy as np

from ..types import Array
from .calls import MIN_SPOTS, SpotCalls

ANCHORS = 40  # the curve is fitted at this many intensities, and is straight between them
SPAN = 0.4
ROBUST_PASSES = 3


@dataclass(frozen=True, eq=False)
class LogRatios:
    """Each spot's place on an MA plot; NaN where it is missing, or at background in both channels.

    Attributes:
        intensity: A, the mean of log2 Cy3 and log2 Cy5.
        raw: M, log2(Cy5 / Cy3). Where one channel is at background, its floor stands in.
        trend: the dye bias, as points × (A, M). Empty if too few spots are reliable to estimate it.
    """

    intensity: Array
    raw: Array
    trend: Array

    @property
    def normalised(self) -> Array:
        """M less the dye bias at the spot's intensity."""
        return self.raw - (np.interp(self.intensity, *self.trend.T) if self.trend.size else np.nan)


def log_ratios(calls: SpotCalls) -> LogRatios:
    """The ratios, with a loess curve through those of the reliable spots."""
    green, red = np.where(calls.fit.lit_channels > 0, calls.fit.points.T / np.log(2), np.nan)
    intensity, ratio = (green + red) / 2, red - green
    used = calls.reliable & calls.fit.fitted
    trend = loess(intensity[used], ratio[used]) if used.sum() >= MIN_SPOTS else np.empty((0, 2))
    return LogRatios(intensity, ratio, trend)


def loess(x: Array, y: Array) -> Array:
    """Cleveland's robust local linear regression, as points × (x, fitted y)."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    anchors = np.unique([np.quantile(x, np.linspace(0, 1, ANCHORS // 2)), np.linspace(x[0], x[-1], ANCHORS // 2)])
    neighbours = max(int(SPAN * len(x)), min(len(x), MIN_SPOTS))
    starts = np.searchsorted((x[:-neighbours] + x[neighbours:]) / 2, anchors)
    windows = [slice(start, start + neighbours) for start in starts]
    robustness = np.ones(len(x))
    for _ in range(1 + ROBUST_PASSES):
        fitted = [_local_fit(x[w] - anchor, y[w], robustness[w]) for anchor, w in zip(anchors, windows, strict=True)]
        residuals = np.abs(y - np.interp(x, anchors, fitted))
        robustness = np.maximum(1 - (residuals / (6 * np.median(residuals) + 1e-12)) ** 2, 1e-4) ** 2
    return np.column_stack([anchors, fitted])


def _local_fit(offsets: Array, y: Array, robustness: Array) -> float:
    """The value at offset 0 of a line fitted with tricube weights."""
    reach = np.abs(offsets) / (1.001 * np.abs(offsets).max() + 1e-12)
    nearness = 1 - reach * reach * reach
    weights = nearness * nearness * nearness * robustness
    weights /= weights.sum()
    centre = weights @ offsets
    spread = offsets - centre
    slope = (weights * spread) @ y / (weights @ spread**2 + 1e-12)
    return float(weights @ y - slope * centre)
