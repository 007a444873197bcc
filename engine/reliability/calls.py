"""Which spots to trust. `fit_spots` does the work once; a cut-off is then only a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..cache import cached_property
from ..data.scan import Scan
from ..errors import InputError
from ..types import Array
from .cmeans import FuzzyCMeans
from .method import RELIABILITY
from .mixture import NormalMixture
from .rule import Rule, fit_rule

MIN_SPOTS = 10
MAX_OVERRULED = 0.05  # past this share of the spots, the mixture is not describing dim against bright
FLOOR_QUANTILE = 0.01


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
    floors = np.quantile(lit, FLOOR_QUANTILE, axis=0)
    estimators: dict[str, FuzzyCMeans | NormalMixture] = {
        "nmm": NormalMixture(n_init=values["starts"]),
        "fcm": FuzzyCMeans(fuzziness=values["fuzziness"], n_init=values["starts"]),
    }
    rules = {method: fit_rule(estimator, np.log(lit), values["channels"]) for method, estimator in estimators.items()}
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
