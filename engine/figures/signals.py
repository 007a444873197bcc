"""Charts of signals along the genes, their spectra, and the models trained on them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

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
    line,
    named_axis,
    quiet,
    safe,
    short_names,
)
from .lessons import HEIGHT, class_names, through

_SPECTRUM_AXES = "Frequency (cycles a gene)", "Power (dB)"
_GENE_AXIS = "Gene, in the order used"
_MOST_POINTS = 1500
_GENES_IN_VIEW = 100
_INPUTS_DRAWN = 12
_LINES_DRAWN = 40  # into each layer of the network


def _segments(starts: Array, ends: Array, colour: str, **more: Any) -> Trace:
    """Straight lines in one trace, with a gap after each."""
    return quiet(
        through(np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2), colour, **more)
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
        ties.append(quiet(through(frames[own], colour, mode="markers", marker={"size": 4, "opacity": 0.7})))
        look = {"symbol": "diamond", "size": 12 if len(codewords) < 40 else 7, "line": {"width": 1, "color": "white"}}
        hover = f"A codeword of {safe(label)}<extra></extra>"
        marks.append(through(codewords[owners == label], colour, mode="markers", marker=look, hovertemplate=hover))
    if len(classes) > 1:
        centres = np.array([codewords[owners == label].mean(axis=0) for label in classes])
        marks.append(class_names(centres, classes, frames))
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


def splitting(distortions: Mapping[str, Sequence[float]], palette: Palette) -> Figure:
    traces = [
        line(range(len(values)), values, palette.colour(label), label, mode="lines+markers", showlegend=False)
        for label, values in distortions.items()
    ]
    sizes = named_axis("Codebook size", [2**n for n in range(max(map(len, distortions.values())))])
    return figure("Training distortion as LBG splits", traces, sizes, "Mean distortion", height=HEIGHT)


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
            through(points, GREY, mode="markers", marker=look, text=hover, hovertemplate="%{text}<extra></extra>")
        )
    look = {
        "size": 7 + 16 * np.sqrt(outputs),
        "color": [palette.colour(label) for label in model.classes_],
        "opacity": 1,
    }
    words = [f"{safe(name)} {p:.0%}" for name, p in zip(short_names(model.classes_, 12), outputs, strict=True)]
    traces.append(
        quiet(through(third, GREY, mode="markers+text", marker=look, text=words, textposition="middle right"))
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
