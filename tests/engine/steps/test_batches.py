"""The expected values are those of ComBat in sva 3.46."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import InputError
from engine.steps.batches import BatchCorrector

BATCH = np.repeat([0, 1, 2], [5, 7, 6])
Y = np.array([0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1])


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return rng.normal(8, 1, (18, 40)) * rng.uniform(0.7, 1.4, (3, 40))[BATCH] + np.outer(Y, rng.normal(0, 1, 40))


def test_without_labels_it_is_combat(X):
    expected = [
        8.80607992,
        7.26067429,
        7.79647957,
        7.91894313,
        7.31357336,
        6.23561633,
        7.91538671,
        6.37214901,
        8.72601298,
    ]
    np.testing.assert_allclose(
        BatchCorrector().fit_transform(X, batch=BATCH)[[0, 5, 17], :3].ravel(), expected, atol=1e-4
    )


def test_with_labels_it_has_combats_batch_means_and_spreads(X):
    corrected = BatchCorrector().fit_transform(X, Y, batch=BATCH)[:, :3]
    means = [8.87566332, 7.72775659, 7.37473224, 8.41732539, 7.20064882, 7.16897567, 8.745824, 7.49367286, 7.32195017]
    np.testing.assert_allclose(pd.DataFrame(corrected).groupby(BATCH).mean().to_numpy().ravel(), means, atol=1e-4)
    np.testing.assert_allclose(corrected[0] - corrected[1], [1.46851725, -1.47759608, -0.69724504], atol=1e-4)


def test_it_is_combat_on_the_bladder_study(shared):
    folder = shared / "data/reference/bladder"
    values = pd.read_table(folder / "expression.tsv.gz", index_col=0).T.to_numpy()
    corrected = BatchCorrector().fit_transform(values, batch=pd.read_table(folder / "samples.tsv")["batch"])
    expected = [10.0865434, 5.51920911, 6.56173828, 9.70093669, 5.34682544, 6.01964875]
    np.testing.assert_allclose(corrected[[0, 29], :3].ravel(), expected, atol=1e-4)


def test_each_new_sample_is_corrected_on_its_own_unless_its_batch_is_unknown(X):
    step = BatchCorrector().fit(X, Y, batch=BATCH)
    np.testing.assert_array_equal(step.transform(X[6:7], batch=[1]), step.transform(X, batch=BATCH)[6:7])
    np.testing.assert_array_equal(step.transform(X[:2], batch=["new", None]), X[:2])
    np.testing.assert_array_equal(step.transform(X), X)
    with pytest.raises(InputError, match="18 samples but 2 batches"):
        step.transform(X, batch=[0, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("batch", [Y, np.zeros(18), np.arange(18)], ids=["the class", "one", "each its own"])
def test_batches_that_cannot_be_compared_are_left_alone(X, batch):
    np.testing.assert_array_equal(BatchCorrector().fit_transform(X, Y, batch=batch), X)


@pytest.mark.filterwarnings("error")
def test_a_gene_that_is_constant_in_a_batch_is_left_alone(X):
    X[BATCH == 1, 0], X[:, 1] = 3, 0
    np.testing.assert_allclose(BatchCorrector().fit_transform(X, batch=BATCH)[:, :2], X[:, :2])


@parametrize_with_checks([BatchCorrector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
