"""Spots whose truth is known, and the tables of a reliability analysis, under headings fit to show."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.scan import Scan
from ..errors import InputError
from ..types import Array
from .calls import SpotCalls, SpotFit
from .clustering import NormalMixture
from .matrix import log_ratios
from .method import METHOD_NAMES

_UNNAMED = "(no name)"
_BLANK = re.compile(r"(truly )?blank|empty ?(well)?|none|water|h2o|darkcorner|negative control|\(no name\)", re.I)
_LIT = re.compile(r"truly expressed|(ge_)?brightcorner|\(\+\)e1a.*", re.I)


@dataclass(frozen=True, eq=False)
class Reference:
    """Marks the spots that should be kept (`positive`) and those that should be rejected (`negative`)."""

    positive: Array
    negative: Array

    def __post_init__(self) -> None:
        if both := np.count_nonzero(self.positive & self.negative):
            raise InputError(f"{both:,} spots are in both reference sets. Each spot can be in only one.")

    def sensitivity(self, reliable: Array) -> float:
        """The share of the positives that are kept; NaN if there are none."""
        return float(reliable[self.positive].mean()) if self.positive.any() else np.nan

    def specificity(self, reliable: Array) -> float:
        """The share of the negatives that are rejected; NaN if there are none."""
        return float(1 - reliable[self.negative].mean()) if self.negative.any() else np.nan


def find_spots(scan: Scan, names: Iterable[str]) -> tuple[Array, list[str]]:
    """Mark the spots with one of these ids, names or control types, in any case; and list the names not found."""
    labels = _spot_labels(scan).str.casefold()
    wanted, known = {name.strip().casefold(): name for name in names}, set(labels)
    marked = np.zeros(len(scan), dtype=bool)
    marked[labels.index[labels.isin(list(wanted))]] = True
    return marked, [name for key, name in wanted.items() if key not in known]


def control_groups(scan: Scan, *, most: int = 60) -> pd.DataFrame:
    """The ids, names and control types that mark three or more spots, commonest first.

    The columns are `spots`, their `median` intensity, and a `guess` at their truth: "negative" for a blank's name,
    "positive" for a bright control's if it is in fact brighter than the median spot, and else empty.
    """
    labels = _spot_labels(scan)
    brightness = pd.Series((scan.green + scan.red) / 2)
    groups = brightness[labels.index].groupby(labels.to_numpy()).agg(spots="size", median="median")
    groups = groups[groups["spots"] >= 3].sort_values("spots", ascending=False, kind="stable")
    # A name such as "None" on a good part of the array is a missing annotation, not a blank.
    blank = groups.index.str.fullmatch(_BLANK) & ((groups["spots"] < len(scan) / 5) | (groups.index == "truly blank"))
    lit = groups.index.str.fullmatch(_LIT) & (groups["median"] > brightness.median())
    groups["guess"] = np.select([blank, lit], ["negative", "positive"], "")
    return groups[(np.arange(len(groups)) < most) | (groups["guess"] != "")]


def _spot_labels(scan: Scan) -> pd.Series:
    """Each distinct label of each spot, indexed by the spot's row."""
    spots = scan.spots.filter(["id", "name", "control"]).reset_index(drop=True)
    spots["id"] = spots["id"].mask((spots == "").all(axis=1), _UNNAMED)
    labels = spots.melt(ignore_index=False)["value"].reset_index().drop_duplicates().set_index("index")["value"]
    return labels[labels != ""]


def channel_summary(fit: SpotFit) -> pd.DataFrame:
    """Statistics of the natural logs of the fitted spots, a row for each channel."""
    points = fit.points[fit.fitted]
    return pd.DataFrame(
        {
            "Channel": ["Cy3", "Cy5"],
            "Mean": points.mean(axis=0),
            "SD": points.std(axis=0, ddof=1),
            "Median": np.median(points, axis=0),
            "Correlation": np.corrcoef(points.T)[0, 1],
            "Spots fitted": len(points),
            "At background": (fit.intensities <= 0).sum(axis=0),
        }
    )


def fitted_parameters(fit: SpotFit) -> pd.DataFrame:
    """Each method's dim and bright group, in natural logs. Only the mixture has weights and spreads."""
    tables = {
        method: pd.DataFrame(
            {
                "Method": METHOD_NAMES[method],
                "Group": ["dim", "bright"],
                "Centre Cy3": rule.centres[:, 0],
                "Centre Cy5": rule.centres[:, 1],
            }
        )
        for method, rule in fit.rules.items()
    }
    rule, mixture = fit.rules["nmm"], tables["nmm"]
    deviations = np.sqrt(np.diagonal(rule.covariances, axis1=1, axis2=2))
    mixture[["SD Cy3", "SD Cy5"]] = deviations
    weights = np.transpose([part.weights_ for part in rule.estimators if isinstance(part, NormalMixture)])
    if rule.channels == "together":
        mixture["Correlation"] = rule.covariances[:, 0, 1] / deviations.prod(axis=1)
        mixture[["Weight"]] = weights
    else:
        mixture[["Weight Cy3", "Weight Cy5"]] = weights
    return pd.concat(tables.values(), ignore_index=True)


def agreement(fit: SpotFit, cutoff: float) -> pd.DataFrame:
    """Spots counted by the mixture's call (rows) and that of fuzzy c-means (columns)."""
    mixture, cmeans = (~fit.calls(method, cutoff).reliable for method in ("nmm", "fcm"))
    return pd.DataFrame(
        np.bincount(2 * mixture + cmeans, minlength=4).reshape(2, 2),
        index=["Mixture keeps", "Mixture rejects"],
        columns=["C-means keeps", "C-means rejects"],
    )


def disputed(fit: SpotFit, cutoff: float) -> Array:
    """Marks the spots that the two methods call differently."""
    return fit.calls("nmm", cutoff).reliable != fit.calls("fcm", cutoff).reliable


def timings(fit: SpotFit) -> pd.DataFrame:
    """How long each method took to fit."""
    rows = [(METHOD_NAMES[method], rule.iterations, 1000 * rule.seconds) for method, rule in fit.rules.items()]
    return pd.DataFrame(rows, columns=["Method", "Iterations", "Time (ms)"])


def control_table(scan: Scan, calls: SpotCalls) -> pd.DataFrame:
    """How bright each group of controls is and what share of it is kept, to judge whether it can serve as truth."""
    groups = control_groups(scan)
    kept = _spot_labels(scan).to_frame("label").join(pd.Series(calls.reliable, name="kept")).groupby("label")["kept"]
    table = pd.DataFrame({"Spots": groups["spots"], "Median intensity": groups["median"]})
    return table.assign(Kept=kept.mean()).rename_axis("Name")


def spot_table(scan: Scan, calls: SpotCalls) -> pd.DataFrame:
    """Every spot in file order, with its ratio, probability, call and reason."""
    ratios = log_ratios(calls)
    measured = {
        "Call": np.where(calls.reliable, "reliable", "unreliable"),
        "Probability": calls.probability,
        "Reason": calls.reason,
        "Cy3": scan.green,
        "Cy5": scan.red,
        "log2 Cy5/Cy3": ratios.raw,
        "Normalised log2 ratio": ratios.normalised,
        "Methods disagree": disputed(calls.fit, calls.cutoff),
        "Saturated": scan.saturated,
        "Flagged bad": scan.bad,
    }
    spots = scan.spots.loc[:, (scan.spots != "").any() | (scan.spots.columns == "id")]
    return spots.rename(columns=lambda role: "ID" if role == "id" else role.capitalize()).assign(**measured)
