"""Charts of a study before any model: its components, what explains them, and its libraries."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import is_numeric
from ..design.checks import SHALLOW, is_shallow
from ..types import Array
from .base import COLOURS, GREY, RED, Figure, Palette, axis, colour_bar, figure, heatmap, labels, line, named_axis, safe
from .samples import Samples, distributions

UNKNOWN = "Not given"
_MOST_DRAWN_SINGLY = 1500  # a browser draws more points than this quickly only through WebGL
_MOST_GROUPS, _MOST_NAMED = 60, 16


def coloured_components(title: str, places: Array, shares: Array, column: pd.Series, palette: Palette) -> Figure:
    """The first two components, coloured by an annotation whose index names the samples."""
    x, y = (f"Component {n + 1} ({shares[n]:.0%} of variance)" for n in range(2))
    size = 10 if len(places) <= 300 else 5
    if is_numeric(column) or column.nunique() > _MOST_GROUPS:
        return _quick(figure(title, [_shaded_points(places, column, size)], x, y, meta=""), len(places))
    groups = column.fillna(UNKNOWN).to_numpy(str)
    samples = Samples(column.index.to_numpy(str), groups, palette)
    traces = samples.traces(places[:, :2], sizes=(size, size), showlegend=column.nunique() <= 20)
    return _quick(figure(title, traces, x, y, meta=""), len(places))


def _shaded_points(places: Array, column: pd.Series, size: int) -> dict[str, Any]:
    """One trace, shaded by a number, or with the colours used again for each of very many groups."""
    marker: dict[str, Any] = {"size": size, "line": {"width": 0.5, "color": GREY}}
    if is_numeric(column):
        marker |= {"color": column.to_numpy(), "colorscale": "Viridis", **colour_bar(safe(column.name, 30))}
        column = column.map("{:,.10g}".format, na_action="ignore")
    else:
        scale = [[place / (len(COLOURS) - 1), colour] for place, colour in enumerate(COLOURS)]
        marker |= {"color": column.factorize()[0] % len(COLOURS), "colorscale": scale}
    hover = [f"{safe(name)}<br>{safe(value if pd.notna(value) else UNKNOWN)}" for name, value in column.items()]
    look: dict[str, Any] = {
        "mode": "markers",
        "marker": marker,
        "text": hover,
        "hovertemplate": "%{text}<extra></extra>",
    }
    return line(places[:, 0], places[:, 1], GREY, **look)


def explained_components(table: pd.DataFrame, shares: Array) -> Figure:
    """Annotations × components."""
    values = table.to_numpy()
    hover = [
        [f"{safe(name)} explains {share:.0%} of component {number}" for number, share in row.items()]
        for name, row in table.iterrows()
    ]
    rows, columns = np.nonzero(values >= 0.05)
    numbers = labels(columns, rows, map("{:.0%}".format, values[rows, columns]), size=11)
    ticks = [f"{number} ({share:.0%})" for number, share in enumerate(shares, 1)]
    x = named_axis("Component (share of variance)", ticks, range=[-0.5, len(shares) - 0.5])
    y = named_axis("", table.index, range=[len(table) - 0.5, -0.5])
    cells = heatmap(values, hover, zmin=0, zmax=1, xgap=2, ygap=2)
    return figure("What explains each component", [cells, numbers], x, y, meta="")


def sample_correlations(correlations: Array, classes: pd.Series, total: int) -> Figure:
    """Those of the samples that `classes` names, sorted by class. They may be only some of the `total`."""
    order = np.argsort(classes.fillna("").to_numpy(str), kind="stable")
    values, classes = correlations[np.ix_(order, order)], classes.iloc[order]
    names = [safe(name) + (f" ({safe(label)})" if pd.notna(label) else "") for name, label in classes.items()]
    hover = [
        [f"{one}<br>{other}<br>r = {r:.3f}" for other, r in zip(names, row, strict=True)]
        for one, row in zip(names, values, strict=True)
    ]
    np.fill_diagonal(values, np.triu(values, 1).max())  # a sample's 1 with itself would take the whole range of shades
    middles = pd.Series(np.arange(len(names))).groupby(classes.fillna("").to_numpy(str)).mean()
    by_class = named_axis("", middles.index, zeroline=False) | {"tickvals": middles.tolist()}
    x, y = by_class, named_axis("", classes.index, most=8, zeroline=False)
    if len(names) > _MOST_NAMED:
        x, y = axis("Samples, by class", showticklabels=False, showgrid=False, zeroline=False), by_class
    title = "Sample correlations" + f" ({len(names)} of {total:,})" * (len(names) < total)
    return figure(title, [heatmap(values, hover, **colour_bar("r"))], x, y | {"autorange": "reversed"}, meta="")


def value_spread(quantiles: Array, samples: Samples, scale: str) -> Figure:
    chart = distributions(quantiles, samples, log_axis=scale == "linear")
    normalised = {"yaxis": axis("Log2 counts per million")} if scale == "counts" else {}
    return _quick(chart | {"layout": chart["layout"] | normalised | {"meta": ""}}, len(quantiles))


def library_sizes(sizes: Array, samples: Samples) -> Figure:
    """By class and size, with the shallow libraries ringed."""
    places = np.argsort(np.lexsort((sizes, samples.labels))) + 1
    traces = samples.traces(np.column_stack([places, sizes]), sizes=(7, 7), showlegend=False, hoverinfo="text+y")
    if (shallow := is_shallow(sizes)).any():
        ring = {"size": 14, "color": RED, "symbol": "circle-open"}
        name = f"Under {SHALLOW:.0%} of median"
        traces.append(
            line(
                places[shallow],
                sizes[shallow],
                RED,
                name,
                mode="markers",
                marker=ring,
                hoverinfo="skip",
                hovertemplate=None,
            )
        )
    y = axis("Reads", type="log", minorloglabels="complete", tickformat="~s", hoverformat=",.0f")
    return _quick(figure("Library sizes", traces, "Samples, by class", y, meta=""), len(sizes))


def _quick(chart: Figure, samples: int) -> Figure:
    if samples <= _MOST_DRAWN_SINGLY:
        return chart
    return chart | {"data": [trace | {"type": "scattergl"} for trace in chart["data"]]}
