"""What a data set was measured with, and so whether its rows are genes or probes."""

import re

from .datasets import DATASETS
from .expression import ExpressionData
from .identifiers import without_numbering

_PROBE_IDS = {
    "Affymetrix arrays": r".+_[as]t",
    "Illumina BeadChips": r"ILMN_\d+",
    "Agilent arrays": r"A_\d+_P\d+",
}
_GENE_IDS = r"ENS[A-Z]*G\d{11}.*"


def platform_name(data: ExpressionData) -> str:
    """As far as the data's source or its ids tell; else empty."""
    known = (own for dataset in DATASETS.values() for own in (dataset, *dataset.parts))
    if named := next((own.platform for own in known if own.citation == data.source), ""):
        return named
    maker = next((name for name, ids in _PROBE_IDS.items() if _mostly(data, ids)), "")
    if accession := re.search(r"GPL\d+", data.source):
        return f"{maker} (GEO platform {accession[0]})" if maker else f"GEO platform {accession[0]}"
    return maker


def row_noun(data: ExpressionData, kind: str) -> str:
    """What a row of values of this `kind` is: a "gene", a "probe" or, where the ids do not tell, a "feature"."""
    if any(_mostly(data, ids) for ids in _PROBE_IDS.values()):
        return "probe"
    symbols = data.symbols[data.symbols != ""]
    if _mostly(data, _GENE_IDS) or (kind == "counts" and len(symbols)):
        return "gene"
    if (symbols.str.upper() == without_numbering(symbols.index).str.upper()).sum() > len(data.genes) / 2:
        return "gene" if symbols.duplicated().mean() < 0.05 else "probe"
    return "probe" if kind != "counts" and platform_name(data) else "feature"


def _mostly(data: ExpressionData, pattern: str) -> bool:
    return bool(data.genes.index.astype("str").str.fullmatch(pattern).mean() > 0.5)
