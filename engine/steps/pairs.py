"""Gene pairs: a vote of rules on the order of two genes within a sample, which holds on any scale."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.scale import value_scale
from ..errors import InputError
from ..estimator import Classifier, check_count, class_means
from ..types import Array
from .counts import MIN_READS, total_reads
from .logs import Reads
from .markers import marker_scores

CANDIDATES = 60
"""A class's rules are drawn from this many of the genes that are highest in it, and as many of the lowest."""
MOST_USES = 3
"""The rules of a class that one gene may serve, since its probe may not work on another platform."""
PLATFORM_NOISE = 0.1
"""How far the gap between two genes' ranks is expected to move on another platform."""
FULL_VOTE = 0.3
"""The gap between two ranks at which a rule casts most of its vote."""
_FEWEST_IN_A_STUDY = 3
_ENOUGH_VALUES, _FEWEST_SAMPLES = 5e6, 100
"""A large study learns from an even choice of its samples, since ranking them all would take seconds."""


def even_choice(rows: Array, codes: Array, enough: int) -> Array:
    """Evenly spaced rows, between `enough` and twice as many. A small class keeps at least 30, or all that it has."""
    members = (rows[codes[rows] == code] for code in np.unique(codes[rows]))
    return np.sort(np.concatenate([own[:: max(min(len(rows) // enough, len(own) // 30), 1)] for own in members]))


def sample_ranks(values: Array, columns: Array | slice = slice(None)) -> Array:
    """The rank of some columns' values in their own sample, from 0 to 1. Ties share a rank, and a gap stays a gap."""
    chosen = values[:, columns]
    ranks = np.full(chosen.shape, np.nan, np.float32)
    for own, wanted, row in zip(ranks, chosen, values, strict=True):
        ordered, order = np.sort(row), wanted.argsort()[: np.count_nonzero(~np.isnan(wanted))]
        places = ordered.searchsorted(wanted[order], "left") + ordered.searchsorted(wanted[order], "right")
        own[order] = places / (2 * max(int(ordered.searchsorted(np.inf, "right")), 1))
    return ranks


class GenePairs(Classifier):
    """Rules such as "ESR1 is above FOXC1", each of which votes for a class where it holds and against it where not.

    A good rule has its two genes far apart in the class, and far apart the other way round in the other samples. Where
    the samples have a `batch`, such as their study, a rule counts as being as good as it is in its worst batch.

    Args:
        pairs: the most rules for each class. Two classes share theirs, which vote for the second.

    Attributes:
        higher_, lower_: for each rule, the column that is the higher in its class, and the other.
        weights_: (classes, rules). The weights of a class's rules add up to 1.
    """

    uses_roles = ("batch", "gene")
    _dtype = np.float32
    _allows_missing = True

    def __init__(self, pairs: int = 150, *, scale: str = "auto") -> None:
        self.pairs = pairs
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike, *, batch: ArrayLike | None = None, gene: Array | None = None) -> Self:
        check_count("pairs", self.pairs)
        values, codes = self._check_labelled(X, y)
        studies = np.zeros(len(codes), int) if batch is None else np.unique(batch, return_inverse=True)[1]
        enough = max(int(_ENOUGH_VALUES // values.shape[1]), _FEWEST_SAMPLES)
        some = even_choice(np.arange(len(codes)), codes + len(self.classes_) * studies, enough)
        values, codes, studies = values[some], codes[some], studies[some]
        usable, scale = np.isnan(values).mean(axis=0) <= 0.5, value_scale(values, self.scale)
        if scale == "counts":
            usable &= well_read(values, codes)
        elif written := Reads.of(values, scale):
            usable &= well_read(written.counts(values), codes)
        if len(genes := np.flatnonzero(usable if gene is None else usable & (gene >= 0))) < 2:
            raise InputError(f"Gene pairs need at least two measured genes, and there is {len(genes)} feature(s).")
        ranks = sample_ranks(values, genes)
        if (gaps := np.isnan(ranks)).any():
            ranks = np.where(gaps, np.nanmean(ranks, axis=0), ranks)
        scores, classes = _marker_scores(ranks, codes, studies), np.arange(len(self.classes_))
        rules, weights = [], []
        for code in classes[len(classes) == 2 :]:
            order, count = np.argsort(-scores[code], kind="stable"), min(CANDIDATES, len(genes) // 2)
            higher, lower = order[:count], order[-count:]
            margins = _margins(ranks[:, higher], ranks[:, lower], codes == code, studies)
            rows, columns = _best_rules(margins, self.pairs)
            strengths = np.square(np.maximum(margins[rows, columns], 1e-6))
            rules.append(genes[[higher[rows], lower[columns]]])
            weights.append(np.outer(classes == code, strengths / strengths.sum()))
        (self.higher_, self.lower_), self.weights_ = np.hstack(rules), np.hstack(weights)
        return self

    def votes(self, X: Array) -> Array:
        """(samples, rules): from −1 where a rule is clearly broken to 1 where it holds; NaN without its genes."""
        higher, lower = np.hsplit(sample_ranks(X, np.r_[self.higher_, self.lower_]), 2)
        return np.tanh((higher - lower) / FULL_VOTE)

    def _scores(self, X: Array, **_: Array) -> Array:
        votes = self.votes(X)
        scores = np.nan_to_num(votes) @ self.weights_.T / np.maximum(~np.isnan(votes) @ self.weights_.T, 1e-12)
        return scores[:, 1:] * [-1, 1] if len(self.classes_) == 2 else scores


def well_read(counts: Array, codes: Array) -> Array:
    """Whether each gene has enough reads in some class, at the depth of the shallowest. The others show the depth."""
    sizes = total_reads(counts)
    shallow = min(np.median(sizes[codes == code]) for code in np.unique(codes))
    reads = class_means(np.nan_to_num(counts) * (shallow / sizes).astype(counts.dtype)[:, None], codes).max(axis=0)
    return reads >= min(MIN_READS, np.sort(reads)[-2 * CANDIDATES :][0])


def _marker_scores(ranks: Array, codes: Array, studies: Array) -> Array:
    """With what sets each study apart from the others taken out, beyond its mix of classes."""
    if studies.any():
        ranks = ranks - class_means(ranks - class_means(ranks, codes)[codes], studies)[studies]
    return marker_scores(ranks, codes)


def _margins(higher: Array, lower: Array, in_class: Array, studies: Array) -> Array:
    """For each two genes, the lesser of how far they are in order in the class and out of order in the rest."""
    margins = []
    for sign, side in ((1, in_class), (-1, ~in_class)):
        noise = np.sqrt(higher[side].var(axis=0)[:, None] + lower[side].var(axis=0) + PLATFORM_NOISE**2)
        large = np.flatnonzero(np.bincount(studies[side]) >= _FEWEST_IN_A_STUDY)
        for rows in (side, *(side & (studies == study) for study in large)):
            margins.append(sign * (higher[rows].mean(axis=0)[:, None] - lower[rows].mean(axis=0)) / noise)
    return np.min(margins, axis=0)


def _best_rules(margins: Array, count: int) -> tuple[Array, Array]:
    """The rows and columns of the largest margins, using none too often. A rule that does not hold is a last resort."""
    left, uses = margins.copy(), np.zeros((2, len(margins)), int)
    chosen: list[tuple[int, int]] = []
    while len(chosen) < count and left.max() > (0 if chosen else -np.inf):
        row, column = divmod(int(left.argmax()), len(left))
        chosen.append((row, column))
        uses[(0, 1), (row, column)] += 1
        left[row, column] = left[uses[0] >= MOST_USES] = left[:, uses[1] >= MOST_USES] = -np.inf
    rows, columns = np.array(chosen).T
    return rows, columns
