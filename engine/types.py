"""Type names shared across the engine."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

Progress = Callable[[float], None]
"""Told the finished share of a long job, from 0 to 1. It may raise an exception to stop the job."""


def no_progress(share: float) -> None:
    """The `Progress` of a job that nobody is watching."""


def part_of(progress: Progress, done: int, parts: int) -> Progress:
    """The `Progress` of the next of a job's equal parts, when `done` of them are finished."""
    return lambda share: progress((done + share) / parts)
