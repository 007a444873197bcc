"""The bundled table of human genes, which is read when it is first needed."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

_TABLE = Path(__file__).parent / "bundle" / "human_genes" / "genes.tsv.gz"
_SETTLED_ENTREZ = 1_000_000  # most later ids are of predicted genes, which come and go
_NEIGHBOURS = 50


@cache
def human_genes() -> pd.DataFrame:
    """A row for each gene, indexed by Entrez id: its symbol, Ensembl ids, aliases, type and name."""
    return pd.read_table(_TABLE, index_col="entrez", engine="pyarrow", keep_default_na=False)


@cache
def symbol_by(column: str) -> pd.Series:
    """Symbols by their upper-case "symbol", "ensembl" id or "aliases". Names that several genes have are left out."""
    genes = human_genes()
    names = genes[column].str.upper().set_axis(genes["symbol"])
    if column != "symbol":
        names = names[names != ""].str.split("|").explode()
    pairs = pd.DataFrame({"name": names.to_numpy(), "symbol": names.index}, dtype="str").drop_duplicates()
    return pairs.drop_duplicates("name", keep=False).set_index("name")["symbol"]


@cache
def by_symbol() -> pd.DataFrame:
    """Each symbol's `type` and `name`."""
    return human_genes().drop_duplicates("symbol").set_index("symbol")[["type", "name"]]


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
    upper = symbols.str.upper()
    spellings = upper, upper.str.replace(".", "-", regex=False)
    present, earlier = (
        spellings[0].map(table).fillna(spellings[1].map(table)) for table in map(symbol_by, ("symbol", "aliases"))
    )
    found = present.fillna(earlier.mask(earlier.isin(present.dropna()) | earlier.astype("str").str.match(r"LOC\d")))
    is_human = symbols.str.replace("orf", "", regex=False).str.isupper()
    return found.where(is_human).fillna(symbols).astype("str")
