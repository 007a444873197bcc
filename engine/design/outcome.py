"""What a study sets out to explain: classes, the time to an event, or nothing.

Each outcome has the `rows` of the data for which it is known, the `strata` that its folds are balanced on, and a
`score` of predictions by its `measure`.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ..errors import InputError
from ..types import Array
from .follow_up import concordance


@dataclass(frozen=True, eq=False)
class Classes:
    rows: Array
    labels: Array
    measure: ClassVar[str] = "Balanced accuracy"

    @property
    def strata(self) -> Array:
        return self.labels

    def score(self, predictions: Array) -> float:
        """The mean of each class's share of right calls."""
        return float(pd.Series(predictions == self.labels).groupby(self.labels).mean().mean())


@dataclass(frozen=True, eq=False)
class TimeToEvent:
    """Where `event` is false, `time` is when the follow-up ended. The `unit` is empty if the sheet states none."""

    rows: Array
    time: Array
    event: Array
    unit: str = ""
    measure: ClassVar[str] = "Harrell's C"

    @property
    def strata(self) -> Array:
        return self.event

    def score(self, predictions: Array) -> float:
        """How often the earlier of two events has the higher risk."""
        return concordance(self.time, self.event, predictions)


@dataclass(frozen=True, eq=False)
class NoOutcome:
    rows: Array
    measure: ClassVar[str] = ""

    @property
    def strata(self) -> Array:
        return np.zeros(len(self.rows), int)

    def score(self, predictions: Array) -> float:
        raise InputError("This data has no classes and no follow-up to score predictions against.")


Outcome = Classes | TimeToEvent | NoOutcome
