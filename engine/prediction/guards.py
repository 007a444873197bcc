"""Noticing new samples that a model would misread: those on another scale, and those of another laboratory."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.expression import ExpressionData
from ..core.scale import SMALL_PANEL, looks_linear
from ..design.duplicates import MIN_GENES, duplicate_groups
from ..errors import InputError
from ..evaluation.study import Study
from ..steps.pairs import even_choice
from ..types import Array
from ..wording import counted, listing
from .matching import Matched, RequiredGenes, SampleValues, lacking_genes, match, named_table
from .summary import LogTransform, StudySummary, filled, padded

_GENES_COMPARED = 2000
_LEVELS = np.linspace(0.025, 0.975, 39)
_MOST_SHIFT = 0.35
"""Published test sets stay well under this shift; see `benchmarks/cohorts.py`."""

_WITNESS_GENES, _COMPONENTS, _WITNESS_SAMPLES = 500, 10, 200
FOREIGN_SAMPLE, _FOREIGN_COHORT = 2.5, 2.0
"""The distance beyond which one sample is of another laboratory, and that for the median of three or more."""
_FOREIGN_AMONG_OTHERS = 3.0
"""Beside samples that are at home, one that is a little far is more likely noisy than foreign."""
_FEWEST_READS = 25
_LEAST_SCATTER = 0.1
"""In the log of a residual. A very uniform study would otherwise refuse its own next batch."""

_FOREIGN = (
    "shifted from the training data gene by gene, as happens in another laboratory or on another platform, in a class "
    "that the model has never seen, or when genes have been centred."
)


def plain_reason(error: InputError) -> str:
    """Its message, without any advice that is for Python alone."""
    return error.reason if isinstance(error, OtherStudyError) else str(error)


class OtherStudyError(InputError):
    """New samples that can be called only after alignment. `reason` is the message without the Python wording."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason} If they come from another study and hold more than one class, pass align=True. If they are few "
            "or of one class, give the classes of some of them as known={sample: class}, or train the method "
            '"gene-pairs", which calls each sample alone.'
        )
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.reason,)


class OneClassError(OtherStudyError):
    """The same, where the samples' own labels rule out aligning them as a mixed cohort."""


@dataclass(frozen=True, eq=False)
class UsualRange:
    """How the values of a training sample are distributed, on some evenly spaced genes.

    Attributes:
        medians: of those `columns`. They stand in for missing values.
        quantiles: those of the usual sample.
        limits, scatter: the furthest that a training sample strays in each of `_measures`, and their SDs.
        rescales: whether the model scales each sample itself, and so bears a moderate change of level or spread.
    """

    columns: Array
    medians: Array
    quantiles: Array
    limits: Array
    scatter: Array
    is_linear: bool
    has_negatives: bool
    rescales: bool

    def off_scale(self, values: Array) -> Array:
        """Whether each sample is far outside the training range."""
        if not (unit := np.ptp(self.quantiles)):
            return np.zeros(len(values), bool)
        distance, spread, _ = np.abs(self._measure(values)) - self.limits[:, None]
        signed = ((values[:, self.columns] < -unit / 100).mean(axis=1) > 0.2) & (not self.has_negatives)
        return (distance > 0.3 + 1.5 / np.sqrt(len(self.columns))) | (spread > np.log(5)) | signed

    def has_moved(self, values: Array, training_size: int) -> bool:
        """Whether there is a smaller change of scale, which shows only in the median of many samples."""
        least = np.array([np.inf, np.log(2), np.inf] if self.rescales else [np.inf, np.log(1.3), 0.12])
        luck = self.scatter * 2 * np.sqrt(1 / len(values) + 1 / training_size) + (self.limits + least) / len(values)
        medians = np.abs(np.median(self._measure(values), axis=1))
        return bool(np.ptp(self.quantiles) and (medians > np.maximum(1.5 * self.scatter + luck, least)).any())

    def difference(self, values: Array) -> str:
        """How samples differ in scale from the training data, to follow "are on another scale"."""
        new = values[:, self.columns]
        if looks_linear(new) == self.is_linear:
            cause = "The log base, multiplier or normalisation may differ."
        else:
            cause = f"They look {'logged or standardised' if self.is_linear else 'linear'}; the training values do not."
        low, high = np.nanquantile(new, _LEVELS[[1, -2]]) if np.isfinite(new).any() else (np.nan, np.nan)
        return f"most lie {_span(low, high)}, against {_span(*self.quantiles[[1, -2]])}. {cause}"

    def _measure(self, values: Array) -> Array:
        return _measures(_quantiles(values[:, self.columns], self.medians), self.quantiles)


def usual_range(X: Array, *, rescales: bool) -> UsualRange:
    usable = np.flatnonzero(np.isnan(X).mean(axis=0) <= 0.5)
    columns = usable[:: -(-len(usable) // _GENES_COMPARED)]
    values = X[:, columns]
    medians = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0)
    quantiles = _quantiles(values, medians)
    measures = _measures(quantiles, usual := np.median(quantiles, axis=0))
    limits, scatter = np.abs(measures).max(axis=1), np.ptp(np.quantile(measures, [0.16, 0.84], axis=1), axis=0) / 2
    signs = looks_linear(values), bool(np.nanmin(values) < 0)
    return UsualRange(columns, medians, usual, limits, scatter, *signs, rescales)


def _quantiles(values: Array, medians: Array) -> Array:
    """Each sample's quantiles. A gap takes its gene's median, since the genes that are lacking may be the dim ones."""
    ordered = np.sort(np.where(np.isnan(values), medians, values))
    return ordered[:, ((values.shape[1] - 1) * _LEVELS).round().astype(int)].astype(float)


def _measures(quantiles: Array, usual: Array) -> Array:
    """Each sample's Kolmogorov-Smirnov distance from the usual one, its relative spread in logs, and its level."""
    unit, places = np.ptp(usual) or 1, np.arange(len(usual))
    margin = unit / 100  # keeps a rounded floor value from counting
    above = np.searchsorted(usual, quantiles - margin) - places
    below = places + 1 - np.searchsorted(usual, quantiles + margin)
    distance = np.maximum(above, below).max(axis=1) / len(usual)
    spread = np.log(np.maximum(np.ptp(quantiles, axis=1) / unit, 1e-9))
    return np.array([distance, spread, (np.median(quantiles, axis=1) - np.median(usual)) / unit])


def _span(low: float, high: float) -> str:
    return f"between {low:.3g} and {high:.3g}" if not 100 <= high < 1e9 else f"between {low:,.0f} and {high:,.0f}"


@dataclass(frozen=True, eq=False)
class Laboratory:
    """What the training laboratory's samples look like, on evenly spaced genes that have nothing to do with the model.

    Biology moves many genes together, along a few components. Another laboratory moves each gene in its own way, which
    those components leave over. So one sample is enough to show it.

    Attributes:
        centres, components: the mean and the leading components of the standardised samples.
        usual, scatter: the median and robust SD of the log of what was left over in held-out samples.
    """

    genes: pd.Index
    symbols: tuple[str, ...]
    transform: LogTransform
    centres: Array
    components: Array
    usual: float
    scatter: float

    def values(self, samples: SampleValues, *, same_platform: bool) -> Array:
        """The samples on these genes, NaN where absent."""
        try:
            values = match(samples, self.genes, self.symbols, same_platform=same_platform).values
        except InputError:
            return np.full((len(named_table(samples)), len(self.genes)), np.nan)
        return np.where(np.isinf(values), np.nan, values)

    def distances(self, values: Array) -> Array:
        """By how many SDs more than usual is left over in each sample; NaN for one with too few of the genes."""
        distances, rows = np.full(len(values), np.nan), np.isfinite(values).sum(axis=1) >= SMALL_PANEL
        if rows.any():
            left_over = _left_over(self.transform.logs(values[rows]), self.centres, self.components)
            distances[rows] = (left_over - self.usual) / self.scatter
            if self.transform.scale == "counts":  # logs would otherwise pass for a very shallow library
                distances[rows & (np.fmax.reduce(values, axis=1) < _FEWEST_READS)] = np.inf
        return distances

    def resemblance(self, values: Array) -> float:
        """The rank correlation of the genes' levels in a cohort with those in training.

        It is NaN with too few of the genes, or where those had no levels to speak of, as with ratios.
        """
        if self.centres.std() < 0.5:
            return np.nan
        return pd.DataFrame(values).median().corr(pd.Series(self.centres), "spearman", min_periods=SMALL_PANEL)


def fit_laboratory(
    study: Study, genes: pd.Index, symbols: tuple[str, ...], transform: LogTransform, *, by_rank: bool
) -> Laboratory | None:
    """None where there are too few genes. Counts use their better-read half, so that depth is no other laboratory."""
    rows = even_choice(np.arange(len(study.X)), study.codes, _WITNESS_SAMPLES)
    X = study.X[rows]
    usable = (np.isnan(X).mean(axis=0) <= 0.2) & (np.fmax.reduce(X) > np.fmin.reduce(X))
    if (reads := transform.reads) is not None:
        usable &= reads >= np.median(reads[reads > 0])
    if usable.sum() < SMALL_PANEL:
        return None
    columns = np.flatnonzero(usable)[np.linspace(0, usable.sum() - 1, min(usable.sum(), _WITNESS_GENES)).astype(int)]
    own = LogTransform("ranks") if by_rank else replace(transform, reads=None if reads is None else reads[columns])
    logs, groups = own.logs(X[:, columns].astype(float)), pd.factorize(study.group_codes[rows])[0]
    held_out = np.concatenate(
        [_left_over(logs[groups % 5 == n], *_components(logs[groups % 5 != n])) for n in np.unique(groups % 5)]
    )
    usual = float(np.median(held_out))
    scatter = max(1.4826 * float(np.median(np.abs(held_out - usual))), _LEAST_SCATTER)
    names = genes[columns], tuple(symbols[column] for column in columns) if symbols else ()
    return Laboratory(*names, own, *_components(logs), usual, scatter)


def _components(logs: Array) -> tuple[Array, Array]:
    """Of the standardised samples: their mean, and no more components than a third of their number."""
    logs = filled(logs)
    standard = (logs - logs.mean(axis=1, keepdims=True)) / (logs.std(axis=1, keepdims=True) + 1e-12)
    deviations = standard - (centres := standard.mean(axis=0))
    vectors = np.linalg.eigh(deviations @ deviations.T)[1][:, ::-1][:, : min(_COMPONENTS, len(logs) // 3)]
    return centres.astype(np.float32), (vectors.T @ deviations).astype(np.float32)


def _left_over(logs: Array, centres: Array, components: Array) -> Array:
    """The log of each sample's median residual, on the genes that it has."""
    measured = ~np.isnan(logs).all(axis=0)
    logs, components = logs[:, measured], components[:, measured].astype(float)
    both = np.stack([logs, np.where(np.isnan(logs), np.nan, centres[measured])])
    both -= np.nanmean(both, axis=2, keepdims=True)
    both /= np.nanstd(both, axis=2, keepdims=True) + 1e-12
    deviations = np.nan_to_num(both[0] - both[1] * centres.std())
    residuals = np.abs(deviations - deviations @ np.linalg.pinv(components, rtol=1e-4) @ components)
    return np.log(np.ma.median(np.ma.masked_array(residuals, np.isnan(logs)), axis=1).filled(1) + 1e-12)


def panel_misfit(summary: StudySummary, values: Array) -> Array:
    """For each sample, the mean square of its deviations that no mix of the classes explains."""
    units = padded(summary.noise)
    return np.square(_without_class_mix(summary.deviations(values) / units, summary.effects / units)).mean(axis=1)


def _without_class_mix(deviations: Array, effects: Array) -> Array:
    return deviations - deviations @ np.linalg.pinv(effects, rtol=1e-3) @ effects


def gene_shift(summary: StudySummary, values: Array) -> float:
    """How far the typical gene has moved in all the samples alike, in padded SDs, beyond what chance explains.

    Whatever a change in the class mix explains is set aside first. The median over genes is blind to the markers of an
    unknown class.
    """
    genes = (np.isnan(values).mean(axis=0) <= 0.5) & (summary.noise > 1e-5)
    if summary.transform.reads is not None and len(genes) >= SMALL_PANEL:
        genes &= summary.transform.reads > 0  # a gene with few reads shows the depth, or nothing
    if len(values) < 2 or genes.sum() < 2 * len(summary.effects):
        return 0.0
    units = padded(summary.noise[genes])
    deviations, effects = summary.deviations(values)[:, genes] / units, summary.effects[:, genes] / units
    deviations = _without_class_mix(deviations, effects)
    variances = np.maximum(deviations.var(axis=0, ddof=1), (summary.noise[genes] / units) ** 2)
    # Genes vary together, so a few samples often stray by several times the mean square of their mean.
    chance = np.median(variances) * (3 / len(values) + 1 / summary.size)
    shift = np.median(np.square(deviations.mean(axis=0))) / 0.455  # the median of χ² on one degree of freedom
    return float(np.sqrt(max(shift - chance * (1 + 4 / np.sqrt(genes.sum())), 0)))


def screen_genes(
    matched: Matched, reasons: Array, genes: pd.Index, needs: tuple[RequiredGenes, ...], *, can_align: bool = True
) -> None:
    """Give each sample that lacks too many genes its entry in `reasons`. It is an error if no sample is left."""
    reasons[:] = np.where(reasons == "", lacking_genes(matched.values, genes, needs), reasons)
    if (reasons == "").any():
        return
    names = matched.names
    several = f"None of the {counted(len(names), 'new sample')} can be called. Take {listing(names[:1])}:"
    text = f"{several if len(names) > 1 else 'The new sample cannot be called.'} {reasons[0]}"
    if not reasons[0].startswith("It lacks"):
        raise InputError(text)
    if not can_align:
        raise InputError(f"{text} Supply those genes, or train on the genes that both studies have.")
    raise OtherStudyError(f"{text} Supply those genes, or align the samples on the genes that they have.")


def screen_values(values: Array, reasons: Array, distances: Array, usual: UsualRange, summary: StudySummary) -> None:
    """The same for samples on another scale or, by their `distances`, of another laboratory.

    One odd sample does not block the rest. Where most are odd, none of the others is to be trusted either.
    """
    values = np.where(np.isinf(values), np.nan, values)
    comparable, sound = summary.transform.comparable(values), reasons == ""
    off = sound & usual.off_scale(comparable)
    if off[sound].all() or usual.has_moved(comparable[sound & ~off], summary.size):
        difference = usual.difference(values[sound])
        raise OtherStudyError(f"The new values are on another scale than the training data: {difference}")
    for row in np.flatnonzero(off):
        reasons[row] = f"Its values are on another scale: {usual.difference(values[[row]])}"
    sound &= ~off
    is_at_home = (distances[sound] <= FOREIGN_SAMPLE).mean() >= 0.75
    foreign = distances > (_FOREIGN_AMONG_OTHERS if is_at_home else FOREIGN_SAMPLE)
    mostly_far = sound.sum() > 2 and (distances[sound] > _FOREIGN_COHORT).mean() > 0.5
    if foreign[sound].all() or mostly_far or gene_shift(summary, values[sound & ~foreign]) > _MOST_SHIFT:
        subject = "The new sample is" if len(values) == 1 else "The new samples are untypical as a whole. They are"
        raise OtherStudyError(f"{subject} {_FOREIGN} The calls would be unreliable.")
    reasons[sound & foreign] = f"It is {_FOREIGN}"


def training_copies(training: SampleValues, new: SampleValues) -> pd.Index:
    """The new samples that are copies of training samples, whatever their names."""
    table, symbols = named_table(training), tuple(training.symbols) if isinstance(training, ExpressionData) else ()
    matched = match(new, table.columns, symbols, same_platform=True)
    both = np.vstack([table.to_numpy()[:, ~matched.absent], matched.values[:, ~matched.absent]])
    if both.shape[1] >= MIN_GENES:
        groups = duplicate_groups(both)
    else:
        groups = pd.util.hash_pandas_object(pd.DataFrame(both, dtype=np.float32), index=False).to_numpy()
    return matched.names[np.isin(groups[len(table) :], groups[: len(table)])]
