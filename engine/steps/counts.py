"""Read counts to log counts per million, as edgeR makes them. Matrices are samples × genes, and may have gaps."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.scale import total_reads
from ..errors import InputError
from ..estimator import Transformer
from ..types import Array

MIN_READS, MIN_TOTAL_READS = 10, 15
PRIOR_COUNT = 2
_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05


def smallest_class(labels: ArrayLike) -> int:
    return int(np.unique(labels, return_counts=True)[1].min())


def expressed_genes(
    counts: Array, labels: ArrayLike | None = None, *, fewest: int | None = None, depth: float | None = None
) -> Array:
    """Whether each gene has enough reads to be analysed (Chen, Lun and Smyth, F1000Research 5:1438, 2016).

    It needs what would be `MIN_READS` in the median library, or in one of `depth`, in as many samples as the smallest
    class has, or in `fewest`. Beyond ten samples, 70% of them will do.
    """
    sizes = total_reads(counts)
    fewest = fewest or (len(counts) if labels is None else smallest_class(labels))
    enough, totals = np.zeros(counts.shape[1], np.int32), np.zeros(counts.shape[1])
    for sample, least in zip(counts, MIN_READS * sizes / (depth or np.median(sizes)), strict=True):
        enough += sample >= least
        totals += np.fmax(sample, 0)
    return (enough >= min(fewest, 10 + 0.7 * (fewest - 10)) - 1e-9) & (totals >= MIN_TOTAL_READS)


def effective_sizes(counts: Array, genes: Array) -> Array:
    """Each library's reads in these genes, times its TMM factor, as edgeR has them. It is 1 for an empty library."""
    _check_counts(counts, genes)
    totals, quartiles, roots = np.array([_summary(sample[genes]) for sample in counts]).T
    reference = np.nan_to_num(counts[_typical_sample(totals, quartiles, roots), genes])
    factors = _tmm_factors((sample[genes] for sample in counts), totals, reference)
    return np.where(totals > 1, totals * factors / np.exp(np.log(factors).mean()), 1)


def _check_counts(counts: Array, genes: Array) -> None:
    if np.fmin.reduce(counts, axis=None) < 0:
        raise InputError("The values were taken as read counts, but some are negative. Choose another kind of values.")
    if not genes.size:
        raise InputError(
            f"No gene has about {MIN_READS} reads in enough of the training samples. If the values are not read "
            "counts, choose another kind of values."
        )


def _log_cpm(counts: Array, sizes: Array, usual_size: float, prior: float = PRIOR_COUNT) -> Array:
    """In place. The prior count grows with the library, so a zero reads the same at any depth."""
    logs = np.maximum(counts, 0, out=counts)
    logs *= (1e6 / sizes).astype(counts.dtype)[:, None]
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
        stride: judge TMM on every so many genes, which is quicker and a little less exact.

    Attributes:
        genes_: the input columns that are kept.
        library_sizes_: the effective size of each training library.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    _allows_missing = True

    def __init__(
        self, *, filter_genes: bool = True, pooled: bool = False, depth: float | None = None, stride: int = 1
    ) -> None:
        self.filter_genes = filter_genes
        self.pooled = pooled
        self.depth = depth
        self.stride = stride

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **_: Any) -> Array:
        counts = self._check_samples(X, fitting=True)
        if y is not None and np.size(y) != len(counts):
            raise InputError(f"There are {len(counts)} samples but {np.size(y)} labels.")
        self.genes_ = np.flatnonzero(expressed_genes(counts, y)) if self.filter_genes else np.arange(counts.shape[1])
        _check_counts(counts, self.genes_)
        counts = self._kept(counts)
        totals = total_reads(counts)
        if self.pooled:
            self.reference_ = _mean_sample(counts, totals)
        else:
            self.reference_ = np.nan_to_num(counts[_typical_sample(*np.array([*map(_summary, counts)]).T)])
        factors = _tmm_factors(counts, totals, self.reference_, self.stride)
        self.mean_factor_ = float(np.exp(np.log(factors).mean()))
        self.library_sizes_ = totals * factors / self.mean_factor_
        self.usual_size_ = float(self.library_sizes_.mean())
        return _log_cpm(counts, self.library_sizes_, self.usual_size_)

    def transform(self, X: ArrayLike) -> Array:
        counts = self._kept(self._check_samples(X))
        totals = total_reads(counts)
        sizes = totals * _tmm_factors(counts, totals, self.reference_, self.stride) / self.mean_factor_
        return _log_cpm(counts, sizes, self.usual_size_)

    def _kept(self, counts: Array) -> Array:
        """Thinning is seeded by the sample's own total, so a sample gives one result whatever its company."""
        kept = counts.take(self.genes_, axis=1)
        for sample, total in zip(kept, total_reads(counts), strict=True) if self.depth else ():
            if self.depth and total > self.depth:
                seen, random = sample > 0, np.random.default_rng(int(total))
                sample[seen] = random.binomial(np.rint(sample[seen]).astype(np.int64), self.depth / total)
        return kept


def _mean_sample(counts: Array, totals: Array) -> Array:
    weights = (totals.mean() / totals / len(counts)).astype(counts.dtype)
    mean = weights @ counts
    return weights @ np.nan_to_num(counts) if np.isnan(mean).any() else mean


def _summary(sample: Array) -> tuple[float, float, float]:
    """A library's reads, its upper quartile, and the sum of its square roots."""
    sample = np.fmax(sample, 0)
    return max(sample.sum(dtype=float), 1), np.quantile(sample, 0.75), np.sqrt(sample).sum()


def _typical_sample(totals: Array, quartiles: Array, roots: Array) -> int:
    """The one whose upper quartile, as a share of its reads, is nearest the mean; in sparse data, the deepest."""
    shares = quartiles / totals
    return int((np.abs(shares - shares.mean()) if np.median(shares) else -roots).argmin())


def _tmm_factors(counts: Iterable[Array], totals: Array, reference: Array, stride: int = 1) -> Array:
    """Each sample's weighted trimmed mean of log ratios (Robinson and Oshlack, Genome Biol. 11:R25, 2010)."""
    seen = np.flatnonzero(reference > 0)[::stride]
    reference_total, factors = reference.sum(dtype=float), np.ones(len(totals))
    others = reference[seen] / reference_total
    other_variances = (1 / others - 1) / reference_total
    for row, (sample, total) in enumerate(zip(counts, totals, strict=True)):
        own = (sample if len(seen) == len(sample) else sample[seen]) / np.float64(total)
        both = slice(None) if own.min(initial=1) > 0 else np.flatnonzero(own > 0)
        own, other = own[both], others[both]
        ratios, abundances = np.log2(own / other), np.log2(own) + np.log2(other)  # tied just as edgeR's are
        kept = np.flatnonzero(_is_central(ratios, _RATIO_TRIM) & _is_central(abundances, _ABUNDANCE_TRIM))
        if kept.size:
            weights = 1 / np.maximum((1 / own[kept] - 1) / total + other_variances[both][kept], 1e-30)
            factors[row] = 2 ** (ratios[kept] @ weights / weights.sum())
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
