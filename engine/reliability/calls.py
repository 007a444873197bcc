"""Which spots to trust. `fit_spots` does the work once; a cut-off is then only a comparison."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.sparse import coo_array
from scipy.sparse.csgraph import depth_first_order
from sklearn.base import clone

from ..cache import cached_property
from ..core.scan import Scan
from ..errors import InputError
from ..types import Array
from .clustering import FuzzyCMeans, NormalMixture
from .method import RELIABILITY

Estimator = FuzzyCMeans | NormalMixture

MIN_SPOTS = 10
MAX_OVERRULED = 0.05  # past this share of the spots, the mixture is not describing dim against bright
_FLOOR_QUANTILE = 0.01

_GRID = 140  # cells a side, in which a boundary is looked for
_ITERATIONS_SHOWN = 12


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


def _fit_rule(estimator: Estimator, points: Array, channels: str) -> Rule:
    """Fit copies of `estimator` to `points`, spots × (ln Cy3, ln Cy5)."""
    start = time.thread_time()
    estimators = tuple(clone(estimator).fit(part) for part in _parts(points, channels))
    return Rule(estimators, channels, time.thread_time() - start)


def _parts(points: Array, channels: str) -> list[Array]:
    return [points] if channels == "together" else np.hsplit(points, 2)


@dataclass(frozen=True, eq=False)
class SpotFit:
    """Both methods, fitted to one array. Every array here has an entry for each spot, in the order given.

    Attributes:
        intensities: spots × (Cy3, Cy5), as given.
        points: their natural logs. A channel at or below background stands at its floor; a missing one is NaN.
        bad: the spots flagged bad.
        rules: the fitted rule of "nmm" and of "fcm".
        guard: whether the guard applies.
    """

    intensities: Array
    points: Array
    bad: Array
    rules: dict[str, Rule]
    guard: bool

    @cached_property
    def missing(self) -> Array:
        return np.isnan(self.intensities.sum(axis=1))

    @cached_property
    def lit_channels(self) -> Array:
        """How many of each spot's channels are above background."""
        return (self.intensities > 0).sum(axis=1)

    @cached_property
    def scored(self) -> Array:
        """The spots that the rules judge. The rest are unreliable at any cut-off."""
        return ~self.missing & ~self.bad & (self.lit_channels > 0)

    @cached_property
    def fitted(self) -> Array:
        """The spots that the rules were fitted to."""
        return self.scored & (self.lit_channels == 2)

    @cached_property
    def unguarded(self) -> dict[str, Array]:
        """Each method's probabilities as the paper defines them."""
        probabilities = {method: np.zeros(len(self.points)) for method in self.rules}
        for method, rule in self.rules.items():
            probabilities[method][self.scored] = rule.probability(self.points[self.scored])
        return probabilities

    @cached_property
    def probabilities(self) -> dict[str, Array]:
        """Each method's probabilities, after the guard if it applies."""
        if not self.guard:
            return self.unguarded
        return {m: rule.guarded(self.points, self.unguarded[m]) * self.scored for m, rule in self.rules.items()}

    def probability(self, method: str, points: Array) -> Array:
        """What a method would give spots with these log intensities."""
        rule = self.rules[method]
        return rule.guarded(points, rule.probability(points)) if self.guard else rule.probability(points)

    @cached_property
    def overruled(self) -> float:
        """The share of the fitted spots whose mixture call, at a cut-off of 0.5, the guard reverses."""
        return float(((self.unguarded["nmm"] > 0.5) != (self.probabilities["nmm"] > 0.5))[self.fitted].mean())

    def calls(self, method: str = "auto", cutoff: float = 0.5) -> "SpotCalls":
        """Apply a method ("auto", "nmm" or "fcm") and a cut-off. Nothing is refitted."""
        RELIABILITY.values(changes={"method": method})
        if not 0 <= cutoff < 1:
            raise InputError(f"The cut-off is a probability, at least 0 and below 1, not {cutoff}.")
        if method != "auto":
            return SpotCalls(self, method, cutoff)
        if self.overruled <= MAX_OVERRULED:
            return SpotCalls(self, "nmm", cutoff)
        note = (
            "The normal mixture does not split dim spots from bright ones here: "
            f"the guard would reverse {self.overruled:.0%} of its calls."
        )
        return SpotCalls(self, "fcm", cutoff, note)


@dataclass(frozen=True, eq=False)
class SpotCalls:
    """A call for every spot.

    Attributes:
        method: the method that made the calls, "nmm" or "fcm".
        note: why "auto" passed over the mixture, if it did.
    """

    fit: SpotFit
    method: str
    cutoff: float
    note: str = ""

    @property
    def probability(self) -> Array:
        """Each spot's probability of belonging to the bright group."""
        return self.fit.probabilities[self.method]

    @cached_property
    def reliable(self) -> Array:
        return self.probability > self.cutoff

    @cached_property
    def reason(self) -> Array:
        """Each call's reason, in words."""
        fit, kept = self.fit, self.reliable
        overruled = kept != (fit.unguarded[self.method] > self.cutoff)
        reasons = {
            "missing value": fit.missing,
            "flagged bad": fit.bad,
            "at background in both channels": fit.lit_channels == 0,
            "at background in one channel, bright in the other": (fit.lit_channels == 1) & kept,
            "at background in one channel, not bright enough in the other": fit.lit_channels == 1,
            "guard: above the bright centre": overruled & kept,
            "guard: below the dim centre in both channels": overruled,
            "in the bright group": kept,
            "probability not above the cut-off": ~kept,
        }
        return np.array(list(reasons), dtype=object)[np.argmax(list(reasons.values()), axis=0)]


def assess_spots(
    green: ArrayLike,
    red: ArrayLike,
    method: str = "auto",
    cutoff: float = 0.5,
    *,
    preset: str = "recommended",
    bad: ArrayLike | None = None,
    **settings: Any,
) -> SpotCalls:
    """Call each spot reliable or not, after Asyali and Alci, Bioinformatics 21:644 (2005).

    Args:
        green, red: background-subtracted Cy3 and Cy5, not logged; NaN where missing.
        method: "nmm" (normal mixture), "fcm" (fuzzy c-means), or "auto": the mixture unless it fails on this array.
        cutoff: a spot is reliable when its probability is above this.
        preset: "paper" turns off the guard, and so makes "auto" the mixture.
        bad: marks the spots to reject whatever their brightness, such as `Scan.bad`.
        settings: any of `channels`, `fuzziness`, `starts` and `guard`.
    """
    return fit_spots(green, red, preset=preset, bad=bad, **settings).calls(method, cutoff)


def assess_scan(scan: Scan, *, preset: str = "recommended", **settings: Any) -> SpotCalls:
    """`assess_spots` for a `Scan`, with any of the settings of `RELIABILITY`. `flags=True` rejects `scan.bad`."""
    values = RELIABILITY.values(preset, settings)
    try:
        return assess_spots(scan.green, scan.red, bad=scan.bad if values["flags"] else None, **values)
    except InputError as error:
        raise InputError(f"{scan.name}: {error}") from error


def fit_spots(
    green: ArrayLike, red: ArrayLike, *, preset: str = "recommended", bad: ArrayLike | None = None, **settings: Any
) -> SpotFit:
    """Fit both methods to the spots that are above background in both channels. Arguments are as in `assess_spots`."""
    values = RELIABILITY.values(preset, settings)
    intensities = _intensities(green, red)
    flagged = np.zeros(len(intensities), dtype=bool) if bad is None else np.asarray(bad, dtype=bool)
    if flagged.shape != (len(intensities),):
        raise InputError(f"There are {len(intensities):,} spots but {flagged.size:,} flags.")
    lit = intensities[(intensities > 0).all(axis=1) & ~flagged]
    if len(lit) < MIN_SPOTS:
        raise InputError(
            f"Only {len(lit)} of {len(intensities):,} spots are usable and above background in both channels. "
            f"Telling dim from bright needs at least {MIN_SPOTS}."
        )
    for dye, spread in zip(("Cy3", "Cy5"), np.ptp(lit, axis=0), strict=True):
        if not spread:
            raise InputError(f"All spots are equal in {dye}, so there is no dim and bright group to find.")
    floors = np.quantile(lit, _FLOOR_QUANTILE, axis=0)
    estimators: dict[str, FuzzyCMeans | NormalMixture] = {
        "nmm": NormalMixture(n_init=values["starts"]),
        "fcm": FuzzyCMeans(fuzziness=values["fuzziness"], n_init=values["starts"]),
    }
    rules = {method: _fit_rule(estimator, np.log(lit), values["channels"]) for method, estimator in estimators.items()}
    return SpotFit(
        intensities, np.log(np.where(intensities <= 0, floors, intensities)), flagged, rules, values["guard"]
    )


def _intensities(green: ArrayLike, red: ArrayLike) -> Array:
    try:
        intensities = np.stack([np.asarray(channel, dtype=np.float64) for channel in (green, red)], axis=-1)
    except (TypeError, ValueError) as error:
        raise InputError("Cy3 and Cy5 must be equally long lists of numbers, one for each spot.") from error
    if intensities.ndim != 2:
        raise InputError("Cy3 and Cy5 must each be a flat list of numbers. Assess one array at a time.")
    if (infinite := np.isinf(intensities).any(axis=1)).any():
        raise InputError(f"Spot {infinite.argmax() + 1} has an infinite intensity. Correct it, or make it missing.")
    return intensities


def iterations(fit: SpotFit, method: str) -> dict[int, Rule]:
    """A method's rule as it stood after some of its iterations, from the first to the last."""
    final = fit.rules[method]
    counts = np.unique(np.geomspace(1, max(own.n_iter_ for own in final.estimators), _ITERATIONS_SHOWN).round())
    stopped = {int(count): clone(final.estimators[0]).set_params(max_iter=int(count)) for count in counts}
    return {count: _fit_rule(own, fit.points[fit.fitted], final.channels) for count, own in stopped.items()}


def boundary(fit: SpotFit, method: str, cutoff: float) -> Array:
    """Where a method's call changes, as curves that each end in a row of NaN."""
    scored = fit.points[fit.scored]
    axes = np.linspace(scored.min(axis=0), scored.max(axis=0), _GRID).T
    grid = np.stack(np.meshgrid(*axes), axis=-1)

    def is_kept(points: Array) -> Array:
        return fit.probability(method, points) > cutoff

    # Marching squares: go round each cell, and join the two sides on which the call changes.
    kept = _corners(is_kept(grid.reshape(-1, 2)).reshape(_GRID, _GRID))
    crossed = kept != np.roll(kept, -1, axis=1)
    cells, sides = np.nonzero(crossed)
    if not cells.size:
        return np.empty((0, 2))
    places = _corners(np.arange(_GRID**2).reshape(_GRID, _GRID))
    ends = np.column_stack([places[cells, side] for side in (sides, (sides + 1) % 4)])
    start, end = grid.reshape(-1, 2)[ends.T]
    for _ in range(7):  # bisect, since the guard makes the probability jump
        middle = (start + end) / 2
        beyond = (is_kept(middle) == kept[cells, sides])[:, None]
        start, end = np.where(beyond, middle, start), np.where(beyond, end, middle)
    _, firsts, crossings = np.unique(np.sort(ends, axis=1), axis=0, return_index=True, return_inverse=True)
    return _joined(((start + end) / 2)[firsts], crossings.reshape(-1, 2))


def _joined(points: Array, segments: Array) -> Array:
    """Segments, each a pair of rows of `points`, as whole curves, which are far quicker to draw."""
    graph = coo_array((np.ones(len(segments)), segments.T), shape=(len(points),) * 2).tocsr()
    neighbours, is_drawn = np.bincount(segments.ravel()), np.zeros(len(points), bool)
    rows: list[int] = []
    for first in np.argsort(neighbours):  # an open curve must be followed from one of its ends
        if not is_drawn[first]:
            curve = depth_first_order(graph, first, directed=False, return_predecessors=False)
            is_drawn[curve] = True
            rows += [*curve, *[first] * int(neighbours[first] > 1), -1]
    return np.vstack([points, [np.nan, np.nan]])[rows]


def _corners(grid: Array) -> Array:
    """The values at each cell's corners, in order round the cell: cells × 4."""
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1).reshape(-1, 4)
