"""The layout that the three classifier papers' pages share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from ..engine import Analysis, ClassifierSection, FirstScreen
from . import ahead, controls, live, panels, text
from .sweeps import sweep_tab

S = TypeVar("S", bound=ClassifierSection)


def method_page(title: str, kind: type[S], tabs: Mapping[str, Callable[[S], None]]) -> None:
    """The method's controls, beside its headline, its result, its sweep and its own `tabs`."""
    panels.heading(title, kind.method.summary, kind.method.name)
    live.show(kind.method.name, partial(_draw, kind, tabs))


def _draw(kind: type[S], tabs: Mapping[str, Callable[[S], None]], analysis: Analysis) -> None:
    section, name, shape = kind(analysis), kind.method.name, analysis.study.shape
    left, right = panels.page_columns()
    with left:
        in_view = controls.method_controls(name, section.main, section.more, shape)
    with right:
        first = section.first_screen()
        panels.headline(first.figures, first.sentence)
        views = {label: partial(tab, section) for label, tab in {"Sweep": sweep_tab, **tabs}.items()}
        panels.tabs(name, {"Result": partial(_result_tab, first), **views})
    if first.aside and panels.first_tab_is_open(name):
        with left:
            panels.chart(first.aside)
    live.prepare(
        analysis, lambda own: kind(own).first_screen(), ahead.positions(analysis.settings, name, in_view, shape)
    )


def _result_tab(first: FirstScreen) -> None:
    panels.charts(*first.charts, widths=first.widths)
    if first.caption:
        text.caption(first.caption)
