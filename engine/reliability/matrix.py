"""Several scans as one expression matrix: what the targets file says of each array, and its normalised ratios."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import Role
from ..core.expression import ExpressionData
from ..core.names import bare, can_name_a_sample, distinct, folded, is_class
from ..core.scan import Scan
from ..errors import InputError
from ..reading.scan_tables import dye_columns, match_targets
from ..types import Array, Progress, no_progress
from ..wording import listing
from .calls import MIN_SPOTS, SpotCalls, assess_scan

SAMPLE, REFERENCE, DYE, KIND = "sample RNA", "reference RNA", "sample dye", "sample type"

_USUAL_REFERENCE = re.compile(r"\b(ref|reference|control|ctrl|wild ?type|wt|pool|normal|healthy|untreated|pre)\b")
_DYE_WORDS = re.compile(r"cy[35]|red|green|(dye)?(swap|flip)(ped)?|reversed?|rev|forward|fwd|straight|normal")
_REPLICATE_NUMBER = re.compile(r"[ _.-]*(?:rep(?:licate)?[ _.-]*)?\d+$", re.I)
_WORD = re.compile(r"[^\W\d_]+|\d+|[+−]")

_ANCHORS = 40  # the curve is fitted at this many intensities, and is straight between them
_SPAN = 0.4
_ROBUST_PASSES = 3

_NO_CLASSES = (
    "The arrays have no classes: nothing but the dye or the slide tells them apart. To classify them, add a targets "
    "file with a Class column."
)


def rna_pairs(targets: pd.DataFrame) -> list[tuple[str, str]]:
    """The RNA in Cy3 and in Cy5 of each row, with one spelling for each; none if the dyes have no columns."""
    columns = dye_columns(list(targets.columns))
    if not all(columns):
        return []
    cells = targets[list(columns)].fillna("").astype(str).to_numpy()
    spelling = {folded(rna): rna for rna in reversed(cells.ravel())}
    return [(spelling[folded(green)], spelling[folded(red)]) for green, red in cells]


def _kind(rna: str, partner: str) -> str:
    """What sets an RNA apart from the other on its array: "normal" for normal_1 beside tumour_1 or tumour_2."""
    words, others = (_WORD.findall(folded(name)) for name in (rna, partner))
    own = [word for word in words if word not in others] or words
    return " ".join([word for word in own if not word.isdigit()] or own)


def _reference_is_red(pairs: Sequence[tuple[str, str]], reference: str | None) -> list[bool]:
    """For each array, whether its reference is in Cy5. RNAs of one kind are all on the same side of their ratios."""
    counts = Counter(rna for pair in pairs for rna in pair)
    if reference is not None and reference not in counts:
        raise InputError(f"The targets file has no RNA named “{reference}”. It has {listing(counts, 12)}.")
    sides = [(rna, _kind(rna, partner)) for pair in pairs for rna, partner in (pair, pair[::-1])]
    members: dict[str, list[str]] = {}
    for rna, kind in sides:
        members.setdefault(kind, []).append(rna)

    def claim(kind: str) -> tuple[bool, int, bool]:
        return (
            reference in members[kind],
            max(counts[rna] for rna in members[kind]),
            bool(_USUAL_REFERENCE.search(kind)),
        )

    kinds, rnas = sorted(members, key=claim, reverse=True), list(counts)
    ranks = [(rna != reference, kinds.index(kind), rnas.index(rna)) for rna, kind in sides]
    return [red < green for green, red in zip(ranks[::2], ranks[1::2], strict=True)]


def _describe_arrays(pairs: Sequence[tuple[str, str]], turned: Sequence[bool]) -> pd.DataFrame:
    """Each array's sample, its reference and the sample's dye; and the sample's type, where numbers hide that."""
    oriented = [pair if is_turned else pair[::-1] for pair, is_turned in zip(pairs, turned, strict=True)]
    table = pd.DataFrame(oriented, columns=[SAMPLE, REFERENCE], dtype="str")
    table[DYE] = ["Cy3" if is_turned else "Cy5" for is_turned in turned]
    kinds = table[SAMPLE].str.replace(_REPLICATE_NUMBER, "", regex=True)
    return table.assign(**{KIND: kinds}) if 1 < kinds.nunique() < table[SAMPLE].nunique() else table


def _class_column(samples: pd.DataFrame) -> str | None:
    """The annotation that tells biological groups apart, if there is one."""
    technical = _technical_roles(samples)
    grouping = [name for name in samples if name not in technical and 1 < samples[name].nunique() < len(samples)]
    if SAMPLE in grouping and samples[REFERENCE].nunique() > 1 and _differ_only_in_numbers(samples[SAMPLE]):
        grouping.remove(SAMPLE)  # pairs, such as each patient's tumour against their normal tissue
    stated = (name for name in grouping if is_class(name) and name != KIND)
    from_rna = (name for name in (KIND, SAMPLE) if name in grouping)
    return next(chain(stated, from_rna, filter(can_name_a_sample, grouping)), None)


def _differ_only_in_numbers(names: pd.Series) -> bool:
    return names.str.replace(r"\d+", "", regex=True).nunique() == 1


def _roles_without_classes(samples: pd.DataFrame) -> dict[str, Role]:
    """The roles of arrays that are all of one kind. Declaring them keeps the dye from being guessed as the class."""
    roles = _technical_roles(samples)
    if SAMPLE in samples:
        roles[SAMPLE] = "class" if samples[SAMPLE].nunique() == 1 else "subject"
    return roles


def _technical_roles(samples: pd.DataFrame) -> dict[str, Role]:
    """The annotations that tell only the dye or what it labelled, and limma's `Label`, which names the array's RNA."""
    cells = {name: samples[name].dropna().map(bare) for name in samples}
    dyes = (name for name, own in cells.items() if own.nunique() > 1 and all(map(_DYE_WORDS.fullmatch, own)))
    roles: dict[str, Role] = dict.fromkeys(dyes, "batch")
    roles |= {name: "none" for name in dye_columns(list(samples.columns)) if name and SAMPLE in samples}
    return roles | {name: "subject" for name in samples if bare(name) == "label"}


@dataclass(frozen=True, eq=False)
class LogRatios:
    """Each spot's place on an MA plot; NaN where it is missing, or at background in both channels.

    Attributes:
        intensity: A, the mean of log2 Cy3 and log2 Cy5.
        raw: M, log2(Cy5 / Cy3). Where one channel is at background, its floor stands in.
        trend: the dye bias, as points × (A, M). Empty if too few spots are reliable to estimate it.
    """

    intensity: Array
    raw: Array
    trend: Array

    @property
    def normalised(self) -> Array:
        """M less the dye bias at the spot's intensity."""
        return self.raw - (np.interp(self.intensity, *self.trend.T) if self.trend.size else np.nan)


def log_ratios(calls: SpotCalls) -> LogRatios:
    """The ratios, with a loess curve through those of the reliable spots."""
    green, red = np.where(calls.fit.lit_channels > 0, calls.fit.points.T / np.log(2), np.nan)
    intensity, ratio = (green + red) / 2, red - green
    used = calls.reliable & calls.fit.fitted
    trend = loess(intensity[used], ratio[used]) if used.sum() >= MIN_SPOTS else np.empty((0, 2))
    return LogRatios(intensity, ratio, trend)


def loess(x: Array, y: Array) -> Array:
    """Cleveland's robust local linear regression, as points × (x, fitted y)."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    anchors = np.unique([np.quantile(x, np.linspace(0, 1, _ANCHORS // 2)), np.linspace(x[0], x[-1], _ANCHORS // 2)])
    neighbours = max(int(_SPAN * len(x)), min(len(x), MIN_SPOTS))
    starts = np.searchsorted((x[:-neighbours] + x[neighbours:]) / 2, anchors)
    windows = [slice(start, start + neighbours) for start in starts]
    robustness = np.ones(len(x))
    for _ in range(1 + _ROBUST_PASSES):
        fitted = [_local_fit(x[w] - anchor, y[w], robustness[w]) for anchor, w in zip(anchors, windows, strict=True)]
        residuals = np.abs(y - np.interp(x, anchors, fitted))
        robustness = np.maximum(1 - (residuals / (6 * np.median(residuals) + 1e-12)) ** 2, 1e-4) ** 2
    return np.column_stack([anchors, fitted])


def _local_fit(offsets: Array, y: Array, robustness: Array) -> float:
    """The value at offset 0 of a line fitted with tricube weights."""
    reach = np.abs(offsets) / (1.001 * np.abs(offsets).max() + 1e-12)
    nearness = 1 - reach * reach * reach
    weights = nearness * nearness * nearness * robustness
    weights /= weights.sum()
    centre = weights @ offsets
    spread = offsets - centre
    slope = (weights * spread) @ y / (weights @ spread**2 + 1e-12)
    return float(weights @ y - slope * centre)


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
    label = _class_column(samples)
    roles = {} if label else _roles_without_classes(samples)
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
    turned = _reference_is_red(pairs, reference)
    described = _describe_arrays(pairs, turned)
    over, under = (listing(described[side].unique(), 2, quoted=False) for side in (SAMPLE, REFERENCE))
    note = f"Values are log2 ratios of {over} to {under}. Dye swaps turned round: {sum(turned)} of {len(pairs)} arrays."
    return samples.assign(**described), turned, note
