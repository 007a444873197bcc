from dataclasses import replace

import numpy as np
import pytest

from engine import InputError, evaluate_all, make_model, make_study, sweep

Y = np.arange(40) % 2
NOISE = np.random.default_rng(0).normal(size=(40, 120))


def test_each_cell_is_that_models_evaluation_and_impossible_cells_are_skipped():
    study, model = make_study(NOISE + np.outer(Y, np.arange(120) < 6), Y, 3), make_model("kalman")
    result = sweep(model, study, {"q": [0.1, 10.0], "markers": [5, 20, 500]})
    assert len(result.table) == 4 and set(result.table["markers"]) == {5, 20}
    alone = [evaluate_all([model.with_settings(**cell)], study)[0].balanced_accuracy for cell in result.cells]
    assert list(result.table["balanced_accuracy"]) == alone and alone[result.best] == max(alone)


@pytest.mark.parametrize(("grid", "reason"), [({"markers": [500]}, "No combination"), ({"poles": [2]}, "no setting")])
def test_a_grid_that_cannot_work_is_refused(grid, reason):
    with pytest.raises(InputError, match=reason):
        sweep(make_model("1nn"), make_study(NOISE, Y), grid)


def test_with_shuffled_labels_the_best_cell_is_above_chance_and_the_corrected_estimate_is_not():
    rng, grid = np.random.default_rng(1), {"markers": [1, 2, 3, 5, 8, 12, 20, 40, 0], "standardise": [False, True]}
    results = [sweep(make_model("1nn"), make_study(NOISE, rng.permutation(Y)), grid) for _ in range(30)]
    assert np.mean([result.table["balanced_accuracy"].max() for result in results]) > 0.57
    assert np.mean([result.corrected for result in results]) == pytest.approx(0.5, abs=0.035)


def test_a_real_signal_survives_the_correction():
    study = make_study(NOISE + 3 * np.outer(Y, np.arange(120) < 20), Y)
    assert sweep(make_model("1nn"), study, {"markers": [5, 10, 20]}).corrected == 1


def test_labels_that_only_follow_the_batch_are_corrected_to_chance():
    rng, batch = np.random.default_rng(2), np.arange(120) % 2
    corrected = []
    for _ in range(8):
        labels = batch ^ (rng.random(120) < 0.15)
        values = rng.normal(size=(120, 60)) + 3 * np.outer(batch, np.arange(60) < 30)
        study = replace(make_study(values, labels), roles={"batch": batch.astype(str)})
        result = sweep(make_model("1nn", correct_batches=False, normalise="none"), study, {"markers": [5, 10, 20, 0]})
        assert result.evaluations[0].plain_accuracy > 0.6
        corrected.append(result.corrected)
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.04)
