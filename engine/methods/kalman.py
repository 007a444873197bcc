"""The Kalman filter ahead of a classifier."""

from ..declaration import Setting, Values
from ..kalman.filter import KalmanFilter
from ..steps.pca import PCAFilter
from ..steps.rfe import LeadingGenes, RFERanking
from .baselines import CLASSIFIER_SETTINGS, CLASSIFIERS, MARKERS, classifier_step
from .common import PREPARATION, STANDARDISE, ClassifierMethod, Steps, genes_in_use, opening_steps, tuning_rule

_FACTORS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)


def _is_kalman(values: Values) -> bool:
    return values["filter"] == "kalman"


def _build(values: Values) -> Steps:
    steps = opening_steps(values)
    if _is_kalman(values):
        rule = tuning_rule(values) if values["rule"] == "auto" else values["rule"]
        steps["filter"] = KalmanFilter(rule=rule, q=values["q"], r=values["r"])
    elif values["filter"] == "pca":
        steps["filter"] = PCAFilter(variance=values["variance"])
    if values["panel"]:
        steps |= {"ranking": RFERanking(), "panel": LeadingGenes(values["panel"])}
    return steps | {"classifier": classifier_step(values["classifier"], values)}


KALMAN = ClassifierMethod(
    name="kalman",
    title="Kalman filter",
    summary="Keeps the variation that separates the classes and damps the rest, before a classifier sees the data.",
    citation="Kelemen et al., Bioinformatics 22:3047 (2006)",
    settings=(
        *PREPARATION,
        STANDARDISE,
        MARKERS,
        Setting(
            "filter",
            "Filter",
            "The paper compares its filter with principal components and with no filter.",
            ("none", "pca", "kalman"),
            "kalman",
            names={"none": "Unfiltered", "pca": "PCA", "kalman": "Kalman"},
        ),
        Setting(
            "rule",
            "Tuning rule",
            "What q and r multiply. The paper takes the first eigengene for linear values, else the trace.",
            ("auto", "first", "trace"),
            "trace",
            paper="auto",
            names={"auto": "By the scale of the values", "first": "First eigengene", "trace": "Trace"},
            applies=_is_kalman,
        ),
        Setting(
            "q",
            "Signal allowance q",
            "Higher lets through more of the variation that does not follow the classes.",
            _FACTORS,
            1.0,
            applies=_is_kalman,
        ),
        Setting(
            "r",
            "Noise allowance r",
            "Higher trusts the measured noise less, and damps all directions more evenly.",
            _FACTORS,
            1.0,
            applies=_is_kalman,
        ),
        Setting(
            "variance",
            "Variance that PCA keeps",
            "The leading components that hold this share of the training variance are kept.",
            (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99),
            0.95,
            applies=lambda values: values["filter"] == "pca",
        ),
        Setting(
            "panel",
            "SVM-RFE panel",
            "After filtering, keep only this many genes, chosen by SVM-RFE inside each fold.",
            (2, 3, 5, 10, 20, 50, 100, 0),
            0,
            names={0: "off"},
            fits=lambda size, values, shape: size <= genes_in_use(values, shape),
        ),
        Setting(
            "classifier",
            "Classifier",
            "What is trained on the filtered samples.",
            tuple(CLASSIFIERS),
            "svm",
            names={name: title for name, (title, *_) in CLASSIFIERS.items()},
        ),
        *CLASSIFIER_SETTINGS,
    ),
    build=_build,
)
