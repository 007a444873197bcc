"""Spots whose truth is known, and how well the calls match them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.scan import Scan
from ..errors import InputError
from ..types import Array

UNNAMED = "(no name)"
BLANK = re.compile(r"(truly )?blank|empty ?(well)?|none|water|h2o|darkcorner|negative control|\(no name\)", re.I)
LIT = re.compile(r"truly expressed|(ge_)?brightcorner|\(\+\)e1a.*", re.I)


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
    labels = spot_labels(scan).str.casefold()
    wanted, known = {name.strip().casefold(): name for name in names}, set(labels)
    marked = np.zeros(len(scan), dtype=bool)
    marked[labels.index[labels.isin(list(wanted))]] = True
    return marked, [name for key, name in wanted.items() if key not in known]


def control_groups(scan: Scan, *, most: int = 60) -> pd.DataFrame:
    """The ids, names and control types that mark three or more spots, commonest first.

    The columns are `spots`, their `median` intensity, and a `guess` at their truth: "negative" for a blank's name,
    "positive" for a bright control's if it is in fact brighter than the median spot, and else empty.
    """
    labels = spot_labels(scan)
    brightness = pd.Series((scan.green + scan.red) / 2)
    groups = brightness[labels.index].groupby(labels.to_numpy()).agg(spots="size", median="median")
    groups = groups[groups["spots"] >= 3].sort_values("spots", ascending=False, kind="stable")
    # A name such as "None" on a good part of the array is a missing annotation, not a blank.
    blank = groups.index.str.fullmatch(BLANK) & ((groups["spots"] < len(scan) / 5) | (groups.index == "truly blank"))
    lit = groups.index.str.fullmatch(LIT) & (groups["median"] > brightness.median())
    groups["guess"] = np.select([blank, lit], ["negative", "positive"], "")
    return groups[(np.arange(len(groups)) < most) | (groups["guess"] != "")]


def spot_labels(scan: Scan) -> pd.Series:
    """Each distinct label of each spot, indexed by the spot's row."""
    spots = scan.spots.filter(["id", "name", "control"]).reset_index(drop=True)
    spots["id"] = spots["id"].mask((spots == "").all(axis=1), UNNAMED)
    labels = spots.melt(ignore_index=False)["value"].reset_index().drop_duplicates().set_index("index")["value"]
    return labels[labels != ""]
