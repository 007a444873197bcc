"""Charts with a mark for each sample, and ways to place the marks that are learned from training samples alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.linalg import orthogonal_procrustes

from ..steps.pca import principal_coordinates
from ..types import Array
from .base import (
    DIVERGING,
    GREY,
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
)

_MOST_EMBEDDED = 500


@dataclass(frozen=True)
class Samples:
    """The names and classes of the samples in a chart. Where some are `held_out`, the others are drawn faintly."""

    names: Array
    labels: Array
    palette: Palette
    held_out: Array | None = None

    def take(self, rows: Array) -> "Samples":
        return Samples(self.names[rows], self.labels[rows], self.palette)

    def hover(self) -> Array:
        roles = [""] * len(self.names) if self.held_out is None else np.where(self.held_out, ", held out", ", training")
        return np.array([f"{safe(n)}<br>{safe(c)}{r}" for n, c, r in zip(self.names, self.labels, roles, strict=True)])

    def traces(self, points: Array, *, sizes: tuple[int, int] = (10, 6), **more: Any) -> list[Trace]:
        """For each class, a trace of its points, with a faint one beneath it for its training samples."""
        hover, traces = self.hover(), []
        bold = np.ones(len(points), bool) if self.held_out is None else self.held_out
        for faint in (True, False):
            for label in np.unique(self.labels):
                rows = (self.labels == label) & (bold != faint)
                if not rows.any():
                    continue
                marker = {"color": self.palette.colour(label), "size": sizes[faint], "opacity": 0.3 if faint else 0.9}
                marker |= {"symbol": self.palette.symbol(label)} if points.shape[1] == 2 else {}
                listed = not faint or not bold[self.labels == label].any()
                legend = {"name": safe(label), "legendgroup": safe(label), "showlegend": listed}
                place = dict(zip("xyz", points[rows].T.astype(np.float32), strict=False))
                text = {"hovertext": hover[rows].tolist(), "hoverinfo": "text"}
                traces.append({"type": "scatter", "mode": "markers", "marker": marker} | legend | place | text | more)
        return traces


def scatter(title: str, points: Array, samples: Samples, x: str, y: str) -> Figure:
    return figure(title, samples.traces(points[:, :2]), x, y)


def three_genes(title: str, points: Array, samples: Samples, genes: Sequence[str]) -> Figure:
    grid = {"showticklabels": False, "gridcolor": GREY, "nticks": 4, "zeroline": False}
    scene = {
        f"{name}axis": {"title": {"text": safe(gene, 12), "font": {"size": 11}}, **grid}
        for name, gene in zip("xyz", genes, strict=True)
    }
    traces = samples.traces(points, sizes=(6, 3), type="scatter3d")
    return figure(
        title,
        traces,
        scene=scene | {"aspectmode": "cube", "camera": {"eye": {"x": 1.5, "y": 1.5, "z": 0.9}, "center": {"z": -0.25}}},
    )


def radviz_chart(title: str, points: Array, samples: Samples, genes: Sequence[str]) -> Figure:
    """Many genes pull every sample to the middle, so that is enlarged to fill the circle."""
    zoom = max(int(0.95 / max(np.hypot(*points.T).max(), 0.1)), 1)
    title += f" (centre enlarged {zoom}×)" * (zoom > 1)
    anchors, turn = _radviz_anchors(len(genes)), np.linspace(0, 2 * np.pi, 90)
    x, y = anchors.T
    across, up = (np.digitize(anchors, [-0.3, 0.3])).T
    sides = [
        f"{('bottom', 'middle', 'top')[y]} {('left', 'center', 'right')[x]}" for x, y in zip(across, up, strict=True)
    ]
    names = labels(1.03 * x, 1.03 * y, (safe(gene, 10) for gene in genes), size=10, textposition=sides)
    posts = line(x, y, GREY, mode="markers", text=list(map(safe, genes)), hovertemplate="%{text}<extra></extra>")
    frame = [quiet(line(np.cos(turn), np.sin(turn), GREY, width=1)), posts, names]
    hidden = axis(visible=False, range=[-1.25, 1.25])
    return figure(title, frame + samples.traces(zoom * points), hidden, hidden | {"scaleanchor": "x"}, height=310)


def distributions(quantiles: Array, samples: Samples, *, log_axis: bool) -> Figure:
    """Each sample's median, in a band of its quartiles and a fainter one from the 5th to the 95th percentile."""
    order = np.argsort(samples.labels, kind="stable")
    places = np.argsort(order) + 1
    if log_axis:
        quantiles = np.maximum(quantiles, np.quantile(quantiles[quantiles > 0], 0.01))
    bands = [
        line(
            np.r_[places[order], places[order][::-1]],
            np.r_[quantiles[order, low], quantiles[order, -1 - low][::-1]],
            GREY,
            name,
            width=0,
            fill="toself",
            fillcolor=f"rgba(138,148,160,{0.15 + 0.15 * low})",
            hoverinfo="skip",
            hovertemplate=None,
        )
        for low, name in enumerate(("5th to 95th percentile", "Quartiles"))
    ]
    medians = samples.traces(np.column_stack([places, quantiles[:, 2]]), sizes=(6, 6), showlegend=False)
    y = axis("Value as read", **({"type": "log", "dtick": "D2", "minorloglabels": "complete"} if log_axis else {}))
    return figure("Each sample's median and spread", bands + medians, "Samples, by class", y)


def sample_heatmap(
    title: str, z: Array, samples: Samples, rows: Sequence[str], *, order: Array, y: str, height: int = 330, **look: Any
) -> Figure:
    """Rows × samples, with the samples in `order` under a strip that shows their classes."""
    hover = samples.hover()[order]
    text = [
        [f"{name}<br>{safe(row)}: {v:.3g}" for name, v in zip(hover, values[order], strict=True)]
        for row, values in zip(rows, z, strict=True)
    ]
    strip = samples.traces(np.column_stack([np.argsort(order), np.zeros(len(order))]), sizes=(8, 5), yaxis="y2")
    side = named_axis(y, rows, most=22, autorange="reversed", domain=[0, 1 - 20 / (height - 90)])
    if len(rows) * 11 > height - 90:
        side |= {"tickvals": [], "ticktext": []}
    x = axis("Samples", showticklabels=False, showgrid=False, range=[-0.5, len(order) - 0.5])
    top = axis(visible=False, domain=[1 - 18 / (height - 90), 1], fixedrange=True)
    return figure(title, [heatmap(z[:, order], text, **look), *strip], x, side, height=height, yaxis2=top)


def expression_heatmap(title: str, values: Array, samples: Samples, genes: Sequence[str], *, cluster: bool) -> Figure:
    """Samples × genes, with each gene standardised; clustered both ways, or with the samples by class."""
    z = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)
    order = cluster_order(z) if cluster else np.argsort(samples.labels, kind="stable")
    rows = cluster_order(z.T) if cluster else np.arange(len(genes))
    look = {"colorscale": DIVERGING, "zmin": -2.5, "zmax": 2.5, **colour_bar("SDs from the gene's mean")}
    height = 330 if cluster and len(genes) > 40 else max(330, 100 + 12 * len(genes))
    return sample_heatmap(
        title, z.T[rows], samples, np.array(genes)[rows].tolist(), order=order, y="Genes", height=height, **look
    )


def cluster_order(rows: Array) -> Array:
    """The order of the leaves of an average-linkage tree."""
    return leaves_list(linkage(rows, "average")) if len(rows) > 1 else np.zeros(len(rows), int)


def locally_linear(train: Array, test: Array) -> tuple[Array, Array]:
    """Locally linear embedding in the plane, with all other samples as neighbours, as in the paper.

    Its time grows with the cube of the samples, so a large study is placed by an embedding of some evenly spaced ones.
    """
    if len(train) > _MOST_EMBEDDED:
        placed = locally_linear(train[:: -(-len(train) // _MOST_EMBEDDED)], np.vstack([train, test]))[1]
        return placed[: len(train)], placed[len(train) :]
    train, test, _ = principal_coordinates(train, test)
    if len(train) < 4:
        return train[:, :2], test[:, :2]
    from sklearn.manifold import LocallyLinearEmbedding  # slow to import, and only this needs it

    embedding = LocallyLinearEmbedding(n_neighbors=min(len(train) - 1, 100), eigen_solver="dense").fit(train)
    return embedding.embedding_, embedding.transform(test)


def turned_to_match(points: Array, target: Array) -> Array:
    """`points`, rotated or mirrored to lie most like `target`. An embedding's own orientation is arbitrary."""
    return points @ orthogonal_procrustes(points - points.mean(axis=0), target - target.mean(axis=0))[0]


def _radviz_anchors(genes: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, genes, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def radviz(train: Array, test: Array) -> tuple[Array, Array]:
    """Each gene pulls a sample towards its anchor on the unit circle, by its value within the training range."""
    least, span = train.min(axis=0), np.maximum(np.ptp(train, axis=0), 1e-12)
    pulls = np.clip((np.vstack([train, test]) - least) / span, 1e-9, 1)
    points = pulls / pulls.sum(axis=1, keepdims=True) @ _radviz_anchors(train.shape[1])
    return points[: len(train)], points[len(train) :]
