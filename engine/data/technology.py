"""What a data set was measured with, and so whether its rows are genes or probes."""

import re

from .datasets import DATASETS
from .expression import ExpressionData
from .identifiers import array_type, without_numbering

_GENE_IDS = r"ENS[A-Z]*G\d{11}.*"


def platform_name(data: ExpressionData) -> str:
    """As far as the data's source or its ids tell; else empty."""
    known = (own for dataset in DATASETS.values() for own in (dataset, *dataset.parts))
    if named := next((own.platform for own in known if own.citation == data.source), ""):
        return named
    maker = array_type(data.genes.index)
    if accession := re.search(r"GPL\d+", data.source):
        return f"{maker} (GEO platform {accession[0]})" if maker else f"GEO platform {accession[0]}"
    return maker


def row_noun(data: ExpressionData, kind: str) -> str:
    """What a row of values of this `kind` is: a "gene", a "probe" or, where the ids do not tell, a "feature"."""
    if array_type(data.genes.index):
        return "probe"
    symbols = data.symbols[data.symbols != ""]
    if data.genes.index.astype("str").str.fullmatch(_GENE_IDS).mean() > 0.5 or (kind == "counts" and len(symbols)):
        return "gene"
    if (symbols.str.upper() == without_numbering(symbols.index).str.upper()).sum() > len(data.genes) / 2:
        return "gene" if symbols.duplicated().mean() < 0.05 else "probe"
    return "probe" if kind != "counts" and platform_name(data) else "feature"
