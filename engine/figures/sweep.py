"""A measure over one setting as a curve, or over two as a heat map. The last trace holds the points to click."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..declaration import Setting, Value
from ..types import Array
from .base import BLUE, COLOURS, GREY, ORANGE, Figure, Trace, axis, figure, heatmap, labels, line, named_axis, quiet

_CURVE_HEIGHT, _MAP_HEIGHT = 285, 260
_MOST_COLUMNS_WITH_DECIMALS = 10
_MOST_TICKS = 8
_LEAST_SPAN = 10  # of an axis or a colour scale, so that a trivial difference looks it


def slider_curve(
    setting: Setting,
    options: Sequence[Value],
    heights: Mapping[str, ArrayLike],
    present: Value,
    measure: str,
    band: tuple[Array, Array] | None = None,
    *,
    level: tuple[str, float] | None = None,
    remarks: Sequence[str] = (),
) -> Figure:
    """Named lines over some `options` of a setting. The first has the `band`, and a ring at the `present` value.

    `level` is a height to compare with, and its label.
    """
    places, lines = np.arange(len(options)), {name: np.asarray(own, float) for name, own in heights.items()}
    first = next(iter(lines.values()))
    rows = [[f"{setting.label}: {setting.text(option)}" for option in options]]
    rows += [[f"{name}: {_rounded(height)}" for height in own] for name, own in lines.items()]
    traces = []
    if band:
        rows.append([f"95% interval: {low:.0f}–{high:.0f}" for low, high in zip(*band, strict=True)])
        outline = np.append(places, places[::-1]), np.append(band[0], band[1][::-1])
        traces.append(quiet(line(*outline, BLUE, width=0, fill="toself", fillcolor="rgba(47,134,201,0.16)")))
    if level:
        traces.append(quiet(line([-0.5, len(options) - 0.5], [level[1]] * 2, GREY, dash="dash")))
    if setting.is_numeric:
        for (name, own), colour in zip(lines.items(), (BLUE, *COLOURS[2:]), strict=False):
            traces.append(quiet(line(places, own, colour, name if len(lines) > 1 else None)))
    here = _place(setting, list(options), present)
    hover = ["<br>".join(filter(None, own)) for own in zip(*rows, remarks or [""] * len(options), strict=True)]
    traces += [_ring(here, np.interp(here, places, first), 17), _targets(places, first, hover, color=BLUE, size=7)]

    x = named_axis(setting.label, map(setting.text, options), fixedrange=True, range=[-0.5, len(options) - 0.5])
    every = -(-len(options) // _MOST_TICKS) if setting.is_numeric else 1
    x |= {"tickvals": x["tickvals"][::every], "ticktext": x["ticktext"][::every], "tickangle": 0}
    middle = (np.nanmin(first) + np.nanmax(first)) / 2
    y = axis(measure, fixedrange=True, autorangeoptions={"include": [middle - _LEAST_SPAN / 2, middle]})
    title = f"{next(iter(lines)) if len(lines) == 1 else measure}: click to move the {_control(setting)}"
    corner = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "showarrow": False, "font": {"size": 12}}
    notes = [{"text": f"╌╌ {level[0]}", **corner}] if level else []
    return figure(title, traces, x, y, height=_CURVE_HEIGHT, hovermode="x", hoverdistance=-1, annotations=notes)


def _control(setting: Setting) -> str:
    return "slider" if setting.is_numeric else "setting"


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
    if len(axes) == 1:
        options, present = [cell[axes[0].name] for cell in cells], current[axes[0].name]
        return slider_curve(axes[0], options, {measure: heights}, present, measure, remarks=remarks)
    values = np.asarray(heights, float)
    steps = [[option for option in s.options if any(cell[s.name] == option for cell in cells)] for s in axes]
    columns, rows = ([own.index(cell[s.name]) for cell in cells] for s, own in zip(axes, steps, strict=True))
    grid = np.full((len(steps[1]), len(steps[0])), np.nan)
    grid[rows, columns] = values
    span = {"zmin": min(values.min(), values.max() - _LEAST_SPAN), "zmax": values.max()}
    is_roomy = len(steps[0]) <= _MOST_COLUMNS_WITH_DECIMALS
    hover = [
        "<br>".join([*(f"{s.label}: {s.text(cell[s.name])}" for s in axes), f"{measure}: {_rounded(value)}", remark])
        for cell, value, remark in zip(cells, values, remarks or [""] * len(cells), strict=True)
    ]
    blank_rows, blank_columns = np.nonzero(np.isnan(grid))  # with no point of their own, a click would go next door
    hover += ["These values cannot work together on this data."] * len(blank_rows)
    targets = _targets(np.append(columns, blank_columns), np.append(rows, blank_rows), hover, opacity=0, size=22)
    here = [_place(s, own, current[s.name]) for s, own in zip(axes, steps, strict=True)]
    traces = [
        heatmap(grid, [], hoverinfo="skip", xgap=2, ygap=2, reversescale=low_is_good, **span),
        labels(columns, rows, (_rounded(value, int(is_roomy)) for value in values), size=11),
        _ring(here[0], here[1], 30 if is_roomy else 22),
        targets | {"customdata": [*range(len(cells)), *[None] * len(blank_rows)]},
    ]
    x, y = (
        named_axis(s.label, map(s.text, own), fixedrange=True, range=[-0.5, len(own) - 0.5])
        for s, own in zip(axes, steps, strict=True)
    )
    height = max(_MAP_HEIGHT, 80 + 14 * len(grid))
    return figure(f"{measure}: click to move the settings", traces, x, y, height=height, hoverdistance=-1)


def _rounded(value: float, decimals: int = 1) -> str:
    return f"{value:.{decimals}f}".removesuffix(".0")


def _place(setting: Setting, steps: list[Any], value: Any) -> float:
    """Where a value falls along an axis, between two steps if the sweep skipped it; NaN if it is off the axis."""
    if value in steps:
        return steps.index(value)
    if value not in setting.options or not setting.is_numeric:
        return np.nan
    known = [setting.options.index(step) for step in steps]
    return float(np.interp(setting.options.index(value), known, range(len(steps)), left=np.nan, right=np.nan))


def _ring(x: float, y: float, size: int) -> Trace:
    marker = {"symbol": "circle-open", "size": size, "color": ORANGE, "line": {"width": 3}}
    return quiet(line([x], [y], ORANGE, mode="markers", marker=marker))


def _targets(x: Array, y: Array, hover: list[str], **marker: Any) -> Trace:
    points = {"x": x.tolist(), "y": y.tolist(), "customdata": list(range(len(hover))), "showlegend": False}
    return {"type": "scatter", "mode": "markers", "marker": marker, "hovertext": hover, "hoverinfo": "text", **points}
