"""The Kalman filter ahead of a classifier, beside the same classifier alone."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analysis.kalman import KalmanSection

from .serving import jobs
from .ui import controls, panels, teaching, text
from .ui.method_page import method_page, sweep_tab


def show() -> None:
    tabs = {"How it works": teaching.sample_lesson, "The paper": teaching.paper, "Sweep": sweep_tab}
    method_page("Kalman filtering", KalmanSection, tabs | {"Filters": _filters, "Markers": _markers})


def _filters(kalman: KalmanSection) -> None:
    """What the filter does to the samples, to each class and to every measure, and the values that it leaves."""
    row = st.columns(3)
    with row[0]:
        options = [
            *kalman.view_kinds,
            *(f"{kind} curves" for kind in kalman.curve_kinds),
            "Every measure",
            "Filtered matrix",
        ]
        hint = "Where a view shows single genes, they are the best by SVM-RFE, without and with the filter."
        view = controls.pick("View", options, key=kalman.method.name, help=hint)
    if view in kalman.view_kinds:
        hint = "How many genes pull on the samples."
        anchors = row[1].slider("Genes", 3, 20, 10, key="view.anchors", help=hint) if view == "RadViz" else 10
        panels.charts(*kalman.view_charts(view, anchors))
        text.caption(kalman.view_kinds[view])
    elif view == "Every measure":
        _every_measure(kalman, *row[1:])
    elif view == "Filtered matrix":
        _matrix(kalman)
    else:
        panels.charts(*kalman.curve_charts(view.removesuffix(" curves")))
        panels.table(kalman.measures(), "measures-by-class")


def _every_measure(kalman: KalmanSection, left: DeltaGenerator, right: DeltaGenerator) -> None:
    table = jobs.on_request("Compare three filters under four classifiers", kalman.filter_job())
    if table is None:
        return
    with left:
        measure = controls.pick("Measure", table.columns[2:], key="measure", help="The mean over the classes.")
    with right:
        controls.setting_controls(kalman.method.name, ["variance"], filter="pca")
    panels.chart(kalman.filter_chart(table, measure))
    panels.table(table, "filters-and-classifiers")


def _matrix(kalman: KalmanSection) -> None:
    st.markdown(kalman.filtered_matrix_sentence())
    text.warning(
        "Use this matrix to look at, and not to test a classifier. The other samples' classes shaped each column, so "
        "a classifier must still be validated with the filter inside the folds, as it is on this page."
    )
    panels.download("Download the filtered matrix", "filtered-matrix", kalman.filtered_matrix)


def _markers(kalman: KalmanSection) -> None:
    text.caption("Do fewer genes suffice after the filter? SVM-RFE picks panels of several sizes inside each fold.")
    table = jobs.on_request("Select and test the panels", kalman.panel_job())
    if table is None:
        return
    panels.chart(kalman.panel_chart(table))
    st.markdown(kalman.separation_sentence())
    panels.table(table, "panel-sizes", percent=tuple(table.columns[2:]))
    text.caption(
        "These are the best markers of the first fold. A filtered gene draws on all the genes that went into the "
        "filter, so a filtered panel cannot be measured on its own. For a panel that can, see the Signature page."
    )
    panels.table(kalman.markers(), "rfe-markers", height=250)
