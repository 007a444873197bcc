"""The data in use, its design, and ways to bring other data in."""

from functools import partial

import streamlit as st

from .ui import panels, uploads
from .ui.current import current_analysis
from .ui.tabs import data as tabs
from .ui.tabs import design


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
            "Overview": tabs.overview,
            "Design": design.roles,
            "Batches": design.batches,
            "Checks": tabs.checks,
            "Samples": tabs.samples,
            "Genes": tabs.genes,
            "How it was read": tabs.reading,
        }
        panels.tabs("data", {name: partial(view, analysis) for name, view in views.items()})
