"""The layout that the three classifier papers' pages share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine import Analysis, InputError
from engine.analysis.classifier import ClassifierSection, FirstScreen
from engine.analysis.section import unwatched
from engine.declaration import Value
from engine.figures.base import Figure

from ..serving import jobs, sources, state
from ..serving.state import change, current_analysis
from . import controls, panels, text
from .controls import pick

_MOST_VALUES = 4e6  # in all the folds together

_NO_SECOND_SETTING = "Nothing"

S = TypeVar("S", bound=ClassifierSection)


def is_small(analysis: Analysis) -> bool:
    return analysis.study.X.size * len(analysis.study.folds) <= _MOST_VALUES


def show(tabs: str, draw: Callable[[Analysis], None]) -> None:
    """Draw the controls and results, which include the tabs of this key."""
    if not (panels.first_tab_is_open(tabs) and is_small(current_analysis())):
        with st.container():  # as a fragment has, so that nothing is drawn afresh for changing between the two
            draw(current_analysis())
        return
    is_first_run = iter([True])

    @st.fragment
    def part() -> None:
        if next(is_first_run, False):
            draw(current_analysis())
        else:
            _redraw(tabs, draw)

    part()


def _redraw(tabs: str, draw: Callable[[Analysis], None]) -> None:
    """Whatever concerns more than this part hands over to a run of the whole page."""
    me = state.visitor()
    sources.load_all_in_use()
    if me.notices or me.belongings.notices or not panels.first_tab_is_open(tabs):
        st.rerun()
    state.write_address()
    panels.rename_downloads()
    jobs.collect_soon()
    try:
        with jobs.counted_run():
            draw(replace(current_analysis(), watcher=unwatched))
    except InputError:
        st.rerun()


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


def method_page(title: str, kind: type[S], tabs: Mapping[str, Callable[[S], None]]) -> None:
    """The method's controls, beside its headline, its result, its sweep and its own `tabs`."""
    panels.heading(title, kind.method.summary, kind.method.name)
    show(kind.method.name, partial(_draw, kind, tabs))


def _draw(kind: type[S], tabs: Mapping[str, Callable[[S], None]], analysis: Analysis) -> None:
    section, name, shape = kind(analysis), kind.method.name, analysis.study.shape
    left, right = panels.page_columns()
    with left:
        controls.method_controls(name, section.main, section.more, shape)
    with right:
        first = section.first_screen()
        panels.headline(first.figures, first.sentence)
        views = {label: partial(tab, section) for label, tab in {"Sweep": sweep_tab, **tabs}.items()}
        panels.tabs(name, {"Result": partial(_result_tab, first), **views})
    if first.aside and panels.first_tab_is_open(name):
        with left:
            panels.chart(first.aside)


def _result_tab(first: FirstScreen) -> None:
    panels.charts(*first.charts, widths=first.widths)
    if first.caption:
        text.caption(first.caption)
