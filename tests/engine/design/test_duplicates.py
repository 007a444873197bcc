import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.datasets import DATASETS, load_dataset
from engine.design.duplicates import correlations, duplicate_groups

pytestmark = pytest.mark.filterwarnings("error")


def copies(values):
    groups = duplicate_groups(values)
    return [list(np.flatnonzero(groups == group)) for group in np.flatnonzero(np.bincount(groups) > 1)]


def arrays(n_samples, n_genes=500, seed=0):
    """Unrelated samples that correlate above 0.99, as raw arrays do."""
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, n_genes) + rng.normal(0, 0.1, (n_samples, n_genes))


@pytest.mark.parametrize("name", [name for name, dataset in DATASETS.items() if dataset.bundled])
def test_bundled_sets(name):
    values = load_dataset(name).values
    expected = [["EWS-T13", "TEST-21"], ["EWS-C6", "EWS-C9"]] if name == "srbct" else []
    assert [list(values.index[rows]) for rows in copies(values.to_numpy())] == expected


def test_reference_sets_have_none(shared):
    paths = list(shared.glob("data/reference/*/expression.tsv.gz"))
    assert paths
    for path in paths:
        assert copies(pd.read_table(path, index_col=0).to_numpy().T) == [], path.parent.name


def test_finds_rescaled_rounded_and_gappy_copies():
    values = arrays(20)
    values[5] = (1.1 * values[2] + 3).round(2)
    values[9] = values[2]
    values[9, ::7] = np.nan
    before = values.copy()
    assert copies(values) == [[2, 5, 9]]
    np.testing.assert_array_equal(values, before)


@pytest.mark.parametrize(("n_samples", "times"), [(1, 2), (2, 2), (10, 2), (10, 3)])
def test_every_sample_repeated(n_samples, times):
    groups = duplicate_groups(np.tile(arrays(n_samples), (times, 1)))
    assert list(groups) == list(range(n_samples)) * times


@given(st.integers(1, 12), st.sampled_from([1, 2, 10, 100, 300]), st.sampled_from([0, 1, 50]), st.integers(0, 99))
def test_no_false_pairs_in_small_sets_however_far_apart_the_classes(n_samples, n_genes, effect, seed):
    values = arrays(n_samples, n_genes, seed)
    values[::2, ::2] += effect
    assert copies(values) == []


def test_empty_and_constant_samples_are_not_copies():
    values = arrays(10)
    values[:2], values[2:4], values[4, 0] = np.nan, 0.1, np.inf
    assert copies(values) == []


def test_correlations_agree_with_pandas():
    values = arrays(5).clip(6, 10)
    values[1, ::3] = values[2, ::4] = np.nan
    np.testing.assert_allclose(correlations(values), pd.DataFrame(values.T).corr())
