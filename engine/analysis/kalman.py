"""What the Kalman filter does to held-out samples: to four classifiers, to their markers, and step by step."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimator import class_means
from ..evaluation.evaluate import Evaluation
from ..evaluation.markers import filtered_matrix, panel_separation, ranked_genes
from ..evaluation.measures import Ranking, class_measures, curves, summary
from ..figures import lessons, results, samples
from ..figures.base import Figure, named_axis
from ..figures.samples import locally_linear, radviz, turned_to_match
from ..kalman.filter import KalmanFilter, direction_gains
from ..methods.model import Model
from ..methods.papers import KALMAN
from ..steps.pca import principal_coordinates
from ..types import Array
from ..wording import counted, listing, percent
from .classifier import FirstScreen, Grid, ReadySweep
from .headline import accuracy_numbers, accuracy_sentence, batch_sentence
from .section import Job, cached, job, progress
from .teaching import Lesson, PaperSection, Step

_FILTER, _CLASSIFIER, _PANEL = map(KALMAN.setting, ("filter", "classifier", "panel"))
_EVERY_FILTER: Grid = {"filter": _FILTER.options, "classifier": _CLASSIFIER.options}
_EVERY_PANEL: Grid = {"filter": ("none", "kalman"), "panel": _PANEL.options[:-1], "classifier": _CLASSIFIER.options}
_CURVES = {
    "Precision-recall": (Ranking.precision_recall_curve, "Recall", "Precision"),
    "Lift": (Ranking.lift_curve, "Share of samples called", "Lift"),
}
_HELD_OUT = (
    "Solid marks are the held-out samples of one fold. Judge by those: the filter learns from the classes, so the "
    "faint training samples would separate even if their classes were random."
)
_VIEWS = {
    "Principal components": f"Each picture has its own two components, turned to lie alike. {_HELD_OUT}",
    "Locally linear embedding": _HELD_OUT,
    "RadViz": _HELD_OUT,
    "Clustered heat map": "Only the held-out samples of one fold are shown.",
    "Three best genes": _HELD_OUT,
}
_LISTED_MARKERS = 100
_GENES_IN_A_HEAT_MAP = 50
_IN_A_SENTENCE = {"svm": "the SVM", "ann": "the network", "1nn": "1-NN", "forest": "the forest"}


class KalmanSection(PaperSection):
    method = KALMAN
    main = ("classifier", "q", "r")
    sweepable = ("q", "r", "markers", "classifier", "rule")
    ready_sweeps = {  # noqa: RUF012
        "Signal against noise allowance": ReadySweep({"q": None, "r": None}),
        "Markers by classifier": ReadySweep({"markers": None, "classifier": None}),
    }
    curve_kinds = ("ROC", *_CURVES)
    view_kinds = _VIEWS
    """Each picture of the samples, with its caption."""
    departures = (
        "The paper filters the values as they were read, so a few bright genes set Q and R. Recommended logs and "
        "standardises them, keeps each class's markers, and softens or balances the classifier."
    )

    def own_steps(self) -> list[str]:
        panel = self.values["panel"]
        return [*[f"Best {panel} genes by SVM-RFE"] * bool(panel), _CLASSIFIER.text(self.values["classifier"])]

    @property
    def _pair(self) -> dict[str, Model]:
        return {_FILTER.text(kind): self.model.with_settings(filter=kind) for kind in ("none", "kalman")}

    # The four classifiers, without and with the filter

    def _four_classifiers(self) -> dict[str, list[Evaluation]]:
        models = {
            f"{classifier} {name}": model.with_settings(classifier=classifier)
            for classifier in _IN_A_SENTENCE
            for name, model in self._pair.items()
        }
        evaluations = self.analysis.evaluate_all(models)
        return {own: [evaluations[f"{own} {name}"] for name in self._pair] for own in _IN_A_SENTENCE}

    @cached()
    def first_screen(self) -> FirstScreen:
        if not np.ptp(self.analysis.study.X, axis=0).any():
            raise InputError("The values do not vary from sample to sample, so there is nothing to filter.")
        result, cohort = self.result, self.analysis.cohort
        if result.is_confounded or cohort.has_found_groups:
            return FirstScreen(accuracy_numbers(result, cohort), accuracy_sentence("The classifier", result, cohort))
        numbers, changes = {}, {}
        for classifier, pair in self._four_classifiers().items():
            before, after = (own.balanced_accuracy for own in pair)
            hint = f"{self._measure} without the filter, and with it. Chance is {percent(result.chance)}."
            numbers[_CLASSIFIER.text(classifier)] = f"{100 * before:.0f}→{after:.0%}", hint
            changes[_IN_A_SENTENCE[classifier]] = round(100 * (after - before), 1)
        effects = {
            "rises for": [name for name, change in changes.items() if change >= 1],
            "falls for": [name for name, change in changes.items() if change <= -1],
            "hardly changes for": [name for name, change in changes.items() if abs(change) < 1],
        }
        told = ", and ".join(f"{verb} {listing(names, quoted=False)}" for verb, names in effects.items() if names)
        sentence = f"With the filter, {self._measure.lower()} {told} ({cohort.description})."
        return FirstScreen(numbers, f"{sentence} {batch_sentence(result, cohort)}".strip())

    @cached()
    def result_charts(self) -> list[Figure]:
        if self.result.is_confounded:
            return self.view_charts("Principal components")
        scores = {
            _CLASSIFIER.text(classifier): [100 * own.balanced_accuracy for own in pair]
            for classifier, pair in self._four_classifiers().items()
        }
        table = pd.DataFrame(scores, list(self._pair)).T
        title = "Without and with the filter"
        return [lessons.grouped_bars(title, table, lessons.FILTER_COLOURS, f"{self._measure} (%)")]

    def result_caption(self) -> str:
        classifier = _IN_A_SENTENCE[self.values["classifier"]]
        return f"The curve is for {classifier}. The Filters tab shows the samples before and after."

    def filter_job(self) -> Job[pd.DataFrame]:
        """Every measure of no filter, PCA and the Kalman filter, under all four classifiers."""
        self.require_figure()
        return job(self._filter_table, seconds=self.sweep_seconds(_EVERY_FILTER))

    @cached()
    def _filter_table(self) -> pd.DataFrame:
        swept = self.swept(_EVERY_FILTER)
        return self._in_words(swept.cells).join(pd.DataFrame(map(summary, swept.evaluations)))

    @staticmethod
    def filter_chart(table: pd.DataFrame, measure: str) -> Figure:
        bars = table.pivot_table(measure, _CLASSIFIER.label, _FILTER.label, sort=False, dropna=False)
        return lessons.grouped_bars(f"{measure} under each filter", bars, lessons.FILTER_COLOURS, measure, ".3~f")

    @cached()
    def curve_charts(self, kind: str) -> list[Figure]:
        """One of `curve_kinds` for each class, without and with the filter."""
        self.require_figure()
        palette, pair = self.analysis.palette, self.analysis.evaluate_all(self._pair)
        if kind == "ROC":
            return [results.roc_chart(result, palette, name) for name, result in pair.items()]
        curve, x, y = _CURVES[kind]
        return [
            results.class_curves(f"{name}: {kind.lower()}", curves(result, curve), palette, x, y)
            for name, result in pair.items()
        ]

    @cached()
    def measures(self) -> pd.DataFrame:
        """Each class's measures, without and with the filter."""
        self.require_figure()
        tables = {name: class_measures(own) for name, own in self.analysis.evaluate_all(self._pair).items()}
        return pd.concat(tables, names=[_FILTER.label]).reset_index()

    # How it works

    def lesson(self, sample: str) -> Lesson:
        steps = {"Signal Q": self._signal, "Noise R": self._noise, "Gain": self._gain}
        return self._lesson(steps | {"Before and after": self._before_and_after, "Call": self._call}, sample)

    def _filter_fold(self) -> tuple[Array, Array, Array]:
        """The first fold's training and held-out samples as they reach the filter, and the former's classes."""
        fold = self._first_fold(self._pair["Kalman"], before="filter")
        return fold.train, fold.test, self._sides[0].labels

    @property
    def _filter(self) -> KalmanFilter:
        return self._first_fold(self._pair["Kalman"], before="classifier").steps["filter"]

    @cached()
    def _covariances(self, row: int) -> tuple[Figure, Figure, Array, float]:
        """Q and R on the eigengene where the classes differ most, and on the noisiest other; and Q's share of both."""
        kalman, palette, (train, test, labels) = self._filter, self.analysis.palette, self._filter_fold()
        classes, codes = np.unique(labels, return_inverse=True)
        points = np.vstack([train, test[row]]) @ kalman.eigengenes_.T - kalman.centre_coordinates_
        if points.shape[1] < 2:
            raise InputError("This picture needs at least two genes that vary.")
        means = class_means(points[:-1], codes)
        within = points[:-1] - means[codes]
        signal, noise = means.var(axis=0, ddof=1), within.var(axis=0, ddof=1)
        first = int(np.argmax(signal - noise))
        pair = np.array([first, next(place for place in np.argsort(signal - noise) if place != first)])
        training, block = self._sides[0], np.ix_(pair, pair)
        marks = [
            *training.traces(points[:-1, pair], sizes=(5, 5), showlegend=False, opacity=0.35),
            *samples.Samples(np.full(len(classes), "Class mean"), classes, palette).traces(
                means[:, pair], sizes=(15, 15), showlegend=False
            ),
            lessons.followed(points[-1, pair], self._sample(row)[0]),
        ]
        title, measured = "Q: how the class means (large marks) differ", np.cov(means[:, pair].T)
        between = lessons.covariance_plane(title, marks, measured, kalman.Q_[block], pair.tolist())
        marks = training.traces(within[:, pair], sizes=(6, 6), showlegend=False, opacity=0.6)
        title, measured = "R: how samples differ from their class mean", np.cov(within[:, pair].T)
        residual = lessons.covariance_plane(title, marks, measured, kalman.R_[block], pair.tolist())
        return between, residual, pair + 1, float(noise[pair[1]] / max(signal[pair[1]] + noise[pair[1]], 1e-300))

    @cached()
    def _signal(self, row: int) -> Step:
        genes, eigengenes = self._filter.eigengenes_.shape[::-1]
        return Step(
            self._covariances(row)[0],
            r"Q = \operatorname{cov}(\bar y_1, \dots, \bar y_C) + q\,q_0 I \\ y = U^{\top} z",
            f"Each sample z of {genes:,} genes is rewritten as y, its place on {eigengenes:,} principal components "
            "(the eigengenes U). The signal Q is the covariance of the class means, and the slider q widens it in "
            "every direction.",
        )

    @cached()
    def _noise(self, row: int) -> Step:
        _, chart, pair, share = self._covariances(row)
        return Step(
            chart,
            r"R = \operatorname{cov}(y - \bar y_{\text{class}}) + r\,r_0 I",
            "What is left of each training sample after its class mean is subtracted is taken as noise, and R is its "
            f"covariance. Along eigengene {pair[1]} it makes up {share:.0%} of the variance, and the slider r adds "
            "an allowance for noise that these samples did not show.",
        )

    @cached()
    def _gain(self, row: int) -> Step:
        kalman = self._filter
        gains = direction_gains(kalman.Q_, kalman.R_)[0][::-1]
        telling = min(len(kalman.classes_) - 1, len(gains))
        return Step(
            lessons.direction_gains(gains, telling),
            r"K = P(P + R)^{-1} \\ \text{where } P(P + R)^{-1}P = Q",
            "The gain K is the share of a sample that the filter keeps: high where the signal Q exceeds the noise R. "
            f"Here it is at least {gains[telling - 1]:.0%} in the {counted(telling, 'direction')} in which the class "
            f"means differ, and {gains[-1]:.0%} in the noisiest.",
        )

    @cached()
    def _before_and_after(self, row: int) -> Step:
        kalman, (train, test, labels), (name, label) = self._filter, self._filter_fold(), self._sample(row)
        if label not in labels:
            raise InputError(f"No training sample of this fold is {label}, so there is no class mean to compare with.")
        profiles = test[row], kalman.transform(test[[row]])[0], train[labels == label].mean(axis=0)
        before, after, mean = (profile - kalman.centre_ for profile in profiles)
        far, near = (np.sqrt(np.mean((profile - mean) ** 2)) for profile in (before, after))
        return Step(
            lessons.filtered_sample(name, before, after, mean, label),
            r"\hat x = \bar x + U K U^{\top} (z - \bar x)",
            "A new sample is pulled towards the centre of all the classes, hard in the noisy directions and barely in "
            f"the others, and the filter is not told its class. The root mean square distance of {name} from the "
            f"mean of {label} goes from {far:.3g} to {near:.3g}.",
        )

    @cached()
    def _call(self, row: int) -> Step:
        without, filtered = map(self._first_fold, self._pair.values())
        classifier = _IN_A_SENTENCE[self.values["classifier"]]
        scores = pd.Series(filtered.scores[row], filtered.classifier.classes_).sort_values(ascending=False)
        return Step(
            lessons.class_bars("The highest score wins", scores, self.analysis.palette, f"Score from {classifier}"),
            r"\text{call} = \arg\max_c\, f_c(\hat x)",
            f"An ordinary classifier, here {classifier}, is trained on the filtered samples and scores each class. "
            f"Without the filter it would say {without.calls[row]}; with it, {self._verdict(row, filtered.calls[row])}",
        )

    # Markers, pictures and the filtered values

    def panel_job(self) -> Job[pd.DataFrame]:
        """The balanced accuracy of each classifier and filter on SVM-RFE panels, with a column for each size."""
        self.require_figure()
        return job(self._panel_table, seconds=self.sweep_seconds(_EVERY_PANEL))

    @cached()
    def _panel_table(self) -> pd.DataFrame:
        swept = self.swept(_EVERY_PANEL)
        rows = self._in_words(swept.cells).assign(accuracy=swept.table["balanced_accuracy"])
        wide = rows.pivot_table("accuracy", [_CLASSIFIER.label, _FILTER.label], _PANEL.label, sort=False)
        return wide.add_suffix(" genes").rename_axis(columns=None).reset_index()

    def panel_chart(self, table: pd.DataFrame) -> Figure:
        shown = _CLASSIFIER.text(self.values["classifier"])
        lines = 100 * table[table[_CLASSIFIER.label] == shown].set_index(_FILTER.label).iloc[:, 1:].T
        x = named_axis("Genes in the panel, chosen inside each fold", lines.index.str.removesuffix(" genes"))
        title = f"{shown} on SVM-RFE markers"
        return lessons.filter_curves(title, lines.reset_index(drop=True), x, f"{self._measure} (%)")

    @cached()
    def separation_sentence(self) -> str:
        study = self.analysis.cohort.view_study
        before, after = (panel_separation(m, study, cache=self.cache, progress=progress) for m in self._pair.values())
        if np.isnan([before, after]).any():
            return "Too few samples are held out at a time to measure how well the markers separate the classes."
        return (
            f"On held-out samples, the best 10 genes separate the classes with a Fisher ratio of {before:.3g} "
            f"without the filter and {after:.3g} with it. Higher is better."
        )

    @cached()
    def markers(self) -> pd.DataFrame:
        """The best genes of the first fold by SVM-RFE, without and with the filter."""

        def listed(name: str, model: Model) -> pd.DataFrame:
            ranked = ranked_genes(model, self.analysis.cohort.view_study, cache=self.cache)
            genes = (
                self.analysis.data.known_names.iloc[ranked.genes[:_LISTED_MARKERS]].rename_axis("Gene").reset_index()
            )
            return genes.rename(columns=lambda heading: f"{name}: {heading.lower()}")

        table = pd.concat([listed(*own) for own in self._pair.items()], axis=1)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="Rank"))

    @cached(label="Drawing the samples")
    def view_charts(self, kind: str, anchors: int = 10) -> list[Figure]:
        """One of `view_kinds`, without and with the filter. `anchors` is the number of genes in RadViz."""
        if kind not in ("Principal components", "Locally linear embedding"):
            return [self._best_genes(kind, title, model, anchors) for title, model in self._pair.items()]
        is_linear = kind == "Principal components"
        embed, name = (partial(principal_coordinates, count=2), "component") if is_linear else (locally_linear, "LLE")
        folds = (self._first_fold(model, before="classifier") for model in self._pair.values())
        before, after = (np.vstack(embed(fold.train, fold.test)[:2]) for fold in folds)
        x, y = (f"{'Component' if is_linear else name} {place}" for place in (1, 2))
        turned = turned_to_match(after, before), self._both_sides, f"Matched to {name} 1", f"Matched to {name} 2"
        return [
            samples.scatter("Before the filter", before, self._both_sides, x, y),
            samples.scatter("After the filter", *turned),
        ]

    @property
    def _both_sides(self) -> samples.Samples:
        """The first fold's training samples and then its held-out ones, which are marked as such."""
        train, test = self.analysis.cohort.view_study.folds[0]
        return replace(
            self.analysis.samples().take(np.r_[train, test]), held_out=np.arange(len(train) + len(test)) >= len(train)
        )

    def _best_genes(self, kind: str, title: str, model: Model, anchors: int) -> Figure:
        analysis = self.analysis
        fold = ranked_genes(model, analysis.cohort.view_study, cache=self.cache)
        if len(fold.genes) < 3:
            raise InputError("This view needs at least three genes.")
        count = {"RadViz": anchors, "Clustered heat map": _GENES_IN_A_HEAT_MAP, "Three best genes": 3}[kind]
        train, test, shown = fold.train[:, :count], fold.test[:, :count], self._both_sides
        genes = [symbol or str(gene) for gene, symbol in analysis.data.symbols.iloc[fold.genes[:count]].items()]
        if kind == "RadViz":
            return samples.radviz_chart(title, np.vstack(radviz(train, test)), shown, genes)
        if kind == "Three best genes":
            return samples.three_genes(title, np.vstack([train, test]), shown, genes)
        held_out = self._sides[1]
        return samples.expression_heatmap(title, test, held_out, analysis.gene_names(fold.genes[:count]), cluster=True)

    def filtered_matrix(self) -> pd.DataFrame:
        """Genes × held-out samples, as the classifier was given them. A gene that a fold did not choose is missing."""
        analysis = self.analysis
        values = filtered_matrix(self._pair["Kalman"], analysis.study, cache=self.cache)
        is_known = ~np.isnan(values)
        rows, columns = np.flatnonzero(is_known.any(axis=1)), np.flatnonzero(is_known.any(axis=0))
        genes = analysis.data.known_names.filter(["Symbol"]).iloc[columns].rename_axis("Gene")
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
