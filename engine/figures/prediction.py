"""Charts of calls on new samples, and of validation on other studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..types import Array
from .base import GREY, RED, SYMBOLS, Figure, Palette, axis, figure, heatmap, labels, line, named_axis, safe
from .samples import Samples

_POINTS: dict[str, Any] = {"mode": "markers", "hovertemplate": "%{text}<extra></extra>", "cliponaxis": False}


def typicality_chart(calls: pd.DataFrame, strictness: float, unusual: float, palette: Palette) -> Figure:
    """Each new sample that could be scored, coloured by its nearest class. Those with no call are hollow."""
    calls = calls.dropna(subset="nearest").sort_values(["nearest", "typicality"], ascending=[True, False])
    ends, size = [-0.7, len(calls) - 0.3], 11 if len(calls) <= 60 else 7
    traces = [line(ends, [100 * strictness] * 2, RED, "No call below", dash="dash", width=1.5)] * (strictness > 0)
    traces += [line(ends, [100 * unusual] * 2, GREY, "Unusual below", dash="dot", width=1.5)] * (strictness < unusual)
    for label, own in calls.rename_axis(None).reset_index(names="name").groupby("nearest"):
        colour, symbols = palette.colour(label), [palette.symbol(label) + "-open" * no for no in own["call"].isna()]
        marker = {"color": colour, "size": size, "symbol": symbols, "line": {"width": size / 6, "color": colour}}
        hover = [
            f"{safe(row.name)}: {safe(row.call) if pd.notna(row.call) else 'no call'}<br>"
            f"{safe(label)} {row.confidence:.0%}, {safe(row.runner_up)} {row.runner_up_confidence:.0%}"
            for row in own.itertuples()
        ]
        traces.append(line(own.index, 100 * own["typicality"], colour, label, marker=marker, text=hover, **_POINTS))
    x = named_axis("New samples", calls.index if len(calls) <= 60 else [], most=12, tickfont={"size": 10})
    y = axis("Typicality (%)", range=[-3, 103])
    title = "How typical each sample is of its nearest class"
    return figure(title, traces, x | {"autotickangles": [0, -90]}, y, height=305)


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
    x = named_axis("Tested on (in brackets: its own folds)", table.columns, range=[-0.5, len(table.columns) - 0.5])
    y = named_axis("Trained on", table.index, most=26 if len(table.columns) > 2 else 14, range=[len(table) - 0.5, -0.5])
    return figure("Balanced accuracy between studies", [cells, numbers], x, y, height=290)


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
