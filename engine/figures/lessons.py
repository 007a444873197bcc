"""What the pictures of a method's steps share, and those of the Kalman filter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..types import Array
from .base import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Figure,
    Palette,
    Trace,
    axis,
    figure,
    labels,
    line,
    named_axis,
    quiet,
    safe,
    short_names,
)

HEIGHT = 285
"""What fits under a page's headline and its row of steps at 1280 × 720."""
FILTER_COLOURS = {"Unfiltered": GREY, "PCA": ORANGE, "Kalman": BLUE}

_MOST_GENES = 500
_ROOM_FOR_A_NAME = (0.3, 0.09)  # as shares of a picture's width and height
_SECONDS_A_STILL = 0.7


def film(stills: Mapping[str, Figure], shown: str) -> Figure:
    """Figures with like traces as one, with a slider and a Play button that work without asking the server."""
    opening = stills[shown]
    if len(stills) == 1:
        return opening
    moving = [n for n, trace in enumerate(opening["data"]) if any(s["data"][n] != trace for s in stills.values())]
    frames = [
        {
            "name": name,
            "traces": moving,
            "data": [still["data"][n] for n in moving],
            "layout": {"title": {"text": still["layout"]["title"]["text"]}},
        }
        for name, still in stills.items()
    ]

    def showing(names: list[str], seconds: float) -> dict[str, Any]:
        timing = {"frame": {"duration": 1000 * seconds, "redraw": True}, "transition": {"duration": 0}}
        return {"method": "animate", "args": [names, {"mode": "immediate", **timing}]}

    place = {"y": 1, "yanchor": "bottom", "xanchor": "left", "x": 0, "bordercolor": GREY}
    slider = place | {
        "steps": [{"label": name, **showing([name], 0)} for name in stills],
        "active": list(stills).index(shown),
        "currentvalue": {"visible": False},
        "pad": {"l": 62, "t": 0, "b": 0},
        "bgcolor": GREY,
        "ticklen": 0,
        "minorticklen": 0,
        "font": {"size": 11},
    }
    button = {"label": "Play", **showing(list(stills), _SECONDS_A_STILL)}
    play = place | {
        "type": "buttons",
        "buttons": [button],
        "showactive": False,
        "pad": {"b": 8},
        "font": {"color": BLUE},
    }
    controls = {"sliders": [slider], "updatemenus": [play], "margin": opening["layout"]["margin"] | {"t": 72}}
    return opening | {"frames": frames, "layout": opening["layout"] | controls}


def through(points: Array, colour: str, name: str | None = None, **more: Any) -> Trace:
    """A `line` of points × (x, y)."""
    return line(points[:, 0], points[:, 1], colour, name, **more)


def followed(point: ArrayLike, name: str) -> Trace:
    """A ring round the sample or spot that is being followed."""
    x, y = np.asarray(point)
    marker = {"symbol": "circle-open-dot", "size": 17, "color": RED, "line": {"width": 3}}
    words: dict[str, Any] = {
        "text": [safe(name, 24)],
        "textposition": "top center",
        "textfont": {"size": 12, "weight": 700},
    }
    return quiet(line([x], [y], RED, mode="markers+text", marker=marker, **words))


def ellipse(covariance: Array, radius: float = 2.0) -> Array:
    """The points at `radius` standard deviations from the origin."""
    variances, axes = np.linalg.eigh(covariance)
    turn = np.linspace(0, 2 * np.pi, 80)
    return radius * np.column_stack([np.cos(turn), np.sin(turn)]) * np.sqrt(np.maximum(variances, 0)) @ axes.T


def bars(title: str, values: pd.Series, colours: Sequence[str], x: str, *, decimals: str = ".3g") -> Figure:
    """A level bar for each entry, from the top down. Where scores are negative, the bars start below the lowest."""
    low, high = values.min(), values.max()
    start = 0 if low >= 0 else low - 0.1 * (high - low)
    numbers = {"text": [f"{value:{decimals}}".replace("-", "−") for value in values], "textposition": "outside"}
    hover = {"hovertext": list(map(safe, values.index)), "hovertemplate": "%{hovertext}: %{text}<extra></extra>"}
    places = {"x": values.to_numpy(float) - start, "base": float(start), "y": list(range(len(values)))}
    trace = {"type": "bar", "orientation": "h", "marker": {"color": list(colours)}, "cliponaxis": False}
    across = axis(x, range=[float(start), float(high + 0.2 * (high - start)) or 1])
    y = named_axis("", values.index, most=34, range=[len(values) - 0.5, -0.5])
    return figure(title, [trace | places | numbers | hover], across, y, height=max(HEIGHT, 80 + 16 * len(values)))


def class_bars(title: str, values: pd.Series, palette: Palette, x: str) -> Figure:
    return bars(title, values, [palette.colour(label) for label in values.index], x)


def class_names(centres: Array, classes: Array, points: Array) -> Trace:
    """Names above the `centres`, except where one would cover another in a picture of `points`."""
    scaled = centres / np.maximum(np.ptp(points, axis=0), 1e-12)
    named: list[int] = []
    for place, centre in enumerate(scaled):
        if all((np.abs(centre - scaled[other]) > _ROOM_FOR_A_NAME).any() for other in named):
            named.append(place)
    names = [f"{safe(name)}<br> <br> " for name in np.array(short_names(classes, 12))[named]]
    return labels(centres[named, 0], centres[named, 1], names, size=11)


def grouped_bars(title: str, table: pd.DataFrame, colours: Mapping[str, str], y: str, decimals: str = ".1f") -> Figure:
    """A group for each row of `table`, with a bar for each column."""
    numbers = {"texttemplate": f"%{{y:{decimals}}}", "textposition": "outside", "cliponaxis": False}
    common = {"type": "bar", "x": list(range(len(table))), "hovertemplate": "%{y:.4~g}", **numbers}
    common["textfont"] = {"size": 10}
    traces = [common | {"y": table[name].tolist(), "name": name, "marker": {"color": colours[name]}} for name in table]
    groups = named_axis("", table.index, tickangle=0)
    groups["ticktext"] = ["<br>".join(safe(name).rsplit(" ", 1)) for name in table.index]
    return figure(title, traces, groups, y, height=HEIGHT)


def filter_curves(title: str, table: pd.DataFrame, x: Mapping[str, object], y: str) -> Figure:
    """A column of `table` for each filter."""
    traces = [line(table.index, table[name], FILTER_COLOURS[name], name, mode="lines+markers") for name in table]
    return figure(title, traces, x, y, height=HEIGHT)


def covariance_plane(
    title: str, marks: Sequence[Trace], measured: Array, tuned: Array, eigengenes: Sequence[int]
) -> Figure:
    """Marks on two eigengenes, under the ellipses of a covariance before and after its allowance is added."""
    outlines = [
        quiet(through(ellipse(covariance), GREY, name, dash=dash))
        for covariance, name, dash in ((measured, "Measured", "solid"), (tuned, "Widened", "dot"))
    ]
    x, y = (f"Eigengene {place + 1}" for place in eigengenes)
    return figure(title, [*marks, *outlines], x, axis(y, scaleanchor="x"), height=HEIGHT + 30)


def direction_gains(gains: Array, telling: int) -> Figure:
    """The gains from highest to lowest, of which the first `telling` are along differences between the class means."""
    ranks, percents = np.arange(1, len(gains) + 1), 100 * gains
    hover = "Direction %{x}: %{y:.1f}% is kept<extra></extra>"
    traces = [
        line(ranks[part], percents[part], colour, name, mode="markers", marker={"size": size}, hovertemplate=hover)
        for part, colour, name, size in (
            (np.s_[:telling], BLUE, "Between the classes", 11),
            (np.s_[telling:], GREY, "The others", 6),
        )
    ]
    x = axis("Direction, from the highest gain to the lowest", type="log", dtick="D2", minorloglabels="complete")
    return figure("The gain in each direction", traces, x, axis("Share kept (%)", range=[-3, 104]), height=HEIGHT)


def filtered_sample(name: str, before: Array, after: Array, mean: Array, label: str) -> Figure:
    """A sample's genes, less the centre of the classes, in the order of their `mean` in its class."""
    order = np.argsort(mean)[:: -(-len(mean) // _MOST_GENES)]
    places = np.linspace(1, len(mean), len(order))
    traces = [
        line(places, before[order], GREY, "Before", mode="markers", marker={"size": 4, "opacity": 0.55}),
        line(places, after[order], BLUE, "After", mode="markers", marker={"size": 4}),
        line(places, mean[order], RED, f"Mean of {label}"),
    ]
    x, y = "Genes, in the order of the class mean", "Value, less the centre"
    return figure(f"Sample {safe(name, 20)}, before and after", list(map(quiet, traces)), x, y, height=HEIGHT)
