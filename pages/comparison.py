"""Every classifier at the settings chosen on its page, on the same folds."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from engine.analysis.comparison import MARKER_RULE, ComparisonSection
from engine.evaluation.significance import LEVEL
from engine.figures.base import depends_on
from engine.methods.table import BASELINES

from .serving import jobs
from .serving.state import current_analysis
from .survival import clinic_for_classes
from .ui import controls, panels, text

_SHARES = ("Balanced accuracy", "Within batches", "Ignoring batches")


def show() -> None:
    panels.heading(
        "Comparison", "Every classifier, at the settings chosen on its page, on the same held-out samples.", "all"
    )
    analysis = current_analysis()
    section = analysis.comparison
    panels.headline(*section.headline())
    views: dict[str, Callable[[ComparisonSection], None]] = {
        "Leaderboard": leaderboard,
        "The papers": presets,
        "One method": one_method,
        "Error map": error_map,
        "Paired tests": paired_tests,
        "Permutation test": permutations,
        "Markers": markers,
        "Settings": settings,
    }
    if set(analysis.survival.clinical_options) - {analysis.cohort.design.label}:
        views["Clinic"] = lambda _: clinic_for_classes(analysis)
    if section.contest.failures:
        text.warning(" ".join(section.failure_notes()))
    panels.tabs("comparison", {name: partial(view, section) for name, view in views.items()})
    validation = f"Validation: {analysis.cohort.description}. Every step is fitted inside the training folds."
    text.caption(" ".join([validation, *section.adjustments()]))


def _short_table(table: pd.DataFrame, name: str, width: int = 540) -> None:
    with st.container(width=width):
        shown = table.drop(columns=["95% low", "95% high", "Accuracy"], errors="ignore")
        panels.static_table(shown.reset_index(), percent=_SHARES)
        panels.download("Download as CSV", name, lambda: table)


def leaderboard(section: ComparisonSection) -> None:
    with st.container(horizontal=True):
        if not section.board.is_confounded:
            panels.chart(section.leaderboard_chart())
        _short_table(section.leaderboard_table(), "leaderboard")


def presets(section: ComparisonSection) -> None:
    if (table := jobs.on_request("Compare the papers' settings", section.presets())) is None:
        return
    with st.container(horizontal=True):
        panels.chart(depends_on(section.preset_chart(table), "validation"))
        _short_table(table, "papers-and-presets", 490)
    st.markdown(section.preset_sentence(table))
    text.caption(
        "These rows ignore your tuning, so Kalman's classifier is the SVM. Each p is against its method's first row."
    )


def _chosen_method(section: ComparisonSection, help: str) -> str:
    """It follows the headline until the visitor picks a method."""
    best = section.board.best
    names = {"": f"{best} (highest score)"} if not section.board.is_confounded else {"": best}
    options = ["", *section.contest.models]
    return (
        controls.pick("Method", options, key="method", help=help, format_func=lambda own: names.get(own, own)) or best
    )


def one_method(section: ComparisonSection) -> None:
    title = _chosen_method(section, "The method to look into.")
    panels.charts(*section.method_charts(title))
    panels.table(section.method_measures(title), f"measures by class of {title}")


def error_map(section: ComparisonSection) -> None:
    (text.info if len(section.board.always_wrong) else text.caption)(section.error_sentence())
    panels.chart(section.error_chart())
    panels.download("Download as CSV", "error-map", section.error_table)


def paired_tests(section: ComparisonSection) -> None:
    p_values = section.p_values()
    st.markdown(
        "The p-value for each two methods having the same balanced accuracy, with Holm's correction for all the pairs. "
        f"Below {LEVEL}, the difference is unlikely to be luck. The leaderboard tests each method against the best "
        "only, which needs a smaller correction."
    )
    panels.table(
        p_values, "paired-tests", number_format="%.2g", row_height=28, column_order=["Method", *p_values.columns[:-1]]
    )


def permutations(section: ComparisonSection) -> None:
    st.markdown("Could labels that mean nothing score as well? Each shuffle of the labels refits every step.")
    left, right = panels.halves()
    with left:
        model = section.contest.models[_chosen_method(section, "The method to test.")]
    with right:
        count = controls.pick("Shuffles", (100, 200, 1000), key="shuffles", help="The least p is 1 / (shuffles + 1).")
    test = jobs.on_request("Run the permutation test", section.permutations(model, count))
    if test is not None:
        st.markdown(f"**p = {test.p_value:.3f}**: {section.permutation_sentence(test)}")
        panels.chart(section.permutation_chart(test))


def markers(section: ComparisonSection) -> None:
    text.caption(f"{MARKER_RULE} A fold chooses the best 20 of each class.")
    panels.table(
        section.markers(), "markers", percent=("Folds that chose it",), rows=200, depends=("validation",), height=280
    )
    panels.chart(section.marker_chart())


def settings(section: ComparisonSection) -> None:
    with st.container(width=300):
        controls.preset_switch("baselines", [method.name for method in BASELINES], "Settings of the baselines")
    table = section.settings_table()
    st.table(table, hide_index=True)  # it wraps long cells, and these hold no text from a file
    panels.download("Download as CSV", "settings", lambda: table)
