"""Several scans as one expression matrix."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.expression import ExpressionData
from ..data.names import distinct
from ..data.scan import Scan
from ..errors import InputError
from ..reading.scans.targets import dye_columns, match_targets
from ..types import Progress, no_progress
from .calls import assess_scan
from .ratios import log_ratios

CLASS_HEADING = re.compile(r"class|label|group|diagnosis|condition|(sub)?type", re.I)
USUAL_REFERENCE = re.compile(r"\b(ref|reference|control|ctrl|wild[ -]?type|wt|pool|normal|untreated|pre)\b", re.I)


def ratio_matrix(
    scans: Sequence[Scan],
    targets: pd.DataFrame | None = None,
    *,
    reference: str | None = None,
    preset: str = "recommended",
    progress: Progress = no_progress,
    **settings: Any,
) -> ExpressionData:
    """Normalised log2 ratios, a sample for each scan and a gene for each spot, missing where a spot is unreliable.

    Args:
        scans: arrays of one design.
        targets: from `read_targets`. Its columns become annotations. Its Cy3 and Cy5 columns orient each ratio as
            sample over reference, whichever dye the sample had; without them, each is Cy5 over Cy3.
        reference: the RNA to divide by. By default it is the one on the most arrays; in a tie, one with a name
            such as "control", or else the first in Cy3.
        preset, settings: as for `assess_scan`.
    """
    _check_one_design(scans)
    names = [scan.name for scan in scans]
    samples = pd.DataFrame(index=range(len(scans))) if targets is None else match_targets(targets, names)
    flipped, described, orientation = _orient(samples, names, reference)
    values = np.empty((len(scans), len(scans[0])))
    for row, scan in enumerate(scans):
        calls = assess_scan(scan, preset=preset, **settings)
        ratios = log_ratios(calls)
        if not ratios.trend.size:
            raise InputError(
                f"{scan.name} has too few reliable spots to normalise. Lower the cut-off, or leave it out."
            )
        values[row] = np.where(calls.reliable, ratios.normalised, np.nan) * (-1 if flipped[row] else 1)
        progress((row + 1) / len(scans))
    spots = scans[0].spots
    index, genes = pd.Index(distinct(names, "Scan")), pd.Index(distinct(spots["id"], "Spot"))
    notes = (
        orientation,
        "Each array is normalised by a loess curve of ratio against intensity, through its reliable spots.",
        f"{np.isnan(values).mean():.0%} of the values are missing because their spots are unreliable.",
    )
    return ExpressionData(
        values=pd.DataFrame(values, index=index, columns=genes),
        samples=samples.assign(**described).replace("", np.nan).astype("str").set_axis(index),
        genes=spots[["name"]].set_axis(genes),
        name=f"Ratios of {len(scans)} scans" if len(scans) > 1 else f"Ratios of {names[0]}",
        source="two-colour arrays assessed for spot reliability",
        notes=notes,
        label=next(filter(CLASS_HEADING.fullmatch, samples.columns), "sample RNA" if described else None),
    )


def _check_one_design(scans: Sequence[Scan]) -> None:
    if not scans:
        raise InputError("A ratio matrix needs at least one scan.")
    first = scans[0]
    for scan in scans[1:]:
        if len(scan) != len(first):
            raise InputError(
                f"{scan.name} has {len(scan):,} spots and {first.name} has {len(first):,}. "
                "A matrix needs arrays of one design."
            )
        if (differs := scan.spots["id"].to_numpy() != first.spots["id"].to_numpy()).any():
            raise InputError(
                f"Spot {differs.argmax() + 1:,} has one id in {first.name} and another in {scan.name}. "
                "A matrix needs arrays of one design, with their spots in the same order."
            )


def _folded(rna: str) -> str:
    """The same text for every way of typing one name, such as "Wild type" and "wild  type"."""
    return " ".join(unicodedata.normalize("NFKC", rna).casefold().split())


def _orient(
    samples: pd.DataFrame, names: list[str], reference: str | None
) -> tuple[list[bool], dict[str, list[str]], str]:
    """Which arrays have their reference in Cy5; the annotations that follow from that; and a note."""
    green_column, red_column = dye_columns(list(samples.columns))
    if green_column is None or red_column is None:
        note = "Values are log2 ratios of Cy5 to Cy3. To turn dye swaps round, add a targets file with Cy3 and Cy5."
        return [False] * len(samples), {}, note
    cells = samples[[green_column, red_column]].fillna("").astype(str).to_numpy()
    if (unnamed := (cells == "").any(axis=1)).any():
        raise InputError(f"The targets file does not name the RNA in both Cy3 and Cy5 for {names[unnamed.argmax()]}.")
    spelling = {_folded(rna): rna for rna in reversed(cells.ravel())}
    pairs = [(spelling[_folded(green)], spelling[_folded(red)]) for green, red in cells]
    counts = Counter(rna for pair in pairs for rna in pair)
    if reference is not None and reference not in counts:
        raise InputError(f"The targets file has no RNA named “{reference}”. It has: {', '.join(counts)}.")
    ranked = sorted(counts, key=lambda rna: (rna != reference, -counts[rna], not USUAL_REFERENCE.search(rna)))
    flipped = [ranked.index(red) < ranked.index(green) for green, red in pairs]
    under, over = zip(*(pair[::-1] if flip else pair for pair, flip in zip(pairs, flipped, strict=True)), strict=True)
    described = {
        "sample RNA": list(over),
        "reference RNA": list(under),
        "sample dye": ["Cy3" if flip else "Cy5" for flip in flipped],
    }
    ratio = " to ".join(
        rnas[0] if len(set(rnas)) == 1 else role for rnas, role in ((over, "sample"), (under, "reference"))
    )
    return (
        flipped,
        described,
        f"Values are log2 ratios of {ratio}. Dye swaps turned round: {sum(flipped)} of {len(pairs)} arrays.",
    )
