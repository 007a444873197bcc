"""From values as read to values fit for a classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc

from ..core.scale import SMALL_PANEL, sorted_subsample, total_reads, value_scale
from ..errors import InputError, check_choice
from ..estimator import Transformer
from ..types import Array
from .counts import LogCPM
from .logs import NORMALISATIONS, Normaliser, Reads, above_background, brightness_gap, positive_logs

_LEARNABLE_GAP = 2 / 3  # of the genes one way: a classifier adds up a gap that no single gene shows
_LARGE = 2_000_000  # values; for each as many more, TMM and the medians are judged on fewer of them


class Preprocessor(Transformer):
    """Fill in missing values and, if `standardise`, log and scale.

    Read counts always become log counts per million of the expressed genes, since they mean nothing as given. So do
    logged counts, and CPM or TPM whose classes differ in depth. Other values are normalised if the classes differ in
    brightness, and then lose the genes that are mostly background. Genes mostly missing in training are dropped, and
    other gaps take the gene's training median.
    Standardising then

    1. logs intensities, after adding an offset that damps the noise of the dimmest;
    2. evens out the samples' means and SDs, except for the share of each that the training labels clearly explain, so
       that a class which differs in most genes keeps its difference. Counts skip this: they are normalised already,
       and what is left of such differences is sequencing depth;
    3. centres each gene and divides it by its SD plus the median SD, which stops near-constant genes from being
       blown up.

    Args:
        normalise: "quantile" gives arrays one distribution. With "none", only plain counts are normalised.

    Attributes:
        scale_: what the training values were taken for.
        reads_: how they are turned back into counts, if they are.
        normaliser_: the step that removes the samples' brightness, if there is one.
        log_cpm_: for counts, the step that normalises them. It thins the libraries if the classes differ in depth.
        genes_: the input columns that are kept.
        offset_: what is added before the log, or None where no log is taken.
        removed_shares_: how much of the samples' differences in mean and in SD is removed, each from 0 to 1.
    """

    _dtype = np.float32
    _allows_missing = True

    def __init__(self, *, standardise: bool = True, scale: str = "auto", normalise: str = "auto") -> None:
        self.standardise = standardise
        self.scale = scale
        self.normalise = normalise

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **_: Any) -> Array:
        values = self._check_samples(X, fitting=True)
        check_choice("normalise", self.normalise, NORMALISATIONS)
        if y is not None and (y := np.asarray(y)).size != len(values):
            raise InputError(f"There are {len(values)} samples but {np.size(y)} labels.")
        self.scale_ = value_scale(values, self.scale)
        self.reads_ = self._reads(values, y)
        self.log_cpm_: LogCPM | None = None
        stride = 1 if self.normalise == "none" else int(np.clip(values.size // _LARGE, 1, values.shape[1] // 4000 + 1))
        if self.scale_ == "counts" or self.reads_:
            values = self._counts(values)
            self.log_cpm_ = LogCPM(pooled=True, depth=_common_depth(values, y), stride=stride)
            values = np.asarray(self.log_cpm_.fit_transform(values, y))
        medians, present = _medians(values, stride)
        is_measured, self.normaliser_ = present >= len(values) / 2, self._normaliser(values, y)
        if self.normaliser_ and y is not None:
            is_measured &= above_background(positive_logs(values) if self._is_linear else values, y)
        self.measured_ = np.flatnonzero(is_measured)
        if not self.measured_.size:
            raise InputError("Every gene is missing in most of the training samples.")
        self.genes_ = self.log_cpm_.genes_[self.measured_] if self.log_cpm_ else self.measured_
        self.medians_ = medians[self.measured_]
        self.offset_ = log_offset(values) if self._is_linear and self.standardise else None
        values = self._logs(values, y, fitting=True)
        if not self.standardise:
            return values
        levels, log_sds = _centre_samples(values)
        self.log_sd_ = np.median(log_sds)
        labels = None if self.normaliser_ else y
        self.removed_shares_ = _unexplained(levels, labels), _unexplained(log_sds, labels)
        if len(self.genes_) < SMALL_PANEL or self.log_cpm_:
            self.removed_shares_ = 0.0, 0.0
        self._equalise_samples(values, levels, log_sds)
        self.centres_ = values.mean(axis=0)
        values -= self.centres_
        deviations = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        self.spreads_ = deviations + max(np.median(deviations), deviations.mean() / 10, 1e-20)
        values /= self.spreads_
        return values

    def transform(self, X: ArrayLike) -> Array:
        values = self._check_samples(X)
        values = self._logs(np.asarray(self.log_cpm_.transform(self._counts(values))) if self.log_cpm_ else values)
        if self.standardise:
            self._equalise_samples(values, *_centre_samples(values))
            values -= self.centres_
            values /= self.spreads_
        return values

    @property
    def _is_linear(self) -> bool:
        return self.scale_ == "linear" and not self.log_cpm_

    def _reads(self, values: Array, y: ArrayLike | None) -> Reads | None:
        if self.normalise != "auto" or self.scale_ == "counts" or not (reads := Reads.of(values, self.scale_)):
            return None
        return reads if reads.are_whole or _common_depth(reads.counts(values), y) else None

    def _counts(self, values: Array) -> Array:
        """An empty library has measured nothing, so its genes are missing."""
        counts = self.reads_.counts(values) if self.reads_ else values
        if self.normalise != "none" and (is_empty := np.fmax.reduce(counts, axis=1) == 0).any():
            return np.where(is_empty[:, None], np.float32("nan"), counts)
        return counts

    def _logs(self, values: Array, y: ArrayLike | None = None, *, fitting: bool = False) -> Array:
        """Filled in and normalised. Linear values are logged only if they are to be standardised."""
        if len(self.measured_) < values.shape[1]:
            values = values.take(self.measured_, axis=1)
        elif not self.log_cpm_:
            values = values.copy()
        if np.isnan(values.sum()):
            np.copyto(values, self.medians_, where=np.isnan(values))
        if step := self.normaliser_:
            logs = positive_logs(values) if self._is_linear else values
            logs = np.asarray((step.fit(logs, y) if fitting else step).transform(logs))
            values = np.where(values > 0, np.exp2(logs), values) if self._is_linear else logs
        if self.offset_ is not None:
            np.maximum(values, 0, out=values)
            values += self.offset_
            np.log2(values, out=values)
        return values

    def _normaliser(self, values: Array, y: ArrayLike | None) -> Normaliser | None:
        if self.normalise == "none" or self.log_cpm_:
            return None
        if self.normalise == "quantile":
            return Normaliser(quantiles=True)
        if y is None or values.shape[1] < SMALL_PANEL:
            return None
        some = values[:, :: -(-values.shape[1] // 500)]
        some = positive_logs(some) if self._is_linear else some
        if not self.standardise:
            return Normaliser() if brightness_gap(some, y) else None
        levels = pd.DataFrame(some).mean(axis=1).fillna(0).to_numpy()
        is_kept = _unexplained(levels, y) < 1  # any other difference in the samples' means is evened out
        return Normaliser() if is_kept and brightness_gap(some, y, _LEARNABLE_GAP) else None

    def _equalise_samples(self, centred: Array, levels: Array, log_sds: Array) -> None:
        centred *= np.exp(self.removed_shares_[1] * (self.log_sd_ - log_sds))[:, None]
        centred += (1 - self.removed_shares_[0]) * levels[:, None]


def _medians(values: Array, stride: int) -> tuple[Array, Array]:
    """Each gene's median and its count of values present. One sort is many times quicker than `nanmedian`."""
    if stride > 1 and not np.isnan(values.sum()):
        return _medians(values[::stride], 1)[0], np.full(values.shape[1], len(values))
    ordered = values.T.copy()
    ordered.sort(axis=1)
    present = np.full(len(ordered), len(values))
    gaps = np.isnan(ordered[:, -1])
    present[gaps] -= np.isnan(ordered[gaps]).sum(axis=1)
    genes = np.arange(len(ordered))
    return (ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2, present


def log_offset(values: Array) -> float:
    """The lower quartile of the positive values, not counting those that were clipped to a floor."""
    sample = sorted_subsample(values)
    if not sample.size or sample[-1] <= 0:
        raise InputError("The values were declared linear, but none is above zero.")
    above = sample[sample > max(sample[0], 0)]
    return float(above[len(above) // 4] if above.size else sample[0])


def _common_depth(counts: Array, y: ArrayLike | None) -> float | None:
    """If the classes differ in depth, the lower quartile of the shallowest class's libraries.

    Normalising evens out the counts' means but not their noise, from which a classifier could still tell the depth.
    """
    sizes = total_reads(counts)
    if (
        y is None
        or (labels := np.asarray(y)[sizes > 1]).size < 3
        or _unexplained(np.log(sizes[sizes > 1]), labels) == 1
    ):
        return None
    return float(min(np.quantile(sizes[sizes > 1][labels == label], 0.25) for label in np.unique(labels)))


def _centre_samples(values: Array) -> tuple[Array, Array]:
    """Subtract each sample's mean in place; return the means and the logs of the SDs."""
    levels = values.mean(axis=1)
    values -= levels[:, None]
    return levels, np.log(np.maximum(np.vecdot(values, values) / values.shape[1], 1e-30)) / 2


def _unexplained(measure: Array, y: ArrayLike | None) -> float:
    """The share of a measure's variance that lies within classes; all of it unless they differ in an F-test at 1%."""
    if y is None:
        return 1.0
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if not 1 < len(counts) < len(codes) or not np.ptp(measure):
        return 1.0
    within = measure - (np.bincount(codes, measure) / counts)[codes]
    share = min(float(within.var() / measure.var(dtype=float)), 1.0)
    p_value = betainc((len(codes) - len(counts)) / 2, (len(counts) - 1) / 2, share)
    return share if p_value < 0.01 else 1.0
