"""The table of classifiers, and the declarations of ArrayLab's own three."""

from ..declaration import Setting, Values
from ..estimator import check_count
from ..steps.pairs import GenePairs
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
_DISTINCT = Setting(
    "distinct",
    "One probe for each gene",
    "Never take two probes of one gene, so that the signature has as many different genes as it says.",
    (False, True),
    True,
    applies=lambda values: not values["distinct"],
)
_PAIRS = Setting(
    "pairs",
    "Rules for each class",
    "The most rules that vote on a class. Fewer are easier to read; more hold up better on another platform.",
    (1, 3, 5, 10, 20, 50, 100, 150),
    150,
)

PANEL_RIDGE = ClassifierMethod(
    name="panel-ridge",
    title="Panel ridge",
    summary="Averages class-balanced ridge classifiers over marker panels of several sizes, so it needs no tuning.",
    citation="ArrayLab's own, on ridge regression: Hoerl and Kennard, Technometrics 12:55 (1970)",
    settings=PREPARATION,
    build=lambda values: opening_steps(values) | {"classifier": PanelRidge()},
)


def _signature_steps(values: Values) -> Steps:
    check_count("genes", values["genes"])
    length = max(values["genes"], SIZES[-1])  # so that one ranking serves every size
    options = {name: values[name] for name in ("scale", "normalise", "correct_batches", "distinct")}
    return {
        "ranking": ForwardSelection(length, **options),
        "panel": Panel(values["genes"]),
        "classifier": ShrunkenDiscriminant(),
    }


SIGNATURE = ClassifierMethod(
    name="signature",
    title="Signature",
    summary="Chooses a few genes that complement each other, and calls a sample from those genes alone.",
    citation="ArrayLab's own, on regularised discriminant analysis: Friedman, J. Am. Stat. Assoc. 84:165 (1989)",
    settings=(*PREPARATION, GENES, _DISTINCT),
    build=_signature_steps,
)

GENE_PAIRS = ClassifierMethod(
    name="gene-pairs",
    title="Gene pairs",
    summary="Takes a vote of rules such as “ESR1 is above FOXC1”, so it can call one sample from any platform.",
    citation="ArrayLab's own, on top-scoring pairs: Geman et al., Stat. Appl. Genet. Mol. Biol. 3:19 (2004)",
    settings=(*PREPARATION, _PAIRS),
    build=lambda values: {"classifier": GenePairs(values["pairs"], scale=values["scale"])},
)

METHODS = {
    method.name: method
    for method in (PANEL_RIDGE, KALMAN, SPECTRAL_VQ, WAVELET_ANN, SIGNATURE, GENE_PAIRS, *ALONE, CENTROID)
}
BASELINES = tuple(method for method in METHODS.values() if method.baseline)
