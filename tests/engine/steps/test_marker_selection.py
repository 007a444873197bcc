import numpy as np
import pandas as pd

from engine.steps.markers import MarkerSelector, marker_scores, ranked_markers


def test_scores_follow_their_definition(make_classes):
    X, y = make_classes()
    by_class = pd.DataFrame(X).groupby(y)
    means, sds = by_class.mean(), by_class.std(ddof=0)
    expected = (means - means.mean()) / ((sds + sds.mean() + sds.mean().median()) / 2)
    np.testing.assert_allclose(marker_scores(X, np.unique(y, return_inverse=True)[1]), expected)


def test_classes_take_turns_and_no_gene_comes_twice():
    scores = np.array([[9.0, -8, 0, 1, 2], [7, 0, 1, -6, 2]])
    assert ranked_markers(scores, 2).tolist() == [0, 1, 3]
    assert sorted(ranked_markers(scores, 99)) == [0, 1, 2, 3, 4]


def test_the_true_markers_are_kept_in_chip_order(make_classes):
    X, y = make_classes(effect=6)
    assert MarkerSelector(8).fit(X, y).genes_.tolist() == list(range(24))
    assert np.bincount(MarkerSelector(9, shared=True).fit(X, y).genes_ // 8).tolist() == [3, 3, 3]


def test_grouping_makes_neighbours_of_a_classs_markers(make_classes):
    X, y = make_classes(effect=6)
    order = np.random.default_rng(0).permutation(X.shape[1])
    genes = MarkerSelector(8, grouped=True).fit(X[:, order], y).genes_
    assert (order[genes] // 8).tolist() == [0] * 8 + [1] * 8 + [2] * 8


def test_a_gene_that_barely_varies_does_not_outrank_a_true_marker():
    codes = np.arange(20) % 2
    X = np.random.default_rng(0).normal(size=(20, 50))
    X[:, 0], X[:, 1] = X[:, 0] + 3 * codes, 0.001 * (X[:, 1] + 30 * codes)  # by a t-test, the second would win
    assert list(MarkerSelector(1, shared=True).fit(X, codes).genes_) == [0]


def test_ties_go_by_chip_order():
    scores = np.tile(np.arange(500) % 2 + 1.0, (2, 1))
    assert list(ranked_markers(scores, 100)) == list(range(1, 200, 2))
