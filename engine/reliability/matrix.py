"""Several scans as one expression matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.expression import ExpressionData
from ..data.names import distinct
from ..data.scan import Scan
from ..errors import InputError
from ..reading.scans.targets import match_targets
from ..types import Progress, no_progress
from ..wording import listing
from .calls import assess_scan
from .hybridisations import (
    REFERENCE,
    SAMPLE,
    class_column,
    describe_arrays,
    reference_is_red,
    rna_pairs,
    roles_without_classes,
)
from .ratios import log_ratios

_NO_CLASSES = (
    "The arrays have no classes: nothing but the dye or the slide tells them apart. To classify them, add a targets "
    "file with a Class column."
)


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
    samples, turned, orientation = _oriented(samples, names, reference)
    values = np.empty((len(scans), len(scans[0])))
    for row, scan in enumerate(scans):
        calls = assess_scan(scan, preset=preset, **settings)
        ratios = log_ratios(calls)
        if not ratios.trend.size:
            raise InputError(
                f"{scan.name} has too few reliable spots to normalise. Lower the cut-off, or leave it out."
            )
        values[row] = np.where(calls.reliable, ratios.normalised, np.nan) * (-1 if turned[row] else 1)
        progress((row + 1) / len(scans))
    spots = scans[0].spots
    index, genes = pd.Index(distinct(names, "Scan")), pd.Index(distinct(spots["id"], "Spot"))
    samples = samples.replace("", np.nan).astype("str").set_axis(index)
    label = class_column(samples)
    roles = {} if label else roles_without_classes(samples)
    notes = (
        orientation,
        "Each array is normalised by a loess curve of ratio against intensity, through its reliable spots.",
        f"{np.isnan(values).mean():.0%} of the values are missing because their spots are unreliable.",
        f"The classes are those of “{label}”." if label else _NO_CLASSES,
    )
    return ExpressionData(
        values=pd.DataFrame(values, index=index, columns=genes),
        samples=samples,
        genes=spots[["name"]].set_axis(genes),
        name=f"Ratios of {len(scans)} scans" if len(scans) > 1 else f"Ratios of {names[0]}",
        source="two-colour arrays assessed for spot reliability",
        notes=notes,
        label=SAMPLE if roles.get(SAMPLE) == "class" else label,
        roles=roles,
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


def _oriented(
    samples: pd.DataFrame, names: Sequence[str], reference: str | None
) -> tuple[pd.DataFrame, list[bool], str]:
    """The annotations with what follows from the dyes; which arrays have their reference in Cy5; and a note."""
    if not (pairs := rna_pairs(samples)):
        note = "Values are log2 ratios of Cy5 to Cy3. To turn dye swaps round, add a targets file with Cy3 and Cy5."
        return samples, [False] * len(samples), note
    for name, pair in zip(names, pairs, strict=True):
        if not all(pair):
            raise InputError(f"The targets file does not name the RNA in both Cy3 and Cy5 for {name}.")
    turned = reference_is_red(pairs, reference)
    described = describe_arrays(pairs, turned)
    over, under = (listing(described[side].unique(), 2, quoted=False) for side in (SAMPLE, REFERENCE))
    note = f"Values are log2 ratios of {over} to {under}. Dye swaps turned round: {sum(turned)} of {len(pairs)} arrays."
    return samples.assign(**described), turned, note
