"""Charts of a signature: what its size buys, and what each gene weighs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..genes.rule import Rule
from .base import (
    BLUE,
    DIVERGING,
    GREY,
    ORANGE,
    RED,
    Figure,
    Palette,
    axis,
    colour_bar,
    figure,
    heatmap,
    line,
    named_axis,
    quiet,
    safe,
)

_HEIGHT = 300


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


def gene_weights(rule: Rule, names: Sequence[str], palette: Palette) -> Figure:
    """Weights of the scaled genes, which can be compared with each other."""
    weights, names = (rule.weights * rule.spreads)[:, rule.has_reference :], names[rule.has_reference :]
    y = named_axis("", names, most=14, range=[len(names) - 0.5, -0.5], tickfont={"size": 11})
    title, height = "What each gene weighs", max(_HEIGHT, 100 + 13 * len(names))
    if len(weights) > 1:
        hover = [
            [f"{safe(name)}, for {safe(label)}: {weight:.2f}" for label, weight in zip(rule.classes, row, strict=True)]
            for name, row in zip(names, weights.T, strict=True)
        ]
        cells = heatmap(weights.T, hover, colorscale=DIVERGING, zmid=0, xgap=1, ygap=1, **colour_bar("Scaled weight"))
        x = named_axis("Score of the class", rule.classes, most=12, autotickangles=[0, -45, -90])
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
        for label, rows in zip(rule.classes, (weights[0] >= 0, weights[0] < 0), strict=True)
    ]
    return figure(title, bars, "Scaled weight, towards each class", y, height=height, barmode="overlay")
