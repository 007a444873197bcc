"""Checks of the values themselves: gaps, outlying samples and sequencing depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import kruskal

from ..types import Array
from ..wording import listing
from .duplicates import MIN_GENES, MIN_SAMPLES, spaced_genes

MISSING_OVERALL = 0.05
MISSING_IN_SAMPLE = 0.2
OUTLIER_DEVIATIONS = 5
OUTLIER_DISTANCE = 0.25  # beyond the usual distance, as a share of it
OUTLIER_SPREAD = 4  # times wider or narrower than usual
SHALLOW = 0.25  # of the median library's reads
UNEQUAL_DEPTH = 1.5  # between the median libraries of two classes

listed = partial(listing, most=8, quoted=False)


@dataclass(frozen=True)
class Finding:
    """One result of the data checks.

    Attributes:
        title: a few fixed words, never taken from the data.
        text: what was found and why it matters. It quotes names from the data, so show it as plain text.
        is_warning: false for a remark that usually needs no action.
    """

    title: str
    text: str
    is_warning: bool = True


def total_reads(counts: Array) -> Array:
    """Each sample's library size. An empty library counts as one read, so that it can be divided by."""
    return np.maximum(counts.sum(axis=1, dtype=float, where=counts > 0), 1)


def is_shallow(sizes: Array) -> Array:
    return sizes < SHALLOW * np.median(sizes)


def depth_findings(counts: Array, labels: pd.Series) -> Iterator[Finding]:
    sizes = pd.Series(total_reads(counts), labels.index)
    if len(shallow := sizes[is_shallow(sizes.to_numpy())].sort_values()):
        yield Finding(
            "Shallow libraries",
            f"The median library has {sizes.median():,.0f} reads, and these have under {SHALLOW:.0%} of that: "
            f"{listed(f'{name} ({size:,.0f})' for name, size in shallow.items())}. Their weakly expressed genes are "
            "measured poorly. Consider leaving them out.",
        )
    medians = sizes.groupby(labels).median()
    by_class = (own for _, own in sizes.groupby(labels))
    if medians.max() > UNEQUAL_DEPTH * medians.min() and kruskal(*by_class).pvalue < 0.01:
        yield Finding(
            "Sequencing depth differs between the classes",
            f"The median library has {medians.max():,.0f} reads in {medians.idxmax()} and {medians.min():,.0f} in "
            f"{medians.idxmin()}. Filtering and normalising keep depth out of the accuracy, but classes that were "
            "sequenced differently may have been prepared differently too.",
        )


def missing_values(values: Array, names: pd.Index) -> Iterator[Finding]:
    shares = pd.Series([np.count_nonzero(np.isnan(row)) / len(row) for row in values], index=names)
    gappy = shares[shares > MISSING_IN_SAMPLE].sort_values(ascending=False)
    if shares.mean() > MISSING_OVERALL or len(gappy):
        worst = listed(f"{name} ({share:.0%})" for name, share in gappy.items())
        yield Finding(
            "Much missing data",
            f"{shares.mean():.1%} of the values are missing{f', most of all in {worst}' if worst else ''}. Gaps are "
            "filled in from the training samples, which makes a sample with many of them look average.",
        )


def outlying_samples(values: Array, distances: Array, names: pd.Index, *, is_counts: bool) -> Iterator[Finding]:
    """`distances` are to the nearest neighbour, so that a small and distinct class is not taken for failed samples."""
    x = spaced_genes(values)
    measured = np.count_nonzero(~np.isnan(x), axis=1) >= MIN_GENES
    if measured.sum() < MIN_SAMPLES:
        return
    x, distances, names = x[measured], distances[measured], names[measured]
    usual = np.median(distances)
    unlike = (distances > usual) & _is_extreme(distances, at_least=OUTLIER_DISTANCE * usual)
    if is_counts:
        title, reasons = "Outlying libraries", {"Unlike every other library": unlike}
        advice = "The cause may be degraded RNA, a failed library preparation, contamination or another tissue."
    else:
        title = "Outlying arrays"
        reasons = {"Unlike every other array": unlike, "On another scale than the rest": _is_off_scale(x)}
        advice = "The cause may be a failed hybridisation, other processing or another tissue."
    if found := [f"{reason}: {listed(names[flags])}." for reason, flags in reasons.items() if flags.any()]:
        yield Finding(title, " ".join([*found, advice]))


def _is_off_scale(values: Array) -> Array:
    low, middle, high = sample_quantiles(values, (0.05, 0.5, 0.95)).T
    log_spread = np.log(np.maximum(high - low, np.finfo(float).tiny))
    is_spread = _is_extreme(log_spread, at_least=np.log(OUTLIER_SPREAD))
    return is_spread | _is_extreme(middle, at_least=np.median(high - low) / 2)


def sample_quantiles(values: Array, shares: tuple[float, ...]) -> Array:
    """Samples × `shares`, ignoring gaps. One sort is many times quicker than `nanquantile`."""
    places = np.outer(np.maximum(np.isfinite(values).sum(axis=1) - 1, 0), shares).round().astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1)


def _is_extreme(scores: Array, *, at_least: float) -> Array:
    """Far from the median both in robust standard deviations and by an amount that matters."""
    gaps = np.abs(scores - np.median(scores))
    return gaps > max(OUTLIER_DEVIATIONS * 1.4826 * np.median(gaps), at_least)
