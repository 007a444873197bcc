"""Charts of survival, and of the subtypes that a cohort may hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..survival.cox import kaplan_meier
from ..types import Array
from . import base
from .base import BLUE, GREY, ORANGE, RED, Figure, Palette, Trace, axis, figure, line, named_axis, quiet, safe
from .samples import cluster_order

RISING = {2: (BLUE, RED), 3: (BLUE, ORANGE, RED), 4: (BLUE, base.GREEN, ORANGE, RED)}
"""The colours of groups that are in order, from low to high."""
_ROW = 15  # pixels for a line of numbers at risk, or an annotation's bar
_MOST_BANDS, _MOST_COLUMNS = 2, 160


def survival_curves(
    title: str, time: Array, event: Array, groups: Array, colours: Mapping[str, str], x: str, ticks: Array
) -> Figure:
    """A Kaplan-Meier curve for each name in `colours` that `groups` has, above the numbers at risk at the `ticks`."""
    names = [name for name in colours if name in groups]
    traces: list[Trace] = []
    for row, name in enumerate(names):
        own, colour = groups == name, colours[name]
        curve = kaplan_meier(time[own], event[own])
        times, (heights, low, high) = _steps(
            curve.index.to_numpy(), curve[["survival", "low", "high"]].ffill().fillna(0)
        )
        marks = curve[curve["censored"] > 0]
        band: dict[str, Any] = {"width": 0, "fill": "toself", "fillcolor": colour, "opacity": 0.12}
        traces += [quiet(line(np.r_[times, times[::-1]], np.r_[low, high[::-1]], colour, **band))] * (
            len(names) <= _MOST_BANDS
        )
        traces.append(line(times, heights, colour, name, hovertemplate="%{y:.0%} at %{x:.4~g}", showlegend=False))
        tick = {"symbol": "line-ns-open", "size": 6, "color": colour}
        traces.append(quiet(line(marks.index, marks["survival"], colour, mode="markers", marker=tick)))
        at_risk = [str((time[own] >= moment).sum()) for moment in ticks]
        counts = base.labels(ticks, np.full(len(ticks), row), at_risk, yaxis="y2")
        traces.append(counts | {"textfont": {"size": 11, "color": colour}})
    table, height = _ROW * (len(names) + 1), 270 + _ROW * len(names)
    split = table / (height - 75)
    rows = named_axis(
        "", ["At risk", *names], most=16, domain=[0, split], range=[len(names) - 0.5, -1.5], fixedrange=True
    )
    shown = zip(names, rows["ticktext"][1:], strict=True)
    rows["ticktext"][1:] = [f"<span style='color:{colours[name]}'>{text}</span>" for name, text in shown]
    rows |= {"tickvals": list(range(-1, len(names))), "tickfont": {"size": 11}}
    along = axis(safe(x), tickvals=ticks.tolist(), tickformat=",.4~r", anchor="y2", showgrid=False)
    along |= {"range": [-0.04 * time.max(), 1.03 * time.max()]}
    y = axis("Free of the event", tickformat=".0%", range=[0, 1.03], domain=[split + 0.04, 1])
    return figure(safe(title), traces, along, y, height=height, yaxis2=rows)


def _steps(times: Array, heights: pd.DataFrame) -> tuple[Array, Array]:
    """The corners of curves that start at 1 and step at `times`."""
    levels = np.vstack([np.ones(heights.shape[1]), heights]).repeat(2, axis=0)[:-1]
    return np.r_[0, times.repeat(2)], levels.T


def _with_intervals(x: Any, y: Any, table: pd.DataFrame, value: str, *, along: str = "y", **more: Any) -> Trace:
    """Dots with a bar from the table's "95% low" to its "95% high"."""
    above, below = (table["95% high"] - table[value]).to_numpy(), (table[value] - table["95% low"]).to_numpy()
    bars = {"array": above, "arrayminus": below, "color": BLUE, "thickness": 1.2, "width": 3}
    return line(x, y, BLUE, mode="markers", marker={"size": 8}) | {f"error_{along}": bars} | more


def c_index_by_size(curve: pd.DataFrame, chosen: int) -> Figure:
    """`curve` has the "C-index" and its interval by number of genes, where 0 is all."""
    places, names = np.arange(len(curve)), [str(size or "all") for size in curve.index]
    hover: dict[str, Any] = {
        "text": names,
        "hovertemplate": "%{text} genes: %{y:.3f}<extra></extra>",
        "mode": "lines+markers",
    }
    ring = {"symbol": "circle-open", "size": 16, "color": ORANGE, "line": {"width": 2}}
    traces = [
        quiet(line([-0.4, len(curve) - 0.6], [0.5, 0.5], GREY, "Chance", width=1, dash="dash")),
        _with_intervals(places, curve["C-index"], curve, "C-index", **hover),
        quiet(line(places[curve.index == chosen], curve["C-index"][[chosen]], ORANGE, mode="markers", marker=ring)),
    ]
    x = named_axis("Genes in the model", names, tickangle=0)
    return figure("C-index by number of genes", traces, x, "Held-out C-index", height=300)


def calibration(title: str, bins: pd.DataFrame) -> Figure:
    hover = "Predicted %{x:.0%}, observed %{y:.0%}<extra></extra>"
    dots = _with_intervals(bins["Predicted"], bins["Observed"], bins, "Observed", hovertemplate=hover)
    traces = [quiet(line([0, 1], [0, 1], GREY, "Perfect calibration", width=1, dash="dash")), dots]
    x, y = (axis(f"{side} free of the event", tickformat=".0%", range=[0, 1.02]) for side in ("Predicted", "Observed"))
    return figure(safe(title), traces, x, y, height=300)


def forest(title: str, table: pd.DataFrame, value: str, null: float, *, log: bool = False) -> Figure:
    """Each row's `value` with its interval, beside a line at the value that means nothing."""
    places, ends = np.arange(len(table)), [len(table) - 0.5, -0.5]
    dots = _with_intervals(table[value], places, table, value, along="x", hovertemplate="%{x:.3~f}<extra></extra>")
    x = axis(f"{value}, with its 95% interval")
    if log:  # a few powers of two, since the usual ticks of a log axis run together in so narrow a chart
        reach = np.log2(np.r_[null, table["95% low"], table["95% high"]])
        ticks = 2.0 ** (np.ceil(np.ptp(reach) / 4 + 1e-9) * np.arange(-4, 5)).clip(-1000, 1000)
        x |= {"type": "log", "tickvals": ticks.tolist(), "ticktext": [f"{tick:.3g}" for tick in ticks]}
    y, height = named_axis("", table.index, most=30, range=ends), max(200, 90 + 24 * len(table))
    return figure(title, [quiet(line([null] * 2, ends, GREY, width=1, dash="dash")), dots], x, y, height=height)


def gaps(tests: pd.DataFrame, chosen: int) -> Figure:
    """How much further apart each number of groups is than in one cloud."""
    sizes = np.where(tests.index == chosen, 13, 7).tolist()
    hover = {"customdata": tests["p"].tolist(), "hovertemplate": "%{x} groups: p = %{customdata:.2f}<extra></extra>"}
    needed = line(tests.index, tests["needed"], GREY, "Needed for p = 0.02", dash="dash", width=1)
    found = line(tests.index, tests["gap"], BLUE, "This data", mode="lines+markers", marker={"size": sizes}, **hover)
    x, y = axis("Number of groups", dtick=1), axis("Separation beyond chance", rangemode="tozero")
    return figure("Evidence for each number of groups", [quiet(needed), found], x, y)


def consensus_map(consensus: Array, annotations: pd.DataFrame, palettes: Mapping[str, Palette]) -> Figure:
    """`annotations` are of the same samples in the same order, and are drawn as bars above the map."""
    shown = _thinned(len(consensus))
    look = {
        "colorscale": [[0, "#F4F6F8"], [1, "#1C5A8C"]],
        "zmin": 0,
        "zmax": 1,
        **base.colour_bar("Share of runs together"),
    }
    rows = annotations.index[shown].tolist()
    z, bars = consensus[np.ix_(shown, shown)], annotations.iloc[shown]
    return _annotated_map("How often two samples were together", z, rows, "Samples", bars, palettes, look, 330)


def subtype_heatmap(
    values: Array, genes: Sequence[str], annotations: pd.DataFrame, palettes: Mapping[str, Palette]
) -> Figure:
    """Samples × genes, with the samples in the order of `annotations`, and the genes clustered."""
    z, shown = values / np.maximum(values.std(axis=0), 1e-9), _thinned(len(values))
    order = cluster_order(z.T)
    look = {"colorscale": base.DIVERGING, "zmin": -2.5, "zmax": 2.5, **base.colour_bar("SDs from the gene's mean")}
    title, names = f"The {len(genes)} most variable genes, clustered", [genes[gene] for gene in order]
    height = 110 + 11 * len(genes) + _ROW * annotations.shape[1]
    return _annotated_map(title, z[shown][:, order].T, names, "", annotations.iloc[shown], palettes, look, height)


def _thinned(count: int) -> Array:
    return np.unique(np.linspace(0, count - 1, _MOST_COLUMNS).round().astype(int))


def _annotated_map(
    title: str,
    z: Array,
    rows: Sequence[str],
    y: str,
    annotations: pd.DataFrame,
    palettes: Mapping[str, Palette],
    look: Mapping[str, Any],
    height: int,
) -> Figure:
    """Rows × samples. Names are categories of the axes, since a text for each cell would be slow to send."""
    samples, rows = ([safe(name) for name in names] for names in (annotations.index, rows))
    cells = {"type": "heatmap", "z": z.astype(np.float32), "x": samples, "y": rows}
    traces = [cells | {"hovertemplate": "%{x}<br>%{y}: %{z:.2f}<extra></extra>", **look}]
    for row, (name, column) in enumerate(annotations.items()):
        for level in sorted(column.dropna().unique()):
            own = np.flatnonzero(column == level)
            bars = {"type": "bar", "x": [samples[place] for place in own], "y": [0.9] * len(own), "base": row - 0.45}
            paint = {"marker": {"color": palettes[str(name)].colour(level), "line": {"width": 0}}, "width": 1}
            text = {
                "name": safe(f"{name}: {level}" if row else level),
                "hovertemplate": "%{x}<br>%{fullData.name}<extra></extra>",
            }
            traces.append(bars | paint | text | {"yaxis": "y2"})
    split = 1 - _ROW * annotations.shape[1] / (height - 90)
    side = axis(y, type="category", autorange="reversed", domain=[0, split - 0.01], showticklabels=not y, dtick=1)
    top = named_axis("", annotations.columns, domain=[split, 1], range=[annotations.shape[1] - 0.5, -0.5])
    x = axis("Samples", type="category", showticklabels=False, showgrid=False)
    small = {"tickfont": {"size": 10}, "showgrid": False}
    return figure(title, traces, x, side | small, height=height, yaxis2=top | small, barmode="overlay")
