"""Which difference between the classes is tested.

A contrast of two classes measures the first from the second. One class is measured from the mean of the others, and
the empty contrast asks whether the classes differ at all.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from scipy.linalg import null_space

from ..errors import InputError
from ..types import Array
from ..wording import listing

Contrast = tuple[str, ...]

_BASELINE = re.compile(
    r"(?<![a-z])(normal|controls?|ctrl|healthy|untreated|vehicle|mock|wt|wild.?type|benign|baseline|neg(ative)?|non?)"
    r"(?![a-z])",
    re.IGNORECASE,
)


def default_contrast(classes: Sequence[str]) -> Contrast:
    """Of two classes, the change from the one that is named like a control, or else from the first."""
    if len(classes) != 2:
        return ()
    baseline, other = sorted(classes, key=lambda name: not _BASELINE.search(name))
    return other, baseline


def checked_contrast(contrast: Sequence[str] | None, classes: Sequence[str]) -> Contrast:
    names = (contrast,) if isinstance(contrast, str) else tuple(map(str, contrast or ()))
    if len(names) > 2 or len(set(names)) < len(names):
        raise InputError("A contrast names two different classes, or one class to compare with the rest.")
    if unknown := [name for name in names if name not in classes]:
        raise InputError(f"No analysed sample has the class {listing(unknown)}. The classes are {listing(classes)}.")
    if len(names) == 1 and len(classes) == 2:
        return names[0], *(name for name in classes if name != names[0])
    return names or default_contrast(classes)


def contrast_title(contrast: Contrast) -> str:
    if not contrast:
        return "Any difference between the classes"
    return f"{contrast[0]} against {contrast[1] if len(contrast) == 2 else 'the rest'}"


def class_columns(labels: Array, contrast: Contrast) -> tuple[Array, Array]:
    """The classes as columns of a design matrix: those that are not tested, and those that are.

    The coefficient of a single tested column is the contrast. Without one, each class but the first has a column.
    """
    classes = np.unique(labels)
    members = (labels[:, None] == classes).astype(float)
    if not contrast:
        return members[:, :0], members[:, 1:]
    baseline = classes == contrast[1] if len(contrast) == 2 else classes != contrast[0]
    weights = (classes == contrast[0]) - baseline / baseline.sum()
    others = null_space(np.vstack([weights, np.ones(len(classes))]))
    return members @ others, members @ weights[:, None] / (weights @ weights)


@dataclass(frozen=True)
class GeneChoices:
    """The comparison of genes, and which of them count as different.

    Attributes:
        contrast: the class whose change is measured and, unless that is all the rest, the class that it is measured
            from; empty for the default.
        fdr, fold_change: the highest false discovery rate and the least fold change of a significant gene.
        direction: which of the significant genes are tested for enrichment.
    """

    contrast: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    fdr: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    fold_change: Annotated[float, Meta(ge=1, le=1000)] = 1.0
    direction: Literal["both", "up", "down"] = "both"
