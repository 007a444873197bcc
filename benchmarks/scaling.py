"""How the engine's time grows with the samples, and the whole comparison on a large study. The data is simulated."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter, process_time
from typing import Any

import numpy as np

from engine import METHODS, evaluate, evaluate_all, make_model, make_study
from engine.steps.pca import principal_coordinates
from engine.types import Array

from .timing import compare, print_table

GENES, SAMPLES = 300, (250, 1000, 2500)
LARGE = 3000, 10_000


def simulate(samples: int, genes: int, classes: int = 4) -> tuple[Array, Array]:
    """Log values with eight shared patterns of noise, and classes that overlap: each has twenty weak markers."""
    random = np.random.default_rng(0)
    codes = random.integers(classes, size=samples)
    patterns = random.normal(size=(samples, 8)) @ random.normal(0, 0.3, (8, genes))
    return random.normal(8, 1, (samples, genes)) + patterns + 0.4 * (np.arange(genes) // 20 == codes[:, None]), codes


def _five_folds(method: str, X: Array, y: Array) -> Any:
    return evaluate(make_model(method), X, y)


WORK: dict[str, Callable[[Array, Array], Any]] = {
    "Panel ridge, five folds": partial(_five_folds, "panel-ridge"),
    "Kalman filter and SVM, five folds": partial(_five_folds, "kalman"),
    "Principal components": lambda X, y: principal_coordinates(X, X[:0], 2),
}


def growth() -> Iterator[tuple[Any, ...]]:
    for title, work in WORK.items():
        for samples in SAMPLES:
            few, many = (partial(work, *simulate(count, GENES)) for count in (samples, 4 * samples))
            times = compare(title, "", few, many, agree=lambda *results: True, rounds=3)
            yield (
                title,
                f"{samples:,} and {4 * samples:,}",
                1000 * times.ours,
                1000 * times.theirs,
                f"{times.ratio:.1f}×",
            )


def large_comparison(classes: int) -> tuple[Any, ...]:
    X, y = simulate(*LARGE, classes)
    wall, processor = perf_counter(), process_time()
    evaluate_all([make_model(name) for name in METHODS], make_study(X, y))
    return classes, perf_counter() - wall, process_time() - processor


def main() -> None:
    print_table((f"On {GENES} genes", "Samples", "Fewer, ms", "More, ms", "Growth"), growth())
    print(f"All {len(METHODS)} methods on five folds of {LARGE[0]:,} samples × {LARGE[1]:,} genes\n")
    print_table(("Classes", "Seconds", "Processor seconds"), map(large_comparison, (2, 4, 10)))


if __name__ == "__main__":
    main()
