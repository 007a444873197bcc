"""The Kalman filter ahead of a classifier, beside the same classifier alone."""

from functools import partial

import numpy as np

from engine.evaluation.evaluate import Evaluation
from engine.figures.samples import principal_scatter
from engine.methods.kalman import KALMAN
from engine.methods.model import Model
from engine.steps.pca import principal_coordinates
from engine.types import Array

from .engine import wording
from .ui import controls, panels, text
from .ui.current import current_analysis
from .ui.sweeps import sweep_tab
from .ui.tabs import kalman as tabs


def show() -> None:
    def verdict(before: Evaluation, after: Evaluation) -> str:
        classifier = KALMAN.setting("classifier").text(model.settings["classifier"])
        old, new = wording.percent(before.balanced_accuracy), wording.percent(after.balanced_accuracy)
        verb = "raises" if after.balanced_accuracy > before.balanced_accuracy else "lowers"
        change = f"leaves {classifier} at {new}" if old == new else f"{verb} {classifier} from {old} to {new}"
        return f"The filter {change}, in {analysis.cohort.description}."

    def principal_plane(model: Model) -> tuple[Array, Array]:
        def project(_: object) -> tuple[Array, Array]:
            fold = analysis.first_fold(model, before="classifier")
            train, test, shares = principal_coordinates(fold.train, fold.test)
            return np.vstack([train[:, :2], test[:, :2]]), shares

        return analysis.remember(("principal plane", model.with_settings(classifier="svm")), project)

    def result_tab() -> None:
        samples = analysis.samples(pictured=True)
        panels.charts(
            principal_scatter("Before the filter", *principal_plane(unfiltered), samples),
            principal_scatter("After the filter", *principal_plane(model), samples),
        )
        text.caption(tabs.HELD_OUT)

    panels.heading("Kalman filtering", KALMAN.summary)
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        more = ["rule", "standardise", "markers", "panel", "cost", "one_against_rest", "balanced"]
        controls.method_controls(KALMAN.name, ["classifier", "q", "r"], more, analysis.study.shape)
    with right:
        model = analysis.model(KALMAN.name)
        unfiltered = model.with_settings(filter="none")
        before, after = analysis.evaluate_all({"before": unfiltered, "after": model}).values()
        figures = panels.accuracy_figures(after)
        panels.headline(
            {
                "Without the filter": (
                    wording.percent(before.balanced_accuracy),
                    "Balanced accuracy on held-out samples.",
                ),
                "With the filter": figures["Balanced accuracy"],
                "Errors": figures["Errors"],
                "Chance": figures["Chance"],
            },
            verdict(before, after),
        )
        panels.tabs(
            KALMAN.name,
            {
                "Result": result_tab,
                "Sweep": partial(sweep_tab, analysis, model, ["q", "r", "markers", "classifier", "rule"]),
                "Filters": partial(tabs.filters, analysis, model),
                "Measures": partial(tabs.measures, analysis, model),
                "Markers": partial(tabs.markers, analysis, model),
                "Views": partial(tabs.views, analysis, model),
                "Filtered matrix": partial(tabs.matrix, analysis, model),
            },
        )
