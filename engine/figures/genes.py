"""Charts of the genes that differ between classes."""

from typing import Any

import numpy as np
import pandas as pd

from ..genes.contrasts import Contrast, contrast_title
from ..types import Array
from ..wording import counted
from .base import (
    BLUE,
    GREY,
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
from .samples import Samples, expression_heatmap

_HEIGHT = 310
_CELLS = 160, 100
"""Across and up a volcano plot. Genes in one cell are under a dot's width apart, so the first is drawn for them all."""
_MOST_SVG_POINTS = 1500
_NAMED_GENES = 6
_TITLE_NAMES = 38  # characters, for the two classes together
_MOST_CLUSTERED = 2000  # samples; clustering takes memory by the square of their number
_LONGEST_LEGEND = 5  # more would crowd out the plot, and the chart beside it shows the classes' colours


def _heights(p_values: pd.Series) -> Array:
    return -np.log10(np.maximum(p_values.to_numpy(), 1e-300))


def volcano(contrast: Contrast, table: pd.DataFrame, palette: Palette) -> Figure:
    """`table` has each gene's `name`, `log_fold_change`, `p`, `fdr` and whether it is `significant`, best first."""
    table = table.dropna(subset="log_fold_change")
    points = np.column_stack([table["log_fold_change"], _heights(table["p"])])
    shares = points / np.maximum(np.ptp(points, axis=0), 1e-9)
    is_seen = ~pd.DataFrame(np.rint(shares * _CELLS)).assign(own=table["significant"].to_numpy()).duplicated()
    if "stands_out" in table:
        groups, colours = table["stands_out"], {name: palette.colour(name) for name in np.unique(table["stands_out"])}
    else:
        groups, colours = np.where(points[:, 0] > 0, "Higher", "Lower"), {"Lower": BLUE, "Higher": RED}
    kind = "scatter" if is_seen.sum() <= _MOST_SVG_POINTS else "scattergl"
    sides = [("Not significant", GREY, ~table["significant"])]
    sides += [(name, colour, table["significant"] & (groups == name)) for name, colour in colours.items()]
    traces = [
        _dots(table[rows], name, colour, type=kind, showlegend=len(sides) <= _LONGEST_LEGEND)
        for name, colour, own in sides
        if (rows := own.to_numpy() & is_seen.to_numpy()).any()
    ]
    named = _apart(shares[: int(table["significant"].to_numpy().cumprod().sum())][:50])
    names = [safe(name, 14) for name in table["name"].iloc[named]]
    inwards = np.where(points[named, 0] > 0, "top left", "top right").tolist()
    traces.append(labels(points[named, 0], points[named, 1], names, size=10, textposition=inwards))
    x = "Log2 fold change" + " of the class that stands out" * ("stands_out" in table)
    room = max(_TITLE_NAMES // 2, _TITLE_NAMES - min(map(len, contrast), default=0))
    title = safe(contrast_title(tuple(short_names(contrast, room))))
    return figure(title, traces, x, axis("−log10 p", rangemode="tozero"), height=_HEIGHT)


def _dots(genes: pd.DataFrame, name: str, colour: str, **more: Any) -> Trace:
    marker = {"color": colour, "size": 5, "opacity": 0.4 if colour == GREY else 0.8}
    look: dict[str, Any] = {
        "mode": "markers",
        "marker": marker,
        "unselected": {"marker": {"opacity": marker["opacity"]}},
    }
    hover = "%{text}<br>Log2 fold change %{x:.2f}<br>−log10 p %{y:.1f}<br>%{fullData.name}<extra></extra>"
    about = {"text": list(map(safe, genes["name"])), "customdata": genes["column"].tolist(), "hovertemplate": hover}
    return line(genes["log_fold_change"], _heights(genes["p"]), colour, name, **look | about | more)


def _apart(shares: Array) -> list[int]:
    """The first few points that have room for a name."""
    kept: list[int] = []
    for place, point in enumerate(shares):
        if len(kept) < _NAMED_GENES and (np.abs(shares[kept] - point) > (0.5, 0.08)).any(axis=1).all():
            kept.append(place)
    return kept


def with_ring(chart: Figure, gene: pd.DataFrame) -> Figure:
    """A volcano plot with one of its genes picked out."""
    marker = {"symbol": "circle-open", "size": 15, "color": GREY, "line": {"width": 2}}
    ring = quiet(line(gene["log_fold_change"], _heights(gene["p"]), GREY, mode="markers", marker=marker))
    return chart | {"data": [*chart["data"], *figure("", [ring])["data"]]}


def gene_by_class(title: str, logs: Array, samples: Samples, unit: str) -> Figure:
    """Every sample's value, over a box for its class."""
    classes, codes = np.unique(samples.labels, return_inverse=True)
    boxes = [
        {
            "type": "box",
            "x0": code,
            "y": logs[codes == code],
            "width": 0.7,
            "boxpoints": False,
            "line": {"color": samples.palette.colour(label), "width": 1},
            "fillcolor": "rgba(138,148,160,0.08)",
            "hoverinfo": "skip",
            "showlegend": False,
        }
        for code, label in enumerate(classes)
    ]
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(logs))
    dots = samples.traces(np.column_stack([codes + jitter, logs]), sizes=(6, 6), showlegend=False)
    x = named_axis("Class", classes, most=14, range=[-0.6, len(classes) - 0.4], autotickangles=[0, -45, -90])
    return figure(safe(title, 44), boxes + dots, x, unit, height=_HEIGHT)


def top_genes(logs: Array, samples: Samples, names: list[str], *, significant: bool) -> Figure:
    """A heat map of samples × genes, clustered both ways. A missing value is drawn as the gene's mean."""
    rows = np.argsort(samples.labels, kind="stable")[:: -(-len(logs) // _MOST_CLUSTERED)]
    title = f"The top {counted(len(names), 'gene')}{'' if significant else ' (none is significant)'}, clustered"
    title += f" in {len(rows):,} of the {len(logs):,} samples" * (len(rows) < len(logs))
    shown = pd.DataFrame(logs[rows])
    return expression_heatmap(
        title, shown.fillna(shown.mean()).fillna(0).to_numpy(), samples.take(rows), names, cluster=True
    )


def enriched_terms(terms: pd.DataFrame) -> Figure:
    """A bar for each row of an enrichment table."""
    hover = [
        f"{safe(row.term)}<br>{row.chosen} of its {row.measured} measured genes, {row.fold_enrichment:.1f} times "
        f"as many as expected<br>FDR {row.fdr:.2g}"
        for row in terms.itertuples()
    ]
    bars = {"type": "bar", "orientation": "h", "x": _heights(terms["fdr"]), "y": np.arange(len(terms))}
    look = {"marker": {"color": BLUE}, "width": 0.7, "hovertext": hover, "hoverinfo": "text"}
    y = named_axis("", terms["term"], most=55, range=[len(terms) - 0.5, -0.5])
    return figure("The most enriched gene sets", [bars | look], "−log10 FDR", y, height=100 + 18 * len(terms))
