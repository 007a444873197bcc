"""Which genes a data set's ids stand for: their symbols, titles, species and human orthologues.

The bundled tables of genes are read when they are first needed.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from .names import MISSING, bare, is_symbol

GENE_TABLES = Path(__file__).parents[1] / "data" / "bundle" / "human_genes"
MODEL_ORGANISMS = {
    "mouse": r"ENSMUSG\d{11}",
    "rat": r"ENSRNOG\d{11}",
    "zebrafish": r"ENSDARG\d{11}",
    "fly": r"FBgn\d{7}",
    "worm": r"WBGene\d{8}",
    "yeast": r"\bY[A-P][LR]\d{3}[WC](?:-[A-Z])?",
}
"""The species whose genes have orthologues in the bundled table, each with the form of its ids."""

_ORGANISM_ID = "|".join(MODEL_ORGANISMS.values())
_SPECIES_IDS = {"human": r"ENSG\d{11}", **MODEL_ORGANISMS, "another species": r"ENS[A-Z]{3,}G\d{11}"}
_KNOWN_SHARE = 0.25  # of some names that must be a species' for all to be taken as such
_SETTLED_ENTREZ = 1_000_000  # most later ids are of predicted genes, which come and go
_LOWEST_ORGANISM_ENTREZ = 11_000
_FEWEST_SYMBOLS = 10  # a, b and c are genes of the fly
_NEIGHBOURS = 50

_LIKELY_HEADINGS = ("identifier", "gene", "featurename", "ilmngene")
_ENTREZ_HEADING = re.compile(r"(entrez|locuslink|ncbigene)(gene)?(ids?)?")
_TITLE_HEADINGS = ("description", "genedescription", "genetitle", "prgenetitle", "title", "name", "genename")
_PLACEHOLDERS = MISSING | {"-666", "--Control"}

_SYMBOL = r"[A-Za-z][A-Za-z0-9.@-]{0,24}(_\d)?"
_ACCESSION = r"[A-Z]\d{5}|[A-Z]{2}\d{6}|[NX][MR]_\d+(\.\d+)?|ENS[A-Z]*\d{11}.*|Hs\.\d+"
_NO_SYMBOL = rf"{_ACCESSION}|.*_[as]t|[\d.]+|\d\d?-[A-Z][a-z]{{2}}(-\d+)?|\d{{4}}-\d\d-.*"  # or a spreadsheet's date
_ENTREZ = r"X?(\d{1,9})(?:\.0|_at)?"  # as R, a spreadsheet or a Brainarray probe set writes it
_CELLS_TRIED = 2000
_PROBE_IDS = {
    "Affymetrix arrays": r".+_[as]t",
    "Illumina BeadChips": r"ILMN_\d+",
    "Agilent arrays": r"A_\d+_P\d+",
    "spotted or early oligonucleotide arrays": r"IMAGE:? ?\d+|Hsa\.\d+|[HNRTW]\d{5}|A[AI]\d{6}",  # clones and ESTs
}


@cache
def human_genes() -> pd.DataFrame:
    """A row for each gene, indexed by Entrez id: its symbol, Ensembl ids, aliases, type and name."""
    return pd.read_table(GENE_TABLES / "genes.tsv.gz", index_col="entrez", engine="pyarrow", keep_default_na=False)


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


@cache
def _organism_genes(species: str = "") -> pd.DataFrame:
    """The genes of a model organism, or of all, that have a `human` orthologue; the best supported first."""
    if species:
        return _organism_genes()[_organism_genes()["species"] == species]
    table = pd.read_table(GENE_TABLES / "orthologues.tsv.gz", dtype="str", keep_default_na=False)
    return table.iloc[np.argsort(-table["sources"].astype(int), kind="stable")]


@cache
def _organism_table(species: str, fact: str, *keys: str) -> dict[str, str | None]:
    genes = _organism_genes(species)[::-1]
    return {
        key: own for name in keys for key, own in zip(genes[name].tolist(), genes[fact].tolist(), strict=True) if key
    }


def species_of(symbols: pd.Series) -> str:
    """ "human", one of `MODEL_ORGANISMS`, "another species", or empty text if it cannot be told.

    Args:
        symbols: each gene's symbol or empty text, by its id. The ids decide if they can. Mouse and rat share most of
            their symbols, so a short list of the rat's passes for the mouse's.
    """
    ids = _tried(pd.Series(symbols.index, dtype="str"))
    for species, pattern in _SPECIES_IDS.items():
        if ids.str.contains(pattern).mean() > _KNOWN_SHARE:
            return species
    return _species_of_entrez(_entrez_numbers(ids)) or _species_of_symbols(_tried(symbols))


def human_orthologues(symbols: pd.Series, species: str) -> pd.Series:
    """For a model organism's symbols by id, the symbol of each gene's human orthologue, or empty text."""
    ids = pd.Series(symbols.index, symbols.index, "str").str.replace(f"^.*?({_ORGANISM_ID}).*", r"\1", regex=True)
    by_symbol = _organism_table(species, "human", "symbol")
    in_any_case = _look_up({name.upper(): human for name, human in by_symbol.items()}, symbols.str.upper())
    by_id = _look_up(_organism_table(species, "human", "ensembl"), ids)
    return by_id.fillna(_look_up(by_symbol, symbols)).fillna(in_any_case).fillna("")


def listed_symbols(names: pd.Series, species: str) -> pd.Series:
    """Upper-case symbols, Entrez or Ensembl ids, as symbols: today's human ones, or those of the `species`."""
    found = pd.to_numeric(names, errors="coerce").map(human_genes()["symbol"]).fillna(symbols_by("ensembl", names))
    if species not in MODEL_ORGANISMS:
        return current_symbols(found.fillna(names).astype("str"))
    by_id = {key.upper(): symbol for key, symbol in _organism_table(species, "symbol", "entrez", "ensembl").items()}
    return found.fillna(_look_up(by_id, names)).fillna(names).astype("str")


def meant_symbols(name: str) -> list[str]:
    """The human genes that a name stands for: the one of that symbol, or else all that have been called so."""
    if symbol := symbol_by("symbol").get(name.upper()):
        return [symbol]
    aliases = "|" + human_genes()["aliases"].str.upper() + "|"
    return human_genes()["symbol"][aliases.str.contains(f"|{name.upper()}|", regex=False)].tolist()


def _entrez_numbers(cells: pd.Series) -> pd.Series:
    """The whole numbers among some cells, if most are such."""
    is_number = cells.str.fullmatch(_ENTREZ)
    return (
        cells[is_number & (2 * is_number.sum() > (cells != "").sum())]
        .str.replace(_ENTREZ, r"\1", regex=True)
        .astype(int)
    )


def _species_of_entrez(numbers: pd.Series) -> str:
    """A model organism's ids start in the ten thousands at least, which tells them from row and feature numbers."""
    if numbers.empty:
        return ""
    if are_entrez_ids(numbers):
        return "human"
    found = _look_up(_organism_table("", "species", "entrez"), numbers.astype("str")).value_counts()
    is_likely = numbers.min() > _LOWEST_ORGANISM_ENTREZ and found.max() > _KNOWN_SHARE * len(numbers)
    return str(found.idxmax()) if is_likely else ""


def _species_of_symbols(symbols: pd.Series) -> str:
    """The species that has most of these symbols. One that is also in its letter case counts twice."""
    names = symbols.tolist()

    def share(species: str) -> float:
        written, upper = _known_symbols(species)
        return sum((name in written) + (name.upper() in upper) for name in names) / (2 * len(names) or 1)

    if not names:
        return ""
    is_plainly_human = share("human") > 0.6  # which spares reading the other table
    likeliest = "human" if is_plainly_human else max(("human", *MODEL_ORGANISMS), key=share)
    return likeliest if share(likeliest) > _KNOWN_SHARE else ""


@cache
def _known_symbols(species: str) -> tuple[set[str], set[str]]:
    """As they are written, and in upper case."""
    symbols = (human_genes() if species == "human" else _organism_genes(species))["symbol"]
    return set(symbols.tolist()), set(symbols.str.upper().tolist())


def array_type(ids: pd.Index) -> str:
    """The arrays whose probes most of these ids are, or empty text."""
    some = without_numbering(ids[:: -(-len(ids) // _CELLS_TRIED) or 1].astype("str"))
    return next((name for name, pattern in _PROBE_IDS.items() if some.str.fullmatch(pattern).mean() > 0.5), "")


def gene_symbols(genes: pd.DataFrame) -> pd.Series:
    """Each gene's symbol, or empty text.

    A column of symbols comes first, and is kept as it is written. Its gaps are filled from the Ensembl or Entrez
    ids of humans and `MODEL_ORGANISMS`, and from ids that are symbols themselves.
    """
    symbols = pd.Series("", index=pd.RangeIndex(len(genes)), dtype="str")
    for found in _sources(genes):
        symbols = symbols.mask(symbols == "", found.fillna(""))
        if (symbols != "").all():
            break
    return symbols.set_axis(genes.index).rename("symbol")


def gene_titles(genes: pd.DataFrame, symbols: pd.Series) -> pd.Series:
    """What each gene is called in words, or empty text. Data without titles gets those of its human symbols."""
    headings = {bare(str(name)): name for name in genes}
    named = [headings[heading] for heading in _TITLE_HEADINGS if heading in headings]
    wordy = (name for name in genes if not _names_symbols(bare(str(name))) and _is_wordy(genes[name]))
    column = named[0] if named else next(wordy, None)
    titles = pd.Series("", index=genes.index, dtype="str") if column is None else _cleaned(genes[column])
    titles = titles.mask((titles == symbols) | (titles == genes.index), "")
    if (titles == "").all() and (symbols != "").any():
        return about_symbols("name", symbols).fillna("")
    return titles


def without_numbering(ids: pd.Index) -> pd.Index:
    """Ids as their file had them, before repeats were numbered: "TP53 (2)" or, by R and pandas, "TP53.1"."""
    ids = ids.astype("str")
    plain = ids.str.replace(r" \(\d+\)$", "", regex=True).str.replace(r"^(\D.*)\.\d{1,2}$", r"\1", regex=True)
    return plain.where(ids.unique().get_indexer(plain) >= 0, ids) if (plain != ids).any() else ids


def _sources(genes: pd.DataFrame) -> Iterator[pd.Series]:
    """Symbols by position from each thing that can give them, the most trusted first. Each is worked out on demand."""
    columns = [(bare(str(name)), _cleaned(cells).reset_index(drop=True)) for name, cells in genes.items()]
    ids = (bare(str(genes.index.name)), _cleaned(pd.Series(without_numbering(genes.index))))
    for heading, cells in columns:
        if _names_symbols(heading):
            written = _one_symbol(cells, assigned=heading == "geneassignment")
            yield written.mask(written.str.fullmatch(_NO_SYMBOL))
    for heading, cells in columns:
        if not _names_symbols(heading) and _are_symbols(
            cells, likely=is_symbol(heading) or heading in _LIKELY_HEADINGS
        ):
            yield _only_symbols(_one_symbol(cells))
    parts = _parts(ids[1])
    for heading, cells in (*((ids[0], part) for part in parts), *columns):
        yield from _from_database_ids(heading, cells)
    for part in parts:
        if _are_symbols(part, likely=_names_symbols(ids[0])):
            found = _only_symbols(part)
            yield found if _species_of_symbols(_tried(found)) in MODEL_ORGANISMS else current_symbols(found)


def _names_symbols(heading: str) -> bool:
    """Whether a heading leaves no doubt. "Gene name" does: it heads symbols in some files, and titles in others."""
    return heading == "geneassignment" or ("symbol" in heading and is_symbol(heading))


def _parts(ids: pd.Series) -> list[pd.Series]:
    """The ids, or the two halves of those like "TP53|7157" and "TP53 (7157)"."""
    if ids.str.contains(r"\||^\S+ \(\w+\)$").mean() > 0.5:
        halves = ids.str.extract(r"^([^| ]*)(?:\|| \()?([^|)]*)")
        return [halves[0], halves[1]]
    return [ids]


def _from_database_ids(heading: str, cells: pd.Series) -> Iterator[pd.Series]:
    tried = _tried(cells)
    if tried.str.contains(r"ENSG\d{11}").any():
        yield symbols_by("ensembl", cells.str.replace(r"^.*?(ENSG\d{11}).*", r"\1", regex=True))
    elif tried.str.contains(_ORGANISM_ID).any():
        ids = cells.str.replace(f"^.*?({_ORGANISM_ID}).*", r"\1", regex=True)
        yield _look_up(_organism_table("", "symbol", "ensembl"), ids)
    elif len(_entrez_numbers(tried)):
        numbers = _entrez_numbers(cells)
        if (species := _species_of_entrez(numbers)) in MODEL_ORGANISMS:
            yield _look_up(_organism_table(species, "symbol", "entrez"), numbers.astype("str")).reindex(cells.index)
        elif species or _ENTREZ_HEADING.fullmatch(heading):
            yield numbers.map(human_genes()["symbol"]).reindex(cells.index)


def _are_symbols(cells: pd.Series, *, likely: bool) -> bool:
    """Whether text is gene symbols. Under a `likely` heading its form decides, so that any species will do."""
    tried = _tried(cells)
    is_grouping = 20 * len(tried) < min((cells != "").sum(), _CELLS_TRIED)
    if is_grouping or not (_only_symbols(tried) != "").mean() > 0.3:
        return False
    if likely:
        return True
    if tried.str.replace(r"\d+$", "", regex=True).nunique() == 1:  # F2, F3, F5 are a numbering, though symbols too
        return False
    is_human = symbols_by("symbol", tried).notna().mean() > _KNOWN_SHARE
    return bool(is_human) or (len(tried) >= _FEWEST_SYMBOLS and _species_of_symbols(tried) in MODEL_ORGANISMS)


def _only_symbols(cells: pd.Series) -> pd.Series:
    return cells.where(cells.str.fullmatch(_SYMBOL) & ~cells.str.fullmatch(_ACCESSION), "")


def _one_symbol(cells: pd.Series, *, assigned: bool = False) -> pd.Series:
    """Of a probe's several genes, as in "MIR4640///DDR1", the first that codes for a protein, or else the first.

    Args:
        assigned: each gene is written as "accession // symbol // title // …".
    """
    if not assigned and not cells.str.contains(r"///|[;,|]").any():
        return cells
    each = cells.str.split("///" if assigned else r"///|[;,|]", regex=True).explode().astype("str")
    each = _cleaned(each.str.split("//").str[1] if assigned else each)
    each = each[each != ""]
    coding = each[about_symbols("type", each) == "protein-coding"]
    preferred = pd.concat([coding[~coding.str.match(r"LOC\d")], each])
    return preferred[~preferred.index.duplicated()].reindex(cells.index, fill_value="")


def _cleaned(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").fillna("").str.strip()
    return text.mask(text.isin(_PLACEHOLDERS), "")


def _tried(cells: pd.Series) -> pd.Series:
    """Some of the distinct values of a column, evenly spaced and the same for any order of the rows."""
    distinct = cells[cells != ""].drop_duplicates().sort_values()
    return distinct.iloc[:: len(distinct) // _CELLS_TRIED + 1]


def _is_wordy(cells: pd.Series) -> bool:
    return bool(cells.astype("str").str.contains(" ").mean() > 0.5)
