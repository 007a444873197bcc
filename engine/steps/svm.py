"""The linear support vector machine, and marker panels by its recursive feature elimination.

One solver serves any shape of data. It minimises ½dᵀKd − yᵀd over signed dual weights d, each between zero and its
sample's cost. Splitting steps (Douglas-Rachford), taken for all the classes at once, find roughly which samples lie on
the margin. An active-set method then solves for those exactly.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dposv, dpotrf, dpotri

from ..errors import InputError
from ..estimator import Classifier, SharedWork, Transformer, balancing_weights, check_count, check_positive
from ..types import Array

HARD_MARGIN = 100.0
"""A cost high enough that, in practice, classes which can be separated are."""

_TOLERANCE = 1e-5  # in margins; libsvm stops at 1e-3
_INTERCEPT = 1e5  # the square of a constant gene that stands for the intercept, so large that its weight is free
_RIDGE = 1e-7  # keeps a step finite where more samples lie on the margin than there are genes
_ROUNDS = tuple(12 * 2**round for round in range(10))  # splitting steps before each try at the exact solution
_BOLD_STEPS = 8


class _Kernel:
    """K: the inner products of centred samples, over their mean squared length. Of many samples it is never formed."""

    def __init__(self, centred: Array) -> None:
        self.centred = centred
        self._is_tall = len(centred) > max(2 * centred.shape[1], 150)
        if self._is_tall:
            self.unit = max(np.vdot(centred, centred) / len(centred), 1e-100)
            self._rows = np.column_stack([centred / np.sqrt(self.unit), np.full(len(centred), np.sqrt(_INTERCEPT))])
        else:
            self._gram = centred @ centred.T
            self.unit = max(self._gram.trace() / len(centred), 1e-100)
            self._gram /= self.unit
            self._gram += _INTERCEPT

    def scores(self, duals: Array) -> Array:
        return duals @ self._rows @ self._rows.T if self._is_tall else duals @ self._gram

    def among(self, samples: Array) -> Array:
        if not self._is_tall:
            return self._gram.take(samples, 0).take(samples, 1)
        rows = self._rows.take(samples, 0)
        return rows @ rows.T

    def damping(self, ridge: float) -> Callable[[Array], Array]:
        """What multiplies rows by (I + K / ridge)⁻¹."""
        gram = self._rows.T @ self._rows if self._is_tall else self._gram.copy()
        inverse = dpotri(dpotrf(_with_ridge(gram, ridge), 1, 1, 1)[0], 1, 1)[0]
        inverse += inverse.T  # LAPACK fills one triangle
        np.fill_diagonal(inverse, inverse.diagonal() / 2)
        if self._is_tall:
            return lambda duals: duals - duals @ self._rows @ inverse @ self._rows.T
        inverse *= ridge
        return lambda duals: duals @ inverse


def _with_ridge(gram: Array, ridge: float) -> Array:
    """The same matrix with its diagonal raised, in the order that LAPACK takes without a copy."""
    gram.ravel()[:: len(gram) + 1] += ridge
    return gram.T


def _clip(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low), high)  # at our sizes, `np.clip` takes three times as long


def _solve(kernel: _Kernel, signs: Array, costs: Array, start: Array | None = None) -> Array:
    """The dual weights for each row of `signs`. A `start` near them spares the splitting steps."""
    lows = np.minimum(signs * costs, 0)
    highs, unsolved = lows + costs, list(range(len(signs)))
    duals = np.zeros(signs.shape) if start is None else start.copy()

    def finish(steps: int) -> list[int]:
        return [row for row in unsolved if not _finish(kernel, signs[row], lows[row], highs[row], duals[row], steps)]

    if start is not None and not (unsolved := finish(60)):
        return duals
    ridge = np.sqrt(max(len(costs) / 200, 1)) / np.cbrt(costs.mean())  # any value converges; this one does so soonest
    damp = kernel.damping(ridge)
    pull, unclipped, rough = damp(signs) / ridge, np.zeros(signs.shape), np.zeros(signs.shape)
    for steps in _ROUNDS:
        for _ in range(steps):
            unclipped += 1.8 * (damp(rough + rough - unclipped) + pull - rough)
            rough = _clip(unclipped, lows, highs)
        duals[unsolved] = rough[unsolved]
        if not (unsolved := finish(2 * steps)):
            break
    return duals


def _finish(kernel: _Kernel, signs: Array, low: Array, high: Array, duals: Array, steps: int) -> bool:
    """Move `duals` to the exact solution, in place, and tell whether that took no more than `steps`.

    Each step fits the samples whose weights are free of their bounds. A weight that would pass its bound is held there.
    The first steps hold all such at once, which is quick but can cycle; later ones stop at the first, which cannot.
    """
    free = ((duals > low) & (duals < high)).nonzero()[0]
    if len(free) > kernel.centred.shape[1] + steps // 2:
        return False
    shortfall = signs - kernel.scores(duals)
    for done in range(steps):
        if len(free):
            step = dposv(_with_ridge(kernel.among(free), _RIDGE), shortfall[free], 1, 1, 1)[1]
            before = duals[free]
            wanted = before + step
            after = _clip(wanted, low[free], high[free])
            inside = after == wanted
            is_held = np.count_nonzero(inside) < len(free)
            if is_held and (done >= _BOLD_STEPS or step @ step > len(free) + before @ before):
                room = np.divide(after - before, step, out=np.ones(len(free)), where=~inside)
                share = room[room.argmin()]
                inside = room > share
                after = np.where(inside, before + share * step, after)
            duals[free] = after
            shortfall = signs - kernel.scores(duals)
            if is_held:
                free = free[inside]
                continue
        strain = np.abs(_clip(duals + shortfall, low, high) - duals)
        if (worst := strain[strain.argmax()]) < _TOLERANCE:
            return True
        released = strain >= 0.4 * worst
        released[free] = True
        free = released.nonzero()[0]
    return False


def _intercepts(kernel: _Kernel, signs: Array, costs: Array, duals: Array) -> Array:
    """The middle of the range that each solution allows, as in libsvm. A sample on the margin makes that one point."""
    shortfall = signs - kernel.scores(duals) + _INTERCEPT * duals.sum(axis=1, keepdims=True)
    above_low = duals - np.minimum(signs * costs, 0)
    slack = np.minimum(10 * _TOLERANCE, costs / 10)
    least = shortfall.max(axis=1, where=above_low < costs - slack, initial=-1e9)
    most = shortfall.min(axis=1, where=above_low > slack, initial=1e9)
    return (least + most) / 2


def _against_rest(codes: Array, cost: float) -> tuple[Array, Array]:
    """Each sample's side, ±1, for each class (for the second only, of two), and costs that balance the classes."""
    check_positive("cost", cost)
    classes = int(codes.max()) + 1
    signs = np.where(codes == np.arange(classes == 2, classes)[:, None], 1.0, -1.0)
    return signs, cost * len(codes) * balancing_weights(codes)


def _centred(X: Array, shares: Array, order: str = "C") -> tuple[Array, Array]:
    """The values less their weighted mean, and that mean. A constant gene becomes exactly zero."""
    centred = np.subtract(X, X[0], dtype=float, order=order)  # type: ignore[call-overload]
    offset = shares @ centred
    centred -= offset
    return centred, X[0] + offset


class LinearSVM(Classifier):
    """One class-balanced linear SVM for each class against the rest.

    Args:
        cost: the price of a sample inside the margin, relative to the mean squared distance of a sample from the mean
            of the class means, so that the result does not depend on the units.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,).
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    shares_work = True

    def __init__(self, *, cost: float = 1.0) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike, *, work: SharedWork | None = None) -> Self:
        values, codes = self._check_labelled(X, y)

        def prepare() -> tuple[_Kernel, Array]:
            centred, centre = _centred(values, balancing_weights(codes))
            return _Kernel(centred), centre

        signs, costs = _against_rest(codes, self.cost)
        kernel, centre = (work or SharedWork()).reuse("kernel", prepare)
        duals = _solve(kernel, signs, costs)
        weights = duals @ kernel.centred / kernel.unit
        intercepts = _intercepts(kernel, signs, costs, duals) - weights @ centre
        if len(signs) == 1:
            weights, intercepts = np.vstack([-weights, weights]), np.append(-intercepts, intercepts)
        self.coef_, self.intercept_ = weights, intercepts
        return self

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_


def rfe_schedule(genes: int) -> list[int]:
    """How many genes survive each round: half while over 1,000 remain, then a fifth goes each time."""
    sizes = []
    while genes > 1:
        genes = genes // 2 if genes > 1000 else genes * 4 // 5
        sizes.append(genes)
    return sizes


class RFERanking(Transformer):
    """Put the genes in order of merit, best first: the reverse of the order in which linear SVMs give them up.

    Guyon et al., Machine Learning 46:389 (2002). Each round starts from the solution of the one before.

    Attributes:
        genes_: the input columns in output order.
    """

    _supervised = True

    def __init__(self, *, cost: float = HARD_MARGIN) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        signs, costs = _against_rest(codes, self.cost)
        genes = _centred(values, np.full(len(values), 1 / len(values)), order="F")[0].T
        self.genes_, duals = np.arange(len(genes)), None
        for size in rfe_schedule(len(genes)):
            duals = _solve(_Kernel(genes.T), signs, costs, duals)
            weights = genes @ duals.T
            order = np.argsort(-np.vecdot(weights, weights))
            self.genes_[: len(order)] = self.genes_[order]
            genes = genes.take(order[:size], axis=0)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X).take(self.genes_, axis=1)


class LeadingGenes(Transformer):
    """Keep the first `count` columns. It follows `RFERanking`, so that one ranking serves every panel size."""

    def __init__(self, count: int = 10) -> None:
        self.count = count

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_count("panel", self.count)
        genes = self._check_samples(X, fitting=True).shape[1]
        if self.count > genes:
            raise InputError(f"A panel of {self.count} cannot be drawn from {genes} genes.")
        self.genes_ = np.arange(self.count)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._check_samples(X)[:, : self.count].copy()
