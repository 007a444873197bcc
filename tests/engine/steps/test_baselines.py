import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from engine.steps.baselines import Forest, NearestNeighbour, OneAgainstRest, ShrunkenCentroid


@pytest.fixture
def weak(make_classes):
    """Training values and labels that leave many calls in doubt, and new samples."""
    return *make_classes(effect=0.8), make_classes((50, 50, 50), effect=0.8, seed=1)[0]


def test_nearest_neighbour_agrees_with_scikit_learn(weak):
    X, y, new = weak
    np.testing.assert_array_equal(
        NearestNeighbour().fit(X, y).predict(new), KNeighborsClassifier(1).fit(X, y).predict(new)
    )


@pytest.mark.parametrize("shrinkage", [0.3, 1.0])
def test_shrunken_centroids_agree_with_scikit_learn(weak, shrinkage):
    X, y, new = weak
    theirs = NearestCentroid(shrink_threshold=shrinkage).fit(X, y)
    spread = theirs.within_class_std_dev_ + np.median(theirs.within_class_std_dev_)
    distances = np.square((new[:, None] - theirs.centroids_) / spread).sum(axis=2)
    ours = ShrunkenCentroid(shrinkage=shrinkage).fit(X, y)
    np.testing.assert_array_equal(ours.predict(new), theirs.classes_[distances.argmin(axis=1)])


def test_shrinkage_always_leaves_a_gene(weak):
    X, y, _ = weak
    assert ShrunkenCentroid(shrinkage=1000).fit(X, y).coef_.any()


def test_forest_votes_as_scikit_learns_does(make_classes):
    (X, y), (new, _) = make_classes((9, 9, 9), 31), make_classes(genes=31, seed=1)
    theirs = RandomForestClassifier(400, max_features=5, random_state=0).fit(X, y).predict_proba(new)
    assert np.abs(Forest(trees=400).fit(X, y).class_scores(new) - theirs).mean() < 0.03


def test_one_against_rest_agrees_with_scikit_learn(weak):
    X, y, new = weak
    np.testing.assert_allclose(
        OneAgainstRest(Forest(trees=5)).fit(X, y).decision_function(new),
        OneVsRestClassifier(Forest(trees=5)).fit(X, y).decision_function(new),
    )
