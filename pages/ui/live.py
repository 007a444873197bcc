"""The part of a page that its sliders change.

Where every move is quick, that part is a fragment, so that a move does not send and redraw the rest. A move cannot
interrupt a fragment, so large data and the tabs that hold long jobs get ordinary runs.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import streamlit as st

from ..engine import Analysis, InputError, Settings, unwatched
from . import ahead, garbage, jobs, panels, sources, state
from .current import current_analysis

_MOST_VALUES = 4e6  # in all the folds together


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
    garbage.collect_soon()
    try:
        with jobs.counted_run():
            draw(replace(current_analysis(), watcher=unwatched))
    except InputError:
        st.rerun()


def prepare(analysis: Analysis, view: Callable[[Analysis], object], *sliders: Iterable[tuple[int, Settings]]) -> None:
    """On small data, have `view` worked out ahead at the other positions of some sliders."""
    if is_small(analysis):
        ahead.work_out(lambda settings: view(replace(analysis, settings=settings, watcher=ahead.when_idle)), *sliders)
