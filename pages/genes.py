"""The genes that differ between the classes."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine import Analysis, GeneSets, InputError, read_gene_sets, wording

from .serving.state import current_analysis, visitor
from .ui import controls, panels, text, uploads

FDRS = (0.001, 0.01, 0.05, 0.1, 0.25)
FOLD_CHANGES = (1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 8.0)

_SETS, _GENE = "gene sets", "view.gene"
_DIRECTIONS = {"both": "All significant", "up": "Higher", "down": "Lower"}


def show() -> None:
    panels.heading("Genes", "Finds the genes that differ between the classes, by how much, and what they take part in.")
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        contrast_controls(analysis)
        threshold_controls(analysis)
        gene_sets_upload()
    with right:
        panels.headline(analysis.genes.figures(), analysis.genes.sentence)
        for caution in analysis.genes.cautions:
            text.warning(caution)
        views = {"Volcano": volcano, "Table": table, "Heat map": heat_map, "Enrichment": enrichment}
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
        **choice("contrast", contrast[:1], key="compare"),
    )
    if contrast and len(classes) > 2:
        pairs = [contrast[:1], *((contrast[0], name) for name in classes if name != contrast[0])]
        st.selectbox(
            "Against",
            pairs,
            pairs.index(contrast),
            lambda own: own[1] if len(own) == 2 else "The rest",
            help="The class that the change is measured from. The rest is the mean of the other classes.",
            **choice("contrast", contrast, key=f"against.{classes.index(contrast[0])}"),
        )


def threshold_controls(analysis: Analysis) -> None:
    choices = analysis.genes.choices
    st.select_slider(
        "False discovery rate",
        sorted({*FDRS, choices.fdr}),
        choices.fdr,
        lambda rate: f"{100 * rate:g}%",
        help="The share of the significant genes that may be expected to be false.",
        **choice("fdr", choices.fdr),
    )
    st.select_slider(
        "Least fold change",
        sorted({*FOLD_CHANGES, choices.fold_change}),
        choices.fold_change,
        lambda fold: "any" if fold == 1 else f"{fold:g}×",
        help="A gene must also change by at least this much, up or down, to count as significant.",
        **choice("fold_change", choices.fold_change),
    )


def choice(name: str, value: Any, *, key: str = "") -> dict[str, Any]:
    """The arguments that tie a widget to one of the choices about genes."""
    return controls.bound(
        f"genes.{key or name}", value, lambda now, new: replace(now, genes=replace(now.genes, **{name: new}))
    )


def gene_sets_upload() -> None:
    def keep(sets: GeneSets) -> None:
        visitor().keep(_SETS, sets, title=f"the gene sets {sets.name}")
        visitor().news.append(f"Read {wording.counted(len(sets.terms), 'gene set')}. See the Enrichment tab.")

    with st.expander("Your own gene sets"):
        hint = "A GMT file, as from MSigDB or Enrichr, that lists symbols, Entrez or Ensembl ids, or this data's ids."
        uploads.receive("Gene sets", "gmt", hint, lambda files, _: read_gene_sets(files[0]), keep, several=False)
        if sets := visitor().kept(_SETS):
            text.caption(f"Enrichment uses {sets.name}.")
            hint = "Forget this file, and test the Gene Ontology's processes again."
            st.button("Remove", help=hint, on_click=lambda: visitor().drop(_SETS), icon=":material/delete:")


def volcano(analysis: Analysis) -> None:
    def follow_click() -> None:
        if points := [point for point in st.session_state["volcano"].selection.points if "customdata" in point]:
            st.session_state[_GENE] = analysis.data.values.columns[points[0]["customdata"]]

    section, (left, right) = analysis.genes, panels.chart_columns(1, 1)
    with right:
        plot = st.container()
        name = st.text_input(
            "Gene to show",
            key=_GENE,
            placeholder="Click a dot, or type a gene's symbol or id",
            label_visibility="collapsed",
            icon=":material/search:",
            help="The gene whose values are drawn by class.",
            persist_state="session",
        )
        try:
            gene = section.find(name)
        except InputError as error:
            text.caption(str(error))
            gene = section.find()
    with plot:
        panels.chart(section.gene_chart(gene))
    with left:
        panels.chart(section.volcano_chart(gene), key="volcano", on_select=follow_click, selection_mode="points")


def table(analysis: Analysis) -> None:
    search = st.text_input(
        "Search the genes",
        key="view.gene_search",
        placeholder="Search by id, symbol or description; commas divide several",
        label_visibility="collapsed",
        icon=":material/search:",
        help="Every gene is searched, in any letter case.",
        persist_state="session",
    )
    genes = analysis.genes.table(search)
    if genes.empty:
        text.info("No gene matches this search.")
    else:
        blank = {name: None for name in ("Symbol", "Description") if not genes[name].head(500).any()}
        panels.table(genes, "genes", height=250, column_order=["Gene", *(name for name in genes if name not in blank)])


def heat_map(analysis: Analysis) -> None:
    panels.chart(analysis.genes.heatmap_chart())


def enrichment(analysis: Analysis) -> None:
    section, sets = analysis.genes, visitor().kept(_SETS)
    if section.contrast:
        st.segmented_control(
            "Genes to test",
            list(_DIRECTIONS),
            default=section.choices.direction,
            format_func=_DIRECTIONS.__getitem__,
            required=True,
            label_visibility="collapsed",
            help="Test all the significant genes, or only those that are higher or lower in the compared class.",
            **choice("direction", section.choices.direction),
        )
    st.markdown(text.plain(section.enrichment_sentence(sets)))
    if len(section.enriched(sets)):
        panels.chart(section.enrichment_chart(sets))
        panels.table(section.enrichment_table(sets), "enriched-sets", height=250)
    panels.download("Download every set's test", "all-sets", lambda: section.enrichment_table(sets, folded=False))
