"""The Kalman paper's four classifiers on their own, and the nearest shrunken centroid."""

from collections.abc import Callable
from functools import partial

from ..declaration import Setting, Values
from ..estimator import Classifier
from ..steps.baselines import Forest, NearestNeighbour, OneAgainstRest, ShrunkenCentroid
from ..steps.svm import HARD_MARGIN, LinearSVM
from ..wavelet.network import RpropNetwork
from .common import PREPARATION, STANDARDISE, ClassifierMethod, Steps, markers_setting, opening_steps

COST = Setting(
    "cost",
    "SVM cost",
    "The price of a training sample inside the margin. Higher fits the training samples more tightly.",
    (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, HARD_MARGIN),
    1.0,
    paper=HARD_MARGIN,
    applies=lambda values: values.get("classifier", "svm") == "svm",
)
ONE_AGAINST_REST = Setting(
    "one_against_rest",
    "One model a class",
    "Train a network or forest for each class against the rest, as the paper does, instead of one for all.",
    (False, True),
    False,
    paper=True,
    applies=lambda values: values.get("classifier", "ann") in ("ann", "forest"),
)
BALANCED = Setting(
    "balanced",
    "Balanced resamples",
    "Draw each tree's samples equally from the classes, so that small classes are not outvoted.",
    (False, True),
    True,
    paper=False,
    applies=lambda values: values.get("classifier", "forest") == "forest",
)
CLASSIFIER_SETTINGS = (COST, ONE_AGAINST_REST, BALANCED)
MARKERS = markers_setting(200, (5, 10, 20, 50, 100, 200, 300, 500, 1000))


def _split_if_asked(classifier: Classifier, values: Values) -> Classifier:
    return OneAgainstRest(classifier) if values["one_against_rest"] else classifier


CLASSIFIERS: dict[str, tuple[str, str, Callable[[Values], Classifier]]] = {
    "svm": ("Linear SVM", "Vapnik, Statistical Learning Theory (1998)", lambda values: LinearSVM(cost=values["cost"])),
    "ann": (
        "Neural network",
        "Bishop, Neural Networks for Pattern Recognition (1995)",
        lambda values: _split_if_asked(RpropNetwork(hidden_nodes=25, activation="sigmoid"), values),
    ),
    "1nn": ("1-NN", "Fix and Hodges (1951)", lambda values: NearestNeighbour()),
    "forest": (
        "Random forest",
        "Breiman, Machine Learning 45:5 (2001)",
        lambda values: _split_if_asked(Forest(balanced=values["balanced"]), values),
    ),
}


def classifier_step(name: str, values: Values) -> Classifier:
    return CLASSIFIERS[name][2](values)


def _build(name: str, values: Values) -> Steps:
    return opening_steps(values) | {"classifier": classifier_step(name, values)}


ALONE = tuple(
    ClassifierMethod(
        name=name,
        title=title,
        summary=f"{title} on the preprocessed values, with no filter.",
        citation=citation,
        settings=(
            *PREPARATION,
            STANDARDISE,
            MARKERS,
            *(s for s in CLASSIFIER_SETTINGS if s.applies({"classifier": name})),
        ),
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
        *PREPARATION,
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
