"""A model's calibration, learned only when someone asks for probabilities."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from ..data.duplicates import inseparable
from ..errors import InputError
from ..steps import contract
from ..steps.calibration import Calibration, calibrate
from ..types import Array
from .common import Steps

_FOLDS = 5


@dataclass(frozen=True)
class Training:
    """Unfitted steps, and the samples that a model was fitted to."""

    steps: Steps
    X: Array
    codes: Array
    roles: contract.Roles

    def calibrate(self) -> Calibration:
        """From the scores of held-out samples. A subject's samples, and near-duplicates, are held out together."""
        groups = inseparable(self.X, self.roles.get("subject"))
        scores = np.full((len(self.X), self.codes.max() + 1), -np.inf)
        for train, test in self._folds(groups):
            with suppress(InputError):  # a fold may be left with one class, or too few samples for the settings
                scores[np.ix_(test, np.unique(self.codes[train]))] = self._scores(train, test)
        tested = np.isfinite(scores).any(axis=1)
        if not tested.any():
            raise InputError("There are too few independent samples to hold any out, so no probabilities can be given.")
        return calibrate(scores[tested], self.codes[tested], groups[tested])

    def _folds(self, groups: Array) -> list[tuple[Array, Array]]:
        count = min(_FOLDS, np.bincount(self.codes).max(), len(np.unique(groups)))
        if count < 2:
            return []
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of classes smaller than the fold count
            return list(StratifiedGroupKFold(count, shuffle=True, random_state=0).split(self.X, self.codes, groups))

    def _scores(self, train: Array, test: Array) -> Array:
        fitted = contract.fit_steps(
            self.steps, self.X[train], self.codes[train], contract.roles_of_rows(self.roles, train)
        )
        return contract.scores_through(fitted.values(), self.X[test], contract.roles_of_rows(self.roles, test))


class DeferredCalibration:
    """Holds the training samples until the calibration, which costs five more fits, is first needed.

    Pickling counts as a need, so that a stored model carries no samples.
    """

    def __init__(self, training: Training) -> None:
        self._state: Training | Calibration | InputError = training

    def result(self) -> Calibration:
        outcome = self._outcome()
        if isinstance(outcome, InputError):
            raise InputError(*outcome.args)
        return outcome

    def _outcome(self) -> Calibration | InputError:
        if isinstance(state := self._state, Training):
            try:
                state = state.calibrate()
            except InputError as refusal:
                state = refusal.with_traceback(None)
            self._state = state
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": self._outcome()}
