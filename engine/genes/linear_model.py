"""One linear model for each gene, with variances moderated across genes (Smyth, Stat. Appl. Genet. Mol. Biol. 3:3)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.optimize import brentq

from ..cache import cached_property
from ..types import Array

_ALIASED = 1e-9
"""A column with less than this share of its variation left by the earlier columns adds nothing to them."""

_ROBUST_ROUNDS = 3


class Fits(NamedTuple):
    """What least squares gives, with the genes along the last axis.

    Attributes:
        effects: (tested columns, genes); zero for a column that the gene's values cannot estimate.
        explained, rank: the sum of squares that the tested columns add to the others, and its degrees of freedom.
        precision: of the last effect, in units of the residual variance.
        residual, freedom: the residual sum of squares, and its degrees of freedom.
    """

    effects: Array
    explained: Array
    rank: Array
    precision: Array
    residual: Array
    freedom: Array

    @property
    def variances(self) -> Array:
        return np.where(self.freedom > 0, self.residual, 0) / np.maximum(self.freedom, 1)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A design matrix whose last `tested` columns are of interest, with an intercept for each of `blocks`.

    The blocks are subtracted, not fitted as columns, so hundreds of subjects cost no more than one.
    """

    columns: Array
    tested: int
    blocks: Array

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.blocks)), (self.blocks, np.arange(len(self.blocks)))))

    @cached_property
    def _centred(self) -> Array:
        centred = self._within_blocks(self.columns)
        return centred * (np.abs(centred).max(axis=0) > _ALIASED * np.abs(self.columns).max(axis=0))

    def _within_blocks(self, values: Array) -> Array:
        means = self._members @ values / np.bincount(self.blocks)[:, None]
        return values - (means if len(means) == 1 else means[self.blocks])

    @cached_property
    def ranks(self) -> tuple[int, int]:
        """The degrees of freedom of the test and of the residuals, for a gene with no missing value."""
        fits = self.fit(np.zeros((len(self.blocks), 1)))
        return int(fits.rank[0]), int(fits.freedom[0])

    def fitted(self, logs: Array) -> Array:
        """The unweighted fit to complete values."""
        residuals = self._within_blocks(logs)
        return logs - residuals + self._centred @ (np.linalg.pinv(self._centred, _ALIASED) @ residuals)

    def fit(self, logs: Array, weights: Array | None = None) -> Fits:
        """Fit each column of `logs`, samples × genes, on the samples that have a value."""
        if weights is None and np.isfinite(logs.sum()):
            centred, columns = self._within_blocks(logs), self._centred
            gram, total = (columns.T @ columns)[..., None], np.einsum("ij,ij->j", centred, centred)
            sums = gram, columns.T @ centred, total, np.full(len(total), len(logs) - self._members.shape[0])
            return self._solve(*sums, floors=_ALIASED * np.einsum("iig->ig", gram))
        present = np.isfinite(logs)
        return self._fit_weighted(np.where(present, logs, 0), present * (1.0 if weights is None else weights))

    def _fit_weighted(self, logs: Array, weights: Array) -> Fits:
        columns, members = self._centred, self._members
        totals = members @ weights
        freedom = np.count_nonzero(weights, axis=0) - np.count_nonzero(totals, axis=0)
        totals[totals == 0] = 1
        logs -= (members @ (weights * logs) / totals)[self.blocks]
        weighted = weights * logs
        gram = np.tensordot(columns[:, :, None] * columns[:, None], weights, (0, 0))
        floors = _ALIASED * np.einsum("iig->ig", gram)
        by_block = np.stack([(members * column) @ weights / np.sqrt(totals) for column in columns.T])
        gram -= np.einsum("ibg,jbg->ijg", by_block, by_block)
        return self._solve(gram, columns.T @ weighted, np.einsum("ij,ij->j", weighted, logs), freedom, floors=floors)

    def _solve(self, gram: Array, cross: Array, total: Array, freedom: Array, *, floors: Array) -> Fits:
        """Gaussian elimination of all genes' normal equations at once, passing over the aliased columns."""
        count, first = len(cross), len(cross) - self.tested
        pivots = np.empty(gram.shape[1:])
        for column in range(count):
            pivots[column] = np.where(gram[column, column] > floors[column], gram[column, column], np.inf)
            later = slice(column + 1, None)
            factors = gram[later, column] / pivots[column]
            gram[later, later] -= factors[:, None] * gram[column, later]
            cross[later] -= factors * cross[column]
        effects = np.zeros_like(cross)
        for column in reversed(range(first, count)):
            effects[column] = (cross[column] - (gram[column] * effects).sum(axis=0)) / pivots[column]
        gains, estimated = np.square(cross) / pivots, np.broadcast_to(np.isfinite(pivots), cross.shape)
        return Fits(
            effects=effects[first:],
            explained=gains[first:].sum(axis=0),
            rank=estimated[first:].sum(axis=0),
            precision=np.broadcast_to(pivots[-1], total.shape),
            residual=np.maximum(total - gains.sum(axis=0), 0),
            freedom=freedom - estimated.sum(axis=0),
        )


def moderate(fits: Fits) -> tuple[Array, Array]:
    """Each gene's variance, shrunk towards that of genes in general, and its degrees of freedom."""
    variances, freedom = fits.variances, fits.freedom
    prior, prior_freedom = _prior(variances[freedom > 0], freedom[freedom > 0])
    with np.errstate(invalid="ignore"):  # a lone gene has no prior, and may have no variance of its own
        moderated = prior + (variances - prior) * freedom / (freedom + prior_freedom)
    return moderated, np.minimum(freedom + prior_freedom, freedom.sum())


def _prior(variances: Array, freedom: Array) -> tuple[float, float]:
    """The scaled F distribution whose log has the mean and variance of the genes' log variances."""
    if len(variances) < 2:
        return 0.0, 0.0
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2).mean()
    if excess < 1e-12:
        return float(variances.mean()), np.inf
    half = np.exp(brentq(lambda log: special.polygamma(1, np.exp(log)) - excess, -20, 30))
    return float(np.exp(logs.mean() + special.digamma(half) - np.log(half))), 2 * half


@dataclass(frozen=True, eq=False)
class VarianceTrend:
    """The square root of the residual SD, at each of some log counts."""

    log_counts: Array
    root_sds: Array

    def weights(self, log_counts: Array) -> Array:
        """The precision of values with these fitted log counts."""
        return 1 / np.square(np.square(np.interp(log_counts, self.log_counts, self.root_sds)))


def fit_trend(log_counts: Array, variances: Array) -> VarianceTrend:
    """From each gene's mean log count and residual variance."""
    order = np.argsort(log_counts)
    places, heights = lowess(log_counts[order], variances[order] ** 0.25)
    return VarianceTrend(places, np.maximum(heights, 1e-3))


def lowess(x: Array, y: Array, span: float = 0.5) -> tuple[Array, Array]:
    """Robust local regression on ascending `x` (Cleveland, J. Am. Stat. Assoc. 74:829, 1979).

    Returns:
        Points of the curve, about a hundredth of the range apart, to be joined by straight lines.
    """
    places, step = [x[0]], (x[-1] - x[0]) / 100
    while places[-1] < x[-1]:
        following, reached = np.searchsorted(x, [places[-1], places[-1] + step], "right")
        places.append(x[max(following, reached - 1)])
    count, trust = min(max(int(span * len(x) + 1e-7), 2), len(x)), np.ones(len(x))
    for _ in range(_ROBUST_ROUNDS + 1):
        heights = np.array([_local_line(x - place, y, trust, count) for place in places])
        errors = np.abs(y - np.interp(x, places, heights))
        if (limit := 6 * np.median(errors)) <= 1e-7 * errors.mean():
            break
        trust = np.square(1 - np.square(np.minimum(errors / limit, 1)))
    return np.array(places), heights


def _local_line(offsets: Array, y: Array, trust: Array, count: int) -> float:
    """The height at zero of a line through the `count` nearest points, the nearest weighing most."""
    distances = np.abs(offsets)
    reach = max(np.partition(distances, count - 1)[count - 1], 1e-12)
    near = slice(*np.searchsorted(offsets, [-reach, reach]))
    shares = distances[near] / reach
    nearness = 1 - shares * shares * shares
    weights = nearness * nearness * nearness * trust[near]
    if not weights.any():
        return float(y[distances.argmin()])
    weights /= weights.sum()
    middle = weights @ offsets[near]
    centred = offsets[near] - middle
    scatter = weights @ np.square(centred)
    slope = (weights * centred) @ y[near] / scatter if np.sqrt(scatter) > (offsets[-1] - offsets[0]) / 1000 else 0
    return float(weights @ y[near] - slope * middle)
