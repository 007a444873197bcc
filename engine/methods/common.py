"""The settings and opening steps that the classifiers share."""

from collections.abc import Callable
from dataclasses import dataclass

from sklearn.base import BaseEstimator

from ..core.scale import SCALES
from ..declaration import Method, Setting, Shape, Values
from ..kalman.filter import KalmanFilter
from ..steps.batches import BatchCorrector
from ..steps.logs import NORMALISATIONS
from ..steps.markers import Emphasis, MarkerSelector
from ..steps.preprocess import Preprocessor

Steps = dict[str, BaseEstimator]


@dataclass(frozen=True, kw_only=True)
class ClassifierMethod(Method):
    """A method that classifies samples. `build` turns the settings' values into named steps, the classifier last."""

    build: Callable[[Values], Steps]
    baseline: bool = False


SCALE = Setting(
    "scale",
    "Kind of values",
    "Intensities are logged, and read counts are filtered and normalised. The values decide unless you say.",
    SCALES,
    "auto",
    names={
        "auto": "Decide from the values",
        "linear": "Linear: intensities, CPM or TPM",
        "log": "Already logged",
        "counts": "RNA-seq read counts",
        "ct": "qPCR Ct values",
    },
)
NORMALISE = Setting(
    "normalise",
    "Normalisation",
    "By default, values are normalised only where the classes differ in depth or brightness. Counts always are.",
    NORMALISATIONS,
    "auto",
    names={"auto": "Where it is needed", "quantile": "Quantile", "none": "None: take the values as they are"},
    applies=lambda values: values.get("normalise", "auto") != "auto",
)
CORRECT_BATCHES = Setting(
    "correct_batches",
    "Correct for batches",
    "Remove each gene's batch effect by ComBat, learned from the training samples of each fold. It needs a batch.",
    (False, True),
    False,
    applies=lambda values: values.get("correct_batches", False),
)
PREPARATION = (SCALE, NORMALISE, CORRECT_BATCHES)
"""The settings that describe the data, and so open every classifier's list."""
STANDARDISE = Setting(
    "standardise",
    "Log and standardise",
    "Log linear values, then scale each sample and each gene. The papers use values as given.",
    (False, True),
    True,
    paper=False,
)
PREFILTER = Setting(
    "kalman",
    "Kalman filter first",
    "Pass the samples through the Kalman filter, fitted in each fold.",
    (False, True),
    False,
)
EMPHASIS = Setting(
    "emphasis",
    "Emphasise markers",
    "Weigh each gene by how well it marks a class, and damp the patterns that vary within classes.",
    (False, True),
    True,
    paper=False,
)


def markers_setting(default: int, options: tuple[int, ...], *, shared: bool = False) -> Setting:
    return Setting(
        "markers",
        "Marker genes" if shared else "Markers a class",
        "How many of the genes that best mark the classes to keep. They are chosen inside each fold.",
        (*options, 0),
        default,
        paper=0,
        names={0: "all"},
        fits=lambda count, values, shape: count < shape.genes,
    )


def genes_in_use(values: Values, shape: Shape) -> int:
    """The fewest genes that marker selection can leave, which is when the classes agree on their markers."""
    return min(values["markers"] or shape.genes, shape.genes)


def batch_steps(values: Values) -> Steps:
    return {"batches": BatchCorrector()} if values.get("correct_batches") else {}


def opening_steps(values: Values, *, shared: bool = False, grouped: bool = False) -> Steps:
    """Preprocessing, then batch correction, markers, the Kalman filter and emphasis where the settings ask for them."""
    preparation = {"scale": values["scale"], "normalise": values.get("normalise", "auto")}
    steps: Steps = {"preprocess": Preprocessor(standardise=values.get("standardise", True), **preparation)}
    steps |= batch_steps(values)
    if values.get("markers"):
        steps["markers"] = MarkerSelector(values["markers"], shared=shared, grouped=grouped)
    if values.get("kalman"):
        steps["filter"] = KalmanFilter(rule=tuning_rule(values))
    if values.get("emphasis"):
        steps["emphasis"] = Emphasis()
    return steps


def tuning_rule(values: Values) -> str:
    """The paper's rule for the values that reach the filter, as far as the settings tell."""
    if values["standardise"]:
        return "trace"
    return {"auto": "auto", "linear": "first"}.get(values["scale"], "trace")
