"""The data in use, and ways to bring other data in."""

from functools import partial

import streamlit as st

from pages.ui import panels, text, uploads
from pages.ui.bench import open_bench
from pages.ui.tabs import data as tabs


def overview_tab() -> None:
    panels.charts(*tabs.overview_charts(bench, picture))
    st.markdown(
        "**Where next.** Tune a method on the Kalman filtering, Spectral VQ or Wavelet-ANN page. Comparison ranks them "
        "on the same folds and lists marker genes, Predict calls new samples, and Reliability starts from raw scans."
    )


panels.heading("Data", "Explore a published study, or bring your own: every page follows the data chosen here.")
left, right = panels.page_columns()
with left:
    uploads.expression_files()
    uploads.geo_accession()
with right:
    bench = open_bench()
    data, label = bench.cohort.data, bench.cohort.design.label
    picture, findings = tabs.first_look(bench)
    classes = set(data.samples[label].dropna()) - set(data.outsiders) if label else set()
    panels.headline(
        {
            "Samples": f"{len(data.samples):,}",
            "Genes": f"{len(data.genes):,}",
            "Classes": f"{len(classes)}",
            "Missing values": text.percent(picture.missing),
        },
        tabs.introduction(data, label, findings),
    )
    panels.tabs(
        "data",
        {
            "Overview": overview_tab,
            "Checks": partial(tabs.checks, findings),
            "Samples": partial(tabs.samples, bench),
            "Genes": partial(tabs.genes, data),
            "How it was read": partial(tabs.reading, bench, picture),
        },
    )
