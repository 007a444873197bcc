import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut

from engine import evaluate, evaluate_all, leaderboard, load_dataset, make_model, make_study
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.measures import Ranking, call_weights, class_measures, curves, roc_area, summary


@pytest.fixture(scope="module")
def glioma():
    data = load_dataset("glioma")
    return data.values, data.samples["subtype"]


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2, max_size=40))
def test_areas_agree_with_scikit_learn_even_with_ties(pairs):
    scores, positive = map(np.array, zip(*pairs, (3, True), (3, False), strict=True))
    ranking = Ranking.of(scores, positive)
    assert ranking.roc_area() == pytest.approx(metrics.roc_auc_score(positive, scores))
    assert ranking.precision_recall_area() == pytest.approx(metrics.average_precision_score(positive, scores))


def test_rank_measures_on_a_worked_example():
    ranking = Ranking.of(np.array([6, 5, 4, 3, 2, 1]), np.array([0, 1, 1, 0, 1, 0], bool))
    assert ranking.break_even() == pytest.approx(2 / 3)
    assert ranking.median_fallout() == pytest.approx(1 / 3)
    assert ranking.lift_area() == pytest.approx(np.mean([0, 1, 4 / 3, 1, 6 / 5, 1]))
    assert ranking.roc_curve()[[0, 50, 100]] == pytest.approx([0, 2 / 3, 1])


def test_class_measures_agree_with_scikit_learn(glioma):
    result = evaluate(make_model("1nn"), *glioma)
    table = class_measures(result)
    expected = metrics.precision_recall_fscore_support(result.truth, result.predicted)[:3]
    np.testing.assert_allclose(table[["Positive predictive value", "Sensitivity", "F-measure"]].T, expected)
    (rejected, alarms), (_, hits) = metrics.multilabel_confusion_matrix(result.truth, result.predicted).transpose(
        1, 2, 0
    )
    np.testing.assert_allclose(table["Specificity"], rejected / (rejected + alarms))
    np.testing.assert_allclose(table["Class accuracy"], (rejected + hits) / 50)
    assert summary(result)["Sensitivity"] == pytest.approx(result.balanced_accuracy)
    assert curves(result, Ranking.lift_curve).iloc[-1].to_numpy() == pytest.approx(1)


def test_roc_area_is_averaged_over_folds_but_pooled_for_leave_one_out():
    data = load_dataset("glioma")

    def area(result, rows):
        return metrics.roc_auc_score(result.truth[rows], np.diff(result.scores[rows])[:, 0])

    folded, single = (
        evaluate(make_model("centroid"), data.values, data.samples["class"], cv) for cv in (5, LeaveOneOut())
    )
    assert roc_area(folded) == pytest.approx(np.mean([area(folded, folded.folds == fold) for fold in range(5)]))
    assert roc_area(single) == pytest.approx(area(single, slice(None)))


def in_batches(truth, batches, scores):
    rows, classes = np.arange(len(truth)), np.array(list("ABC"))[: scores.shape[1]]
    return Evaluation(classes, rows, rows % 2, rows, truth, scores.argmax(axis=1), scores, 9, 0, 0, batches, batches)


@pytest.mark.parametrize("counts", [[[30, 5], [4, 20], [9, 0]], [[30, 5, 0], [4, 20, 0], [3, 2, 20]]])
def test_a_score_that_follows_the_batch_has_half_the_roc_area(counts):
    batches, truth = np.repeat(np.argwhere(np.array(counts) >= 0), np.ravel(counts), axis=0).T
    classes = np.eye(len(counts[0]))
    result = in_batches(truth, batches, classes[batches % len(classes)])
    assert result.plain_accuracy > 0.8
    np.testing.assert_allclose(class_measures(result)["ROC area"], 0.5)
    np.testing.assert_allclose(np.bincount(truth, call_weights(result)), np.bincount(truth))
    assert roc_area(in_batches(truth, batches, classes[truth] + 9 * classes[batches % 2])) == pytest.approx(1)
    if len(classes) == 2:
        assert summary(result)[["Sensitivity", "Specificity"]].tolist() == pytest.approx([0.5, 0.5])


def test_there_is_no_roc_area_where_class_and_batch_coincide():
    truth = np.repeat([0, 1], 5)
    result = in_batches(truth, truth, np.eye(2)[truth])
    assert np.isnan(roc_area(result)) and class_measures(result)["ROC area"].isna().all()
    assert curves(result, Ranking.roc_curve).empty


def test_the_leaderboard_ranks_judges_and_finds_a_mislabelled_sample():
    data = load_dataset("srbct")
    labels = data.samples["class"][lambda column: column != "non-SRBCT"].copy()
    labels.iloc[0] = "BL"
    study = make_study(data.values.loc[labels.index], labels, 10)
    models = {
        "crippled": make_model("wavelet-ann", wavelet="haar", level=12, markers=0),
        "ridge": make_model("panel-ridge"),
    }
    board = leaderboard(dict(zip(models, evaluate_all(list(models.values()), study), strict=True)))
    assert board.best == "ridge" and "sets it apart from every other" in board.verdict
    assert board.error_rates["ridge"][0] == 1
    assert pd.Index(board.always_wrong).isin(board.error_rates.query("ridge == 1").index).all()
