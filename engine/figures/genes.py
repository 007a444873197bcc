"""Charts of the genes, and the sets of genes, that change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..genes.contrasts import Hypothesis
from ..types import Array
from ..wording import counted
from .base import (
    BLUE,
    GREEN,
    GREY,
    RED,
    Figure,
    Palette,
    Trace,
    axis,
    figure,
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
_NAMED_GENES, _NAME_ROOM = 6, (0.3, 0.09)  # the room is a share of the plot's width and height
_TITLE_NAMES = 38  # characters, for the two classes together
_MOST_CLUSTERED = 2000  # samples; clustering takes memory by the square of their number
_LONGEST_LEGEND = 5  # more would crowd out the plot, and the chart beside it shows the classes' colours
_MOST_COMBINATIONS, _BARCODE_POINTS = 15, 200
_WAYS = {"up": ("Higher", RED), "down": ("Lower", BLUE), "both": ("Significant", BLUE)}


def _heights(p_values: pd.Series) -> Array:
    return -np.log10(np.maximum(p_values.to_numpy(), 1e-300))


def _points(genes: pd.DataFrame) -> Array:
    """Markers have no p-values, so their height is the size of their t."""
    return np.column_stack([genes["change"], np.sqrt(genes["F"]) if genes["p"].isna().all() else _heights(genes["p"])])


def volcano(test: Hypothesis, table: pd.DataFrame, change: str, palette: Palette) -> Figure:
    """`table` has each gene's `name`, `change`, `F`, `p` and whether it is `significant`, best first."""
    table, are_markers = table.dropna(subset=["change", "F"]), bool(table["p"].isna().all())
    points, height = _points(table), "Separation (root of F)" if are_markers else "−log10 p"
    shares = points / np.maximum(np.ptp(points, axis=0), 1e-9)
    is_seen = ~pd.DataFrame(np.rint(shares * _CELLS)).assign(own=table["significant"].to_numpy()).duplicated()
    if "stands_out" in table:
        palette = Palette(test.changes[0]) if test.is_interaction else palette
        groups, colours = table["stands_out"], {name: palette.colour(name) for name in np.unique(table["stands_out"])}
    else:
        groups, colours = np.where(points[:, 0] > 0, "Higher", "Lower"), {"Lower": BLUE, "Higher": RED}
    sides = [("Genes" if are_markers else "Not significant", GREY, ~table["significant"])]
    sides += [(name, colour, table["significant"] & (groups == name)) for name, colour in colours.items()]
    look = {
        "type": "scatter" if is_seen.sum() <= _MOST_SVG_POINTS else "scattergl",
        "hovertemplate": f"%{{text}}<br>{change} %{{x:.3~g}}<br>{height} %{{y:.1f}}<extra></extra>",
    }
    traces = [
        _dots(
            table[rows], points[rows], name, colour, showlegend=colour != GREY and len(sides) <= _LONGEST_LEGEND, **look
        )
        for name, colour, own in sides
        if (rows := own.to_numpy() & is_seen.to_numpy()).any()
    ]
    named = _apart(shares[: 50 if are_markers else min(int(table["significant"].to_numpy().cumprod().sum()), 50)])
    names = [_name(points[place], table["name"].iloc[place]) for place in named]
    room = max(_TITLE_NAMES // 2, _TITLE_NAMES - min(map(len, test.contrast), default=0))
    title = safe(replace(test, contrast=tuple(short_names(test.contrast, room))).title, 60)
    x = change + ", where it stands out" * ("stands_out" in table)
    return figure(title, traces, x, axis(height, rangemode="tozero"), height=_HEIGHT, annotations=names)


def _dots(genes: pd.DataFrame, points: Array, name: str, colour: str, **more: Any) -> Trace:
    marker = {"color": colour, "size": 5, "opacity": 0.4 if colour == GREY else 0.8}
    about = {"text": list(map(safe, genes["name"])), "customdata": genes["column"].tolist()}
    unselected = {"marker": {"opacity": marker["opacity"]}}
    return line(
        points[:, 0], points[:, 1], colour, name, mode="markers", marker=marker, unselected=unselected, **about | more
    )


def _name(point: Array, name: str) -> dict[str, Any]:
    """An annotation, since a trace of text would lie under dots that WebGL draws."""
    x, y = map(float, point)
    outwards = {"xanchor": "left" if x > 0 else "right", "xshift": 7 if x > 0 else -7}
    return {"x": x, "y": y, "text": safe(name, 14), "showarrow": False, "font": {"size": 11, "weight": 600}, **outwards}


def _apart(shares: Array) -> list[int]:
    """The first few points that have room for a name."""
    kept: list[int] = []
    for place, point in enumerate(shares):
        if len(kept) < _NAMED_GENES and (np.abs(shares[kept] - point) > _NAME_ROOM).any(axis=1).all():
            kept.append(place)
    return kept


def with_rings(chart: Figure, table: pd.DataFrame, genes: Sequence[str]) -> Figure:
    """The volcano plot of `table`, with some `genes` ringed and named. Other names make room for theirs."""
    table = table.dropna(subset=["change", "F"])
    points = _points(table)
    chosen = [place for place in table.index.get_indexer(genes) if place >= 0]
    ring = {"type": "circle", "xsizemode": "pixel", "ysizemode": "pixel", "x0": -7, "x1": 7, "y0": -7, "y1": 7}
    ring |= {"line": {"color": GREEN, "width": 2.5}}
    rings = [ring | {"xanchor": x, "yanchor": y} for x, y in points[chosen].tolist()]
    room = np.ptp(points, axis=0) * _NAME_ROOM
    names = [
        name
        for name in chart["layout"]["annotations"]
        if (np.abs(points[chosen] - (name["x"], name["y"])) > room).any(axis=1).all()
    ]
    names += [_name(points[place], table["name"].iloc[place]) for place in chosen]
    return chart | {"layout": chart["layout"] | {"shapes": rings, "annotations": names}}


def sample_values(title: str, table: pd.DataFrame, samples: Samples, test: Hypothesis, trend: str, unit: str) -> Figure:
    """Each sample's `value`, over a box for its `class` and `factor` or along its `trend`. Lines join a `subject`'s."""
    values, random = table["value"].to_numpy(), np.random.default_rng(0)
    if test.trend:
        samples = (
            Samples(samples.names, table["factor"].to_numpy(str), Palette(test.levels)) if test.factor else samples
        )
        places, x = table["trend"].to_numpy(), axis(safe(trend))
        groups = samples.labels if test.factor else np.zeros(len(table))
        scenery = [
            _slope(own, samples.palette.colour(str(name)))
            for name, own in table.dropna(subset="value").groupby(groups[~np.isnan(values)])
        ]
    else:
        order = [pd.Index(test.levels).get_indexer(table["factor"])] if test.factor else []
        codes = table.groupby([*order, pd.Index(test.classes).get_indexer(table["class"])]).ngroup().to_numpy()
        groups = table.iloc[np.unique(codes, return_index=True)[1]]
        scenery = [
            _box(at, values[codes == at], samples.palette.colour(name)) for at, name in enumerate(groups["class"])
        ]
        places = codes + random.uniform(-0.25, 0.25, len(table)) * (0.4 if table["subject"].notna().any() else 1)
        names = groups["class"] + ", " + groups["factor"] if test.factor else groups["class"]
        x = named_axis("", names, most=18, range=[-0.6, len(groups) - 0.4], autotickangles=[0, -45, -90])
    points = np.column_stack([places, values])
    subjects = pd.DataFrame(points).sort_values(0).groupby(pd.Series(table["subject"].to_numpy()))
    if paths := [np.vstack([own, [np.nan, np.nan]]) for _, own in subjects]:
        across, up = np.vstack(paths).T
        scenery.append(quiet(line(across, up, GREY, width=1, opacity=0.6)))
    dots = samples.traces(points, sizes=(6, 6), showlegend=bool(test.trend) and len(set(samples.labels)) > 1)
    return figure(safe(title, 48), scenery + dots, x, unit, height=_HEIGHT)


def _box(place: int, values: Array, colour: str) -> Trace:
    look = {
        "width": 0.7,
        "boxpoints": False,
        "line": {"color": colour, "width": 1},
        "fillcolor": "rgba(138,148,160,0.08)",
    }
    return {"type": "box", "x0": place, "y": values, "hoverinfo": "skip", "showlegend": False, **look}


def _slope(table: pd.DataFrame, colour: str) -> Trace:
    trend = table["trend"] - table["trend"].mean()
    slope = trend @ table["value"] / (trend @ trend or 1)
    ends = np.array([trend.min(), trend.max()])
    return quiet(line(ends + table["trend"].mean(), table["value"].mean() + slope * ends, colour, width=1.5))


def top_genes(logs: Array, samples: Samples, names: list[str], *, significant: bool) -> Figure:
    """A heat map of samples × genes, clustered both ways. A missing value is drawn as the gene's mean."""
    rows = np.argsort(samples.labels, kind="stable")[:: -(-len(logs) // _MOST_CLUSTERED)]
    title = f"The top {counted(len(names), 'gene')}{'' if significant else ' (none is significant)'}, clustered"
    title += f" in {len(rows):,} of the {len(logs):,} samples" * (len(rows) < len(logs))
    shown = pd.DataFrame(logs[rows])
    return expression_heatmap(
        title, shown.fillna(shown.mean()).fillna(0).to_numpy(), samples.take(rows), names, cluster=True
    )


def overlap(hits: pd.DataFrame) -> Figure:
    """An UpSet plot of genes × contrasts: a bar for each combination, over dots that show its contrasts."""
    counts = hits[hits.any(axis=1)].value_counts().head(_MOST_COMBINATIONS)
    members, places = counts.index.to_frame().to_numpy(bool), np.arange(len(counts))
    hover = [
        f"{counted(n, 'gene')} in only:<br>" + "<br>".join(map(safe, hits.columns[own]))
        for n, own in zip(counts, members, strict=True)
    ]
    bars = {"type": "bar", "x": places, "y": counts.to_numpy(), "marker": {"color": BLUE}, "width": 0.6}
    bars |= {
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": hover,
        "hoverinfo": "text",
    }
    across, down = np.indices(members.shape).reshape(2, -1)
    marker = {"size": 11, "color": np.where(members.ravel(), BLUE, "rgba(138,148,160,0.2)").tolist()}
    dots = quiet(line(across, down, GREY, mode="markers", yaxis="y2", marker=marker))
    names, share = [f"{title} ({total:,})" for title, total in hits.sum().items()], 0.07 * hits.shape[1]
    return figure(
        "Genes by the contrasts in which they are significant",
        [bars, dots],
        axis(visible=False, anchor="y2"),
        axis("Genes", domain=[share + 0.04, 0.97]),
        height=_HEIGHT,
        yaxis2=named_axis("", names, most=70, domain=[0, share], range=[len(names) - 0.5, -0.5]),
    )


def _set_bars(title: str, terms: pd.DataFrame, x: str, bars: list[Trace], height: int) -> Figure:
    look = {
        "type": "bar",
        "orientation": "h",
        "width": 0.7,
        "hoverinfo": "text",
        "unselected": {"marker": {"opacity": 1}},
    }
    names = [safe(name, 38) for name in terms["term"]]
    y = axis(tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5], tickfont={"size": 11})
    return figure(title, [look | own for own in bars], x, y, height=height, barmode="overlay", showlegend=False)


def moving_sets(sets: pd.DataFrame, palette: Palette) -> Figure:
    """A bar for each row of a rotation test, by id, that also says whether it is `significant`."""
    ways = sets["direction"].map({way: name for way, (name, _) in _WAYS.items()})
    groups = sets.get("stands_out", ways).where(sets["significant"], "Not significant")
    colours = {} if "stands_out" in sets else {"Higher": RED, "Lower": BLUE}
    hover = (
        sets["term"].map(safe) + "<br>" + ways + (" in " + sets["stands_out"].map(safe) if "stands_out" in sets else "")
    )
    hover += [f", {row.genes:,} genes<br>Effect {row.effect:.2f}, FDR {row.fdr:.2g}" for row in sets.itertuples()]
    bars = [
        {
            "x": sets["effect"].to_numpy()[rows],
            "y": rows,
            "marker": {"color": colours.get(name, palette.colour(name))},
            "hovertext": hover.iloc[rows].tolist(),
            "customdata": sets.index[rows].tolist(),
        }
        for name, rows in groups.groupby(groups).indices.items()
    ]
    title = "The sets that move most" if sets["significant"].any() else "The sets nearest to significance"
    chart = _set_bars(title, sets, "Effect (SDs from other genes)", bars, _HEIGHT)
    if "stands_out" in sets:  # a legend would not fit, so each class is named across the axis from its bar
        sides = np.where(sets["effect"] > 0, "middle left", "middle right").tolist()
        names = [f" {safe(name, 12)} " for name in sets["stands_out"]]
        marks = line(np.zeros(len(sets)), np.arange(len(sets)), GREY, mode="text", text=names, textposition=sides)
        chart["data"] += figure("", [quiet(marks) | {"textfont": {"size": 10}}])["data"]
        chart["layout"]["xaxis"]["range"] = [own * 1.05 * sets["effect"].abs().max() for own in (-1, 1)]
    return chart


def barcode(title: str, scores: Array, members: Array, names: list[str], change: str) -> Figure:
    """A tick for each of a set's `members` among all genes in order of their scores, under the ticks' density."""
    shares = 100 * (pd.Series(scores).rank().to_numpy()[members] - 0.5) / np.isfinite(scores).sum()
    grid = np.linspace(0, 100, _BARCODE_POINTS)
    window = np.clip(1 - np.abs(grid[:, None] - np.r_[shares[np.isfinite(shares)], grid]) / 22.5, 0, None) ** 3
    density = window[:, :-_BARCODE_POINTS].mean(axis=1) / window[:, -_BARCODE_POINTS:].mean(axis=1)
    colours = np.where(scores[members] > 0, RED, BLUE).tolist()
    marker = {"symbol": "line-ns-open", "size": 34, "color": colours, "line": {"width": 1}}
    ticks = line(shares, 0 * shares, GREY, mode="markers", marker=marker, yaxis="y2", text=list(map(safe, names)))
    traces = [
        quiet(line([0, 100], [1, 1], GREY, width=1, dash="dot")),
        quiet(line(grid, density, GREEN)),
        ticks | {"hovertemplate": "%{text}<extra></extra>"},
    ]
    where = f" in {safe(change, 24)}" * bool(change)
    x = axis(f"All genes, in order of their change{where}", range=[-1, 101], anchor="y2", showgrid=False)
    x |= {"tickvals": [8, 92], "ticktext": ["Most down", "Most up"]}
    y = axis("Enrichment", domain=[0.27, 1], rangemode="tozero")
    return figure(safe(title, 52), traces, x, y, height=_HEIGHT - 50, yaxis2={"domain": [0, 0.22], "visible": False})


def enriched_terms(terms: pd.DataFrame, direction: str) -> Figure:
    """A bar for each row of a table of Fisher's tests."""
    hover = [
        f"{safe(row.term)}<br>{row.chosen} of its {row.measured} measured genes, {row.fold_enrichment:.1f} times "
        f"as many as expected<br>FDR {row.fdr:.2g}"
        for row in terms.itertuples()
    ]
    name, colour = _WAYS[direction]
    bars = {"x": _heights(terms["fdr"]), "y": np.arange(len(terms)), "marker": {"color": colour}, "hovertext": hover}
    return _set_bars(f"Enriched in the {name.lower()} genes", terms, "−log10 FDR", [bars], 100 + 18 * len(terms))
