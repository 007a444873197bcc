"""The data in use, and ways to bring other data in."""

from functools import partial

import streamlit as st

from .engine import wording
from .ui import panels, uploads
from .ui.current import current_analysis
from .ui.tabs import data as tabs


def show() -> None:
    def overview_tab() -> None:
        panels.charts(*tabs.overview_charts(analysis, picture))
        st.markdown(
            "**Where next.** Tune a method on the Kalman filtering, Spectral VQ or Wavelet-ANN page. Comparison ranks "
            "them, Predict calls new samples, and Reliability starts from raw scans."
        )

    panels.heading("Data", "Explore a published study, or bring your own: every page follows the data chosen here.")
    left, right = panels.page_columns()
    with left:
        uploads.expression_files()
        uploads.geo_accession()
    with right:
        analysis = current_analysis()
        data, label = analysis.data, analysis.cohort.design.label
        picture, findings = tabs.first_look(analysis)
        classes = set(data.samples[label].dropna()) - set(data.outsiders) if label else set()
        panels.headline(
            {
                "Samples": f"{len(data.samples):,}",
                "Genes": f"{len(data.genes):,}",
                "Classes": f"{len(classes)}",
                "Missing values": wording.percent(picture.missing),
            },
            tabs.introduction(data, label, findings),
        )
        panels.tabs(
            "data",
            {
                "Overview": overview_tab,
                "Checks": partial(tabs.checks, findings),
                "Samples": partial(tabs.samples, analysis),
                "Genes": partial(tabs.genes, data),
                "How it was read": partial(tabs.reading, analysis, picture),
            },
        )
