from pathlib import Path

import numpy as np
import pytest

from engine import open_analysis

COUNTS = Path(__file__).parent / "saved/version-1-counts.arraylab"
"""Simulated counts with a patient, a batch and a split column, all of which version 1 ignored in five folds."""

CALLS_IN_VERSION_1 = {
    "panel-ridge": "010110111010001100010101",
    "kalman": "010011011100101010010001",
    "spectral-vq": "000110111011001100010001",
    "wavelet-ann": "000110111011001100010001",
    "svm": "010111111010000100000100",
    "ann": "010111011011000101001100",
    "1nn": "010111011000000000101101",
    "forest": "000110110001000110010100",
    "centroid": "000100111011001100010001",
}


@pytest.mark.parametrize("method", CALLS_IN_VERSION_1)
def test_a_version_1_analysis_makes_the_calls_that_it_made_then(method):
    result = open_analysis(COUNTS).evaluate(method)
    assert "".join(map(str, result.predicted[np.argsort(result.samples)])) == CALLS_IN_VERSION_1[method]
    assert result.balanced_accuracy == pytest.approx(result.correct.mean())  # the classes are equal, batches aside


def test_its_annotations_come_back_whole():
    samples = open_analysis(COUNTS).data.samples
    assert samples.columns.tolist() == ["class", "patient", "batch", "months", "split"]
    assert samples.notna().all(axis=None)
