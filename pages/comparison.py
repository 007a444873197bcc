"""Every classifier at the settings chosen on its page, on the same folds."""

from functools import partial

import streamlit as st

from engine.evaluation.leaderboard import leaderboard
from engine.figures import results
from engine.methods.table import BASELINES

from .ui import controls, panels, text
from .ui.current import current_analysis
from .ui.tabs import comparison as tabs


def show() -> None:
    def leaderboard_tab() -> None:
        with st.container(horizontal=True):
            panels.chart(results.leaderboard_chart(board))
            with st.container(width=480):
                formats = {
                    "Balanced accuracy": "{:.1%}",
                    "Accuracy": "{:.1%}",
                    "ROC area": "{:.3f}",
                    "Seconds": "{:.2f}",
                }
                # A static table draws much faster than the grid, and this one holds no text from a file.
                st.table(board.table[list(formats)].reset_index().style.format(formats, na_rep="–"), hide_index=True)
                panels.download("Download as CSV", "leaderboard", lambda: board.table)

    def settings_tab() -> None:
        with st.container(width=300):
            controls.preset_switch("baselines", [method.name for method in BASELINES], "Settings of the baselines")
        table = tabs.settings_table(models)
        st.table(table, hide_index=True)  # it wraps long cells, and these hold no text from a file
        panels.download("Download as CSV", "settings", lambda: table)

    panels.heading("Comparison", "Every classifier, at the settings chosen on its page, on the same held-out samples.")
    analysis = current_analysis()
    models = analysis.models
    evaluations = analysis.evaluate_all(models)
    board = analysis.remember(("leaderboard", *models.values()), lambda _: leaderboard(evaluations))
    figures = panels.accuracy_figures(evaluations[board.best])
    del figures["Errors"]
    panels.headline({"Highest score": board.best, **figures}, board.verdict)
    panels.tabs(
        "comparison",
        {
            "Leaderboard": leaderboard_tab,
            "One method": partial(tabs.one_method, analysis, evaluations),
            "Error map": partial(tabs.error_map, analysis, board),
            "Paired tests": partial(tabs.paired_tests, board),
            "Permutation test": partial(tabs.permutations, analysis, models),
            "Markers": partial(tabs.markers, analysis),
            "Settings": settings_tab,
        },
    )
    text.caption(f"Validation: {analysis.cohort.description}. Every step is fitted inside the training folds.")
