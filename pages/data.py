"""The data in use, its design, and ways to bring other data in."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine import Analysis
from engine.core.annotations import levels
from engine.methods.common import SCALE

from .serving.state import current_analysis
from .ui import controls, design_controls, panels, text, uploads
from .ui.design_controls import edits


def show() -> None:
    panels.heading("Data", "Explore a published study, or bring your own: every page follows the data chosen here.")
    left, right = panels.page_columns()
    with left:
        uploads.expression_files()
        uploads.geo_accession()
    with right:
        analysis = current_analysis()
    with left, st.expander("Add labels or gene symbols", expanded=not analysis.cohort.design.label):
        uploads.labels()
        uploads.gene_symbols()
    with right:
        with st.container():  # always there, so that an upload does not make the elements below start afresh
            uploads.understood()
        panels.headline(analysis.overview.figures(), analysis.overview.sentence())
        views = {
            "Overview": overview,
            "Design": design_controls.roles,
            "Batches": design_controls.batches,
            "Checks": checks,
            "Samples": samples,
            "Genes": genes,
            "How it was read": reading,
        }
        panels.tabs("data", {name: partial(view, analysis) for name, view in views.items()})


def overview(analysis: Analysis) -> None:
    first, second, *others = analysis.overview.charts()
    panels.charts(first, second)
    for chart in others:
        panels.chart(chart)
    st.markdown(
        "**Where next.** Tune a method on the Kalman filtering, Spectral VQ or Wavelet-ANN page. Comparison ranks "
        "them, Genes and Signature find what sets the classes apart, and Predict calls new samples."
    )


def checks(analysis: Analysis) -> None:
    findings = analysis.overview.findings
    for finding in findings:
        (text.warning if finding.is_warning else text.info)(f"{finding.title}. {finding.text}")
    quality = "outlying arrays"
    if analysis.overview.picture.kind == "counts":
        quality = "shallow, unequal or outlying libraries"
    text.caption(
        f"{'' if findings else 'Nothing was found. '}The checks look for near-duplicate samples, annotations "
        f"confounded with the class, tiny classes, unlabelled samples, missing values and {quality}."
    )


def samples(analysis: Analysis) -> None:
    data, design = analysis.data, analysis.cohort.design
    if design.label:
        sizes = data.samples[design.label].value_counts()
        choices = {
            "without_classes": ("Leave out classes", levels(data.samples[design.label]), lambda c: f"{c} ({sizes[c]})"),
            "without_samples": ("Leave out samples", list(data.samples.index), str),
        }
        for column, (name, (label, options, shown)) in zip(panels.halves(), choices.items(), strict=True):
            column.multiselect(
                label,
                options,
                getattr(design, name),
                format_func=shown,
                placeholder="None",
                help="They are neither trained on nor tested, on any page.",
                **edits(name, list(getattr(design, name))),
            )
        text.caption("Class sizes: " + ", ".join(f"{label} ({size})" for label, size in sizes.head(30).items()) + ".")
    panels.table(data.samples.rename_axis("Sample"), "samples", rows=2000, height=260)


def genes(analysis: Analysis) -> None:
    wanted = st.text_input("Find genes", type="search", help="Part of an id, a symbol or a description.").strip()
    panels.table(analysis.overview.gene_table(wanted), "genes", height=260)


def reading(analysis: Analysis) -> None:
    """How the values are taken, and the reader's notes."""
    left, right = panels.chart_columns(1, 1.3)
    with left:
        st.selectbox(
            SCALE.label,
            SCALE.options,
            SCALE.options.index(analysis.settings.scale),
            format_func=SCALE.text,
            help=SCALE.help,
            **controls.bound("scale", analysis.settings.scale, lambda settings, scale: replace(settings, scale=scale)),
        )
        text.caption(analysis.overview.kind_sentence())
    with right:
        for note in analysis.data.notes:
            st.markdown(text.plain(note))
