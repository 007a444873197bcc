"""Which spots of a two-colour array to trust."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from engine import ScanAnalysis, wording

from .serving import jobs
from .serving.state import visitor
from .ui import controls, panels, scans, text
from .ui.method_page import clickable_chart

_SIDES = {"positive": "Should be kept", "negative": "Should be rejected"}


def show() -> None:
    method = ScanAnalysis.method
    panels.heading("Reliability", method.summary)
    with st.sidebar.container(gap="xsmall"):
        analysis = scans.current_scan()
    provenance = panels.Provenance(analysis.scan.name[:40], settings=analysis.settings_words)
    panels.name_downloads(lambda: provenance)
    left, right = panels.page_columns()
    with left:
        controls.method_controls(method.name, analysis.main, analysis.more)
    with right:
        with st.container():  # always there, so that the question does not make what follows start afresh
            scans.ask_for_columns()
        first = analysis.first_screen()
        panels.headline(first.figures, first.sentence)
        views = {
            "Sweep": sweep,
            "Fit": fit,
            "Reference": reference,
            "MA plot": ma_plot,
            "Spots": spots,
            "Ratio matrix": matrix,
            "How it was read": files,
        }
        result = partial(panels.charts, *first.charts, widths=first.widths)
        panels.tabs(method.name, {"Result": result} | {label: partial(view, analysis) for label, view in views.items()})


def sweep(analysis: ScanAnalysis) -> None:
    table = analysis.sweep(analysis.reference(*_known_spots(analysis))[0])
    hint = "Sensitivity and specificity are offered once the Reference tab has spots of known truth."
    measure = controls.pick("Measure", tuple(table.columns[2:]), key="reliability.measure", help=hint, width=240)
    chart, cells = analysis.sweep_chart(table, measure)
    clickable_chart(chart, analysis.method.name, cells)
    panels.download("Download as CSV", "sweep of cut-off", lambda: table)


def fit(analysis: ScanAnalysis) -> None:
    panels.chart(analysis.fit_chart())
    for title, table in analysis.fit_tables().items():
        st.markdown(f"**{title}**")
        panels.table(table, title.partition(",")[0])


def _keys(analysis: ScanAnalysis, side: str) -> tuple[str, str]:
    """The keys of one side's picked names, which start at our guess, and of its typed ids."""
    picked, typed = (f"view.{kind}.{side}.{analysis.scan.digest}" for kind in ("picked", "typed"))
    guesses = analysis.control_guesses
    st.session_state.setdefault(picked, list(guesses.index[guesses == side]))
    return picked, typed


def _known_spots(analysis: ScanAnalysis) -> list[list[str]]:
    """For each side, the names that the visitor has picked or typed for this scan."""
    chosen = (map(st.session_state.get, _keys(analysis, side)) for side in _SIDES)
    return [[*(picked or ()), *filter(str.strip, re.split(r"[,;\t\r\n]", typed or ""))] for picked, typed in chosen]


def reference(analysis: ScanAnalysis) -> None:
    names = analysis.control_guesses.index
    left, right = panels.page_columns(1.8)
    with left:
        for side, label in _SIDES.items():
            picked, typed = _keys(analysis, side)
            if len(names):
                hint = "Names on three or more spots. Check their brightness below: buffer spots are not always dark."
                st.multiselect(label, names, key=picked, help=hint, persist_state="session")
            hint = "Spot ids or names, separated by commas or new lines."
            st.text_area(f"{label}: ids", key=typed, help=hint, height=68, persist_state="session")
    with right:
        _scores(analysis)
    if len(names):
        st.markdown("**Names on three or more spots**")
        panels.table(analysis.control_table(), "controls", percent=("Kept",))


def _scores(analysis: ScanAnalysis) -> None:
    known, unknown = analysis.reference(*_known_spots(analysis))
    if unknown:
        text.warning(f"This array has no spot named {wording.listing(unknown)}.")
    if not (known.positive | known.negative).any():
        text.info("No spot here is known to be bright or blank. List some, or choose the simulated array as the scan.")
        return
    scores = analysis.reference_scores(known)
    panels.table(scores, "reference", percent=tuple(scores.columns[1:]))
    panels.chart(analysis.reference_chart(known))
    text.caption(
        f"Sensitivity is the share that was kept of the {wording.counted(known.positive.sum(), 'spot')} that should be "
        f"kept. Specificity is the share that was rejected of the {known.negative.sum():,} that should be rejected."
    )


def ma_plot(analysis: ScanAnalysis) -> None:
    panels.charts(*analysis.ma_charts())
    text.caption("Normalising subtracts the dye bias, which is a loess curve through the reliable spots.")


def spots(analysis: ScanAnalysis) -> None:
    panels.table(analysis.spots(), "spots", height=320)
    panels.table(analysis.reasons(), "reasons")


def matrix(analysis: ScanAnalysis) -> None:
    if rnas := analysis.rnas:
        options, chosen = ["", *rnas], analysis.reference_rna or ""
        st.selectbox(
            "Reference RNA",
            options,
            options.index(chosen),
            lambda rna: rna or "Automatic",
            help="Each ratio is turned so that this RNA, and any of its kind, is the denominator in either dye.",
            width=240,
            **controls.bound("reference RNA", chosen, lambda settings, rna: replace(settings, reference_rna=rna)),
        )
    data = jobs.on_request("Make the matrix", analysis.ratio_matrix())
    if data is None:
        return
    text.caption(" ".join(data.notes))
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "The other pages then work on these ratios. They take their classes from the targets file."
        if st.button("Use as the data set", type="primary", icon=":material/arrow_forward:", help=hint):
            visitor().use_own_data(data)
            st.switch_page(Path(__file__).with_name("data.py"))
        panels.download("Download the matrix", "ratio matrix", lambda: analysis.ratio_table(data))
    panels.table(analysis.array_table(data), "arrays", percent=("Spots kept",))


def files(analysis: ScanAnalysis) -> None:
    for note in analysis.reading_notes:
        text.caption(note)
    own = analysis.experiment.files
    if not own.files:
        return
    st.session_state["swap"] = own.swap
    st.toggle(
        "Swap the channels",
        key="swap",
        help="For files whose first channel is the other colour. A dye swap belongs in the targets file instead.",
        on_change=lambda: scans.read_again(replace(own, swap=not own.swap)),
    )
    scans.column_form(analysis.experiment, key="loaded")
    hint = "A GAL file, or a table that shares an id column with the scans or has a row for each spot."
    scans.uploader("Name the spots", hint, "layout")
