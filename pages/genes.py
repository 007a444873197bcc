"""The genes and pathways that change."""

from collections.abc import Callable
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
            threshold_controls(analysis)
            beside = st.container()
            more_controls(analysis)
        panels.headline(section.figures(), section.sentence)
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


def choices(key: str, value: Any, edit: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """The arguments that tie a widget to the choices about genes. `edit` gives those that its new value changes."""
    return controls.bound(f"genes.{key}", value, lambda now, new: now.with_choices("genes", **edit(new)))


def choice(name: str, value: Any, *, key: str = "") -> dict[str, Any]:
    return choices(key or name, value, lambda new: {name: new})


def undo_control(analysis: Analysis) -> None:
    """For a comparison that these classes do not have, as from a link or from before the class was changed."""
    now = analysis.genes.choices
    plain = GeneChoices(fdr=now.fdr, fold_change=now.fold_change, sets=now.sets)
    try:
        analysis.genes.check_choices()
    except InputError:
        if now != plain and not analysis.questions:
            hint = "Forget the contrast, trend and second factor that were chosen."
            st.button(
                "Use the default comparison", help=hint, on_click=lambda: change(lambda own: replace(own, genes=plain))
            )


def contrast_controls(analysis: Analysis) -> None:
    """An option of the first menu is a class, the empty contrast, or the name of a trend."""
    section = analysis.genes
    test, label = section.hypothesis, analysis.cohort.design.label
    firsts: list[Any] = [()] * (len(test.classes) > 2) + [(name,) for name in test.classes]
    firsts += dict.fromkeys(filter(None, (*section.trends, test.trend)))
    first = test.trend or test.contrast[:1]

    def edit(new: Any) -> dict[str, Any]:
        trend, contrast = (new, ()) if isinstance(new, str) else ("", new)
        no_factor = {"factor": "", "within": "", "overlap": ()} if trend != test.trend else {}
        return {"trend": trend, "contrast": contrast, **no_factor}

    st.selectbox(
        "Compare",
        firsts,
        firsts.index(first),
        lambda own: f"Trend with {own}" if isinstance(own, str) else own[0] if own else "All the classes",
        help="The class whose change is measured, or a trend. With all the classes, any difference counts.",
        **choices(f"compare.{label}", first, edit),
    )
    if test.trend:
        is_ranked = section.choices.spacing == "ranks"
        hint = "Take the values as equal steps, as suits doses of 0, 1, 10 and 100."
        spacing = choices("spacing", is_ranked, lambda on: {"spacing": "ranks" if on else "values"})
        st.toggle("Equal steps", is_ranked, help=hint, **spacing)
    elif test.contrast and len(test.classes) > 2:
        pairs = [test.contrast[:1], *((test.contrast[0], name) for name in test.classes if name != test.contrast[0])]
        st.selectbox(
            "Against",
            pairs,
            pairs.index(test.contrast),
            lambda own: own[1] if len(own) == 2 else "The rest",
            help="The class that the change is measured from. The rest is the mean of the other classes.",
            **choice("contrast", test.contrast, key=f"against.{test.classes.index(test.contrast[0])}"),
        )


def factor_controls(analysis: Analysis) -> None:
    section = analysis.genes
    test = section.hypothesis
    if len(factors := list(dict.fromkeys(("", *section.factors, test.factor)))) > 1:
        st.selectbox(
            "Second factor",
            factors,
            factors.index(test.factor),
            lambda name: name or "None",
            help="Ask whether the change depends on this. To adjust for it only, make it a covariate on the Data page.",
            **choices("factor", test.factor, lambda new: {"factor": new, "within": "", "overlap": ()}),
        )
    if test.factor:
        levels = ["", *test.levels]
        st.selectbox(
            "Measure",
            levels,
            levels.index(test.within),
            lambda level: f"The change in {level}" if level else "The interaction",
            help="The interaction is how the change differs between the levels of the second factor.",
            **choice("within", test.within, key=f"within.{test.factor}"),
        )
    if section.has_repeated_measures or section.choices.replicates != "auto":
        st.selectbox(
            "Samples of one subject",
            list(_REPLICATES),
            list(_REPLICATES).index(section.choices.replicates),
            _REPLICATES.__getitem__,
            help="Repeated measures are correlated. Technical replicates, such as runs of one library, are pooled.",
            **choice("replicates", section.choices.replicates),
        )


def threshold_controls(analysis: Analysis) -> None:
    section = analysis.genes
    now = section.choices
    if section.are_markers:
        return
    st.select_slider(
        "False discovery rate",
        sorted({*FDRS, now.fdr}),
        now.fdr,
        lambda rate: f"{100 * rate:g}%",
        help="The share of the significant genes, or gene sets, that may be expected to be false.",
        **choice("fdr", now.fdr),
    )
    if section.has_fold_changes:
        st.select_slider(
            "Least fold change",
            sorted({*FOLD_CHANGES, now.fold_change}),
            now.fold_change,
            lambda fold: "any" if fold == 1 else f"{fold:g}×",
            help="A gene must also change by at least this much, up or down, to count as significant.",
            **choice("fold_change", now.fold_change),
        )


def more_controls(analysis: Analysis) -> None:
    section = analysis.genes
    if section.fit.voom is None:
        hint = "Expect a gene's variance to follow its mean (limma-trend), as it does in logged RNA-seq."
        variances = choices(
            "variances", section.fit.is_trended, lambda on: {"variances": "trend" if on else "constant"}
        )
        st.toggle("Variance follows the mean", section.fit.is_trended, help=hint, **variances)
    gene_sets_upload(analysis)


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
    st.selectbox(
        "Collection",
        list(names),
        list(names).index(chosen),
        names.__getitem__,
        help="Hallmark has 50 broad processes, Reactome 1,271 pathways, and the Gene Ontology 5,223 processes.",
        **choice("sets", chosen, key=f"sets.{len(names)}"),
    )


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
        name = st.text_input(
            "Gene to show",
            key=_GENE,
            placeholder="Click a dot, or type a gene's symbol or id",
            label_visibility="collapsed",
            icon=":material/search:",
            help="The gene whose values are drawn. An earlier symbol, such as HER2, will do.",
            persist_state="session",
        )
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
        chosen = (
            st.selectbox(
                "Gene set to show",
                terms.sort_values().index,
                None,
                terms.to_dict().__getitem__,
                key=_SET,
                placeholder="Click a bar, or choose a gene set",
                label_visibility="collapsed",
                help="The set whose genes and scores are shown.",
            )
            or terms.index[0]
        )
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
            st.selectbox(
                "Genes to test",
                list(_DIRECTIONS),
                list(_DIRECTIONS).index(direction),
                _DIRECTIONS.__getitem__,
                help="Test the higher and the lower genes as two lists, or as one.",
                **choice("direction", direction),
            )
    st.markdown(text.plain(section.enrichment_sentence()))
    if figures := section.enrichment_charts():
        panels.charts(*figures)
        panels.table(section.enrichment_table(), "enriched-sets", height=250)
    panels.download("Download every set's test", "all-sets", lambda: section.enrichment_table(folded=False))
    text.caption(f"Fisher's test takes genes as independent, which they are not: read it as a ranking. {section.note}")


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
    panels.chart(analysis.genes.heatmap_chart(**plot_options(analysis, pairs=False)))


def overlap(beside: DeltaGenerator, analysis: Analysis) -> None:
    section = analysis.genes
    titles = [test.title for test in section.contrasts]
    beside.multiselect(
        "Contrasts",
        list(section.hypothesis.relatives),
        titles,
        max_selections=MOST_CONTRASTS,
        help="The contrasts whose significant genes are set side by side.",
        **choices(f"overlap.{section.hypothesis.factor}", titles, lambda new: {"overlap": tuple(new)}),
    )
    panels.chart(section.overlap_chart())
    st.markdown(text.plain(section.overlap_sentence()))
    panels.table(section.contrasts_table(), "contrasts", height=250)
