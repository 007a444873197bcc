"""Lining new samples up with the training data, and refusing those that a model would misread."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.scale import looks_linear
from ..errors import InputError
from ..estimator import as_input_error
from ..types import Array
from ..wording import listing

_GENES_COMPARED = 2000


@dataclass(frozen=True, eq=False)
class RequiredGenes:
    """Columns that a model relies on, and the least share of them that a new sample must have."""

    columns: Array
    share: float


@dataclass(frozen=True, eq=False)
class Template:
    """What new samples have to match.

    Attributes:
        needs: by a description that fits "the 50 …".
        values: the training samples on `columns`, some evenly spaced genes.
        rescales: whether the model scales each sample itself, and so bears a moderate change of level or spread.
    """

    genes: pd.Index
    needs: dict[str, RequiredGenes]
    columns: Array
    values: Array
    rescales: bool

    def match(self, X_new: pd.DataFrame) -> Array:
        """The values in the order of `genes`, NaN where absent."""
        ids = gene_ids(X_new)
        places = self.genes.get_indexer(ids)
        wanted = places >= 0
        if (self.genes.get_indexer(X_new.index.astype(str)) >= 0).sum() > wanted.sum():
            raise InputError("The new data has genes in its rows. Transpose it, so that each row is a sample.")
        if not len(X_new):
            raise InputError("There are no new samples to predict.")
        if not wanted.any():
            raise InputError(
                f"No gene of the new data is in the training data. Its ids look like {listing(ids, 2)}, and the "
                f"model's like {listing(self.genes, 2)}."
            )
        check_distinct(ids[wanted], "new")
        values = np.full((len(X_new), len(self.genes)), np.nan)
        with as_input_error():
            values[:, places[wanted]] = X_new.loc[:, wanted].to_numpy(float, na_value=np.nan)
        if (infinite := np.isinf(values).any(axis=1)).any():
            raise InputError(f"There are infinite values in {listing(X_new.index[infinite])}. Make them missing.")
        self._check_genes(values, X_new.index)
        self._check_scale(values[:, self.columns], X_new.index)
        return values

    def _check_genes(self, values: Array, samples: pd.Index) -> None:
        for description, need in self.needs.items():
            absent = np.isnan(values[:, need.columns])
            if (short := 1 - absent.mean(axis=1) < need.share - 1e-9).any():
                lacking = self.genes[need.columns[absent[short.argmax()]]]
                raise InputError(
                    f"Too few of the model's genes have values in {_named(samples, short)}: {samples[short][0]} lacks "
                    f"{len(lacking)} of the {len(need.columns)} {description} ({listing(lacking)}). Supply those "
                    "genes, or train on the genes that both sets have."
                )

    def _check_scale(self, new: Array, samples: pd.Index) -> None:
        shared = ~np.isnan(new).all(axis=0)
        new, old = new[:, shared], self.values[:, shared]
        old = old[~np.isnan(old).all(axis=1)]
        off = _off_scale(new, old, self.rescales)
        centred = _lost_profile(new, old)
        if not (off.any() or centred):
            return
        linear = looks_linear(old)
        if centred:
            cause = "Each gene seems to have been centred or standardised."
        elif looks_linear(new[off]) == linear:
            cause = "They may have another log base, multiplier or normalisation."
        else:
            cause = f"They look {'logged or standardised' if linear else 'linear'}, and the training values do not."
        off |= centred
        raise InputError(
            f"The values of {_named(samples, off)} are on another scale than the training data: most lie "
            f"{_span(new[off])}, against {_span(old)}. {cause} Process both sets in the same way."
        )


def make_template(genes: pd.Index, X: Array, needs: Mapping[str, RequiredGenes], *, rescales: bool) -> Template:
    """Each need is lowered in proportion to the gaps that are usual in the training samples `X`."""
    lowered = {
        description: RequiredGenes(
            need.columns, need.share * np.quantile(1 - np.isnan(X[:, need.columns]).mean(axis=1), 0.1)
        )
        for description, need in needs.items()
    }
    usable = np.flatnonzero(np.isnan(X).mean(axis=0) <= 0.5)
    columns = usable[:: -(-len(usable) // _GENES_COMPARED)]
    return Template(genes, lowered, columns, X[:, columns], rescales)


def gene_ids(table: pd.DataFrame) -> pd.Index:
    if not isinstance(table, pd.DataFrame):
        raise InputError("Genes are matched by id, so the values must be a DataFrame with a column for each gene.")
    return table.columns.astype(str)


def check_distinct(genes: pd.Index, which: str) -> None:
    if genes.has_duplicates:
        raise InputError(f"The {which} data repeats the gene ids {listing(genes[genes.duplicated()].unique())}.")


def _off_scale(new: Array, old: Array, rescales: bool) -> Array:
    """Which new samples are on another scale. Arrays vary, so a lone one must be far outside the training range.

    A smaller change shows only in the median of many, and then marks them all.
    """
    rows = np.sort(np.vstack([old, new]))
    last = (~np.isnan(rows)).sum(axis=1, keepdims=True) - 1
    quantiles = np.take_along_axis(rows, (last * np.linspace(0.025, 0.975, 39)).round().astype(int), axis=1)
    known, usual = slice(len(old)), np.median(quantiles[: len(old)], axis=0)
    if not (unit := np.ptp(usual)):
        return np.zeros(len(new), bool)
    # The Kolmogorov-Smirnov distance from the usual sample. The margin keeps a rounded floor value from counting.
    places, margin = np.arange(len(usual)), unit / 100
    above = np.searchsorted(usual, quantiles - margin) - places
    below = places + 1 - np.searchsorted(usual, quantiles + margin)
    distance = np.maximum(above, below).max(axis=1) / len(usual)
    spread = np.log(np.maximum(np.ptp(quantiles, axis=1) / unit, 1e-9))
    level = (np.median(quantiles, axis=1) - np.median(usual)) / unit

    def is_outside(measure: Array, slack: float) -> Array:
        return np.abs(measure[len(old) :]) > np.abs(measure[known]).max() + slack

    def has_moved(measure: Array, least: float) -> bool:
        sd = np.ptp(np.quantile(measure[known], [0.16, 0.84])) / 2
        luck = sd * 2 * np.sqrt(1 / len(new) + 1 / len(old)) + (np.abs(measure[known]).max() + least) / len(new)
        return abs(np.median(measure[len(old) :])) > max(1.5 * sd + luck, least)

    moved = has_moved(spread, np.log(2)) if rescales else has_moved(spread, np.log(1.3)) or has_moved(level, 0.12)
    far = is_outside(distance, 0.3 + 1.5 / np.sqrt(new.shape[1])) | is_outside(spread, np.log(5))
    signed = ((new < -margin).mean(axis=1) > 0.2) & (np.nanmin(old) >= 0)
    return far | signed | moved


def _lost_profile(new: Array, old: Array) -> bool:
    """Whether the new values centre on zero, and genes that are high in every training sample are not high in them."""
    new, old = (np.clip(values, *np.nanquantile(values, [0.01, 0.99])) for values in (new, old))
    if new.shape[1] < 50 or abs(np.nanmean(new)) > 0.25 * np.nanstd(new):
        return False
    halves = np.nan_to_num(old[::2]), np.nan_to_num(old[1::2])  # the profile must not come from the samples it judges
    profile = halves[0].mean(axis=0) - halves[0].mean()

    def agreement(values: Array) -> float:
        values = values - values.mean(axis=1, keepdims=True)
        return np.median(values @ profile / (np.linalg.norm(values, axis=1) * np.linalg.norm(profile) + 1e-12))

    usual = agreement(halves[1])
    return usual > 0.5 and agreement(np.nan_to_num(new)) < usual / 3


def _span(values: Array) -> str:
    low, high = np.nanquantile(values, [0.05, 0.95])
    return f"between {low:.3g} and {high:.3g}" if high < 100 else f"between {low:,.0f} and {high:,.0f}"


def _named(samples: pd.Index, chosen: Array) -> str:
    return "the new samples" if chosen.all() else listing(samples[chosen])
