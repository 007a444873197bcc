"""Read counts to log counts per million, as edgeR makes them. Matrices are samples × genes, and may have gaps."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..design.checks import total_reads
from ..errors import InputError
from ..estimator import Transformer
from ..types import Array

MIN_READS, MIN_TOTAL_READS = 10, 15
PRIOR_COUNT = 2
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05


def expressed_genes(counts: Array, labels: ArrayLike | None = None) -> Array:
    """Whether each gene has enough reads to be analysed (Chen, Lun and Smyth, F1000Research 5:1438, 2016).

    It needs what would be `MIN_READS` in the median library, in as many samples as the smallest class has. Beyond ten
    samples, 70% of them will do.
    """
    sizes = total_reads(counts)
    smallest = len(counts) if labels is None else np.unique(labels, return_counts=True)[1].min()
    enough = np.count_nonzero(counts >= (MIN_READS * sizes / np.median(sizes))[:, None], axis=0)
    totals = counts.sum(axis=0, where=counts > 0)
    return (enough >= min(smallest, 10 + 0.7 * (smallest - 10)) - 1e-9) & (totals >= MIN_TOTAL_READS)


def log_cpm(counts: Array, sizes: Array, usual_size: float, prior: float = PRIOR_COUNT) -> Array:
    """Log2 counts per million. The prior count grows with the library, so a zero reads the same at any depth."""
    logs = np.maximum(counts, 0) * (1e6 / sizes).astype(counts.dtype)[:, None]
    logs += 1e6 * prior / usual_size
    logs /= 1 + 2 * prior / usual_size
    return np.log2(logs, out=logs)


class LogCPM(Transformer):
    """Keep the expressed genes, size each library by TMM, and give log2 counts per million. Gaps stay gaps.

    The result is that of edgeR's `filterByExpr`, `calcNormFactors` and `cpm(log=TRUE)`. A new sample is sized against
    the reference learned in training, on the genes that it has.

    Args:
        filter_genes: false keeps every gene.
        pooled: take the mean training sample as TMM's reference. edgeR takes a typical one, which the fitted step
            would then hold.
        depth: thin each deeper library at random to about this many reads, as if it had been sequenced no further.

    Attributes:
        genes_: the input columns that are kept.
        library_sizes_: the effective size of each training library.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    _allows_missing = True

    def __init__(self, *, filter_genes: bool = True, pooled: bool = False, depth: float | None = None) -> None:
        self.filter_genes = filter_genes
        self.pooled = pooled
        self.depth = depth

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **_: Any) -> Array:
        counts = self._check_samples(X, fitting=True)
        if y is not None and np.size(y) != len(counts):
            raise InputError(f"There are {len(counts)} samples but {np.size(y)} labels.")
        if (counts < 0).any():
            raise InputError("The values were taken as read counts, but some are negative. Choose another scale.")
        self.genes_ = np.flatnonzero(expressed_genes(counts, y)) if self.filter_genes else np.arange(counts.shape[1])
        if not self.genes_.size:
            raise InputError(
                f"No gene has about {MIN_READS} reads in enough of the training samples. If the values are not read "
                "counts, choose another scale."
            )
        counts = self._kept(counts)
        self.reference_ = _mean_sample(counts) if self.pooled else _typical_sample(counts)
        totals = total_reads(counts)
        factors = _tmm_factors(counts, totals, self.reference_)
        self.mean_factor_ = float(np.exp(np.log(factors).mean()))
        self.library_sizes_ = totals * factors / self.mean_factor_
        self.usual_size_ = float(self.library_sizes_.mean())
        return log_cpm(counts, self.library_sizes_, self.usual_size_)

    def transform(self, X: ArrayLike) -> Array:
        counts = self._kept(self._check_samples(X))
        totals = total_reads(counts)
        sizes = totals * _tmm_factors(counts, totals, self.reference_) / self.mean_factor_
        return log_cpm(counts, sizes, self.usual_size_)

    def _kept(self, counts: Array) -> Array:
        """Thinning is seeded by the sample's own total, so a sample gives one result whatever its company."""
        kept = counts.take(self.genes_, axis=1)
        for sample, total in zip(kept, total_reads(counts), strict=True):
            if self.depth and total > self.depth:
                seen, random = sample > 0, np.random.default_rng(int(total))
                sample[seen] = random.binomial(np.rint(sample[seen]).astype(np.int64), self.depth / total)
        return kept


def _mean_sample(counts: Array) -> Array:
    totals = total_reads(counts)
    return (totals.mean() / totals / len(counts)).astype(counts.dtype) @ np.nan_to_num(counts)


def _typical_sample(counts: Array) -> Array:
    """The one whose upper quartile, as a share of its reads, is nearest the mean; in sparse data, the deepest."""
    counts = np.nan_to_num(counts)
    quartiles = np.quantile(counts, 0.75, axis=1) / total_reads(counts)
    oddness = np.abs(quartiles - quartiles.mean()) if np.median(quartiles) else -np.sqrt(counts).sum(axis=1)
    return counts[oddness.argmin()].copy()


def _tmm_factors(counts: Array, totals: Array, reference: Array) -> Array:
    """Each sample's weighted trimmed mean of log ratios (Robinson and Oshlack, Genome Biol. 11:R25, 2010)."""
    reference = reference.astype(float)
    reference_total, factors = reference.sum(), np.ones(len(counts))
    for row, (sample, total) in enumerate(zip(counts, totals, strict=True)):
        both = (sample > 0) & (reference > 0)
        own, other = sample[both].astype(float), reference[both]
        shares = own / total, other / reference_total
        ratios, abundances = np.log2(shares[0] / shares[1]), np.log2(shares[0]) + np.log2(shares[1])
        kept = _is_central(ratios, _RATIO_TRIM) & _is_central(abundances, _ABUNDANCE_TRIM)
        if kept.any():
            variances = np.maximum(1 / own - 1 / total + 1 / other - 1 / reference_total, 1e-30)
            factors[row] = 2 ** np.average(ratios[kept], weights=1 / variances[kept])
    return factors


def _is_central(values: Array, trim: float) -> Array:
    """Whether each value's rank, with ties averaged, is clear of the lowest and highest `trim` of them."""
    if not values.size:
        return np.zeros(0, bool)
    ordered, cut = np.sort(values), int(len(values) * trim)
    low, high = ends = ordered[[cut, -1 - cut]]
    low_rank, high_rank = (ordered.searchsorted(ends) + ordered.searchsorted(ends, "right") - 1) / 2
    above = values >= low if low_rank >= cut else values > low
    return above & (values <= high if high_rank < len(values) - cut - 0.5 else values < high)
