import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from engine import InputError, KalmanFilter, make_model
from engine.estimator import class_scores
from engine.steps.against_rest import OneAgainstRest
from engine.steps.forest import Forest
from engine.steps.markers import MarkerSelector
from engine.steps.neighbours import NearestNeighbour, ShrunkenCentroid
from engine.steps.pca import PCAFilter
from engine.steps.preprocess import Preprocessor
from engine.steps.rfe import LeadingGenes, RFERanking
from engine.steps.ridge import PanelRidge
from engine.steps.svm import LinearSVM

STEPS = [
    *(Preprocessor(), MarkerSelector(2), KalmanFilter(), PCAFilter(), RFERanking(), LeadingGenes(1), LinearSVM()),
    *(NearestNeighbour(), ShrunkenCentroid(), Forest(trees=3), OneAgainstRest(LinearSVM()), PanelRidge(panels=(1,))),
]


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_steps_pass_scikit_learns_checks(step):
    check_estimator(step, on_skip=None)


@pytest.mark.parametrize("model", [make_model("panel-ridge"), make_model("kalman", preset="paper", q=2.0)], ids=repr)
def test_models_pass_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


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
