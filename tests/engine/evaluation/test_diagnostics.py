from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from engine import evaluate_all, make_model, make_study
from engine.evaluation.diagnostics import at_threshold, calibration_table, diagnostic_measures, held_out_probabilities
from engine.evaluation.evaluate import Evaluation

MODEL = make_model("centroid")


def one_split(truth, leads):
    rows = np.arange(len(truth))
    scores = np.column_stack([-leads, leads])
    return Evaluation(np.array(["A", "B"]), rows, 0 * rows, rows, truth, (leads > 0).astype(int), scores, 50, 0, 0)


def test_measures_equal_scikit_learns_and_intervals_equal_scipys():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [45, 25])
    result = one_split(truth, rng.normal(truth - 0.5))
    table, calls = diagnostic_measures(result).loc["B"], result.predicted
    expected = [
        *(recall_score(truth, calls, pos_label=label) for label in (1, 0)),
        *(precision_score(truth, calls, pos_label=label) for label in (1, 0)),
        roc_auc_score(truth, result.scores[:, 1]),
    ]
    np.testing.assert_allclose(table["Estimate"], expected)
    exact = binomtest(int(calls[truth == 1].sum()), 25).proportion_ci()
    np.testing.assert_allclose(table.loc["Sensitivity"].iloc[1:], exact)


@pytest.mark.parametrize("distance", [0.0, 1.0, 3.0])
def test_the_interval_of_the_roc_area_covers_the_truth(distance):
    rng, truth, area = np.random.default_rng(1), np.repeat([0, 1], [24, 12]), norm.cdf(distance / np.sqrt(2))
    tables = (diagnostic_measures(one_split(truth, rng.normal(distance * truth))) for _ in range(150))
    covered = [low <= area <= high for _, low, high in (table.loc[("B", "ROC area")] for table in tables)]
    assert np.mean(covered) > 0.92


def test_a_class_that_is_never_called_has_no_positive_predictive_value():
    table = diagnostic_measures(one_split(np.repeat([0, 1], 5), -np.ones(10))).loc["B", "Estimate"]
    assert np.isnan(table["Positive predictive value"]) and table["Sensitivity"] == 0


def test_a_test_samples_label_has_no_say_in_any_probability(make_classes):
    X, y = make_classes((20, 20), effect=0.8)
    study = make_study(X, y, [(np.arange(28), np.arange(28, 40))])
    flipped = replace(study, y=np.r_[y[:28], np.where(y[28:] == "A", "B", "A")])
    np.testing.assert_array_equal(held_out_probabilities(MODEL, study), held_out_probabilities(MODEL, flipped))


def test_probabilities_are_calibrated_and_a_threshold_trades_the_errors(make_classes):
    study = make_study(*make_classes((200, 200), effect=0.5))
    result, probabilities = evaluate_all([MODEL], study)[0], held_out_probabilities(MODEL, study)
    table = calibration_table(result, probabilities[:, 1], result.truth == 1)
    assert table["Calls"].sum() == 400 and table["Stated"].between(table["95% low"], table["95% high"]).all()
    lenient, even, strict = (at_threshold(result, probabilities, 1, threshold) for threshold in (0.2, 0.5, 0.8))
    np.testing.assert_array_equal(even.predicted, result.predicted)
    assert lenient.confusion[1, 1] > even.confusion[1, 1] > strict.confusion[1, 1]
    assert lenient.confusion[0, 0] < even.confusion[0, 0] < strict.confusion[0, 0]
