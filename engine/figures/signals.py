"""Charts of signals along the genes, their spectra, and the models trained on them."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from ..evaluation.stages import Path, Stages
from ..spectral.classifier import FREQUENCIES
from ..types import Array
from .base import BLUE, GREY, ORANGE, Figure, Palette, Trace, axis, figure, line, named_axis, quiet, safe, short_names

SPECTRUM_AXES = "Frequency (cycles a gene)", "Power (dB)"
_MOST_POINTS = 1500


def _along_genes(signal: Array, colour: str, name: str | None = None, width: float = 1.5) -> Trace:
    """A long signal is drawn by the lowest and highest value of each stretch, which looks the same."""
    places = np.arange(len(signal))
    if len(signal) > _MOST_POINTS:
        step = -(-2 * len(signal) // _MOST_POINTS)
        stretches = np.pad(signal, (0, -len(signal) % step), "edge").reshape(-1, step)
        extremes = np.sort([stretches.argmin(axis=1), stretches.argmax(axis=1)], axis=0)
        places = (extremes + places[::step]).T.ravel()
    return line(places + 1, signal[places], colour, name, width=width)


def codewords(label: str, spectra: Array, colour: str) -> Figure:
    """All the codewords go in one trace, with a gap after each."""
    gapped = np.pad(spectra, ((0, 0), (0, 1)), constant_values=np.nan)
    x = np.tile(np.append(FREQUENCIES, np.nan), len(spectra))
    trace = line(x, gapped.ravel(), colour, width=1.2, opacity=max(len(spectra) ** -0.25, 0.35))
    return figure(f"Codewords of {safe(label, 60)}", [trace], *SPECTRUM_AXES, height=290)


def splitting(distortions: Mapping[str, Sequence[float]], palette: Palette) -> Figure:
    traces = [
        line(range(len(values)), values, palette.colour(label), label, mode="lines+markers")
        for label, values in distortions.items()
    ]
    sizes = named_axis("Codebook size", [2**n for n in range(max(map(len, distortions.values())))])
    return figure("Training distortion as LBG splits", traces, sizes, "Mean distortion", height=290)


def frame_spectrum(periodogram: Array, envelope: Array) -> Figure:
    traces = [
        line(FREQUENCIES, periodogram, GREY, "Spectrum", width=1),
        line(FREQUENCIES, envelope, BLUE, "LPC envelope"),
    ]
    return figure("One frame's spectrum", traces, *SPECTRUM_AXES, height=290)


def pole_plot(poles: Array) -> Figure:
    turn = np.linspace(0, 2 * np.pi, 90)
    traces = [
        line(np.cos(turn), np.sin(turn), GREY, "Unit circle", width=1),
        line(poles.real, poles.imag, BLUE, "Poles", mode="markers", marker={"symbol": "x", "size": 8, "color": BLUE}),
    ]
    return figure(
        "Poles near the circle make peaks", traces, "Real part", axis("Imaginary part", scaleanchor="x"), height=290
    )


def approximation(name: str, signal: Array, smooth: Array) -> Figure:
    traces = [_along_genes(signal, GREY, "Sample", 0.7), _along_genes(smooth, BLUE, "Approximation")]
    return figure(f"Sample {safe(name, 20)}, smoothed", traces, "Gene, in the order used", "Value")


def training_curve(losses: Sequence[float]) -> Figure:
    curve = line(np.arange(1, len(losses) + 1), losses, ORANGE, mode="lines+markers" if len(losses) < 30 else "lines")
    return figure("Training", [curve], "Epoch", axis("Cross-entropy", rangemode="tozero"), height=200)


def decomposition(approximations: Array) -> Figure:
    """The signal, each level's detail, and the last approximation, stacked. The rows after the first add up to it."""
    parts = [approximations[0], *(-np.diff(approximations, axis=0)), approximations[-1]]
    names = ["Sample", *(f"Detail {level}" for level in range(1, len(approximations))), "Approximation"]
    colours = [GREY, *[ORANGE] * (len(parts) - 2), BLUE]
    traces = [
        quiet(
            _along_genes(
                (part - (part.max() + part.min()) / 2) / max(np.ptp(part), 1e-12) * -0.9 + row, colour, width=1
            )
        )
        for row, (part, colour) in enumerate(zip(parts, colours, strict=True))
    ]
    y = named_axis("", names, autorange="reversed")
    title = "The sample is the sum of the rows below it, each drawn at its own scale"
    return figure(title, traces, "Gene, in the order used", y, height=max(290, 70 + 42 * len(parts)))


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
