"""Resilient propagation with weight backtracking (Riedmiller and Braun 1993)."""

import numpy as np

from ..types import Array

GROWTH, SHRINKAGE = 1.2, 0.5
LEAST_STEP, MOST_STEP = 1e-6, 1.0


class Rprop:
    """Moves `weights` in place. Each has its own step, which grows while its gradient keeps its sign."""

    def __init__(self, weights: Array, first_step: float) -> None:
        self.weights = weights
        self.steps = np.full_like(weights, first_step)
        self._signs = np.zeros_like(weights)
        self._falls = np.zeros_like(weights)  # what the last update took from each weight

    def update(self, gradient: Array) -> None:
        """Take one step. Where the gradient has changed sign, undo the last one instead, and forget the sign."""
        signs = np.sign(gradient)
        agreement = signs * self._signs
        overshot = agreement < 0
        self.steps *= 1 + agreement * ((GROWTH - SHRINKAGE) / 2 + agreement * ((GROWTH + SHRINKAGE) / 2 - 1))
        self.steps.clip(LEAST_STEP, MOST_STEP, out=self.steps)
        self._signs = signs * ~overshot
        self._falls = self._signs * self.steps - self._falls * overshot
        self.weights -= self._falls
