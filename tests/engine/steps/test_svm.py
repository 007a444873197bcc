import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg.lapack import dposv
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.engine_speed import textbook_rfe
from engine import InputError
from engine.steps.svm import LeadingGenes, LinearSVM, RFERanking, rfe_schedule


@pytest.mark.parametrize("cost", [0.3, 100.0])
@pytest.mark.parametrize("sizes", [(20, 8), (12, 9, 7)])
def test_svm_agrees_with_scikit_learn(make_classes, sizes, cost):
    (X, y), (new, _) = make_classes(sizes), make_classes(sizes, seed=1)
    weights = compute_sample_weight("balanced", y)
    unit = np.square(X - np.average(X, axis=0, weights=weights)).sum(axis=1).mean()
    svc = SVC(kernel="linear", C=cost / unit, tol=1e-6)
    expected = [svc.fit(X, y == label, sample_weight=weights).decision_function(new) for label in np.unique(y)]
    np.testing.assert_allclose(LinearSVM(cost=cost).fit(X, y).class_scores(new).T, expected, atol=5e-3)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 99),
    st.lists(st.integers(1, 70), min_size=2, max_size=4),
    st.sampled_from([1, 2, 5, 20, 300]),
    st.sampled_from([0.1, 1.0, 100.0]),
    st.sampled_from([0, 1, 5]),
    st.booleans(),
)
def test_scores_are_those_of_svc_on_any_shape_and_with_repeated_samples(seed, sizes, genes, cost, effect, rounded):
    random, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = random.normal(size=(len(y), genes)) + effect * random.normal(size=(len(sizes), genes))[y]
    X, weights = X.round() if rounded else X, compute_sample_weight("balanced", y)
    X -= np.average(X, axis=0, weights=weights)
    kernel = X @ X.T / max(np.square(X).sum(axis=1).mean(), 1e-9)
    ours = LinearSVM(cost=cost).fit(X, y).class_scores(X)[:, 0]
    theirs = SVC(kernel="precomputed", C=cost, tol=1e-4).fit(kernel, y == 0, weights).decision_function(kernel)
    # With no sample on the margin, a range of intercepts is equally good, and rounding can send SVC to one end of it.
    assert np.ptp(ours - theirs) < 5e-3
    our_loss, their_loss = (weights @ np.maximum(0, 1 - np.where(y == 0, own, -own)) / len(y) for own in (ours, theirs))
    assert our_loss == pytest.approx(their_loss, abs=2e-3)


def test_at_a_low_cost_the_boundary_stays_between_the_classes(make_classes):
    X, y = make_classes((22, 38), effect=4)
    assert LinearSVM(cost=0.001).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("cost", [0.1, 1.0, 100.0])
@pytest.mark.parametrize(("genes", "effect"), [(1, 1), (30, 0), (30, 1), (30, 9)])
def test_with_many_samples_the_loss_is_as_low_as_scikit_learns(make_classes, genes, effect, cost):
    X, y = make_classes((350, 100), genes, effect=effect)
    weights, signs = compute_sample_weight("balanced", y), np.where(y == "B", 1, -1)
    X -= np.average(X, axis=0, weights=weights)
    X /= np.sqrt(np.square(X).sum(axis=1).mean())
    ours, theirs = LinearSVM(cost=cost).fit(X, y), SVC(kernel="linear", C=cost, tol=1e-5).fit(X, y, weights)
    our_loss, their_loss = (
        coef @ coef / 2 + cost * weights @ np.maximum(0, 1 - signs * (X @ coef + intercept))
        for coef, intercept in ((svm.coef_[-1], svm.intercept_[-1]) for svm in (ours, theirs))
    )
    assert our_loss <= 1.0001 * their_loss + cost * 1e-4


@pytest.mark.parametrize("samples", [12, 500])
def test_constant_genes_score_nothing(samples):
    assert not LinearSVM().fit(np.full((samples, 3), 0.1), np.arange(samples) % 3).coef_.round(9).any()


@pytest.mark.parametrize("sizes", [(12, 9, 7), (300, 200, 100)])
def test_svm_ignores_units_and_origin(make_classes, sizes):
    X, y = make_classes(sizes)
    moved = 1000 * X + 1e6
    np.testing.assert_allclose(
        LinearSVM().fit(moved, y).class_scores(moved), LinearSVM().fit(X, y).class_scores(X), atol=5e-3
    )


def test_bold_first_steps_spare_most_solves_and_change_nothing(make_classes, monkeypatch):
    (X, y), solves = make_classes((60, 60), 2000, effect=0.5), []
    monkeypatch.setattr("engine.steps.svm.dposv", lambda *system: solves.append(1) or dposv(*system))
    bold, few = RFERanking().fit(X[:, :600], y).genes_, len(solves)
    monkeypatch.setattr("engine.steps.svm._BOLD_STEPS", 0)
    np.testing.assert_array_equal(RFERanking().fit(X[:, :600], y).genes_[:10], bold[:10])
    assert few < len(solves) - few


def test_schedule_halves_and_then_slows():
    assert rfe_schedule(4000)[:4] == [2000, 1000, 800, 640]
    assert rfe_schedule(6) == [4, 3, 2, 1]


def test_ranking_agrees_with_svc_on_the_same_schedule(make_classes):
    X, y = make_classes((15, 10), 300)
    np.testing.assert_array_equal(RFERanking().fit(X, y).genes_, textbook_rfe(X, y, tolerance=1e-9))


def test_ranking_agrees_with_scikit_learns_rfe_where_one_gene_goes_at_a_time(make_classes):
    X, y = make_classes((10, 10), 5, markers=2, effect=8)
    expected = RFE(SVC(kernel="linear", C=1e4), n_features_to_select=1).fit(X, y).ranking_.argsort()
    np.testing.assert_array_equal(RFERanking(cost=1e4).fit(X, y).genes_, expected)


def test_a_panel_is_drawn_from_the_true_markers(make_classes):
    X, y = make_classes(effect=4)
    ranking = RFERanking().fit(X, y)
    assert (ranking.genes_[:6] < 24).all()
    np.testing.assert_array_equal(LeadingGenes(6).fit_transform(ranking.transform(X)), X[:, ranking.genes_[:6]])
    with pytest.raises(InputError, match="120 genes"):
        LeadingGenes(121).fit(X)
