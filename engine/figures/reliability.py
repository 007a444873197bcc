"""Charts of every spot: as a density where sliders redraw them, and elsewhere as marks.

Marks need WebGL, which is slow to start at each redraw. It lies above all else, so the lines over marks use it too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.scan import Scan
from ..reliability.calls import Rule, SpotCalls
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
    colour_bar,
    figure,
    heatmap,
    line,
    quiet,
    safe,
)
from .lessons import HEIGHT, ellipse, followed

_METHOD_COLOURS = {"nmm": GREEN, "fcm": COLOURS[8]}
_MOST_NAMED = 20_000  # spots up to which each is its own mark
_GRID = 400  # cells a side, each smaller than a mark, in which the spots of a larger scan share one
_OPACITY = 0.45
_DENSITY_GRID = (120, 80)  # cells along and up, each about as large as a mark
_FIELD_GRID = (70, 45)  # coarser, for the many stills of a film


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


def _channel_figure(title: str, traces: list[Trace], *, height: int = HEIGHT) -> Figure:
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
    return _channel_figure(f"Calls and boundaries, for {cloud.count}", traces, height=335)


def _ringed(point: Array, name: str) -> Trace:
    return followed(np.exp(point), name)


def spot_among_all(cloud: Cloud, point: Array, name: str) -> Figure:
    everything = np.ones(cloud.rows.max() + 1, bool)
    return _channel_figure(
        f"The scan's {cloud.count}", [_density(cloud, everything, "Spots", GREY)[0], _ringed(point, name)]
    )


def fitted_groups(title: str, cloud: Cloud, method: str, rule: Rule, point: Array, name: str) -> Figure:
    """Where there are spots, shaded by a rule's probability, with its centres and the 95% ellipses of a mixture."""
    counts, (x, y) = np.histogramdd(np.log(cloud.points), _FIELD_GRID)
    columns, rows = np.nonzero(counts)
    field = np.full(counts.T.shape, np.nan)
    field[rows, columns] = rule.probability(np.column_stack([x[columns] + x[columns + 1], y[rows] + y[rows + 1]]) / 2)
    shades = {"colorscale": [[0, GREY], [0.5, ORANGE], [1, BLUE]], "zmin": 0, "zmax": 1, "opacity": 0.75}
    scale = colour_bar("Probability of bright" if method == "nmm" else "Membership of bright")
    traces = [heatmap(field, [], x=np.exp(x), y=np.exp(y), hovertemplate="%{z:.2f}<extra></extra>", **shades, **scale)]
    colour = _METHOD_COLOURS[method]
    if method == "nmm":
        outlines = (centre + ellipse(own, 2.448) for centre, own in zip(rule.centres, rule.covariances, strict=True))
        traces += [_outline(outline, colour, None, type="scatter") for outline in outlines]
    marker = {"symbol": "diamond", "size": 13, "line": {"width": 1.5, "color": "white"}}
    traces += [
        _outline(rule.centres, colour, None, type="scatter", mode="markers", marker=marker),
        _ringed(point, name),
    ]
    chart = _channel_figure(title, traces, height=HEIGHT + 30)
    for side, edges in (("xaxis", x), ("yaxis", y)):  # so that the axes stand still while the ellipses move
        chart["layout"][side]["range"] = ((edges[[0, -1]] + [-0.3, 0.3]) / np.log(10)).tolist()
    return chart


def brightness_profile(
    brightness: Array, probabilities: Mapping[str, Array], cutoff: float, place: tuple[float, float], name: str
) -> Figure:
    """Each method's probability as a spot is made dimmer or brighter, with the spot itself at `place`."""
    traces = [
        line(brightness, own, _METHOD_COLOURS[method], METHOD_NAMES[method]) for method, own in probabilities.items()
    ]
    traces += [line(brightness[[0, -1]], [cutoff] * 2, GREY, "Cut-off", dash="dash", width=1.5), followed(place, name)]
    x = axis("Mean intensity of the two dyes", type="log", dtick=1, tickformat=",~r")
    y = axis("Probability of bright", range=[-0.05, 1.15])
    return figure("If this spot were dimmer or brighter", traces, x, y, height=HEIGHT)


def two_presets(cloud: Cloud, differing: Array, paper: Array, recommended: Array) -> Figure:
    """Each preset's boundary, over the spots."""
    traces = [
        *_density(cloud, ~differing, "Called alike", GREY),
        *_density(cloud, differing, "Called differently", ORANGE),
        _outline(recommended, BLUE, "Recommended", type="scatter", width=4),
        _outline(paper, GREEN, "Paper", type="scatter", dash="dash"),
    ]
    return _channel_figure("The boundary under each preset", traces)


def reference_scatter(cloud: Cloud, calls: SpotCalls, reference: Reference, boundary: Array) -> Figure:
    kept = calls.reliable
    traces = [
        cloud.marks(reference.positive & kept, "Positive, kept", BLUE),
        cloud.marks(reference.negative & ~kept, "Negative, rejected", GREY),
        cloud.marks(reference.positive & ~kept, "Positive, rejected", RED, symbol="x", size=6, opacity=0.9),
        cloud.marks(reference.negative & kept, "Negative, kept", ORANGE, symbol="diamond", size=6, opacity=0.9),
        _outline(boundary, _METHOD_COLOURS[calls.method], METHOD_NAMES[calls.method]),
    ]
    return _channel_figure("The reference sets", traces)


def ma_plot(title: str, cloud: Cloud, calls: SpotCalls, ratios: LogRatios | None = None) -> Figure:
    """Log ratio against log intensity, with the dye bias of `ratios` if given."""
    traces = _call_marks(cloud, calls)
    if ratios is not None:
        traces.append(line(ratios.trend[:, 0], ratios.trend[:, 1], ORANGE, "Dye bias", width=3, type="scattergl"))
    y = axis("M: log2 Cy5/Cy3", zeroline=True, zerolinecolor=GREY)
    return figure(title, traces, "A: mean log2 intensity", y)
