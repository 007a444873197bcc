"""How often prediction rejects a class that it never saw, and how honest its confidence is."""

from typing import Any

import numpy as np
import pandas as pd

from engine import InputError, KFolds, Predictor, load_dataset, make_model, make_study
from engine.prediction.choices import STRICTNESS, UNUSUAL
from engine.prediction.predictor import fit_predictor
from engine.types import Array

from .suite import SUITE, load
from .timing import print_table

# SRBCT is kept apart, as the test of the rule. Golub's subtypes give it a third class.
LABELS = {name: "subtype" if name == "golub" else "class" for name in SUITE if name != "srbct"}
SHARES = [float(option) for option in STRICTNESS.options[1:]]


def called(predictor: Predictor, X_new: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """The predictor's table. A refusal is no call for any of the samples."""
    try:
        return predictor.predict(X_new, **options)
    except InputError:
        return pd.DataFrame({"call": None, "nearest": None, "confidence": np.nan, "typicality": np.nan}, X_new.index)


def held_out_calls(X: Array, y: Array, unknown: str) -> pd.DataFrame:
    """Calls on each of five folds and on the class `unknown`, by a predictor that was trained on neither."""
    values, known, tables = pd.DataFrame(X).add_prefix("gene "), np.flatnonzero(y != unknown), []
    for train, test in make_study(X[known], y[known], KFolds(5)).folds:
        predictor = fit_predictor(make_model("panel-ridge"), values.iloc[known[train]], y[known[train]])
        for rows in (known[test], np.flatnonzero(y == unknown)):
            tables.append(called(predictor, values.iloc[rows]).assign(truth=y[rows], unknown=unknown))
    return pd.concat(tables, ignore_index=True)


def leave_each_class_out() -> pd.DataFrame:
    tables = []
    for name, label in LABELS.items():
        X, y, _ = load(name, label)
        if len(classes := np.unique(y)) > 2:
            tables += [held_out_calls(X, y, unknown).assign(set=name) for unknown in classes]
    return pd.concat(tables, ignore_index=True)


def rejected(calls: pd.DataFrame, strictness: float) -> pd.DataFrame:
    """Percent rejected in each set, averaged over the class left out."""
    low, unknown = 100 * ~(calls["typicality"] >= strictness), calls["truth"] == calls["unknown"]
    kinds = {"Unknown": unknown, "Known": ~unknown, "Known and called right": calls["truth"] == calls["nearest"]}
    shares = pd.DataFrame({kind: low.where(chosen) for kind, chosen in kinds.items()})
    return shares.groupby([calls["set"], calls["unknown"]]).mean().groupby("set").mean()


def confidence_bands(calls: pd.DataFrame) -> pd.DataFrame:
    """Stated confidence beside the share of right calls."""
    known = calls.dropna(subset="nearest").assign(right=calls["nearest"] == calls["truth"])
    bands = known.groupby(pd.cut(known["confidence"], [0, 0.5, 0.7, 0.9, 0.97, 1]).astype(str))
    table = 100 * bands[["confidence", "right"]].mean().set_axis(["Stated, %", "Right, %"], axis=1)
    return table.assign(Calls=bands.size())


def later_cohorts() -> pd.DataFrame:
    """Calls on the published test sets, whose classes are all known but whose arrays were often made elsewhere."""
    tables = []
    for name in ("golub", "mll", "gordon", "vantveer"):
        X, y, samples = load(name)
        values, training = pd.DataFrame(X).add_prefix("gene "), (samples["split"] == "train").to_numpy()
        predictor = fit_predictor(make_model("panel-ridge"), values[training], y[training])
        tables.append(predictor.predict(values[~training]).assign(truth=y[~training], unknown="", set=name))
    return pd.concat(tables, ignore_index=True)


def srbct() -> pd.DataFrame:
    """The published test set, after training on the 63."""
    data = load_dataset("srbct")
    labels, training = data.samples["class"], data.samples["split"] == "train"
    predictor = fit_predictor(make_model("panel-ridge"), data.values[training], labels[training])
    rows, truth = {}, labels[~training]
    for strictness in SHARES:
        calls = predictor.predict(data.values[~training], strictness=strictness)["call"]
        rows[STRICTNESS.text(strictness)] = calls[truth.isin(data.outsiders)].isna().sum(), (calls == truth).sum()
    return pd.DataFrame(rows, index=["Non-SRBCT rejected, of 5", "Tumours right, of 20"]).T


def main() -> None:
    calls, cohorts = leave_each_class_out(), later_cohorts()
    by_strictness = pd.DataFrame({STRICTNESS.text(share): rejected(calls, share).mean() for share in SHARES}).T
    by_strictness["Published test sets"] = [rejected(cohorts, share)["Known"].mean() for share in SHARES]
    tables = {
        "Percent rejected, by strictness": by_strictness,
        "Percent marked as unusual, by set": rejected(calls, UNUSUAL),
        "Confidence": confidence_bands(calls[calls["truth"] != calls["unknown"]]),
        "SRBCT, by strictness": srbct(),
    }
    for title, table in tables.items():
        print_table((title, *table.columns), table.itertuples())


if __name__ == "__main__":
    main()
