from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from engine import InputError, evaluate, interval, leaderboard, make_model, make_study, permutation_test, sweep
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.measures import summary
from engine.evaluation.significance import paired_test, shuffled_labels


def called(truth, predicted, batches):
    rows = np.arange(len(truth))
    arrays = (np.array(own) for own in (list("abc"), rows, rows % 5, rows, truth, predicted, np.zeros((len(rows), 3))))
    return Evaluation(*arrays, 1, 0, 0, batches=np.array(batches))


@given(st.integers(0, 10**6), st.integers(2, 3), st.integers(1, 6))
def test_a_rule_that_knows_only_the_batch_scores_chance(seed, classes, count):
    rng = np.random.default_rng(seed)
    batches = rng.integers(count, size=40)
    truth = np.where(rng.random(40) < 0.7, batches % classes, rng.integers(classes, size=40))
    a_class_of_the_batch = [truth[batches == batch][0] for batch in batches]
    result = called(truth, a_class_of_the_batch, batches)
    assert result.is_confounded or result.balanced_accuracy == pytest.approx(result.chance)
    assert result.is_confounded or called(truth, truth, batches).balanced_accuracy == 1


def test_batches_weigh_by_their_precision_and_one_of_a_single_class_not_at_all():
    truth, batches = [0] * 4 + [1] * 4 + [0] * 4 + [1] + [0] * 9, [0] * 8 + [1] * 5 + [2] * 9
    result = called(truth, truth[:8] + [0] * 14, batches)
    assert result.balanced_accuracy == pytest.approx((2 * 1 + 0.8 * 0.5) / 2.8)
    assert result.plain_accuracy == pytest.approx(balanced_accuracy_score(truth, result.predicted))
    assert np.ptp(interval(result)) > np.ptp(interval(replace(result, batches=None)))


def test_where_class_and_batch_coincide_nothing_is_claimed():
    truth = np.arange(20) % 2
    perfect, poor = called(truth, truth, truth), called(truth, 1 - truth, truth)
    assert perfect.is_confounded and perfect.plain_accuracy == 1
    assert np.isnan([perfect.balanced_accuracy, *interval(perfect), paired_test(perfect, poor)]).all()


def test_where_class_and_batch_coincide_no_sweep_board_or_shuffle_gives_a_figure():
    y = np.arange(20) % 2
    study, model = (
        make_study(np.random.default_rng(0).normal(y, size=(30, 20)).T, y, batch=y),
        make_model("svm", markers=0),
    )
    swept = sweep(model, study, {"cost": [0.1, 1.0]})
    board = leaderboard(dict(zip("ab", swept.evaluations, strict=True)))
    assert np.isnan([*swept.table["balanced_accuracy"], swept.corrected, *board.table["Balanced accuracy"]]).all()
    assert summary(swept.evaluations[0]).drop(["Accuracy", "Seconds to train", "Seconds to test"]).isna().all()
    for claim in (lambda: swept.best, lambda: permutation_test(model, study)):
        with pytest.raises(InputError, match="batch"):
            claim()


def test_batch_alone_is_scored_on_the_same_folds():
    batch = np.repeat(["x", "y"], 20)
    y = np.repeat([0, 1, 0, 1], [17, 3, 3, 17])
    X = np.random.default_rng(0).normal(size=(40, 30))
    assert evaluate(make_model("1nn"), X, y, batch=batch).batch_alone == 0.85
    assert evaluate(make_model("1nn"), X, y).batch_alone is None


@pytest.mark.parametrize("groups", [None, np.arange(24) // 2, np.arange(24) % 12])
def test_no_label_is_shuffled_out_of_its_batch(groups):
    y, batch = np.repeat([0, 1, 0, 1], [8, 4, 2, 10]), np.arange(24) // 12
    study = make_study(np.random.default_rng(0).normal(size=(24, 9)), y, 2, groups=groups, batch=batch)
    shuffles = np.array(shuffled_labels(study, 30))
    assert (shuffles.reshape(30, 2, 12).sum(axis=2) == [4, 10]).all() and (shuffles != y).any()
