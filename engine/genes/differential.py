"""Which genes change, under a study's subjects, batches and covariates.

The tests are limma's moderated t and F, with voom for read counts and limma-trend for their logs.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..core.annotations import is_numeric
from ..errors import InputError
from ..steps.logs import Logs
from ..types import Array, Progress, no_progress, part_of
from ..wording import counted, listing
from .contrasts import Hypothesis, indicators
from .linear_model import Fits, LinearModel, Prior, consensus, fit_prior, membership

_PAIRED_PRECISION, _PAIRED_PRECISION_OR_DROPPED = 0.75, 0.25
"""Subjects are blocks if that keeps this share of the precision: the lower, where the other way is to drop samples."""
_FEWEST_REPEATS = 5
"""From fewer, the correlation comes out too high. Replicates are then pooled, and a stray pair loses its pairing."""
_VALUES_AT_ONCE = 250_000
_CORRELATED_VALUES = 2_000_000
"""In a larger study, evenly spaced genes with this many values give the one correlation, to about 0.005."""
_TECHNICAL_CORRELATION, _ABUNDANT_GENES = 0.9, 500
_TRIMMED_FREEDOM = 0.92
"""The share of its degrees of freedom that a variance keeps without its largest term."""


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


class Voom(NamedTuple):
    """How the variance of log counts falls with their mean (Law et al., Genome Biol. 15:R29, 2014).

    Attributes:
        log_counts, root_sds: points of the curve of the square root of the residual SD.
        model: what gives each value's expected count.
    """

    log_counts: Array
    root_sds: Array
    model: LinearModel

    def weights(self, logs: Array, log_millions: Array) -> Array:
        expected = self.model.fitted(filled(logs)) + log_millions
        root_sds = np.interp(expected.T, self.log_counts, self.root_sds).T  # by gene, where neighbours are alike
        return np.square(np.square(np.reciprocal(root_sds, order="C")))


@dataclass(frozen=True, eq=False)
class GeneFit:
    """The fitted models of the `genes`, which are the columns of the data that are expressed.

    Attributes:
        is_trended: whether the `prior` follows the `means`.
        base, preparation: the base and the description of the logs that were fitted.
    """

    hypothesis: Hypothesis
    design: GeneDesign
    voom: Voom | None
    genes: Array
    means: Array
    fits: Fits
    prior: Prior
    is_trended: bool
    base: float | None
    preparation: str

    @property
    def variances(self) -> Array:
        return self.prior.moderated(self.fits.variances, self.fits.freedom)

    @property
    def changes(self) -> Array:
        """Each of the hypothesis's changes in each gene; NaN where the gene's values cannot tell them apart."""
        is_known = self.fits.rank == self.design.model.tested
        return np.where(is_known, self.hypothesis.changes[1] @ self.fits.coefficients, np.nan)

    @property
    def scores(self) -> Array:
        """The same, for their noise. Where one change is tested, this is the moderated t."""
        with np.errstate(all="ignore"):
            return self.changes * np.sqrt(self.fits.precisions[-1] / self.variances)

    def table(self) -> pd.DataFrame:
        """A row for each gene that could be tested, by its column in the data.

        Columns:
            change: that which is tested. Of several, that of the class which `stands_out` from the others' mean.
            low, high, t: for one change, its 95% interval and moderated t.
            F, p, fdr: the moderated F, its p-value, and Benjamini and Hochberg's false discovery rate.
            mean: the mean log.
        """
        fits, variances, changes = self.fits, self.variances, self.changes
        freedom = np.minimum(fits.freedom + self.prior.freedom, fits.freedom.sum())
        largest = np.nan_to_num(np.abs(changes)).argmax(axis=0)
        change = changes[largest, np.arange(len(largest))]
        with np.errstate(all="ignore"):
            ratios, errors = fits.explained / fits.rank / variances, np.sqrt(variances / fits.precisions[-1])
        if self.hypothesis.has_direction:
            distinct, places = np.unique(freedom, return_inverse=True)
            margin = special.stdtrit(distinct, 0.975)[places] * errors
            more = {"low": change - margin, "high": change + margin, "t": np.sign(change) * np.sqrt(ratios)}
        else:
            more = {"stands_out": np.where(np.isnan(change), "", np.array(self.hypothesis.changes[0])[largest])}
        columns = {"change": change, **more, "F": ratios, "p": special.fdtrc(fits.rank, freedom, ratios)}
        table = pd.DataFrame(columns, self.genes).dropna(subset="p")
        return table.assign(fdr=false_discovery_rates(table["p"].to_numpy()), mean=pd.Series(self.means, self.genes))

    def effects(self, logs: Logs, places: Array, progress: Progress = no_progress) -> Array:
        """The `LinearModel.effects` of those `genes` at these places, each in a row and in units of its SD.

        The SD must be the same for any rotation, so it is from all the effects. The largest is left out, lest a gene
        that changes seem noisy (Giner and Smyth, F1000Research 5:2605, 2016).
        """
        model, count = self.design.model, sum(self.design.model.ranks)
        shares, widths = special.roots_sh_legendre(128)
        usual_largest = count * shares ** (count - 1) * special.chdtri(1, 1 - shares) @ widths
        effects, done = np.empty((len(places), count), np.float32), 0
        for values, weights in _chunks(logs, self.design, self.voom, self.genes[places], progress):
            own, rows = model.effects(filled(values), weights), slice(done, done := done + values.shape[1])
            squares, prior = np.square(own), Prior(self.prior.variances[places[rows]], self.prior.freedom)
            variances = (squares.sum(axis=0) - squares.max(axis=0)) / (count - usual_largest)
            effects[rows] = (
                own / np.sqrt(np.maximum(prior.moderated(variances, _TRIMMED_FREEDOM * (count - 1)), 1e-30))
            ).T
        return effects


def fit_genes(
    logs: Logs, hypothesis: Hypothesis, design: GeneDesign, *, is_trended: bool, progress: Progress = no_progress
) -> GeneFit:
    """For correlated counts, the weights and the correlation are each estimated twice, as limma's guide advises."""
    if not logs.genes.size:
        raise InputError("No gene has a value that can be logged. Choose another kind of values.")
    is_correlated, is_counted = design.model.groups is not None, logs.library_sizes is not None
    voom, rounds = None, 1 + (is_correlated and is_counted)
    for turn in range(rounds):
        if is_counted:
            voom = _fit_voom(logs, design, part_of(progress, turn, rounds + 1))
        if is_correlated:
            genes = logs.genes[:: -(-len(logs.genes) * len(design.units) // _CORRELATED_VALUES)]
            design = replace(design, model=replace(design.model, correlation=_correlation(logs, design, voom, genes)))
    fits, means = _fit(logs, design, voom, part_of(progress, rounds, rounds + 1) if is_counted else progress)
    is_trended = is_trended and not is_counted
    prior = fit_prior(fits, means if is_trended else None)
    return GeneFit(hypothesis, design, voom, logs.genes, means, fits, prior, is_trended, logs.base, logs.description)


def are_technical_replicates(logs: Logs, design: GeneDesign) -> bool:
    """Whether the replicates of a subject agree almost perfectly on the abundant genes, as runs of one library do.

    On rare genes such runs hardly agree at all. One correlation for all genes would then make the abundant ones look
    replicated many times over, and give false discoveries.
    """
    if len(set(design.units)) == len(design.model.blocks) or not logs.genes.size:
        return False
    some = logs.genes[:: -(-len(logs.genes) // (4 * _ABUNDANT_GENES))]
    abundant = np.sort(some[np.argsort(-filled(logs.of(some)).mean(axis=0))[: -(-len(some) // 4)]])
    by_unit = replace(design, model=replace(design.model, groups=design.units))
    return _correlation(logs, by_unit, None, abundant) >= _TECHNICAL_CORRELATION


def false_discovery_rates(p_values: Array) -> Array:
    from scipy.stats import false_discovery_control  # slow to import

    return false_discovery_control(p_values) if p_values.size else p_values


def _chunks(
    logs: Logs, design: GeneDesign, voom: Voom | None, genes: Array, progress: Progress = no_progress
) -> Iterator[tuple[Array, Array | None]]:
    """The logs that are fitted and their weights, some genes at a time."""
    parts = np.array_split(genes, -(-len(genes) // max(_VALUES_AT_ONCE // len(design.units), 1)))
    for done, own in enumerate(parts, 1):
        if logs.library_sizes is None:
            yield design.pooled(logs.of(own)), None
        else:
            millions = _log_millions(logs.library_sizes, design)
            values = np.log2(design.pooled(logs.reads(own), total=True) + 0.5) - millions
            yield values, voom.weights(values, millions) if voom else None
        progress(done / len(parts))


def _log_millions(library_sizes: Array, design: GeneDesign) -> Array:
    return np.log2((design.pooled(library_sizes[:, None], total=True) + 1) / 1e6)


def _fit(logs: Logs, design: GeneDesign, voom: Voom | None, progress: Progress) -> tuple[Fits, Array]:
    """The fits, and the mean log of each gene."""
    chunks = _chunks(logs, design, voom, logs.genes, progress)
    fits, means = zip(*((design.model.fit(*chunk), filled(chunk[0]).mean(axis=0)) for chunk in chunks), strict=True)
    return Fits(*(np.concatenate(own, axis=-1) for own in zip(*fits, strict=True))), np.concatenate(means)


def _correlation(logs: Logs, design: GeneDesign, voom: Voom | None, genes: Array) -> float:
    return consensus(np.concatenate([design.model.correlations(*own) for own in _chunks(logs, design, voom, genes)]))


def _fit_voom(logs: Logs, design: GeneDesign, progress: Progress) -> Voom | None:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    fits, means = _fit(logs, design, None, progress)
    if logs.library_sizes is None or len(set(means[known := fits.freedom > 0])) < 3:
        return None
    log_counts = means[known] + _log_millions(logs.library_sizes, design).mean()
    curve = lowess(fits.variances[known] ** 0.25, log_counts, frac=0.5, delta=np.ptp(log_counts) / 100)
    places, heights = curve[np.unique(curve[:, 0], return_index=True)[1]].T
    corners = np.r_[True, np.abs(np.diff(np.diff(heights) / np.diff(places))) > 1e-7, True]  # the rest are on lines
    return Voom(places[corners], np.maximum(heights[corners], 1e-3), design.model)
