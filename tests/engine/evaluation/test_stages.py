import numpy as np
import pandas as pd
import pytest

from engine import load_dataset, make_model, make_study
from engine.evaluation.stages import evaluate_stages

MODEL = make_model("wavelet-ann")


def test_stages_equal_passing_each_sample_down_a_tree_of_models():
    data = load_dataset("glioma")
    X, labels = data.values.to_numpy(), data.samples[["class", "histology_pattern"]]
    first, second = labels.to_numpy(str).T
    study = make_study(X, data.samples["subtype"])
    right = []
    for train, test in study.folds:
        calls = MODEL.with_settings().fit(X[train], first[train]).predict(X[test])
        below = {
            c: MODEL.with_settings().fit(X[train][first[train] == c], second[train][first[train] == c])
            for c in set(first)
        }
        right += [
            c == first[row] and below[c].predict(X[[row]])[0] == second[row] for row, c in zip(test, calls, strict=True)
        ]
    stages = evaluate_stages(MODEL, study, labels)
    assert stages.path_accuracy == pytest.approx(np.mean(right))
    assert len(stages.forks) == 3 and stages.sizes["glioblastoma", "classic"] == 14


def test_a_branch_that_does_not_split_needs_no_model():
    data = load_dataset("brain")
    stages = evaluate_stages(MODEL, make_study(data.values, data.samples["class"]), data.samples[["tumour", "class"]])
    assert list(stages.forks) == [(), ("tumour",)]
    assert stages.stage_accuracy(0) > 0.85 and stages.stage_accuracy(1) > 0.7


def test_classes_of_one_or_two_samples_and_missing_labels(shared):
    folder = shared / "data/reference/brain_grzmil"
    X, samples = pd.read_table(folder / "expression.tsv.gz", index_col=0).T, pd.read_table(folder / "samples.tsv")
    stages = evaluate_stages(MODEL, make_study(X, samples["class"]), samples[["tumour", "lineage", "grade"]])
    assert stages.sizes[("normal",)] == 2 and stages.sizes["tumour", "mixed"] == 1
    assert 0.4 < stages.path_accuracy <= 31 / 32  # the lone mixed tumour cannot be learned
