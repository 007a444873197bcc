from dataclasses import replace

import joblib
import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import LeaveOneOut

from benchmarks.simulation import paired_rejections
from engine import Analysis, Cache, InputError, KFolds, leaderboard, load_dataset, make_model, make_study, sweep
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.significance import interval, paired_test, pairwise_p, permutation_test, shuffled_labels


def outcome(truth, correct, *, folds=5, repeats=1, groups=None):
    """A made-up evaluation of two classes, with the samples dealt to the folds in turn."""
    truth, samples = np.tile(truth, repeats), np.tile(np.arange(len(truth)), repeats)
    count = len(truth) // repeats
    return Evaluation(
        classes=np.array(["a", "b"]),
        samples=samples,
        folds=samples % folds + folds * np.repeat(np.arange(repeats), count),
        groups=samples if groups is None else groups[samples],
        truth=truth,
        predicted=np.where(np.tile(correct, repeats), truth, 1 - truth),
        scores=np.zeros((len(truth), 2)),
        train_size=count * (1 - 1 / folds) or count,
        train_seconds=0,
        test_seconds=0,
    )


def samples(signal, n=24):
    y = np.arange(n) % 2
    return np.random.default_rng(0).normal(size=(n, 30)) + signal * np.outer(y, np.arange(30) < 10), y


TRUTH = np.repeat([0, 1], 20)
RIGHT = np.arange(40) % 4 > 0


def test_folds_get_wilsons_interval_on_half_the_count():
    assert interval(outcome(TRUTH, RIGHT)) == pytest.approx(stats.binomtest(15, 20).proportion_ci(method="wilson"))


@pytest.mark.parametrize("right", [0, 30, 40])
def test_one_split_gets_the_exact_interval(right):
    result = outcome(TRUTH, np.arange(40) < right, folds=1)
    assert interval(result) == pytest.approx(stats.binomtest(right, 40).proportion_ci())


def test_repeats_and_replicates_do_not_narrow_the_interval():
    plain = interval(outcome(TRUTH, RIGHT))
    assert interval(outcome(TRUTH, RIGHT, repeats=10)) == pytest.approx(plain)
    assert interval(outcome(TRUTH.repeat(3), RIGHT.repeat(3), groups=np.arange(40).repeat(3))) == pytest.approx(plain)


def test_a_small_class_widens_the_interval():
    right = np.ones(40, bool)
    assert interval(outcome(np.repeat([0, 1], [36, 4]), right))[0] < interval(outcome(TRUTH, right))[0] - 0.1


@pytest.mark.parametrize(("errors", "widening"), [(20, 1.5), (40, 1.8)])
def test_folds_widen_mcnemars_variance_the_more_the_nearer_to_chance(errors, widening):
    a, b = outcome(TRUTH, np.ones(40, bool)), outcome(TRUTH, np.arange(40) >= errors)
    assert paired_test(a, b) == paired_test(b, a) == pytest.approx(2 * stats.t.sf(np.sqrt(errors / widening), 39))
    assert paired_test(a, a) == 1


def test_repeats_do_not_shrink_the_variance():
    once, often = (
        paired_test(*(outcome(TRUTH, np.arange(40) >= errors, repeats=repeats) for errors in (0, 15)))
        for repeats in (1, 20)
    )
    assert often == pytest.approx(once)


@pytest.mark.parametrize("signal", ["none", "strong"])
def test_the_paired_test_holds_its_level(signal):
    assert paired_rejections(40, "1:1", signal, "5 folds", markers=100, runs=150) <= 7


def test_a_clear_lead_on_real_data_is_found():
    analysis = Analysis(load_dataset("tumours-14"))
    board = leaderboard({name: analysis.evaluate(name) for name in ("panel-ridge", "svm", "1nn")})
    assert board.against_best["1nn"] < 0.01 < 0.05 < board.against_best["svm"]
    assert board.against_best["1nn"] < board.p_values.loc["panel-ridge", "1nn"]
    assert "puts 1nn behind it" in board.verdict


def test_folds_that_agree_by_luck_prove_nothing():
    assert paired_test(outcome(TRUTH, np.ones(40, bool)), outcome(TRUTH, np.arange(40) >= 5)) > 0.05


def test_one_split_gets_mcnemars_exact_test_with_groups_counted_once():
    a, b = np.arange(40) >= 2, np.arange(40) < 31
    expected = pytest.approx(stats.binomtest(2, 11).pvalue)
    assert paired_test(outcome(TRUTH, a, folds=1), outcome(TRUTH, b, folds=1)) == expected
    tripled = [outcome(TRUTH.repeat(3), r.repeat(3), folds=1, groups=np.arange(40).repeat(3)) for r in (a, b)]
    assert paired_test(*tripled) == expected


def test_leave_one_out_tells_large_differences_from_small():
    best, close, poor = (outcome(TRUTH, np.arange(40) >= errors, folds=40) for errors in (0, 2, 18))
    assert paired_test(best, poor) < 0.05 < 0.2 < paired_test(best, close)


def test_other_folds_are_refused():
    with pytest.raises(InputError, match="same samples and folds"):
        paired_test(outcome(TRUTH, RIGHT), outcome(TRUTH, RIGHT, folds=4))


def test_holms_correction():
    results = {str(errors): outcome(TRUTH, np.arange(40) >= errors, folds=1) for errors in (0, 6, 13)}
    table = pairwise_p(results)
    assert [table.loc["0", "13"], table.loc["6", "13"], table.loc["0", "6"]] == [3 / 2**12, 2 / 2**6, 1 / 2**5]
    assert table.equals(table.T)
    assert pairwise_p({"only": results["0"]}).to_numpy().tolist() == [[1]]


@pytest.mark.parametrize("cv", [3, LeaveOneOut(), [(np.arange(12), np.arange(12, 24))]])
def test_permutation_test_finds_a_signal_and_its_null_is_at_chance(cv):
    shares = []
    test = permutation_test(make_model("1nn"), make_study(*samples(3), cv), permutations=19, progress=shares.append)
    assert (test.observed, test.p_value, shares[-1]) == (1, 0.05, 1)
    assert test.null.mean() == pytest.approx(0.5, abs=0.1)


def test_permutation_test_counts_ties_against_the_model():
    X, y = samples(0)
    assert permutation_test(make_model("1nn"), make_study(0 * X, y, 3), permutations=5).p_value == 1


def test_groups_of_one_class_are_exchanged_whole_and_others_shuffled_within():
    groups = np.arange(24) // 2
    y = np.append(np.tile([0, 0, 1, 1], 4), np.tile([0, 1], 4))
    pairs = np.reshape(shuffled_labels(make_study(samples(0)[0], y, groups=groups), 50), (50, 12, 2))
    assert (pairs[:, :8, 0] == pairs[:, :8, 1]).all() and (pairs[:, 8:, 0] != pairs[:, 8:, 1]).all()
    assert (pairs.sum(axis=(1, 2)) == 12).all() and pairs.std(axis=0).min() > 0.4


def test_fixed_folds_keep_their_class_counts_and_others_are_restratified():
    study = make_study(*samples(0), 3)
    for fixed in (study.with_folds(study.folds), study.with_folds(study.folds[:1]), study):
        for labels in shuffled_labels(fixed, 5):
            assert (labels != study.y).any()
            assert all(labels[test].sum() == 4 for _, test in fixed.with_labels(labels).folds)


def test_a_shuffle_that_evens_the_classes_takes_fewer_folds():
    X, _ = samples(0, 7)
    study = make_study(X, [0] * 5 + [1] * 2, KFolds(5), groups=[0, 0, 1, 2, 3, 4, 5])
    assert len(permutation_test(make_model("1nn"), study, permutations=10).null) == 10


def numbers(n_jobs):
    study, model = make_study(*samples(0.7), 3), make_model("kalman")
    cells = sweep(model, study, {"q": [0.1, 10.0], "markers": [5, 0]}, n_jobs=n_jobs)
    test = permutation_test(model, study, permutations=6, n_jobs=n_jobs)
    return cells.table.to_dict(), cells.corrected, vars(replace(test, null=test.null.tolist()))


def test_worker_processes_give_the_same_numbers():
    assert numbers(2) == numbers(1)


def test_a_dask_cluster_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, processes=False, protocol="tcp://", **local) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = numbers(-1)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert spread == numbers(1)


def test_a_stopped_permutation_test_carries_on_and_gives_the_same_numbers(make_classes):
    model, study, cache, shares = make_model("1nn"), make_study(*make_classes()), Cache(10**8), []

    def stop_half_way(share):
        if share >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        permutation_test(model, study, permutations=8, cache=cache, progress=stop_half_way)
    resumed = permutation_test(model, study, permutations=8, cache=cache, progress=shares.append)
    assert shares == [5 / 8, 6 / 8, 7 / 8, 1]
    assert list(resumed.null) == list(permutation_test(model, study, permutations=8).null)
    assert list(permutation_test(model, study, permutations=3, cache=cache).null) == list(resumed.null[:3])
