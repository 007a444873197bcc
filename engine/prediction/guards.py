"""Noticing new samples that a model would misread: those on another scale, and those of another laboratory."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.expression import ExpressionData
from ..core.scale import looks_linear
from ..design.duplicates import MIN_GENES, duplicate_groups
from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .matching import Matched, RequiredGenes, Samples, lacking_genes, match, named_table
from .reference import SMALL_PANEL, Reference, padded, summarise

_GENES_COMPARED = 2000
_LEVELS = np.linspace(0.025, 0.975, 39)
_MOST_SHIFT = 0.35
"""Published test sets stay well under this shift; see `benchmarks/cohorts.py`."""


def plain_reason(error: InputError) -> str:
    """Its message, without any advice that is for Python alone."""
    return error.reason if isinstance(error, OtherStudyError) else str(error)


class OtherStudyError(InputError):
    """New samples that can be called only after alignment. `reason` is the message without the Python wording."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason} If they come from another study and hold more than one class, pass align=True. If they are few "
            "or of one class, give the classes of some of them as known={sample: class}."
        )
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.reason,)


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


def check_shift(reference: Reference, values: Array) -> None:
    if gene_shift(reference, values) > _MOST_SHIFT:
        raise OtherStudyError(
            "The new samples are all shifted from the training data gene by gene, as happens in another "
            "laboratory, on another platform, or when genes have been centred. The calls would be unreliable."
        )


def gene_shift(reference: Reference, values: Array) -> float:
    """How far the typical gene has moved in all the samples alike, in padded SDs, beyond what chance explains.

    Whatever a change in the class mix explains is set aside first. The median over genes is blind to the markers of an
    unknown class.
    """
    genes = (np.isnan(values).mean(axis=0) <= 0.5) & (reference.noise > 1e-5)
    if reference.scale.reads is not None and len(genes) >= SMALL_PANEL:
        genes &= reference.scale.reads > 0  # a gene with few reads shows the depth, or nothing
    if len(values) < 2 or genes.sum() < 2 * len(reference.effects):
        return 0.0
    units = padded(reference.noise[genes])
    deviations, effects = reference.deviations(values)[:, genes] / units, reference.effects[:, genes] / units
    deviations -= deviations @ np.linalg.pinv(effects, rtol=1e-3) @ effects
    variances = np.maximum(deviations.var(axis=0, ddof=1), (reference.noise[genes] / units) ** 2)
    # Genes vary together, so a few samples often stray by several times the mean square of their mean.
    chance = np.median(variances) * (3 / len(values) + 1 / reference.size)
    shift = np.median(np.square(deviations.mean(axis=0))) / 0.455  # the median of χ² on one degree of freedom
    return float(np.sqrt(max(shift - chance * (1 + 4 / np.sqrt(genes.sum())), 0)))


def screen(
    matched: Matched,
    reasons: Array,
    genes: pd.Index,
    needs: tuple[RequiredGenes, ...],
    usual: UsualRange,
    reference: Reference,
) -> Array:
    """The samples that can be called as they are. Each of the others gets its entry in `reasons`."""
    values = np.where(np.isinf(matched.values), np.nan, matched.values)
    reasons[:] = np.where(reasons == "", lacking_genes(values, genes, needs), reasons)
    if (reasons != "").all():
        _refuse_all(matched.names, reasons)
    even, sound = reference.scale.at_usual_depth(values), reasons == ""
    off = sound & usual.off_scale(even)
    if off[sound].all() or usual.has_moved(even[sound & ~off], reference.size):
        difference = usual.difference(values[sound])
        raise OtherStudyError(f"The new values are on another scale than the training data: {difference}")
    for row in np.flatnonzero(off):
        reasons[row] = f"Its values are on another scale: {usual.difference(values[[row]])}"
    check_shift(reference, values[sound & ~off])
    return values[sound & ~off]


def _refuse_all(names: pd.Index, reasons: Array) -> NoReturn:
    opening = (
        "The new sample cannot be called."
        if len(names) == 1
        else (f"None of the {counted(len(names), 'new sample')} can be called. Take {listing(names[:1])}:")
    )
    if not reasons[0].startswith("It lacks"):
        raise InputError(f"{opening} {reasons[0]}")
    raise OtherStudyError(
        f"{opening} {reasons[0]} Supply those genes, or align the samples on the genes that they have."
    )


def training_copies(training: Samples, new: Samples) -> pd.Index:
    """The new samples that are copies of training samples, whatever their names."""
    both = np.vstack(_on_shared_genes(training, new))
    if both.shape[1] >= MIN_GENES:
        groups = duplicate_groups(both)
    else:
        groups = pd.util.hash_pandas_object(pd.DataFrame(both, dtype=np.float32), index=False).to_numpy()
    names = named_table(new).index
    return names[np.isin(groups[-len(names) :], groups[: -len(names)])]


def check_shift_in_all_genes(training: Samples, labels: ArrayLike, scale: str, new: Samples) -> None:
    """For a signature. In its few genes, another laboratory's shift can pass for a change in the class mix."""
    own, values = _on_shared_genes(training, new)
    if own.shape[1] >= SMALL_PANEL:
        check_shift(summarise(own, np.asarray(labels, str), scale), np.where(np.isinf(values), np.nan, values))


def _on_shared_genes(training: Samples, new: Samples) -> tuple[Array, Array]:
    table, symbols = named_table(training), tuple(training.symbols) if isinstance(training, ExpressionData) else ()
    matched = match(new, table.columns, symbols, same_platform=True)
    return table.to_numpy()[:, ~matched.absent], matched.values[:, ~matched.absent]
