"""The layout that the three classifier papers' pages share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from engine.analysis.sections.classifier import ClassifierSection, FirstScreen

from . import controls, panels, text
from .sweeps import sweep_tab

S = TypeVar("S", bound=ClassifierSection)


def method_page(section: S, tabs: Mapping[str, Callable[[S], None]]) -> None:
    """The method's controls, beside its headline, its result, its sweep and its own `tabs`."""
    name = section.method.name
    left, right = panels.page_columns()
    with left:
        controls.method_controls(name, section.main, section.more, section.analysis.study.shape)
    with right:
        first = section.first_screen()
        panels.headline(first.figures, first.sentence)
        views = {label: partial(tab, section) for label, tab in {"Sweep": sweep_tab, **tabs}.items()}
        panels.tabs(name, {"Result": partial(_result_tab, first), **views})


def _result_tab(first: FirstScreen) -> None:
    panels.charts(*first.charts, widths=first.widths)
    if first.caption:
        text.caption(first.caption)
