"""Which spots of a two-colour array to trust."""

from functools import partial

import streamlit as st

from engine.reliability.calls import SpotCalls
from engine.reliability.method import METHOD_NAMES, RELIABILITY
from engine.reliability.tables import disputed

from .engine import wording
from .ui import controls, panels, scans
from .ui.tabs import reliability as tabs


def show() -> None:
    def verdict(calls: SpotCalls) -> str:
        kept = f"{calls.reliable.sum():,} of {len(calls.reliable):,} spots"
        if flagged := (calls.reliable & bench.scan.bad).sum():
            kept += f", {flagged:,} of them flagged bad in the file (see More settings)"
        return f"{METHOD_NAMES[calls.method]} keeps {kept}. {calls.note}"

    panels.heading("Reliability", RELIABILITY.summary)
    with st.sidebar:
        bench = scans.open_scan()
    left, right = panels.page_columns()
    with left:
        more = ["channels", "starts", "guard", *(["flags"] if any(scan.bad.any() for scan in bench.batch) else [])]
        controls.method_controls(RELIABILITY.name, ["method", "cutoff", "fuzziness"], more)
    with right:
        with st.container():
            scans.ask_for_columns()
        calls = bench.calls
        argued, dark = disputed(calls.fit, calls.cutoff), (calls.fit.intensities <= 0).any(axis=1)
        panels.headline(
            {
                "Reliable": (wording.percent(calls.reliable.mean()), "The share of spots whose ratio can be trusted."),
                "Methods agree": (wording.percent(1 - argued.mean()), "The share that both methods call alike."),
                "Disputed": (f"{argued.sum():,}", "Spots that one method keeps and the other rejects."),
                "At background": (f"{dark.sum():,}", "Spots at or below their background in one channel or both."),
            },
            verdict(calls),
        )
        panels.tabs(
            RELIABILITY.name,
            {
                "Result": partial(tabs.result, bench),
                "Sweep": partial(tabs.sweep, bench),
                "Fit": partial(tabs.fit, bench),
                "Reference": partial(tabs.reference, bench),
                "MA plot": partial(tabs.ma_plot, bench),
                "Spots": partial(tabs.spots, bench),
                "Ratio matrix": partial(tabs.matrix, bench),
                "How it was read": partial(tabs.files, bench),
            },
        )
