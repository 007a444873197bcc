import numpy as np
import pandas as pd
import pytest

from engine import Cache, load_dataset, make_study
from engine.evaluation.markers import marker_steps, marker_table

GENES = pd.Index([f"g{number}" for number in range(80)])
DESCRIPTIONS = pd.Series({"g1": "the second gene"})


def planted(classes):
    """Gene 0 is up in class a, and gene 1 down in b. Gene 79 is never measured."""
    y = np.repeat(list(classes), 10)
    X = np.random.default_rng(0).normal(size=(len(y), 80))
    X[y == "a", 0] += 6
    X[y == "b", 1] -= 5
    X[:, 79] = np.nan
    return X, y


def test_planted_markers_lead_and_unscored_genes_come_last():
    table = marker_table(make_study(*planted("abcd")), GENES, DESCRIPTIONS, steps=marker_steps(1))
    assert list(table) == ["gene", "description", "marks", "direction", "score", "fold_share"]
    assert table.set_index("gene").drop(columns="score").loc[["g0", "g1"]].to_numpy().tolist() == [
        ["", "a", "up", 1],
        ["the second gene", "b", "down", 1],
    ]
    assert set(table["gene"][:2]) == {"g0", "g1"} and set(table["marks"][:4]) == set("abcd")
    assert sorted(table["gene"]) == sorted(GENES) and table["gene"].iloc[-1] == "g79"
    assert table["fold_share"].sum() == pytest.approx(4)


def test_of_two_classes_a_gene_marks_the_one_in_which_it_is_up():
    table = marker_table(make_study(*planted("ab")), GENES, DESCRIPTIONS).set_index("gene").dropna()
    assert list(table.loc[["g0", "g1"], "marks"]) == ["a", "a"] and set(table["direction"]) == {"up"}


def test_the_test_samples_of_a_split_play_no_part():
    X, y = planted("abc")
    split, changed = [(np.arange(0, 30, 2), np.arange(1, 30, 2))], X.copy()
    changed[1::2] = 0
    first, second = (marker_table(make_study(values, y, split), GENES, DESCRIPTIONS) for values in (X, changed))
    pd.testing.assert_frame_equal(first, second)


def test_known_markers_of_srbct_are_found():
    data = load_dataset("srbct")
    known = data.samples["class"] != "non-SRBCT"
    study = make_study(data.values[known], data.samples["class"][known])
    head = marker_table(study, data.values.columns, data.descriptions, cache=Cache(10**8)).head(40)
    for words, tumour in (("fibroblast growth factor receptor 4", "RMS"), ("caveolin 1", "EWS")):
        found = head[head["description"].str.contains(words)]
        assert found[["marks", "direction", "fold_share"]].to_numpy().tolist() == [[tumour, "up", 1]]
