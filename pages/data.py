"""The data in use, and ways to bring other data in."""

from functools import partial

import numpy as np
import streamlit as st

from engine.analysis.overview import overview
from engine.data.checks import check_data
from pages.ui import panels, text, uploads
from pages.ui.bench import open_bench
from pages.ui.charts import samples
from pages.ui.tabs import data as tabs


def overview_tab() -> None:
    everyone = samples.Samples(data.samples.index.to_numpy(str), classes, bench.palette)
    panels.charts(
        samples.principal_scatter("Principal components", picture.plane, picture.shares, everyone),
        samples.distributions(picture.quantiles, everyone, log_axis=picture.linear),
    )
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
    data, label, scale = bench.cohort.data, bench.cohort.design.label, bench.settings.scale
    picture = bench.remember(("overview", scale), lambda _: overview(data, scale))
    findings = bench.remember(["checks"], lambda _: check_data(data, label or None))
    classes = data.samples[label].fillna("No label").to_numpy(str) if label else np.full(len(data.samples), "No label")
    counts = data.samples[label].mask(data.samples[label].isin(data.outsiders)).value_counts() if label else {}
    panels.headline(
        {
            "Samples": f"{len(data.samples):,}",
            "Genes": f"{len(data.genes):,}",
            "Classes": f"{len(counts)}",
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
