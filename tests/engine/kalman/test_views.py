import numpy as np
import pytest
from sklearn.decomposition import PCA

from engine import load_dataset, make_model, make_study
from engine.evaluation.markers import filtered_matrix, fisher_ratio, panel_separation
from engine.figures.samples import cluster_order, locally_linear, radviz
from engine.steps.pca import principal_coordinates


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_principal_coordinates_agree_with_scikit_learn(rng):
    train, test = rng.normal(size=(12, 40)), rng.normal(size=(5, 40))
    _, ours, shares = principal_coordinates(train, test)
    theirs = PCA(11).fit(train)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs.transform(test)), atol=1e-8)
    np.testing.assert_allclose(shares, theirs.explained_variance_ratio_)


def test_held_out_samples_do_not_shape_an_embedding(rng):
    train, test = rng.normal(size=(15, 8)), rng.normal(size=(4, 8))
    for embed in (locally_linear, radviz):
        np.testing.assert_allclose(embed(train, test)[1][:1], embed(train, test[:1])[1], atol=1e-8)


def test_radviz_puts_a_sample_with_one_gene_on_its_anchor():
    np.testing.assert_allclose(radviz(np.eye(4), np.eye(4)[[1]])[1], [[0, 1]], atol=1e-6)


def test_clusters_are_adjacent():
    assert cluster_order(np.array([[0.0], [9], [1], [10]])).tolist() in ([0, 2, 1, 3], [1, 3, 0, 2])


def test_the_fisher_ratio_of_two_classes_is_hotellings_statistic(rng):
    a, b = rng.normal(size=(30, 3)), rng.normal(1, size=(20, 3))
    gap, within = a.mean(axis=0) - b.mean(axis=0), 29 * np.cov(a.T) + 19 * np.cov(b.T)
    assert fisher_ratio(np.vstack([a, b]), np.repeat([0, 1], [30, 20])) == pytest.approx(
        12 * gap @ np.linalg.solve(within, gap)
    )
    assert fisher_ratio(rng.normal(size=(6, 10)), np.repeat([0, 1], 3)) < 20


def test_held_out_values_do_not_separate_under_shuffled_labels(rng):
    data, model = load_dataset("leukemia"), make_model("kalman")
    true, shuffled = (
        make_study(data.values, y) for y in (data.samples["class"], rng.permutation(data.samples["class"]))
    )
    assert panel_separation(model, true) > 4 * panel_separation(model, shuffled)


def test_a_filtered_sample_does_not_depend_on_its_own_label():
    data, model = load_dataset("glioma"), make_model("kalman", markers=0)
    study = make_study(data.values, data.samples["class"])
    relabelled = study.y.copy()
    relabelled[0] = relabelled[-1]
    before, after = (
        filtered_matrix(model, study),
        filtered_matrix(model, make_study(data.values, relabelled, study.folds)),
    )
    assert relabelled[0] != study.y[0] and not np.isnan(before).any()
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("shape", [(1100, 1050), (3000, 40)])
def test_the_first_components_of_a_large_matrix_agree_with_scikit_learn(rng, shape):
    train = (rng.normal(size=shape) + rng.normal(size=(shape[0], 2)) * [3, 1] @ rng.normal(size=(2, shape[1]))).astype(
        "f"
    )
    pca = PCA(2, svd_solver="arpack").fit(train.astype(float))
    fitted, held_out, shares = principal_coordinates(train, train[:5], 2)
    np.testing.assert_allclose(np.abs(fitted), np.abs(pca.transform(train)), atol=1e-2)
    np.testing.assert_allclose(held_out, fitted[:5], atol=1e-2)
    np.testing.assert_allclose(shares, pca.explained_variance_ratio_, rtol=1e-3)


def test_a_large_study_is_embedded_with_its_classes_apart(rng):
    side = np.repeat([-1.0, 1.0], 550)
    values = rng.normal(size=(1100, 5)) + 2 * side[:, None] * [1, 0, 0, 0, 0]
    train, test = locally_linear(values, values[::50])
    assert (train.shape, test.shape) == ((1100, 2), (22, 2))
    assert max(abs(np.corrcoef(axis, side)[0, 1]) for axis in train.T) > 0.8
