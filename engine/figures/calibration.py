"""Stated probabilities against what came true."""

import pandas as pd

from .base import BLUE, GREY, Figure, axis, figure, line, quiet


def calibration_chart(table: pd.DataFrame, stated: str, observed: str) -> Figure:
    """The groups of a `calibration_table` with their intervals, and a title for each axis."""
    x, y, low, high = (100 * table[column].to_numpy() for column in ("Stated", "Observed", "95% low", "95% high"))
    bars = {"array": high - y, "arrayminus": y - low, "thickness": 1.5, "width": 0, "color": BLUE}
    traces = [
        quiet(line([0, 100], [0, 100], GREY, "Perfect calibration", dash="dash", width=1)),
        line(x, y, BLUE, "Observed, with 95% intervals", mode="lines+markers", error_y=bars),
    ]
    return figure("Calibration", traces, axis(stated, range=[-2, 102]), axis(observed, range=[-2, 102]))
