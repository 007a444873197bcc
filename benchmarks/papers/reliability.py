"""Asyali and Alci: fuzzy c-means and the normal mixture as judges of spots."""

from typing import Any

import numpy as np
import pandas as pd

from engine import Scan
from engine.reliability.calls import fit_spots
from engine.reliability.examples import simulate_scan
from engine.reliability.method import RELIABILITY
from engine.reliability.tables import Reference, control_groups, disputed, find_spots

from ..reliability import array_figures
from .page import Claim, Section, percents, table
from .sources import Sources

METHODS = ("nmm", "fcm")
CUTOFF = RELIABILITY.values("paper")["cutoff"]
LEAST_AGREEMENT, LEAST_RATE, LEAST_AT_THE_ENDS = 0.9, 0.93, 0.99

INTERPRETATIONS = {
    "Data": "The paper's four arrays and its reference genes were not available, so its claims are tried on others. "
    "Blanks stand in for its true negatives, and bright controls, where an array names any, for its true positives.",
    "Spots at background": "They have no log, and the paper does not mention them. They stay out of the fit and "
    "count in every figure; [spot reliability](reliability.md) gives their treatment.",
    "Normalising": "None. Scaling a channel shifts its logs and changes no call.",
    "Which group is reliable": "The one with the brighter centre. The paper's rule has no guard, so none is used "
    "here; the default adds one.",
    "Time": "The least of five fits, k-means start included. It compares our two implementations, not the paper's.",
}


def measure(scan: Scan, blank: str) -> dict[str, Any]:
    """One array's figures under the paper's rule, keyed by measure and method."""
    fits = [fit_spots(scan.green, scan.red, preset="paper") for _ in range(5)]
    groups = control_groups(scan)
    reference = Reference(
        find_spots(scan, groups.index[groups["guess"] == "positive"])[0], find_spots(scan, [blank])[0]
    )
    figures: dict[str, Any] = {"agreement": 1 - disputed(fits[0], CUTOFF).mean()}
    for method in METHODS:
        kept = fits[0].calls(method, CUTOFF).reliable
        brightest, dimmest, _ = array_figures(scan, kept, blank)
        figures |= {
            f"sensitivity {method}": reference.sensitivity(kept),
            f"specificity {method}": reference.specificity(kept),
            f"ends {method}": min(brightest, dimmest),
            f"seconds {method}": min(fit.rules[method].seconds for fit in fits),
        }
    return figures


def _on_every_array(says: str, test: str, passed: pd.Series) -> Claim:
    if passed.empty:
        return Claim(says, test, "no real arrays", None)
    return Claim(says, test, f"on {passed.sum()} of {len(passed)}", bool(passed.all()))


def claims(figures: pd.DataFrame) -> list[Claim]:
    """The first row of `figures` is the simulated array."""
    simulated, real = figures.iloc[0], figures.iloc[1:]
    rates = "sensitivity|specificity"
    found = simulated.filter(regex=rates)
    quicker = figures["seconds fcm"] < figures["seconds nmm"]
    return [
        _on_every_array(
            "The two methods agree on about 90–95% of spots",
            f"at least {LEAST_AGREEMENT:.0%} on each real array",
            real["agreement"] >= LEAST_AGREEMENT,
        ),
        Claim(
            "Both have sensitivity and specificity of 93–100%",
            f"all four at least {LEAST_RATE:.0%} on the simulated array",
            f"{found.min():.1%} to {found.max():.1%}",
            bool(found.min() >= LEAST_RATE),
        ),
        _on_every_array(
            "Both are as good on real spots of known truth",
            f"at least {LEAST_RATE:.0%} on each real array's controls",
            real.filter(regex=rates).min(axis=1) >= LEAST_RATE,
        ),
        _on_every_array("Fuzzy c-means is consistently quicker", "on each array", quicker),
        _on_every_array(
            "The mixture's unreliable region is the dim corner",
            f"it calls {LEAST_AT_THE_ENDS:.0%} of the dimmest and of the brightest tenth rightly on each real array",
            real["ends nmm"] >= LEAST_AT_THE_ENDS,
        ),
    ]


def _row(name: str, figures: pd.Series) -> list[Any]:
    pairs = (figures.filter(like=measure) for measure in ("sensitivity", "specificity", "ends"))
    cells = ("no controls" if np.isnan(pair).all() else percents(pair, 1) for pair in pairs)
    return [name, 100 * figures["agreement"], *cells, f"{figures['seconds nmm'] / figures['seconds fcm']:.1f}"]


def section(sources: Sources) -> Section:
    arrays = [(simulate_scan(), "truly blank"), *sources.scans()]
    figures = pd.DataFrame({scan.name.removesuffix(".gz"): measure(scan, blank) for scan, blank in arrays}).T
    by_array = table(
        'Percent, as mixture / c-means. "Worse end" is the lower of two shares: of the brightest tenth kept, and of '
        "the dimmest tenth rejected. The mixture's boundary is a conic, so its wider component can claim both ends.",
        ("Array", "Agreement", "Sensitivity", "Specificity", "Worse end", "Time, mixture ÷ c-means"),
        (_row(str(name), row) for name, row in figures.iterrows()),
    )
    return Section(RELIABILITY, claims(figures), [by_array], INTERPRETATIONS)
