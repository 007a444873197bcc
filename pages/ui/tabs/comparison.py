"""What lies behind the leaderboard."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from engine.evaluation.evaluate import Evaluation
from engine.evaluation.leaderboard import LEVEL, Leaderboard
from engine.evaluation.markers import marker_table
from engine.evaluation.measures import Ranking, class_measures, curves
from engine.evaluation.significance import permutation_test
from engine.methods.table import Model
from engine.models.preprocess import Preprocessor
from engine.types import Progress

from .. import controls, panels, text
from ..bench import Bench
from ..charts import results, samples
from ..charts.base import colour_bar

_MARKER_HEADINGS = {
    "gene": "Gene",
    "description": "Description",
    "marks": "Marks",
    "direction": "Direction",
    "score": "Score",
    "fold_share": "Folds that chose it",
}


def method_charts(bench: Bench, result: Evaluation) -> tuple[Figure, Figure]:
    roc, axes = curves(result, Ranking.roc_curve), ("False positive rate", "True positive rate")
    return results.confusion(result), results.class_curves(
        "ROC, each class against the rest", roc, bench.palette, *axes
    )


def one_method(bench: Bench, evaluations: Mapping[str, Evaluation]) -> None:
    result = evaluations[controls.pick("Method", list(evaluations), key="method", help="The method to look into.")]
    panels.charts(*method_charts(bench, result))
    panels.table(class_measures(result), "measures-by-class")


def error_map(bench: Bench, board: Leaderboard) -> None:
    rates, everyone = board.error_rates, bench.samples()
    tested, suspects = everyone.take(rates.index.to_numpy()), everyone.take(board.always_wrong.to_numpy())
    if len(suspects.names):
        names = ", ".join(
            f"{name} ({label})" for name, label in zip(suspects.names[:20], suspects.labels, strict=False)
        )
        text.info(
            f"Every method gets {text.counted(len(suspects.names), 'sample')} wrong, so check the labels: {names}."
        )
    else:
        st.markdown("No sample is called wrongly by every method.")
    look = {"colorscale": results.ERROR_SHADES, "zmin": 0, "zmax": 1, "ygap": 2, **colour_bar("Share of wrong calls")}
    order = np.lexsort((-rates.mean(axis=1), tested.labels))
    title = "Which samples each method gets wrong"
    panels.chart(samples.sample_heatmap(title, rates.to_numpy().T, tested, list(rates), order=order, y="", **look))
    table = rates.set_axis(pd.Index(tested.names, name="Sample")).assign(Class=tested.labels)
    panels.download("Download as CSV", "error-map", lambda: table)


def paired_tests(board: Leaderboard) -> None:
    st.markdown(
        f"The p-value for each two methods having the same balanced accuracy, with Holm's correction for the number "
        f"of pairs. Below {LEVEL}, the difference is unlikely to be luck. More repeats give the test more power."
    )
    p_values = board.p_values.mask(np.eye(len(board.table), dtype=bool)).rename_axis("Method")
    panels.table(p_values, "paired-tests", row_height=28, column_order=["Method", *p_values.columns[:-1]])


def permutations(bench: Bench, models: Mapping[str, Model]) -> None:
    st.markdown("Could labels that mean nothing score as well? Each shuffle of the labels refits every step.")
    left, right = st.columns(2)
    with left:
        model = models[controls.pick("Method", list(models), key="method", help="The method to test.")]
    with right:
        count = controls.pick("Shuffles", (100, 200, 1000), key="shuffles", help="The least p is 1 / (shuffles + 1).")
    test = bench.on_request(
        "Run the permutation test",
        ("permutations", model, count),
        lambda progress: permutation_test(model, bench.study, permutations=count, progress=progress),
        seconds=np.inf,
    )
    if test is not None:
        matched = text.counted(round(test.p_value * (count + 1)) - 1, "shuffle")
        st.markdown(f"**p = {test.p_value:.3f}**: {matched} of {count} did as well as the true labels.")
        panels.chart(results.null_distribution(test))


def marker_list(bench: Bench) -> pd.DataFrame:
    data, scale = bench.cohort.data, bench.settings.scale

    def rank(progress: Progress) -> pd.DataFrame:
        return marker_table(
            bench.study, data.values.columns, data.descriptions, scale=scale, cache=bench.cache, progress=progress
        )

    return bench.remember(("markers", scale), rank).rename(columns=_MARKER_HEADINGS)


def marker_heatmap(bench: Bench, table: pd.DataFrame) -> Figure:
    best = table.head(max(40 // len(bench.study.classes), 2) * len(bench.study.classes)).dropna(subset="Marks")
    columns = bench.cohort.values.columns.get_indexer(best.sort_values(["Marks", "Direction"], kind="stable")["Gene"])

    def prepare(_: Progress) -> pd.DataFrame:
        step = Preprocessor(scale=bench.settings.scale)
        return pd.DataFrame(step.fit_transform(bench.study.X), columns=step.genes_).filter(columns)

    values = bench.remember(("marker values", bench.settings.scale), prepare)
    genes = bench.gene_names(values.columns.to_numpy())
    return samples.expression_heatmap("The best markers", values.to_numpy(), bench.samples(), genes, cluster=False)


def markers(bench: Bench) -> None:
    table = marker_list(bench)
    text.caption(
        "Each class's best marker comes first, then each one's second best. The score is the class's distance from "
        "the mean of the classes, in within-class SDs. A fold chooses the best 20 of each class."
    )
    described = table if table["Description"].any() else table.drop(columns="Description")
    panels.table(described, "markers", percent=("Folds that chose it",), rows=200, height=280)
    panels.chart(marker_heatmap(bench, table))


def settings_table(models: Mapping[str, Model]) -> pd.DataFrame:
    rows = [
        (title, model.preset.capitalize(), model.declaration.describe(model.settings))
        for title, model in models.items()
    ]
    return pd.DataFrame(rows, columns=["Method", "Preset", "Settings"])
