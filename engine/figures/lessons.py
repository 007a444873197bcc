"""Pictures of the three classifier papers at work: first what they share, then those of each paper in turn."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..evaluation.stages import Path, Stages
from ..spectral.classifier import FREQUENCIES
from ..types import Array
from ..wavelet.network import RpropNetwork
from ..wording import counted
from .base import (
    BLUE,
    DIVERGING,
    GREEN,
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
_SPECTRUM_AXES = "Frequency (cycles a gene)", "Power (dB)"
_GENE_AXIS = "Gene, in the order used"
_MOST_POINTS = 1500
_GENES_IN_VIEW = 100
_INPUTS_DRAWN = 12
_LINES_DRAWN = 40  # into each layer of the network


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


def _through(points: Array, colour: str, name: str | None = None, **more: Any) -> Trace:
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


def _class_names(centres: Array, classes: Array, points: Array) -> Trace:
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


def _segments(starts: Array, ends: Array, colour: str, **more: Any) -> Trace:
    """Straight lines in one trace, with a gap after each."""
    return quiet(
        _through(np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2), colour, **more)
    )


def _along_genes(signal: Array, colour: str, name: str | None = None, width: float = 1.5, start: int = 0) -> Trace:
    """A long signal is drawn by the lowest and highest value of each stretch, which looks the same."""
    places = np.arange(len(signal))
    if len(signal) > _MOST_POINTS:
        step = -(-2 * len(signal) // _MOST_POINTS)
        stretches = np.pad(signal, (0, -len(signal) % step), "edge").reshape(-1, step)
        extremes = np.sort([stretches.argmin(axis=1), stretches.argmax(axis=1)], axis=0)
        places = (extremes + places[::step]).T.ravel()
    return line(start + places + 1, signal[places], colour, name, width=width)


# The Kalman filter


def filter_curves(title: str, table: pd.DataFrame, x: Mapping[str, object], y: str) -> Figure:
    """A column of `table` for each filter."""
    traces = [line(table.index, table[name], FILTER_COLOURS[name], name, mode="lines+markers") for name in table]
    return figure(title, traces, x, y, height=HEIGHT)


def covariance_plane(
    title: str, marks: Sequence[Trace], measured: Array, tuned: Array, eigengenes: Sequence[int]
) -> Figure:
    """Marks on two eigengenes, under the ellipses of a covariance before and after its allowance is added."""
    outlines = [
        quiet(_through(ellipse(covariance), GREY, name, dash=dash))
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


# Spectral VQ


def framed(name: str, signal: Array, start: int, end: int) -> Figure:
    """A sample, with the genes of one frame picked out."""
    frame = line(np.arange(start, end) + 1, signal[start:end], ORANGE, "The frame")
    band = {"type": "rect", "x0": start + 0.5, "x1": end + 0.5, "yref": "paper", "y0": 0, "y1": 1}
    shading = band | {"fillcolor": ORANGE, "opacity": 0.15, "line": {"width": 0}}
    traces = [_along_genes(signal, GREY, "Sample", 1), frame]
    return figure(f"Sample {safe(name, 20)} as a signal", traces, _GENE_AXIS, "Value", height=HEIGHT, shapes=[shading])


def predicted_frame(values: Array, predicted: Array, *, has_pulse: bool) -> Figure:
    """A pulse runs off the top, since it would dwarf the genes."""
    places = np.arange(len(values)) + 1 - has_pulse
    traces = [
        line(places, values, ORANGE, "The frame", width=1.5, mode="lines+markers", marker={"size": 4}),
        line(places, predicted, BLUE, "Predicted"),
    ]
    reach = 1.3 * np.abs(values[1:]).max() or 1
    y = axis("Value", **({"range": [-reach, reach]} if has_pulse else {}))
    title = f"The frame, behind a pulse of {values[0]:.3g}" if has_pulse else "The frame and its prediction"
    return figure(title, traces, "Gene in the frame", y, height=HEIGHT)


def pole_plot(poles: Array) -> Figure:
    turn = np.linspace(0, 2 * np.pi, 90)
    traces = [
        quiet(line(np.cos(turn), np.sin(turn), GREY, width=1)),
        line(poles.real, poles.imag, BLUE, mode="markers", marker={"symbol": "x", "size": 9, "color": BLUE}),
    ]
    y = axis("Imaginary part", scaleanchor="x")
    return figure("The frame's poles in the unit circle", traces, "Real part", y, height=HEIGHT)


def frame_spectrum(periodogram: Array, envelope: Array) -> Figure:
    traces = [
        line(FREQUENCIES, periodogram, GREY, "Spectrum", width=1),
        line(FREQUENCIES, envelope, BLUE, "Envelope from the poles"),
    ]
    return figure("The frame's spectrum", traces, *_SPECTRUM_AXES, height=HEIGHT)


def quantised(
    title: str, frames: Array, codewords: Array, cells: Array, owners: Array, palette: Palette, *more: Trace
) -> Figure:
    """Frames in a plane, each tied to the codeword of its cell. `owners` has each codeword's class.

    The classes are named on the picture, since a legend of many would leave no room for it.
    """
    ties, marks, classes = [], [], np.unique(owners)
    for label in classes:
        own, colour = owners[cells] == label, palette.colour(label)
        ties.append(_segments(frames[own], codewords[cells[own]], colour, width=0.7, opacity=0.45))
        ties.append(quiet(_through(frames[own], colour, mode="markers", marker={"size": 4, "opacity": 0.7})))
        look = {"symbol": "diamond", "size": 12 if len(codewords) < 40 else 7, "line": {"width": 1, "color": "white"}}
        hover = f"A codeword of {safe(label)}<extra></extra>"
        marks.append(_through(codewords[owners == label], colour, mode="markers", marker=look, hovertemplate=hover))
    if len(classes) > 1:
        centres = np.array([codewords[owners == label].mean(axis=0) for label in classes])
        marks.append(_class_names(centres, classes, frames))
    x, y = (axis(f"Spectra, component {place}", showticklabels=False, showgrid=False) for place in (1, 2))
    return figure(safe(title, 70), [*ties, *marks, *more], x, y, height=HEIGHT)


def class_spectra(spectra: Mapping[str, Array], palette: Palette) -> Figure:
    """The legend stands at the side, where many classes take nothing from the height."""
    traces = [line(FREQUENCIES, spectrum, palette.colour(label), label) for label, spectrum in spectra.items()]
    chart = figure("Each class's mean codeword", traces, *_SPECTRUM_AXES, legend={"font": {"size": 11}})
    return chart | {"layout": chart["layout"] | {"height": max(HEIGHT, 80 + 20 * min(len(traces), 14))}}


def codewords(label: str, spectra: Array, colour: str) -> Figure:
    """All the codewords go in one trace, with a gap after each."""
    gapped = np.pad(spectra, ((0, 0), (0, 1)), constant_values=np.nan)
    x = np.tile(np.append(FREQUENCIES, np.nan), len(spectra))
    trace = line(x, gapped.ravel(), colour, width=1.2, opacity=max(len(spectra) ** -0.25, 0.35))
    return figure(f"Codewords of {safe(label, 30)}", [trace], *_SPECTRUM_AXES, height=HEIGHT)


# Wavelet-ANN


def filter_weights(title: str, weights: pd.DataFrame) -> Figure:
    mode = "lines+markers" if len(weights) < 30 else "lines"
    step = -(-len(weights) // _MOST_POINTS)
    traces = [
        line(weights.index[::step] + 1, weights[name][::step], colour, name, mode=mode)
        for name, colour in zip(weights, (BLUE, ORANGE, GREEN), strict=False)
    ]
    return figure(title, traces, "Gene", axis("Weight", zeroline=True, zerolinecolor=GREY), height=HEIGHT)


def filter_bank(title: str, given: Array, smooth: Array, spread: float) -> Figure:
    """What one level is given, over the approximation and the detail that add up to it. A row is `spread` high."""
    parts = (given - given.mean(), GREY), (smooth - smooth.mean(), BLUE), (given - smooth, ORANGE)
    traces = [quiet(_along_genes(row - part / spread, colour, width=1)) for row, (part, colour) in enumerate(parts)]
    y = named_axis("", ("Input", "Smooth", "Detail"), range=[2.6, -0.8])
    return figure(title, traces, _GENE_AXIS, y, height=HEIGHT + 30)


def approximation(name: str, signal: Array, smooth: Array, coefficients: int) -> Figure:
    """The stretch of a sample with its highest values, short enough that what each coefficient stands for shows."""
    length = min(max(_GENES_IN_VIEW, 20 * len(signal) // coefficients), len(signal))
    sums = np.cumsum(np.r_[0, signal])
    start = int(np.argmax(sums[length:] - sums[:-length]))
    traces = [
        _along_genes(part[start : start + length], colour, label, width, start)
        for part, colour, label, width in ((signal, GREY, f"Sample {name}", 1), (smooth, BLUE, "What is kept", 2))
    ]
    title = f"{len(signal):,} genes become {counted(coefficients, 'coefficient')}"
    x = _GENE_AXIS if length == len(signal) else f"{length:,} of the genes, in the order used"
    return figure(title, traces, x, "Value", height=HEIGHT)


def network(model: RpropNetwork, sample: Array, palette: Palette) -> Figure:
    """One sample passing through a network: the inputs that move it most, every other node, and the strongest lines."""
    inputs, hidden, outputs = model.activity(sample)
    pushes = model.hidden_weights_[:, :-1] * inputs
    drawn = np.sort(np.argsort(-np.abs(pushes).sum(axis=0))[:_INPUTS_DRAWN])
    first, second, third = (
        np.column_stack([np.full(count, layer), (np.arange(count) + 0.5) / count])
        for layer, count in enumerate((len(drawn), len(hidden), len(outputs)))
    )
    traces = []
    for starts, ends, push in (
        (first, second, pushes[:, drawn]),
        (second, third, model.output_weights_[:, :-1] * hidden),
    ):
        is_strong = np.abs(push) >= np.sort(np.abs(push), axis=None)[-_LINES_DRAWN:][0]
        for colour, is_drawn in ((RED, push > 0), (BLUE, push < 0)):
            to, source = np.nonzero(is_strong & is_drawn)
            traces.append(_segments(starts[source], ends[to], colour, width=1, opacity=0.4))
    for points, values, names in (
        (first, inputs[drawn], [f"Coefficient {place + 1}" for place in drawn]),
        (second, hidden, [f"Hidden node {place + 1}" for place in range(len(hidden))]),
    ):
        look = {"size": 10, "color": values, "colorscale": DIVERGING, "cmid": 0, "line": {"width": 1, "color": GREY}}
        hover = [f"{name}: {value:.2f}" for name, value in zip(names, values, strict=True)]
        traces.append(
            _through(points, GREY, mode="markers", marker=look, text=hover, hovertemplate="%{text}<extra></extra>")
        )
    look = {
        "size": 7 + 16 * np.sqrt(outputs),
        "color": [palette.colour(label) for label in model.classes_],
        "opacity": 1,
    }
    words = [f"{safe(name)} {p:.0%}" for name, p in zip(short_names(model.classes_, 12), outputs, strict=True)]
    traces.append(
        quiet(_through(third, GREY, mode="markers+text", marker=look, text=words, textposition="middle right"))
    )
    layers = f"{len(drawn)} of {len(inputs):,} inputs", "Hidden nodes", "Classes"
    x, y = named_axis("", layers, range=[-0.35, 2.9], tickangle=0), axis(visible=False, range=[1, 0])
    return figure("The sample passes through the network", traces, x, y, height=HEIGHT)


def rprop_steps(losses: Sequence[float], weights: Array, undone: Array) -> Figure:
    """One weight at each epoch, with the steps that were undone marked, under the loss."""
    epochs, cross = np.arange(1, len(losses) + 1), {"symbol": "x", "size": 9}
    traces = [
        line(epochs, weights, BLUE, "One weight", mode="lines+markers", marker={"size": 5}),
        line(epochs[undone], weights[undone], RED, "Step undone", mode="markers", marker=cross),
        line(epochs, losses, ORANGE, "Loss E", yaxis="y2"),
    ]
    loss = axis("Loss", domain=[0.68, 1], rangemode="tozero")
    return figure("Training", traces, "Epoch", axis("Weight", domain=[0, 0.6]), height=HEIGHT, yaxis2=loss)


def stage_tree(stages: Stages, columns: Sequence[str]) -> Figure:
    """The tree from left to right. Each branch shows how many of its samples were sent down it."""
    leaves = [path for path in stages.sizes if not any(other[:-1] == path != other for other in stages.sizes)]
    heights = {path: fmean(n for n, leaf in enumerate(leaves) if leaf[: len(path)] == path) for path in stages.sizes}
    edges = [
        point
        for path in stages.sizes
        if path
        for point in (
            (len(path) - 1, heights[path[:-1]]),
            (len(path) - 0.9, heights[path]),
            (len(path), heights[path]),
            (np.nan, np.nan),
        )
    ]
    nodes = line(
        [len(path) for path in heights],
        list(heights.values()),
        BLUE,
        mode="markers+text",
        text=[_branch_text(stages, path) for path in heights],
        textposition="top left",
        marker={"size": 10, "color": BLUE},
        cliponaxis=False,
    )
    accuracies = [stages.stage_accuracy(depth) for depth in range(len(columns))]
    ticks = [
        f"{safe(column, 24)}<br>{'no fork' if np.isnan(accuracy) else f'{accuracy:.0%} right'}"
        for column, accuracy in zip(columns, accuracies, strict=True)
    ]
    x = axis(tickvals=[depth + 0.55 for depth in range(len(columns))], ticktext=ticks, showgrid=False)
    traces = [quiet(line([x for x, _ in edges], [y for _, y in edges], GREY, width=1.5)), quiet(nodes)]
    y = axis(visible=False, range=[len(leaves) - 0.7, -0.8])
    return figure("Each stage, given the true stage before it", traces, x, y, height=max(270, 90 + 30 * len(leaves)))


def _branch_text(stages: Stages, path: Path) -> str:
    if not path:
        return ""
    siblings = [other[-1] for other in stages.sizes if other and other[:-1] == path[:-1]]
    name, fork = safe(short_names(siblings, 30)[siblings.index(path[-1])]), stages.forks.get(path[:-1])
    if fork is None or not (tested := fork.classes[fork.truth] == path[-1]).any():
        return f"{name} ({stages.sizes[path]})"
    return f"{name}: {fork.correct[tested].sum()} of {tested.sum()} right"
