"""The genes that differ between the classes."""

from functools import partial

import streamlit as st

from .engine import Analysis
from .ui import panels, text
from .ui.current import current_analysis
from .ui.tabs import genes as tabs

FDRS = (0.001, 0.01, 0.05, 0.1, 0.25)
FOLD_CHANGES = (1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 8.0)


def show() -> None:
    panels.heading("Genes", "Finds the genes that differ between the classes, by how much, and what they take part in.")
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        contrast_controls(analysis)
        threshold_controls(analysis)
        tabs.gene_sets_upload()
    with right:
        panels.headline(analysis.genes.figures(), analysis.genes.sentence)
        for caution in analysis.genes.cautions:
            text.warning(caution)
        views = {"Volcano": tabs.volcano, "Table": tabs.table, "Heat map": tabs.heat_map, "Enrichment": tabs.enrichment}
        panels.tabs("genes", {title: partial(view, analysis) for title, view in views.items()})
        text.caption(analysis.genes.method)


def contrast_controls(analysis: Analysis) -> None:
    """Each option of the two menus is a whole contrast."""
    section = analysis.genes
    classes, contrast = section.classes, section.contrast
    firsts: list[tuple[str, ...]] = [()] if len(classes) > 2 else []
    firsts += [(name,) for name in classes]
    st.selectbox(
        "Compare",
        firsts,
        firsts.index(contrast[:1]),
        lambda own: own[0] if own else "All the classes",
        help="The class whose change is measured. With all the classes, any difference counts.",
        **tabs.choice("contrast", contrast[:1], key="compare"),
    )
    if contrast and len(classes) > 2:
        pairs = [contrast[:1], *((contrast[0], name) for name in classes if name != contrast[0])]
        st.selectbox(
            "Against",
            pairs,
            pairs.index(contrast),
            lambda own: own[1] if len(own) == 2 else "The rest",
            help="The class that the change is measured from. The rest is the mean of the other classes.",
            **tabs.choice("contrast", contrast, key=f"against.{classes.index(contrast[0])}"),
        )


def threshold_controls(analysis: Analysis) -> None:
    choices = analysis.genes.choices
    st.select_slider(
        "False discovery rate",
        sorted({*FDRS, choices.fdr}),
        choices.fdr,
        lambda rate: f"{100 * rate:g}%",
        help="The share of the significant genes that may be expected to be false.",
        **tabs.choice("fdr", choices.fdr),
    )
    st.select_slider(
        "Least fold change",
        sorted({*FOLD_CHANGES, choices.fold_change}),
        choices.fold_change,
        lambda fold: "any" if fold == 1 else f"{fold:g}×",
        help="A gene must also change by at least this much, up or down, to count as significant.",
        **tabs.choice("fold_change", choices.fold_change),
    )
