"""The linear SVM where samples far outnumber genes. Time and memory grow only in step with the samples."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from ..types import Array

_TOLERANCE = 1e-4  # in margins; libsvm stops at 1e-3
_MOST_ROUNDS = _MOST_STEPS = 50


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
