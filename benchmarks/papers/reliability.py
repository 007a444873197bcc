"""Asyali and Alci: fuzzy c-means and the normal mixture as judges of spots."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine import Scan
from engine.analysis.teaching import Claim, Paper, Setup
from engine.reliability.calls import fit_spots
from engine.reliability.examples import simulate_scan
from engine.reliability.method import RELIABILITY
from engine.reliability.tables import Reference, control_groups, disputed, find_spots

from ..reliability import array_figures
from .page import Section, percents, table
from .sources import Sources

METHODS = ("nmm", "fcm")
CUTOFF = RELIABILITY.values("paper")["cutoff"]
LEAST_AGREEMENT, LEAST_RATE, LEAST_AT_THE_ENDS = 0.9, 0.93, 0.99

REFERENCE = (
    "Asyali and Alci (2005). Reliability analysis of microarray data using fuzzy c-means and normal mixture modeling "
    "based classification methods. *Bioinformatics* 21:644–649."
)
TRIAL = (
    "The paper's arrays were not available, so we try its claims on eight other public arrays and a simulated one. "
    "Those eight are not shipped, so the buttons show an example scan or the simulated one."
)
INTERPRETATIONS = {
    "Known spots": "Blanks stand in for the paper's true negatives, and bright controls for its true positives.",
    "Spots at background": "They have no log. They stay out of the fit, and count in every figure.",
    "Time": "It compares our two implementations, not the paper's.",
}
EXAMPLE = Setup("an example scan", choices={"scan": "Example scan 4"})
SIMULATED = Setup("the simulated array", choices={"scan": "Simulated array"}, tab="Reference")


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


def _on_every_array(says: str, test: str, passed: pd.Series, *setups: Setup) -> Claim:
    if passed.empty:
        return Claim(says, test, "no real arrays", None, setups)
    return Claim(says, test, f"{passed.sum()} of {len(passed)} arrays pass", bool(passed.all()), setups)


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
            EXAMPLE,
        ),
        Claim(
            "Both have sensitivity and specificity of 93–100%",
            f"all four at least {LEAST_RATE:.0%} on the simulated array",
            f"{found.min():.1%} to {found.max():.1%}",
            bool(found.min() >= LEAST_RATE),
            (SIMULATED,),
        ),
        _on_every_array(
            "Both are as good on real spots of known truth",
            f"at least {LEAST_RATE:.0%} on each real array's controls",
            real.filter(regex=rates).min(axis=1) >= LEAST_RATE,
            SIMULATED,
        ),
        _on_every_array(
            "Fuzzy c-means is consistently quicker",
            "on each array",
            quicker,
            replace(EXAMPLE, tab="Spots", view="The fit"),
        ),
        _on_every_array(
            "The mixture's unreliable region is the dim corner",
            f"it calls {LEAST_AT_THE_ENDS:.0%} of the dimmest and of the brightest tenth rightly on each real array",
            real["ends nmm"] >= LEAST_AT_THE_ENDS,
            EXAMPLE,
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
        "the dimmest tenth rejected.",
        ("Array", "Agreement", "Sensitivity", "Specificity", "Worse end", "Time, mixture ÷ c-means"),
        (_row(str(name), row) for name, row in figures.iterrows()),
    )
    return Section(RELIABILITY, Paper(REFERENCE, TRIAL, tuple(claims(figures)), INTERPRETATIONS), [by_array])
