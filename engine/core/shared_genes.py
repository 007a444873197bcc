"""The genes that several studies have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .expression import ExpressionData
from .identifiers import current_symbols, gene_symbols, without_numbering

MatchedBy = Literal["id", "symbol"]


@dataclass(frozen=True, eq=False)
class GeneMatch:
    """Studies on their shared genes.

    Attributes:
        tables: each study's values, samples × genes. All have the same columns, in alphabetical order.
        columns: for each study, the position that each of those genes has among its own columns.
        by: whether the columns are named by gene id, as the first study writes it, or by symbol.
        gene_counts: how many different ids or symbols each study has.
        collapsed: whether any study has several probes of a shared gene.
    """

    tables: tuple[pd.DataFrame, ...]
    columns: tuple[Array, ...]
    by: MatchedBy
    gene_counts: tuple[int, ...]
    collapsed: bool

    @property
    def genes(self) -> pd.Index:
        return self.tables[0].columns

    @property
    def sentence(self) -> str:
        totals = listing((f"{count:,}" for count in self.gene_counts), len(self.gene_counts), quoted=False)
        text = f"The studies share {counted(len(self.genes), 'gene')}, matched by {self.by}, of their {totals}."
        return text + " Where a gene has several probes, the brightest is used." * self.collapsed


def match_genes(studies: Sequence[ExpressionData | pd.DataFrame]) -> GeneMatch:
    """Match studies by their gene ids or, where that finds more genes, by their symbols. Letter case is ignored.

    Of several probes of one gene, each study's brightest is taken. The result does not depend on the order of the
    genes in any study. A DataFrame has samples in its rows, and may repeat a column name.

    Raises:
        InputError: if the studies have no gene in common.
    """
    tables = [_values(study) for study in studies]
    ids = [without_numbering(table.columns) for table in tables]
    symbols = [_current(symbols_of(study)) for study in studies]
    by, keys = _choose_keys(ids, symbols)
    if (common := _common(keys)).empty:
        raise InputError(
            f"The studies have no gene in common: their ids look like {listing([own[0] for own in ids if len(own)])}. "
            "Add gene symbols to those that lack them, from the platform's table or a table of ids and symbols."
        )
    columns = tuple(brightest_probes(table, own, common) for table, own in zip(tables, keys, strict=True))
    names = ids[0] if by == "id" else symbols[0].where(symbols[0] != "", ids[0])
    genes = pd.Index(names[columns[0]], dtype="str", name="gene")
    return GeneMatch(
        tables=tuple(table.iloc[:, own].set_axis(genes, axis=1) for table, own in zip(tables, columns, strict=True)),
        columns=columns,
        by=by,
        gene_counts=tuple(len(_common([own])) for own in keys),
        collapsed=any((common.get_indexer(own) >= 0).sum() > len(common) for own in keys),
    )


def values_for_genes(
    study: ExpressionData | pd.DataFrame, ids: Sequence[str], symbols: Sequence[str] | None = None
) -> tuple[pd.DataFrame, MatchedBy]:
    """A study's values under another's gene ids, for those genes that it has, and what they were matched by.

    The rules are those of `match_genes`. Ids that share a symbol all get the study's brightest probe of it.
    """
    table, wanted = _values(study), pd.Index(ids, dtype="str")
    known = symbols_of(pd.DataFrame(columns=wanted)) if symbols is None else pd.Series(list(symbols), dtype="str")
    by, (asked, offered) = _choose_keys(
        [without_numbering(wanted), without_numbering(table.columns)], [_current(known), _current(symbols_of(study))]
    )
    common = _common([asked, offered])
    places = common.get_indexer(asked)
    columns = brightest_probes(table, offered, common)[places[places >= 0]]
    if by == "id" and table.columns.is_unique:  # "TP53 (2)" is the second brightest probe in every file that is read
        same = table.columns.astype("str").get_indexer(wanted)
        is_numbered = (same >= 0) & (wanted != without_numbering(wanted))
        columns = np.where(is_numbered[places >= 0], same[places >= 0], columns)
    return table.iloc[:, columns].set_axis(wanted[places >= 0], axis=1), by


def symbols_of(study: ExpressionData | pd.DataFrame) -> pd.Series:
    """The symbol of each column, or empty text."""
    return study.symbols if isinstance(study, ExpressionData) else gene_symbols(pd.DataFrame(index=study.columns))


def gene_keys(ids: pd.Index) -> pd.Index:
    """Ids or symbols in the form in which they are compared: in upper case, and without an Ensembl id's version."""
    return ids.str.strip().str.upper().str.replace(r"^(ENS[A-Z]*\d{11})\.\d+", r"\1", regex=True)


def brightest_probes(table: pd.DataFrame, keys: pd.Index, wanted: pd.Index) -> Array:
    """For each of the `wanted` keys, the position of the column with the highest mean among those that have it.

    A probe that is missing in most samples comes last. Ties are settled by the values, never by position.
    """
    gene = wanted.get_indexer(keys)
    places = np.flatnonzero(gene >= 0)
    if len(places) == len(wanted):
        return places[np.argsort(gene[places])]
    values = table.iloc[:, places].to_numpy(float, na_value=np.nan)
    present = np.isfinite(values)
    values, count = np.where(present, values, 0), present.sum(axis=0)
    fingerprint = (values * np.sqrt(np.arange(2, len(values) + 2))[:, None]).sum(axis=0)
    brightness = values.sum(axis=0) / np.maximum(count, 1)
    order = places[np.lexsort((fingerprint, -brightness, 2 * count < len(values), gene[places]))]
    return order[np.diff(gene[order], prepend=-1) > 0]


def _values(study: ExpressionData | pd.DataFrame) -> pd.DataFrame:
    return study.values if isinstance(study, ExpressionData) else study


def _current(symbols: pd.Series) -> pd.Index:
    return pd.Index(current_symbols(symbols.reset_index(drop=True)) if (symbols != "").any() else symbols)


def _choose_keys(ids: Sequence[pd.Index], symbols: Sequence[pd.Index]) -> tuple[MatchedBy, list[pd.Index]]:
    """The ids of a study without symbols stand in for them, since they may be the symbols of another species."""
    id_keys, known = [gene_keys(own) for own in ids], [gene_keys(own) for own in symbols]
    symbol_keys = [own if (own != "").any() else keys for own, keys in zip(known, id_keys, strict=True)]
    if len(_common(id_keys)) >= len(_common(symbol_keys)) and not _ids_clash(id_keys, known):
        return "id", id_keys
    return "symbol", symbol_keys


def _common(keys: Sequence[pd.Index]) -> pd.Index:
    return reduce(pd.Index.intersection, (own.unique() for own in keys)).drop("", errors="ignore").sort_values()


def _ids_clash(ids: Sequence[pd.Index], symbols: Sequence[pd.Index]) -> bool:
    """Whether the same ids mostly stand for different genes, as the feature numbers of two platforms do."""
    known = [pd.Series(own, index=keys)[own != ""].sort_values() for keys, own in zip(ids, symbols, strict=True)]
    first, *others = (own[~own.index.duplicated()] for own in known)
    pairs = (pd.DataFrame({"first": first.reindex(other.index), "other": other}).dropna() for other in others)
    return any((pair["first"] == pair["other"]).mean() < 0.5 for pair in pairs)
