"""The table of classifiers."""

from ..declaration import Setting, Values
from ..estimator import check_count
from ..steps.panels import ForwardSelection, Panel, PanelRidge, ShrunkenDiscriminant
from .baselines import ALONE, CENTROID
from .common import PREPARATION, ClassifierMethod, Steps, opening_steps
from .papers import KALMAN, SPECTRAL_VQ, WAVELET_ANN

SIZES = (*range(2, 21), 25, 30, 40, 50)
GENES = Setting(
    "genes",
    "Genes in the signature",
    "How many genes a new sample must have measured. They are chosen inside each fold.",
    SIZES,
    10,
    fits=lambda count, values, shape: count <= max(shape.genes, SIZES[0]),
)


PANEL_RIDGE = ClassifierMethod(
    name="panel-ridge",
    title="Panel ridge",
    summary="Averages class-balanced ridge classifiers over marker panels of several sizes, so it needs no tuning.",
    citation="ArrayLab's own, on ridge regression: Hoerl and Kennard, Technometrics 12:55 (1970)",
    settings=PREPARATION,
    build=lambda values: opening_steps(values) | {"classifier": PanelRidge()},
)


def _build(values: Values) -> Steps:
    check_count("genes", values["genes"])
    length = max(values["genes"], SIZES[-1])  # so that one ranking serves every size
    return {
        "ranking": ForwardSelection(length, scale=values["scale"], correct_batches=values["correct_batches"]),
        "panel": Panel(values["genes"]),
        "classifier": ShrunkenDiscriminant(),
    }


SIGNATURE = ClassifierMethod(
    name="signature",
    title="Signature",
    summary="Chooses a few genes that complement each other, and calls a sample from those genes alone.",
    citation="ArrayLab's own, on regularised discriminant analysis: Friedman, J. Am. Stat. Assoc. 84:165 (1989)",
    settings=(*PREPARATION, GENES),
    build=_build,
)


METHODS = {
    method.name: method for method in (PANEL_RIDGE, KALMAN, SPECTRAL_VQ, WAVELET_ANN, SIGNATURE, *ALONE, CENTROID)
}
BASELINES = tuple(method for method in METHODS.values() if method.baseline)
