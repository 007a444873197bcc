"""Accuracy on the public tumour sets."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from benchmarks.suite import published_split, score
from engine import evaluate_all, load_dataset, make_model, make_study

pytestmark = pytest.mark.filterwarnings("ignore:The least populated class")

BUNDLED_MEANS = {  # recommended, paper
    "panel-ridge": (87.7, 87.7),
    "kalman": (86.8, 83.3),
    "spectral-vq": (84.7, 60.4),
    "wavelet-ann": (86.5, 74.9),
    "svm": (87.1, 83.3),
    "ann": (85.3, 79.6),
    "1nn": (81.5, 72.7),
    "forest": (71.5, 67.0),
    "centroid": (83.6, 78.6),
}


@pytest.fixture(scope="module")
def bundled_studies():
    studies = []
    for data in map(load_dataset, ("srbct", "childhood-all", "tumours-14", "brain", "glioma")):
        labels = data.samples["class"].dropna()[lambda column: column != "non-SRBCT"]
        studies.append(
            make_study(data.values.loc[labels.index], labels, StratifiedKFold(5, shuffle=True, random_state=0))
        )
    return studies


@pytest.mark.parametrize("name", BUNDLED_MEANS)
def test_each_method_keeps_its_accuracy_on_the_bundled_sets(bundled_studies, name):
    models = [make_model(name, preset=preset) for preset in ("recommended", "paper")]
    scores = [[result.balanced_accuracy for result in evaluate_all(models, study)] for study in bundled_studies]
    slack = 2 if name in ("ann", "wavelet-ann", "forest") else 0.3  # another processor's rounding moves these
    assert 100 * np.mean(scores, axis=0) == pytest.approx(BUNDLED_MEANS[name], abs=slack)


def test_the_suites_scores_hold_and_the_papers_filter_lifts_nearest_neighbour(shared):
    """On the first of the suite's five draws of folds."""
    models = {name: make_model(name) for name in ("kalman", "panel-ridge")}
    models |= {"alone": make_model("1nn", preset="paper", normalise="none")}  # as in the paper
    models |= {"filtered": make_model("kalman", preset="paper", classifier="1nn", normalise="none")}
    assert score(models, seeds=[0]).mean().tolist() == pytest.approx([86.1, 87.1, 75.3, 78.8], abs=0.3)


@pytest.mark.parametrize("name", ["golub", "srbct", "mll", "gordon"])
def test_panel_ridge_makes_at_most_one_error_on_a_published_split(shared, name):
    assert evaluate_all([make_model("panel-ridge")], published_split(name))[0].errors <= 1
