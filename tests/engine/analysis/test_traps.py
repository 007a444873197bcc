"""The default figure in each trap of `benchmarks/traps.py`, on made-up data."""

from functools import partial

import numpy as np
import pytest

from benchmarks.traps import batch_trap, depth_trap, patient_trap, permutation_rejections, scores
from engine import Analysis

RECOMMENDED = ("recommended",)
REAL = np.arange(60) % 2


def expression(rng, real, shared=None):
    """Logs, in which the samples that share a value of `shared` are alike, and `real` labels raise 20 genes."""
    alike = 0 if shared is None else rng.normal(0, 0.5, (60, 300))[shared]
    return rng.normal(3, 2, 300) + rng.normal(0, 0.4, (60, 300)) + alike + np.outer(REAL * real, np.arange(300) < 20)


def depth(rng, real=False):
    return depth_trap(rng.poisson(2 ** (1 + expression(rng, real))), rng, REAL if real else None)


def batch(rng, real=False):
    batches = np.arange(60) // 30
    return batch_trap(expression(rng, real, batches), batches, rng, REAL if real else None)


def patient(rng, real=False):
    patients = np.arange(60) // 2
    return patient_trap(expression(rng, real, patients), patients, rng, REAL if real else None)


traps = pytest.mark.parametrize("trap", [depth, batch, patient])


@traps
def test_meaningless_labels_score_chance_with_every_method_and_preset(trap):
    assert scores(trap, 1, guarded=False, presets=RECOMMENDED).mean() > 70
    assert scores(trap, 12).max() <= 55


@traps
def test_real_signal_is_kept(trap):
    before, after = (scores(partial(trap, real=True), 1, guarded=on, presets=RECOMMENDED) for on in (False, True))
    assert after.mean() > max(before.mean() - 2, 90)
    assert after["recommended", "panel-ridge"] >= before["recommended", "panel-ridge"] - 2


@traps
def test_the_permutation_test_holds_its_level(trap):
    assert permutation_rejections(trap, 5) <= 20


def test_real_signal_is_found_where_class_and_batch_go_together():
    rng, batches = np.random.default_rng(0), np.arange(60) // 30
    data = batch_trap(expression(rng, False, batches) + 2 * rng.normal(size=(2, 300))[batches], batches, rng, effect=2)
    assert Analysis(data).evaluate("panel-ridge").balanced_accuracy > 0.95


@pytest.mark.parametrize("real", [False, True])
def test_the_verdict_says_when_the_best_may_be_chance(real):
    _, sentence = Analysis(batch(np.random.default_rng(0), real)).comparison.headline()
    assert ("reaches down to chance" in sentence) != real
