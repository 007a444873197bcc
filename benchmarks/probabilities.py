"""How well `predict_proba` is calibrated on the accuracy suite."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_predict

from engine import METHODS, make_model
from engine.types import Array

from .suite import SUITE, shuffled_folds
from .timing import print_table


def held_out_confidence(method: str, name: str) -> Array:
    """For each sample of a set, the probability of the class called, and whether the call was right."""
    study = shuffled_folds(name)
    probabilities = cross_val_predict(make_model(method), study.X, study.codes, cv=study.folds, method="predict_proba")
    return np.array([probabilities.max(axis=1), probabilities.argmax(axis=1) == study.codes])


def calibration_row(method: str) -> tuple[Any, ...]:
    """The calibration error is the mean gap between confidence and accuracy, in ten bins of confidence."""
    confidence, right = np.hstack([held_out_confidence(method, name) for name in SUITE])
    error = np.abs(np.bincount((10 * confidence).astype(int), confidence - right)).sum() / len(right)
    return method, *(100 * float(share) for share in (confidence.mean(), right.mean(), error))


def main() -> None:
    warnings.simplefilter("ignore")  # of a class smaller than the fold count
    print_table(("Model", "Mean confidence, %", "Right, %", "Calibration error, points"), map(calibration_row, METHODS))


if __name__ == "__main__":
    main()
