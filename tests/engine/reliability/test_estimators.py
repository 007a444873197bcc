import numpy as np
import pytest
import skfuzzy
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine.errors import InputError
from engine.reliability.clustering import FuzzyCMeans, NormalMixture


def two_groups(dimensions=2):
    random = np.random.default_rng(0)
    bright = random.normal(7.5, 1, (700, 1)) + random.normal(0, 0.4, (700, dimensions))
    return np.vstack([random.normal(5, 0.7, (1300, dimensions)), bright])


@parametrize_with_checks([FuzzyCMeans(), NormalMixture()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fuzziness", [1.25, 2, 3])
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_cmeans_agrees_with_scikit_fuzzy(fuzziness, dimensions):
    points = two_groups(dimensions)
    centres, memberships, _, _, objectives, *_ = skfuzzy.cmeans(points.T, 2, fuzziness, 1e-9, 500, seed=1)
    order = np.argsort(centres.sum(axis=1))
    model = FuzzyCMeans(fuzziness=fuzziness).fit(points)
    np.testing.assert_allclose(model.cluster_centers_, centres[order], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(points), memberships[order].T, atol=1e-4)
    assert model.objective_ == pytest.approx(objectives[-1])
    assert (model.labels_ == model.predict(points)).all()


@pytest.mark.parametrize("fuzziness", [1.1, 2])
def test_a_point_on_a_centre_belongs_to_it_wholly(fuzziness):
    model = FuzzyCMeans(fuzziness=fuzziness).fit([[0, 0]] * 5 + [[4, 4]] * 5)
    np.testing.assert_allclose(model.cluster_centers_, [[0, 0], [4, 4]], atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(model.cluster_centers_), np.eye(2), atol=1e-12)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_mixture_agrees_with_scikit_learn_run_to_convergence(dimensions):
    points = two_groups(dimensions)
    other = GaussianMixture(2, tol=1e-14, max_iter=2000, random_state=0).fit(points)
    order = np.argsort(other.means_.sum(axis=1))
    for model, tolerance in (NormalMixture(), 5e-3), (NormalMixture(tol=1e-9, max_iter=2000), 1e-5):
        assert model.fit(points).converged_
        for name in "weights_", "means_", "covariances_":
            np.testing.assert_allclose(getattr(model, name), getattr(other, name)[order], atol=tolerance)
    np.testing.assert_allclose(model.predict_proba(points), other.predict_proba(points)[:, order], atol=1e-5)
    assert model.score(points) == pytest.approx(other.score(points))


def test_restarts_find_the_better_of_two_optima():
    random = np.random.default_rng(0)
    points = random.normal(np.repeat([0, 5.4, 10], 200), np.repeat([0.1, 0.1, 0.001], 200))[:, None]
    assert NormalMixture(n_init=10).fit(points).score(points) > NormalMixture().fit(points).score(points) + 0.5


@pytest.mark.parametrize("estimator", [FuzzyCMeans, NormalMixture])
def test_results_do_not_depend_on_the_origin(estimator):
    near, far = (estimator().fit(points).predict_proba(points) for points in (two_groups(), two_groups() + 1e7))
    np.testing.assert_allclose(near, far, atol=1e-5)


def test_points_on_a_line_have_a_mixture():
    points = np.repeat(two_groups(1), 2, axis=1)
    assert NormalMixture().fit(points).weights_ == pytest.approx([0.65, 0.35], abs=0.05)


@pytest.mark.parametrize(
    ("model", "points", "message"),
    [
        (FuzzyCMeans(), np.ones((9, 2)), "equal"),
        (NormalMixture(), np.ones((9, 2)), "equal"),
        (NormalMixture(), [[1, 2]], "1 sample"),
        (FuzzyCMeans(fuzziness=1), np.eye(2), "above 1"),
        (FuzzyCMeans(n_init=0), np.eye(2), "one start"),
        (NormalMixture(n_init=0), np.eye(2), "one start"),
    ],
)
def test_what_cannot_work_is_refused(model, points, message):
    with pytest.raises(InputError, match=message):
        model.fit(points)
