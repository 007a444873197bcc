"""Lining new samples up with a model: their genes, their species and their labels."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..core.annotations import as_text, levels, names_batch, names_subject
from ..core.expression import ExpressionData
from ..core.identifiers import species_of
from ..core.names import bare, distinct_genes
from ..core.shared_genes import MatchedBy, symbols_of, values_for_genes
from ..errors import InputError
from ..estimator import as_input_error
from ..steps.markers import ranked_markers
from ..types import Array
from ..wording import counted, listing
from .choices import NO_LABELS, OTHER_CLASS

_LARGEST = 1e15
_MOST_LABELS = 30
_VAGUE_CLASSES = {"positive", "negative", "pos", "neg", "yes", "no", "true", "false", "high", "low", "0", "1"}
"""Many annotations have such values, so finding them does not show that an annotation is the right one."""

Places: TypeAlias = Array | slice
SampleValues: TypeAlias = pd.DataFrame | ExpressionData
"""Samples in rows and genes in columns, or data as it was read, whose gene symbols can then be used too."""


@dataclass(frozen=True, eq=False)
class RequiredGenes:
    """Columns that a model relies on, and the least share of them that a new sample must have.

    The `description` fits "the 50 …".
    """

    description: str
    columns: Array
    share: float


@dataclass(frozen=True, eq=False)
class Matched:
    """New samples on a model's genes, NaN where absent. `is_exact` says that they have the very same ids."""

    names: pd.Index
    values: Array
    by: MatchedBy
    is_exact: bool

    @property
    def absent(self) -> Array:
        """Whether each gene has no value in any sample."""
        return np.isfinite(self.values).sum(axis=0) == 0


def named_table(samples: SampleValues) -> pd.DataFrame:
    """The values under distinct gene ids. Repeats are numbered as the reader numbers them, whatever their order."""
    table = samples.values if isinstance(samples, ExpressionData) else samples
    if not isinstance(table, pd.DataFrame):
        raise InputError("Genes are matched by id, so the values must be a DataFrame with a column for each gene.")
    ids = table.columns.astype(str)
    if ids.has_duplicates:
        ids = pd.Index(distinct_genes(list(ids), as_numbers(table)))
    return table.set_axis(ids, axis=1)


def subset(data: ExpressionData, rows: Places = slice(None), columns: Places = slice(None)) -> ExpressionData:
    parts = data.values.iloc[rows, columns], data.samples.iloc[rows], data.genes.iloc[columns]
    return replace(data, values=parts[0], samples=parts[1], genes=parts[2])


def as_numbers(table: pd.DataFrame) -> Array:
    """With any value that no measurement could have made infinite."""
    with as_input_error():
        values = table.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(values) > _LARGEST, np.inf, values)


def match(samples: SampleValues, genes: pd.Index, symbols: tuple[str, ...], *, same_platform: bool) -> Matched:
    """Find `genes` in new samples: on the same platform by their exact ids, else by whatever the two share."""
    table = named_table(samples)
    if not len(table):
        raise InputError("There are no new samples to predict.")
    found = table.loc[:, table.columns.isin(genes)]
    if table.index.astype(str).isin(genes).sum() > max(found.shape[1], len(table) / 2):
        raise InputError("The new data has genes in its rows. Transpose it, so that each row is a sample.")
    by: MatchedBy = "id"
    is_exact = found.shape[1] >= 0.9 * len(genes)
    if found.shape[1] < len(genes) or not (same_platform or isinstance(samples, pd.DataFrame)):
        study = samples if isinstance(samples, ExpressionData) else table.select_dtypes(exclude="str")
        loosely, loosely_by = values_for_genes(study, list(genes), symbols or None)
        if not same_platform or (loosely.shape[1] > found.shape[1] and found.shape[1] < 0.9 * len(genes)):
            exact = found.shape[1] >= 0.9 * loosely.shape[1] and loosely_by == "id"
            found, by = (found, by) if exact else (loosely, loosely_by)
    if not found.shape[1]:
        raise InputError(
            f"No gene of the new data is in the training data. Its ids look like {listing(table.columns[:2])}, and "
            f"the model's like {listing(genes[:2])}. If the platforms differ, add gene symbols to both."
        )
    values = np.full((len(table), len(genes)), np.nan)
    values[:, genes.get_indexer(found.columns)] = as_numbers(found)
    return Matched(table.index, values, by, is_exact)


def check_species(samples: SampleValues, genes: pd.Index, symbols: tuple[str, ...]) -> None:
    """Symbols match in any letter case, which would let a mouse pass for a patient."""
    own = pd.Series(symbols, genes, "str") if symbols else symbols_of(pd.DataFrame(columns=genes))
    trained, new = species_of(own), species_of(symbols_of(samples))
    if trained and new and trained != new and {trained, new} != {"mouse", "rat"}:  # those two share most symbols
        raise InputError(
            f"The model was trained on genes of one species ({trained}), and the new samples are of another ({new}). "
            "Genes of the same name need not behave alike in them, so the calls would mean nothing."
        )


def class_numbers(labels: pd.Series, classes: Array) -> Array:
    """Each label's place among `classes`, whatever its letter case and word separators; −1 for any other value."""
    names = [str(name) for name in classes]
    loose = {_plain(name): place for place, name in enumerate(names)}
    exact = {name: place for place, name in enumerate(names)}
    texts = ("" if pd.isna(label) else f"{label:g}" if isinstance(label, float) else str(label) for label in labels)
    return np.array([exact.get(text, loose.get(_plain(text), -1)) for text in texts], int)


def _plain(label: str) -> str:
    return re.sub(r"(?<=[^\W_])[-_ ](?=[^\W_])", " ", label.strip().casefold())


def required_genes(X: Array, markers: Array, used: Array, classes: Array) -> tuple[RequiredGenes, ...]:
    """What a model that classifies on the columns `used` relies on, eased by the gaps that are usual in training."""
    strengths, present = np.abs(markers[:, used]), ~np.isnan(X)
    needs = [("best markers", used[ranked_markers(strengths, 50)[:50]], 0.8)]
    if len(used) > 20:
        needs += [
            (f"best markers of {name}", used[np.argsort(-own)[:20]], 0.6)
            for name, own in zip(classes, strengths, strict=True)
        ]
    needs += [
        ("genes that it classifies on", used, 0.7),
        ("genes that it was trained on", np.flatnonzero(present.mean(axis=0) >= 0.5), 0.5),
    ]
    return tuple(
        RequiredGenes(text, columns.astype(np.int32), share * float(np.quantile(present[:, columns].mean(axis=1), 0.1)))
        for text, columns, share in needs
    )


def lacking_genes(values: Array, genes: pd.Index, needs: tuple[RequiredGenes, ...]) -> list[str]:
    """For each sample, a sentence if it lacks too many of the genes that the model relies on, else empty text."""
    reasons = [""] * len(values)
    for need in needs:
        absent = np.isnan(values[:, need.columns])
        for row in np.flatnonzero(1 - absent.mean(axis=1) < need.share - 1e-9):
            lacking = genes[need.columns[absent[row]]]
            reasons[row] = reasons[row] or (
                f"It lacks {len(lacking):,} of the {len(need.columns):,} {need.description} ({listing(lacking, 4)})."
            )
    return reasons


def content_id(data: ExpressionData) -> str:
    """A short name for a study's values, which neither another file name nor added labels or symbols change."""
    values = data.values.to_numpy()
    some = np.ascontiguousarray(values[:: -(-len(values) // 50), :: -(-values.shape[1] // 500)])
    return hashlib.sha256(repr(values.shape).encode() + some.tobytes()).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class LabelMatch:
    """The true labels of some samples, in terms of a model's `classes`.

    Attributes:
        column: the annotation that holds them. It is empty if there is none, or until one of the `rivals` is chosen.
        matches: for each label, its class, `OTHER_CLASS`, empty text if it is left out, or None until the user says.
        name: what to call the samples in a question.
    """

    data: ExpressionData
    classes: tuple[str, ...]
    column: str
    matches: dict[str, str | None]
    rivals: tuple[str, ...] = ()
    name: str = "the new samples"

    @property
    def columns(self) -> list[str]:
        """The annotations that could hold classes."""
        usable = (str(name) for name, own in self.data.samples.items() if 0 < own.nunique() <= _MOST_LABELS)
        return list(dict.fromkeys(filter(None, (*self.rivals, self.column, *usable))))

    @property
    def given(self) -> pd.Series:
        """Each sample's label as its file has it."""
        samples = self.data.samples
        return as_text(samples[self.column]) if self.column else pd.Series(index=samples.index, dtype="str")

    @property
    def labels(self) -> pd.Series:
        """Each sample's class, or its own label if that is another class; missing if it is not to be scored."""
        names = {label: label if name == OTHER_CLASS else name for label, name in self.matches.items() if name}
        return self.given.map(names).astype("str")

    @property
    def unmatched(self) -> list[str]:
        return [label for label, name in self.matches.items() if name is None]

    @property
    def question(self) -> str:
        """What only the user can settle, if anything."""
        if self.rivals:
            return (
                f"Which annotation of {self.name} holds the true classes? It could be "
                f"{listing(self.rivals).replace(' and ', ' or ')}. Until you choose, the calls are not scored."
            )
        if not self.unmatched:
            return ""
        which = "Which classes do" if len(self.unmatched) > 1 else "Which class does"
        waiting = counted(int(self.given.isin(self.unmatched).sum()), "sample")
        return f"{which} {listing(self.unmatched)} of {self.name} stand for? Until you say, {waiting} cannot be scored."


def match_labels(
    data: ExpressionData, classes: Sequence[str], expected: str, column: str = "", answers: Sequence[str] = ()
) -> LabelMatch:
    """By the user's `column` and `answers`, each "label=class", and otherwise by name. Nothing else is guessed.

    `expected` is the annotation that held the classes in training.
    """
    names = np.array(classes, str)
    found = [column] if column in data.samples else [] if column == NO_LABELS else _class_columns(data, names, expected)
    if len(found) != 1:
        return LabelMatch(data, tuple(classes), "", {}, tuple(found))
    matches: dict[str, str | None] = {}
    labels = levels(data.samples[found[0]])
    for label, number in zip(labels, class_numbers(pd.Series(labels), names), strict=True):
        namesake = classes[number] if number >= 0 else OTHER_CLASS if label in data.outsiders else None
        possible = {f"{label}={name}": name for name in (*classes, OTHER_CLASS, "")}
        matches[label] = next((possible[answer] for answer in answers if answer in possible), namesake)
    return LabelMatch(data, tuple(classes), found[0], matches)


def _class_columns(data: ExpressionData, classes: Array, expected: str) -> list[str]:
    """The annotations that may hold the classes. How well they agree with any calls has no part in it."""
    columns = {name: as_text(own).dropna() for name, own in data.samples.items() if 0 < own.nunique() <= _MOST_LABELS}
    if namesakes := [str(name) for name in columns if bare(str(name)) == bare(expected)]:
        return namesakes[:1]
    others = [name for name in map(str, columns) if not (names_batch(name) or names_subject(name) or name == "split")]
    found = [name for name in others if (class_numbers(columns[name], classes) >= 0).mean() >= 0.5]
    if found and {_plain(name) for name in classes} <= _VAGUE_CLASSES:
        found += [name for name in others if name not in found and columns[name].nunique() == len(classes)]
    return found or [name for name in (data.label, *data.label_columns) if name in others][:1]
