"""What lies behind the leaderboard."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st

from engine.evaluation.evaluate import Evaluation
from engine.evaluation.leaderboard import LEVEL, Leaderboard
from engine.evaluation.markers import marker_table
from engine.evaluation.measures import Ranking, class_measures, curves
from engine.evaluation.significance import permutation_test
from engine.figures import results, samples
from engine.figures.base import colour_bar
from engine.methods.model import Model
from engine.steps.preprocess import Preprocessor
from engine.types import Progress

from ...engine import Analysis, Figure, wording
from .. import controls, jobs, panels, text

_MARKER_HEADINGS = {
    "gene": "Gene",
    "description": "Description",
    "marks": "Marks",
    "direction": "Direction",
    "score": "Score",
    "fold_share": "Folds that chose it",
}


def method_charts(analysis: Analysis, result: Evaluation) -> tuple[Figure, Figure]:
    roc, axes = curves(result, Ranking.roc_curve), ("False positive rate", "True positive rate")
    return results.confusion(result), results.class_curves(
        "ROC, each class against the rest", roc, analysis.palette, *axes
    )


def one_method(analysis: Analysis, evaluations: Mapping[str, Evaluation]) -> None:
    result = evaluations[controls.pick("Method", list(evaluations), key="method", help="The method to look into.")]
    panels.charts(*method_charts(analysis, result))
    panels.table(class_measures(result), "measures-by-class")


def error_map(analysis: Analysis, board: Leaderboard) -> None:
    rates, everyone = board.error_rates, analysis.samples()
    tested, suspects = everyone.take(rates.index.to_numpy()), everyone.take(board.always_wrong.to_numpy())
    if len(suspects.names):
        names = ", ".join(
            f"{name} ({label})" for name, label in zip(suspects.names[:20], suspects.labels, strict=False)
        )
        text.info(
            f"Every method gets {wording.counted(len(suspects.names), 'sample')} wrong, so check the labels: {names}."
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


def permutations(analysis: Analysis, models: Mapping[str, Model]) -> None:
    st.markdown("Could labels that mean nothing score as well? Each shuffle of the labels refits every step.")
    left, right = st.columns(2)
    with left:
        model = models[controls.pick("Method", list(models), key="method", help="The method to test.")]
    with right:
        count = controls.pick("Shuffles", (100, 200, 1000), key="shuffles", help="The least p is 1 / (shuffles + 1).")
    test = jobs.on_request(
        "Run the permutation test",
        analysis.job(
            ("permutations", model, count),
            lambda progress: permutation_test(model, analysis.study, permutations=count, progress=progress),
            seconds=np.inf,
        ),
    )
    if test is not None:
        matched = wording.counted(round(test.p_value * (count + 1)) - 1, "shuffle")
        st.markdown(f"**p = {test.p_value:.3f}**: {matched} of {count} did as well as the true labels.")
        panels.chart(results.null_distribution(test))


def marker_list(analysis: Analysis) -> pd.DataFrame:
    data, scale = analysis.data, analysis.settings.scale

    def rank(progress: Progress) -> pd.DataFrame:
        return marker_table(
            analysis.study, data.values.columns, data.descriptions, scale=scale, cache=analysis.cache, progress=progress
        )

    return analysis.remember(("markers", scale), rank).rename(columns=_MARKER_HEADINGS)


def marker_heatmap(analysis: Analysis, table: pd.DataFrame) -> Figure:
    best = table.head(max(40 // len(analysis.study.classes), 2) * len(analysis.study.classes)).dropna(subset="Marks")
    columns = analysis.cohort.values.columns.get_indexer(
        best.sort_values(["Marks", "Direction"], kind="stable")["Gene"]
    )

    def prepare(_: Progress) -> pd.DataFrame:
        step = Preprocessor(scale=analysis.settings.scale)
        return pd.DataFrame(step.fit_transform(analysis.study.X), columns=step.genes_).filter(columns)

    values = analysis.remember(("marker values", analysis.settings.scale), prepare)
    genes = analysis.gene_names(values.columns.to_numpy())
    return samples.expression_heatmap("The best markers", values.to_numpy(), analysis.samples(), genes, cluster=False)


def markers(analysis: Analysis) -> None:
    table = marker_list(analysis)
    text.caption(
        "Each class's best marker comes first, then each one's second best. The score is the class's distance from "
        "the mean of the classes, in within-class SDs. A fold chooses the best 20 of each class."
    )
    described = table if table["Description"].any() else table.drop(columns="Description")
    panels.table(described, "markers", percent=("Folds that chose it",), rows=200, height=280)
    panels.chart(marker_heatmap(analysis, table))


def settings_table(models: Mapping[str, Model]) -> pd.DataFrame:
    rows = [
        (title, model.preset.capitalize(), model.declaration.describe(model.settings))
        for title, model in models.items()
    ]
    return pd.DataFrame(rows, columns=["Method", "Preset", "Settings"])
