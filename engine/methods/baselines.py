"""The Kalman paper's four classifiers on their own, and the nearest shrunken centroid."""

from collections.abc import Callable
from functools import partial

from sklearn.base import BaseEstimator
from sklearn.multiclass import OneVsRestClassifier

from ..declaration import Setting, Values
from ..kalman.svm import LinearSVM
from ..models.forest import Forest
from ..models.neighbours import NearestNeighbour, ShrunkenCentroid
from ..wavelet.network import RpropNetwork
from .common import SCALE, STANDARDISE, ClassifierMethod, Steps, markers_setting, opening_steps

CLASSIFIERS: dict[str, tuple[str, str, Callable[[], BaseEstimator]]] = {
    "svm": ("Linear SVM", "Vapnik, Statistical Learning Theory (1998)", LinearSVM),
    "ann": (
        "Neural network",
        "Bishop, Neural Networks for Pattern Recognition (1995)",
        partial(RpropNetwork, hidden_nodes=25, activation="sigmoid"),
    ),
    "1nn": ("1-NN", "Fix and Hodges (1951)", NearestNeighbour),
    "forest": ("Random forest", "Breiman, Machine Learning 45:5 (2001)", Forest),
}
MARKERS = markers_setting(300, (5, 10, 20, 50, 100, 200, 300, 500, 1000))
ONE_AGAINST_REST = Setting(
    "one_against_rest",
    "One model a class",
    "Train a network or forest for each class against the rest, as the paper does, instead of one for all.",
    (False, True),
    False,
    paper=True,
    applies=lambda values: values.get("classifier", "ann") in ("ann", "forest"),
)


def classifier_step(name: str, values: Values) -> BaseEstimator:
    classifier = CLASSIFIERS[name][2]()
    separate = values.get("one_against_rest") and ONE_AGAINST_REST.applies({"classifier": name})
    return OneVsRestClassifier(classifier) if separate else classifier


def _build(name: str, values: Values) -> Steps:
    return opening_steps(values) | {"classifier": classifier_step(name, values)}


ALONE = tuple(
    ClassifierMethod(
        name=name,
        title=title,
        summary=f"{title} on the preprocessed values, with no filter.",
        citation=citation,
        settings=(SCALE, STANDARDISE, MARKERS, *[ONE_AGAINST_REST] * ONE_AGAINST_REST.applies({"classifier": name})),
        build=partial(_build, name),
        baseline=True,
    )
    for name, (title, citation, _) in CLASSIFIERS.items()
)

CENTROID = ClassifierMethod(
    name="centroid",
    title="Shrunken centroid",
    summary="Calls the nearest class mean, after shrinking away the genes that barely differ between classes.",
    citation="Tibshirani et al., PNAS 99:6567 (2002)",
    settings=(
        SCALE,
        STANDARDISE,
        Setting(
            "shrinkage",
            "Shrinkage",
            "Standard errors by which each class mean moves towards the overall mean.",
            (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0),
            1.0,
        ),
    ),
    build=lambda values: opening_steps(values) | {"classifier": ShrunkenCentroid(shrinkage=values["shrinkage"])},
    baseline=True,
)
