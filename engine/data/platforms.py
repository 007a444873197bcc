"""Give genes their symbols from a platform's table, or from any table of ids and symbols."""

import csv
import io
import re
from dataclasses import replace
from functools import partial
from itertools import dropwhile, takewhile

import pandas as pd

from ..core.expression import ExpressionData
from ..core.identifiers import gene_symbols, gene_titles, without_numbering
from ..core.shared_genes import gene_keys
from ..errors import InputError
from ..reading.files import open_text
from ..reading.limits import MAX_ANNOTATIONS, check, within_limits
from ..reading.source import Source, source_name
from ..wording import counted, listing

SYMBOL, TITLE = "Gene symbol", "Gene title"

_FEW_GROUPS = 20
_TABLE_START = re.compile(r"!platform_table_begin|\[Probes\]", re.I)
_TABLE_END = re.compile(r"!platform_table_end|\[Controls\]", re.I)
_REMARK = re.compile(r'"?[#!^]')


def add_symbols(data: ExpressionData, table: Source, *, origin: str = "") -> ExpressionData:
    """Data with gene symbols and titles from a platform's table, or from two columns of ids and symbols.

    The table is joined on the column that holds the data's gene ids, in any letter case. Human Entrez or Ensembl ids
    in it stand in for symbols. The last of the result's notes says how many genes got a symbol, and calls the
    table `origin` if that is given.

    Raises:
        InputError: if the table gives no symbol to any gene.
    """
    origin = origin or source_name(table)
    about = within_limits(partial(_about_genes, data.genes.index, data.name, origin), table)
    note = f"{origin} gave symbols to {about[SYMBOL].count():,} of the {counted(len(about), 'gene')}."
    about = about.combine_first(data.genes.filter([SYMBOL, TITLE])).reindex(data.genes.index).dropna(axis=1, how="all")
    genes = pd.concat([about.astype("str"), data.genes.drop(columns=list(about), errors="ignore")], axis=1)
    return replace(data, genes=genes, notes=(*data.notes, note))


def _read_table(source: Source) -> pd.DataFrame:
    """The cells of a platform's table, as GEO, Affymetrix, Illumina or a spreadsheet writes it. Row 0 is the top."""
    lines = [row.line for row in open_text(source).rows]
    start = next((place + 1 for place, line in enumerate(lines) if _TABLE_START.match(line)), 0)
    lines = list(takewhile(lambda line: not _TABLE_END.match(line), dropwhile(_REMARK.match, lines[start:])))
    delimiter = max("\t,; ", key=lambda mark: mark in "".join(lines[:2]))
    if delimiter != "," and len(lines) > 1 and lines[1].count(delimiter) == lines[0].count(delimiter) + 1:
        lines[0] = delimiter + lines[0]  # R gives the row names no heading
    check(source_name(source), "".join(lines[:1]).count(delimiter), MAX_ANNOTATIONS, "annotations")
    try:
        table = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=delimiter,
            header=None,
            dtype="str",
            keep_default_na=False,
            quoting=csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL,
            usecols=lambda _: True,  # so that a row with more cells than the first is cut, not refused
        )
    except ValueError as error:
        raise InputError(f"{source_name(source)} cannot be read as a table of gene ids and symbols.") from error
    return table.fillna("").apply(lambda cells: cells.str.strip().str.replace(r'^"(.*)"$', r"\1", regex=True))


def _about_genes(genes: pd.Index, name: str, origin: str, source: Source) -> pd.DataFrame:
    """The symbol and title that a table gives each of the `genes` of the data called `name`."""
    ids, table = gene_keys(without_numbering(genes)), _read_table(source)
    keys = {place: gene_keys(pd.Index(cells)) for place, cells in table.items()}
    found = {place: int((own.unique().get_indexer(ids) >= 0).sum()) for place, own in keys.items()}
    if not found[id_column := max(found, key=found.__getitem__)]:
        raise InputError(
            f"{origin} has none of the gene ids of {name}. Those look like {listing(genes[:2])}, and "
            f"the table's like {listing(table.iloc[1:3, 0])}."
        )
    rows = table.set_axis(keys[id_column]).drop(columns=id_column)
    about = _symbols_and_titles(rows, has_headings=keys[id_column][0] not in ids).reindex(ids).set_axis(genes)
    if not about[SYMBOL].count():
        raise InputError(f"{origin} gives no gene symbols for the ids of {name}.")
    return about


def _symbols_and_titles(rows: pd.DataFrame, *, has_headings: bool) -> pd.DataFrame:
    """One row for each id. Of an id's several rows, the alphabetically first symbol counts."""
    headings = list(rows.iloc[0]) if has_headings else [""] * rows.shape[1]
    rows = rows.set_axis(headings, axis=1).iloc[int(has_headings) :]
    genes = rows.loc[:, ~rows.columns.duplicated() | (rows.columns == "")].set_axis([""] * len(rows))
    symbols = gene_symbols(genes)
    if genes.shape[1] == 1 and (symbols == "").all() and genes.iloc[:, 0].nunique() > _FEW_GROUPS:
        symbols = gene_symbols(genes.set_axis(["gene"], axis=1))  # another species' symbols, under any heading
    titles = gene_titles(genes.loc[:, genes.columns != ""], symbols)
    about = pd.DataFrame({SYMBOL: symbols.to_numpy(), TITLE: titles.to_numpy()}, index=rows.index, dtype="str")
    about = about.mask(about == "").sort_values([SYMBOL, TITLE])
    return about[~about.index.duplicated()]
