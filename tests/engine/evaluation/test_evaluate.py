import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict

from engine import Cache, evaluate, evaluate_all, make_model, make_study
from engine.steps.preprocess import Preprocessor

Y = np.repeat(["a", "b", "c"], [15, 9, 6])
X = np.random.default_rng(0).normal(size=(30, 60)) + np.outer(np.unique(Y, return_inverse=True)[1], np.arange(60) < 8)


@pytest.mark.parametrize("cv", [StratifiedKFold(3, shuffle=True, random_state=0), LeaveOneOut()])
@pytest.mark.parametrize("model", [make_model("kalman", markers=10), make_model("panel-ridge"), LogisticRegression()])
def test_it_agrees_with_scikit_learn(model, cv):
    result, expected = evaluate(model, X, Y, cv), cross_val_predict(model, X, Y, cv=cv)
    assert list(result.classes[result.predicted]) == list(expected[result.samples])
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(Y, expected))
    assert result.weights @ result.correct == pytest.approx(result.balanced_accuracy)
    assert (result.accuracy, result.errors) == (metrics.accuracy_score(Y, expected), (expected != Y).sum())
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(Y, expected))


@pytest.mark.parametrize("trained", [15, 24])
def test_a_class_that_training_lacks_is_never_called(trained):
    result = evaluate(make_model("1nn"), X, Y, [(np.arange(1, trained), np.array([0, 28, 29]))])
    assert np.isneginf(result.scores[:, 2]).all() and not result.correct[1:].any()
    assert (result.chance, result.train_size) == (0.5, trained - 1)


def test_shared_steps_are_fitted_once_and_give_the_same_scores(monkeypatch):
    study, models = make_study(X, Y, 3), [make_model("kalman", q=q) for q in (0.1, 1.0, 10.0)]
    separately = [evaluate_all([model], study)[0] for model in models]
    fits, fit, cache = [], Preprocessor.fit_transform, Cache(10**8)
    monkeypatch.setattr(Preprocessor, "fit_transform", lambda *given: fits.append(1) or fit(*given))
    together = evaluate_all(models[:2], study, cache=cache) + evaluate_all(models[2:], study, cache=cache)
    assert len(fits) == 3
    np.testing.assert_allclose([r.scores for r in together], [r.scores for r in separately], atol=1e-3)


def test_progress_can_stop_the_work():
    def stop(share):
        if share > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        evaluate_all([make_model("1nn")], make_study(X, Y), progress=stop)
