"""The sweep tab of a classifier's page, and tables of one measure over two settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from engine.declaration import Setting, Value
from engine.evaluation.sweep import Sweep
from engine.figures.sweep import sweep_chart
from engine.methods.model import Model

from ..engine import Analysis, wording
from . import jobs, panels
from .controls import pick
from .state import change

_MOST_STEPS = 20


def sweep_tab(analysis: Analysis, model: Model, names: Sequence[str]) -> None:
    """Let the visitor sweep one or two of the settings `names`. The first two are the opening choice."""
    method, values = model.declaration, model.settings
    settings = {setting.label: setting for setting in map(method.setting, names) if setting.applies(values)}
    left, right = st.columns(2)
    with left:
        first = pick("Across", list(settings), key=f"{method.name}.across", help="The setting along the bottom.")
    with right:
        others = [*(label for label in settings if label != first), "Nothing"]
        second = pick("Against", others, key=f"{method.name}.against", help="A second setting makes a heat map.")
    axes = [settings[label] for label in (first, second) if label in settings]
    sweep_panel(analysis, model, {s.name: s.options[:: -(-len(s.options) // _MOST_STEPS)] for s in axes}, name="sweep")


def sweep_panel(
    analysis: Analysis,
    model: Model,
    grid: Mapping[str, Sequence[Value]],
    *,
    name: str,
    measure: str = "balanced_accuracy",
) -> None:
    """A sweep as a chart that moves the sliders when clicked, with its best cell and its table."""
    result = jobs.on_request("Run the sweep", analysis.sweep(model, grid))
    if result is None:
        return
    axes = [model.declaration.setting(axis) for axis in grid]
    st.markdown(_best_cell(result, axes, analysis.evaluate(model).balanced_accuracy))
    clickable_sweep(model.method, axes, result.cells, result.table[measure], model.settings, name=name, measure=measure)
    panels.download("Download as CSV", f"{model.method}-{name}", lambda: result.table)


def clickable_sweep(
    method: str,
    axes: Sequence[Setting],
    cells: Sequence[Mapping[str, Any]],
    heights: Sequence[float],
    current: Mapping[str, Any],
    *,
    name: str,
    measure: str,
) -> None:
    key = f"click.{method}.{name}"

    def move_sliders() -> None:
        for point in st.session_state[key].selection.points:
            if point.get("customdata") is not None:
                cell = cells[int(point["customdata"])]
                change(lambda settings: settings.tuned(method, **cell))  # noqa: B023

    figure = sweep_chart(axes, cells, heights, current, measure)
    panels.chart(figure, key=key, on_select=move_sliders, selection_mode="points")


def _best_cell(result: Sweep, axes: Sequence[Setting], present: float) -> str:
    best = result.evaluations[result.best].balanced_accuracy
    where = ", ".join(f"{axis.label.lower()} {axis.text(result.cells[result.best][axis.name])}" for axis in axes)
    return (
        f"Best accuracy: **{wording.percent(best)}**{f' at {where}' if best > present else ', no better than now'}. "
        f"Corrected for picking among {len(result.cells)}: **{wording.percent(result.corrected)}**."
    )
