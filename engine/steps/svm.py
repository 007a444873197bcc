"""The linear support vector machine."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq
from sklearn import config_context

from ..errors import InputError
from ..estimator import Classifier, Transformer, balancing_weights, check_count, check_positive
from ..types import Array

_TOLERANCE = 1e-4  # in margins; libsvm stops at 1e-3
_MOST_ROUNDS = _MOST_STEPS = 50

HARD_MARGIN = 100.0
"""A cost high enough that, in practice, classes which can be separated are."""
_FAR = 2.0**30


def solve_tall_svm(X: Array, positive: Array, costs: Array) -> tuple[Array, float]:
    """The w and b that minimise ½‖w‖² + Σ cost · max(0, 1 ∓ (x·w + b)), by the method of multipliers.

    Each round rounds off the corner of the hinge, less than the last did, and minimises that by Newton's method.
    """
    signed = np.column_stack([X, np.ones(len(X))])
    signed[~positive] *= -1
    weights, duals, stiffness = np.zeros(signed.shape[1]), np.zeros(len(X)), float(costs.mean())
    for _ in range(_MOST_ROUNDS):
        previous = duals
        weights, duals = _minimise_rounded(signed, weights, duals, costs, stiffness)
        if np.abs(duals - previous).max() <= _TOLERANCE * stiffness:
            break
        stiffness *= 5
    return weights[:-1], float(weights[-1])


def _minimise_rounded(
    signed: Array, weights: Array, duals: Array, costs: Array, stiffness: float
) -> tuple[Array, Array]:
    """The best weights, intercept last, when a sample pulls with clip(dual + stiffness · shortfall), and the pulls."""
    penalised = np.append(np.ones(len(weights) - 1), 0)
    pulls = duals + stiffness * (1 - signed @ weights)
    close_enough = 0.1 * costs.mean() / stiffness  # a tenth of the width of the corner
    for _ in range(_MOST_STEPS):
        gradient = penalised * weights - pulls.clip(0, costs) @ signed
        on_corner = signed[(pulls > 0) & (pulls < costs)]
        step = -_solve_newton(on_corner, gradient, np.maximum(penalised, 1e-6 * stiffness), stiffness)
        shifts = signed @ step
        along = (penalised * weights) @ step, penalised @ step**2, pulls, shifts, costs, stiffness
        if _slope(0, *along) >= 0:
            break
        length = 1.0 if _slope(1, *along) <= 0 else brentq(_slope, 0, 1, args=along, rtol=1e-3)
        weights, pulls = weights + length * step, pulls - length * stiffness * shifts
        if np.abs(shifts).max() <= close_enough:
            break
    return weights, pulls.clip(0, costs)


def _solve_newton(on_corner: Array, gradient: Array, diagonal: Array, stiffness: float) -> Array:
    """(D + stiffness · AᵀA)⁻¹ gradient for the samples A on the corner, by the smaller of AᵀA and AAᵀ."""
    scales = 1 / np.sqrt(diagonal)
    rows, gradient = on_corner * (scales * np.sqrt(stiffness)), gradient * scales
    if len(rows) < len(gradient):
        return scales * (gradient - _solve_with_identity(rows @ rows.T, rows @ gradient) @ rows)
    return scales * _solve_with_identity(rows.T @ rows, gradient)


def _solve_with_identity(gram: Array, target: Array) -> Array:
    """(I + gram)⁻¹ target."""
    gram[np.diag_indices_from(gram)] += 1
    return cho_solve(cho_factor(gram.T, overwrite_a=True, check_finite=False), target, check_finite=False)


def _slope(
    length: float, start: float, curvature: float, pulls: Array, shifts: Array, costs: Array, stiffness: float
) -> float:
    """The derivative of the rounded loss at `length` along a step that moves the margins by `shifts`."""
    return start + length * curvature - (pulls - length * stiffness * shifts).clip(0, costs) @ shifts


def solve_svms(X: Array, codes: Array, cost: float, *, centred: bool = False) -> tuple[Array, Array]:
    """Each class against the rest: weights (classes, genes) and intercepts (classes,).

    Every class weighs the same in the loss. The cost is relative to the mean squared distance of a sample from the
    mean of the class means, or from zero if X is `centred` already, so the result does not depend on the units.
    """
    check_positive("cost", cost)
    shares, classes = balancing_weights(codes), int(codes.max()) + 1
    members = codes == np.arange(classes == 2, classes)[:, None]
    solve = _solve_by_genes if _is_tall(*X.shape) else _solve_by_samples
    weights, intercepts = solve(X, members, cost * len(X) * shares, np.zeros(len(X)) if centred else shares)
    if classes == 2:
        return np.vstack([-weights, weights]), np.append(-intercepts, intercepts)
    return weights, intercepts


def _is_tall(samples: int, genes: int) -> bool:
    """Whether libsvm, whose time grows with the square of the samples or more, is the slower solver."""
    return samples > max(400, genes * (2 + genes / 300))


def _solve_by_genes(X: Array, members: Array, costs: Array, centring: Array) -> tuple[Array, Array]:
    centre = centring @ X
    X = np.where(np.ptp(X, axis=0) > 0, X - centre, 0)  # or rounding would be all that a constant gene holds
    length = max(float(np.linalg.norm(X)) / np.sqrt(len(X)), 1e-50)
    X /= length
    weights, intercepts = map(np.array, zip(*(solve_tall_svm(X, own, costs) for own in members), strict=True))
    return weights / length, intercepts - weights @ centre / length


def _solve_by_samples(X: Array, members: Array, costs: Array, centring: Array) -> tuple[Array, Array]:
    """By libsvm, on the Gram matrix."""
    gram = X @ X.T
    with_centre = gram @ centring  # centring the Gram matrix spares a copy of the values
    gram -= with_centre + with_centre[:, None] - with_centre @ centring
    unit = max(gram.trace() / len(gram), 1e-100)
    gram /= unit
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solutions = list(_libsvm_solutions(gram, members, costs, wide=X.shape[1] >= len(X)))
    duals, intercepts = np.zeros(members.shape), np.zeros(len(members))
    for place, (support, dual, intercept) in enumerate(solutions):
        duals[place, support], intercepts[place] = dual / unit, intercept
    return duals @ X, intercepts - duals @ with_centre


def _libsvm_solutions(gram: Array, members: Array, costs: Array, *, wide: bool) -> Iterator[tuple[Array, Array, float]]:
    """Each class's support vectors, their dual weights and the intercept, as SVC finds them.

    SVC's checks of the labels take ten times as long as a fit of our size. Regression on ±far with a tube of far − 1
    has the hinge loss, so SVR takes the same steps without those checks. The two part ways only in the long searches
    that few genes bring, which are left to SVC.
    """
    from sklearn.svm import SVC, SVR  # slow to import, and only this needs it

    regression: SVR | None = SVR(kernel=_as_given, epsilon=_FAR - 1)
    for own in members:
        if regression is not None:
            regression.fit(gram, np.where(own, _FAR, -_FAR), costs)
            if wide or regression.n_iter_ < len(gram):
                yield regression.support_, regression.dual_coef_[0], regression.intercept_[0]
                continue
            regression = None
        rest = SVC(kernel=_as_given).fit(gram, ~own, costs)
        yield rest.support_, -rest.dual_coef_[0], -rest.intercept_[0]


def _as_given(gram: Array, _: Array) -> Array:
    """Unlike "precomputed", a kernel function spares scikit-learn's check of the matrix."""
    return gram


class LinearSVM(Classifier):
    """One class-balanced linear SVM for each class against the rest.

    Args:
        cost: the price of a sample inside the margin, relative to the mean squared length of a centred sample.

    Attributes:
        coef_, intercept_: (classes, genes) and (classes,).
    """

    def __init__(self, *, cost: float = 1.0) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.coef_, self.intercept_ = solve_svms(*self._check_labelled(X, y), self.cost)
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

    Attributes:
        genes_: the input columns in output order.
    """

    _supervised = True

    def __init__(self, *, cost: float = HARD_MARGIN) -> None:
        self.cost = cost

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        rows = np.subtract(values, values.mean(axis=0), order="F").T
        self.genes_ = np.arange(len(rows))
        for size in rfe_schedule(len(rows)):
            weights, _ = solve_svms(rows.T, codes, self.cost, centred=True)
            order = np.argsort(-np.square(weights).sum(axis=0))
            self.genes_[: len(order)] = self.genes_[order]
            rows = rows[order[:size]]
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
