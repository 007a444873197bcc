"""Which spots of a two-colour array to trust."""

from dataclasses import replace
from functools import partial

import streamlit as st

from .engine import ScanAnalysis
from .ui import ahead, controls, panels, scans
from .ui.tabs import reliability as tabs

_MOST_SPOTS_AHEAD = 50_000


def show() -> None:
    method = ScanAnalysis.method
    panels.heading("Reliability", method.summary)
    with st.sidebar.container(gap="xsmall"):
        analysis = scans.current_scan()
    provenance = panels.Provenance(analysis.scan.name[:40], settings=analysis.settings_words)
    panels.name_downloads(lambda: provenance)
    left, right = panels.page_columns()
    with left:
        in_view = controls.method_controls(method.name, analysis.main, analysis.more)
    with right:
        with st.container():  # always there, so that the question does not make what follows start afresh
            scans.ask_for_columns()
        first = analysis.first_screen()
        panels.headline(first.figures, first.sentence)
        views = {
            "Sweep": tabs.sweep,
            "Fit": tabs.fit,
            "Reference": tabs.reference,
            "MA plot": tabs.ma_plot,
            "Spots": tabs.spots,
            "Ratio matrix": tabs.matrix,
            "How it was read": tabs.files,
        }
        result = partial(panels.charts, *first.charts, widths=first.widths)
        panels.tabs(method.name, {"Result": result} | {label: partial(view, analysis) for label, view in views.items()})
    if len(analysis.scan) <= _MOST_SPOTS_AHEAD:
        sliders = ahead.positions(analysis.settings, method.name, in_view, None)
        ahead.work_out(lambda settings: replace(analysis, settings=settings).first_screen(), sliders)
