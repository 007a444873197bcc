"""What the Kalman filter does to held-out samples."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.markers import filtered_matrix, panel_separation, ranked_genes
from ..evaluation.measures import Ranking, class_measures, curves, summary
from ..evaluation.sweep import Sweep
from ..figures import results, samples
from ..figures.base import Figure, named_axis
from ..kalman.views import locally_linear, radviz
from ..methods.model import Model
from ..methods.papers import KALMAN
from ..steps.pca import principal_coordinates
from ..types import Array
from ..wording import percent
from .classifier import ClassifierSection
from .headline import accuracy_figures, batch_sentence
from .section import Job

if TYPE_CHECKING:
    from .analysis import Analysis
from .classifier import FirstScreen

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

_FILTER, _CLASSIFIER, _PANEL = map(KALMAN.setting, ("filter", "classifier", "panel"))
_CURVES = {
    "Precision-recall": (Ranking.precision_recall_curve, "Recall", "Precision"),
    "Lift": (Ranking.lift_curve, "Share of samples called", "Lift"),
}
_LISTED_MARKERS = 100


def view_chart(analysis: "Analysis", kind: str, title: str, model: Model, anchors: int) -> Figure:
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


class KalmanSection(ClassifierSection):
    method = KALMAN
    main = ("classifier", "q", "r")
    sweepable = ("q", "r", "markers", "classifier", "rule")
    curve_kinds = ("ROC", *_CURVES)
    view_kinds = VIEWS

    @property
    def more(self) -> list[str]:
        return [name for name in super().more if name != "filter"]  # the page shows it both on and off

    @property
    def _pair(self) -> dict[str, Model]:
        return {_FILTER.text(kind): self.model.with_settings(filter=kind) for kind in ("none", "kalman")}

    def _first_screen(self) -> FirstScreen:
        model, unfiltered = self.model, self.model.with_settings(filter="none")
        before, after = self.analysis.evaluate_all({"before": unfiltered, "after": model}).values()
        (_, accuracy), *others = accuracy_figures(after).items()
        (_, without), *_ = accuracy_figures(before).items()
        figures = {"Without the filter": without, "With the filter": accuracy}
        figures |= {label: figure for label, figure in others if "interval" not in label}
        first = self._made_by(unfiltered, self._plane("Before the filter", unfiltered))
        charts = first, self._plane("After the filter", model)
        return FirstScreen(figures, self._verdict(before, after), charts, HELD_OUT)

    def _verdict(self, before: Evaluation, after: Evaluation) -> str:
        cohort, classifier = self.analysis.cohort, _CLASSIFIER.text(self.values["classifier"])
        if after.is_confounded:
            return batch_sentence(after, cohort)
        old, new = percent(before.balanced_accuracy), percent(after.balanced_accuracy)
        verb = "raises" if after.balanced_accuracy > before.balanced_accuracy else "lowers"
        change = f"leaves {classifier} at {new}" if old == new else f"{verb} {classifier} from {old} to {new}"
        return f"The filter {change}, in {cohort.description}. {batch_sentence(after, cohort)}".strip()

    def _plane(self, title: str, model: Model) -> Figure:
        def draw(_: object) -> Figure:
            fold = self.analysis.first_fold(model, before="classifier")
            train, test, shares = principal_coordinates(fold.train, fold.test, count=2)
            points = np.vstack([train[:, :2], test[:, :2]])
            return samples.principal_scatter(title, points, shares, self.analysis.samples(pictured=True))

        return self.analysis.remember(("principal plane", title, model.with_settings(classifier="svm")), draw)

    def filter_table(self) -> Job[pd.DataFrame]:
        """Every measure of no filter, PCA and the Kalman filter, under all four classifiers."""

        def tabulate(result: Sweep) -> pd.DataFrame:
            return self._in_words(result.cells).join(pd.DataFrame(map(summary, result.evaluations)))

        return self._sweep_job("filters", self.grid(["filter", "classifier"]), tabulate)

    def filter_chart(self, table: pd.DataFrame, measure: str) -> Figure:
        bars = table.pivot_table(measure, _CLASSIFIER.label, _FILTER.label, sort=False, dropna=False)
        return results.filter_bars(bars, measure)

    def curve_charts(self, kind: str) -> list[Figure]:
        """One of `curve_kinds` for each class, without and with the filter."""

        def draw(name: str, result: Evaluation) -> Figure:
            if kind == "ROC":
                return results.roc_chart(result, self.analysis.palette, name)
            curve, x, y = _CURVES[kind]
            return results.class_curves(f"{name}: {kind.lower()}", curves(result, curve), self.analysis.palette, x, y)

        return self._kept(
            ["curves", kind], lambda: [draw(*own) for own in self.analysis.evaluate_all(self._pair).items()]
        )

    def measures(self) -> pd.DataFrame:
        """Each class's measures, without and with the filter."""

        def tabulate() -> pd.DataFrame:
            tables = {name: class_measures(own) for name, own in self.analysis.evaluate_all(self._pair).items()}
            return pd.concat(tables, names=[_FILTER.label]).reset_index()

        return self._kept(["measures"], tabulate)

    def panel_table(self) -> Job[pd.DataFrame]:
        """The balanced accuracy of each classifier and filter on SVM-RFE panels, with a column for each size."""

        def tabulate(result: Sweep) -> pd.DataFrame:
            rows = self._in_words(result.cells).assign(accuracy=result.table["balanced_accuracy"])
            wide = rows.pivot_table("accuracy", [_CLASSIFIER.label, _FILTER.label], _PANEL.label, sort=False)
            return wide.add_suffix(" genes").rename_axis(columns=None).reset_index()

        sizes = [size for size in _PANEL.options if size]
        grid = {"filter": ("none", "kalman"), "panel": sizes, "classifier": _CLASSIFIER.options}
        return self._sweep_job("panels", grid, tabulate)

    def panel_chart(self, table: pd.DataFrame) -> Figure:
        shown = _CLASSIFIER.text(self.values["classifier"])
        lines = 100 * table[table[_CLASSIFIER.label] == shown].set_index(_FILTER.label).iloc[:, 1:].T
        x = named_axis("Genes in the panel, chosen inside each fold", lines.index.str.removesuffix(" genes"))
        title = f"{shown} on SVM-RFE markers"
        return results.filter_curves(title, lines.reset_index(drop=True), x, "Balanced accuracy (%)")

    def separation_sentence(self) -> str:
        analysis = self.analysis
        separation = partial(panel_separation, study=analysis.cohort.view_study, cache=analysis.cache)
        before, after = (
            analysis.remember(("Fisher ratio", model), lambda progress: separation(model, progress=progress))  # noqa: B023
            for model in self._pair.values()
        )
        if np.isnan([before, after]).any():
            return "Too few samples are held out at a time to measure how well the markers separate the classes."
        return (
            f"On held-out samples, the best 10 genes separate the classes with a Fisher ratio of {before:.3g} "
            f"without the filter and {after:.3g} with it. Higher is better."
        )

    def markers(self) -> pd.DataFrame:
        """The best genes of the first fold by SVM-RFE, without and with the filter."""

        def listed(name: str, model: Model) -> pd.DataFrame:
            ranked = ranked_genes(model, self.analysis.cohort.view_study, cache=self.analysis.cache)
            genes = self._described(ranked.genes[:_LISTED_MARKERS]).reset_index()
            return genes.rename(columns=lambda heading: f"{name}: {heading.lower()}")

        def tabulate() -> pd.DataFrame:
            table = pd.concat([listed(*own) for own in self._pair.items()], axis=1)
            return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="Rank"))

        return self._kept(["markers"], tabulate)

    def _described(self, columns: Array, *, titles: bool = True) -> pd.DataFrame:
        """Genes by id, with their symbols and descriptions where the data has any."""
        data = self.analysis.data
        known = {"Symbol": data.symbols} | ({"Description": data.titles} if titles else {})
        table = pd.DataFrame({name: own for name, own in known.items() if (own != "").any()}, data.values.columns)
        return table.iloc[columns].rename_axis("Gene")

    def view_charts(self, kind: str, anchors: int = 10) -> list[Figure]:
        """One of `view_kinds`, without and with the filter. `anchors` is the number of genes in RadViz."""
        return self._kept(
            ["view", kind, anchors],
            lambda: [view_chart(self.analysis, kind, *own, anchors) for own in self._pair.items()],
        )

    def filtered_matrix(self) -> pd.DataFrame:
        """Genes × held-out samples, as the classifier was given them. A gene that a fold did not choose is missing."""
        analysis = self.analysis
        values = filtered_matrix(self._pair["Kalman"], analysis.study, cache=analysis.cache)
        is_known = ~np.isnan(values)
        rows, columns = np.flatnonzero(is_known.any(axis=1)), np.flatnonzero(is_known.any(axis=0))
        genes = self._described(columns, titles=False)
        table = pd.DataFrame(values[np.ix_(rows, columns)].T, genes.index, analysis.cohort.samples.index[rows])
        return pd.concat([genes, table], axis=1)

    def filtered_matrix_sentence(self) -> str:
        values = self.values
        units = "logged where needed and standardised" if values["standardise"] else "in their own units"
        sentence = (
            f"These are the values that the classifier was tested on, {units}. Each sample is filtered by the fold "
            "that held it out, so its own class plays no part."
        )
        if values["markers"] or values["panel"]:
            off = " and switch the panel off" if values["panel"] else ""
            sentence += (
                " Each fold chooses its own genes, so a gene is blank in the samples of the folds that did not choose "
                f"it. For a full matrix, set “{KALMAN.setting('markers').label}” to all{off}."
            )
        return sentence
