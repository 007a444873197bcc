"""Whether the interval covers the truth, and the tests keep their level, on simulated data."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut

from engine import KFolds, evaluate_all, make_model, make_study, sweep
from engine.evaluation.significance import interval, paired_test, permutation_test
from engine.evaluation.study import Study
from engine.types import Array

from .timing import print_table

GENES, MARKERS, FRESH = 100, 10, 4000
SIGNALS = {"none": 0.0, "weak": 0.55, "strong": 1.1}
CLASSES = {"1:1": (0.5, 0.5), "4:1": (0.8, 0.2), "5:3:2": (0.5, 0.3, 0.2)}
SCHEMES = ("5 folds", "10 folds × 5", "leave-one-out", "grouped", "one split")
SLOW = SCHEMES[1:3]
REPLICATES = 2


def draw(rng: np.random.Generator, n: int, shares: tuple[float, ...], signal: float) -> tuple[Array, Array]:
    """Normal noise, with `MARKERS` genes raised by `signal` SDs in each class but the first."""
    y = np.repeat(np.arange(len(shares)), np.rint(n * np.array(shares)).astype(int))
    marks = np.arange(GENES) // MARKERS + 1 == y[:, None]
    return rng.standard_normal((len(y), GENES)) + signal * marks, y


def study_of(rng: np.random.Generator, X: Array, y: Array, scheme: str) -> Study:
    """The samples under a validation scheme. Grouped, each is a patient with `REPLICATES` similar arrays."""
    if scheme == "grouped":
        patients = np.repeat(np.arange(len(y)), REPLICATES)
        arrays = X[patients] + 0.3 * rng.standard_normal((len(patients), X.shape[1]))
        return make_study(arrays, y[patients], groups=patients)
    schemes = {
        "5 folds": KFolds(5),
        "10 folds × 5": KFolds(10, 5),
        "leave-one-out": LeaveOneOut(),
        "one split": [(np.arange(0, len(y), 2), np.arange(1, len(y), 2))],
    }
    return make_study(X, y, schemes[scheme])


def coverage(n: int, classes: str, signal: str, scheme: str, runs: int) -> tuple[float, float, float]:
    """Percentages: the true balanced accuracy, the runs whose interval covers it, and the interval's width.

    The truth is that of panel ridge trained on all the samples (with one split, on the training ones) on a fresh draw.
    """
    rng, model, results = np.random.default_rng(0), make_model("panel-ridge"), []
    X_fresh, y_fresh = draw(rng, FRESH, (1 / len(CLASSES[classes]),) * len(CLASSES[classes]), SIGNALS[signal])
    if scheme == "grouped":
        X_fresh += 0.3 * rng.standard_normal(X_fresh.shape)
    for _ in range(runs):
        study = study_of(rng, *draw(rng, n, CLASSES[classes], SIGNALS[signal]), scheme)
        low, high = interval(evaluate_all([model], study)[0])
        rows = study.folds[0][0] if scheme == "one split" else slice(None)
        truth = balanced_accuracy_score(y_fresh, model.fit(study.X[rows], study.y[rows]).predict(X_fresh))
        results.append((truth, low <= truth <= high, high - low))
    return tuple(100 * np.mean(results, axis=0))


class HalfCentroid(ClassifierMixin, BaseEstimator):
    """The nearest class mean on the even or the odd genes. The two are equally good, and they err independently.

    Keeping only the best `markers` of those genes makes the method unstable, which is the harder case for a test.
    """

    def __init__(self, first: int = 0, markers: int = GENES) -> None:
        self.first = first
        self.markers = markers

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.unique(y)
        means = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.genes_ = self.first + 2 * np.argsort(-np.ptp(means, axis=0)[self.first :: 2])[: self.markers]
        self.means_ = means[:, self.genes_]
        return self

    def predict(self, X: Array) -> Array:
        return self.classes_[np.square(X[:, None, self.genes_] - self.means_).sum(axis=2).argmin(axis=1)]


def paired_rejections(n: int, classes: str, signal: str, scheme: str, markers: int, runs: int = 500) -> float:
    rng, models = np.random.default_rng(0), [HalfCentroid(0, markers), HalfCentroid(1, markers)]
    studies = (study_of(rng, *draw(rng, n, CLASSES[classes], SIGNALS[signal]), scheme) for _ in range(runs))
    return float(100 * np.mean([paired_test(*evaluate_all(models, study)) <= 0.05 for study in studies]))


def permutation_rejections(n: int, classes: str, scheme: str, runs: int) -> float:
    """With 19 permutations, the fewest that allow p = 0.05. The test's level does not depend on their number."""
    rng = np.random.default_rng(0)
    studies = (study_of(rng, *draw(rng, n, CLASSES[classes], 0), scheme) for _ in range(runs))
    tests = (permutation_test(HalfCentroid(), study, permutations=19, seed=seed) for seed, study in enumerate(studies))
    return float(100 * np.mean([test.p_value <= 0.05 for test in tests]))


def sweep_on_noise(runs: int = 100) -> tuple[float, float]:
    """The mean best cell of a sweep, and the mean corrected estimate, in percent, where chance is 50."""
    rng = np.random.default_rng(0)
    grid: dict[str, list[Any]] = {"markers": [1, 2, 3, 5, 8, 12, 20, 40, 0], "standardise": [False, True]}
    sweeps = [sweep(make_model("1nn"), make_study(*draw(rng, 40, CLASSES["1:1"], 0)), grid) for _ in range(runs)]
    return tuple(100 * np.mean([(s.table["balanced_accuracy"].max(), s.corrected) for s in sweeps], axis=0))


def coverage_rows() -> Iterator[tuple[Any, ...]]:
    cases = [*product(SCHEMES[:1], (40, 100), CLASSES), *product(SCHEMES[1:], [40], ["4:1"])]
    for scheme, n, classes in cases:
        results = (coverage(n, classes, signal, scheme, 100 if scheme in SLOW else 300) for signal in SIGNALS)
        yield scheme, n, classes, *(f"{covered:.1f} ({truth:.0f}, {width:.0f})" for truth, covered, width in results)


def rejection_rows() -> Iterator[tuple[Any, ...]]:
    for scheme, (n, classes) in product(SCHEMES, ((40, "1:1"), (100, "4:1"))):
        if scheme not in SLOW or n == 40:
            paired = (
                " / ".join(f"{paired_rejections(n, classes, signal, scheme, markers):.1f}" for markers in (GENES, 2))
                for signal in SIGNALS
            )
            yield scheme, n, classes, *paired, "" if scheme in SLOW else permutation_rejections(n, classes, scheme, 400)


def main() -> None:
    headings = "Validation", "Samples", "Classes"
    print("Coverage of the 95% interval, % (mean true balanced accuracy, mean width), by signal\n")
    print_table((*headings, *SIGNALS), coverage_rows())
    print("True nulls rejected at p ≤ 0.05, % (stable / unstable methods)\n")
    print_table((*headings, *(f"Paired, {signal}" for signal in SIGNALS), "Permutation"), rejection_rows())
    print_table(("Best of 18 cells on noise, %", "Corrected, %"), [sweep_on_noise()])


if __name__ == "__main__":
    main()
