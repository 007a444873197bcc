"""Scans to try the methods on: four real ones, and a simulated array and experiment whose truth is known."""

from importlib.resources import files

import numpy as np
import pandas as pd

from .. import data
from ..core.scan import Scan
from ..reading.scans import FULL_SCALE
from ..types import Array

_SIMULATED = "Simulated, not measured: the truth of every spot is known."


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
    return _scan(_scanned(level, change, is_expressed, random), _named(is_expressed), "Simulated array", _SIMULATED)


def simulate_experiment(seed: int = 0) -> tuple[tuple[Scan, ...], pd.DataFrame]:
    """The scans and targets of 48 tumours of three types, each against one pool of RNA, with every second dye-swapped.

    Each type shifts one in twenty genes. Four patterns that have nothing to do with the type, as the share of stroma
    would, shift all the genes together. Cy5 is the weaker dye, the more so in dim spots.
    """
    random, spots, types = np.random.default_rng(seed), 2000, np.arange(48) // 16
    is_expressed, level = random.random(spots) < 0.6, random.normal(6.6, 1.2, spots)
    profiles = random.normal(0, 0.3, (3, spots)) * (random.random((3, spots)) < 0.05)
    patterns = random.normal(0, 1, (len(types), 4)) @ random.normal(0, 0.2, (4, spots))
    ratios = profiles[types] + patterns + random.normal(0, 0.2, patterns.shape)
    table, bias, scans, targets = _named(is_expressed), 0.12 * (level - 9), [], []
    for place, (kind, ratio) in enumerate(zip(types, ratios, strict=True)):
        name, rna, is_swapped = f"Simulated tumour {place + 1}", f"Type {'ABC'[kind]}", place % 2
        channels = _scanned(level, bias + (-ratio if is_swapped else ratio), is_expressed, random)
        scans.append(_scan(channels, table, name, _SIMULATED))
        targets.append((name, *((rna, "pool") if is_swapped else ("pool", rna))))
    return tuple(scans), pd.DataFrame(targets, columns=["Array", "Cy3", "Cy5"])


def _scanned(level: Array, change: Array, is_expressed: Array, random: np.random.Generator) -> Array:
    """Cy3 and Cy5, from each spot's mean log signal and its log ratio."""
    signal = np.exp(level + np.outer([-0.5, 0.5], change)) * is_expressed
    stray = np.exp(random.normal(4.2, 0.35, len(level)) + random.normal(0, 0.25, signal.shape))
    return np.minimum(np.round(signal + stray + random.normal(0, 14, signal.shape)), FULL_SCALE)


def _named(is_expressed: Array) -> pd.DataFrame:
    ids = [f"spot{number + 1}" for number in range(len(is_expressed))]
    return pd.DataFrame({"id": ids, "name": np.where(is_expressed, "truly expressed", "truly blank")})


def _scan(channels: Array, spots: pd.DataFrame, name: str, note: str) -> Scan:
    green, red = channels
    return Scan(green, red, spots, np.zeros(len(spots), bool), np.maximum(green, red) >= FULL_SCALE, name, (note,))
