"""Calls for new samples."""

import streamlit as st

from engine import InputError
from engine.analysis.settings import PREDICT
from pages.ui import controls, panels, text, uploads
from pages.ui.bench import open_bench
from pages.ui.state import visitor
from pages.ui.tabs.predict import PERCENT, TYPICALITY, make_calls

panels.heading("Predict", PREDICT.summary)
bench = open_bench()
left, right = panels.page_columns()
with left:
    controls.setting_controls(PREDICT.name, ["method", "strictness"])
    uploads.new_samples()
    st.caption("ArrayLab is for research, not for diagnosis.")
with right:
    try:
        calls = make_calls(bench, visitor().new_samples)
    except InputError as error:
        text.warning(f"No calls were made. {error}")
        st.stop()
    called = calls.rows["call"].notna()
    confidence = text.percent(calls.rows["confidence"][called].median()) if called.any() else "–"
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
            "Chart": lambda: panels.chart(calls.chart(bench)),
            "Table": lambda: panels.table(calls.table, "predictions", percent=PERCENT, rows=2000, height=280),
        },
    )
    text.caption(TYPICALITY)
