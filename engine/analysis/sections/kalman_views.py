"""The Kalman paper's four pictures of the samples."""

import numpy as np

from ...errors import InputError
from ...evaluation.filtering import ranked_genes
from ...figures import samples
from ...figures.base import Figure
from ...kalman.views import locally_linear, radviz
from ...methods.model import Model
from ..base import BaseAnalysis

HELD_OUT = (
    "Solid marks are the held-out samples of one fold. Judge by those: the filter learns from the classes, so the "
    "faint training samples would separate even if their classes were random."
)
VIEWS = {
    "Locally linear embedding": HELD_OUT,
    "RadViz": HELD_OUT,
    "Clustered heat map": "Only the held-out samples of one fold are shown.",
    "Three best genes": HELD_OUT,
}
"""Each picture's name and caption."""
_GENES_IN_A_HEAT_MAP = 50


def view_chart(analysis: BaseAnalysis, kind: str, title: str, model: Model, anchors: int) -> Figure:
    pictured = analysis.samples(pictured=True)
    if kind == "Locally linear embedding":
        fold = analysis.first_fold(model, before="classifier")
        return samples.scatter(title, np.vstack(locally_linear(fold.train, fold.test)), pictured, "LLE 1", "LLE 2")
    fold = ranked_genes(model, analysis.cohort.view_study, cache=analysis.cache)
    if len(fold.genes) < 3:
        raise InputError("This view needs at least three genes.")
    count = {"RadViz": anchors, "Clustered heat map": _GENES_IN_A_HEAT_MAP, "Three best genes": 3}[kind]
    train, test = fold.train[:, :count], fold.test[:, :count]
    genes = [symbol or str(gene) for gene, symbol in analysis.data.symbols.iloc[fold.genes[:count]].items()]
    if kind == "RadViz":
        return samples.radviz_chart(title, np.vstack(radviz(train, test)), pictured, genes)
    if kind == "Three best genes":
        return samples.three_genes(title, np.vstack([train, test]), pictured, genes)
    held_out = analysis.samples().take(analysis.pictured[1])
    return samples.expression_heatmap(title, test, held_out, analysis.gene_names(fold.genes[:count]), cluster=True)
