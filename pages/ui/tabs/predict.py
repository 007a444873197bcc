"""Calls for new samples, as the report shows them."""

from dataclasses import dataclass

import pandas as pd

from engine.analysis.calls import PERCENT as PERCENT
from engine.analysis.calls import TYPICALITY as TYPICALITY

from ...engine import Analysis, ExpressionData, Figure


@dataclass(frozen=True, eq=False)
class Calls:
    table: pd.DataFrame
    verdict: str

    def chart(self, analysis: Analysis) -> Figure:
        return analysis.prediction.calls().chart(analysis.palette)


def make_calls(analysis: Analysis, new: ExpressionData | None) -> Calls:
    calls = analysis.prediction.calls()
    return Calls(calls.table, " ".join((calls.verdict, *calls.notes)))
