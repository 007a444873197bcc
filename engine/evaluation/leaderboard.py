"""Several methods side by side, on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..wording import listing
from .evaluate import Evaluation
from .measures import roc_area, sample_means
from .significance import interval, pairwise_p

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Methods, best first.

    Attributes:
        table: a row of figures for each method.
        p_values: the paired test of each two methods, with Holm's correction.
        error_rates: samples tested × methods: how often the sample was called wrongly. The index is the study's row.
    """

    table: pd.DataFrame
    p_values: pd.DataFrame
    error_rates: pd.DataFrame
    chance: float

    @property
    def best(self) -> str:
        return str(self.table.index[0])

    @property
    def always_wrong(self) -> pd.Index:
        """The samples that every method calls wrongly more often than not."""
        return self.error_rates.index[(self.error_rates > 0.5).all(axis=1)]

    @property
    def verdict(self) -> str:
        """One sentence on which methods cannot be told apart from the best."""
        others = self.p_values[self.best].drop(self.best)
        tied, beaten = list(others.index[~(others < LEVEL)]), list(others.index[others < LEVEL])
        level = (self.table["Balanced accuracy"] == self.table["Balanced accuracy"].iloc[0]).sum() > 1
        lead = f"{self.best} {'shares the top score' if level else 'scores highest'}"
        if not beaten:
            return f"{lead}; a paired test cannot tell any other method apart from it."
        if not tied:
            return f"{lead}, and a paired test sets it apart from every other method."
        alike, behind = (listing(names, len(names), quoted=False) for names in (tied, beaten))
        return f"{lead}; a paired test cannot tell {alike} apart from it, but puts {behind} behind."


def leaderboard(evaluations: Mapping[str, Evaluation]) -> Leaderboard:
    """Rank named evaluations of one study by balanced accuracy. Ties keep their order."""
    ranked = dict(sorted(evaluations.items(), key=lambda item: -item[1].balanced_accuracy))
    table = pd.DataFrame(
        [
            (e.balanced_accuracy, *interval(e), e.accuracy, roc_area(e), e.train_seconds + e.test_seconds)
            for e in ranked.values()
        ],
        index=pd.Index(ranked, name="Method"),
        columns=["Balanced accuracy", "95% low", "95% high", "Accuracy", "ROC area", "Seconds"],
    )
    first = next(iter(ranked.values()))
    errors = sample_means(first, np.column_stack([~e.correct for e in ranked.values()]))
    return Leaderboard(table, pairwise_p(ranked), errors.set_axis(table.index, axis=1), first.chance)
