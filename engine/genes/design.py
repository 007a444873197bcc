"""From a study's classes, subjects, batches and covariates to a linear model that can be fitted."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.annotations import is_numeric
from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .contrasts import Contrast, class_columns
from .linear_model import LinearModel


@dataclass(frozen=True, eq=False)
class GeneDesign:
    """The model for one contrast. Its rows are units: the samples of one subject in one class, taken together.

    Attributes:
        members: (units, samples), with 1 where the sample belongs to the unit.
        labels: each unit's class.
        adjusted_for: the batch and covariates that are in the model.
        notes: what was done about the design. `cautions` are those that undermine the result.
    """

    members: sparse.csr_array
    labels: Array
    model: LinearModel
    adjusted_for: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def description(self) -> tuple[str, ...]:
        adjusted = f"The figures are adjusted for {listing(self.adjusted_for, 20)}."
        return self.notes + (adjusted,) * bool(self.adjusted_for)

    def pooled(self, values: Array, *, total: bool = False) -> Array:
        """Each unit's mean of the values that it has or, for read counts, their total."""
        if self.members.shape[0] == self.members.shape[1]:
            return values
        present = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            means = (self.members @ np.where(present, values, 0)) / (self.members @ present.astype(float))
        return means * self.members.sum(axis=1)[:, None] if total else means


def gene_design(
    labels: Array, contrast: Contrast, subject: pd.Series | None, batch: pd.Series | None, covariates: pd.DataFrame
) -> GeneDesign:
    """Take in the subject, the batch and each covariate in turn, without any that would make the test impossible."""
    design = _by_subject(labels, contrast, subject)
    if design.model.ranks[1] < 1:
        raise InputError("Comparing genes needs a class with at least two independent samples.")
    if batch is not None:
        design = _adjusted(design, batch.astype("str"))
    for _, covariate in covariates.items():
        design = _adjusted(design, covariate)
    return design


def _plain(labels: Array, contrast: Contrast, units: Array, blocks: Array | None = None) -> GeneDesign:
    """`units` numbers each sample's unit in order of appearance, with −1 for a sample that is left out."""
    rows = np.flatnonzero(units >= 0)
    numbers, leaders = pd.factorize(units[rows])[0], rows[~pd.Index(units[rows]).duplicated()]
    members = sparse.csr_array((np.ones(len(rows)), (numbers, rows)), (len(leaders), len(labels)))
    others, tested = class_columns(labels[leaders], contrast)
    blocks = np.zeros(len(leaders), int) if blocks is None else pd.factorize(blocks[leaders])[0]
    return GeneDesign(members, labels[leaders], LinearModel(np.hstack([others, tested]), tested.shape[1], blocks))


def _by_subject(labels: Array, contrast: Contrast, subject: pd.Series | None) -> GeneDesign:
    """Compare within subjects where they span the classes, and otherwise let each subject count once."""
    if subject is None:
        return _plain(labels, contrast, np.arange(len(labels)))
    subjects, codes = pd.factorize(subject)[0], np.unique(labels, return_inverse=True)[1]
    subjects = np.where(subjects < 0, len(labels) + np.arange(len(labels)), subjects)
    units, name = subjects * len(labels) + codes, listing([subject.name])
    design, notes = _plain(labels, contrast, units, subjects), []
    if len(design.labels) < len(labels):
        notes.append(f"Samples of one class from the same subject ({name}) are pooled, as they are not independent.")
    if _is_paired(design):
        notes.append(f"The classes are compared within each subject ({name}).")
        return replace(design, notes=tuple(notes))
    kept = _one_class_a_subject(subjects, labels, contrast)
    if not set(contrast or labels) <= set(labels[kept]) or len(set(labels[kept])) < 2:
        raise InputError(f"There are too few subjects ({name}) to compare these classes.")
    if not kept.all():
        notes.append(
            f"Too few subjects ({name}) have samples of the compared classes for a paired test. So that each subject "
            f"counts once, the test leaves out {counted(int((~kept).sum()), 'sample')}."
        )
    return replace(_plain(labels, contrast, np.where(kept, units, -1)), notes=tuple(notes))


def _is_paired(design: GeneDesign) -> bool:
    """Whether subjects link the classes so well that comparing within them at most doubles the standard error."""
    model, zeros = design.model, np.zeros((len(design.labels), 1))
    if model.ranks[0] < model.tested or model.ranks[1] < 1:
        return False
    unblocked = replace(model, blocks=np.zeros_like(model.blocks))
    return bool(model.fit(zeros).precision[0] >= unblocked.fit(zeros).precision[0] / 4)


def _one_class_a_subject(subjects: Array, labels: Array, contrast: Contrast) -> Array:
    """Whether each sample is kept. A subject stays in the smallest class so far, of the contrast if it can."""
    sizes: Counter[str] = Counter()
    chosen = {}
    options = pd.Series(labels).groupby(subjects).unique()
    for subject, classes in sorted(options.items(), key=lambda item: len(item[1])):
        chosen[subject] = min(classes, key=lambda name: (name not in contrast, sizes[name], name))
        sizes[chosen[subject]] += 1
    return labels == np.array([chosen[subject] for subject in subjects])


def _adjusted(design: GeneDesign, annotation: pd.Series) -> GeneDesign:
    """The design with one more annotation in its model or, where that cannot be, with the reason."""
    name, before = listing([annotation.name]), design.model
    columns = design.pooled(_as_columns(annotation))
    model = replace(before, columns=np.hstack([columns, before.columns]))
    if not before.blocks.any() and not is_numeric(annotation) and np.isin(columns, (0, 1)).all():
        model = replace(before, blocks=pd.factorize(columns.argmax(axis=1))[0])  # the same model, but quicker
    rank, freedom = model.ranks
    if rank and freedom:
        caution = (
            f"Some classes coincide with {name}, so the test covers only the differences that can be told from it. "
            "Compare two classes at a time for fold changes."
        )
        cautions = design.cautions + (caution,) * (rank < before.ranks[0])
        return replace(
            design, model=model, adjusted_for=(*design.adjusted_for, str(annotation.name)), cautions=cautions
        )
    if not freedom:
        caution = f"There are too few samples to adjust for {name}, so any difference may be due to it."
    else:
        caution = (
            f"The compared classes coincide with {name}, so the two cannot be told apart. The figures are not adjusted "
            "for it, and any difference may be due to it."
        )
    return replace(design, cautions=(*design.cautions, caution))


def _as_columns(annotation: pd.Series) -> Array:
    """A column for each level, or for the number. Samples with no value form a level of their own."""
    if not is_numeric(annotation):
        codes = pd.factorize(annotation, use_na_sentinel=False)[0]
        return (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
    centred = (annotation - annotation.mean()).fillna(0)
    return np.column_stack([centred / (centred.abs().max() or 1), annotation.isna()])
