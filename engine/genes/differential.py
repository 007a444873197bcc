"""Which genes change: limma's moderated t and F, with voom for read counts and limma-trend for their logs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..errors import InputError
from ..steps.logs import Logs
from ..types import Array, Progress, no_progress, part_of
from .contrasts import Hypothesis
from .design import GeneDesign, filled
from .linear_model import Fits, LinearModel, Prior, consensus, fit_prior

_VALUES_AT_ONCE = 250_000
_CORRELATED_VALUES = 2_000_000
"""In a larger study, evenly spaced genes with this many values give the one correlation, to about 0.005."""
_TECHNICAL_CORRELATION, _ABUNDANT_GENES = 0.9, 500
_ROBUST_ROUNDS = 3
_TRIMMED_FREEDOM = 0.92
"""The share of its degrees of freedom that a variance keeps without its largest term."""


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
    fits, means = _fit(logs, design, None, progress)
    if logs.library_sizes is None or not (known := fits.freedom > 0).any():
        return None
    log_counts = means[known] + _log_millions(logs.library_sizes, design).mean()
    order = np.argsort(log_counts)
    places, heights = _lowess(log_counts[order], fits.variances[known][order] ** 0.25)
    return Voom(places, np.maximum(heights, 1e-3), design.model)


def _lowess(x: Array, y: Array, span: float = 0.5) -> tuple[Array, Array]:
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
