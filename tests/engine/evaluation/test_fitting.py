import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from engine import METHODS, Cache, KFolds, evaluate_all, make_model, make_study
from engine.evaluation.evaluate import fit_fold, plan


@pytest.fixture
def study(make_classes):
    return make_study(*make_classes(genes=300, effect=1), 3)


@pytest.mark.parametrize("preset", ["recommended", "paper"])
@pytest.mark.parametrize("name", METHODS)
def test_reuse_changes_no_score(study, name, preset):
    method, cache = METHODS[name], Cache(2**28)
    values = method.workable(method.values(preset), study.shape)
    changes = [{s.name: option} for s in method.settings for option in s.offered(values, study.shape)[:2]]
    models = [make_model(name, **method.workable(values | change, study.shape)) for change in changes]
    for model, together in zip(models, evaluate_all(models, study), strict=True):
        fresh = evaluate_all([model], study)[0]
        np.testing.assert_array_equal(together.scores, fresh.scores)
        np.testing.assert_array_equal(evaluate_all([model], study, cache=cache)[0].scores, fresh.scores)


@pytest.mark.parametrize(
    ("change", "refitted"),
    [
        ({"variance": 0.5}, []),
        ({"cost": 3.0}, ["classifier"]),
        ({"panel": 5}, ["panel", "classifier"]),
        ({"q": 3.0}, ["filter", "ranking", "panel", "classifier"]),
    ],
)
def test_only_the_steps_from_the_changed_one_are_refitted(study, change, refitted):
    model, cache = make_model("kalman", panel=10), Cache(2**28)
    before, after = (fit_fold(each, study, cache=cache).steps for each in (model, model.with_settings(**change)))
    assert [name for name in after if after[name] is not before[name]] == refitted


def test_other_labels_or_folds_share_nothing(study):
    model, cache = make_model("svm"), Cache(2**28)
    other = make_study(study.X, study.y[::-1], study.folds)
    fits = [fit_fold(model, *where, cache=cache) for where in [(study, 0), (study, 1), (other, 0)]]
    assert len({id(fitted.steps["preprocess"]) for fitted in fits}) == 3


def test_another_repeat_fits_only_the_new_folds(study):
    model, cache = make_model("svm"), Cache(2**28)
    once, twice = (make_study(study.X, study.y, KFolds(3, repeats)) for repeats in (1, 2))
    assert fit_fold(model, once, 2, cache=cache) is fit_fold(model, twice, 2, cache=cache)
    evaluate_all([model], once, cache=cache)
    reused, fresh = evaluate_all([model], twice, cache=cache)[0], evaluate_all([model], twice)[0]
    np.testing.assert_array_equal(reused.scores, fresh.scores)


def test_a_wrapped_classifier_is_part_of_the_key():
    keys = {plan(make_model(name, preset="paper"))[-1].key for name in ("ann", "forest")}
    assert len(keys) == 2


def test_genes_are_traced_back_to_the_studys_columns(make_classes):
    X, y = make_classes()
    X[:, :3] = np.nan
    study = make_study(X, y)
    fitted = fit_fold(
        make_model("kalman", preset="paper", markers=20, filter="none", panel=5), study, before="classifier"
    )
    assert list(fitted.steps) == ["preprocess", "markers", "ranking", "panel"]
    np.testing.assert_allclose(fitted.test, X[study.folds[0][1]][:, fitted.genes], rtol=1e-6)


def test_another_librarys_classifier_is_fitted_as_a_copy(study):
    model, (train, test) = LogisticRegression(), study.folds[0]
    calls = fit_fold(model, study).calls
    assert not hasattr(model, "coef_")
    np.testing.assert_array_equal(calls, model.fit(study.X[train], study.y[train]).predict(study.X[test]))
