import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator

from engine import METHODS, InputError, KalmanFilter, make_model
from engine.estimator import class_scores
from engine.steps.baselines import Forest, NearestNeighbour, OneAgainstRest, ShrunkenCentroid
from engine.steps.markers import Emphasis, MarkerSelector
from engine.steps.panels import PanelRidge
from engine.steps.pca import PCAFilter
from engine.steps.preprocess import Preprocessor
from engine.steps.svm import LeadingGenes, LinearSVM, RFERanking
from engine.wavelet.features import WaveletFeatures

STEPS = [
    *(Preprocessor(), MarkerSelector(2), KalmanFilter(), PCAFilter(), RFERanking(), LeadingGenes(1), LinearSVM()),
    *(NearestNeighbour(), ShrunkenCentroid(), Forest(trees=3), OneAgainstRest(LinearSVM()), PanelRidge(panels=(1,))),
]


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_steps_pass_scikit_learns_checks(step):
    check_estimator(step, on_skip=None)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_passes_scikit_learns_checks(name):
    too_few_genes = {"check_classifiers_train": "The order of two genes cannot tell three classes apart."}
    check_estimator(
        make_model(name), on_skip=None, expected_failed_checks=too_few_genes if name == "gene-pairs" else None
    )


@pytest.mark.parametrize("name", ["kalman", "wavelet-ann"])
def test_the_papers_presets_pass_too(name):
    check_estimator(make_model(name, preset="paper"), on_skip=None)


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize(
    "step", [*(s for s in STEPS if hasattr(s, "transform")), Emphasis(), WaveletFeatures()], ids=repr
)
def test_transformers_name_their_columns_and_give_data_frames(step):
    for check in (
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ):
        check(type(step).__name__, step)


@pytest.mark.parametrize("step", [LinearSVM(), make_model("svm")], ids=repr)
def test_bad_values_and_labels_are_refused(make_classes, step):
    X, y = make_classes()
    infinite = X.copy()
    infinite[3, 4] = np.inf
    for values, labels, message in [
        (infinite, y, "infinity"),
        (X, y[1:], "inconsistent"),
        (X, np.full(len(y), "A"), "one class"),
        (X, X[:, 0], "continuous"),
        (X[:, :0], y, "0 feature"),
    ]:
        with pytest.raises(InputError, match=message):
            step.fit(values, labels)
    with pytest.raises(InputError, match="119 features"):
        step.fit(X, y).predict(X[:, 1:])


def test_genes_in_another_order_are_refused(make_classes):
    X, y = make_classes()
    frame = pd.DataFrame(X).add_prefix("gene")
    with pytest.raises(InputError, match="same order"):
        make_model("svm").fit(frame, y).predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("classifier", [LinearSVM(), LogisticRegression(), KNeighborsClassifier(3)], ids=repr)
def test_any_classifier_scores_both_of_two_classes(make_classes, classifier):
    X, y = make_classes((10, 10))
    scores = class_scores(classifier.fit(X, y), X)
    np.testing.assert_array_equal(classifier.classes_[scores.argmax(axis=1)], classifier.predict(X))
