"""The accuracy suite: twelve public tumour sets, and one way of scoring a model on them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from engine import evaluate_all, make_study
from engine.evaluation.study import Study
from engine.types import Array

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SUITE = (
    *("srbct", "yeoh_filtered", "ramaswamy_filtered", "brain_pomeroy42", "brain_nutt_filtered", "golub"),
    *("hedenfalk", "mll", "gordon", "vantveer", "brain_freije", "alon"),
)
SEEDS = range(5)


class Labelled(NamedTuple):
    """Values as in the source (samples × genes), their labels, and the sample sheet."""

    X: Array
    y: Array
    samples: pd.DataFrame


@cache
def load(name: str, label: str = "class") -> Labelled:
    """The samples of a reference set that have a label. SRBCT's five other tumours are not a class."""
    folder = next(DATA.glob(f"*/{name}"), None)
    if folder is None:
        raise SystemExit(f"This benchmark needs the reference set {name!r} under {DATA}.")
    values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0).to_numpy(float).T
    samples = pd.read_csv(folder / "samples.tsv", sep="\t")
    kept = (samples[label].notna() & (samples[label] != "non-SRBCT")).to_numpy()
    return Labelled(np.ascontiguousarray(values[kept]), samples[label][kept].to_numpy(str), samples[kept])


def shuffled_folds(name: str, seed: int = 0) -> Study:
    X, y, _ = load(name)
    return make_study(X, y, StratifiedKFold(5, shuffle=True, random_state=seed))


def published_split(name: str) -> Study:
    X, y, samples = load(name)
    training = (samples["split"] == "train").to_numpy()
    return make_study(X, y, [(np.flatnonzero(training), np.flatnonzero(~training))])


def score(models: Mapping[str, Any], *, sets: Iterable[str] = SUITE, seeds: Iterable[int] = SEEDS) -> pd.DataFrame:
    """Balanced accuracy in percent, a row a set and a column a model. A model's suite score is its column's mean.

    Each figure is that of the pooled out-of-fold predictions of five stratified folds, averaged over the seeds.
    """
    seeds, rows = list(seeds), {}
    for name in sets:
        runs = [evaluate_all(list(models.values()), shuffled_folds(name, seed)) for seed in seeds]
        rows[name] = 100 * np.mean([[result.balanced_accuracy for result in run] for run in runs], axis=0)
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(models))
