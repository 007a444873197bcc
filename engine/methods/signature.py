"""The signature: a handful of genes, and a rule that needs no others."""

from ..declaration import Setting, Values
from ..estimator import check_count
from ..steps.signature import ForwardSelection, Panel, ShrunkenDiscriminant
from .common import PREPARATION, ClassifierMethod, Steps

SIZES = (*range(2, 21), 25, 30, 40, 50)
GENES = Setting(
    "genes",
    "Genes in the signature",
    "How many genes a new sample must have measured. They are chosen inside each fold.",
    SIZES,
    10,
    fits=lambda count, values, shape: count <= max(shape.genes, SIZES[0]),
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
