"""Timing our code beside another program's, and printing the result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from time import process_time
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Comparison:
    """The median processor seconds that each side took for the same work."""

    work: str
    beside: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def compare(
    work: str,
    beside: str,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    *,
    agree: Callable[[Any, Any], bool],
    rounds: int = 7,
) -> Comparison:
    """Time two functions in turns, on one thread, after a first call of each whose results must `agree`."""
    with threadpool_limits(1):
        if not agree(ours(), theirs()):
            raise AssertionError(f"{work}: the results differ from those of {beside}.")
        seconds = [(_seconds(ours), _seconds(theirs)) for _ in range(rounds)]
    return Comparison(work, beside, *map(median, zip(*seconds, strict=True)))


def _seconds(function: Callable[[], Any]) -> float:
    started = process_time()
    function()
    return process_time() - started


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as it arrives, with floats to one decimal."""
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        cells = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def print_comparisons(comparisons: Iterable[Comparison]) -> None:
    rows = ((c.work, c.beside, 1000 * c.ours, 1000 * c.theirs, f"{c.ratio:.1f}×") for c in comparisons)
    print_table(("Work", "Beside", "Ours, ms", "Theirs, ms", "Ratio"), rows)
