"""`make_model` as scikit-learn's users expect it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_html_repr

from engine import METHODS, InputError, make_model
from engine.methods.model import Training


@pytest.mark.parametrize("name", METHODS)
def test_every_setting_is_a_parameter(name):
    model = make_model(name, preset="paper")
    assert model.get_params() == {"method": name, "preset": "paper"} | METHODS[name].values("paper")
    assert name in estimator_html_repr(model)


def test_a_new_preset_moves_only_the_settings_that_were_not_given():
    model = clone(make_model("kalman", markers=200)).set_params(preset="paper")
    assert (model.markers, model.standardise, model.cost) == (200, False, 100)
    model.cost = 3.0
    assert repr(model) == "make_model('kalman', preset='paper', markers=200, cost=3.0)"
    with pytest.raises(InputError, match="no setting 'poles'"):
        model.set_params(poles=4)


def test_a_grid_may_search_methods_and_presets(make_classes):
    X, y = make_classes(effect=0.8)
    grid = {"method": ["svm", "1nn"], "preset": ["recommended", "paper"]}
    search = GridSearchCV(make_model("kalman"), grid, cv=3, scoring="neg_log_loss", error_score="raise").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize("effect", [0, 1.5])
@pytest.mark.parametrize("name", METHODS)
def test_probabilities_agree_with_the_calls_and_with_how_often_they_are_right(make_classes, name, effect):
    gaps = []
    for seed in range(3):
        X, y = make_classes((25, 20, 15), effect=effect, markers=4, seed=seed)
        new, truth = make_classes((125, 100, 75), effect=effect, markers=4, seed=9)
        model = make_model(name).fit(X, y)
        probabilities, calls = model.predict_proba(new), model.predict(new)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], calls)
        gaps.append(probabilities.max(axis=1).mean() - np.mean(calls == truth))
    assert abs(np.mean(gaps)) < 0.1


def test_a_subjects_second_sample_does_not_raise_the_confidence(make_classes):
    X, y = make_classes((15, 15), effect=0)
    twice, subject = np.vstack([X, X]) + np.random.default_rng(0).normal(0, 0.4, (60, 120)), np.tile(np.arange(30), 2)
    new = make_classes((50, 50), effect=0, seed=1)[0]
    plain, grouped = (make_model("svm").fit(twice, np.tile(y, 2), subject=each) for each in (None, subject))
    assert grouped.predict_proba(new).max(axis=1).mean() < 0.6 < plain.predict_proba(new).max(axis=1).mean()


def test_calibration_is_learned_once_and_only_when_asked_for(make_classes, monkeypatch):
    calibrate, calls = Training.calibrate, []
    monkeypatch.setattr(Training, "calibrate", lambda self: calls.append(1) or calibrate(self))
    X, y = make_classes()
    model = make_model("svm").fit(X, y)
    assert model.score(X, y) == 1 and not calls
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X))
    assert len(calls) == 1


def test_a_pickled_model_has_its_probabilities_and_not_its_samples(make_classes):
    X, y = make_classes()
    values = X.astype(np.float32)
    model, expected = make_model("svm").fit(values, y), make_model("svm").fit(X, y).predict_proba(X)
    sample, values[:] = values[0].tobytes(), 0
    stored = pickle.dumps(model.set_params(cost=0.1))
    assert sample not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(X), expected)


def test_two_samples_give_calls_but_no_probabilities(make_classes):
    X, y = make_classes((1, 1))
    model = pickle.loads(pickle.dumps(make_model("svm").fit(X, y)))
    np.testing.assert_array_equal(model.predict(X), y)
    with pytest.raises(InputError, match="too few"):
        model.predict_proba(X)


@pytest.mark.parametrize("name", METHODS)
def test_asking_scikit_learn_for_data_frames_changes_no_score(make_classes, name):
    X, y = make_classes()
    frame = pd.DataFrame(X).add_prefix("gene")
    with config_context(transform_output="pandas"):
        model = make_model(name).fit(frame, y)
        scores = model.class_scores(frame)
    np.testing.assert_allclose(scores, make_model(name).fit(X, y).class_scores(X), atol=1e-3)
    assert len(model.get_feature_names_out()) == model.pipeline_[-1].n_features_in_
