"""The pieces that pages are put together from."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analysis.spreadsheet import inert, to_csv
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.significance import interval

from ..engine import Figure, InputError, wording
from . import text
from .state import visitor


def heading(title: str, summary: str) -> None:
    st.set_page_config(page_title=f"{title} · ArrayLab")
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(summary)


def page_columns() -> tuple[DeltaGenerator, DeltaGenerator]:
    """A narrow column for the controls, beside a wide one for what they change."""
    controls, results = st.columns([1, 3.3], gap="medium")
    return controls, results


def headline(figures: Mapping[str, str | tuple[str, str]], sentence: str) -> None:
    """A row of figures, each a value or a value with its help, above a sentence that reads them."""
    row = st.container(horizontal=True, gap="xsmall")
    for label, figure in figures.items():
        value, explanation = (figure, None) if isinstance(figure, str) else figure
        row.metric(label, text.plain(value), help=explanation, width=max(140, 14 * len(value)))
    st.markdown(text.plain(sentence))


def accuracy_figures(result: Evaluation) -> dict[str, str | tuple[str, str]]:
    low, high = interval(result)
    return {
        "Balanced accuracy": (
            wording.percent(result.balanced_accuracy),
            "The mean of each class's share of right calls.",
        ),
        "95% interval": (f"{100 * low:.0f}–{high:.0%}", "Where the accuracy on many new samples probably lies."),
        "Errors": (f"{result.errors} of {len(result.truth)}", "Wrong calls on held-out samples, over all repeats."),
        "Chance": (wording.percent(result.chance), "The balanced accuracy of guessing."),
    }


def accuracy_sentence(title: str, result: Evaluation, validation: str) -> str:
    right = len(result.truth) - result.errors
    sentence = f"{title} gets {right} of {len(result.truth)} held-out calls right in {validation}."
    mistakes = result.confusion * ~np.eye(len(result.classes), dtype=bool)
    if mistakes.max() < 2:
        return sentence
    true, called = result.classes[list(np.unravel_index(mistakes.argmax(), mistakes.shape))]
    return f"{sentence} Most often it takes {true} for {called}."


def tabs(key: str, views: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one is computed."""
    for tab, view in zip(st.tabs(list(views), key=f"tab.{key}", on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    view()
                except InputError as error:
                    text.warning(str(error))


def chart_config(image_format: str) -> dict[str, Any]:
    return {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetViews"]],
        "toImageButtonOptions": {"format": image_format, "filename": "arraylab", "scale": 2},
    }


class _Finished(plotly.graph_objects.Figure):
    """Hands Streamlit a figure as it is. Given a dictionary, Plotly checks every entry, which the tests do once."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure

    def to_dict(self) -> Figure:
        return self._figure


def chart(figure: Figure, **options: Any) -> None:
    layout, config = figure["layout"], chart_config(visitor().image_format)
    st.plotly_chart(_Finished(figure), config=config, alt=layout["title"]["text"], height=layout["height"], **options)


def charts(*figures: Figure, widths: Sequence[int | None] = ()) -> None:
    """Figures side by side, or stacked where the screen is narrow. Those with no width in pixels share what is left."""
    with st.container(horizontal=True):
        for figure, width in zip_longest(figures, widths):
            chart(figure, width=width or "stretch")


def download(label: str, name: str, make: Callable[[], pd.DataFrame]) -> None:
    """A button that makes a table only when it is clicked, and saves it as CSV."""
    st.download_button(
        label,
        lambda: to_csv(make()),
        f"{name}.csv",
        "text/csv",
        key=f"download.{name}",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
        help="Every row, at full precision.",
    )


def _is_count(column: pd.Series) -> bool:
    """A column of perfect scores is whole too, but is not one."""
    return column.max() > 1 and not (column % 1).any()


def table(frame: pd.DataFrame, name: str, *, percent: tuple[str, ...] = (), rows: int = 500, **options: Any) -> None:
    """The first `rows` rows, rounded, with the `percent` columns as percentages, above a button for the whole table."""
    shown = inert(frame.head(rows))  # the grid's own export and copy do not guard against formulas
    shown = shown.assign(**{column: shown[column] * 100 for column in percent})
    formats = {
        column: st.column_config.NumberColumn(
            format="%.1f%%" if column in percent else "%d" if _is_count(shown[column]) else "%.3f"
        )
        for column in shown.select_dtypes("float")
    }
    st.dataframe(shown, column_config=formats, hide_index=frame.index.name is None, placeholder="–", **options)
    download("Download as CSV" if len(frame) <= rows else f"Download all {len(frame):,} rows", name, lambda: frame)
