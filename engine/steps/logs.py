"""Any values as logs that can be compared between samples, whatever their depth or brightness.

Reads, however they are written down, are turned back into counts where that matters. Other values are left as they
are, unless the classes differ in nearly all genes the same way, which is brightness and not biology.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin

from ..cache import cached_property
from ..core.scale import SMALL_PANEL, is_standardised, sorted_subsample, total_reads, value_scale
from ..errors import check_choice
from ..estimator import Transformer
from ..types import Array
from .counts import MIN_READS, effective_sizes, expressed_genes, smallest_class

Normalise = Literal["auto", "quantile", "none"]
NORMALISATIONS = get_args(Normalise)

_ONE_WAY = 0.75  # of the genes; a gap that moves fewer one way is under 0.7 of the noise in a gene's difference
_BRIGHTNESS_GAP = 0.5  # log2; normalised studies stay under 0.3
_GENES_A_BAND, _MOST_BANDS = 40, 20
_FAR_APART = 3.5  # times the median gap between classes, which 2% of the genes pass by chance
_GENES_JUDGED = 2000
_SPAN_OF_READS = 7  # log2, from no read to the most; arrays that were clipped and then scaled span less


@dataclass(frozen=True)
class Reads:
    """How sequencing reads were written down: as CPM, TPM or scaled counts, logged or not.

    Attributes:
        base: that of the logs, or 0 if the values are not logged.
        are_whole: whether undoing the log gives the counts themselves.
    """

    base: float = 0
    are_whole: bool = False

    @classmethod
    def of(cls, values: Array, scale: str) -> Self | None:
        """None if the values show no sign of reads. The sign is genes that have none in some samples only."""
        some = _some_genes(values)
        if values.shape[1] < SMALL_PANEL or not some.size:
            return None
        for base in (2, math.e, 10) if scale == "log" and np.nanmax(some) < 30 else ():
            counts = cls(base).unlogged(some)
            few = counts[(counts > 0.5) & (counts < 20)]
            if few.size >= 20 and np.mean(np.abs(few - np.rint(few)) < 0.05) > 0.5:
                return cls(base, are_whole=True)
        lowest = np.fmin.reduce(some, axis=1, keepdims=True)
        has_none = (some == lowest) & (lowest == 0 if scale == "linear" else lowest <= 0)
        if has_none.sum() < max(0.01 * some.size, 2 * len(some)) or (scale == "linear" and (some < 0).any()):
            return None
        if scale == "linear":
            return cls()
        return cls(2) if np.nanmax(some) - np.nanmin(some) > _SPAN_OF_READS and not is_standardised(values) else None

    def unlogged(self, values: Array) -> Array:
        if not self.base:
            return np.maximum(values, 0)
        linear = np.exp(np.minimum(values * math.log(self.base), 60))
        return linear - np.fmin(np.fmin.reduce(linear, axis=1, keepdims=True), 1)

    def counts(self, values: Array) -> Array:
        """Each sample's least values are those of single reads, which gives back its depth."""
        counts = self.unlogged(values)
        for sample in counts:
            if not self.are_whole and (seen := sample[sample > 0]).size:
                sample /= np.partition(seen, len(seen) // 100)[len(seen) // 100]
        return np.rint(counts, out=counts) if self.are_whole else counts


def _some_genes(values: Array) -> Array:
    """Evenly spaced genes, without those that have one value throughout."""
    some = values[:, :: -(-values.shape[1] // _GENES_JUDGED)]
    return some[:, _varies(some)]


def _varies(values: Array) -> Array:
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def positive_logs(values: Array) -> Array:
    """Log2, with a gap for each value that has none."""
    return np.log2(np.where(values > 0, values, np.nan).astype(values.dtype, copy=False))


def brightness_gap(logs: Array, labels: ArrayLike | None, one_way: float = _ONE_WAY) -> bool:
    """Whether one class is brighter than another: in the share `one_way` of the genes, or by much in a typical one.

    Without labels each sample is set against the others. Genes that rest on a floor cannot show their brightness.
    """
    some = _some_genes(logs)
    some = some[:, np.mean(some > np.nanmin(some, initial=np.inf), axis=0) >= 0.8]
    if some.shape[1] < SMALL_PANEL:
        return False
    means = pd.DataFrame(some).groupby(np.arange(len(some)) if labels is None else np.asarray(labels)).mean()
    levels = (means - means.mean()).median(axis=1)
    gaps = (means.loc[levels.idxmax()] - means.loc[levels.idxmin()]).dropna()
    return bool((gaps > 0).mean() > one_way or gaps.median() > _BRIGHTNESS_GAP)


def above_background(logs: Array, labels: ArrayLike) -> Array:
    """Whether each gene is bright enough to show half of the classes' gap in brightness, if that gap is wide.

    The others are mostly background in the dimmer class, and normalising them would only blow up its noise.
    """
    means = pd.DataFrame(logs, copy=False).groupby(np.asarray(labels)).mean()
    levels, order = means.mean(axis=1), means.mean().dropna().sort_values().index
    gaps = (means.loc[levels.idxmax()] - means.loc[levels.idxmin()])[order]
    gaps = gaps.rolling(max(_GENES_A_BAND, len(gaps) // _MOST_BANDS), center=True, min_periods=1).median()
    is_clear = (gaps > gaps.iloc[-1] / 2).reindex(means.columns, fill_value=False).to_numpy()
    return is_clear | (not gaps.iloc[-1] > _BRIGHTNESS_GAP or is_clear.sum() < SMALL_PANEL)


class Normaliser(OneToOneFeatureMixin, Transformer):
    """Give each sample's logs the mean training distribution (Bolstad et al., Bioinformatics 19:185, 2003).

    That undoes brightness and background alike. Gaps stay gaps.

    Args:
        quantiles: do only that. Otherwise the genes that differ most between the training classes have no say, as
            their rise would push all others down, and each sample is then shifted by its median difference.

    Attributes:
        reference_: the mean of each gene that has a say, and NaN for the others.
        distribution_: the quantiles that those genes are given.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    _allows_missing = True

    def __init__(self, *, quantiles: bool = False) -> None:
        self.quantiles = quantiles

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        logs = self._check_samples(X, fitting=True)
        self._learn(logs, np.ones(logs.shape[1], bool))
        if y is not None and not self.quantiles:
            means = pd.DataFrame(self._normalised(logs), copy=False).groupby(np.asarray(y)).mean()
            gaps = (means.max() - means.min()).to_numpy()
            self._learn(logs, gaps <= _FAR_APART * np.nanmedian(gaps))
        return self

    def _learn(self, logs: Array, has_say: Array) -> None:
        self.reference_ = pd.DataFrame(logs, copy=False).mean().where(has_say).to_numpy(float)
        present = (np.sort(sample[has_say & ~np.isnan(sample)]) for sample in logs)
        places = np.linspace(0, 1, has_say.sum())
        self.distribution_ = np.mean([_at(places, own).astype(logs.dtype) for own in present if own.size], axis=0)

    def transform(self, X: ArrayLike) -> Array:
        return self._normalised(self._check_samples(X))

    def _normalised(self, logs: Array) -> Array:
        logs = logs.copy()
        for sample in logs:
            if len(genes := np.flatnonzero(~np.isnan(sample + self.reference_))) > 1:
                levels, ties = np.unique(sample[genes], return_counts=True)
                targets = _at((np.cumsum(ties) - (ties + 1) / 2) / (len(genes) - 1), self.distribution_)
                sample += np.interp(sample, levels, targets - levels)
                if not self.quantiles:
                    self._shift(sample, genes)
        return logs

    def _shift(self, sample: Array, genes: Array) -> None:
        """In bands of intensity, since a background weighs on the dim genes."""
        count = int(np.clip(len(genes) // _GENES_A_BAND, 1, _MOST_BANDS))
        bands = genes[np.argsort(self.reference_[genes])][len(genes) % count :].reshape(count, -1)
        shifts = np.median(sample[bands] - self.reference_[bands], axis=1)
        levels = np.maximum.accumulate(self.reference_[bands[:, bands.shape[1] // 2]] + shifts)
        sample -= np.interp(sample, levels, shifts)


def _at(shares: Array, ordered: Array) -> Array:
    return np.interp(shares, np.linspace(0, 1, len(ordered)), ordered)


@dataclass(frozen=True, eq=False)
class Logs:
    """Samples on the scale on which their genes are compared.

    Attributes:
        matrix: samples × all genes: read counts if there are `library_sizes`, and otherwise the logs.
        genes: the columns that are expressed.
        description: what was done to the values, for a paper's methods.
        base: 2, or None where the base of the logs is not known and so no fold change is.
        from_reads: whether the values come from sequencing, so that their variance follows their mean.
        library_sizes: each sample's effective number of reads.
    """

    matrix: Array
    genes: Array
    description: str
    unit: str
    base: float | None = 2
    from_reads: bool = False
    library_sizes: Array | None = None

    def reads(self, columns: Array) -> Array:
        """The counts of some genes. An empty library has measured none."""
        counts = self.matrix[:, columns].astype(float, copy=False)
        return counts if self.library_sizes is None else np.where(self.library_sizes[:, None] > 1, counts, np.nan)

    def of(self, columns: Array) -> Array:
        """The logs of some genes."""
        if self.library_sizes is None:
            return self.reads(columns)
        return np.log2((self.reads(columns) + 0.5) * (1e6 / (self.library_sizes + 1))[:, None])

    @cached_property
    def values(self) -> Array:
        """The logs of the expressed genes, in single precision."""
        logs = np.empty((len(self.matrix), len(self.genes)), np.float32)
        for start in range(0, len(self.genes), _GENES_JUDGED):
            logs[:, start : start + _GENES_JUDGED] = self.of(self.genes[start : start + _GENES_JUDGED])
        return logs


def comparable_logs(
    values: Array,
    labels: ArrayLike | None = None,
    *,
    scale: str = "auto",
    normalise: str = "auto",
    base: float | None = 2,
) -> Logs:
    """The expressed genes of samples × genes, logged and normalised as far as they need it.

    Args:
        labels: the classes. A gene is expressed if it is seen in as many samples as the smallest class has; without
            labels, in a fifth of the samples.
        normalise: "none" takes any values but counts as they are, with all their genes.
        base: that of values which are logs already, or None if it is not known.
    """
    check_choice("normalise", normalise, NORMALISATIONS)
    is_ct, scale = scale == "ct", value_scale(values, scale)
    fewest = max(len(values) // 5, 2) if labels is None else smallest_class(labels)
    if scale == "counts":
        return _counted(values, fewest)
    reads = None if normalise == "none" or is_ct or base is None else Reads.of(values, scale)
    if reads and normalise == "auto" and (reads.are_whole or scale == "linear"):
        origin = "logged read counts, and were turned back into counts"
        if not reads.are_whole:
            origin = "scaled read counts, and were turned back into counts by each sample's smallest values"
        logs = _counted(reads.counts(values), fewest)
        return replace(logs, description=f"The values are {origin}. {logs.description}")
    if normalise == "none":
        genes = np.arange(values.shape[1])
    else:
        genes = _expressed(reads.counts(values), labels, fewest) if reads else np.flatnonzero(_varies(values))
    if scale == "linear":
        logs = _logged(values, genes)
    else:
        logs = _as_log2(-values if is_ct else values, genes, base, is_ct=is_ct)
    if len(logs.genes) < values.shape[1]:
        kept = f"The {len(logs.genes):,} genes that {'are expressed' if reads else 'vary'} are tested."
        logs = replace(logs, description=f"{logs.description} {kept}")
    return _normalised(replace(logs, from_reads=bool(reads)), labels, normalise)


def _counted(counts: Array, fewest: int) -> Logs:
    genes = np.flatnonzero(expressed_genes(counts, fewest=fewest))
    description = (
        f"The {len(genes):,} genes with about {MIN_READS} reads in enough samples (edgeR's filterByExpr; Chen et "
        "al. 2016) are taken as log2 counts per million, normalised by TMM (Robinson and Oshlack 2010)."
    )
    sizes = effective_sizes(counts, genes)
    return Logs(counts, genes, description, "log2 counts per million", from_reads=True, library_sizes=sizes)


def _expressed(counts: Array, labels: ArrayLike | None, fewest: int) -> Array:
    """The genes that even the shallowest class can measure, since the log of a few reads depends on the depth."""
    sizes = pd.Series(total_reads(counts))
    depth = sizes.median() if labels is None else sizes.groupby(np.asarray(labels)).median().min()
    return np.flatnonzero(expressed_genes(counts, fewest=fewest, depth=depth))


def _logged(values: Array, genes: Array) -> Logs:
    """Intensities are left as they are unless some have no log. Then genes that never pass 1 are not tested."""
    unlogged = np.count_nonzero(values <= 0, axis=0)[genes].sum() / max(len(values) * len(genes), 1)
    are_ratios = unlogged < 0.05 and np.median(sorted_subsample(values)) < 2
    if unlogged and not are_ratios:
        description = "The values are logged to base 2, after raising any below 1 to 1."
        logs, genes = np.maximum(values, 1), genes[np.fmax.reduce(values, axis=0)[genes] > 1]
    else:
        logs, description = values, "The values are logged to base 2."
    return Logs(positive_logs(logs), genes, description, "log2 of the value")


def _as_log2(logs: Array, genes: Array, base: float | None, *, is_ct: bool) -> Logs:
    if is_ct:
        return Logs(logs, genes, "The Ct values are negated, so that one unit more is twice the expression.", "−Ct")
    if base is None:
        return Logs(logs, genes, "The values are not logs of a known base, so they give no fold change.", "Value", None)
    if base == 2:
        return Logs(logs, genes, "The values are taken as logs to base 2.", "log2 value")
    kind = "natural logs" if base == math.e else f"logs to base {base:g}"
    return Logs(logs * math.log2(base), genes, f"The values are {kind}, and are converted to base 2.", "log2 value")


def _normalised(logs: Logs, labels: ArrayLike | None, normalise: str) -> Logs:
    if normalise == "none" or not logs.genes.size:
        return logs
    if normalise == "quantile":
        how = "The samples are quantile-normalised."
    elif brightness_gap(logs.matrix[:, logs.genes[:: -(-len(logs.genes) // _GENES_JUDGED)]], labels):
        how = (
            f"The {'samples' if labels is None else 'classes'} differ in overall level, so the samples are "
            "quantile-normalised, on the genes that change least."
        )
    else:
        return logs
    step: Any = Normaliser(quantiles=normalise == "quantile").set_output(transform="default")
    matrix = logs.matrix.copy()
    matrix[:, logs.genes] = step.fit_transform(matrix[:, logs.genes], labels)
    return replace(logs, matrix=matrix, description=f"{logs.description} {how}")


def one_way_warning(changes: ArrayLike) -> str:
    """A warning if nearly all of many significant genes change in one direction; otherwise empty text."""
    signs = np.sign(np.asarray(changes, float))
    up, down = int((signs > 0).sum()), int((signs < 0).sum())
    if up + down < SMALL_PANEL or min(up, down) > 0.05 * (up + down):
        return ""
    return (
        f"Nearly all the changes go one way: {max(up, down):,} of {up + down:,} genes are "
        f"{'higher' if up > down else 'lower'}. That is often a difference in brightness or depth. Check the kind of "
        "values on the Data page, or try quantile normalisation there."
    )
