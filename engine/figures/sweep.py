"""A measure over one setting as a curve, or over two as a heat map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..declaration import Setting
from ..types import Array
from .base import BLUE, ORANGE, Figure, Trace, axis, figure, heatmap, labels, line, named_axis, quiet

_UNFADED: dict[str, Any] = {"unselected": {"marker": {"opacity": 1}}}
_HEIGHT = 260
_MOST_COLUMNS_WITH_DECIMALS = 10


def sweep_chart(
    axes: Sequence[Setting],
    cells: Sequence[Mapping[str, Any]],
    heights: ArrayLike,
    current: Mapping[str, Any],
    measure: str,
    *,
    remarks: Sequence[str] = (),
    low_is_good: bool = False,
) -> Figure:
    """Each cell can be clicked, and carries its row number. A ring marks the current settings."""
    values = np.asarray(heights, float)
    steps = [[option for option in s.options if any(cell[s.name] == option for cell in cells)] for s in axes]
    places = np.array([[own.index(cell[s.name]) for cell in cells] for s, own in zip(axes, steps, strict=True)])
    here = [_place(s, own, current[s.name]) for s, own in zip(axes, steps, strict=True)]
    x, *y = (named_axis(s.label, map(s.text, own), fixedrange=True) for s, own in zip(axes, steps, strict=True))
    hover = [
        "<br>".join([*(f"{s.label}: {s.text(cell[s.name])}" for s in axes), f"{measure}: {_rounded(value)}", remark])
        for cell, value, remark in zip(cells, values, remarks or [""] * len(cells), strict=True)
    ]
    title = f"{measure}: click to move the settings"
    if not y:
        curve = [quiet(line(places[0], values, BLUE))] if axes[0].is_numeric else []
        ring = _ring(here[0], np.interp(here[0], places[0], values))
        traces = [*curve, ring, _targets(places[0], values, hover, color=BLUE, size=10)]
        return figure(title, traces, x, axis(measure, fixedrange=True), height=_HEIGHT, hovermode="x", hoverdistance=-1)
    ring = _ring(here[0], here[1], 30 if len(steps[0]) <= _MOST_COLUMNS_WITH_DECIMALS else 22)
    traces = [*_cloth(places, values, low_is_good), ring, _targets(places[0], places[1], hover, opacity=0, size=22)]
    x["range"], y[0]["range"] = ([-0.5, len(own) - 0.5] for own in steps)
    return figure(title, traces, x, y[0], height=max(_HEIGHT, 80 + 14 * len(steps[1])), hoverdistance=-1)


def _rounded(value: float, decimals: int = 1) -> str:
    return f"{value:.{decimals}f}".removesuffix(".0")


def _cloth(places: Array, values: Array, low_is_good: bool) -> list[Trace]:
    """The cells' colours and numbers. A blank cell has a point of its own, or a click would go to its neighbour."""
    columns, rows = places
    grid = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    grid[rows, columns] = values
    span = {"zmin": min(values.min(), values.max() - 10), "zmax": values.max()}  # so a trivial difference looks it
    colours = heatmap(grid, [], hoverinfo="skip", xgap=2, ygap=2, reversescale=low_is_good, **span)
    decimals = int(grid.shape[1] <= _MOST_COLUMNS_WITH_DECIMALS)
    numbers = labels(columns, rows, (_rounded(value, decimals) for value in values), size=11, **_UNFADED)
    blank_rows, blank_columns = np.nonzero(np.isnan(grid))
    hover = ["These values cannot work together on this data."] * len(blank_rows)
    return [colours, numbers, _points(blank_columns, blank_rows, hover, opacity=0, size=22)]


def _place(setting: Setting, steps: list[Any], value: Any) -> float:
    """Where a value falls along an axis, between two steps if the sweep skipped it; NaN if it is off the axis."""
    known = [setting.options.index(step) for step in steps]
    if value not in setting.options or not (setting.is_numeric or value in steps):
        return np.nan
    return float(np.interp(setting.options.index(value), known, range(len(steps)), left=np.nan, right=np.nan))


def _ring(x: float, y: float, size: int = 24) -> Trace:
    marker = {"symbol": "circle-open", "size": size, "color": ORANGE, "line": {"width": 3}}
    return quiet(line([x], [y], ORANGE, mode="markers", marker=marker, **_UNFADED))


def _points(x: Array, y: Array, hover: list[str], **marker: Any) -> Trace:
    points = {"x": x.tolist(), "y": y.tolist()}
    return {"type": "scatter", "mode": "markers", "marker": marker, "hovertext": hover, "hoverinfo": "text", **points}


def _targets(x: Array, y: Array, hover: list[str], **marker: Any) -> Trace:
    return _points(x, y, hover, **marker) | {"customdata": list(range(len(hover)))}
