"""The sweep tab of a classifier's page, and charts whose cells move the settings when they are clicked."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from ..engine import ClassifierSection, Figure, Value
from . import jobs, panels
from .controls import pick
from .state import change

_NO_SECOND_SETTING = "Nothing"


def sweep_tab(section: ClassifierSection) -> None:
    """Let the visitor sweep one or two of a method's settings."""
    method, values = section.method, section.values
    names = {s.label: s.name for s in map(method.setting, section.sweepable) if s.applies(values)}
    left, right = panels.halves()
    with left:
        first = pick("Across", list(names), key=f"{method.name}.across", help="The setting along the bottom.")
    with right:
        others = [*(label for label in names if label != first), _NO_SECOND_SETTING]
        second = pick("Against", others, key=f"{method.name}.against", help="A second setting makes a heat map.")
    sweep_panel(section, section.grid([names[label] for label in (first, second) if label in names]))


def sweep_panel(
    section: ClassifierSection, grid: Mapping[str, Sequence[Value]], measure: str = "Balanced accuracy"
) -> None:
    """A sweep as a chart that can be clicked, with its best cell and its table."""
    swept = jobs.on_request("Run the sweep", section.sweep(grid))
    if swept is None:
        return
    st.markdown(section.sweep_sentence(swept))
    clickable_chart(section.sweep_chart(swept, measure), section.method.name, swept.cells)
    if any(swept.remarks):
        st.caption("In some cells another setting is lowered to fit, as it would be on the page. Point at one to see.")
    subject = " by ".join(section.method.setting(name).label for name in grid)
    panels.download("Download as CSV", f"sweep of {subject}", lambda: swept.table)


def clickable_chart(figure: Figure, method: str, cells: Sequence[Mapping[str, Any]]) -> None:
    """Clicking a point that carries a place in `cells` tunes `method` to that cell."""
    key = f"click.{method}"

    def move_sliders() -> None:
        for point in st.session_state[key].selection.points:
            if point.get("customdata") is not None:
                cell = cells[int(point["customdata"])]
                change(lambda settings: settings.tuned(method, **cell))  # noqa: B023

    panels.chart(figure, key=key, on_select=move_sliders, selection_mode="points")
