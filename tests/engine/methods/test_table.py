"""What holds for every classifier in the table, under both presets."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, cross_val_score

from engine import METHODS, InputError, evaluate, evaluate_all, make_model, make_study
from engine.declaration import PRESETS

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


@pytest.fixture(params=[(name, preset) for name in METHODS for preset in PRESETS], ids="-".join)
def model(request):
    return make_model(request.param[0], preset=request.param[1])


def workable(model, study, **changes):
    values = model.settings | changes
    return model.with_settings(**model.declaration.workable(values, replace(study, scale=values["scale"]).shape))


def test_shuffled_labels_score_at_chance(make_classes, model):
    X, y = make_classes((20, 20), 600)
    studies = [make_study(X, np.random.default_rng(seed).permutation(y), FOLDS) for seed in range(5)]
    scores = [evaluate_all([workable(model, study)], study)[0].balanced_accuracy for study in studies]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.12)


def test_a_sample_scores_the_same_alone_as_in_a_batch(make_classes, model):
    X, y = make_classes(genes=300)
    new = 2 ** make_classes((2, 2, 2), 300, seed=1)[0]
    new[0, :9], new[1] = np.nan, 50 * new[1]
    model = workable(model, make_study(X, y)).fit(2**X, y)
    alone = np.vstack([model.class_scores(sample[None]) for sample in new])
    np.testing.assert_allclose(alone, model.class_scores(new), rtol=1e-3, atol=1e-4)
    np.testing.assert_array_equal(model.classes_[alone.argmax(axis=1)], model.predict(new))


def test_missing_values_are_classified_as_by_scikit_learns_own_loop(make_classes, model):
    X, y = make_classes(genes=300, effect=4, markers=30)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = X[:, 7] = np.nan
    model = workable(model, make_study(X, y, FOLDS))
    result, calls = evaluate(model, X, y, FOLDS), cross_val_predict(model, X, y, cv=FOLDS)
    np.testing.assert_array_equal(result.classes[result.predicted], calls[result.samples])
    assert result.balanced_accuracy == pytest.approx(balanced_accuracy_score(y, calls))
    assert result.balanced_accuracy > (0.9 if model.preset == "recommended" else result.chance)


@pytest.mark.parametrize(("sizes", "genes"), [((3, 3), 300), ((3, 3), 12), ((6, 6, 2), 40)])
def test_every_offered_option_works_on_tiny_data(make_classes, model, sizes, genes):
    study = make_study(*make_classes(sizes, genes), 2)
    model = workable(model, study)
    models = [
        workable(model, study, **{setting.name: option})
        for setting in model.declaration.settings
        for option in setting.offered(model.settings, study.shape)
    ]
    for result in evaluate_all(models, study):
        assert np.isfinite(result.scores).all()


def test_settings_that_cannot_work_are_refused(make_classes, model):
    X, y = make_classes(genes=300)
    model = workable(model, make_study(X, y))
    for setting in model.declaration.settings:
        wrong = ["many", None, [1]]
        if setting.is_numeric and setting.applies(model.settings):
            wrong += [-1, np.nan, np.inf, True, *[2.5] * isinstance(setting.default, int)]
        for value in wrong:
            with pytest.raises(InputError, match=setting.name):
                model.with_settings(**{setting.name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("knn", {}, "no method 'knn'"),
        ("svm", {"preset": "best"}, "preset"),
        ("svm", {"poles": 3}, "no setting 'poles'"),
    ],
)
def test_wrong_names_are_refused_at_once(name, options, message):
    with pytest.raises(InputError, match=message):
        make_model(name, **options)


@pytest.mark.parametrize("classifier", METHODS["kalman"].setting("classifier").options)
@pytest.mark.parametrize("filter_", ["none", "pca", "kalman"])
def test_every_filter_and_classifier_learn_from_a_panel(make_classes, filter_, classifier):
    model = make_model("kalman", filter=filter_, classifier=classifier, panel=10)
    assert evaluate(model, *make_classes(effect=4), FOLDS).balanced_accuracy > 0.85


def test_grid_search_agrees_with_evaluate(make_classes):
    X, y = make_classes((12, 12), effect=0.7)
    search = GridSearchCV(make_model("kalman"), {"markers": [5, 50], "q": [0.1, 10.0]}, cv=FOLDS).fit(X, y)
    models = [make_model("kalman", **cell) for cell in search.cv_results_["params"]]
    expected = [evaluate(model, X, y, FOLDS).accuracy for model in models]
    assert len(set(expected)) > 1
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert cross_val_score(search.best_estimator_, X, y, cv=FOLDS).mean() == pytest.approx(max(expected))
