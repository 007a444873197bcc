"""The Kalman filter ahead of a classifier, beside the same classifier alone."""

from functools import partial

import numpy as np

from engine.evaluation.evaluate import Evaluation
from engine.kalman.views import principal_coordinates
from engine.methods.kalman import KALMAN
from engine.methods.table import Model
from engine.types import Array
from pages.ui import controls, panels, text
from pages.ui.bench import open_bench
from pages.ui.charts.samples import principal_scatter
from pages.ui.sweeps import sweep_tab
from pages.ui.tabs import kalman as tabs


def verdict(before: Evaluation, after: Evaluation) -> str:
    classifier = KALMAN.setting("classifier").text(model.settings["classifier"])
    old, new = text.percent(before.balanced_accuracy), text.percent(after.balanced_accuracy)
    verb = "raises" if after.balanced_accuracy > before.balanced_accuracy else "lowers"
    change = f"leaves {classifier} at {new}" if old == new else f"{verb} {classifier} from {old} to {new}"
    return f"The filter {change}, in {bench.cohort.description}."


def principal_plane(model: Model) -> tuple[Array, Array]:
    def project(_: object) -> tuple[Array, Array]:
        fold = bench.first_fold(model, before="classifier")
        train, test, shares = principal_coordinates(fold.train, fold.test)
        return np.vstack([train[:, :2], test[:, :2]]), shares

    return bench.remember(("principal plane", model.but(classifier="svm")), project)


def result_tab() -> None:
    samples = bench.samples(pictured=True)
    panels.charts(
        principal_scatter("Before the filter", *principal_plane(unfiltered), samples),
        principal_scatter("After the filter", *principal_plane(model), samples),
    )
    text.caption(tabs.HELD_OUT)


panels.heading("Kalman filtering", KALMAN.summary)
bench = open_bench()
left, right = panels.page_columns()
with left:
    more = ["rule", "standardise", "markers", "panel", "cost", "one_against_rest", "balanced"]
    controls.method_controls(KALMAN.name, ["classifier", "q", "r"], more, bench.study.shape)
with right:
    model = bench.model(KALMAN.name)
    unfiltered = model.but(filter="none")
    before, after = bench.evaluate(unfiltered, model)
    figures = panels.accuracy_figures(after)
    panels.headline(
        {
            "Without the filter": (text.percent(before.balanced_accuracy), "Balanced accuracy on held-out samples."),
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
            "Sweep": partial(sweep_tab, bench, model, ["q", "r", "markers", "classifier", "rule"]),
            "Filters": partial(tabs.filters, bench, model),
            "Measures": partial(tabs.measures, bench, model),
            "Markers": partial(tabs.markers, bench, model),
            "Views": partial(tabs.views, bench, model),
            "Filtered matrix": partial(tabs.matrix, bench, model),
        },
    )
