"""The look that all charts share. Figures are plain dictionaries, since Plotly's checked objects are slow to build."""

import base64
import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Trace = dict[str, Any]
Figure = dict[str, Any]
"""A figure in Plotly's JSON schema, which `plotly.graph_objects.Figure` also takes."""

# Okabe and Ito's hues, then Paul Tol's, at lightnesses that show on white and on black. Shapes back the colours up.
COLOURS = (
    *("#2F86C9", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8C6BB1"),
    *("#999933", "#AA4499", "#44AA99", "#CC6677", "#A67C52", "#6677DD", "#C9B800"),
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star", "hexagon")
BLUE, ORANGE, GREEN, RED, GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[4], "#8A94A0"
SHADES = [[0, "rgba(47,134,201,0.06)"], [1, "rgba(47,134,201,0.7)"]]
"""A scale that runs from the page's own background, whichever that is."""
DIVERGING = [[0, BLUE], [0.5, "#E8E8E8"], [1, RED]]
HEIGHT = 330
"""What fits under a page's headline at 1280 × 720."""
_FEW_NAMES = 3
_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_])[\W_]*|[\W_]+")
_TELLING = 4  # characters that must show where a name parts from the others


def shortened(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Each name in about `most` characters. One that starts like another keeps the words in which they differ."""
    whole = [str(name) for name in names]
    if all(len(name) <= most for name in whole):
        return whole
    words = {name: tuple(_WORD.findall(name)) for name in whole}
    followers: defaultdict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for own in words.values():
        for place in range(len(own) + 1):
            followers[own[:place]].add(own[place : place + 1])
    short = {
        name: _keeping(own, [place for place in range(len(own)) if len(followers[own[:place]]) > 1], most)
        for name, own in words.items()
    }
    return [short[name] for name in whole] if len(set(short.values())) == len(short) else whole


def _keeping(words: tuple[str, ...], forks: list[int], most: int) -> str:
    """The words at `forks`, then as many as fit of those that follow the last of them, or else lead up to it."""
    name = "".join(words)
    if len(name) <= most or not forks or len("".join(words[: forks[-1]])) + _TELLING < most:
        return shortened(name, most)

    def text(kept: set[int]) -> str:
        parts = (word if place in kept else "…" * (place == 0 or place - 1 in kept) for place, word in enumerate(words))
        return "".join(parts).replace(" …", "…").strip()

    kept = set(forks)
    for places in (range(forks[-1], len(words)), range(forks[-1], -1, -1)):
        for place in places:
            if len(text(kept | {place})) > most:
                break
            kept.add(place)
    return text(kept)


def chart_config(image_format: str, file_name: str = "arraylab") -> dict[str, Any]:
    return {
        "displaylogo": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetViews"]],
        "toImageButtonOptions": {"format": image_format, "filename": file_name, "scale": 2},
    }


class Palette:
    """A colour and a shape for each class. Any other label is grey."""

    def __init__(self, classes: Iterable[str]) -> None:
        self._places = {label: place for place, label in enumerate(classes)}

    def colour(self, label: str) -> str:
        return COLOURS[self._places[label] % len(COLOURS)] if label in self._places else GREY

    def symbol(self, label: str) -> str:
        return SYMBOLS[self._places.get(label, 0) % len(SYMBOLS)]


def safe(text: object, most: int = 160) -> str:
    """A name as Plotly must be given it, since it renders some HTML; shortened to `most` characters."""
    return html.escape(shortened(str(text), most), quote=False)


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 6}, "automargin": True, "zeroline": False, **more}


def named_axis(title: str, names: Iterable[object], *, most: int = 18, **more: Any) -> dict[str, Any]:
    """An axis with names at 0, 1, 2, … Plotly would take names such as "1" and "2" for numbers.

    A name takes about `most` characters or, where there are few names, two lines of that many.
    """
    names = list(names)
    lines = 2 if len(names) <= _FEW_NAMES else 1
    wrapped = (_broken(name, most) if lines > 1 else [name] for name in short_names(names, lines * most))
    ticks = ["<br>".join(map(safe, parts)) for parts in wrapped]
    return axis(title, tickvals=list(range(len(ticks))), ticktext=ticks, showgrid=False, **more)


def _broken(name: str, most: int) -> list[str]:
    """A long name in two parts, at the space nearest to its middle."""
    spaces = [place for place, letter in enumerate(name) if letter == " "]
    if len(name) <= most or not spaces:
        return [name]
    middle = min(spaces, key=lambda place: abs(place - len(name) / 2))
    return [name[:middle], name[middle + 1 :]]


def figure(
    title: str,
    traces: Sequence[Trace],
    x: str | Mapping[str, Any] = "",
    y: str | Mapping[str, Any] = "",
    *,
    height: int = HEIGHT,
    **layout: Any,
) -> Figure:
    """A chart with a title, and an axis title or a whole `axis` for each of x and y."""
    traces = _with_short_names(traces)
    entries = [trace["name"] for trace in traces if "name" in trace and trace.get("showlegend", True)]
    legend_rows = -(-sum(len(name) + 8 for name in entries) // 58)
    defaults = {
        "title": {"text": title, "font": {"size": 14}, "x": 0, "y": 1, "yanchor": "top", "pad": {"t": 6}},
        "xaxis": axis(x) if isinstance(x, str) else x,
        "yaxis": axis(y) if isinstance(y, str) else y,
        "height": height + 18 * max(legend_rows - 1, 0),
        "margin": {"l": 4, "r": 26, "t": 32, "b": 4},
        "showlegend": bool(entries),
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 0,
            "yref": "container",
            "yanchor": "bottom",
            "font": {"size": 11},
            "entrywidth": 0,
            "itemsizing": "constant" if any(trace["type"] == "scattergl" for trace in traces) else "trace",
            "tracegroupgap": 0,
        },
        "hovermode": "closest",
        "modebar": {"orientation": "v"},  # in the right margin, where it covers no title
    }
    return {"data": [_packed(trace) for trace in traces], "layout": defaults | layout}


def depends_on(chart: Figure, *choices: str) -> Figure:
    """A chart whose saved image is named after these choices alone, so that no other change has it drawn again."""
    return chart | {"layout": chart["layout"] | {"meta": list(choices)}}


def _with_short_names(traces: Sequence[Trace]) -> list[Trace]:
    names = [trace["name"] for trace in traces if "name" in trace]
    short = dict(zip(names, map(safe, short_names(map(html.unescape, names), 30)), strict=True))
    return [trace | {"name": short[trace["name"]]} if "name" in trace else trace for trace in traces]


def line(x: ArrayLike, y: ArrayLike, colour: str, name: str | None = None, *, width: float = 2, **more: Any) -> Trace:
    style = {"color": colour, "width": width, "dash": more.pop("dash", "solid")}
    legend = {"showlegend": False} if name is None else {"name": safe(name)}
    points = {"x": np.asarray(x, np.float32), "y": np.asarray(y, np.float32)}
    hover = "%{x:.4~g}, %{y:.3~g}" + ("<extra></extra>" if name is None else "")
    return {"type": "scatter", "mode": "lines", "line": style, "hovertemplate": hover, **points, **legend, **more}


def quiet(trace: Trace) -> Trace:
    """A trace that is only scenery: hovering and clicking pass it by."""
    unclipped = {"cliponaxis": False} if trace["type"] == "scatter" else {}
    return trace | {"hoverinfo": "skip", "hovertemplate": None, **unclipped}


def labels(x: ArrayLike, y: ArrayLike, texts: Iterable[str], *, size: int = 12, **more: Any) -> Trace:
    """Text at points. With no colour of its own, it follows a change of theme."""
    return quiet(line(x, y, GREY, mode="text", text=list(texts), textfont={"size": size, "weight": 600}, **more))


def heatmap(z: ArrayLike, hover: Sequence[Sequence[str]], **more: Any) -> Trace:
    look = {"colorscale": SHADES, "showscale": False, "hoverongaps": False}
    return {"type": "heatmap", "z": np.asarray(z, np.float32), "hovertext": hover, "hoverinfo": "text", **look, **more}


def colour_bar(title: str) -> dict[str, Any]:
    return {"showscale": True, "colorbar": {"title": {"text": title, "side": "right"}, "thickness": 10}}


def _packed(value: Any) -> Any:
    """With arrays of floats as Plotly's typed arrays, which are many times quicker to send than lists."""
    if isinstance(value, dict):
        return {key: _packed(own) for key, own in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind != "f" or not value.size:
        return value.tolist()
    shape = {"shape": ", ".join(map(str, value.shape))} if value.ndim > 1 else {}
    return {"dtype": "f4", "bdata": base64.b64encode(value.astype("<f4").tobytes()).decode(), **shape}
