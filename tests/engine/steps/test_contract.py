"""Methods put together from other people's steps, and from steps that ask for roles or shared work."""

from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import FunctionTransformer

from engine import METHODS, Cache, InputError, evaluate, evaluate_all, make_model, make_study
from engine.declaration import PRESETS, Setting
from engine.estimator import Estimator, Transformer
from engine.evaluation.evaluate import fit_fold
from engine.evaluation.study import Study
from engine.methods.common import SCALE, ClassifierMethod, opening_steps
from engine.steps.baselines import Forest, OneAgainstRest
from engine.steps.contract import step_key
from engine.steps.markers import MarkerSelector
from engine.steps.panels import PanelRidge
from engine.steps.svm import LinearSVM

COST = Setting("cost", "Cost", "Higher fits the training samples more closely.", (0.1, 1.0), 1.0)


@pytest.fixture
def add_method(monkeypatch):
    def add(build):
        method = ClassifierMethod(name="new", title="New", summary="", citation="", settings=(SCALE, COST), build=build)
        monkeypatch.setitem(METHODS, "new", method)
        return make_model("new")

    return add


class BatchCentring(OneToOneFeatureMixin, Transformer):
    uses_roles = ("batch",)

    def fit(self, X, y=None, batch=None):
        self.means_ = pd.DataFrame(self._check_samples(X, fitting=True)).groupby(batch).mean()
        return self

    def transform(self, X, batch=None):
        return X - self.means_.loc[batch].to_numpy()


class Reverser(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[:, ::-1]


@pytest.mark.parametrize("last", ["classifier", "logistic"])
def test_the_last_step_is_the_classifier_whatever_its_name(make_classes, add_method, last):
    model = add_method(lambda values: opening_steps(values) | {last: LogisticRegression(C=values["cost"])})
    X, y = make_classes()
    result = evaluate(model, X, y, KFold(3))
    np.testing.assert_array_equal(result.classes[result.predicted], cross_val_predict(model, X, y, cv=KFold(3)))
    assert result.balanced_accuracy > 0.9
    assert list(fit_fold(model, make_study(X, y), before="classifier").steps) == ["preprocess"]
    assert model.fit(X, y).predict_proba(X).shape == (28, 3)


def test_one_estimator_may_classify_in_one_model_and_transform_in_another(make_classes, add_method):
    def build(values):
        return {"lda": LinearDiscriminantAnalysis()} | ({"svm": LinearSVM()} if values["cost"] == 1 else {})

    model, study = add_method(build), make_study(*make_classes())
    models = [model.with_settings(cost=0.1), model]
    for each, together in zip(models, evaluate_all(models, study, cache=Cache(2**26)), strict=True):
        np.testing.assert_array_equal(together.scores, evaluate_all([each], study)[0].scores)


def test_genes_are_traced_through_scikit_learns_selectors(make_classes, add_method):
    steps = {"varied": VarianceThreshold(), "markers": MarkerSelector(8, grouped=True), "best": SelectKBest(k=5)}
    model, (X, y) = add_method(lambda values: steps | {"svm": LinearSVM()}), make_classes()
    X[:, :3] = 1
    study = make_study(X, y)
    fitted = fit_fold(model, study)
    np.testing.assert_array_equal(fitted.test, X[study.folds[0][1]][:, fitted.genes])
    frame = pd.DataFrame(X, dtype=np.float32).add_prefix("gene")
    seen = model.fit(frame, y).pipeline_[:-1].transform(frame.to_numpy())
    np.testing.assert_array_equal(frame[model.get_feature_names_out()], seen)


@pytest.mark.parametrize("step", [PCA(3), Reverser()], ids=repr)
def test_columns_that_cannot_be_traced_get_no_gene_names(make_classes, add_method, step):
    model = add_method(lambda values: {"best": SelectKBest(k=9), "mix": step, "svm": LinearSVM()})
    fitted = fit_fold(model, make_study(*make_classes()))
    np.testing.assert_array_equal(fitted.genes_used, fitted.steps["best"].get_support(indices=True))
    with pytest.raises(InputError, match=type(step).__name__):
        assert fitted.genes


def test_steps_that_differ_never_share_a_key():
    long, other = np.zeros(5000), np.zeros(5000)
    other[2500] = 1
    steps = [
        *(PanelRidge(panels=panels) for panels in (long, other, (1,), [1], (1.0,), (True,), ("1",))),
        *(FunctionTransformer(np.add, kw_args={"where": values}) for values in (long, other)),
        *(FunctionTransformer(function) for function in (lambda X: X, lambda X: -X)),
        *(
            OneAgainstRest(inner)
            for inner in (Forest(), Forest(trees=3), LogisticRegression(C=2), LogisticRegression())
        ),
        *(type("Twin", (LinearSVM,), {})() for _ in range(2)),
    ]
    assert len({step_key(step) for step in steps}) == len(steps)
    assert step_key(PanelRidge(panels=long.copy())) == step_key(steps[0])
    assert step_key(SelectKBest(k=3)) == step_key(SelectKBest(k=3))


def test_a_step_gets_the_roles_of_the_samples_in_hand(make_classes, add_method):
    model, (X, y) = add_method(lambda values: {"batches": BatchCentring(), "svm": LinearSVM()}), make_classes((20, 20))
    batch = np.tile(["a", "b"], 20)
    X[batch == "a", :8] += 2.5
    result = evaluate_all([model], Study(X, y, KFold(4), roles={"batch": batch, "subject": np.arange(40)}))[0]
    scores = model.fit(X[10:], y[10:], batch=batch[10:]).class_scores(X[:10], batch=batch[:10])
    np.testing.assert_allclose(result.scores[:10], scores, atol=1e-4)
    assert result.accuracy > 0.9
    assert model.predict_proba(X[:10], batch=batch[:10]).max(axis=1).mean() > 0.8
    with config_context(enable_metadata_routing=True):
        assert model.get_metadata_routing().consumes("predict", ["batch"]) == {"batch"}


@pytest.mark.parametrize(("roles", "message"), [({"batch": [1, 2]}, "28 samples"), ({"sample_weight": [1]}, "no use")])
def test_wrong_roles_are_refused(make_classes, roles, message):
    with pytest.raises(InputError, match=message):
        make_model("svm").fit(*make_classes(), **roles)


def test_only_steps_with_the_same_input_share_work(make_classes, add_method):
    computed = []

    class Counting(LinearSVM):
        shares_work = True

        def fit(self, X, y, *, work):
            assert work.reuse("genes", lambda: computed.append(X.shape[1]) or X.shape[1]) == X.shape[1]
            return super().fit(X, y)

    model = add_method(lambda v: {"best": SelectKBest(k=len(v["scale"])), "svm": Counting(cost=v["cost"])})
    models = [model.with_settings(scale=scale, cost=cost) for cost in (0.1, 1.0) for scale in ("log", "auto")]
    evaluate_all(models, make_study(*make_classes(), 2))
    assert sorted(computed) == [3, 3, 4, 4]


def leaves(value):
    if isinstance(value, Estimator) or is_dataclass(value):
        value = list(vars(value).values())
    return [leaf for part in value for leaf in leaves(part)] if isinstance(value, list | tuple) else [value]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", METHODS)
def test_fitted_steps_hold_plain_values_and_no_samples_unless_they_say_so(make_classes, name, preset):
    X, y = make_classes((21, 21, 21), 600)
    for _, step in make_model(name, preset=preset).fit(X, y).pipeline_.steps:
        held = leaves(step)
        assert all(leaf is None or isinstance(leaf, np.ndarray | np.generic | int | float | str) for leaf in held)
        directions = [vars(step).get(each) for each in ("eigengenes_", "patterns_", "gain_", "Q_", "R_")]
        rows = [len(leaf) for leaf in held if np.ndim(leaf) > 1 and not any(leaf is own for own in directions)]
        assert (len(X) in rows) == step.keeps_samples
