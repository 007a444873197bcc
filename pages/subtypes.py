"""Groups of samples that nobody has named."""

from functools import partial

import streamlit as st

from engine.analysis.subtypes import ANNOTATION, CLUSTERINGS, SubtypesSection

from .serving.state import change, current_analysis, visitor
from .survival import choice
from .ui import panels, text, uploads

subtype_choice = partial(choice, part="subtypes")


def show() -> None:
    summary = "Finds groups of samples without any labels, and says so when there are none."
    panels.heading("Subtypes", summary, "design", "subtypes")
    section, (left, right) = current_analysis().subtypes, panels.page_columns()
    with right, uploads.explained():
        with left:
            clustering_controls(section)
        panels.headline(section.numbers(), section.sentence)
        for caution in section.cautions:
            text.warning(caution)
        views = {"Groups": groups, "Consensus": consensus, "Heat map": heat_map, "Annotations": matches}
        panels.tabs("subtypes", {title: partial(view, section) for title, view in views.items()})
        with left:
            keep_button(section)


def clustering_controls(section: SubtypesSection) -> None:
    choices, counts, sizes = section.choices, [0, *section.group_counts], section.gene_counts
    count, size, method = min(choices.groups, counts[-1]), min(choices.genes, sizes[-1]), choices.clustering
    hint = "At “auto”, the number that stands apart best, which is one if none does."
    st.select_slider(
        "Groups", counts, count, lambda own: str(own or "auto"), help=hint, **subtype_choice("groups", count)
    )
    if len(sizes) > 1:
        hint = "How many of the most variable genes to cluster on."
        st.select_slider("Genes", sizes, size, section.genes_text, help=hint, **subtype_choice("genes", size))
    hint = "The last three are the papers' methods, here with any number of groups."
    options = list(CLUSTERINGS)
    st.selectbox(
        "Method",
        options,
        options.index(method),
        CLUSTERINGS.__getitem__,
        help=hint,
        **subtype_choice("clustering", method),
    )
    if section.analysis.cohort.design.batch:
        hint = "Take each gene's mean in each batch off first. A subtype that is confined to one batch goes with it."
        st.toggle(
            "Centre each batch",
            choices.centre_batches,
            help=hint,
            **subtype_choice("centre_batches", choices.centre_batches),
        )


def keep_button(section: SubtypesSection) -> None:
    def keep() -> None:
        visitor().annotate(section.labels.to_frame(), found=True)
        change(section.as_classes)

    if section.is_kept:
        text.caption(f"These groups are the classes, “{ANNOTATION}”, on the other pages. Genes lists their markers.")
    elif section.result.groups > 1:
        hint = f"Add the annotation “{ANNOTATION}”, and make it the classes for Genes, Signature, Predict and Survival."
        st.button("Use as the classes", icon=":material/label:", help=hint, on_click=keep)


def groups(section: SubtypesSection) -> None:
    panels.charts(section.components_chart(), section.evidence_chart())


def consensus(section: SubtypesSection) -> None:
    if section.result.groups == 1:
        text.info("With one group, every sample is always with every other. Choose a number of groups to see its map.")
        return
    chart, table = panels.chart_columns(3, 2)
    with chart:
        panels.chart(section.consensus_chart())
    with table:
        panels.table(section.table, "subtypes", percent=("Stability",), height=280)


def heat_map(section: SubtypesSection) -> None:
    panels.chart(section.heatmap_chart())


def matches(section: SubtypesSection) -> None:
    text.caption("How far the groups follow what is already known of the samples: 0 is chance, and 1 is wholly.")
    panels.table(section.matches, "subtypes-and-annotations")
