"""The genes and pathways that change."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Analysis, GeneChoices, GeneSets, InputError, read_gene_sets, wording
from engine.genes.contrasts import MOST_CONTRASTS
from engine.genes.enrichment import COLLECTIONS

from .serving.state import change, current_analysis, visitor
from .ui import controls, panels, text, uploads

FDRS = (0.001, 0.01, 0.05, 0.1, 0.25)
FOLD_CHANGES = (1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 8.0)
_GENE, _SET = "view.gene", "view.gene_set"
_NO_FACTOR = {"factor": "", "within": "", "overlap": ()}
_DIRECTIONS = {"apart": "Higher and lower apart", "both": "Together", "up": "Higher", "down": "Lower"}
_REPLICATES = {"auto": "As the data suggest", "correlated": "Correlated", "pooled": "Pooled"}


def show() -> None:
    panels.heading(
        "Genes", "Finds the genes that change, by how much, and the pathways that they take part in.", "design", "genes"
    )
    analysis = current_analysis()
    section = analysis.genes
    undo_control(analysis)
    text.caption(analysis.cohort.sentence)
    left, right = panels.page_columns()
    with left:
        contrast_controls(analysis)
        factor_controls(analysis)
    with right, uploads.explained():
        with left:
            if not section.are_markers:
                threshold_controls(analysis)
            beside = st.container()
            variance_control(analysis)
            gene_sets_upload(analysis)
        panels.headline(section.numbers(), section.sentence)
        for caution in section.cautions:
            text.warning(caution)
        views: dict[str, Callable[[Analysis], None]] = {"Volcano": partial(volcano, beside)}
        if not section.are_markers:
            views |= {"Pathways": partial(pathways, beside), "Gene lists": partial(gene_lists, beside)}
        views |= {"Table": table, "Heat map": heat_map}
        if section.hypothesis.relatives and not section.are_markers:
            views["Overlap"] = partial(overlap, beside)
        panels.tabs("genes", {title: partial(view, analysis) for title, view in views.items()})
        if (folded := st.expander("Methods, for a paper", key="more.methods", on_change="rerun")).open:
            folded.code(section.methods_text(), language=None, wrap_lines=True)


def bound(name: str, value: Any, edit: Callable[[Any], dict[str, Any]] | None = None, key: str = "") -> dict[str, Any]:
    """The arguments that tie a widget to the choice `name`, or to those that `edit` makes of its new value."""
    changes = edit or (lambda new: {name: new})
    return controls.bound(f"genes.{name}{key}", value, lambda now, new: now.with_choices("genes", **changes(new)))


def menu(label: str, name: str, options: Mapping[Any, str], value: Any, hint: str, **binding: Any) -> None:
    """Of the `options`, each with its words."""
    tied = bound(name, value, **binding)
    st.selectbox(label, list(options), list(options).index(value), options.__getitem__, help=hint, **tied)


def search_box(label: str, key: str, placeholder: str, hint: str) -> str:
    look: dict[str, Any] = {"label_visibility": "collapsed", "icon": ":material/search:"}
    return st.text_input(label, key=key, placeholder=placeholder, help=hint, persist_state="session", **look)


def undo_control(analysis: Analysis) -> None:
    """For a comparison that these classes do not have, as from a link or from before the class was changed."""
    now = analysis.genes.choices
    plain = GeneChoices(fdr=now.fdr, fold_change=now.fold_change, sets=now.sets)
    try:
        analysis.genes.check_choices()
    except InputError:
        if now != plain and not analysis.questions:
            hint = "Forget the contrast, trend and second factor that were chosen."
            undo = partial(change, lambda own: replace(own, genes=plain))
            st.button("Use the default comparison", help=hint, on_click=undo)


def contrast_controls(analysis: Analysis) -> None:
    """An option of the first menu is a class, the empty contrast, or the name of a trend."""
    section, test = analysis.genes, analysis.genes.hypothesis
    firsts: dict[Any, str] = {(): "All the classes"} if len(test.classes) > 2 else {}
    firsts |= {(name,): name for name in test.classes}
    firsts |= {name: f"Trend with {name}" for name in (*section.trends, test.trend) if name}

    def edit(new: Any) -> dict[str, Any]:
        trend, contrast = (new, ()) if isinstance(new, str) else ("", new)
        return {"trend": trend, "contrast": contrast, **(_NO_FACTOR if trend != test.trend else {})}

    hint = "The class whose change is measured, or a trend. With all the classes, any difference counts."
    first = test.trend or test.contrast[:1]
    menu("Compare", "compare", firsts, first, hint, edit=edit, key=analysis.cohort.design.label)
    if test.trend:
        is_ranked = section.choices.spacing == "ranks"
        tied = bound("spacing", is_ranked, lambda on: {"spacing": "ranks" if on else "values"})
        st.toggle("Equal steps", is_ranked, help="Space the values evenly, as suits doses of 0, 1, 10 and 100.", **tied)
    elif test.contrast and len(test.classes) > 2:
        own = test.contrast[0]
        pairs: dict[tuple[str, ...], str] = {(own,): "The rest"}
        pairs |= {(own, name): name for name in test.classes if name != own}
        hint = "The class that the change is measured from. The rest is the mean of the other classes."
        menu("Against", "contrast", pairs, test.contrast, hint, key=str(test.classes.index(own)))


def factor_controls(analysis: Analysis) -> None:
    section, test = analysis.genes, analysis.genes.hypothesis
    if len(factors := {name: name or "None" for name in ("", *section.factors, test.factor)}) > 1:
        hint = "Ask whether the change depends on this. To adjust for it only, make it a covariate on the Data page."
        menu("Second factor", "factor", factors, test.factor, hint, edit=lambda new: _NO_FACTOR | {"factor": new})
    if test.factor:
        levels = {"": "The interaction", **{level: f"The change in {level}" for level in test.levels}}
        hint = "The interaction is how the change differs between the levels of the second factor."
        menu("Measure", "within", levels, test.within, hint, key=test.factor)
    if section.has_repeated_measures or section.choices.replicates != "auto":
        hint = "Repeated measures are correlated. Technical replicates, such as runs of one library, are pooled."
        menu("Samples of one subject", "replicates", _REPLICATES, section.choices.replicates, hint)


def threshold_controls(analysis: Analysis) -> None:
    now = analysis.genes.choices
    hint = "The share of the significant genes, or gene sets, that may be expected to be false."
    rates, tied = sorted({*FDRS, now.fdr}), bound("fdr", now.fdr)
    st.select_slider("False discovery rate", rates, now.fdr, wording.percent, help=hint, **tied)
    if analysis.genes.has_fold_changes:
        hint = "A gene must also change by at least this much, up or down, to count as significant."
        folds = {fold: "any" if fold == 1 else f"{fold:g}×" for fold in sorted({*FOLD_CHANGES, now.fold_change})}
        tied = bound("fold_change", now.fold_change)
        st.select_slider("Least fold change", list(folds), now.fold_change, folds.__getitem__, help=hint, **tied)


def variance_control(analysis: Analysis) -> None:
    if (fit := analysis.genes.fit).voom is None:
        hint = "Expect a gene's variance to follow its mean (limma-trend), as it does in logged RNA-seq."
        tied = bound("variances", fit.is_trended, lambda on: {"variances": "trend" if on else "constant"})
        st.toggle("Variance follows the mean", fit.is_trended, help=hint, **tied)


def gene_sets_upload(analysis: Analysis) -> None:
    def use(sets: GeneSets) -> None:
        visitor().use_gene_sets(sets, sets.name)
        change(lambda now: now.with_choices("genes", sets=""))
        visitor().news.append(f"Read {wording.counted(len(sets.terms), 'gene set')}. See the Pathways tab.")

    with st.expander("Your own gene sets"):
        hint = "A GMT file, as from MSigDB or Enrichr, that lists symbols, Entrez or Ensembl ids, or this data's ids."
        uploads.receive("Gene sets", "gmt", hint, lambda files, _: read_gene_sets(files[0]), use, several=False)
        if analysis.gene_sets:
            text.caption(f"{analysis.gene_sets.name} is loaded.")
            hint = "Forget this file, and test the bundled sets again."
            st.button("Remove", help=hint, on_click=lambda: visitor().use_gene_sets(None, ""), icon=":material/delete:")


def collection_control(analysis: Analysis) -> None:
    names = {key: collection.name for key, collection in COLLECTIONS.items()}
    names |= {"": "Your own"} if analysis.gene_sets else {}
    chosen = analysis.genes.choices.sets or ("" if analysis.gene_sets else "hallmark")
    hint = "Hallmark has 50 broad processes, Reactome 1,271 pathways, and the Gene Ontology 5,223 processes."
    menu("Collection", "sets", names, chosen, hint, key=str(len(names)))


def plot_options(analysis: Analysis, *, pairs: bool = True) -> dict[str, bool]:
    """Switches for what the design allows a plot of values to show."""
    section, options, row = analysis.genes, {}, st.container(horizontal=True)
    if pairs and section.fit.design.subject:
        hint = "Draw a line through the samples of each subject."
        options["pairs"] = row.toggle("Join subjects", True, key="view.pairs", help=hint, persist_state="session")
    if section.can_adjust:
        hint = "Take out what the model puts down to the subjects, batch and covariates."
        options["adjusted"] = row.toggle("Adjusted", key="view.adjusted", help=hint, persist_state="session")
    return options


def clicked(chart: str) -> Any:
    """The `customdata` of the point that was clicked, if any."""
    return next((own["customdata"] for own in st.session_state[chart].selection.points if "customdata" in own), None)


def volcano(beside: DeltaGenerator, analysis: Analysis) -> None:
    def follow_click() -> None:
        if (column := clicked("volcano")) is not None:
            st.session_state[_GENE] = analysis.data.values.columns[column]

    section, (left, right) = analysis.genes, panels.chart_columns(1, 1)
    with right:
        hint = "The gene whose values are drawn. An earlier symbol, such as HER2, will do."
        name = search_box("Gene to show", _GENE, "Click a dot, or type a gene's symbol or id", hint)
        try:
            genes, notice = section.find(name)
        except InputError as error:
            genes, notice = [], ""
            text.info(str(error))
        if notice:
            text.caption(notice)
        with beside:
            options = plot_options(analysis) if genes else {}
        for gene in genes:
            panels.chart(section.gene_chart(gene, **options))
    with left:
        panels.chart(section.volcano_chart(*genes), key="volcano", on_select=follow_click, selection_mode="points")


def pathways(beside: DeltaGenerator, analysis: Analysis) -> None:
    def follow_click() -> None:
        st.session_state[_SET] = clicked("moving sets") or st.session_state.get(_SET)

    section = analysis.genes.pathways
    with beside:
        collection_control(analysis)
    st.markdown(text.plain(section.sentence))
    terms, (left, right) = section.ranked["term"], panels.chart_columns(1.15, 1)
    if st.session_state.get(_SET) not in terms.index:
        st.session_state[_SET] = None
    with left:
        panels.chart(section.chart(), key="moving sets", on_select=follow_click, selection_mode="points")
    with right:
        look: dict[str, Any] = {"placeholder": "Click a bar, or choose a gene set", "label_visibility": "collapsed"}
        names, hint = terms.sort_values().to_dict(), "The set whose genes and scores are shown."
        chosen = st.selectbox("Gene set to show", list(names), None, names.__getitem__, key=_SET, help=hint, **look)
        chosen = chosen or terms.index[0]
        panels.chart(section.barcode_chart(chosen))
    if section.note:
        text.caption(section.note)
    shown = st.segmented_control(
        "Details",
        ["All the sets", "Genes of this set", "Scores of this set"],
        default="All the sets",
        required=True,
        key="view.pathway_details",
        label_visibility="collapsed",
        help="Every set's test, the genes behind the set above, or each sample's score for it.",
        persist_state="session",
    )
    if shown == "All the sets":
        panels.table(section.table(), "pathways", height=250)
    elif shown == "Genes of this set":
        panels.table(section.genes_table(chosen), "genes-of-set", height=250)
    else:
        panels.chart(section.scores_chart(chosen, **plot_options(analysis)))
        panels.download("Download every sample's score for every set", "set-scores", section.scores)
    text.caption(
        "The rotation test asks whether a set's genes move together, and shuffled labels do not fool it. The effect is "
        "how far they move compared with the other genes."
    )


def gene_lists(beside: DeltaGenerator, analysis: Analysis) -> None:
    section, direction = analysis.genes.pathways, analysis.genes.choices.direction
    with beside:
        collection_control(analysis)
        if analysis.genes.hypothesis.has_direction:
            hint = "Test the higher and the lower genes as two lists, or as one."
            menu("Genes to test", "direction", _DIRECTIONS, direction, hint)
    st.markdown(text.plain(section.enrichment_sentence()))
    if figures := section.enrichment_charts():
        panels.charts(*figures)
        panels.table(section.enrichment_table(), "enriched-sets", height=250)
    panels.download("Download every set's test", "all-sets", lambda: section.enrichment_table(folded=False))
    text.caption(f"Fisher's test takes genes as independent, which they are not: read it as a ranking. {section.note}")


def table(analysis: Analysis) -> None:
    placeholder = "Search by id, symbol or description; commas divide several"
    search = search_box("Search the genes", "view.gene_search", placeholder, "Every gene is searched, in any case.")
    genes = analysis.genes.table(search)
    if genes.empty:
        text.info("No gene matches this search.")
    else:
        blank = {name: None for name in ("Symbol", "Description") if not genes[name].head(500).any()}
        panels.table(genes, "genes", height=250, column_order=["Gene", *(name for name in genes if name not in blank)])


def heat_map(analysis: Analysis) -> None:
    panels.chart(analysis.genes.heatmap_chart(**plot_options(analysis, pairs=False)))


def overlap(beside: DeltaGenerator, analysis: Analysis) -> None:
    section = analysis.genes
    titles = [test.title for test in section.contrasts]
    hint, options = "The contrasts whose significant genes are set side by side.", list(section.hypothesis.relatives)
    tied = bound("overlap", titles, key=section.hypothesis.factor)
    beside.multiselect("Contrasts", options, titles, max_selections=MOST_CONTRASTS, help=hint, **tied)
    panels.chart(section.overlap_chart())
    st.markdown(text.plain(section.overlap_sentence()))
    panels.table(section.contrasts_table(), "contrasts", height=250)
