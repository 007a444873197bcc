"""The pieces that pages are put together from."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import wording
from engine.analysis import downloads
from engine.analysis.downloads import inert, to_csv
from engine.analysis.settings import DECLARED
from engine.figures.base import Figure, chart_config

from ..serving.internals import FinishedFigure
from ..serving.state import change, current_analysis, repeat_notices, visitor
from . import text, uploads

_SCRIPT = """
export default function ({data, setTriggerValue}) {
    function measure() {
        const is_narrow = innerWidth < 1000, is_touch = matchMedia("(any-pointer: coarse)").matches;
        const room = Math.min(innerHeight - 720, is_narrow ? 80 : 120 + (innerWidth - 1280) / 2);
        const found = {is_narrow, is_touch, spare_height: Math.max(40 * Math.floor(room / 40), 0)};
        if (Object.keys(found).some((name) => found[name] != data[name])) setTriggerValue("size", found);
    }
    // Plotly's own selection needs a hover, which a finger does not give, and is undone by a second click.
    let pressed, timer;
    function press({target, button, clientX: x, clientY: y}) {
        const chart = !button && target.closest?.(".draglayer")?.closest(".js-plotly-plot");
        const choice = chart && chart.data.at(-1).meta;
        pressed = undefined;
        if (!choice?.cells) return;
        const points = [...chart.querySelectorAll(".scatterlayer .trace:last-child .point")];
        const distances = points.map((point) => point.getBoundingClientRect()).map(({left, right, top, bottom}) =>
            Math.hypot((left + right) / 2 - x, chart.layout.hovermode == "x" ? 0 : (top + bottom) / 2 - y));
        pressed = {x, y, method: choice.method, cell: choice.cells[distances.indexOf(Math.min(...distances))]};
    }
    function release({clientX, clientY}) {
        if (pressed?.cell && Math.hypot(clientX - pressed.x, clientY - pressed.y) < 12)
            setTriggerValue("pick", pressed);
        pressed = undefined;
    }
    window.arraylabListening?.abort();  // Streamlit calls this again without running the clean-up below
    const listening = (window.arraylabListening = new AbortController());
    const options = {signal: listening.signal, capture: true};
    addEventListener("resize", () => (clearTimeout(timer), (timer = setTimeout(measure, 300))), options);
    addEventListener("pointerdown", press, options);
    addEventListener("pointerup", release, options);
    measure();
    return () => (clearTimeout(timer), listening.abort());
}
"""
_MOST_SPARE_HEIGHT = 2000
_listener = st.components.v2.component("arraylab_screen", js=_SCRIPT)

_TALL = 380  # pixels from which a chart needs less of a large screen's spare height
_TWO_LINES = 48  # pixels
_TITLE_ON_A_TABLET = 60  # characters on a line


@dataclass(frozen=True)
class Screen:
    """The visitor's window, of which Streamlit tells the server nothing. Pages are laid out for 1280 × 720.

    Attributes:
        is_narrow: whether there is no room for the controls beside the charts, as on an upright tablet.
        spare_height: the pixels by which a chart can grow and still be seen whole.
    """

    is_narrow: bool = False
    is_touch: bool = False
    spare_height: int = 0


def screen() -> Screen:
    return st.session_state.get("screen", Screen())


def _listen() -> None:
    """Have the browser report a window that does not suit the layout, and a click on a `clickable_chart`."""

    def resized() -> None:
        if size := st.session_state["listener"].get("size"):
            spare = min(size["spare_height"], _MOST_SPARE_HEIGHT)
            st.session_state["screen"] = Screen(bool(size["is_narrow"]), bool(size["is_touch"]), spare)
            repeat_notices()

    def picked() -> None:
        if pick := st.session_state["listener"].get("pick"):
            method = DECLARED[pick["method"]]
            # JavaScript gives 1.0 back as 1, so each value is taken from its setting's own options.
            cell = {
                name: own
                for name, value in pick["cell"].items()
                for own in method.setting(name).options
                if own == value
            }
            change(lambda settings: settings.tuned(method.name, **cell))

    _listener(key="listener", data=asdict(screen()), on_size_change=resized, on_pick_change=picked)


def heading(title: str, summary: str, *depends: str, citation: str = "") -> None:
    """Open a page. Its downloads are named after the choices that it `depends` on: see `downloads.download_stem`."""
    st.set_page_config(page_title=f"{title} · ArrayLab")
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title(title, anchor=False, width="content")
            if citation:
                st.caption(citation, width="content")
        st.caption(summary)
        _listen()
    name_downloads(lambda subject, *choices: downloads.download_stem(current_analysis(), subject, *choices), *depends)


def name_downloads(stem: Callable[..., str], *depends: str) -> None:
    """Name this page's downloads by `stem(subject, *depends)`."""
    st.session_state["download names"] = stem, depends


def download_stem(subject: str, depends: Sequence[str] | None = None) -> str:
    """A file name without its extension, for something that `depends` on these choices, or else on the page's."""
    stem, usual = st.session_state["download names"]
    return stem(subject[:50], *(usual if depends is None else depends))


def page_columns(ratio: float = 2.85) -> tuple[DeltaGenerator, DeltaGenerator]:
    """A narrow column for the controls, beside a wide one for what they change; on a tablet, above it."""
    window = screen()
    if window.is_narrow:
        return st.grid(2, min_column_width=180), st.container()
    controls, results = st.columns([1, ratio * (1 + window.spare_height / 700)], gap="medium")
    return controls, results


def halves() -> tuple[DeltaGenerator, DeltaGenerator]:
    """Room for two menus above a chart."""
    return st.columns(2)


def chart_columns(*widths: float) -> Sequence[DeltaGenerator]:
    """Columns of these relative widths for charts with controls of their own; on a tablet, one above the other."""
    return [st.container() for _ in widths] if screen().is_narrow else st.columns(widths)


def headline(numbers: Mapping[str, str | tuple[str, str]], sentence: str, *, steady: bool = False) -> None:
    """A row of numbers, each a value or a value with its help, above a sentence that reads them.

    A `steady` sentence has room for two lines, so that the charts below stay still when its length changes.
    """
    row = st.container(horizontal=True, gap="xsmall")
    for label, number in numbers.items():
        value, explanation = (number, None) if isinstance(number, str) else number
        width = max(
            100 if screen().is_narrow else 140, 7 * len(label) + 26, 14 * len(value) - 7 * sum(map(value.count, " ."))
        )
        row.metric(label, text.plain(value), help=explanation, width=width)
    with st.container(horizontal=True, gap=None, wrap=False) if steady else nullcontext():
        st.markdown(text.plain(sentence), width="stretch")
        if steady:
            st.container(width=1, height=_TWO_LINES, border=False).empty()


def first_tab_is_open(key: str) -> bool:
    return st.session_state.get(f"tab.{key}") in (None, st.session_state.get(f"first tab.{key}"))


def tabs(key: str, views: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one is computed."""
    st.session_state[f"first tab.{key}"] = next(iter(views))
    for tab, view in zip(st.tabs(list(views), key=f"tab.{key}", on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab, uploads.explained():
                view()


def chart(figure: Figure, **options: Any) -> None:
    """Draw a figure, as tall as the screen allows. One that says what it `depends_on` is named after that alone."""
    layout, window = figure["layout"], screen()
    title, height = layout["title"]["text"], layout["height"]
    if window.is_touch:  # so that a swipe scrolls the page; the toolbar still zooms
        figure = figure | {"layout": layout | {"dragmode": False}}
    if window.is_narrow:
        figure = _with_wrapped_title(figure)
    config = chart_config(visitor().image_format, download_stem(title, layout.get("meta")))
    height = max(height, min(height, _TALL) + window.spare_height)
    st.plotly_chart(FinishedFigure(figure), config=config, alt=title, height=height, **options)


def clickable_chart(figure: Figure, method: str, cells: Sequence[Mapping[str, Any]]) -> None:
    """Each point of the last trace carries a place in `cells`, or None. Clicking it tunes `method` to that cell."""
    *others, targets = figure["data"]
    choice = {"method": method, "cells": [None if place is None else cells[place] for place in targets["customdata"]]}
    chart({"data": [*others, targets | {"meta": choice}], "layout": figure["layout"] | {"dragmode": False}})


def _with_wrapped_title(figure: Figure) -> Figure:
    layout = figure["layout"]
    lines = textwrap.wrap(layout["title"]["text"], _TITLE_ON_A_TABLET, break_long_words=False)
    if len(lines) < 2:
        return figure
    title = layout["title"] | {"text": "<br>".join(lines), "pad": {"t": 18}}
    return figure | {"layout": layout | {"title": title, "margin": layout["margin"] | {"t": 14 + 19 * len(lines)}}}


def charts(*figures: Figure, widths: Sequence[int | None] = ()) -> None:
    """Figures side by side, or stacked where the screen is narrow. Those with no width in pixels share what is left."""
    window = screen()
    with st.container(horizontal=not window.is_narrow):
        for figure, width in zip_longest(figures, () if window.is_narrow else widths):
            chart(figure, width=round(width * (1 + window.spare_height / 450)) if width else "stretch")


def download(label: str, name: str, make: Callable[[], pd.DataFrame], depends: Sequence[str] | None = None) -> None:
    """A button that makes a table only when it is clicked, and saves it as CSV."""
    st.download_button(
        label,
        lambda: to_csv(make()),
        f"{download_stem(name, depends)}.csv",
        "text/csv",
        key=f"download.{name}",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
        help="Every row, at full precision.",
    )


def table(
    frame: pd.DataFrame,
    name: str,
    *,
    percent: tuple[str, ...] = (),
    rows: int = 500,
    number_format: str = "",
    depends: Sequence[str] | None = None,
    **options: Any,
) -> None:
    """The first `rows` rows, rounded, with the `percent` columns as percentages, above a button for the whole table."""
    shown = inert(frame.head(rows))  # the grid's own export and copy do not guard against formulas
    shown = shown.assign(**{column: shown[column] * 100 for column in percent})
    formats = {
        column: st.column_config.NumberColumn(
            format="%.1f%%" if column in percent else number_format or wording.number_format(shown[column])
        )
        for column in shown.select_dtypes("float")
    }
    if isinstance(options.get("height"), int):
        options["height"] = max(options["height"], min(options["height"] + screen().spare_height, 35 * len(shown) + 38))
    st.dataframe(shown, column_config=formats, hide_index=frame.index.name is None, placeholder="–", **options)
    download(
        "Download as CSV" if len(frame) <= rows else f"Download all {len(frame):,} rows", name, lambda: frame, depends
    )


def static_table(frame: pd.DataFrame, *, percent: tuple[str, ...] = ()) -> None:
    """A short table that a slider changes. The grid of `table` takes longer to draw than the rest of a page."""
    st.table(wording.as_cells(frame, percent).map(text.plain), hide_index=True)
