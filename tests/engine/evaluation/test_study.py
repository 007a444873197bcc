import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from engine import InputError, KFolds, make_study

X = np.random.default_rng(0).normal(size=(30, 200))
Y = np.repeat(["a", "b"], [20, 10])


def fold_of_each(study):
    return np.argmax([np.isin(np.arange(30), test) for _, test in study.folds], axis=0)


def test_each_repeat_has_scikit_learns_stratified_folds():
    expected = [test for seed in (3, 4) for _, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, Y)]
    np.testing.assert_array_equal([test for _, test in make_study(X, Y, KFolds(5, 2, seed=3)).folds], expected)


def test_near_duplicates_join_their_groups_in_one_fold():
    values, groups = X.copy(), np.array(["p", "p", "q", "q", *[None] * 26])
    values[2] = values[1] + 0.001 * X[2]
    for seed in range(5):
        folds = fold_of_each(make_study(values, Y, KFolds(seed=seed), groups=groups))
        assert len(set(folds[:4])) == 1 and len(set(folds[4:])) == 5


def test_the_digest_follows_values_labels_folds_and_groups():
    split = [(np.arange(0, 30, 2), np.arange(1, 30, 2))]
    studies = [(X, Y), (X + 1, Y), (X, Y[::-1]), (X, Y, 3), (X, Y, split)]
    digests = [make_study(*parts).digest for parts in studies]
    assert len({*digests, make_study(X, Y, split, groups=np.arange(30) // 4).digest}) == 6
    assert make_study(X.copy(), list(Y)).digest == digests[0]


def test_the_shape_is_the_least_over_the_training_folds():
    shape = make_study(np.where(np.arange(200) < 7, np.nan, X), Y).shape
    assert (shape.genes, shape.classes, shape.smallest_class) == (193, 2, 8)


@pytest.mark.parametrize(
    ("y", "options", "reason"),
    [
        (Y[1:], {}, "one label a row"),
        (["a"] * 30, {}, "one class"),
        ([None, *Y[1:]], {}, "no label"),
        (Y, {"cv": 21}, "at most 20 folds"),
        (Y, {"cv": 1}, "at least 2"),
        (Y, {"groups": np.arange(30) % 3}, "at most 3 folds"),
        (Y, {"groups": [1, 2]}, "30 samples but 2 groups"),
        (Y, {"groups": [1, 2], "cv": [(np.arange(25), np.arange(25, 30))]}, "30 samples but 2 groups"),
        (Y, {"cv": [(np.arange(30), np.arange(0))]}, "samples to train on and samples to test"),
    ],
)
def test_what_cannot_be_validated_is_refused(y, options, reason):
    with pytest.raises(InputError, match=reason):
        make_study(X, y, **options).folds  # noqa: B018
