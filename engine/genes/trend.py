"""How the variance of log counts falls with their mean (Law et al., Genome Biol. 15:R29, 2014)."""

from dataclasses import dataclass

import numpy as np

from ..types import Array

_ROBUST_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class VarianceTrend:
    """The square root of the residual SD, at each of some log counts."""

    log_counts: Array
    root_sds: Array

    def weights(self, log_counts: Array) -> Array:
        """The precision of values with these fitted log counts."""
        return 1 / np.square(np.square(np.interp(log_counts, self.log_counts, self.root_sds)))


def fit_trend(log_counts: Array, variances: Array) -> VarianceTrend:
    """From each gene's mean log count and residual variance."""
    order = np.argsort(log_counts)
    places, heights = lowess(log_counts[order], variances[order] ** 0.25)
    return VarianceTrend(places, np.maximum(heights, 1e-3))


def lowess(x: Array, y: Array, span: float = 0.5) -> tuple[Array, Array]:
    """Robust local regression on ascending `x` (Cleveland, J. Am. Stat. Assoc. 74:829, 1979).

    Returns:
        Points of the curve, about a hundredth of the range apart, to be joined by straight lines.
    """
    places, step = [x[0]], (x[-1] - x[0]) / 100
    while places[-1] < x[-1]:
        following, reached = np.searchsorted(x, [places[-1], places[-1] + step], "right")
        places.append(x[max(following, reached - 1)])
    count, trust = min(max(int(span * len(x) + 1e-7), 2), len(x)), np.ones(len(x))
    for _ in range(_ROBUST_ROUNDS + 1):
        heights = np.array([_local_line(x - place, y, trust, count) for place in places])
        errors = np.abs(y - np.interp(x, places, heights))
        if (limit := 6 * np.median(errors)) <= 1e-7 * errors.mean():
            break
        trust = np.square(1 - np.square(np.minimum(errors / limit, 1)))
    return np.array(places), heights


def _local_line(offsets: Array, y: Array, trust: Array, count: int) -> float:
    """The height at zero of a line through the `count` nearest points, the nearest weighing most."""
    distances = np.abs(offsets)
    reach = max(np.partition(distances, count - 1)[count - 1], 1e-12)
    near = slice(*np.searchsorted(offsets, [-reach, reach]))
    shares = distances[near] / reach
    nearness = 1 - shares * shares * shares
    weights = nearness * nearness * nearness * trust[near]
    if not weights.any():
        return float(y[distances.argmin()])
    weights /= weights.sum()
    middle = weights @ offsets[near]
    centred = offsets[near] - middle
    scatter = weights @ np.square(centred)
    slope = (weights * centred) @ y[near] / scatter if np.sqrt(scatter) > (offsets[-1] - offsets[0]) / 1000 else 0
    return float(weights @ y[near] - slope * middle)
