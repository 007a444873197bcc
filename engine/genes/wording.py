"""The results on genes and gene sets, in words and under readable headings."""

import re

import pandas as pd

from ..core.expression import ExpressionData
from ..types import Array
from ..wording import counted, percent
from .contrasts import GeneChoices, Hypothesis

_FEW_GENES = 200
_GENE_HEADINGS = {
    "symbol": "Symbol",
    "stands_out": "Stands out",
    "change": "",
    "p": "p",
    "fdr": "FDR",
    "significant": "Significant",
    "t": "Moderated t",
    "F": "Moderated F",
    "low": "95% low",
    "high": "95% high",
    "mean": "Mean log value",
    "title": "Description",
}
_SET_HEADINGS = {
    "term": "Gene set",
    "stands_out": "Stands out",
    "direction": "Direction",
    "effect": "Effect",
    "change": "",
    "chosen": "Significant genes",
    "measured": "Measured genes",
    "fold_enrichment": "Fold enrichment",
    "p": "p",
    "fdr": "FDR",
    "genes": "Genes",
    "id": "Id",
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


def readable_genes(table: pd.DataFrame, change: str) -> pd.DataFrame:
    """`change` is what to call that column."""
    table = table.drop(columns="F") if "t" in table else table
    return table.filter(_GENE_HEADINGS).rename(columns=_GENE_HEADINGS | {"change": change}).rename_axis("Gene")


def readable_sets(table: pd.DataFrame, change: str = "") -> pd.DataFrame:
    return table.filter(_SET_HEADINGS).rename(columns=_SET_HEADINGS | {"change": f"Mean {change.lower()}"})


def headline(results: pd.DataFrame, significant: pd.Series, test: Hypothesis) -> dict[str, str | tuple[str, str]]:
    changes = results["change"][significant]
    numbers: dict[str, str | tuple[str, str]] = {
        "Genes tested": (f"{results['p'].count():,}", "Genes that are not expressed, or lack values, are left out."),
        "Significant": (f"{len(changes):,}", "The genes that pass the false discovery rate and the fold change."),
    }
    if not test.has_direction:
        return numbers | {"Lowest FDR": (f"{results['fdr'].min():.2g}", "That of the most significant gene.")}
    return numbers | {
        "Higher": (f"{(changes > 0).sum():,}", f"Significant genes whose change is positive. {test.title}."),
        "Lower": (f"{(changes < 0).sum():,}", f"Significant genes whose change is negative. {test.title}."),
    }


def _how(test: Hypothesis) -> str:
    """What follows "the genes change"."""
    how = "between " + (" and ".join([*test.contrast, "the other classes"][:2]) if test.contrast else "the classes")
    how = f"with {test.trend}" if test.trend else how
    if test.is_interaction:
        return f"{how} in a way that depends on {test.factor}"
    return f"{how} in {test.within}" if test.within else how


def verdict(results: pd.DataFrame, significant: pd.Series, test: Hypothesis, fdr: float, least_fold: float) -> str:
    count, passing = int(significant.sum()), int((results["fdr"] <= fdr).sum())
    rate, verb = f"at a false discovery rate of {percent(fdr)}", "change" if test.trend else "differ"
    if not passing:
        return f"No gene {verb}s significantly {_how(test)}, {rate}. The lowest FDR is {results['fdr'].min():.2g}."
    fold = f"{least_fold:g}-fold or more " * (least_fold > 1)
    if not count:
        return f"No gene {verb}s {fold}{_how(test)}, {rate}, though a smaller change is significant in {passing:,}."
    return f"{counted(count, 'gene')} {verb}{'s' * (count == 1)} {fold}{_how(test)}, {rate}."


def rotation_verdict(tested: int, found: pd.DataFrame, name: str, test: Hypothesis, fdr: float) -> str:
    rate, sets = f"at a false discovery rate of {percent(fdr)}", f"{counted(tested, 'gene set')} ({name})"
    if found.empty:
        return f"Of {sets}, none changes {_how(test)}, {rate}."
    up = int((found["direction"] == "up").sum())
    ways = f": {up:,} up and {len(found) - up:,} down" * test.has_direction
    return f"Of {sets}, {len(found):,} change{'s' * (len(found) == 1)} {_how(test)}, {rate}{ways}."


def fisher_verdict(table: pd.DataFrame, chosen: int, direction: str, choices: GeneChoices) -> str:
    way = {"both": "", "up": " with a higher value", "down": " with a lower value"}[direction]
    if not chosen:
        return f"There is no significant gene{way}."
    found, folded = int((table["fdr"] <= choices.fdr).sum()), int((table["folded_into"] != "").sum())
    return (
        f"Of {counted(len(table), 'gene set')}, {f'{found:,}' if found else 'none'} {'are' if found > 1 else 'is'} "
        f"enriched in the {counted(chosen, 'significant gene')}{way}"
        + f", or {found - folded:,} once those that share most of these genes are folded together" * bool(folded)
        + "."
    )
