"""A model's accuracy over a grid of its settings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..cache import Cache, cached_property
from ..errors import InputError
from ..methods.model import Model
from ..types import Array, Progress, no_progress
from .evaluate import Evaluation, evaluate_all
from .study import Study

_RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Sweep:
    """The cells of a grid that can work on the data, each one's evaluation, and any other settings lowered for it."""

    cells: list[dict[str, Any]]
    evaluations: list[Evaluation]
    lowered: list[dict[str, Any]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each cell: its settings, balanced accuracy, accuracy and errors."""
        measures = ("balanced_accuracy", "accuracy", "errors")
        return pd.DataFrame(self.cells).assign(**{m: [getattr(e, m) for e in self.evaluations] for m in measures})

    @property
    def best(self) -> int:
        """The row with the highest balanced accuracy, which is an optimistic figure."""
        if self.evaluations[0].is_confounded:
            raise InputError("Class and batch cannot be told apart, so no setting can be called the best.")
        return int(self.table["balanced_accuracy"].argmax())

    @cached_property
    def corrected(self) -> float:
        """The balanced accuracy to expect from picking the best cell (Tsamardinos et al., Mach. Learn. 107:1895, 2018).

        Each bootstrap resample of the samples, or of their groups, picks its best cell, and the samples that it left
        out score that pick.
        """
        first = self.evaluations[0]
        _, units = np.unique(first.groups, return_inverse=True)
        count = units.max() + 1
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)[:, units]
        correct = np.array([evaluation.correct for evaluation in self.evaluations], float)
        strata = _strata(first)
        members = np.eye(strata.max() + 1)[strata]
        shares = first.weights @ members
        picks = (draws * (shares / np.maximum(draws @ members, 1))[:, strata] @ correct.T).argmax(axis=1)
        left_out = draws == 0
        tested, right = (left_out @ members).sum(axis=0), (left_out * correct[picks] @ members).sum(axis=0)
        if not shares[tested > 0].any():  # a single group was tested, or class and batch coincide and it is NaN
            return float(self.table["balanced_accuracy"].mean())
        expected = np.average(right[tested > 0] / tested[tested > 0], weights=shares[tested > 0])
        return min(float(expected), self.evaluations[self.best].balanced_accuracy)


def _strata(evaluation: Evaluation) -> Array:
    """A number for each prediction's class within its batch. Each has a fixed share of the balanced accuracy."""
    batches = 0 if evaluation.batches is None else evaluation.batches
    return np.unique(batches * len(evaluation.classes) + evaluation.truth, return_inverse=True)[1]


def sweep(
    model: Model,
    study: Study,
    grid: Mapping[str, Sequence[Any]],
    *,
    lower_to_fit: bool = False,
    cache: Cache | None = None,
    n_jobs: int = 1,
    progress: Progress = no_progress,
) -> Sweep:
    """Evaluate `model` at every combination of the values in `grid`, skipping those that cannot work on the data.

    With `lower_to_fit`, a cell is kept if it can work once settings outside the grid are lowered, as on the pages.
    """
    method = model.declaration
    axes = sorted(grid, key=lambda name: method.settings.index(method.setting(name)))
    cells, lowered = [], []
    for values in product(*(grid[name] for name in axes)):
        cell = dict(zip(axes, values, strict=True))
        asked = model.with_settings(**cell).settings
        with suppress(InputError):  # no value of some setting can work
            moved = {name: own for name, own in method.workable(asked, study.shape).items() if own != asked[name]}
            if not moved or (lower_to_fit and moved.keys().isdisjoint(cell)):
                cells.append(cell)
                lowered.append(moved)
    if not cells:
        raise InputError("No combination of these settings can work on this data.")
    models = [model.with_settings(**cell, **moved) for cell, moved in zip(cells, lowered, strict=True)]
    return Sweep(cells, evaluate_all(models, study, cache=cache, n_jobs=n_jobs, progress=progress), lowered)
