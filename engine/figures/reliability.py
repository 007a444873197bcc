"""Charts of every spot: as a density where sliders redraw them, and elsewhere as marks.

Marks need WebGL, which is slow to start at each redraw. It lies above all else, so the lines over marks use it too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.scan import Scan
from ..reliability.calls import SpotCalls
from ..reliability.matrix import LogRatios
from ..reliability.method import METHOD_NAMES
from ..reliability.tables import Reference, disputed
from ..types import Array
from ..wording import counted
from .base import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Figure,
    Trace,
    axis,
    figure,
    heatmap,
    labels,
    line,
    named_axis,
    quiet,
    safe,
)

_METHOD_COLOURS = {"nmm": GREEN, "fcm": COLOURS[8]}
_MOST_NAMED = 20_000  # spots up to which each is its own mark
_GRID = 400  # cells a side, each smaller than a mark, in which the spots of a larger scan share one
_OPACITY = 0.45
_DENSITY_GRID = (120, 80)  # cells along and up, each about as large as a mark


@dataclass(frozen=True)
class Cloud:
    """The spots that have a place on a chart: their rows in the scan, those places, and their names."""

    rows: Array
    points: Array
    names: Array
    cells: Array

    @property
    def count(self) -> str:
        return counted(len(self.rows), "spot")

    def marks(self, chosen: Array, name: str, colour: str, *, opacity: float = _OPACITY, **marker: Any) -> Trace:
        """A trace of the spots among `chosen`, which marks spots of the whole scan."""
        shown = np.flatnonzero(chosen[self.rows])
        look = {"color": colour, "size": 4, "opacity": opacity, **marker}
        if len(self.rows) > _MOST_NAMED:  # one mark then stands for a cell's spots, and is as dark as they would be
            _, first, counts = np.unique(self.cells[shown], return_index=True, return_counts=True)
            shown, look["opacity"] = shown[first], 1 - (1 - opacity) ** counts
        hover = {"hovertext": self.names[shown].tolist(), "hovertemplate": "%{hovertext}<br>%{x:,.3~r}, %{y:,.3~r}"}
        x, y = self.points[shown].T
        return line(x, y, colour, name, type="scattergl", mode="markers", marker=look, **hover)


def spot_cloud(scan: Scan, points: Array, *, log: bool = False) -> Cloud:
    """Every spot that has a value in both channels. `log` says that `points` are logs, to be undone."""
    rows = np.flatnonzero(~np.isnan(points.sum(axis=1)))
    places = points[rows]
    scaled = (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-9) if rows.size else places
    pairs = scan.spots[["id", "name"]].iloc[rows].to_numpy()
    names = np.array([safe(" ".join(dict.fromkeys(pair)).strip(), 50) for pair in pairs], dtype=object)
    return Cloud(rows, np.exp(places) if log else places, names, (scaled * _GRID).astype(int) @ [_GRID, 1])


def _channel_figure(title: str, traces: list[Trace], *, height: int = 370) -> Figure:
    x, y = (axis(f"{dye} intensity", type="log", dtick=1, tickformat=",~r") for dye in ("Cy3 (green)", "Cy5 (red)"))
    return figure(title, traces, x, y, height=height)


def _outline(points: Array, colour: str, name: str | None, *, type: str = "scattergl", **more: Any) -> Trace:
    x, y = np.exp(points).T
    return quiet(line(x, y, colour, name, type=type, **more))


def _call_marks(cloud: Cloud, calls: SpotCalls) -> list[Trace]:
    return [cloud.marks(calls.reliable, "Reliable", BLUE), cloud.marks(~calls.reliable, "Unreliable", GREY)]


def _density(cloud: Cloud, chosen: Array, name: str, colour: str) -> list[Trace]:
    """The number of `chosen` spots in each cell of a grid over log axes, and their entry in the legend."""
    logs = np.log(cloud.points)
    own = logs[chosen[cloud.rows]]
    if not own.size:
        return []
    corner, cell = logs.min(axis=0), (np.ptp(logs, axis=0) + 1e-3) / _DENSITY_GRID
    places = ((own - corner) / cell).astype(int)
    edges = [np.arange(low, high + 2) for low, high in zip(places.min(axis=0), places.max(axis=0), strict=True)]
    counts = np.histogramdd(places, edges)[0].T
    x, y = (np.exp(start + step * steps) for start, step, steps in zip(corner, cell, edges, strict=True))
    red, green, blue = bytes.fromhex(colour[1:])
    shades = [[end, f"rgba({red},{green},{blue},{opacity})"] for end, opacity in ((0, 0.55), (1, 1))]
    hover = name + "<br>Spots: %{z:,}<br>Cy3 %{x:,.2~r}, Cy5 %{y:,.2~r}<extra></extra>"
    look = {"colorscale": shades, "zmin": 1, "zmax": max(np.median(counts[counts > 0]) * 3, 4), "legendgroup": name}
    cells = heatmap(np.where(counts, counts, np.nan), [], x=x, y=y, hovertemplate=hover, **look)
    square = {"color": colour, "symbol": "square", "size": 9}
    return [cells, line([np.nan], [np.nan], colour, name, mode="markers", marker=square, legendgroup=name)]


def call_density(cloud: Cloud, calls: SpotCalls, boundaries: Mapping[str, Array]) -> Figure:
    """The calls, the spots that the methods dispute, and both boundaries, with the one in use drawn thicker."""
    argued, kept = disputed(calls.fit, calls.cutoff), calls.reliable
    traces = [
        *_density(cloud, ~argued & kept, "Reliable", BLUE),
        *_density(cloud, ~argued & ~kept, "Unreliable", GREY),
        *_density(cloud, argued & kept, "Disputed, kept", ORANGE),
        *_density(cloud, argued & ~kept, "Disputed, rejected", RED),
    ]
    for method, points in boundaries.items():
        width = 3 if method == calls.method else 1.5
        traces.append(_outline(points, _METHOD_COLOURS[method], METHOD_NAMES[method], type="scatter", width=width))
    return _channel_figure(f"Calls and boundaries, for {cloud.count}", traces, height=352)


def agreement_chart(counts: pd.DataFrame) -> Figure:
    hover = [[f"{row}<br>{column}" for column in counts.columns] for row in counts.index]
    colours = ("rgba(47,134,201,0.45)", "rgba(230,159,0,0.45)", "rgba(138,148,160,0.35)")
    scale = [[place / 2, colour] for place, colour in enumerate(colours)]
    cells = heatmap([[0, 1], [1, 2]], hover, colorscale=scale, xgap=3, ygap=3)
    numbers = labels([0, 1, 0, 1], [0, 0, 1, 1], (f"{n:,}" for n in counts.to_numpy().ravel()), size=15)
    calls = ("Keeps", "Rejects")
    x = named_axis(METHOD_NAMES["fcm"], calls, range=[-0.5, 1.5], fixedrange=True)
    y = named_axis(METHOD_NAMES["nmm"], calls, range=[1.5, -0.5], fixedrange=True, tickangle=-90)
    return figure("Agreement, in spots", [cells, numbers], x, y, height=250)


def fitted_groups(cloud: Cloud, calls: SpotCalls, ellipses: tuple[Array, Array]) -> Figure:
    traces = _call_marks(cloud, calls)
    traces += [_outline(curve, GREEN, name) for curve, name in zip(ellipses, ("95% ellipses", None), strict=True)]
    for (method, rule), symbol in zip(calls.fit.rules.items(), ("diamond", "square"), strict=True):
        marker = {
            "color": _METHOD_COLOURS[method],
            "size": 11,
            "symbol": symbol,
            "line": {"width": 1, "color": "white"},
        }
        name = "Mixture means" if method == "nmm" else "C-means centres"
        traces.append(_outline(rule.centres, GREY, name, mode="markers", marker=marker))
    return _channel_figure("The dim and the bright group", traces, height=340)


def reference_scatter(cloud: Cloud, calls: SpotCalls, reference: Reference, boundary: Array) -> Figure:
    kept = calls.reliable
    traces = [
        cloud.marks(reference.positive & kept, "Positive, kept", BLUE),
        cloud.marks(reference.negative & ~kept, "Negative, rejected", GREY),
        cloud.marks(reference.positive & ~kept, "Positive, rejected", RED, symbol="x", size=6, opacity=0.9),
        cloud.marks(reference.negative & kept, "Negative, kept", ORANGE, symbol="diamond", size=6, opacity=0.9),
        _outline(boundary, _METHOD_COLOURS[calls.method], METHOD_NAMES[calls.method]),
    ]
    return _channel_figure("The reference sets", traces, height=320)


def ma_plot(title: str, cloud: Cloud, calls: SpotCalls, ratios: LogRatios | None = None) -> Figure:
    """Log ratio against log intensity, with the dye bias of `ratios` if given."""
    traces = _call_marks(cloud, calls)
    if ratios is not None:
        traces.append(line(ratios.trend[:, 0], ratios.trend[:, 1], ORANGE, "Dye bias", width=3, type="scattergl"))
    y = axis("M: log2 Cy5/Cy3", zeroline=True, zerolinecolor=GREY)
    return figure(title, traces, "A: mean log2 intensity", y)
