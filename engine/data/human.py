"""The bundled table of human genes, which is read when it is first needed."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

_TABLE = Path(__file__).parent / "bundle" / "human_genes" / "genes.tsv.gz"
_SETTLED_ENTREZ = 1_000_000  # most later ids are of predicted genes, which come and go
_NEIGHBOURS = 50


@cache
def human_genes() -> pd.DataFrame:
    """A row for each gene, indexed by Entrez id: its symbol, Ensembl ids, aliases, type and name."""
    return pd.read_table(_TABLE, index_col="entrez", engine="pyarrow", keep_default_na=False)


def symbols_by(kind: Literal["symbol", "ensembl", "aliases"], names: pd.Series) -> pd.Series:
    """The symbol of the gene that has each name, in any letter case. NaN if none has it, or if several do."""
    return _look_up(symbol_by(kind), names.str.upper())


def about_symbols(fact: Literal["type", "name"], symbols: pd.Series) -> pd.Series:
    """What kind of gene each symbol stands for, or its full name. NaN if it is not a human symbol."""
    return _look_up(_fact_table(fact), symbols)


def are_entrez_ids(numbers: pd.Series) -> bool:
    """Whether these are Entrez ids, and not row, feature or clone numbers.

    Three in four of the first ten thousand whole numbers are some gene's id, so finding many proves nothing. Real ids
    are missing from the table far less often than the numbers around them.
    """
    known = np.sort(human_genes().index.to_numpy())
    tried = numbers[numbers < _SETTLED_ENTREZ].unique()
    low, high = np.maximum(tried - _NEIGHBOURS, 1), tried + _NEIGHBOURS + 1
    missing_by_chance = (1 - (np.searchsorted(known, high) - np.searchsorted(known, low)) / (high - low)).sum()
    missing = (~np.isin(tried, known)).sum()
    return bool(missing <= min(missing_by_chance / 3, missing_by_chance - 3 * np.sqrt(missing_by_chance) - 1))


def current_symbols(symbols: pd.Series) -> pd.Series:
    """Human symbols as they are written today: MLL becomes KMT2A, and HLA.A, as R writes it, HLA-A.

    An earlier symbol stays if several genes have had it, or if today's symbol is in the list too, which shows that it
    meant another gene. So does whatever is not written as a human symbol, such as the mouse's Trp53.
    """
    is_human = symbols.str.replace("orf", "", regex=False).str.isupper()
    found = symbols_by("symbol", symbols)
    if len(others := symbols[is_human & found.isna()]):
        dashed, taken = others.str.replace(".", "-", regex=False), set(found.tolist())
        earlier = symbols_by("aliases", others).fillna(symbols_by("aliases", dashed))
        earlier = earlier.mask(earlier.map(taken.__contains__) | earlier.str.match(r"LOC\d"))
        found.loc[(is_human & found.isna()).to_numpy()] = symbols_by("symbol", dashed).fillna(earlier).to_numpy()
    return found.where(is_human).fillna(symbols)


@cache
def symbol_by(kind: str) -> dict[str, str | None]:
    """Symbols by their upper-case names of one kind, with None for a name that several genes have."""
    table: dict[str, str | None] = {}
    for symbol, names in zip(human_genes()["symbol"].tolist(), human_genes()[kind].tolist(), strict=True):
        for name in filter(None, names.upper().split("|")):
            table[name] = symbol if table.get(name, symbol) == symbol else None
    return table


@cache
def _fact_table(fact: str) -> dict[str, str | None]:
    return dict(zip(human_genes()["symbol"].tolist(), human_genes()[fact].tolist(), strict=True))


def _look_up(table: dict[str, str | None], keys: pd.Series) -> pd.Series:
    """`Series.map` would index the whole table anew for each call."""
    return pd.Series([table.get(key) for key in keys.tolist()], index=keys.index, dtype="str")
