"""Spot reliability: speed beside other programs, and the calls on real arrays."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skfuzzy
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from engine.core.scan import Scan
from engine.reading.scans import read_scan
from engine.reliability.calls import assess_scan
from engine.reliability.clustering import FuzzyCMeans, NormalMixture
from engine.reliability.examples import simulate_scan
from engine.reliability.tables import find_spots
from engine.types import Array

from .timing import Comparison, compare, print_comparisons, print_table

ARRAYS = Path(__file__).resolve().parents[2] / "shared" / "files" / "two-channel"
BLANKS = {
    "agilp_Data1.txt.gz": "negative control",
    "caarray_pro5.gpr.gz": "NONE",
    "caarray_v1.2_neu10.gpr.gz": "EmptyWell",
    "nividic_pro6_agilent_slide.gpr.gz": "negative control",
    "nividic_v1.4.gpr.gz": "empty",
    "snapcgh_slide28.gpr.gz": "water",
    "ucsf_yeast_A_000.gpr.gz": "EMPTY",
    "ucsf_yeast_A_030.gpr.gz": "EMPTY",
}
"""The real GenePix and Agilent arrays of over 1,000 spots, and what each calls its blanks."""


def spots(count: int = 40_000) -> Array:
    """The log intensities of simulated spots that are above background."""
    scan = simulate_scan(2 * count)
    intensities = np.column_stack([scan.green, scan.red])
    return np.log(intensities[(intensities > 0).all(axis=1)][:count])


def cmeans_speed() -> Comparison:
    points = spots()
    return compare(
        "Fuzzy c-means, 40,000 spots",
        "scikit-fuzzy",
        lambda: FuzzyCMeans().fit(points).cluster_centers_,
        lambda: skfuzzy.cmeans(points.T, 2, 2, error=1e-5, maxiter=100, seed=0)[0],
        agree=_same_centres,
    )


def mixture_speed() -> Comparison:
    points = spots()
    theirs = GaussianMixture(2, tol=0, max_iter=NormalMixture().fit(points).n_iter_, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return compare(
            "Normal mixture, 40,000 spots",
            "scikit-learn, same iterations",
            lambda: NormalMixture().fit(points).means_,
            lambda: theirs.fit(points).means_,
            agree=_same_centres,
        )


def _same_centres(ours: Array, theirs: Array) -> bool:
    return np.allclose(ours, theirs[np.argsort(theirs.sum(axis=1))], atol=1e-4)


def array_figures(scan: Scan, reliable: Array, blank: str) -> tuple[float, float, float]:
    """The shares of the brightest tenth of both channels kept, and of the dimmest tenth and the blanks rejected."""
    channels = np.column_stack([scan.green, scan.red])
    low, high = np.quantile(channels, [0.1, 0.9], axis=0)
    brightest, dimmest = (channels >= high).all(axis=1), (channels <= low).all(axis=1)
    return reliable[brightest].mean(), 1 - reliable[dimmest].mean(), 1 - reliable[find_spots(scan, [blank])[0]].mean()


def array_rows() -> Iterator[tuple[object, ...]]:
    for name, blank in BLANKS.items():
        scan = read_scan(ARRAYS / name)
        calls, paper = assess_scan(scan), assess_scan(scan, preset="paper")
        pairs = zip(array_figures(scan, calls.reliable, blank), array_figures(scan, paper.reliable, blank), strict=True)
        figures = (f"{100 * default:.1f} ({100 * unguarded:.1f})" for default, unguarded in pairs)
        yield name.removesuffix(".gz"), f"{len(scan):,}", calls.method, 100 * calls.reliable.mean(), *figures


def main() -> None:
    print_comparisons([cmeans_speed(), mixture_speed()])
    if not ARRAYS.is_dir():
        raise SystemExit(f"The figures on real arrays need the files under {ARRAYS}.")
    print("Percent under the default settings, with the paper's rule in brackets.\n")
    headings = ("Array", "Spots", "Method", "Kept", "Brightest tenth kept", "Dimmest tenth rejected", "Blanks rejected")
    print_table(headings, array_rows())


if __name__ == "__main__":
    main()
