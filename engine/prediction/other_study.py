"""Getting another study's samples ready for alignment: their logs, and the classes of any anchors."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .matching import Matched, Samples, as_numbers, named_table
from .reference import SMALL_PANEL, Reference, fit_log_scale

FEWEST_SAMPLES = 6
_FEWEST_GENES, _PANEL_SHARE = 20, 0.7
_MOST_RATIO = 8


def class_numbers(labels: pd.Series, classes: Array) -> Array:
    """Each label's place among `classes`, whatever its letter case and word separators; −1 for any other value."""
    names = [str(name) for name in classes]
    loose = {_plain(name): place for place, name in enumerate(names)}
    exact = {name: place for place, name in enumerate(names)}
    texts = ("" if pd.isna(label) else f"{label:g}" if isinstance(label, float) else str(label) for label in labels)
    return np.array([exact.get(text, loose.get(_plain(text), -1)) for text in texts], int)


def _plain(label: str) -> str:
    return re.sub(r"(?<=[^\W_])[-_ ](?=[^\W_])", " ", label.strip().casefold())


def known_classes(known: Mapping[Any, Any] | pd.Series | None, names: pd.Index, classes: Array) -> Array:
    """Each sample's class number if it is an anchor, else −1."""
    labels = pd.Series({} if known is None else known, dtype=object).dropna()
    numbers = class_numbers(labels, classes)
    if not (found := labels.index.isin(names)).all():
        raise InputError(f"The new samples do not include {listing(labels.index[~found])}, given as of known class.")
    if (numbers < 0).any():
        raise InputError(f"The model has no class {listing(labels[numbers < 0].unique())}, only {listing(classes)}.")
    by_name = dict(zip(labels.index, numbers, strict=True))
    return np.array([by_name.get(name, -1) for name in names], int)


def cohort_logs(
    samples: Samples, matched: Matched, reference: Reference, scale: str, reasons: Array, anchors: Array
) -> Array:
    """The logs of the samples that can be aligned, by the cohort's own scale. The others get an entry in `reasons`."""
    shared, needed = (~matched.absent).sum(), min(_FEWEST_GENES, _PANEL_SHARE * len(matched.absent))
    if shared < needed:
        raise InputError(
            f"The new samples have only {shared} of the model's {counted(len(matched.absent), 'gene')}, too few to "
            "align. Add gene symbols if either study lacks them, or train on the genes that both have."
        )
    counts = np.isfinite(matched.values).sum(axis=1)
    sparse = counts < max(np.median(counts) / 2, 1)
    reasons[(reasons == "") & sparse] = "It lacks most of the genes that the other samples have."
    _check_enough(reasons, anchors)
    rows = np.flatnonzero(reasons == "")
    whole = as_numbers(named_table(samples).select_dtypes("number").sort_index(axis=1))[rows]
    logs = _logs(np.where(np.isinf(whole), np.nan, whole), matched.values[rows], reference, scale)
    if shared >= SMALL_PANEL:
        spreads = np.nanstd(logs, axis=1)
        odd = (spreads <= np.median(spreads) / _MOST_RATIO) | (spreads > np.median(spreads) * _MOST_RATIO)
        reasons[rows[odd]] = "Its values are on another scale than those of the other samples, or are all the same."
        _check_enough(reasons, anchors)
    return logs[reasons[rows] == ""]


def _check_enough(reasons: Array, anchors: Array) -> None:
    sound, anchored = reasons == "", anchors >= 0
    if anchored.any() and not (sound & anchored).any():
        raise InputError(f"No sample of known class can be used. {reasons[anchored][0]}")
    if sound.sum() < FEWEST_SAMPLES and not anchored.any():
        raise InputError(
            f"Aligning by the cohort alone needs at least {FEWEST_SAMPLES} samples, and {sound.sum()} can be used. Add "
            "a few samples of known class from the same laboratory, and use them as anchors."
            + "".join(f" One was left out: {reason}" for reason in reasons[~sound][:1])
        )


def _logs(whole: Array, values: Array, reference: Reference, scale: str) -> Array:
    """The kind of values and each library's depth are judged on the `whole` table, which may be much the larger."""
    whole = whole if whole.size else values
    own = fit_log_scale(whole, scale)
    if own.kind != "logs" and reference.scale.kind == "counts" and whole.shape[1] < SMALL_PANEL:
        return reference.scale.logs(values)  # a few genes tell the depth only through the signature's reference gene
    return replace(own, reads=None).logs(values / own.depths(whole)[:, None])
