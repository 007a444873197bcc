"""Several methods side by side, on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..wording import listing
from .evaluate import Evaluation
from .measures import roc_area, sample_means
from .significance import interval, p_against, pairwise_p

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Methods, best first.

    Attributes:
        table: a row of figures for each method.
        p_values: the paired test of each two methods, with Holm's correction for all the pairs.
        error_rates: samples tested × methods: how often the sample was called wrongly. The index is the study's row.
        against_best: the paired test of each other method against the best, with Holm's correction for just those.
        is_confounded: whether class and batch coincide, so that the ranking means nothing.
    """

    table: pd.DataFrame
    p_values: pd.DataFrame
    error_rates: pd.DataFrame
    chance: float
    against_best: pd.Series
    is_confounded: bool = False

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
        if self.is_confounded:
            return "No batch holds two classes, so class and batch cannot be told apart, and no method can be ranked."
        others = self.against_best
        tied, beaten = list(others.index[~(others < LEVEL)]), list(others.index[others < LEVEL])
        level = (self.table["Balanced accuracy"] == self.table["Balanced accuracy"].iloc[0]).sum() > 1
        lead = f"{self.best} {'shares the top score' if level else 'scores highest'}"
        if not beaten:
            return f"{lead}; a paired test cannot tell any other method apart from it."
        if not tied:
            return f"{lead}, and a paired test sets it apart from every other method."
        if len(tied) < len(beaten):
            return f"{lead}; a paired test puts every other method behind it except {_named(tied)}."
        return f"{lead}; a paired test puts {_named(beaten)} behind it, and cannot tell the others apart from it."


def _named(methods: list[str]) -> str:
    return listing(methods, len(methods), quoted=False)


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
    best, first = next(iter(ranked.items()))
    if first.batches is not None:
        table.insert(3, "Ignoring batches", [e.plain_accuracy for e in ranked.values()])
    errors = sample_means(first, np.column_stack([~e.correct for e in ranked.values()]))
    return Leaderboard(
        table,
        pairwise_p(ranked),
        errors.set_axis(table.index, axis=1),
        first.chance,
        p_against(best, ranked),
        first.is_confounded,
    )
