"""Genes, their tests and their enrichment, in words and under readable headings."""

import re

import pandas as pd

from ..core.expression import ExpressionData
from ..types import Array
from ..wording import counted, percent
from .contrasts import Contrast, GeneChoices

_FEW_GENES = 200
_GENE_HEADINGS = {
    "symbol": "Symbol",
    "stands_out": "Class that stands out",
    "log_fold_change": "Log2 fold change",
    "p": "p",
    "fdr": "FDR",
    "significant": "Significant",
    "t": "Moderated t",
    "F": "Moderated F",
    "low": "95% low",
    "high": "95% high",
    "mean": "Mean log2 value",
    "title": "Description",
}
_SET_HEADINGS = {
    "term": "Gene set",
    "chosen": "Significant genes",
    "measured": "Measured genes",
    "fold_enrichment": "Fold enrichment",
    "p": "p",
    "fdr": "FDR",
    "id": "Id",
    "genes": "Genes",
    "folded_into": "Folded into",
    "alike": "Similar sets",
}


def short_gene_names(data: ExpressionData, columns: Array) -> list[str]:
    """Each gene's symbol, or else its id. Probes of one gene get both."""
    symbols = data.symbols.iloc[columns]
    ids = symbols.index.to_series()
    shared = symbols.duplicated(keep=False) & (symbols != ids)
    return symbols.mask(shared, symbols + " " + ids).mask(symbols == "", ids).tolist()


def few_genes_caution(data: ExpressionData, consequence: str) -> list[str]:
    """So few genes were picked from many, and the values cannot show whether the classes had a part in that."""
    if data.values.shape[1] > _FEW_GENES:
        return []
    return [
        f"This data has only {counted(data.values.shape[1], 'gene')}. If they were picked by comparing these same "
        f"samples, {consequence}: load all the measured genes instead."
    ]


def matches(table: pd.DataFrame, search: str) -> pd.Series:
    """Whether each gene's id, `symbol` or `title` holds the text, or one of several that commas divide."""
    words = (table.index.to_series() + "\t" + table["symbol"] + "\t" + table["title"]).str.upper()
    wanted = filter(None, map(str.strip, search.upper().split(",")))
    return words.str.contains("|".join(map(re.escape, wanted)))


def readable_genes(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns="F") if "t" in table else table
    return table.filter(_GENE_HEADINGS).rename(columns=_GENE_HEADINGS).rename_axis("Gene")


def readable_sets(table: pd.DataFrame, leaders: pd.DataFrame | None) -> pd.DataFrame:
    """All the sets or, given the `leaders` among them, those with the names of the sets that are folded into each."""
    if leaders is not None:
        alike = table[table["folded_into"] != ""].groupby("folded_into")["term"].agg("; ".join)
        table = leaders.drop(columns="folded_into").assign(alike=leaders["term"].map(alike).astype("str").fillna(""))
    return table.filter(_SET_HEADINGS).rename(columns=_SET_HEADINGS)


def headline(results: pd.DataFrame, significant: pd.Series, contrast: Contrast) -> dict[str, str | tuple[str, str]]:
    changes = results["log_fold_change"][significant]
    figures: dict[str, str | tuple[str, str]] = {
        "Genes tested": (f"{results['p'].count():,}", "Genes with too few values or reads are left out."),
        "Significant": (f"{len(changes):,}", "The genes that pass the false discovery rate and the fold change."),
    }
    if not contrast:
        return figures | {"Lowest FDR": (f"{results['fdr'].min():.2g}", "That of the most significant gene.")}
    return figures | {
        "Higher": (f"{(changes > 0).sum():,}", "Significant genes that are higher in the class under Compare."),
        "Lower": (f"{(changes < 0).sum():,}", "Significant genes that are lower in the class under Compare."),
    }


def verdict(results: pd.DataFrame, significant: pd.Series, contrast: Contrast, choices: GeneChoices) -> str:
    count, passing = int(significant.sum()), int((results["fdr"] <= choices.fdr).sum())
    between = "between " + (" and ".join([*contrast, "the other classes"][:2]) if contrast else "the classes")
    rate = f"at a false discovery rate of {percent(choices.fdr)}"
    if not passing:
        return f"No gene differs significantly {between} {rate}. The lowest FDR is {results['fdr'].min():.2g}."
    fold = f"{choices.fold_change:g}-fold or more " * (choices.fold_change > 1)
    if not count:
        return f"No gene differs {fold}{between} {rate}, though a smaller change is significant in {passing:,}."
    return f"{counted(count, 'gene')} {'differs' if count == 1 else 'differ'} {fold}{between}, {rate}."


def enrichment_verdict(table: pd.DataFrame, chosen: int, direction: str, level: float) -> str:
    way = {"both": "", "up": " with a higher value", "down": " with a lower value"}[direction]
    if not chosen:
        return f"There is no significant gene{way}, so there is nothing to test for enrichment."
    found, folded = int((table["fdr"] <= level).sum()), int((table["folded_into"] != "").sum())
    sentence = (
        f"Of {counted(len(table), 'gene set')}, {f'{found:,}' if found else 'none'} {'are' if found > 1 else 'is'} "
        f"enriched in the {counted(chosen, 'significant gene')}{way}, against the measured genes and at a false "
        f"discovery rate of {percent(level)}."
    )
    return sentence + f" Folding together those that share most of these genes leaves {found - folded:,}." * bool(
        folded
    )
