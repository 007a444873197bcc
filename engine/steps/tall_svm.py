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
    for _ in range(_MOST_STEPS):
        gradient = penalised * weights - pulls.clip(0, costs) @ signed
        on_corner = signed[(pulls > 0) & (pulls < costs)]
        hessian = stiffness * (on_corner.T @ on_corner)
        hessian[np.diag_indices_from(hessian)] += np.maximum(penalised, 1e-6 * stiffness)
        step = -cho_solve(cho_factor(hessian, overwrite_a=True, check_finite=False), gradient, check_finite=False)
        shifts = signed @ step
        along = (penalised * weights) @ step, penalised @ step**2, pulls, shifts, costs, stiffness
        if np.abs(shifts).max() <= _TOLERANCE / 10 or _slope(0, *along) >= 0:
            break
        length = 1.0 if _slope(1, *along) <= 0 else brentq(_slope, 0, 1, args=along, rtol=1e-3)
        weights, pulls = weights + length * step, pulls - length * stiffness * shifts
    return weights, pulls.clip(0, costs)


def _slope(
    length: float, start: float, curvature: float, pulls: Array, shifts: Array, costs: Array, stiffness: float
) -> float:
    """The derivative of the rounded loss at `length` along a step that moves the margins by `shifts`."""
    return start + length * curvature - (pulls - length * stiffness * shifts).clip(0, costs) @ shifts
