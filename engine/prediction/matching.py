"""Lining new samples up with a model's genes, and finding those that lack too many of them."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..core.expression import ExpressionData
from ..core.names import distinct_genes
from ..core.shared_genes import MatchedBy, values_for_genes
from ..errors import InputError
from ..estimator import as_input_error
from ..steps.markers import ranked_markers
from ..types import Array
from ..wording import listing

_LARGEST = 1e15

Places: TypeAlias = Array | slice
Samples: TypeAlias = pd.DataFrame | ExpressionData
"""Samples in rows and genes in columns, or data as it was read, whose gene symbols can then be used too."""


@dataclass(frozen=True, eq=False)
class RequiredGenes:
    """Columns that a model relies on, and the least share of them that a new sample must have.

    The `description` fits "the 50 …".
    """

    description: str
    columns: Array
    share: float


@dataclass(frozen=True, eq=False)
class Matched:
    """New samples on a model's genes, NaN where absent."""

    names: pd.Index
    values: Array
    by: MatchedBy

    @property
    def absent(self) -> Array:
        """Whether each gene has no value in any sample."""
        return np.isfinite(self.values).sum(axis=0) == 0


def named_table(samples: Samples) -> pd.DataFrame:
    """The values under distinct gene ids. Repeats are numbered as the reader numbers them, whatever their order."""
    table = samples.values if isinstance(samples, ExpressionData) else samples
    if not isinstance(table, pd.DataFrame):
        raise InputError("Genes are matched by id, so the values must be a DataFrame with a column for each gene.")
    ids = table.columns.astype(str)
    if ids.has_duplicates:
        ids = pd.Index(distinct_genes(list(ids), as_numbers(table)))
    return table.set_axis(ids, axis=1)


def subset(data: ExpressionData, rows: Places = slice(None), columns: Places = slice(None)) -> ExpressionData:
    parts = data.values.iloc[rows, columns], data.samples.iloc[rows], data.genes.iloc[columns]
    return replace(data, values=parts[0], samples=parts[1], genes=parts[2])


def as_numbers(table: pd.DataFrame) -> Array:
    """With any value that no measurement could have made infinite."""
    with as_input_error():
        values = table.to_numpy(float, na_value=np.nan)
    return np.where(np.abs(values) > _LARGEST, np.inf, values)


def match(samples: Samples, genes: pd.Index, symbols: tuple[str, ...], *, same_platform: bool) -> Matched:
    """Find `genes` in new samples: on the same platform by their exact ids, else by whatever the two share."""
    table = named_table(samples)
    if not len(table):
        raise InputError("There are no new samples to predict.")
    found = table.loc[:, table.columns.isin(genes)]
    if table.index.astype(str).isin(genes).sum() > max(found.shape[1], len(table) / 2):
        raise InputError("The new data has genes in its rows. Transpose it, so that each row is a sample.")
    by: MatchedBy = "id"
    if found.shape[1] < len(genes) or not (same_platform or isinstance(samples, pd.DataFrame)):
        study = samples if isinstance(samples, ExpressionData) else table.select_dtypes(exclude="str")
        loosely, loosely_by = values_for_genes(study, list(genes), symbols or None)
        if not same_platform or (loosely.shape[1] > found.shape[1] and found.shape[1] < 0.9 * len(genes)):
            exact = found.shape[1] >= 0.9 * loosely.shape[1] and loosely_by == "id"
            found, by = (found, by) if exact else (loosely, loosely_by)
    if not found.shape[1]:
        raise InputError(
            f"No gene of the new data is in the training data. Its ids look like {listing(table.columns[:2])}, and "
            f"the model's like {listing(genes[:2])}. If the platforms differ, add gene symbols to both."
        )
    values = np.full((len(table), len(genes)), np.nan)
    values[:, genes.get_indexer(found.columns)] = as_numbers(found)
    return Matched(table.index, values, by)


def required_genes(X: Array, markers: Array, used: Array, classes: Array) -> tuple[RequiredGenes, ...]:
    """What a model that classifies on the columns `used` relies on, eased by the gaps that are usual in training."""
    strengths, present = np.abs(markers[:, used]), ~np.isnan(X)
    needs = [("best markers", used[ranked_markers(strengths, 50)[:50]], 0.8)]
    if len(used) > 20:
        needs += [
            (f"best markers of {name}", used[np.argsort(-own)[:20]], 0.6)
            for name, own in zip(classes, strengths, strict=True)
        ]
    needs += [
        ("genes that it classifies on", used, 0.7),
        ("genes that it was trained on", np.flatnonzero(present.mean(axis=0) >= 0.5), 0.5),
    ]
    return tuple(
        RequiredGenes(text, columns.astype(np.int32), share * float(np.quantile(present[:, columns].mean(axis=1), 0.1)))
        for text, columns, share in needs
    )


def lacking_genes(values: Array, genes: pd.Index, needs: tuple[RequiredGenes, ...]) -> list[str]:
    """For each sample, a sentence if it lacks too many of the genes that the model relies on, else empty text."""
    reasons = [""] * len(values)
    for need in needs:
        absent = np.isnan(values[:, need.columns])
        for row in np.flatnonzero(1 - absent.mean(axis=1) < need.share - 1e-9):
            lacking = genes[need.columns[absent[row]]]
            reasons[row] = reasons[row] or (
                f"It lacks {len(lacking):,} of the {len(need.columns):,} {need.description} ({listing(lacking, 4)})."
            )
    return reasons
