"""Charts of the final model: its signature, its calibration, its calls, and its tests on other studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..types import Array
from .base import (
    BLUE,
    DIVERGING,
    GREY,
    ORANGE,
    RED,
    SYMBOLS,
    Figure,
    Palette,
    axis,
    colour_bar,
    figure,
    heatmap,
    labels,
    line,
    named_axis,
    quiet,
    safe,
)
from .samples import Samples

_MOST_POINTS, _ROOM_FOR_NAMES = 2000, 36
_POINTS: dict[str, Any] = {"mode": "markers", "hovertemplate": "%{text}<extra></extra>", "cliponaxis": False}

_HEIGHT = 300


def calls_chart(calls: pd.DataFrame, strictness: float, unusual: float, palette: Palette) -> Figure:
    """Each new sample that could be scored, coloured by its nearest class. Those with no call are hollow.

    It shows typicality or, where some sample has none, confidence.
    """
    calls = calls.dropna(subset="nearest")
    measure = "typicality" if calls["typicality"].notna().all() else "confidence"
    calls = calls.sort_values(["nearest", measure], ascending=[True, False])
    ends, size, traces = [-0.7, len(calls) - 0.3], 11 if len(calls) <= 60 else 7, []
    if measure == "typicality":
        traces += [line(ends, [100 * strictness] * 2, RED, "No call below", dash="dash", width=1.5)] * (strictness > 0)
        traces += [line(ends, [100 * unusual] * 2, GREY, "Unusual below", dash="dot", width=1.5)] * (
            strictness < unusual
        )
    for label, own in calls.rename_axis(None).reset_index(names="name").groupby("nearest"):
        own = own.iloc[:: -(-len(calls) // _MOST_POINTS)]
        colour, symbols = palette.colour(label), [palette.symbol(label) + "-open" * no for no in own["call"].isna()]
        marker = {"color": colour, "size": size, "symbol": symbols, "line": {"width": size / 6, "color": colour}}
        hover = [
            f"{safe(row.name)}: {safe(row.call) if pd.notna(row.call) else 'no call'}<br>"
            f"{safe(label)} {row.confidence:.0%}, {safe(row.runner_up)} {row.runner_up_confidence:.0%}"
            for row in own.itertuples()
        ]
        traces.append(line(own.index, 100 * own[measure], colour, label, marker=marker, text=hover, **_POINTS))
    x = named_axis("Samples", calls.index if len(calls) <= 60 else [], most=12, tickfont={"size": 10})
    y = axis(f"{measure.capitalize()} (%)", range=[-3, 103])
    title = "How typical each sample is of its nearest class" if measure == "typicality" else "How sure each call is"
    return figure(title, traces, x | {"autotickangles": [0, -90]}, y, height=270)


def cross_study_chart(table: pd.DataFrame, chance: float) -> Figure:
    """Balanced accuracies, with the training studies in rows. The diagonal has each study's own cross-validation."""
    scores, own = table.to_numpy(float), np.diag_indices(len(table.columns))
    texts = np.array([["–" if np.isnan(score) else f"{score:.1%}" for score in row] for row in scores], object)
    hover = [
        [
            f"{safe(train)}, cross-validated: {text}" if train == test else f"{safe(train)} to {safe(test)}: {text}"
            for test, text in zip(table.columns, row, strict=True)
        ]
        for train, row in zip(table.index, texts, strict=True)
    ]
    texts[own] = "(" + texts[own] + ")"
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    cells = heatmap(scores, hover, zmin=chance, zmax=1, xgap=2, ygap=2)
    numbers = labels(columns, rows, texts.ravel(), size=14 if len(table.columns) < 6 else 11)
    across, down = list(table.columns), list(table.index)
    if sum(map(len, across)) > _ROOM_FOR_NAMES:  # each column then goes by the number of its row
        across = [str(number) for number in range(1, len(across) + 1)]
        down[: len(across)] = (f"{number}. {name}" for number, name in zip(across, table.columns, strict=True))
    x = named_axis("Tested on (in brackets: its own folds)", across, range=[-0.5, len(across) - 0.5])
    y = named_axis("Trained on", down, most=20, range=[len(down) - 0.5, -0.5])
    return figure("Balanced accuracy of refits", [cells, numbers], x, y, height=max(290, 100 + 24 * len(down)))


def studies_scatter(title: str, points: Array, shares: Array, samples: Samples, studies: Sequence[str]) -> Figure:
    """Principal components, with a colour for each class and a shape for each study. `studies` has each sample's."""
    shapes = {name: SYMBOLS[n % len(SYMBOLS)] + "-open" * (n % 2) for n, name in enumerate(dict.fromkeys(studies))}
    symbols = np.array([shapes[name] for name in studies])
    hover = np.array([f"{text}<br>{safe(name)}" for text, name in zip(samples.hover(), studies, strict=True)])
    traces = []
    for label in np.unique(samples.labels):
        own, colour = samples.labels == label, samples.palette.colour(label)
        marker = {"color": colour, "size": 7, "opacity": 0.8, "symbol": symbols[own].tolist()}
        look = {"marker": marker, "text": hover[own].tolist(), "showlegend": colour != GREY, **_POINTS}
        traces.append(line(points[own, 0], points[own, 1], colour, label, **look))
    for name, shape in shapes.items():  # only for the legend
        traces.append(line([np.nan], [np.nan], GREY, name, mode="markers", marker={"color": GREY, "symbol": shape}))
    x, y = (f"Component {n + 1} ({shares[n]:.0%} of variance)" for n in range(2))
    return figure(title, traces, x, y, height=300, meta="")


def accuracy_by_size(curve: pd.DataFrame, size: int, chance: float) -> Figure:
    """`curve` has the balanced accuracy and the ends of its interval, by number of genes."""
    sizes, (score, low, high) = curve.index.to_numpy(), 100 * curve.to_numpy().T
    shade: dict[str, Any] = {"width": 0, "fill": "toself", "fillcolor": "rgba(47,134,201,0.15)"}
    hover = "%{x} genes: %{y:.1f}%<extra></extra>"
    chosen: dict[str, Any] = {"mode": "markers", "marker": {"size": 13, "color": ORANGE}, "cliponaxis": False}
    traces = [
        quiet(line(np.r_[sizes, sizes[::-1]], np.r_[low, high[::-1]], GREY, "95% interval", **shade)),
        quiet(line(sizes[[0, -1]], [100 * chance] * 2, RED, "Chance", dash="dash", width=1.5)),
        line(sizes, score, BLUE, mode="lines+markers", marker={"size": 5}, hovertemplate=hover),
        line([size], score[sizes == size], ORANGE, "Chosen", hovertemplate=hover, **chosen),
    ]
    x = axis("Genes in the signature", type="log", tickvals=[2, 3, 5, 10, 20, 30, 50])
    y = axis("Balanced accuracy (%)", range=[max(min(100 * chance, low.min()) - 4, 0), 102])
    return figure("Held-out accuracy against size", traces, x, y, height=_HEIGHT)


def gene_weights(weights: Array, classes: Sequence[str], names: Sequence[str], palette: Palette) -> Figure:
    """Weights of the scaled genes, (scores, genes), which can be compared with each other."""
    y = named_axis("", names, most=14, range=[len(names) - 0.5, -0.5], tickfont={"size": 11})
    title, height = "What each gene weighs", max(_HEIGHT, 100 + 13 * len(names))
    if len(weights) > 1:
        hover = [
            [f"{safe(name)}, for {safe(label)}: {weight:.2f}" for label, weight in zip(classes, row, strict=True)]
            for name, row in zip(names, weights.T, strict=True)
        ]
        cells = heatmap(weights.T, hover, colorscale=DIVERGING, zmid=0, xgap=1, ygap=1, **colour_bar("Scaled weight"))
        x = named_axis("Score of the class", classes, most=12, autotickangles=[0, -45, -90])
        return figure(title, [cells], x, y, height=height)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": weights[0, rows],
            "y": np.flatnonzero(rows),
            "width": 0.7,
            "name": safe(label),
            "marker": {"color": palette.colour(label)},
            "hovertemplate": "%{x:.2f}, towards %{fullData.name}<extra></extra>",
        }
        for label, rows in zip(classes, (weights[0] >= 0, weights[0] < 0), strict=True)
    ]
    return figure(title, bars, "Scaled weight, towards each class", y, height=height, barmode="overlay")


def calibration_chart(table: pd.DataFrame, stated: str, observed: str) -> Figure:
    """The groups of a `calibration_table` with their intervals, and a title for each axis."""
    x, y, low, high = (100 * table[column].to_numpy() for column in ("Stated", "Observed", "95% low", "95% high"))
    bars = {"array": high - y, "arrayminus": y - low, "thickness": 1.5, "width": 0, "color": BLUE}
    traces = [
        quiet(line([0, 100], [0, 100], GREY, "Perfect calibration", dash="dash", width=1)),
        line(x, y, BLUE, "Observed, with 95% intervals", mode="lines+markers", error_y=bars),
    ]
    return figure("Calibration", traces, axis(stated, range=[-2, 102]), axis(observed, range=[-2, 102]))
