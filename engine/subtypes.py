"""Groups of samples found without labels, and a test of whether the data hold any groups at all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import squareform
from scipy.special import softmax

from .core.scale import SMALL_PANEL
from .errors import InputError, check_choice
from .estimator import check_count, class_means
from .steps.pca import Decomposition
from .steps.preprocess import Preprocessor, log_offset
from .types import Array, Progress, no_progress

Clustering = Literal["consensus", "fuzzy", "mixture", "lbg"]
DEFAULT_GENES, MOST_TESTED, NULLS = 2000, 8, 99
LEVEL = 0.02  # stricter than usual, since real clouds are not quite normal
FEWEST_SAMPLES, MOST_GROUPS, MOST_GENES = 6, 20, 10_000
_GENE_SHARES, _COMPONENTS = (0.1, 0.25, 0.5, 1), (5, 10, 20, 40)
_NEIGHBOUR = 7
_NEARLY = 0.7  # five clear groups also make two clear ones, and either may have the wider gap
_STARTS, _KEPT = 8, 3
_MOST_CLUSTERED, _MOST_TESTED_SAMPLES = 800, 300


class Views(NamedTuple):
    """The samples as seen through several numbers of genes and of principal components. No one choice suits all data.

    Attributes:
        genes: the input columns that are used, the most variable first.
        values: samples × those genes, as centred logs.
        components, shares: the samples on the leading components of all those genes, and each one's share of variance.
        rows: the samples that are clustered, which are all unless there are very many.
        directions: views × rows × components, each row of unit length.
        spectra: views × rows × eigenvectors of the graph of near neighbours, in which groups need not be round.
    """

    genes: Array
    values: Array
    components: Array
    shares: Array
    rows: Array
    directions: Array
    spectra: Array


@dataclass(frozen=True, eq=False)
class Subtypes:
    """Groups of samples, numbered from 0 for the largest.

    Attributes:
        labels: each sample's group.
        stability: the share of runs in which a sample was with a member of its group, on average.
        consensus: the share of runs in which each two samples were together, for the samples of `order`.
        order: the clustered samples, with those that go together side by side.
        tests: by number of groups, how well they stand apart, if that number was left to the data.
    """

    labels: Array
    stability: Array
    consensus: Array
    order: Array
    tests: pd.DataFrame | None = None

    @property
    def groups(self) -> int:
        return int(self.labels.max()) + 1


def find_subtypes(
    X: ArrayLike,
    groups: int | None = None,
    *,
    genes: int = DEFAULT_GENES,
    clustering: Clustering = "consensus",
    scale: str = "auto",
) -> Subtypes:
    """Cluster samples × genes, as they were read, on the most variable `genes`.

    Without a number of `groups`, the data decide, and give one group where there is no evidence of more.
    """
    check_count("genes", genes, least=2)
    views = make_views(*centred_logs(X, scale), genes)
    if groups is not None:
        return cluster(views, groups, clustering)
    tests = gap_tests(views.values)
    return replace(cluster(views, best_count(tests), clustering), tests=tests)


def centred_logs(
    X: ArrayLike, scale: str = "auto", normalise: str = "auto", batches: Array | None = None
) -> tuple[Array, Array]:
    """The usable columns, the most variable first, and their logs less each sample's and each gene's mean.

    With `batches`, a number from 0 for each sample, that is the gene's mean in the batch.
    Samples are not divided by their SDs, which would press the ends of any gradient into two lumps.
    """
    step = Preprocessor(standardise=False, scale=scale, normalise=normalise)
    logs = step.fit_transform(X)
    if len(logs) < FEWEST_SAMPLES:
        raise InputError(f"Finding subtypes needs at least {FEWEST_SAMPLES} samples, and there are {len(logs)}.")
    if step.scale_ == "linear" and not step.log_cpm_:
        logs = np.log2(np.maximum(logs, 0) + log_offset(logs))
    if logs.shape[1] >= SMALL_PANEL:
        logs -= logs.mean(axis=1, keepdims=True)
    logs -= logs.mean(axis=0) if batches is None else class_means(logs, batches)[batches]
    order = np.argsort(-np.einsum("ij,ij->j", logs, logs), kind="stable")[:MOST_GENES]
    return step.genes_[order], logs.take(order, axis=1)


def make_views(columns: Array, logs: Array, genes: int, progress: Progress = no_progress) -> Views:
    """From what `centred_logs` gives."""
    values, rows = logs[:, :genes], _some(len(logs), _MOST_CLUSTERED)
    directions: Array = np.zeros((len(_GENE_SHARES), len(_COMPONENTS), len(rows), max(_COMPONENTS)), np.float32)
    for place, share in enumerate(_GENE_SHARES):
        space = Decomposition(values[rows, : max(round(share * genes), min(genes, 20))].astype(float))
        for view, count in zip(directions[place], _COMPONENTS, strict=True):
            view[:, : min(count, len(space.variance_shares))] = _unit(space.coordinates[:, :count])
    directions, spectra = directions.reshape(-1, *directions.shape[2:]), []
    for place, view in enumerate(directions):
        progress(place / len(directions))
        spectra.append(_spectrum(view))
    components = values @ space.eigengenes[: max(_COMPONENTS)].T
    return Views(columns[:genes], values, components, space.variance_shares, rows, directions, np.array(spectra))


def _some(count: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _unit(points: Array) -> Array:
    return points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-12)


def _spectrum(points: Array) -> Array:
    """The leading eigenvectors of affinities that are scaled by each point's distance from its near neighbours."""
    squares = np.maximum(2 - 2 * points @ points.T, 1e-6)
    reach = np.sqrt(np.sort(squares, axis=1)[:, min(_NEIGHBOUR, len(points) // 3)])
    affinity = np.exp(-np.minimum(3 * squares / reach / reach[:, None], 15))
    np.fill_diagonal(affinity, 0)
    scaling = affinity.sum(axis=1) ** -0.5
    leading = max(len(points) - MOST_GROUPS, 0), len(points) - 1
    return linalg.eigh(affinity * scaling * scaling[:, None], subset_by_index=leading)[1][:, ::-1]


def most_groups(samples: int) -> int:
    return min(samples // 2, MOST_GROUPS)


def cluster(views: Views, groups: int, clustering: Clustering = "consensus") -> Subtypes:
    """Cluster every view, and join the runs by average linkage on how often two samples were together."""
    check_count("groups", groups)
    if groups > (most := most_groups(len(views.values))):
        raise InputError(f"{len(views.values)} samples can be put into at most {most} groups, not {groups}.")
    check_choice("The clustering", clustering, _RUNS)
    runs = _RUNS[clustering](views, groups)
    members = (runs.T[..., None] == np.arange(groups)).reshape(len(views.rows), -1).astype(np.float32)
    consensus = members @ members.T / len(runs)
    tree = linkage(squareform(1 - consensus, checks=False), "average")
    labels = fcluster(tree, groups, "maxclust_monocrit", monocrit=np.arange(len(tree), dtype=float)) - 1
    sizes = np.bincount(labels)
    stability = ((consensus * (labels == labels[:, None])).sum(axis=1) - 1) / np.maximum(sizes[labels] - 1, 1)
    nearest = (_unit(views.components) @ _unit(views.components[views.rows]).T).argmax(axis=1)
    nearest[views.rows] = np.arange(len(views.rows))
    by_size, order = np.argsort(np.argsort(-np.bincount(labels[nearest]), kind="stable")), leaves_list(tree)
    order = order[np.argsort(by_size[labels[order]], kind="stable")]
    return Subtypes(by_size[labels[nearest]], stability[nearest], consensus[np.ix_(order, order)], views.rows[order])


def _consensus_runs(views: Views, groups: int) -> Array:
    runs = []
    for points in (views.directions, _unit(views.spectra[..., :groups])):
        labels, scatter = _lloyd(points, _spread_centres(points, groups))
        runs.append(np.take_along_axis(labels, np.argsort(scatter, axis=1)[:, :_KEPT, None], 1))
    return np.concatenate(runs).reshape(-1, len(views.rows))


def _fuzzy_runs(views: Views, groups: int) -> Array:
    """Fuzzy c-means. In many dimensions its centres run together, so it sees as many components as there are groups."""
    points = _unit(views.directions[len(_COMPONENTS) - 1 :: len(_COMPONENTS), :, :groups])
    centres = _spread_centres(points, groups)
    for _ in range(50):
        closeness = 1 / np.maximum(_distances(points, centres), 1e-6)
        weights = np.square(closeness / closeness.sum(axis=2, keepdims=True))
        centres = weights @ points[:, None] / weights.sum(axis=3, keepdims=True)
    return closeness.argmax(axis=2).reshape(-1, len(views.rows))


def _mixture_runs(views: Views, groups: int) -> Array:
    """A normal mixture by EM, from k-means, with one covariance for all groups, since few samples must estimate it."""
    points = _unit(views.directions[len(_COMPONENTS) - 1 :: len(_COMPONENTS), :, : groups + 2])
    labels = _lloyd(points, _spread_centres(points, groups))[0]
    weights, points = (labels[:, :, None] == np.arange(groups)[:, None]).astype(float), points[:, None].astype(float)
    for _ in range(20):
        sizes = weights.sum(axis=3, keepdims=True) + 1e-9
        means = weights @ points / sizes
        covariance = (points.mT @ points - means.mT @ (sizes * means)) / len(views.rows)
        pulls = means @ np.linalg.inv(covariance + 1e-4 * np.eye(points.shape[-1]))
        weights = softmax(pulls @ points.mT - np.vecdot(pulls, means)[..., None] / 2 + np.log(sizes), axis=2)
    return weights.argmax(axis=2).reshape(-1, len(views.rows))


def _lbg_runs(views: Views, groups: int) -> Array:
    """The LBG codebook, grown by one codeword at a time: that of the worst cell is split towards its worst sample."""
    points, each = views.directions, np.arange(len(views.directions))
    labels = np.zeros((len(points), 1, len(views.rows)), int)
    for size in range(1, groups):
        members = labels[:, :, None] == np.arange(size)[:, None]
        codewords = (members @ points[:, None] / np.maximum(members.sum(axis=3, keepdims=True), 1)).astype(np.float32)
        errors = (_distances(points, codewords) * members)[:, 0]
        cell = errors.sum(axis=2).argmax(axis=1)
        twins = 0.99 * codewords[each, 0, cell] + 0.01 * points[each, errors[each, cell].argmax(axis=1)]
        labels = _lloyd(points, np.concatenate([codewords, twins[:, None, None]], axis=2))[0]
    return labels[:, 0]


_RUNS: dict[str, Callable[[Views, int], Array]] = {
    "consensus": _consensus_runs,
    "fuzzy": _fuzzy_runs,
    "mixture": _mixture_runs,
    "lbg": _lbg_runs,
}


def _distances(points: Array, centres: Array) -> Array:
    """Squared, as views × starts × centres × points."""
    distances = (-2 * centres.reshape(len(points), -1, points.shape[2]) @ points.mT).reshape(*centres.shape[:3], -1)
    distances += np.vecdot(centres, centres)[..., None]
    distances += np.vecdot(points, points)[:, None, None]
    return distances


def _spread_centres(points: Array, groups: int) -> Array:
    """Views × starts × groups × dimensions. Each start draws points that are far from those that it has drawn."""
    random = np.random.default_rng(0)
    centres = np.empty((len(points), _STARTS, groups, points.shape[2]), np.float32)
    gaps = np.full((len(points), _STARTS, points.shape[1]), 4 * np.vecdot(points, points).max(), np.float32)
    for group in range(groups):
        drawn = (np.square(gaps) / random.standard_exponential(gaps.shape, np.float32).clip(1e-9)).argmax(axis=2)
        centres[:, :, group] = np.take_along_axis(points, drawn[..., None], 1)
        gaps = np.minimum(gaps, _distances(points, centres[:, :, group, None])[:, :, 0])
    return centres


def _lloyd(points: Array, centres: Array, passes: int = 12) -> tuple[Array, Array]:
    """k-means from every start of every view at once: the labels, and the sums of squares within groups."""
    for _ in range(passes):
        distances = _distances(points, centres)
        least = distances.min(axis=2, keepdims=True)
        members = (distances == least).astype(np.float32)
        sums = (members.reshape(len(points), -1, points.shape[1]) @ points).reshape(centres.shape)
        centres = sums / np.maximum(members.sum(axis=3, keepdims=True), 1)
    return distances.argmin(axis=2), least.sum(axis=(2, 3))


def gap_tests(values: Array, progress: Progress = no_progress) -> pd.DataFrame:
    """For each number of groups, the `gap`: the log of how much further apart they are than those cut from one cloud.

    The clouds are the data turned at random in the space of the samples. That keeps the covariance of the genes
    exactly, and leaves a normal distribution as it was, so the test is exact for one. `p` allows for trying every
    number, and `needed` is the gap that is significant.
    """
    space = _without_outliers(values[_some(len(values), _MOST_TESTED_SAMPLES)].astype(float))
    scores = space.coordinates[:, :MOST_TESTED]
    noise = np.random.default_rng(0).standard_normal((NULLS, *scores.shape))
    turned = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0] * np.linalg.norm(scores, axis=0)
    clouds = (np.concatenate([scores[None], turned]) / scores[:, 0].std()).astype(np.float32)
    counts = range(2, min(max(len(scores) // 3, 2), MOST_TESTED) + 1)
    gaps = np.empty((len(clouds), len(counts)))
    for place, count in enumerate(counts):
        progress(place / len(counts))
        gaps[:, place] = np.log(_separation(np.ascontiguousarray(clouds[..., :count]), count))
    gaps -= gaps.mean(axis=0)
    sds, usual = np.maximum(gaps.std(axis=0), 1e-9), gaps[1:].mean(axis=0)
    highest = (gaps / sds).max(axis=1)
    p, needed = (highest[:, None] >= gaps[0] / sds).mean(axis=0), np.quantile(highest[1:], 1 - LEVEL, method="higher")
    return pd.DataFrame(
        {"gap": gaps[0] - usual, "needed": needed * sds - usual, "p": p}, pd.Index(counts, name="groups")
    )


def _separation(clouds: Array, groups: int) -> Array:
    """In each cloud, how far apart the two nearest groups of k-means are, in their SDs along the line between them.

    The sum of squares within groups would be the usual measure, but it rewards cutting a large group in two.
    """
    labels, scatter = _lloyd(clouds, _spread_centres(clouds, groups), 5)
    members = labels[np.arange(len(clouds)), scatter.argmin(axis=1), None] == np.arange(groups)[:, None]
    sizes = members.sum(axis=2)[..., None]
    centres = members @ clouds / np.maximum(sizes, 1)
    residuals = (clouds - members.mT @ centres)[:, None]
    squares = (members[..., None] * residuals).mT @ residuals
    covariances = (squares + 2 * squares.sum(axis=1, keepdims=True) / clouds.shape[1]) / (sizes[..., None] + 1)
    lines = centres[:, :, None] - centres[:, None]
    spreads = np.sqrt(np.maximum(np.vecdot(lines @ covariances, lines), 1e-12))
    return (np.vecdot(lines, lines) / (spreads + spreads.mT))[:, *np.triu_indices(groups, 1)].min(axis=1).clip(1e-3)


def _without_outliers(values: Array) -> Decomposition:
    """The components, without samples that make up one nearly by themselves. A few odd arrays are not a subtype."""
    for _ in range(5):
        space = Decomposition(values - values.mean(axis=0))
        leading = np.square(space.coordinates[:, : min(MOST_TESTED, len(values) // 6)])
        is_usual = (leading < np.clip(16 / len(values), 0.15, 0.6) * leading.sum(axis=0)).all(axis=1)
        if is_usual.all():
            break
        values = values[is_usual]
    return space


def best_count(tests: pd.DataFrame) -> int:
    """The most groups that are significant and have nearly the widest gap; 1 if no number is significant."""
    gaps = tests["gap"][tests["p"] <= LEVEL]
    return int(gaps.index[gaps >= _NEARLY * gaps.max()].max()) if len(gaps) else 1
