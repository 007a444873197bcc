"""Subtypes: how well they recover published classes, how often one cloud is left whole, and how long they take."""

from collections.abc import Callable
from time import process_time

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from engine import Analysis, ExpressionData, Settings
from engine.analysis.subtypes import CLUSTERINGS
from engine.subtypes import best_count, centred_logs, cluster, gap_tests, make_views
from engine.types import Array

from .suite import SUITE, load
from .timing import print_table

Random = np.random.Generator


def cloud(random: Random, factors: Array | None = None, strength: float = 1, genes: int = 300) -> Array:
    """Logs of genes that share a few factors, which are normal unless they are given."""
    factors = random.normal(size=(80, 5)) if factors is None else factors
    loadings = (
        random.normal(0, strength, (factors.shape[1], genes)) / np.arange(1, factors.shape[1] + 1)[:, None] ** 0.5
    )
    return factors @ loadings + random.normal(size=(len(factors), genes))


def planted(random: Random, groups: int, samples: int = 80, genes: int = 300) -> Array:
    """Sample n is of group n modulo `groups`."""
    centres = random.normal(0, 0.5, (groups, genes))[np.arange(samples) % groups]
    return cloud(random, random.normal(size=(samples, 5)), 0.2, genes) + centres


def _reads(random: Random) -> Array:
    means = np.exp(cloud(random) / 4 + random.normal(5, 1.5, 300) + random.normal(0, 0.4, (80, 1)))
    return random.poisson(means).astype(float)


KINDS: dict[str, tuple[int, Callable[[Random], Array]]] = {
    "Five normal factors": (1, cloud),
    "One strong factor": (1, lambda random: cloud(random, random.normal(size=(80, 1)), 2)),
    "Twenty samples": (1, lambda random: cloud(random, random.normal(size=(20, 5)))),
    "As intensities": (1, lambda random: 2 ** (cloud(random) / 2 + random.normal(8, 2, 300))),
    "As read counts of unequal depth": (1, _reads),
    "Heavy tails (t, 5 degrees)": (1, lambda random: cloud(random, random.standard_t(5, (80, 5)))),
    "Skewed (gamma, shape 4)": (1, lambda random: cloud(random, random.gamma(4, 0.5, (80, 5)))),
    "Two outliers": (1, lambda random: cloud(random) + random.normal(0, 4, (80, 300)) * (np.arange(80) < 2)[:, None]),
    **{f"{groups} groups": (groups, lambda random, groups=groups: planted(random, groups)) for groups in (2, 3, 5)},
    "2 groups, of 64 and 16": (2, lambda random: planted(random, 2, 128)[np.r_[0:128:2, 1:32:2]]),
}


def right_count(kind: str, count: int) -> float:
    """The share of `count` simulated data sets that get the right number of groups."""
    groups, make = KINDS[kind]
    found = [best_count(gap_tests(centred_logs(make(np.random.default_rng(seed)))[1])) for seed in range(count)]
    return found.count(groups) / count


def recovery(name: str) -> list[float]:
    X, y, _ = load(name)
    views, classes = make_views(*centred_logs(X), 2000), len(set(y))
    found = [cluster(views, classes, clustering).labels for clustering in CLUSTERINGS]
    found.append(KMeans(classes, n_init=10, random_state=0).fit_predict(views.values))
    return [100 * adjusted_rand_score(y, labels) for labels in found]


def page_seconds() -> list[tuple[str, float]]:
    """What the engine does for the page's first tab, on 500 samples and 20,000 genes."""
    values = pd.DataFrame(planted(np.random.default_rng(0), 4, 500, 20_000)).rename(
        index="S{}".format, columns="G{}".format
    )
    data = ExpressionData(values, pd.DataFrame(index=values.index), pd.DataFrame(index=values.columns))
    cache, rows = Analysis(data).cache, []
    for title, groups in (("Opening the page", 0), ("Three groups", 3), ("Eight groups", 8)):
        started, section = (
            process_time(),
            Analysis(data, Settings().with_choices("subtypes", groups=groups), cache=cache).subtypes,
        )
        section.numbers(), section.sentence, section.cautions, section.components_chart(), section.evidence_chart()
        rows.append((title, 1000 * (process_time() - started)))
    return rows


def main() -> None:
    table = pd.DataFrame(map(recovery, SUITE), SUITE)
    print_table(
        ("Adjusted Rand index", *CLUSTERINGS.values(), "k-means"), [*table.itertuples(), ("Mean", *table.mean())]
    )
    print_table(
        ("100 data sets", "Right number of groups, %"), ((kind, 100 * right_count(kind, 100)) for kind in KINDS)
    )
    print_table(("500 × 20,000", "Processor ms"), page_seconds())
