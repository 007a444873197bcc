"""Charts of how well classifiers did: their calls, their ranking, and their accuracy across settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..declaration import Setting, Value
from ..evaluation.evaluate import Evaluation
from ..evaluation.measures import Ranking, class_measures, curves
from ..evaluation.significance import Leaderboard, PermutationTest
from ..methods.table import BASELINES
from ..types import Array
from .base import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    RED,
    Figure,
    Palette,
    Trace,
    axis,
    colour_bar,
    figure,
    heatmap,
    labels,
    line,
    named_axis,
    quiet,
    safe,
    short_names,
)
from .samples import Samples, sample_heatmap

ERROR_SHADES = [[0, "rgba(138,148,160,0.12)"], [1, RED]]
_CURVE_HEIGHT, _MAP_HEIGHT = 285, 260
_MOST_COLUMNS_WITH_DECIMALS = 10
_MOST_TICKS = 8
_LEAST_SPAN = 10  # of an axis or a colour scale, so that a trivial difference looks it


def confusion(result: Evaluation) -> Figure:
    """Counts, shaded by their share of the true class."""
    counts, names = result.confusion, [safe(name) for name in result.classes]
    hover = [[f"{true} called {call}: {counts[i, j]}" for j, call in enumerate(names)] for i, true in enumerate(names)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    signed = np.where(np.eye(len(counts), dtype=bool), shares, -np.sqrt(shares))  # a lone error must still show
    scale = [[0, "rgba(213,94,0,0.85)"], [0.5, "rgba(138,148,160,0.08)"], [1, "rgba(47,134,201,0.75)"]]
    cells = heatmap(signed, hover, colorscale=scale, zmin=-1, zmax=1, xgap=2, ygap=2)
    rows, columns = np.nonzero(counts)
    many = len(counts) > 8
    numbers = labels(columns, rows, map(str, counts[rows, columns]), size=10 if many else 14)
    ticks: dict[str, Any] = {"tickfont": {"size": 10 if many else 12}}
    x = named_axis("Called", result.classes, range=[-0.5, len(counts) - 0.5], autotickangles=[0, -45, -90], **ticks)
    y = named_axis("True class", result.classes, range=[len(counts) - 0.5, -0.5], **ticks)
    return figure("Held-out calls", [cells, numbers], x, y)


def _with_intervals(rows: pd.DataFrame, places: Array, colour: str, name: str) -> Trace:
    """A point for the balanced accuracy of each row, on a bar for its interval."""
    shown = 100 * rows[["Balanced accuracy", "95% low", "95% high"]].to_numpy()
    score, low, high = shown.T
    bars = {"array": high - score, "arrayminus": score - low, "thickness": 2, "width": 0, "color": colour}
    hover = [f"{s:.1f}% ({a:.0f}–{b:.0f}%)" for s, a, b in shown]
    look: dict[str, Any] = {"mode": "markers", "marker": {"size": 11, "color": colour}, "cliponaxis": False}
    return line(score, places, colour, name, text=hover, hovertemplate="%{text}", error_x=bars, **look)


def _accuracy_chart(title: str, points: list[Trace], names: Sequence[str], least: float, chance: float) -> Figure:
    guessing = line([100 * chance] * 2, [-0.5, len(names) - 0.5], RED, "Chance", dash="dash", width=1.5)
    x = axis("Balanced accuracy (%)", range=[max(100 * min(chance, least) - 4, 0), 101], showgrid=True)
    return figure(title, [*points, guessing], x, named_axis("", names, range=[len(names) - 0.5, -0.5]))


def leaderboard_chart(board: Leaderboard) -> Figure:
    table = board.table
    is_baseline = table.index.isin([method.title for method in BASELINES])
    kinds = ("Method", BLUE, ~is_baseline), ("Baseline", GREY, is_baseline)
    points = [_with_intervals(table[rows], np.flatnonzero(rows), colour, name) for name, colour, rows in kinds]
    title = f"{'Accuracy within batches' if 'Ignoring batches' in table else 'Held-out accuracy'}, with 95% intervals"
    return _accuracy_chart(title, points, list(table.index), table["95% low"].min(), board.chance)


def preset_chart(table: pd.DataFrame, chance: float) -> Figure:
    """Each method under three presets. `table` is indexed by both."""
    methods, presets = table.index.unique("Method"), table.index.unique("Settings")
    points = []
    for shift, preset, colour in zip((-0.22, 0, 0.22), presets, (GREY, ORANGE, BLUE), strict=False):
        rows = table.loc[table.index.get_level_values("Settings") == preset]
        points.append(_with_intervals(rows, methods.get_indexer(rows.index.droplevel(1)) + shift, colour, preset))
    return _accuracy_chart("The papers, with 95% intervals", points, list(methods), table["95% low"].min(), chance)


def class_curves(title: str, table: pd.DataFrame, palette: Palette, x: str, y: str) -> Figure:
    """A column of `table` for each class, over its index."""
    traces = [line(table.index, table[label], palette.colour(label), label) for label in table]
    return figure(title, traces, x, axis(y, rangemode="tozero"))


def roc_chart(result: Evaluation, palette: Palette, title: str = "") -> Figure:
    """Each class against the rest, with its area, over the diagonal that guessing gives."""
    table, areas = curves(result, Ranking.roc_curve), class_measures(result)["ROC area"].dropna()
    traces = [quiet(line([0, 1], [0, 1], GREY, dash="dash", width=1))]
    for label, name in zip(table, short_names(table, 17), strict=True):
        hover = f"{safe(label)}<br>%{{x:.2f}}, %{{y:.2f}}<extra></extra>"
        traces.append(
            line(table.index, table[label], palette.colour(label), f"{name} ({areas[label]:.2f})", hovertemplate=hover)
        )
    area = f", {'mean ' * (len(areas) > 2)}area {areas.mean():.2f}" if len(areas) else ""
    x, y = axis("1 − specificity", range=[-0.01, 1.01]), axis("Sensitivity", range=[-0.01, 1.02])
    return figure(f"{title}: ROC{area}" if title else f"ROC of each class against the rest{area}", traces, x, y)


def call_charts(result: Evaluation, palette: Palette) -> tuple[Figure, ...]:
    """The confusion matrix and, unless class and batch coincide, the ROC curves."""
    return confusion(result), *([] if result.is_confounded else [roc_chart(result, palette)])


def error_map(rates: pd.DataFrame, tested: Samples) -> Figure:
    """Samples × methods, with each class's hardest samples first."""
    look = {"colorscale": ERROR_SHADES, "zmin": 0, "zmax": 1, "ygap": 2, **colour_bar("Share of wrong calls")}
    order = np.lexsort((-rates.mean(axis=1), tested.labels))
    title = "Which samples each method gets wrong"
    return sample_heatmap(title, rates.to_numpy().T, tested, list(rates), order=order, y="", **look)


def null_distribution(test: PermutationTest) -> Figure:
    counts, edges = np.histogram(100 * test.null, bins=np.linspace(0, 100, 51))
    bars = {"type": "bar", "x": edges[:-1] + 1, "y": counts, "name": "Shuffled labels", "marker": {"color": GREY}}
    observed = line([100 * test.observed] * 2, [0, counts.max()], BLUE, "True labels", width=3)
    return figure(
        "Accuracy when the labels mean nothing", [bars, observed], "Balanced accuracy (%)", "Shuffles", height=290
    )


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

    `level` is a height to compare with, and its label. The last trace holds the points to click.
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
    control = "slider" if setting.is_numeric else "setting"
    title = f"{next(iter(lines)) if len(lines) == 1 else measure}: click to move the {control}"
    corner = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "showarrow": False, "font": {"size": 12}}
    notes = [{"text": f"╌╌ {level[0]}", **corner}] if level else []
    return figure(title, traces, x, y, height=_CURVE_HEIGHT, hovermode="x", hoverdistance=-1, annotations=notes)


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
        named_axis(s.label, map(s.text, own), most=14, fixedrange=True, range=[-0.5, len(own) - 0.5])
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
