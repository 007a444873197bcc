"""Made-up studies for the tests of prediction."""

import numpy as np
import pandas as pd


def draw(classes, each, *, signal=2.0, seed=0):
    """Logged intensities of 600 genes, of which 30 are raised in each class."""
    y = np.repeat(list(classes), each)
    marks = np.arange(600) // 30 == np.searchsorted(list("abcdefgh"), y)[:, None]
    noise = np.random.default_rng(seed).normal(size=marks.shape) + signal * marks
    values = np.random.default_rng(99).normal(8, 1.5, 600) + noise / 2
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0), y


def elsewhere(logs, shift=0.7):
    """As another laboratory would measure them: each gene with its own shift and gain, on much the same scale."""
    rng = np.random.default_rng(7)
    return logs + rng.normal(0, shift, logs.shape[1]) + (logs - logs.mean()) * rng.uniform(-0.3, 0.3, logs.shape[1])


def as_counts(logs, depth=1):
    """Reads, in libraries of uneven size, with 200 more genes that are hardly expressed."""
    rng = np.random.default_rng(len(logs))
    means = np.column_stack([2**logs, np.full((len(logs), 200), 0.7)]) * depth * rng.uniform(0.5, 2, (len(logs), 1))
    return pd.DataFrame(rng.poisson(means).astype(float), logs.index).add_prefix("g")


X, Y = draw("abc", 12)
NEW, TRUTH = draw("abc", 6, seed=1)
