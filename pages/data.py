"""The data in use, its design, and ways to bring other data in."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from engine import Analysis
from engine.core.annotations import as_text
from engine.methods.common import CORRECT_BATCHES

from .serving.state import change, current_analysis, visitor
from .ui import controls, design_controls, panels, text, uploads
from .ui.design_controls import edits

_ASSIGNED = "assigned group"


def show() -> None:
    summary = "Explore a published study, or bring your own: every page follows the data chosen here."
    panels.heading("Data", summary, "design")
    left, right = panels.page_columns()
    with left:
        uploads.expression_files()
        uploads.geo_accession()
    with right:
        analysis = current_analysis()
    design = analysis.cohort.design
    with left:
        with st.expander("Add labels or gene symbols", expanded=not design.label):
            uploads.labels()
            uploads.gene_symbols()
        if design.label:
            _pathways_button()
    with right:
        design_controls.design_card(analysis)
        with st.container():  # always there, so that an upload does not make the elements below start afresh
            uploads.how_data_was_read()
        with st.container(), uploads.explained():
            panels.headline(analysis.overview.numbers(), analysis.overview.sentence())
        views = {
            "Overview": _overview,
            "Groups": _groups,
            "Batches": _batches,
            "Checks": _checks,
            "Samples": _samples,
            "Genes": _genes,
            "Notes": _notes,
        }
        panels.tabs("data", {name: partial(view, analysis) for name, view in views.items()})


def _pathways_button() -> None:
    hint = "Opens Genes on the pathways that differ between the classes."
    if st.button("See the pathways", icon=":material/arrow_forward:", help=hint, width="stretch"):
        st.session_state["tab.genes"] = "Pathways"
        st.switch_page(Path(__file__).with_name("genes.py"))


def _overview(analysis: Analysis) -> None:
    charts = analysis.overview.charts()
    panels.charts(*charts[:2])
    panels.charts(*charts[2:])
    st.markdown(
        "**Where next.** Genes finds the genes and pathways that set the classes apart. Tune a classifier on the "
        "Kalman filtering, Spectral VQ or Wavelet-ANN page; Comparison ranks them, and Predict calls new samples."
    )


def _groups(analysis: Analysis) -> None:
    proposed, label = analysis.overview.proposed_groups(), analysis.cohort.design.label
    is_guess = not label and proposed.ne("").any()
    text.caption(
        "These groups are proposed from the sample names. Correct any that are wrong. " * bool(is_guess)
        + "Type or paste each sample's group. Leave it empty for a sample that has none."
    )
    table = pd.DataFrame({"Sample": proposed.index, "Group": proposed.to_numpy()})
    key = f"groups for {analysis.data.digest} {label}"
    above = st.container(horizontal=True, vertical_alignment="center")
    edited = st.data_editor(table, key=key, hide_index=True, disabled=["Sample"], height=min(35 * len(table) + 38, 320))
    groups = edited["Group"].astype("str").str.strip().replace("", None).set_axis(proposed.index)
    sizes = groups.value_counts(sort=False)
    is_usable = (sizes > 1).sum() > 1

    def use() -> None:
        visitor().annotate(groups.to_frame(_ASSIGNED))
        change(lambda settings: settings.with_design(label=_ASSIGNED, without_classes=(), reference=""))

    with above:
        hint = f"Adds the annotation “{_ASSIGNED}”, and makes it the class."
        st.button("Use these groups", help=hint, on_click=use, type="primary", disabled=not is_usable)
        text.caption(_sizes(sizes) if is_usable else "A comparison needs two groups of at least two samples.")


def _sizes(sizes: pd.Series) -> str:
    return ", ".join(f"{name} ({size})" for name, size in sizes.head(30).items())


def _batches(analysis: Analysis) -> None:
    section, design = analysis.overview, analysis.cohort.design
    if section.annotations.empty:
        text.info("The samples have no annotations to colour them by. Add a sample sheet under Add labels.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        by = controls.pick(
            "Colour by", list(section.annotations), key="colour", help="Any annotation of the samples.", width=260
        )
        if design.batch:
            is_on = analysis.settings.correct_batches
            st.toggle(CORRECT_BATCHES.label, is_on, help=CORRECT_BATCHES.help, **edits("correct_batches", is_on))
    if not (design.batch and len(analysis.cohort.classes) > 1):
        panels.charts(section.components_chart(by), section.explained_chart())
        text.caption("If a circumstance such as a date explains a leading component, make it the batch of the design.")
        return
    panels.charts(*section.correction_charts(by))
    text.caption(
        "The correction is estimated within classes, so batches that hold different classes stay apart. Here it is "
        "learned from all the training samples; for every accuracy, from each training fold alone."
    )
    panels.chart(section.explained_chart())


def _checks(analysis: Analysis) -> None:
    findings = analysis.overview.findings
    for finding in findings:
        (text.warning if finding.is_warning else text.info)(f"{finding.title}. {finding.text}")
    quality = "shallow, unequal or outlying libraries" if analysis.cohort.scale == "counts" else "outlying arrays"
    text.caption(
        f"{'' if findings else 'Nothing was found. '}The checks look for near-duplicate samples, annotations "
        f"confounded with the class, tiny classes, unlabelled samples, missing values and {quality}."
    )


def _samples(analysis: Analysis) -> None:
    data, design = analysis.data, analysis.cohort.design

    def leave_out(name: str, options: list[str], shown: Callable[[str], str] = str) -> None:
        chosen, hint = list(getattr(design, f"without_{name}")), "They are left out of every result, on every page."
        bound = edits(f"without_{name}", chosen)
        st.multiselect(f"Leave out {name}", options, chosen, shown, placeholder="None", help=hint, **bound)

    left, right = panels.halves()
    with left:
        leave_out("samples", list(data.samples.index))
    if design.label and not analysis.cohort.trait:
        sizes = as_text(data.samples[design.label]).value_counts()
        with right:
            leave_out("classes", sorted(sizes.index), lambda name: f"{name} ({sizes[name]})")
        text.caption(f"Class sizes: {_sizes(sizes)}.")
    panels.table(data.samples.rename_axis("Sample"), "samples", rows=2000, height=260)


def _genes(analysis: Analysis) -> None:
    wanted = st.text_input("Find genes", type="search", help="Part of an id, a symbol or a description.").strip()
    panels.table(analysis.overview.gene_table(wanted), "genes", height=260)


def _notes(analysis: Analysis) -> None:
    for note in analysis.data.notes:
        st.markdown(text.plain(note))
    if not analysis.data.notes:
        text.caption("The reader had nothing to note.")
