"""From a hypothesis, and a study's subjects, batches and covariates, to a linear model that can be fitted."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.annotations import is_numeric
from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .contrasts import Hypothesis, indicators
from .linear_model import LinearModel, membership

_PAIRED_PRECISION, _PAIRED_PRECISION_OR_DROPPED = 0.75, 0.25
"""Subjects are blocks if that keeps this share of the precision: the lower, where the other way is to drop samples."""
_FEWEST_REPEATS = 5
"""From fewer, the correlation comes out too high. Replicates are then pooled, and a stray pair loses its pairing."""


@dataclass(frozen=True, eq=False)
class GeneDesign:
    """The model for one hypothesis.

    Attributes:
        units: a number for each sample, shared by the replicates: those of one subject under the same conditions.
        rows: each sample's row of the model, which pooled samples share; −1 if it is left out.
        own_columns: how many of the model's last columns are the hypothesis's, and not there to be adjusted for.
        subject: the annotation that names the subjects, if any gave several samples.
        is_paired: whether each subject is a block of the model.
        adjusted_for: the batch and covariates that are in the model.
        cautions: what undermines the result.
    """

    model: LinearModel
    units: Array
    rows: Array
    own_columns: int
    subject: str = ""
    is_paired: bool = False
    adjusted_for: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def description(self) -> list[str]:
        name, model, left_out = listing([self.subject]), self.model, int((self.rows < 0).sum())
        replicates, sentences = f"replicates of one subject ({name}) under the same conditions", []
        if is_pooled := _repeats(self.rows[self.rows >= 0]):
            sentences.append(f"The {replicates} are pooled, as they are not independent.")
        if self.is_paired:
            sentences.append(f"Samples are compared within each subject ({name}).")
        if model.groups is not None:
            sentences.append(
                f"The {replicates if self.is_paired else f'samples of one subject ({name})'} are taken as correlated, "
                f"with one correlation of {model.correlation:.2f} for all genes, as limma's duplicateCorrelation "
                "estimates it (Smyth et al. 2005)."
            )
        elif left_out or (self.subject and not self.is_paired and not is_pooled):
            done = f"the test leaves out {counted(left_out, 'sample')}" if left_out else "all are taken as independent"
            sentences.append(f"Too few subjects ({name}) have samples to pair, so {done}.")
        return sentences + [f"The figures are adjusted for {listing(self.adjusted_for, 20)}."] * bool(self.adjusted_for)

    def pooled(self, values: Array, *, total: bool = False) -> Array:
        """Samples' values by the model's rows: a row's mean of those that it has or, for read counts, their total."""
        if len(self.rows) == len(self.model.blocks):
            return values
        members, present = membership(self.rows), np.isfinite(values)
        with np.errstate(invalid="ignore"):
            means = (members @ np.where(present, values, 0)) / (members @ present.astype(float))
        return means * members.sum(axis=1)[:, None] if total else means

    def adjusted(self, logs: Array) -> Array:
        """Samples' logs less the fitted part of the blocks, batch and covariates, like limma's removeBatchEffect."""
        model, rows, kept = self.model, self.rows, self.rows >= 0
        others = np.hstack([membership(model.blocks).toarray().T, model.columns[:, : -self.own_columns]])[rows[kept]]
        own = np.column_stack([np.ones(kept.sum()), model.columns[rows[kept], -self.own_columns :]])
        apart = (others - own @ np.linalg.lstsq(own, others)[0]).round(12)
        adjusted = np.full(logs.shape, np.nan)
        adjusted[kept] = logs[kept] - (others - others.mean(axis=0)) @ np.linalg.pinv(apart, 1e-9) @ filled(logs[kept])
        return adjusted


def filled(logs: Array) -> Array:
    """With each gap as its gene's mean, or zero."""
    if (present := np.isfinite(logs)).all():
        return logs
    return np.where(present, logs, logs.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1))


def gene_design(
    hypothesis: Hypothesis, samples: pd.DataFrame, subject: pd.Series | None, others: pd.DataFrame, replicates: str
) -> GeneDesign:
    """Take in the subject, and then each of the `others` in turn, without any that would make the test impossible.

    Args:
        samples: what `Hypothesis.columns` takes.
        replicates: as in `GeneChoices`, or "technical" to pool them and go on as "auto" does.
    """
    untested, tested = hypothesis.columns(samples)
    columns = np.hstack([untested, tested])
    subjects = np.arange(len(samples)) if subject is None else _numbered(subject)
    units = pd.DataFrame(columns).assign(subject=subjects).pipe(lambda own: own.groupby(list(own), sort=False).ngroup())
    design = GeneDesign(
        LinearModel(columns, tested.shape[1], 0 * subjects), units.to_numpy(), np.arange(len(units)), columns.shape[1]
    )
    if not design.model.ranks[0]:
        raise InputError(f"These samples cannot test {listing([hypothesis.title])}, as a group that it needs is empty.")
    if subject is not None and _repeats(subjects):
        cells = samples.astype("str").agg(" ".join, axis=1).to_numpy(str)
        is_only_unit = _one_cell_a_subject(subjects, cells, hypothesis.contrast) if replicates == "pooled" else None
        design = _by_subject(replace(design, subject=str(subject.name)), subjects, replicates, is_only_unit)
    if _freedom(design.model) < 1:
        raise InputError("Comparing genes needs a class with at least two independent samples.")
    for _, annotation in others.items():
        design = _adjusted_for(design, annotation)
    return design


def _numbered(subject: pd.Series) -> Array:
    """In alphabetical order. A sample with no subject is one of its own."""
    codes = pd.factorize(subject, sort=True)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _repeats(codes: Array) -> int:
    return len(codes) - len(np.unique(codes))


def _by_subject(design: GeneDesign, subjects: Array, replicates: str, kept: Array | None) -> GeneDesign:
    """Compare within subjects where enough allow it. Otherwise a subject's samples are correlated, or some `kept`."""
    whole, groups = design, design.units
    if replicates in ("pooled", "technical") or _repeats(groups) < _FEWEST_REPEATS:
        design, leaders = _with_rows(whole, groups)
        subjects, groups = subjects[leaders], np.arange(len(leaders))
    model = design.model
    paired = replace(model, blocks=subjects, groups=groups if _repeats(groups) else None)
    least = model.precision * (_PAIRED_PRECISION if kept is None else _PAIRED_PRECISION_OR_DROPPED)
    is_precise = paired.ranks[0] == model.ranks[0] and paired.precision >= least
    if replicates != "correlated" and is_precise and _freedom(paired) >= 1:
        return replace(design, model=paired, is_paired=True)
    if kept is None:
        return replace(design, model=replace(model, groups=subjects if _repeats(subjects) >= _FEWEST_REPEATS else None))
    design = _with_rows(whole, pd.factorize(np.where(kept, whole.units, np.nan))[0])[0]
    if not design.model.ranks[0]:
        raise InputError(f"There are too few subjects ({listing([design.subject])}) to compare these classes.")
    return design


def _with_rows(design: GeneDesign, rows: Array) -> tuple[GeneDesign, Array]:
    """The design with samples pooled or left out, and the first sample of each row."""
    leaders = np.unique(rows, return_index=True)[1][int(rows.min() < 0) :]
    model = LinearModel(design.model.columns[leaders], design.model.tested, 0 * leaders)
    return replace(design, model=model, rows=rows), leaders


def _one_cell_a_subject(subjects: Array, cells: Array, contrast: tuple[str, ...]) -> Array:
    """Whether each sample is kept. A subject stays in the smallest group so far, of the contrast if it can."""
    sizes: Counter[str] = Counter()
    chosen = {}
    for subject, own in sorted(
        pd.Series(cells).groupby(subjects, sort=False).unique().items(), key=lambda own: len(own[1])
    ):
        chosen[subject] = min(own, key=lambda name: (name not in contrast, sizes[name], name))
        sizes[chosen[subject]] += 1
    return cells == np.array([chosen[subject] for subject in subjects])


def _freedom(model: LinearModel) -> int:
    """The residual degrees of freedom between groups of correlated samples or, with no groups, between samples."""
    within = 0 if model.groups is None else LinearModel(model.columns, model.tested, model.groups).ranks[1]
    return model.ranks[1] - within


def _adjusted_for(design: GeneDesign, annotation: pd.Series) -> GeneDesign:
    """The design with one more annotation in its model or, where that cannot be, with the reason."""
    name, before = listing([annotation.name]), design.model
    columns, (earlier, own) = design.pooled(_as_columns(annotation)), np.hsplit(before.columns, [-design.own_columns])
    model = replace(before, columns=np.hstack([earlier, columns, own]))
    has_no_terms = not earlier.size and not before.blocks.any() and before.groups is None
    if has_no_terms and not is_numeric(annotation) and np.isin(columns, (0, 1)).all():
        model = replace(before, blocks=(columns @ np.arange(1, columns.shape[1] + 1)).astype(int))  # the same, quicker
    rank, freedom = model.ranks[0], _freedom(model)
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
    """A column for each level but the first, or for the number. Samples with no value form a level of their own."""
    if not is_numeric(annotation):
        names = annotation.astype("str").fillna("")
        order = list(annotation.cat.categories) if annotation.dtype == "category" else sorted(names.unique())
        return indicators(names, order[1:])
    centred = (annotation - annotation.mean()).fillna(0)
    return np.column_stack([centred / (centred.abs().max() or 1), annotation.isna()])
