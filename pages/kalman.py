"""The Kalman filter ahead of a classifier, beside the same classifier alone."""

import streamlit as st

from engine.analysis.kalman import KalmanSection

from .serving import jobs
from .ui import controls, panels, text
from .ui.method_page import method_page


def show() -> None:
    tabs = {"Filters": _filters, "Measures": _measures, "Markers": _markers, "Views": _views}
    method_page("Kalman filtering", KalmanSection, tabs | {"Filtered matrix": _matrix})


def _filters(kalman: KalmanSection) -> None:
    table = jobs.on_request("Compare three filters under four classifiers", kalman.filter_table())
    if table is None:
        return
    left, right = panels.halves()
    with left:
        measure = controls.pick("Measure", table.columns[2:], key="measure", help="The mean over the classes.")
    with right:
        controls.setting_controls(kalman.method.name, ["variance"], filter="pca")
    panels.chart(kalman.filter_chart(table, measure))
    if (folded := st.expander("Every measure, as a table", key="view.filters", on_change="rerun")).open:
        with folded:  # the grid takes longer to draw than the rest of the page
            panels.table(table, "filters-and-classifiers")


def _measures(kalman: KalmanSection) -> None:
    hint = "Each class against the rest, averaged over the folds."
    panels.charts(*kalman.curve_charts(controls.pick("Curve", kalman.curve_kinds, key="curve", help=hint, width=240)))
    panels.table(kalman.measures(), "measures-by-class")


def _markers(kalman: KalmanSection) -> None:
    table = jobs.on_request("Select and test the panels", kalman.panel_table())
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


def _views(kalman: KalmanSection) -> None:
    left, right = panels.halves()
    with left:
        hint = "Where a view shows single genes, they are the best by SVM-RFE, without and with the filter."
        kind = controls.pick("View", list(kalman.view_kinds), key="view", help=hint)
    anchors = 10
    if kind == "RadViz":
        anchors = right.slider("Genes", 3, 20, anchors, key="view.anchors", help="How many genes pull on the samples.")
    with st.spinner("Drawing the samples"):
        charts = kalman.view_charts(kind, anchors)
    panels.charts(*charts)
    text.caption(kalman.view_kinds[kind])


def _matrix(kalman: KalmanSection) -> None:
    st.markdown(kalman.filtered_matrix_sentence())
    text.warning(
        "Use this matrix to look at, and not to test a classifier. The other samples' classes shaped each column, so "
        "a classifier must still be validated with the filter inside the folds, as it is on this page."
    )
    panels.download("Download the filtered matrix", "filtered-matrix", kalman.filtered_matrix)
