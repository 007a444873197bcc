"""Every classifier at the settings chosen on its page, on the same folds."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from engine.analysis.comparison import ComparisonSection
from engine.evaluation.measures import class_measures
from engine.evaluation.significance import LEVEL
from engine.methods.table import BASELINES

from .serving import jobs
from .serving.state import current_analysis
from .ui import controls, panels, text

_FORMATS: dict[str, Any] = {
    "Balanced accuracy": "{:.1%}",
    "Within batches": "{:.1%}",
    "Ignoring batches": "{:.1%}",
    "ROC area": "{:.3f}",
    "p against the best": lambda p: f"{p:.3f}" if p >= 0.001 else "< 0.001",
    "Seconds": "{:.2f}",
}


def show() -> None:
    panels.heading("Comparison", "Every classifier, at the settings chosen on its page, on the same held-out samples.")
    analysis = current_analysis()
    section = analysis.comparison
    panels.headline(*section.headline())
    views = {
        "Leaderboard": leaderboard,
        "One method": one_method,
        "Error map": error_map,
        "Paired tests": paired_tests,
        "Permutation test": permutations,
        "Markers": markers,
        "Settings": settings,
    }
    if section.contest.failures:
        text.warning(" ".join(section.failure_notes()))
    panels.tabs("comparison", {name: partial(view, section) for name, view in views.items()})
    validation = f"Validation: {analysis.cohort.description}. Every step is fitted inside the training folds."
    text.caption(" ".join([validation, *section.adjustments()]))


def leaderboard(section: ComparisonSection) -> None:
    table = section.leaderboard_table()
    formats = {name: form for name, form in _FORMATS.items() if name in table}
    with st.container(horizontal=True):
        if not section.board.is_confounded:
            panels.chart(section.leaderboard_chart())
        with st.container(width=540):
            # A static table draws much faster than the grid, and this one holds no text from a file.
            st.table(table[list(formats)].reset_index().style.format(formats, na_rep="–"), hide_index=True)
            panels.download("Download as CSV", "leaderboard", lambda: table)


def one_method(section: ComparisonSection) -> None:
    evaluations = section.contest.evaluations
    title = controls.pick("Method", list(evaluations), key="method", help="The method to look into.")
    panels.charts(*section.method_charts(title))
    panels.table(class_measures(evaluations[title]), "measures-by-class")


def error_map(section: ComparisonSection) -> None:
    (text.info if len(section.board.always_wrong) else text.caption)(section.error_sentence())
    panels.chart(section.error_chart())
    panels.download("Download as CSV", "error-map", section.error_table)


def paired_tests(section: ComparisonSection) -> None:
    st.markdown(
        "The p-value for each two methods having the same balanced accuracy, with Holm's correction for all the pairs. "
        f"Below {LEVEL}, the difference is unlikely to be luck. The leaderboard tests each method against the best "
        "only, which needs a smaller correction."
    )
    p_values = section.board.p_values
    p_values = p_values.mask(np.eye(len(p_values), dtype=bool)).rename_axis("Method")
    panels.table(p_values, "paired-tests", row_height=28, column_order=["Method", *p_values.columns[:-1]])


def permutations(section: ComparisonSection) -> None:
    st.markdown("Could labels that mean nothing score as well? Each shuffle of the labels refits every step.")
    models = section.contest.models
    left, right = panels.halves()
    with left:
        model = models[controls.pick("Method", list(models), key="method", help="The method to test.")]
    with right:
        count = controls.pick("Shuffles", (100, 200, 1000), key="shuffles", help="The least p is 1 / (shuffles + 1).")
    test = jobs.on_request("Run the permutation test", section.permutations(model, count))
    if test is not None:
        st.markdown(f"**p = {test.p_value:.3f}**: {section.permutation_sentence(test)}")
        panels.chart(section.permutation_chart(test))


def markers(section: ComparisonSection) -> None:
    text.caption(
        "Each class's best marker comes first, then each one's second best. The score is the class's distance from "
        "the mean of the classes, in within-class SDs. A fold chooses the best 20 of each class."
    )
    panels.table(section.markers(), "markers", percent=("Folds that chose it",), rows=200, height=280)
    panels.chart(section.marker_chart())


def settings(section: ComparisonSection) -> None:
    with st.container(width=300):
        controls.preset_switch("baselines", [method.name for method in BASELINES], "Settings of the baselines")
    table = section.settings_table()
    st.table(table, hide_index=True)  # it wraps long cells, and these hold no text from a file
    panels.download("Download as CSV", "settings", lambda: table)
