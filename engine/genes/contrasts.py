"""What is tested in each gene: a difference between classes, a trend, or how either changes with a second factor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from msgspec import Meta
from scipy.linalg import null_space

from ..core.annotations import is_numeric
from ..errors import Choices, InputError
from ..types import Array
from ..wording import listing

Contrast = tuple[str, ...]
"""A class and the class that it is measured from; one class, measured from the others' mean; or any difference."""

MOST_CONTRASTS = 6
_NUMBER = r"\d+(?:\.\d+)?"


@dataclass(frozen=True)
class GeneChoices(Choices):
    """The comparison of genes, and which of them count as different.

    Attributes:
        contrast: the class whose change is measured and, unless that is all the rest, the class that it is measured
            from; empty for the default.
        fdr, fold_change: the highest false discovery rate and the least fold change of a significant gene.
        direction: which of the significant genes get Fisher's test: the higher and the lower "apart", "both"
            together, or one of the two.
        trend: an annotation of numbers, such as dose or age, whose slope is tested in place of a contrast.
        spacing: whether a trend is over the numbers themselves, or over their ranks, as suits doses of 0, 1 and 100.
        factor: a second factor. Its interaction with the contrast or trend is tested, unless `within` is given.
        within: a level of that factor, in which alone the contrast or trend is measured.
        overlap: contrasts whose genes are set side by side, each as "A against B"; empty for the default.
        replicates: whether the samples of one subject are "correlated", or "pooled" so that it counts once in a class,
            and in one class only if few subjects are paired. "auto" compares within subjects where it can, pools
            technical replicates, and takes any others as correlated.
        variances: whether logs' variances are moderated towards a "trend" with their mean, or a "constant". "auto"
            takes the trend for logged RNA-seq.
        sets: the collection of gene sets; empty for the user's own or, without those, Hallmark.
    """

    contrast: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    fdr: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    fold_change: Annotated[float, Meta(ge=1, le=1000)] = 1.0
    direction: Literal["apart", "both", "up", "down"] = "apart"
    trend: str = ""
    spacing: Literal["values", "ranks"] = "values"
    factor: str = ""
    within: str = ""
    overlap: Annotated[tuple[str, ...], Meta(max_length=MOST_CONTRASTS)] = ()
    replicates: Literal["auto", "correlated", "pooled"] = "auto"
    variances: Literal["auto", "trend", "constant"] = "auto"
    sets: Literal["", "hallmark", "reactome", "go"] = ""


@dataclass(frozen=True)
class Hypothesis:
    """One test, as `GeneChoices` describes it. The `classes` and the factor's `levels` have their reference first."""

    classes: tuple[str, ...]
    contrast: Contrast = ()
    trend: str = ""
    factor: str = ""
    levels: tuple[str, ...] = ()
    within: str = ""

    @property
    def is_interaction(self) -> bool:
        return bool(self.factor) and not self.within

    @property
    def has_direction(self) -> bool:
        """Whether one number is tested, by t. Otherwise several are, by F."""
        return len(self.changes[0]) == 1

    @property
    def title(self) -> str:
        title = "Any difference between the classes"
        if self.trend:
            title = f"The trend with {self.trend}"
        elif self.contrast:
            title = f"{self.contrast[0]} against {self.contrast[1] if len(self.contrast) == 2 else 'the rest'}"
        if self.within:
            return f"{title}, in {self.within}"
        if len(self.levels) == 2:
            return f"{title}: {self.levels[1]} minus {self.levels[0]}"
        return f"{title}, by {self.factor}" if self.factor else title

    @property
    def changes(self) -> tuple[list[str], Array]:
        """The changes that can be reported, by name, and the matrix that gives them from the tested coefficients."""
        names, matrix = _from_the_rest(() if self.contrast or self.trend else self.classes)
        levels, by_level = _from_the_rest(self.levels if self.is_interaction else ())
        return [", ".join(filter(None, pair)) for pair in product(names, levels)], np.kron(matrix, by_level)

    def columns(self, samples: pd.DataFrame) -> tuple[Array, Array]:
        """From each sample's `class`, `trend` and `factor`: the design matrix's other columns, and its tested ones."""
        if self.trend:
            others, tested = np.empty((len(samples), 0)), samples[["trend"]].to_numpy(float)
        else:
            others, tested = self._class_columns(indicators(samples["class"], self.classes))
        if not self.factor:
            return others, tested
        levels = indicators(samples["factor"], [own for own in self.levels if own != (self.within or self.levels[0])])
        if self.within:
            return np.hstack([levels, others, _products(np.hstack([others, tested]), levels)]), tested
        return np.hstack([levels, others, tested, _products(others, levels)]), _products(tested, levels)

    @property
    def relatives(self) -> dict[str, "Hypothesis"]:
        """What can be set beside this, by title: the test in each level of the factor, or else every contrast."""
        if self.factor:
            return {own.title: own for own in (replace(self, within=level) for level in (*self.levels, ""))}
        contrasts = [*permutations(self.classes, 2), *permutations(self.classes, 1)]
        tests = (Hypothesis(self.classes, own) for own in contrasts if len(self.classes) > 2 and not self.trend)
        return {own.title: own for own in tests}

    def side_by_side(self, titles: Sequence[str]) -> list["Hypothesis"]:
        """The `relatives` with these titles. By default, those of the factor, or each class against the reference."""
        known = self.relatives or {self.title: self}
        chosen = [title if title in known else re.sub(r" vs\.? ", " against ", title) for title in titles]
        if unknown := [title for title in chosen if title not in known]:
            raise InputError(f"There is no contrast {listing(unknown)}. The choices are {listing(known)}.")
        defaults = [own for own in known.values() if own.factor or own.contrast[1:] == self.classes[:1]]
        return [known[title] for title in dict.fromkeys(chosen)] or defaults[:MOST_CONTRASTS] or [self]

    def _class_columns(self, members: Array) -> tuple[Array, Array]:
        """The coefficient of a single tested column is the contrast. Without one, each class but the first has one."""
        if not self.contrast:
            return members[:, :0], members[:, 1:]
        compared = np.array(self.classes) == self.contrast[0]
        if len(self.contrast) == 2:
            return members[:, ~np.isin(self.classes, self.contrast)], members[:, compared]
        weights = compared - ~compared / (~compared).sum()
        others = null_space(np.vstack([weights, np.ones(len(weights))]))
        return members @ others, members @ weights[:, None] / (weights @ weights)


def checked_contrast(contrast: Sequence[str], classes: Sequence[str]) -> Contrast:
    """The contrast in full. Of two `classes`, the default measures the second from the first."""
    if len(contrast) > 2 or len(set(contrast)) < len(contrast):
        raise InputError("A contrast names two different classes, or one class to compare with the rest.")
    if unknown := [name for name in contrast if name not in classes]:
        raise InputError(
            f"No analysed sample has the class {listing(unknown)}. The classes are {listing(classes, 20)}."
        )
    if len(classes) == 2:
        first = contrast[0] if contrast else classes[1]
        return first, *(name for name in classes if name != first)
    return tuple(contrast)


def as_numbers(annotation: pd.Series) -> pd.Series | None:
    """An annotation's numbers, also from names with one unit, as "0 h" and "24 h". One name with no number is 0."""
    if is_numeric(annotation):
        return annotation
    names = pd.Series(annotation.dropna().unique(), dtype="str")
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.isna().any():
        counts, units = names.str.count(_NUMBER), names.str.replace(_NUMBER, "", regex=True).str.strip()
        if counts.max() != 1 or (counts == 0).sum() > 1 or units[counts == 1].nunique() > 1:
            return None
        numbers = names.str.extract(f"({_NUMBER})")[0].astype(float).fillna(0)
    return annotation.map(dict(zip(names, numbers, strict=True))).astype(float) if numbers.is_unique else None


def indicators(annotation: pd.Series, levels: Sequence[str]) -> Array:
    return (annotation.to_numpy(object)[:, None] == np.array(levels, object)).astype(float)


def _products(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None]).reshape(len(first), first.shape[1] * second.shape[1])


def _from_the_rest(names: Sequence[str]) -> tuple[Sequence[str], Array]:
    """What turns differences from the first of several groups into each group's difference from the others' mean."""
    if len(names) <= 2:
        return [""], np.ones((1, 1))
    return names, (np.eye(len(names)) - 1 / len(names))[:, 1:] * len(names) / (len(names) - 1)
