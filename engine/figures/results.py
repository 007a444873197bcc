"""Charts of how well classifiers did."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.evaluate import Evaluation
from ..evaluation.measures import Ranking, class_measures, curves
from ..evaluation.significance import Leaderboard, PermutationTest
from ..methods.table import BASELINES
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
