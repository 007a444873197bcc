"""The depth of the Reliability page: the fit, its check against known spots, the ratios, and the files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from engine.figures import reliability as charts
from engine.figures.sweep import sweep_chart
from engine.reading.scans.read import scan_header
from engine.reading.scans.targets import dye_columns
from engine.reliability import tables
from engine.reliability.matrix import ratio_matrix
from engine.reliability.method import METHOD_NAMES, RELIABILITY
from engine.reliability.outlines import boundary, ellipses
from engine.reliability.ratios import log_ratios
from engine.reliability.reference import Reference, control_groups, find_spots
from engine.types import Array
from engine.wording import listing

from ...engine import Job, wording
from .. import controls, jobs, panels, scans, text
from ..scans import ScanBench
from ..state import visitor
from ..sweeps import clickable_chart
from ..uploads import fresh_files

_SECONDS_A_SPOT = 3e-6
_SIDES = {"positive": "Should be kept", "negative": "Should be rejected"}


def _cloud(bench: ScanBench) -> charts.Cloud:
    return bench.remember(["cloud"], lambda: charts.thin(bench.scan, bench.fit.points, log=True))


def _boundary(bench: ScanBench, method: str) -> Array:
    cutoff = bench.values["cutoff"]
    return bench.remember(["boundary", method, cutoff], lambda: boundary(bench.fit, method, cutoff))


def result(bench: ScanBench) -> None:
    calls = bench.calls
    panels.charts(
        charts.call_scatter(_cloud(bench), calls, {method: _boundary(bench, method) for method in METHOD_NAMES}),
        charts.agreement_chart(tables.agreement(calls.fit, calls.cutoff)),
        widths=(None, 200),
    )


def sweep(bench: ScanBench) -> None:
    table = tables.sweep_cutoff(bench.fit, reference=_reference(bench)[0]).dropna(axis=1)
    shares = tuple(table.columns[2:])
    hint = "Sensitivity and specificity are offered once the Reference tab has spots of known truth."
    measure = controls.pick("Measure", shares, key="reliability.measure", help=hint, width=240)
    rows = table[table["Method"] == METHOD_NAMES[bench.calls.method]]
    cells, axes = [{"cutoff": cutoff} for cutoff in rows["Cut-off"]], [RELIABILITY.setting("cutoff")]
    chart = sweep_chart(axes, cells, 100 * rows[measure], bench.values, f"{measure} (%)")
    clickable_chart(chart, RELIABILITY.name, cells)
    panels.download("Download as CSV", "reliability-sweep", lambda: table)


def fit(bench: ScanBench) -> None:
    panels.chart(charts.fitted_groups(_cloud(bench), bench.calls, ellipses(bench.fit)))
    st.markdown("**Fitted groups**, in natural logs")
    panels.table(tables.fitted_parameters(bench.fit), "fitted-groups")
    st.markdown("**Channels**, in natural logs")
    panels.table(tables.channel_summary(bench.fit), "channels")
    st.markdown("**Time to fit**")
    panels.table(tables.timings(bench.fit), "fitting-times")


def _controls_of(bench: ScanBench) -> pd.DataFrame:
    return bench.remember(["controls"], lambda: control_groups(bench.scan))


def _reference_keys(bench: ScanBench, side: str) -> tuple[str, str]:
    """The keys of one side's picked names, which start at our guess, and of its typed ids."""
    picked, typed = (f"view.{kind}.{side}.{bench.scan.digest}" for kind in ("picked", "typed"))
    groups = _controls_of(bench)
    st.session_state.setdefault(picked, list(groups.index[groups["guess"] == side]))
    return picked, typed


def _reference(bench: ScanBench) -> tuple[Reference, list[str]]:
    """The reference sets that the visitor has chosen for this scan, and the typed ids that it lacks."""

    def side(name: str) -> tuple[Array, list[str]]:
        picked, typed = (st.session_state.get(key) for key in _reference_keys(bench, name))
        names = (*(picked or ()), *filter(str.strip, re.split(r"[,;\t\r\n]", typed or "")))
        return bench.remember(["spots", names], lambda: find_spots(bench.scan, names))

    (positive, unknown), (negative, more) = map(side, _SIDES)
    return Reference(positive, negative), unknown + more


def reference(bench: ScanBench) -> None:
    groups, (left, right) = _controls_of(bench), st.columns([1, 1.8], gap="medium")
    with left:
        for side, label in _SIDES.items():
            picked, typed = _reference_keys(bench, side)
            if len(groups):
                hint = "Names on three or more spots. Check their brightness below: buffer spots are not always dark."
                st.multiselect(label, groups.index, key=picked, help=hint, persist_state="session")
            hint = "Spot ids or names, separated by commas or new lines."
            st.text_area(f"{label}: ids", key=typed, help=hint, height=68, persist_state="session")
    with right:
        _scores(bench)
    if len(groups):
        st.markdown("**Names on three or more spots**")
        panels.table(tables.control_table(bench.scan, bench.calls), "controls", percent=("Kept",))


def _scores(bench: ScanBench) -> None:
    chosen, unknown = _reference(bench)
    if unknown:
        text.warning(f"Not on this array: {listing(unknown)}.")
    known = chosen.positive | chosen.negative
    if not known.any():
        text.info("No spot here is known to be lit or blank. List some, or choose the simulated array as the scan.")
        return
    calls, cloud = bench.calls, charts.thin(bench.scan, bench.fit.points, among=known, log=True)
    scores = tables.sweep_cutoff(bench.fit, [calls.cutoff], reference=chosen).dropna(axis=1)
    scores = scores.filter(["Method", "Sensitivity", "Specificity"])
    panels.table(scores, "reference", percent=tuple(scores.columns[1:]))
    panels.chart(charts.reference_scatter(cloud, calls, chosen, _boundary(bench, calls.method)))
    text.caption(
        f"Sensitivity is the share kept of {wording.counted(chosen.positive.sum(), 'positive')}; "
        f"specificity, the share rejected of {wording.counted(chosen.negative.sum(), 'negative')}."
    )


def ma_plot(bench: ScanBench) -> None:
    calls = bench.calls
    ratios = bench.remember(["ratios", calls.method, calls.cutoff], lambda: log_ratios(calls))
    raw, normalised = (
        charts.thin(bench.scan, np.column_stack([ratios.intensity, m])) for m in (ratios.raw, ratios.normalised)
    )
    panels.charts(charts.ma_plot("As scanned", raw, calls, ratios), charts.ma_plot("Normalised", normalised, calls))
    text.caption("Normalising subtracts the dye bias, a loess curve through the reliable spots. Crowds are thinned.")


def spots(bench: ScanBench) -> None:
    table = tables.spot_table(bench.scan, bench.calls)
    panels.table(table.loc[:, (table != "").any()], "spots", height=320)
    reasons = table[["Call", "Reason"]].value_counts().rename("Spots").reset_index()
    panels.table(reasons, "reasons")


def matrix(bench: ScanBench) -> None:
    targets = scans.own_scans().targets if bench.is_own else None
    reference = None
    if targets is not None and all(dyes := dye_columns(list(targets.columns))):
        hint = "Each ratio is turned so that this RNA is the denominator, whichever dye it had."
        rnas = sorted(set(targets[list(dyes)].to_numpy().ravel()) - {""})
        reference = controls.pick(
            "Reference RNA", rnas, key="rna", help=hint, index=None, placeholder="Automatic", width=240
        )
    digests = tuple(scan.digest for scan in bench.batch)
    data = jobs.on_request(
        "Make the matrix",
        Job(
            bench.cache,
            ("ratio matrix", digests, repr(bench.values), reference, None if targets is None else targets.to_csv()),
            lambda progress: ratio_matrix(bench.batch, targets, reference=reference, progress=progress, **bench.values),
            seconds=_SECONDS_A_SPOT * sum(map(len, bench.batch)),
        ),
    )
    if data is None:
        return
    text.caption(" ".join(data.notes))
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "The other pages then work on these ratios. They take their classes from the targets file."
        if st.button("Use as the data set", type="primary", icon=":material/arrow_forward:", help=hint):
            visitor().use_own_data(data)
            st.switch_page(Path(__file__).parents[2] / "data.py")
        panels.download("Download the matrix", "ratio-matrix", lambda: data.genes.join(data.values.T).rename_axis("ID"))
    arrays = pd.concat([data.values.notna().mean(axis=1).rename("Spots kept"), data.samples], axis=1)
    panels.table(arrays.rename_axis("Scan"), "arrays", percent=("Spots kept",))


def files(bench: ScanBench) -> None:
    for note in bench.scan.notes:
        text.caption(note)
    marked = {"flagged bad": bench.scan.bad.sum(), "saturated": bench.scan.saturated.sum()}
    text.caption("; ".join(f"{wording.counted(count, 'spot')} {mark}" for mark, count in marked.items()) + ".")
    if not bench.is_own:
        return
    own = scans.own_scans().files
    st.session_state["swap"] = own.swap
    st.toggle(
        "Swap the channels",
        key="swap",
        help="For files whose first channel is the other colour. A dye swap belongs in the targets file instead.",
        on_change=lambda: scans.load(replace(own, swap=not own.swap)),
    )
    header = bench.remember(["header"], lambda: scan_header(own.scans[bench.batch.index(bench.scan)]))
    scans.column_form(own, header, bench.scan.columns, key="loaded")
    hint = "A GAL file, or a table that shares an id column with the scans or has a row for each spot."
    if layout := fresh_files("Name the spots", "layout upload", hint, several=False):
        scans.load(replace(own, layout=layout[0]))
        st.rerun()
