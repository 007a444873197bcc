"""The tables and figures of the Kalman paper."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from engine.evaluation.filtering import filtered_matrix, panel_separation, ranked_genes
from engine.evaluation.fitting import Fitted
from engine.evaluation.measures import Ranking, class_measures, curves, summary
from engine.evaluation.sweep import Sweep
from engine.figures import results, samples
from engine.figures.base import named_axis
from engine.kalman.views import locally_linear, radviz
from engine.methods.kalman import KALMAN
from engine.methods.model import Model
from engine.types import Array, Progress

from ...engine import Analysis, Figure, InputError
from .. import controls, jobs, panels, text

HELD_OUT = (
    "Solid marks are the held-out samples of one split. Judge by those: the filter learns from labels, so the faint "
    "training samples would separate even if the labels were random."
)
FILTER, CLASSIFIER, PANEL = map(KALMAN.setting, ("filter", "classifier", "panel"))
_CURVES = {
    "ROC": (Ranking.roc_curve, "False positive rate", "True positive rate"),
    "Precision-recall": (Ranking.precision_recall_curve, "Recall", "Precision"),
    "Lift": (Ranking.lift_curve, "Share of samples called", "Lift"),
}


def _before_and_after(model: Model) -> dict[str, Model]:
    return {"Unfiltered": model.with_settings(filter="none"), "Kalman": model.with_settings(filter="kalman")}


def _in_words(result: Sweep) -> pd.DataFrame:
    """A sweep's cells, with the filter and the classifier as users read them."""
    cells = pd.DataFrame(result.cells)
    return cells.assign(filter=cells["filter"].map(FILTER.text), classifier=cells["classifier"].map(CLASSIFIER.text))


def filters(analysis: Analysis, model: Model) -> None:
    """No filter, PCA and the Kalman filter, under all four classifiers."""
    result = jobs.on_request(
        "Compare all twelve", analysis.sweep(model, {"filter": FILTER.options, "classifier": CLASSIFIER.options})
    )
    if result is None:
        return
    summaries = [
        analysis.job(("summary", model.with_settings(**cell)), lambda _, own=evaluation: summary(own)).run()  # type: ignore[misc]
        for cell, evaluation in zip(result.cells, result.evaluations, strict=True)
    ]
    table = _in_words(result).rename(columns=str.capitalize).join(pd.DataFrame(summaries))
    left, right = st.columns(2)
    with left:
        measure = controls.pick("Measure", table.columns[2:], key="measure", help="The mean over the classes.")
    with right:
        controls.setting_controls(KALMAN.name, ["variance"], filter="pca")
    bars = table.pivot_table(measure, "Classifier", "Filter", sort=False, dropna=False)
    panels.chart(results.filter_bars(bars, measure))
    if (folded := st.expander("Every measure, as a table", key="view.filters", on_change="rerun")).open:
        with folded:  # the grid takes longer to draw than the rest of the page
            panels.table(table, "filters-and-classifiers")


def measures(analysis: Analysis, model: Model) -> None:
    kind = controls.pick("Curve", list(_CURVES), key="curve", help="Each class against the rest, averaged over folds.")
    curve, x, y = _CURVES[kind]
    evaluations = analysis.evaluate_all(_before_and_after(model))
    panels.charts(
        *(
            results.class_curves(f"{kind}: {n}", curves(e, curve), analysis.palette, x, y)
            for n, e in evaluations.items()
        )
    )
    table = pd.concat({name: class_measures(result) for name, result in evaluations.items()}, names=["Filter"])
    panels.table(table.reset_index(), "measures-by-class")


def _ranked(analysis: Analysis, model: Model) -> Fitted:
    with st.spinner("Ranking the genes"):
        return ranked_genes(model, analysis.cohort.view_study, cache=analysis.cache)


def markers(analysis: Analysis, model: Model) -> None:
    """SVM-RFE on unfiltered and filtered data."""
    sizes = [size for size in PANEL.offered(model.settings, analysis.study.shape) if size]
    grid = {"filter": ("none", "kalman"), "panel": sizes, "classifier": CLASSIFIER.options}
    result = jobs.on_request("Select and test the panels", analysis.sweep(model, grid))
    if result is None:
        return
    table = _in_words(result).assign(accuracy=100 * result.table["balanced_accuracy"])
    shown = CLASSIFIER.text(model.settings["classifier"])
    lines = table[table["classifier"] == shown].pivot_table("accuracy", "panel", "filter").reset_index(drop=True)
    x, y = named_axis("Genes in the panel, chosen inside each fold", sizes), "Balanced accuracy (%)"
    panels.chart(results.filter_curves(f"{shown} on SVM-RFE markers", lines, x, y))

    models, study = _before_and_after(model), analysis.cohort.view_study

    def separation(model: Model, progress: Progress) -> float:
        return panel_separation(model, study, cache=analysis.cache, progress=progress)

    ratios = [analysis.remember(("Fisher ratio", own), partial(separation, own)) for own in models.values()]
    st.markdown(
        "Too few samples are held out at a time to give a Fisher separation ratio."
        if np.isnan(ratios).any()
        else f"Fisher separation ratio of the best 10 genes, on held-out samples: **{ratios[0]:.3g}** unfiltered, "
        f"**{ratios[1]:.3g}** filtered. Higher is better."
    )
    wide = table.pivot_table("accuracy", ["classifier", "filter"], "panel", sort=False) / 100
    wide.columns = pd.Index([f"{size} genes" for size in wide.columns])
    panels.table(wide.rename_axis(["Classifier", "Filter"]).reset_index(), "panel-sizes", percent=tuple(wide.columns))
    best = pd.DataFrame({name: analysis.gene_names(_ranked(analysis, own).genes[:100]) for name, own in models.items()})
    text.caption(
        "The best markers of the first split. A filtered gene draws on all the genes that went into the filter, so a "
        "filtered panel cannot be measured on its own."
    )
    panels.table(best.set_axis(pd.RangeIndex(1, len(best) + 1, name="Rank")), "rfe-markers", height=250)


def views(analysis: Analysis, model: Model) -> None:
    """The paper's four pictures, before and after the filter."""
    drawings: dict[str, Callable[[Analysis, str, Model], Figure]] = {
        "Locally linear embedding": _embedding,
        "RadViz": _radviz,
        "Clustered heat map": _heat_map,
        "Three best genes": _three_genes,
    }
    left, right = st.columns(2)
    with left:
        kind = controls.pick("View", list(drawings), key="view", help="Genes are each side's best by SVM-RFE.")
    if kind == "RadViz":
        right.slider("Genes", 3, 20, 10, key="view.anchors", help="How many genes pull on the samples.")
    with st.spinner("Working"):
        figures = [drawings[kind](analysis, name, own) for name, own in _before_and_after(model).items()]
    panels.charts(*figures)
    text.caption("Only the held-out samples of one split are shown." if kind == "Clustered heat map" else HELD_OUT)


def _best_genes(analysis: Analysis, model: Model, count: int) -> tuple[Array, Array, list[str]]:
    fold = _ranked(analysis, model)
    if len(fold.genes) < 3:
        raise InputError("This view needs at least three genes.")
    return fold.train[:, :count], fold.test[:, :count], analysis.gene_names(fold.genes[:count])


def _embedding(analysis: Analysis, title: str, model: Model) -> Figure:
    def embed(_: Progress) -> Array:
        fold = analysis.first_fold(model, before="classifier")
        return np.vstack(locally_linear(fold.train, fold.test))

    return samples.scatter(
        title, analysis.remember(("LLE", model), embed), analysis.samples(pictured=True), "LLE 1", "LLE 2"
    )


def _radviz(analysis: Analysis, title: str, model: Model) -> Figure:
    train, test, genes = _best_genes(analysis, model, st.session_state["view.anchors"])
    return samples.radviz_chart(title, np.vstack(radviz(train, test)), analysis.samples(pictured=True), genes)


def _heat_map(analysis: Analysis, title: str, model: Model) -> Figure:
    _, test, genes = _best_genes(analysis, model, 50)
    return samples.expression_heatmap(title, test, analysis.samples().take(analysis.pictured[1]), genes, cluster=True)


def _three_genes(analysis: Analysis, title: str, model: Model) -> Figure:
    train, test, genes = _best_genes(analysis, model, 3)
    return samples.three_genes(title, np.vstack([train, test]), analysis.samples(pictured=True), genes)


def matrix(analysis: Analysis, model: Model) -> None:
    units = "logged where needed and standardised" if model.settings["standardise"] else "in their own units"
    st.markdown(
        f"Every gene of every labelled sample, {units}. Each sample is filtered by the fold that held it out, so its "
        "own label plays no part."
    )
    text.warning(
        "Use this matrix to look, not to score. The other samples' labels shaped each column, so a classifier must "
        "still be validated with the filter inside the folds, as it is on this page."
    )
    values = analysis.cohort.values

    def filtered() -> pd.DataFrame:
        return pd.DataFrame(
            filtered_matrix(model, analysis.cohort.kfold_study).T, values.columns.rename("gene"), values.index
        )

    panels.download("Download the filtered matrix", "filtered-matrix", filtered)
