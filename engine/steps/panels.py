"""Classifiers on panels of genes: the signature, chosen one gene at a time, and panel ridge, which averages panels."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from ..core.expression import ExpressionData
from ..core.scale import value_scale
from ..errors import InputError
from ..estimator import Classifier, Transformer, balancing_weights, check_count, class_means
from ..types import Array
from .batches import BatchCorrector
from .counts import MIN_READS, total_reads
from .logs import Reads, brightness_gap
from .markers import marker_scores, ranked_markers
from .pairs import well_read
from .preprocess import log_offset

_SHORTLIST, _LONGEST_SHORTLIST = 20, 1000
"""Markers to choose from, for each class beyond the first and in all. A longer list mostly adds lucky genes."""
_SHRINKAGE = 2
"""Added to each gene's variance within classes, in mean variances, since few samples show covariances poorly."""
_FEWEST_CANDIDATES = 100  # of the most abundant genes, however few reads they have
_PRIOR_READS = 5
"""With this many reads added, the mean log of a count hardly depends on the depth at which it was read."""

PENALTIES = np.logspace(-2, 1, 7)
"""Relative to the mean eigenvalue of the weighted Gram matrix, so that the units of the values do not matter."""
_LARGE = 1000
"""With more samples and more genes than this, values in single precision stay in it, which halves a wait of seconds."""


def gene_numbers(data: ExpressionData | pd.DataFrame) -> Array:
    """A number for each column, shared by the probes of one gene.

    It is −1 for the dimmer rows of a repeated id, such as "TP53 (2)", which another file has no way to name.
    """
    ids = (data.values if isinstance(data, ExpressionData) else data).columns.astype("str")
    symbols = data.symbols.to_numpy() if isinstance(data, ExpressionData) else ids
    plain = ids.str.replace(r" \(\d+\)$", "", regex=True)
    is_repeat = (plain != ids) & (ids.unique().get_indexer(plain) >= 0)
    return np.where(is_repeat, -1, pd.factorize(np.where(symbols == "", ids, symbols))[0])


class ForwardSelection(Transformer):
    """Put the best `length` genes in order, each the one that adds most to those before it.

    Any number of leading genes is then the signature of that size. Each gene is logged, centred and scaled on its
    own, and a missing value counts as the centre. Read counts are first divided by those of one steady reference gene,
    as in a PCR assay. So are other values where one class is brighter throughout, unless `normalise` is "none". The
    reference leads the order, and its own column is zero. With `distinct`, only the best probe of each `gene` is on
    offer.

    Attributes:
        has_reference_, are_counts_: whether there is a reference gene, and whether it divides before the log is taken.
        reference_level_: that gene's usual count or log, which stands in where it is missing.
        offset_: what is added before the log, or None where no log is taken.
        centres_, spreads_: of the logs of `genes_`.
        corrector_: with `correct_batches`, the correction of their centred logs.
    """

    own_genes_only = True
    uses_roles = ("batch", "gene")
    _dtype = np.float32
    _allows_missing = True
    _supervised = True

    def __init__(
        self,
        length: int = 50,
        *,
        scale: str = "auto",
        normalise: str = "auto",
        correct_batches: bool = False,
        distinct: bool = True,
    ) -> None:
        self.length = length
        self.scale = scale
        self.normalise = normalise
        self.correct_batches = correct_batches
        self.distinct = distinct

    def fit(self, X: ArrayLike, y: ArrayLike, *, batch: ArrayLike | None = None, gene: Array | None = None) -> Self:
        check_count("length", self.length)
        values, codes = self._check_labelled(X, y)
        kind = value_scale(values, self.scale)
        gene = gene if self.distinct and gene is not None else np.arange(values.shape[1])
        genes = np.flatnonzero((np.isnan(values).sum(axis=0) <= len(values) / 2) & (gene >= 0))
        if not genes.size:
            raise InputError("Every gene is missing in most of the training samples.")
        self.has_reference_ = self.are_counts_ = kind == "counts"
        self.offset_ = log_offset(values) if kind == "linear" else None
        if self.are_counts_:
            genes = self._learn_reference(values, codes, genes)
        normalises = not self.are_counts_ and self.normalise != "none"
        if written := normalises and Reads.of(values, kind):
            genes = genes[well_read(written.counts(values), codes)[genes]]
        logs = self._logs(values.take(genes, axis=1))
        if normalises and brightness_gap(logs, codes):
            if self.offset_:  # it is added before the reference is taken out, so it would bend a factor into a pattern
                self.offset_ /= 20
                logs = self._logs(values.take(genes, axis=1))
            genes = genes[self._learn_brightness(logs, codes, 0.5 if written else 0.1)]
            logs = self._logs(values.take(genes, axis=1))
        weights, gaps = balancing_weights(codes).astype(logs.dtype), np.isnan(logs)
        centres = _centre(logs, gaps, weights)
        self.corrector_ = BatchCorrector().fit(logs, codes, batch=batch) if self.correct_batches else None
        logs = self._corrected(logs, gaps, batch)
        spreads, first = _spreads(logs, weights), int(self.has_reference_)
        path = forward_path(logs[:, first:], codes, spreads[first:], self.length - first, gene[genes[first:]])
        order = np.r_[:first, first + path]
        self.genes_, self.centres_, self.spreads_ = genes[order], centres[order], spreads[order]
        if corrector := self.corrector_:
            corrector.slopes_, corrector.intercepts_ = corrector.slopes_[:, order], corrector.intercepts_[:, order]
            corrector.n_features_in_ = len(order)
        return self

    def transform(self, X: ArrayLike, *, batch: ArrayLike | None = None, gene: Array | None = None) -> Array:
        logs = self._logs(self._check_samples(X).take(self.genes_, axis=1)) - self.centres_
        return self._corrected(np.nan_to_num(logs), np.isnan(logs), batch) / self.spreads_

    def _corrected(self, centred: Array, gaps: Array, batch: ArrayLike | None) -> Array:
        return np.where(gaps, 0, self.corrector_.transform(centred, batch=batch)) if self.corrector_ else centred

    def _learn_reference(self, counts: Array, codes: Array, genes: Array) -> Array:
        """The reference gene, then the others that even the shallowest class of libraries can measure."""
        if (counts < 0).any() or len(genes) < 2:
            raise InputError("Read counts cannot be negative, and need at least two genes. Choose another scale.")
        sizes = total_reads(counts)
        shallow = min(np.median(sizes[codes == code]) for code in range(len(self.classes_)))
        reads = counts.take(genes, axis=1)
        reads *= (shallow / sizes).astype(counts.dtype)[:, None]
        gaps = np.isnan(reads)
        reads[gaps] = 0
        levels = class_means(reads, codes)
        reference = _steadiest(reads, levels.min(axis=0))
        self.reference_level_ = float(np.nanmedian(counts[:, genes[reference]]))
        self.offset_ = _PRIOR_READS / max(float(np.median(reads[~gaps[:, reference], reference])), 1)
        highest = levels.max(axis=0)
        measurable = np.flatnonzero(highest >= min(MIN_READS, np.sort(highest)[-_FEWEST_CANDIDATES:][0]))
        return genes[np.r_[reference, measurable[measurable != reference]]]

    def _learn_brightness(self, logs: Array, codes: Array, share: float) -> Array:
        """The reference gene, then the brightest `share` of the others, which no background bends."""
        filled = np.nan_to_num(logs, nan=float(np.nanmedian(logs)))
        bright = np.argsort(-filled.mean(axis=0), kind="stable")[: max(len(filled.T) // 10, 5)]
        filled -= np.median(filled[:, bright], axis=1, keepdims=True)
        reference = bright[filled[:, bright].std(axis=0).argmin()]
        self.has_reference_, self.reference_level_ = True, float(np.nanmedian(logs[:, reference]))
        order = np.argsort(-class_means(filled, codes).max(axis=0), kind="stable")
        return np.r_[reference, np.sort(order[order != reference][: max(int(share * len(order)), _FEWEST_CANDIDATES)])]

    def _logs(self, values: Array) -> Array:
        """In place. Any reference gene is the first column."""
        if self.are_counts_:
            values /= np.maximum(np.nan_to_num(values[:, :1], nan=self.reference_level_), 1)
        if self.offset_ is not None:
            np.maximum(values, 0, out=values)
            values += self.offset_
            np.log2(values, out=values)
        if self.has_reference_:
            values -= 0 if self.are_counts_ else np.nan_to_num(values[:, :1], nan=self.reference_level_)
            values[:, 0] = np.nan
        return values


def _steadiest(reads: Array, levels: Array) -> int:
    """Of the most abundant tenth of the genes, the one whose share of the library varies least."""
    abundant = np.argsort(-levels, kind="stable")[: max(len(levels) // 10, 5)]
    return int(abundant[np.log1p(reads[:, abundant]).std(axis=0).argmin()])


def _centre(logs: Array, gaps: Array, weights: Array) -> Array:
    """Subtract each gene's weighted mean in place, leaving zero in the gaps; return the means."""
    logs[gaps] = 0
    centres, incomplete = weights @ logs, gaps.any(axis=0)
    centres[incomplete] /= np.maximum(weights @ ~gaps[:, incomplete], 1e-6)
    logs -= centres
    logs[gaps] = 0
    return centres


def _spreads(centred: Array, weights: Array) -> Array:
    """Each gene's SD plus the median SD, which holds near-constant genes down."""
    deviations = np.sqrt(np.einsum("i,ij,ij->j", weights, centred, centred))
    return deviations + max(np.median(deviations), deviations.mean() / 10, 1e-20)


def _means_and_residuals(values: Array, codes: Array) -> tuple[Array, Array]:
    """The class means, and rows whose Gram matrix is the covariance within classes, each class weighing the same."""
    means = class_means(values, codes)
    return means, np.sqrt(balancing_weights(codes))[:, None] * (values - means[codes])


def forward_path(logs: Array, codes: Array, spreads: Array, length: int, gene: Array | None = None) -> Array:
    """Columns in order of choice. Each most lowers the overlap of the classes, given the columns before it.

    The overlap is Bhattacharyya's bound on the error, exp(−d²/8), summed over the pairs of classes, with d their
    Mahalanobis distance. So a pair that is already well apart leaves the next gene to one that is not. Each choice is a
    step of a Cholesky factorisation, which leaves in `gaps` and `variances` what the chosen genes do not explain.
    """
    scores, probes = marker_scores(logs, codes), np.arange(logs.shape[1])
    if gene is not None and np.bincount(gene).max(initial=1) > 1:
        order = np.argsort(-np.abs(scores).max(axis=0), kind="stable")
        probes = np.sort(order[np.unique(gene[order], return_index=True)[1]])
    steps = np.arange(min(length, len(probes)))
    offered = np.minimum(np.maximum(_SHORTLIST, 2 * steps) * codes.max(), _LONGEST_SHORTLIST + steps)
    most = offered.max(initial=1)
    shortlist = probes[ranked_markers(scores[:, probes], most)[:most]]
    means, residuals = _means_and_residuals((logs[:, shortlist] / spreads[shortlist]).astype(float), codes)
    one, other = np.triu_indices(len(means), 1)
    gaps, distances = means[one] - means[other], np.zeros((len(one), 1))
    variances = np.square(residuals).sum(axis=0)
    variances += _SHRINKAGE * max(variances[: offered.min(initial=most)].mean(), 1e-6)
    factors, path = np.zeros((len(steps), len(shortlist))), np.zeros(len(steps), int)
    for step, count in zip(steps, offered, strict=True):
        with_gene = distances + np.square(gaps[:, :count]) / variances[:count]
        overlap = np.exp((distances.min() - with_gene) * (1 + _SHRINKAGE) / 8).sum(axis=0)
        overlap[path[:step]] = np.inf
        gene = path[step] = overlap.argmin()
        distances, deviation = with_gene[:, [gene]], np.sqrt(variances[gene])
        factors[step] = (residuals[:, gene] @ residuals - factors[:step, gene] @ factors[:step]) / deviation
        gaps -= np.outer(gaps[:, gene] / deviation, factors[step])
        variances -= np.square(factors[step])
    return shortlist[path]


class Panel(Transformer):
    """Keep the first `genes` columns, or all of them where there are fewer."""

    _dtype = np.float32

    def __init__(self, genes: int = 10) -> None:
        self.genes = genes

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_count("genes", self.genes)
        values = self._check_samples(X, fitting=True)
        self.genes_ = np.arange(min(self.genes, values.shape[1]))
        if self.genes == 1 and values.any() and not values[:, 0].any():
            raise InputError("A signature of these values needs at least two genes, since one is the reference.")
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)


class ShrunkenDiscriminant(Classifier):
    """Linear discriminant analysis with equal priors, and the covariance shrunk towards a multiple of the identity.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,).
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        means, residuals = _means_and_residuals(*self._check_labelled(X, y))
        covariance, centre = residuals.T @ residuals, means.mean(axis=0)
        covariance += _SHRINKAGE * max(covariance.diagonal().mean(), 1e-6) * np.eye(len(covariance))
        self.coef_ = np.linalg.solve(covariance, (means - centre).T).T
        self.intercept_ = -np.vecdot(self.coef_, means + centre) / 2
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_


def balanced_ridge(X: Array, codes: Array, penalties: Array = PENALTIES) -> tuple[Array, Array]:
    """Ridge regression on centred class indicators, with every class weighing the same.

    The values must be centred on the mean of the class means. The penalty is the one with the least leave-one-out
    error, in closed form, from the smaller of the two Gram matrices.

    Returns:
        The genes' weights (classes, genes), and each sample's scores when it is left out (samples, classes).
    """
    classes = codes.max() + 1
    roots = np.sqrt(balancing_weights(codes))[:, None]
    targets = roots * (np.eye(classes)[codes] - 1 / classes)
    solve = _by_samples if len(X) <= X.shape[1] else _by_genes
    precision = X.dtype if min(X.shape) > _LARGE else float
    weights, residuals = solve(X, roots.astype(precision), targets.astype(precision), penalties.astype(precision))
    return weights, (targets - residuals) / roots


def _by_samples(X: Array, roots: Array, targets: Array, penalties: Array) -> tuple[Array, Array]:
    vectors, inverses = _inverses(roots * (X @ X.T) * roots.T, penalties, len(X))
    duals = vectors @ (inverses[..., None] * (vectors.T @ targets))
    # The intercept is not penalised, so its direction adds nothing to the diagonal of the inverse.
    diagonals = inverses @ (vectors**2).T - inverses @ (vectors.T @ roots) ** 2 * roots.T**2
    best, residuals = _least(duals / diagonals[..., None])
    return (roots * duals[best]).T.astype(X.dtype) @ X, residuals


def _by_genes(X: Array, roots: Array, targets: Array, penalties: Array) -> tuple[Array, Array]:
    weighted = roots * X
    vectors, inverses = _inverses(weighted.T @ weighted, penalties, len(X))
    coordinates = weighted @ vectors
    weights = inverses[..., None] * (coordinates.T @ targets)
    leverages = inverses @ (coordinates**2).T + roots.T**2
    best, residuals = _least((targets - coordinates @ weights) / (1 - leverages[..., None]))
    return (vectors @ weights[best]).T, residuals


def _inverses(gram: Array, penalties: Array, samples: int) -> tuple[Array, Array]:
    """The eigenvectors of a Gram matrix, and the eigenvalues of its inverse under each penalty."""
    eigenvalues, vectors = eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    return vectors, 1 / (np.maximum(eigenvalues, 0) + penalties[:, None] * max(eigenvalues.sum() / samples, 1e-12))


def _least(residuals: Array) -> tuple[int, Array]:
    best = int(np.square(residuals).sum(axis=(1, 2)).argmin())
    return best, residuals[best]


class PanelRidge(Classifier):
    """Average the scores of class-balanced ridge classifiers on each of `panels`, and on all genes.

    Averaging spares the choice of a panel size, which few samples cannot make well. With more genes than samples,
    ridge fits a small class's own samples but scores new ones too low, whatever their weight; the intercepts undo that
    by centring the leave-one-out scores.

    Args:
        panels: markers for each class.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,), for values less `centre_`.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, panels: tuple[int, ...] = (10, 40, 160, 640)) -> None:
        self.panels = panels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for size in self.panels:
            check_count("A panel's size", size)
        values, codes = self._check_labelled(X, y)
        scores, weights = marker_scores(values, codes), balancing_weights(codes)
        self.centre_ = weights.astype(values.dtype) @ values
        values = values - self.centre_
        self.coef_, self.intercept_ = np.zeros(scores.shape), np.zeros(len(scores))
        panels = [genes for size in self.panels if len(genes := ranked_markers(scores, size)) < values.shape[1]]
        share = 1 / (len(self.panels) + 1)
        for genes in panels:
            self._add_panel(values.take(genes, axis=1), codes, genes, share)
        self._add_panel(values, codes, slice(None), 1 - share * len(panels))  # also for the panels that hold every gene
        return self

    def _add_panel(self, panel: Array, codes: Array, genes: Array | slice, share: float) -> None:
        coefficients, left_out = balanced_ridge(panel, codes)
        self.coef_[:, genes] += share * coefficients
        self.intercept_ -= share * balancing_weights(codes) @ left_out

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.intercept_
