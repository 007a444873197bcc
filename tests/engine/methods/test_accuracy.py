"""Accuracy on the public tumour sets."""

import pytest

from benchmarks.suite import published_split, score
from engine import evaluate_all, make_model

pytestmark = [pytest.mark.usefixtures("shared"), pytest.mark.filterwarnings("ignore:The least populated class")]


def test_the_papers_filter_lifts_nearest_neighbour():
    alone, filtered = make_model("1nn", preset="paper"), make_model("kalman", preset="paper", classifier="1nn")
    means = score({"alone": alone, "filtered": filtered}).mean()
    assert means["filtered"] - means["alone"] >= 2.5


def test_the_recommended_presets_keep_their_accuracy():
    means = score({name: make_model(name) for name in ("kalman", "panel-ridge")}).mean()
    assert means["kalman"] > 84.5
    assert means["panel-ridge"] > 85.5


@pytest.mark.parametrize("name", ["golub", "srbct", "mll", "gordon"])
def test_panel_ridge_makes_at_most_one_error_on_a_published_split(name):
    assert evaluate_all([make_model("panel-ridge")], published_split(name))[0].errors <= 1
