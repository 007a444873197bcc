"""A measure over one setting as a curve, or over two as a heat map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..declaration import Setting
from .base import BLUE, ORANGE, Figure, Trace, axis, figure, heatmap, labels, line, named_axis, quiet

_MEASURES = {"balanced_accuracy": ("Balanced accuracy (%)", 100), "errors": ("Errors", 1)}
_UNFADED: dict[str, Any] = {"unselected": {"marker": {"opacity": 1}}}


def sweep_chart(
    axes: Sequence[Setting],
    cells: Sequence[Mapping[str, Any]],
    heights: Sequence[float],
    current: Mapping[str, Any],
    measure: str,
) -> Figure:
    """Each cell can be clicked, and carries its row number. A ring marks the current settings."""
    title, factor = _MEASURES.get(measure, (measure, 1))
    values = np.asarray(heights, float) * factor
    steps = [[option for option in s.options if any(cell[s.name] == option for cell in cells)] for s in axes]
    places = np.array([[own.index(cell[s.name]) for cell in cells] for s, own in zip(axes, steps, strict=True)])
    here = [_place(s, own, current[s.name]) for s, own in zip(axes, steps, strict=True)]
    x, *y = (named_axis(s.label, map(s.text, own), fixedrange=True) for s, own in zip(axes, steps, strict=True))
    hover = [
        "<br>".join([*(f"{s.label}: {s.text(cell[s.name])}" for s in axes), f"{title}: {value:.3g}"])
        for cell, value in zip(cells, values, strict=True)
    ]
    title_text = f"{title}: click to move the settings"
    if not y:
        curve = quiet(line(places[0], values, BLUE))
        ring = _ring(here[0], np.interp(here[0], places[0], values))
        traces = [curve] * axes[0].is_numeric + [ring, _targets(places[0], values, hover, color=BLUE, size=10)]
        return figure(title_text, traces, x, axis(title, fixedrange=True), height=260, hovermode="x", hoverdistance=-1)
    grid = np.full((len(steps[1]), len(steps[0])), np.nan)
    grid[places[1], places[0]] = values
    span = {"zmin": min(values.min(), values.max() - 10), "zmax": values.max()}  # so a trivial difference looks it
    cloth = heatmap(grid, [], hoverinfo="skip", xgap=2, ygap=2, reversescale=measure == "errors", **span)
    numbers = labels(places[0], places[1], (f"{value:.0f}" for value in values), size=11, **_UNFADED)
    traces = [cloth, numbers, _ring(*here), _targets(places[0], places[1], hover, opacity=0, size=22)]
    x["range"], y[0]["range"] = [-0.5, len(steps[0]) - 0.5], [-0.5, len(steps[1]) - 0.5]
    return figure(title_text, traces, x, y[0], height=max(260, 80 + 14 * len(steps[1])), hoverdistance=-1)


def _place(setting: Setting, steps: list[Any], value: Any) -> float:
    """Where a value falls along an axis, between two steps if the sweep skipped it; NaN if it is off the axis."""
    known = [setting.options.index(step) for step in steps]
    if value not in setting.options or not (setting.is_numeric or value in steps):
        return np.nan
    return float(np.interp(setting.options.index(value), known, range(len(steps)), left=np.nan, right=np.nan))


def _ring(x: float, y: float) -> Trace:
    marker = {"symbol": "circle-open", "size": 24, "color": ORANGE, "line": {"width": 3}}
    return quiet(line([x], [y], ORANGE, mode="markers", marker=marker, **_UNFADED))


def _targets(x: Any, y: Any, hover: list[str], **marker: Any) -> Trace:
    points = {"x": x.tolist(), "y": y.tolist(), "customdata": list(range(len(hover)))}
    return {"type": "scatter", "mode": "markers", "marker": marker, "hovertext": hover, "hoverinfo": "text", **points}
