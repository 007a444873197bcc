"""The pieces that pages are put together from."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

import pandas as pd
import plotly.graph_objects
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import InputError, wording
from engine.analysis.downloads import design_words, download_name, inert, settings_words, to_csv
from engine.figures.base import Figure, chart_config

from ..serving.state import current_analysis, repeat_notices, visitor
from . import text

_SCRIPT = """
export default function ({data, setTriggerValue}) {
    function measure() {
        const is_narrow = innerWidth < 1000;
        const room = Math.min(innerHeight - 720, is_narrow ? 80 : 120 + (innerWidth - 1280) / 2);
        const spare_height = Math.max(40 * Math.floor(room / 40), 0);
        if (is_narrow != data.is_narrow || spare_height != data.spare_height)
            setTriggerValue("size", {is_narrow, spare_height});
    }
    // Plotly selects the point that was last hovered over, and a finger does not hover.
    function hover({target, touches: [{clientX, clientY}]}) {
        if (target.closest(".js-plotly-plot"))
            target.dispatchEvent(new MouseEvent("mousemove", {clientX, clientY, bubbles: true}));
    }
    let timer;
    const listening = new AbortController(), options = {signal: listening.signal, capture: true};
    addEventListener("resize", () => (clearTimeout(timer), (timer = setTimeout(measure, 300))), options);
    addEventListener("touchstart", hover, options);
    measure();
    return () => (clearTimeout(timer), listening.abort());
}
"""
_MOST_SPARE_HEIGHT = 2000
_gauge = st.components.v2.component("arraylab_screen", js=_SCRIPT)

_TALL = 380  # pixels from which a chart needs less of a large screen's spare height
_TITLE_ON_A_TABLET = 60  # characters on a line


@dataclass(frozen=True)
class Screen:
    """Attributes:
    is_narrow: whether there is no room for the controls beside the charts, as on an upright tablet.
    spare_height: the pixels by which a chart can grow and still be seen whole.
    """

    is_narrow: bool = False
    spare_height: int = 0


def screen() -> Screen:
    return st.session_state.get("screen", Screen())


def watch() -> None:
    """Have the browser ask for another run whenever its window does not suit the layout that it was sent."""

    def resized() -> None:
        if size := st.session_state["screen gauge"].get("size"):
            st.session_state["screen"] = Screen(bool(size["is_narrow"]), min(size["spare_height"], _MOST_SPARE_HEIGHT))
            repeat_notices()

    _gauge(key="screen gauge", data=asdict(screen()), on_size_change=resized)


@dataclass(frozen=True)
class Provenance:
    """What a page's downloads say of themselves in their file names."""

    data: str = "arraylab"
    design: str = ""
    settings: str = ""


def heading(title: str, summary: str, method: str = "") -> None:
    """Open a page. If it is about one `method`, its downloads name the settings of that one alone."""
    st.set_page_config(page_title=f"{title} · ArrayLab")
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(summary)
        watch()
    name_downloads(lambda: _analysis_provenance(method))


def name_downloads(provenance: Callable[[], Provenance]) -> None:
    st.session_state["provenance"] = cache(provenance)


def rename_downloads() -> None:
    """For a run that changes the settings and does not draw the heading."""
    st.session_state["provenance"].cache_clear()


def _analysis_provenance(method: str) -> Provenance:
    found = Provenance()
    with suppress(InputError):  # there may be no data, or no classes
        analysis = current_analysis()
        found = Provenance(analysis.data.name[:40])
        found = Provenance(found.data, design_words(analysis), settings_words(analysis, method))
    return found


def download_stem(subject: str, settings: str | None = None) -> str:
    """A file name, without its extension, that tells this page's data and settings."""
    source = st.session_state.get("provenance", Provenance)()
    return download_name(source.data, subject[:50], source.settings if settings is None else settings, source.design)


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


def headline(figures: Mapping[str, str | tuple[str, str]], sentence: str) -> None:
    """A row of figures, each a value or a value with its help, above a sentence that reads them."""
    row = st.container(horizontal=True, gap="xsmall")
    for label, figure in figures.items():
        value, explanation = (figure, None) if isinstance(figure, str) else figure
        width = max(100 if screen().is_narrow else 140, 7 * len(label) + 26, 14 * len(value))
        row.metric(label, text.plain(value), help=explanation, width=width)
    st.markdown(text.plain(sentence))


def first_tab_is_open(key: str) -> bool:
    return st.session_state.get(f"tab.{key}") in (None, st.session_state.get(f"first tab.{key}"))


def tabs(key: str, views: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one is computed."""
    st.session_state[f"first tab.{key}"] = next(iter(views))
    for tab, view in zip(st.tabs(list(views), key=f"tab.{key}", on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    view()
                except InputError as error:
                    text.warning(str(error))


class _Finished(plotly.graph_objects.Figure):
    """Hands Streamlit a figure as it is. Given a dictionary, Plotly checks every entry, which the tests do once."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure

    def to_dict(self) -> Figure:
        return self._figure


def chart(figure: Figure, **options: Any) -> None:
    """Draw a figure, as tall as the screen allows.

    Its image is named after the page's settings, unless `layout.meta` names its own. A figure that does so is not
    drawn again when some other setting changes.
    """
    layout, window = figure["layout"], screen()
    title, height = layout["title"]["text"], layout["height"]
    if window.is_narrow:
        figure = _with_wrapped_title(figure)
    config = chart_config(visitor().image_format, download_stem(title, layout.get("meta")))
    height = max(height, min(height, _TALL) + window.spare_height)
    st.plotly_chart(_Finished(figure), config=config, alt=title, height=height, **options)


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


def download(label: str, name: str, make: Callable[[], pd.DataFrame]) -> None:
    """A button that makes a table only when it is clicked, and saves it as CSV."""
    st.download_button(
        label,
        lambda: to_csv(make()),
        f"{download_stem(name)}.csv",
        "text/csv",
        key=f"download.{name}",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
        help="Every row, at full precision.",
    )


def table(frame: pd.DataFrame, name: str, *, percent: tuple[str, ...] = (), rows: int = 500, **options: Any) -> None:
    """The first `rows` rows, rounded, with the `percent` columns as percentages, above a button for the whole table."""
    shown = inert(frame.head(rows))  # the grid's own export and copy do not guard against formulas
    shown = shown.assign(**{column: shown[column] * 100 for column in percent})
    formats = {
        column: st.column_config.NumberColumn(
            format="%.1f%%" if column in percent else wording.number_format(shown[column])
        )
        for column in shown.select_dtypes("float")
    }
    if isinstance(options.get("height"), int):
        options["height"] = max(options["height"], min(options["height"] + screen().spare_height, 35 * len(shown) + 38))
    st.dataframe(shown, column_config=formats, hide_index=frame.index.name is None, placeholder="–", **options)
    download("Download as CSV" if len(frame) <= rows else f"Download all {len(frame):,} rows", name, lambda: frame)


def static_table(frame: pd.DataFrame, *, percent: tuple[str, ...] = ()) -> None:
    """A short table that a slider changes. The grid of `table` takes longer to draw than the rest of a page."""
    st.table(wording.as_cells(frame, percent).map(text.plain), hide_index=True)
