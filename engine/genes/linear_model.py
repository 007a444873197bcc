"""One linear model for each gene, with variances moderated across genes (Smyth, Stat. Appl. Genet. Mol. Biol. 3:3)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special
from scipy.optimize import brentq

from ..cache import cached_property
from ..types import Array

_ALIASED = 1e-9
"""A column with less than this share of its variation left by the earlier columns adds nothing to them."""
_HIGHEST_CORRELATION, _CORRELATION_TRIM, _SEARCH_STEPS = 0.99, 0.15, 18
_MOST_BLOCK_WORK = 300_000
"""Of samples × blocks², up to which weighted effects are in the very coordinates that limma has."""


class Fits(NamedTuple):
    """What least squares gives, with the genes along the last axis.

    Attributes:
        coefficients: (tested columns, genes); zero for a column that the gene's values cannot estimate.
        precisions: of each column's coefficient, given the earlier columns, in units of the residual variance;
            infinite for a column that adds nothing to them.
        explained, rank: the sum of squares that the tested columns add to the others, and its degrees of freedom.
        residual, freedom: the residual sum of squares, and its degrees of freedom.
    """

    coefficients: Array
    precisions: Array
    explained: Array
    rank: Array
    residual: Array
    freedom: Array

    @property
    def variances(self) -> Array:
        return np.where(self.freedom > 0, self.residual, 0) / np.maximum(self.freedom, 1)


class _Sums(NamedTuple):
    """Weighted sums over the samples, of the terms: the intercept, each column, and then the logs.

    Attributes:
        products: (terms but the first, the same, genes).
        by_block: (terms, blocks, genes).
        by_group, group_sizes: (terms, groups, genes), with the roots of the weights, and (groups, genes).
    """

    products: Array
    by_block: Array
    by_group: Array
    group_sizes: Array
    freedom: Array


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A design matrix whose last `tested` columns are of interest.

    Attributes:
        blocks: each sample's block, which has an intercept of its own. The blocks are subtracted, not fitted as
            columns, so hundreds of subjects cost no more than one.
        groups: each sample's group, within which the residuals have this `correlation`. A group lies within a block.
    """

    columns: Array
    tested: int
    blocks: Array
    groups: Array | None = None
    correlation: float = 0

    @cached_property
    def ranks(self) -> tuple[int, int]:
        """The degrees of freedom of the test and of the residuals, for a gene with no missing value."""
        return int(self._blank.rank[0]), int(self._blank.freedom[0])

    @property
    def precision(self) -> float:
        """That of the last coefficient."""
        return float(self._blank.precisions[-1, 0])

    def fit(self, logs: Array, weights: Array | None = None) -> Fits:
        """Fit each column of `logs`, samples × genes, on the samples that have a value."""
        if weights is None and not self.correlation and np.isfinite(logs.sum()):
            centred, columns = logs - self._block_means(logs), self._centred
            gram, total = (columns.T @ columns)[..., None], np.einsum("ij,ij->j", centred, centred)
            sums = gram, columns.T @ centred, total, np.full(len(total), len(logs) - self._block_members.shape[0])
            return self._solve(*sums, floors=_ALIASED * np.einsum("iig->ig", gram))
        return self._fit_sums(self._sums(logs, weights), np.array(self.correlation))[0]

    def fitted(self, logs: Array) -> Array:
        """The unweighted fit to complete values."""
        if self.correlation:
            return self._design @ (np.linalg.pinv(self._whitened(self._design)) @ self._whitened(logs))
        return self._block_means(logs) + self._centred @ (np.linalg.pinv(self._centred, _ALIASED) @ logs)

    def correlations(self, logs: Array, weights: Array | None = None) -> Array:
        """Each gene's correlation within the groups, by restricted maximum likelihood; NaN if it cannot be told."""
        sums = self._sums(logs, weights)

        def deviance(z: Array) -> Array:
            fits, log_determinant = self._fit_sums(sums, np.tanh(z))
            return log_determinant + fits.freedom * np.log(np.maximum(fits.residual, 1e-300))

        lowest = 1 / (1 - max(sums.group_sizes.max(), 2)) + 0.01
        near, far = (np.full(logs.shape[1], np.arctanh(end)) for end in (lowest, _HIGHEST_CORRELATION))
        golden = (np.sqrt(5) - 1) / 2
        best = far + golden * (near - far)
        least = deviance(best)
        for _ in range(_SEARCH_STEPS):  # a golden-section search of all genes at once
            trial = near + far - best
            is_better = (own := deviance(trial)) < least
            near, far = np.where(is_better, best, trial), np.where(is_better, far, near)
            best, least = np.where(is_better, trial, best), np.minimum(own, least)
        fits = self._fit_sums(sums, np.array(0.0))[0]
        is_known = (fits.freedom > 2) & (fits.residual > 1e-20) & (sums.group_sizes > 1).any(axis=0)
        return np.where(is_known, np.tanh(best), np.nan)

    def effects(self, logs: Array, weights: Array | None = None) -> Array:
        """Complete values in coordinates that are independent: those of the test, and then those of the residuals.

        These are the last rows of Q'y, for Householder's QR decomposition of the design.
        """
        design, first = self._design, self._design.shape[1] - self.ranks[0]
        if weights is None:
            (factors, scales), triangle = linalg.qr(self._whitened(design), mode="raw")
            effects = linalg.lapack.dormqr("L", "T", factors, scales, self._whitened(logs), 64 * logs.shape[1])[0]
            effects[first : len(triangle)] *= np.sign(np.diag(triangle)[first:, None])
            return effects[first:]
        roots, blocks = np.sqrt(weights), self._block_members.shape[0]
        skipped = blocks * (len(logs) * blocks**2 > _MOST_BLOCK_WORK)
        terms = [self._whitened(roots * term) for term in (*design.T[skipped:, :, None], logs)]
        if skipped:
            terms = self._reflected_past_blocks(terms, self._whitened(roots))
        for place, column in enumerate(terms[:-1]):  # each gene has reflections of its own
            mirror = column[place:]
            length = np.copysign(np.sqrt(np.einsum("ig,ig->g", mirror, mirror)), mirror[0])
            mirror[0] += length
            for term in terms[place + 1 :]:
                term[place:] -= mirror * (np.einsum("ig,ig->g", mirror, term[place:]) / (length * mirror[0]))
            terms[-1][place] *= -np.sign(length)
        return terms[-1][first - skipped :]

    @cached_property
    def _blank(self) -> Fits:
        return self.fit(np.zeros((len(self.blocks), 1)))

    @cached_property
    def _block_members(self) -> sparse.csr_array:
        return membership(self.blocks)

    @cached_property
    def _centred(self) -> Array:
        centred = self.columns - self._block_means(self.columns)
        return centred * (np.abs(centred).max(axis=0) > _ALIASED * np.abs(self.columns).max(axis=0))

    @cached_property
    def _design(self) -> Array:
        """The whole design matrix, as R writes it, without the columns that add nothing."""
        blocks = self._block_members.toarray().T[:, 1:]
        return np.column_stack(
            [np.ones(len(blocks)), blocks, self.columns[:, np.isfinite(self._blank.precisions[:, 0])]]
        )

    def _whitened(self, values: Array) -> Array:
        """With correlated residuals made independent."""
        return self._whitening @ values if self.correlation else values

    @cached_property
    def _whitening(self) -> sparse.csr_array:
        correlations = np.equal.outer(np.asarray(self.groups), np.asarray(self.groups)) * self.correlation
        np.fill_diagonal(correlations, 1)
        root = np.linalg.cholesky(correlations)
        return sparse.csr_array(linalg.solve_triangular(root, np.eye(len(root)), lower=True))

    def _block_means(self, values: Array) -> Array:
        means = self._block_members @ values / np.bincount(self.blocks)[:, None]
        return means if len(means) == 1 else means[self.blocks]

    def _reflected_past_blocks(self, terms: list[Array], intercept: Array) -> list[Array]:
        """Reflect each block's intercept onto its first sample, and drop that. A column a block would take minutes."""
        members, leaders = self._block_members, np.unique(self.blocks, return_index=True)[1]
        unit = intercept / np.sqrt(members @ np.square(intercept))[self.blocks]
        shifts = ((members @ (unit * term) + term[leaders]) / (1 + unit[leaders]) for term in terms)
        return [np.delete(term - unit * own[self.blocks], leaders, 0) for term, own in zip(terms, shifts, strict=True)]

    def _sums(self, logs: Array, weights: Array | None) -> _Sums:
        present, members, columns = np.isfinite(logs), self._block_members, self._centred
        weights, logs = present * (1.0 if weights is None else weights), np.where(present, logs, 0)
        totals = members @ weights
        freedom = np.count_nonzero(weights, axis=0) - np.count_nonzero(totals, axis=0)
        totals[totals == 0] = 1
        logs -= (members @ (weights * logs) / totals)[self.blocks]
        weighted = weights * logs
        products = np.empty((columns.shape[1] + 1, columns.shape[1] + 1, logs.shape[1]))
        products[:-1, :-1] = np.tensordot(columns[:, :, None] * columns[:, None], weights, (0, 0))
        products[-1, :-1] = products[:-1, -1] = columns.T @ weighted
        products[-1, -1] = np.einsum("ij,ij->j", weighted, logs)
        by_block = np.stack([totals, *((members * column) @ weights for column in columns.T), np.zeros_like(totals)])
        if self.groups is None:
            return _Sums(products, by_block, by_block[:, :0], totals[:0], freedom)
        members, roots = membership(self.groups), np.sqrt(weights)
        by_group = [members @ roots, *((members * column) @ roots for column in columns.T), members @ (roots * logs)]
        return _Sums(products, by_block, np.stack(by_group), members @ present.astype(float), freedom)

    def _fit_sums(self, sums: _Sums, correlation: Array) -> tuple[Fits, Array]:
        """Generalised least squares, and the log determinants that the restricted likelihood has beside it."""
        gram, by_block, ratio = sums.products, sums.by_block, correlation / (1 - correlation)
        inflation = 1 + sums.group_sizes * ratio
        if self.groups is not None:
            shared = sums.by_group * (ratio / inflation)
            nesting = membership(self.blocks[np.unique(self.groups, return_index=True)[1]])
            gram = gram - np.einsum("iug,jug->ijg", shared[1:], sums.by_group[1:])
            by_block = by_block - np.stack([nesting @ (shared[0] * term) for term in sums.by_group])
        gram = (gram - np.einsum("ibg,jbg->ijg", by_block[1:] / by_block[0], by_block[1:])) / (1 - correlation)
        floors = _ALIASED * np.einsum("iig->ig", sums.products)
        fits = self._solve(gram[:-1, :-1], gram[-1, :-1], gram[-1, -1], sums.freedom, floors=floors)
        determinants = inflation, by_block[0], np.nan_to_num(fits.precisions, posinf=1)
        return fits, sum(np.log(own).sum(axis=0) for own in determinants) + sums.freedom * np.log(1 - correlation)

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
        solution = np.zeros_like(cross)
        for column in reversed(range(first, count)):
            solution[column] = (cross[column] - (gram[column] * solution).sum(axis=0)) / pivots[column]
        gains, estimated = np.square(cross) / pivots, np.broadcast_to(np.isfinite(pivots), cross.shape)
        return Fits(
            coefficients=solution[first:],
            precisions=np.broadcast_to(pivots, cross.shape),
            explained=gains[first:].sum(axis=0),
            rank=estimated[first:].sum(axis=0),
            residual=np.maximum(total - gains.sum(axis=0), 0),
            freedom=freedom - estimated.sum(axis=0),
        )


def membership(codes: Array) -> sparse.csr_array:
    """A row for each code from 0, with 1 for the samples that have it."""
    own = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(own)), (codes[own], own)), (codes.max() + 1, len(codes)))


def consensus(correlations: Array) -> float:
    """One correlation for all genes: their trimmed mean on Fisher's scale (Smyth et al., Bioinformatics 21:2067)."""
    known = np.sort(np.arctanh(correlations[np.isfinite(correlations)]))
    cut = int(_CORRELATION_TRIM * len(known))
    return float(np.tanh(known[cut : len(known) - cut].mean())) if len(known) else 0.0


class Prior(NamedTuple):
    """The variance to expect of each gene before its own is seen, and the degrees of freedom that this is worth."""

    variances: Array
    freedom: float

    def moderated(self, variances: Array, freedom: Array | float) -> Array:
        with np.errstate(invalid="ignore"):  # a lone gene has no prior, and may have no variance of its own
            return self.variances + (variances - self.variances) * freedom / (freedom + self.freedom)


def fit_prior(fits: Fits, means: Array | None = None) -> Prior:
    """The scaled F distribution whose log has the mean and variance of the genes' log variances.

    Args:
        means: each gene's mean log, if the variance is to follow it (limma-trend; Law et al., Genome Biol. 15:R29).
    """
    known = fits.freedom > 0
    if known.sum() < 2:
        return Prior(np.zeros(len(known)), 0)
    variances, half = fits.variances[known], fits.freedom[known] / 2
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(variances) - special.digamma(half) + np.log(half)
    curves = np.ones((len(known), 1)) if means is None else _natural_splines(means, means[known])
    weights, _, rank, _ = np.linalg.lstsq(curves[known], logs)
    expected = curves @ weights
    excess = np.square(logs - expected[known]).sum() / (len(logs) - rank) - special.polygamma(1, half).mean()
    if excess < 1e-12:
        return Prior(np.full(len(known), variances.mean()) if means is None else np.exp(expected), np.inf)
    prior_half = np.exp(brentq(lambda log: special.polygamma(1, np.exp(log)) - excess, -20, 30))
    return Prior(np.exp(expected + special.digamma(prior_half) - np.log(prior_half)), 2 * prior_half)


def _natural_splines(x: Array, seen: Array) -> Array:
    """Up to four columns that span the natural cubic splines with knots at the quantiles of `seen`."""
    knots = np.unique(np.quantile(seen, np.linspace(0, 1, 1 + sum(len(seen) >= least for least in (3, 6, 30)))))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, bends[:, :-1] - bends[:, -1:]])[:, : len(knots)]
