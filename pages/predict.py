"""Calls for new samples."""

import streamlit as st

from engine.prediction.choices import PREDICT

from .engine import InputError, wording
from .ui import controls, panels, text, uploads
from .ui.current import current_analysis
from .ui.state import visitor
from .ui.tabs.predict import PERCENT, TYPICALITY, make_calls


def show() -> None:
    panels.heading("Predict", PREDICT.summary)
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        controls.setting_controls(PREDICT.name, ["method", "strictness"])
        uploads.new_samples()
        st.caption("ArrayLab is for research, not for diagnosis.")
    with right:
        try:
            calls = make_calls(analysis, visitor().new_samples)
        except InputError as error:
            text.warning(f"No calls were made. {error}")
            st.stop()
        called = calls.rows["call"].notna()
        confidence = wording.percent(calls.rows["confidence"][called].median()) if called.any() else "–"
        panels.headline(
            {
                "New samples": f"{len(called):,}",
                "Called": f"{called.sum():,}",
                "None of these": (f"{(~called).sum():,}", "Samples too unlike even their nearest class."),
                "Median confidence": (confidence, "Calibrated on held-out training samples."),
            },
            calls.verdict,
        )
        panels.tabs(
            PREDICT.name,
            {
                "Chart": lambda: panels.chart(calls.chart(analysis)),
                "Table": lambda: panels.table(calls.table, "predictions", percent=PERCENT, rows=2000, height=280),
            },
        )
        text.caption(TYPICALITY)
