"""Which spots of a two-colour array to trust."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from engine import ScanAnalysis, wording
from engine.analysis.scans import worked_example
from engine.analysis.teaching import Lesson

from .serving import jobs
from .serving.state import change, visitor
from .serving.visitors import PRIVATE
from .ui import controls, panels, scans, teaching, text
from .ui.method_page import chain

_SIDES = {"positive": "Should be kept", "negative": "Should be rejected"}


def show() -> None:
    method = ScanAnalysis.method
    panels.heading("Reliability", method.summary, citation=method.citation)
    with st.sidebar.container(gap="xsmall"):
        analysis = scans.current_scan()
    panels.name_downloads(analysis.download_stem)
    chain(analysis.chain())
    left, right = panels.page_columns()
    with left:
        controls.method_controls(method.name, analysis.main, analysis.more)
        _worked_example(analysis)
    with right:
        with st.container():  # always there, so that the question does not make what follows start afresh
            scans.ask_for_columns()
        first = analysis.first_screen()
        panels.headline(first.numbers, first.sentence, steady=True)
        views = {
            "Result": _result,
            "How it works": _lesson,
            "The paper": teaching.paper,
            "Reference": _reference,
            "Spots": _spots,
            "Ratio matrix": _matrix,
        }
        panels.tabs(method.name, {label: partial(view, analysis) for label, view in views.items()})


def _worked_example(analysis: ScanAnalysis) -> None:
    hint = "48 simulated scans go through these settings, become a ratio matrix, and are filtered and classified."
    if not st.button("From scans to a classifier", icon=":material/school:", help=hint, width="stretch"):
        return
    example, me = worked_example(), visitor()
    data = replace(analysis, scan=example.scans[0], experiment=example).ratio_matrix()
    me.use_own_data(data)
    change(lambda settings: settings if settings.scan == PRIVATE else replace(settings, scan=example.scans[0].name))
    me.news.append(
        f"{len(example.scans)} simulated scans are now the data set, without the "
        f"{data.values.isna().to_numpy().mean():.0%} of spots that were unreliable."
    )
    st.switch_page(Path(__file__).with_name("kalman.py"))


def _result(analysis: ScanAnalysis) -> None:
    method = analysis.method.name
    left, right = panels.chart_columns(2, 3)
    with right:
        panels.chart(analysis.calls_chart())
    with left:
        name = controls.last_moved(method, ("cutoff", "fuzziness"))
        known = analysis.reference(*_known_spots(analysis))[0]
        if (curve := jobs.on_request("Draw the curve", analysis.curve_job(name, known))) is not None:
            panels.clickable_chart(analysis.curve_chart(name, curve), method, [{name: own} for own in curve.index])
            panels.download("Download as CSV", f"curve of {curve.index.name}", lambda: curve)


def _lesson(analysis: ScanAnalysis) -> None:
    def choose() -> Lesson:
        hint = "A real spot of this scan, which stays the same as you move the sliders."
        return analysis.lesson(controls.pick("Follow", analysis.spot_kinds, key="spot", help=hint))

    teaching.lesson(analysis.method.name, choose)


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


def _reference(analysis: ScanAnalysis) -> None:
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


def _spots(analysis: ScanAnalysis) -> None:
    options = ("Every spot", "The fit", "How it was read")
    view = controls.pick("View", options, key=analysis.method.name, help="What to list for this scan.", width=240)
    if view == "Every spot":
        panels.table(analysis.spots(), "spots", height=280)
        panels.table(analysis.reasons(), "reasons")
    elif view == "The fit":
        for title, table in analysis.fit_tables().items():
            st.markdown(f"**{title}**")
            panels.table(table, title.partition(",")[0])
    else:
        _files(analysis)


def _matrix(analysis: ScanAnalysis) -> None:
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
    data = jobs.on_request("Make the matrix", analysis.matrix_job())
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
    panels.charts(*analysis.ma_charts())
    text.caption("Normalising subtracts the dye bias, which is a loess curve through the reliable spots of this scan.")


def _files(analysis: ScanAnalysis) -> None:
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
