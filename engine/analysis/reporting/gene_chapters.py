"""The report's chapters on the signature, the genes that differ, and the markers."""

import pandas as pd

from ...report.blocks import Blocks, Charts, Formula, Heading, Table, warning
from ...wording import counted
from ..sections.all import Sections

_GENE_ROWS, _MARKER_ROWS = 25, 40
_MINOR_COLUMNS = ["Significant", "Moderated t", "Moderated F", "Mean log2 value"]


def signature(analysis: Sections) -> Blocks:
    section = analysis.signature
    if section.model.method != analysis.performance.model.method:
        yield "This is a second, smaller model, for when only a few genes can be measured."
    size = counted(len(section.table), "gene")
    yield analysis.comparison.sentence(f"A signature of {size}, chosen afresh in each fold,", section.evaluation)
    yield from map(warning, section.cautions)
    yield Charts([section.curve_chart(), section.weights_chart()])
    table = _without_blank_columns(section.table)
    in_formula = [name for name in table if name.startswith("Weight for ")]
    yield Table("signature", table, ["Folds that chose it"], shown=table.drop(columns=in_formula))
    yield Formula(section.formula)
    yield section.instructions
    if analysis.performance.threshold:
        yield "The formula and the accuracy in this chapter are for the likeliest class, not for the chosen threshold."


def genes(analysis: Sections) -> Blocks:
    section = analysis.genes
    yield section.sentence
    yield from map(warning, section.cautions)
    yield Charts([section.volcano_chart()])
    table = _without_blank_columns(section.table())
    yield Table("genes", table, most_rows=_GENE_ROWS, shown=table.drop(columns=_MINOR_COLUMNS, errors="ignore"))
    if section.significant.any() and (analysis.data.symbols != "").any():
        yield Heading("Biological processes")
        yield section.enrichment_sentence()
        if len(section.enriched()):
            yield Charts([section.enrichment_chart()])
            yield Table("enrichment", section.enrichment_table(), most_rows=10)


def markers(analysis: Sections) -> Blocks:
    yield (
        "Each class's best marker comes first, then each one's second best. The score is the class's distance from the "
        "mean of the classes, in standard deviations within classes."
    )
    yield Charts([analysis.comparison.marker_chart()])
    yield Table("markers", analysis.comparison.markers(), ["Folds that chose it"], most_rows=_MARKER_ROWS)


def _without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]
