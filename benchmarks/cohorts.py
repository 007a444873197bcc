"""Training on one study and calling another, over every ordered pair of cohorts in eleven families.

With "confidence", it measures how far stated confidence holds instead. With "methods", it adds every classifier.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import permutations
from sys import argv
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from engine import METHODS, make_model
from engine.core.scale import value_scale
from engine.core.shared_genes import match_genes
from engine.prediction.calling import Predictor
from engine.prediction.guards import gene_shift
from engine.prediction.predictor import fit_predictor
from engine.types import Array

from .rejection import called, confidence_bands
from .suite import DATA, load
from .timing import print_table

DRAWS, SAMPLES_ALONE = 2, 8
RECIPES: dict[str, Callable[[], Any]] = {
    "Logistic": lambda: LogisticRegression(max_iter=1000),
    "Top 50, logistic": lambda: make_pipeline(SelectKBest(k=50), LogisticRegression(max_iter=1000)),
    "Top 50, centroid": lambda: make_pipeline(SelectKBest(k=50), NearestCentroid()),
}


class Pair(NamedTuple):
    family: str
    X: pd.DataFrame
    y: Array
    X_new: pd.DataFrame
    truth: Array


@cache
def cohort(family: str, name: str) -> tuple[pd.DataFrame, Array]:
    folder = DATA / "cohorts" / family / name
    values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0, engine="pyarrow").T
    return values, pd.read_csv(folder / "samples.tsv", sep="\t")["class"].to_numpy(str)


def pairs() -> Iterator[Pair]:
    """On shared symbols, with each gene's brightest probe."""
    for family in sorted((DATA / "cohorts").iterdir()):
        for names in permutations(sorted(folder.name for folder in family.iterdir()), 2):
            (X, y), (X_new, truth) = (cohort(family.name, name) for name in names)
            X, X_new = match_genes([X, X_new]).tables
            yield Pair(family.name, X, y, X_new, truth)


def score(truth: Array, calls: pd.Series) -> float:
    """Balanced accuracy in percent. A sample with no call counts as wrong."""
    return 100 * float(pd.Series(calls.fillna("").to_numpy() == truth).groupby(truth).mean().mean())


def recipe_score(recipe: Any, pair: Pair) -> float:
    """Each study is logged as it needs, and its genes are z-scored."""

    def z_scored(table: pd.DataFrame) -> pd.DataFrame:
        logs = np.log2(table.clip(lower=0) + 1) if value_scale(table.to_numpy()) != "log" else table
        return ((logs - logs.mean()) / logs.std()).fillna(0)

    old, new = z_scored(pair.X), z_scored(pair.X_new)
    varying = old.columns[old.any()]
    return 100 * balanced_accuracy_score(pair.truth, recipe.fit(old[varying], pair.y).predict(new[varying]))


def five_to_one(truth: Array, rng: np.random.Generator) -> Iterator[Array]:
    """The rows of a cohort in which each class in turn is outnumbered five to one."""
    for name in np.repeat(np.unique(truth), DRAWS):
        few, many = rng.permutation(np.flatnonzero(truth == name)), rng.permutation(np.flatnonzero(truth != name))
        size = min(len(few), len(many) // 5)
        yield np.r_[few[:size], many[: 5 * size]]


def anchored(predictor: Predictor, pair: Pair, rng: np.random.Generator) -> float:
    """The mean share of right calls in cohorts of one class, each with three anchors, which are not scored."""
    shares = []
    for name in np.unique(pair.truth):
        new = pair.X_new.iloc[rng.permutation(np.flatnonzero(pair.truth == name))]
        shares.append((called(predictor, new, known=dict.fromkeys(new.index[:3], name))["call"][3:] == name).mean())
    return 100 * float(np.mean(shares))


def by_family(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows).groupby("Family").mean()
    return pd.concat([table, table.mean().to_frame("Mean").T])


def panel_ridge_tables() -> dict[str, pd.DataFrame]:
    rows, calls, rng = [], [], np.random.default_rng(0)
    for pair in pairs():
        predictor = fit_predictor(make_model("panel-ridge"), pair.X, pair.y)
        table = called(predictor, pair.X_new, align=True)
        calls.append(table.assign(truth=pair.truth, family=pair.family))
        uneven = [
            score(pair.truth[own], called(predictor, pair.X_new.iloc[own], align=True)["call"])
            for own in five_to_one(pair.truth, rng)
        ]
        rows.append(
            {"Family": pair.family, **{title: recipe_score(make(), pair) for title, make in RECIPES.items()}}
            | {"ArrayLab": score(pair.truth, table["call"]), "At five to one": np.mean(uneven)}
            | {"One class, 3 anchors": anchored(predictor, pair, rng)}
            | {"Refused unaligned": 100.0 * called(predictor, pair.X_new)["call"].isna().all()}
            | {"Refused aligned": 100.0 * table["call"].isna().all()}
        )
    every = pd.concat(calls, ignore_index=True).dropna(subset="nearest")
    low = {f"Under {share:.0%}": 100 * (every["typicality"] < share) for share in (0.01, 0.1, 0.5)}
    return {
        "Family": by_family(rows),
        "Confidence after alignment": confidence_bands(every),
        "Typicality after alignment": pd.DataFrame(low).mean().to_frame("Samples, %"),
    }


def published_shifts() -> pd.DataFrame:
    """The gene-by-gene shift of test sets that must not be refused."""
    shifts = {}
    for name in ("srbct", "golub", "mll", "gordon", "vantveer"):
        X, y, samples = load(name)
        training = (samples["split"] == "train").to_numpy()
        predictor = fit_predictor(make_model("panel-ridge"), pd.DataFrame(X[training]), y[training])
        shifts[name] = f"{gene_shift(predictor.summary, X[~training]):.2f}"
    return pd.Series(shifts).to_frame("Shift")


def every_method() -> pd.DataFrame:
    """Each classifier at its recommended settings."""
    rows = []
    for pair in pairs():
        tables = {
            method.title: called(fit_predictor(make_model(name), pair.X, pair.y), pair.X_new, align=True)
            for name, method in METHODS.items()
        }
        rows.append({"Family": pair.family} | {title: score(pair.truth, own["call"]) for title, own in tables.items()})
    return by_family(rows)


def ways_of_calling(predictor: Predictor, pair: Pair) -> Iterator[tuple[str, Array, pd.DataFrame]]:
    """Each way in which a study can be given to a model, with the rows that are scored and their calls."""
    new, rows = pair.X_new, np.arange(len(pair.truth))
    if predictor.takes_any_platform:  # whose calls are the same in a cohort
        yield "alone", rows, called(predictor, new)
        return
    some = np.linspace(0, len(rows) - 1, SAMPLES_ALONE).astype(int)
    yield "alone", some, pd.concat(called(predictor, new.iloc[[row]]) for row in some)
    if predictor.is_signature:
        panel = new[predictor.genes]
        yield "alone, its own genes only", some, pd.concat(called(predictor, panel.iloc[[row]]) for row in some)
    yield "as a cohort", rows, called(predictor, new)
    yield "aligned", rows, called(predictor, new, align=True)
    anchors = np.concatenate([np.flatnonzero(pair.truth == name)[:2] for name in np.unique(pair.truth)])
    table, others = (
        called(predictor, new, known=dict(zip(new.index[anchors], pair.truth[anchors], strict=True))),
        np.setdiff1d(rows, anchors),
    )
    yield "anchored by two of each class", others, table.iloc[others]


def confidence_tables() -> dict[str, pd.DataFrame]:
    calls, accuracies = [], []
    for pair in pairs():
        row: dict[str, Any] = {"Family": pair.family}
        for method in ("panel-ridge", "signature", "gene-pairs"):
            for way, rows, table in ways_of_calling(fit_predictor(make_model(method), pair.X, pair.y), pair):
                calls.append(table.assign(way=f"{method}, {way}", right=table["call"] == pair.truth[rows]))
                if way == "aligned" or method == "gene-pairs":
                    row[f"{method}, {way}"] = score(pair.truth, table["call"])
        accuracies.append(row)
    every = pd.concat(calls, ignore_index=True)
    made = every.dropna(subset="call").astype({"confidence": float}).groupby("way")
    shares = {
        "Called, %": made.size() / every.groupby("way").size(),
        "Stated, %": made["confidence"].mean(),
        "Right, %": made["right"].mean(),
    }
    return {"Way of calling": (100 * pd.DataFrame(shares)).assign(Calls=made.size()), "Family": by_family(accuracies)}


def main() -> None:
    if "confidence" in argv:
        tables = confidence_tables()
    else:
        tables = panel_ridge_tables() | {"Published test set": published_shifts()}
    if "methods" in argv:
        tables["Every method"] = every_method()
    for title, table in tables.items():
        print_table((title, *table.columns), table.itertuples())


if __name__ == "__main__":
    main()
