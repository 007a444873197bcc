"""Scans to try the methods on: four real ones, and a simulated one whose truth is known."""

from importlib.resources import files

import numpy as np
import pandas as pd

from .. import data
from ..core.scan import Scan
from ..reading.scans import FULL_SCALE
from ..types import Array


def example_scans() -> tuple[Scan, ...]:
    """The example data of the R package aroma.light: apparently one array, scanned at four gains."""
    with (files(data) / "bundle/twocolour_pmt/expression.tsv.gz").open("rb") as stream:
        table = pd.read_csv(stream, sep="\t", compression="gzip")
    spots = pd.DataFrame({"id": table["gene"], "name": ""})
    note = "From the R package aroma.light (H. Bengtsson): apparently one array, scanned at four gains."
    return tuple(
        _scan(table[[f"scan{n}_Cy3", f"scan{n}_Cy5"]].to_numpy(np.float64).T, spots, f"Example scan {n}", note)
        for n in range(1, 5)
    )


def simulate_scan(spots: int = 4000, *, expressed: float = 0.45, seed: int = 0) -> Scan:
    """An array whose spots are named "truly expressed" or "truly blank".

    Every spot has faint non-specific binding and the noise of background subtraction. The share `expressed` also has
    a log-normal signal, which in a tenth of them differs between the channels.
    """
    random = np.random.default_rng(seed)
    is_expressed = random.random(spots) < expressed
    level = random.normal(6.6, 1.2, spots)
    change = random.normal(0, np.where(random.random(spots) < 0.1, 1.2, 0.2)) - 0.3
    signal = np.exp(level + np.outer([-0.5, 0.5], change)) * is_expressed
    stray = np.exp(random.normal(4.2, 0.35, spots) + random.normal(0, 0.25, (2, spots)))
    channels = np.minimum(np.round(signal + stray + random.normal(0, 14, (2, spots))), FULL_SCALE)
    names = np.where(is_expressed, "truly expressed", "truly blank")
    table = pd.DataFrame({"id": [f"spot{number}" for number in range(1, spots + 1)], "name": names})
    return _scan(channels, table, "Simulated array", "Simulated, not measured: the truth of every spot is known.")


def _scan(channels: Array, spots: pd.DataFrame, name: str, note: str) -> Scan:
    green, red = channels
    return Scan(green, red, spots, np.zeros(len(spots), bool), np.maximum(green, red) >= FULL_SCALE, name, (note,))
