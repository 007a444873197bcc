"""Every classifier on the same folds, and the genes that mark the classes."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..design.design import FOLDED
from ..errors import InputError
from ..evaluation.evaluate import Evaluation, evaluate_all
from ..evaluation.markers import marker_steps, marker_table, marker_values
from ..evaluation.measures import class_measures
from ..evaluation.significance import (
    LEVEL,
    Leaderboard,
    PermutationTest,
    interval,
    leaderboard,
    paired_test,
    permutation_test,
)
from ..figures import results, samples
from ..figures.base import Figure, depends_on
from ..methods.common import Steps
from ..methods.model import Model
from ..methods.table import METHODS
from ..report.document import Blocks, Charts, Heading, Table, warning
from ..wording import counted, listing, percent
from .classifier import filter_switch
from .headline import Numbers, accuracy_numbers, batch_sentence, statistics_text
from .section import Job, Section, cached, job, progress
from .settings import SHARED

_MARKER_HEADINGS = {
    "gene": "Gene",
    "description": "Description",
    "marks": "Marks",
    "direction": "Direction",
    "score": "Score",
    "fold_share": "Folds that chose it",
}
_MARKERS_DRAWN = _MARKERS_REPORTED = 40
_LARGE = 5e6  # values
_PAPERS = ("kalman", "spectral-vq", "wavelet-ann")
_PRESETS = ("Paper, no filter", "Paper with the filter", "Recommended")
_SECONDS_A_VALUE = 7e-7  # roughly, for each fold of the papers under their presets
MARKER_RULE = (
    "Each class's best marker comes first, then each one's second best. The score is the class's distance from the "
    "mean of the classes, in standard deviations within classes."
)


@dataclass
class Contest:
    """The methods by title: the models and evaluations of those that can run, and why each other one cannot."""

    models: dict[str, Model] = field(default_factory=dict)
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class ComparisonSection(Section):
    depends_on = ("folds",)

    @cached_property
    def contest(self) -> Contest:
        """A method that cannot run does not hold up the others."""
        analysis, contest = self.analysis, Contest()
        _ = analysis.study  # a validation that can give no figure is no method's fault
        for name, method in METHODS.items():
            try:
                contest.models[method.title] = analysis.model(name)
            except InputError as error:
                contest.failures[method.title] = str(error)
        try:
            # On large data the prepared values are too big to keep, so the markers are chosen while they are at hand.
            markers: dict[str, Any] = {"": self._marker_steps} if analysis.study.X.size > _LARGE else {}
            contest.evaluations = analysis.evaluate_all(contest.models | markers)
            contest.evaluations.pop("", None)
        except (ValueError, ArithmeticError):
            self._evaluate_in_turn(contest)
        if not contest.evaluations:
            raise InputError(next(iter(contest.failures.values())))
        return contest

    def _evaluate_in_turn(self, contest: Contest) -> None:
        for title, model in [*contest.models.items()]:
            try:
                contest.evaluations[title] = self.analysis.evaluate(model)
            except (ValueError, ArithmeticError) as error:
                contest.failures[title] = str(error)
                del contest.models[title]

    @cached_property
    def board(self) -> Leaderboard:
        return self._board()

    @cached("methods")
    def _board(self) -> Leaderboard:
        return leaderboard(self.contest.evaluations)

    def headline(self) -> tuple[Numbers, str]:
        """The best method's numbers, and the verdict."""
        board, best = self.board, self.contest.evaluations[self.board.best]
        numbers = {
            label: number for label, number in accuracy_numbers(best, self.analysis.cohort).items() if label != "Errors"
        }
        batches = batch_sentence(best, self.analysis.cohort)
        if board.is_confounded:
            return numbers, batches
        doubt = "Even its interval reaches down to chance." * (interval(best)[0] <= best.chance)
        found = " The classes were found in these same values, so this shows that they recur, not that they are real."
        verdict = " ".join(filter(None, (board.verdict, doubt, batches)))
        return {"Highest score": board.best, **numbers}, verdict + found * self.analysis.cohort.has_found_groups

    def failure_notes(self) -> list[str]:
        return [f"{title} could not run: {reason}" for title, reason in self.contest.failures.items()]

    def adjustments(self) -> list[str]:
        """A sentence for each setting that was lowered to fit the data."""
        settings, shape = self.analysis.settings, self.analysis.study.shape
        return [
            f"{title}: {sentence}"
            for title, model in self.contest.models.items()
            for sentence in model.declaration.adjustments(settings.values(model.method), shape)
        ]

    @cached("methods")
    def leaderboard_chart(self) -> Figure:
        return results.leaderboard_chart(self.board)

    def leaderboard_table(self) -> pd.DataFrame:
        """`board.table`, with each method's corrected p-value against the best."""
        table = self.board.table.assign(**{"p against the best": self.board.against_best})
        if self.board.is_confounded:
            return table[["Ignoring batches", "Accuracy", "Seconds"]]
        return table.rename(columns={"Balanced accuracy": "Within batches"} if "Ignoring batches" in table else {})

    @cached("methods")
    def method_charts(self, title: str) -> tuple[Figure, ...]:
        """One method's confusion matrix and, unless class and batch coincide, its ROC curves."""
        return results.call_charts(self.contest.evaluations[title], self.analysis.palette)

    def method_measures(self, title: str) -> pd.DataFrame:
        self._require_figure()
        return class_measures(self.contest.evaluations[title])

    def p_values(self) -> pd.DataFrame:
        """The paired test of each two methods."""
        self._require_figure()
        table = self.board.p_values
        return table.mask(np.eye(len(table), dtype=bool)).rename_axis("Method")

    def _require_figure(self) -> None:
        if self.board.is_confounded:
            raise InputError(self.board.verdict)

    def presets(self) -> Job[pd.DataFrame]:
        """The three classifier papers untuned: as published, without and with the Kalman filter, and as recommended.

        Each has the p-value of a paired test against its method's first row.
        """
        self._require_figure()
        study = self.analysis.study
        return job(self._presets, seconds=_SECONDS_A_VALUE * study.X.size * len(study.folds))

    @cached()
    def _presets(self) -> pd.DataFrame:
        analysis, models = self.analysis, {}
        for method in map(METHODS.__getitem__, _PAPERS):
            switch, off, on = filter_switch(method)
            variants = method.values("paper", {switch: off}), method.values("paper", {switch: on}), method.values()
            with suppress(InputError):  # too few genes for this method, as the page says elsewhere
                for preset, values in zip(_PRESETS, variants, strict=True):
                    workable = method.workable(values | self._preparation, analysis.study.shape)
                    models[method.title, preset] = Model(method.name, **workable)
        options: dict[str, Any] = {"cache": analysis.cache, "n_jobs": analysis.n_jobs, "progress": progress}
        found = dict(zip(models, evaluate_all([*models.values()], analysis.study, **options), strict=True))
        rows = [
            (
                own.balanced_accuracy,
                *interval(own),
                np.nan if own is (first := found[title, _PRESETS[0]]) else paired_test(own, first),
            )
            for (title, _), own in found.items()
        ]
        index = pd.MultiIndex.from_tuples(found, names=["Method", "Settings"])
        return pd.DataFrame(rows, index, ["Balanced accuracy", "95% low", "95% high", "p against the first"])

    def preset_chart(self, table: pd.DataFrame) -> Figure:
        return results.preset_chart(table, self.board.chance)

    def preset_sentence(self, table: pd.DataFrame) -> str:
        """The largest change that the filter makes to a paper's method."""
        by_preset = table["Balanced accuracy"].unstack()
        before, after = by_preset[_PRESETS[0]], by_preset[_PRESETS[1]]
        title = (after - before).abs().idxmax()
        if before[title] == after[title]:
            return "At the papers' settings, the Kalman filter changes no method's accuracy on this data."
        verdict = "is unlikely to" if table["p against the first"][title, _PRESETS[1]] < LEVEL else "could"
        return (
            f"At the papers' settings, the Kalman filter matters most to {title}, which it takes from "
            f"{percent(before[title])} to {percent(after[title])}. That {verdict} be luck."
        )

    def error_table(self) -> pd.DataFrame:
        """How often each method calls each tested sample wrongly."""
        tested = self._tested(self.board.error_rates.index)
        return self.board.error_rates.set_axis(pd.Index(tested.names, name="Sample")).assign(Class=tested.labels)

    @cached("methods")
    def error_chart(self) -> Figure:
        return results.error_map(self.board.error_rates, self._tested(self.board.error_rates.index))

    def error_sentence(self) -> str:
        suspects = self._tested(self.board.always_wrong)
        if not len(suspects.names):
            return "No sample is called wrongly by every method."
        names = listing(map("{} ({})".format, suspects.names, suspects.labels), 20, quoted=False)
        return f"Every method gets {counted(len(suspects.names), 'sample')} wrong, so check the labels: {names}."

    def _tested(self, rows: pd.Index) -> samples.Samples:
        return self.analysis.samples().take(rows.to_numpy())

    def permutations(self, model: Model, count: int = 100) -> Job[PermutationTest]:
        result = self.analysis.evaluate(model)
        if self.analysis.cohort.has_found_groups:
            raise InputError("These classes were found in the same values, so they beat shuffled labels even on noise.")
        if result.is_confounded:
            raise InputError("No batch holds two classes, so there are no labels to shuffle within batches.")
        return job(
            self._permutations, model, count, seconds=count * (result.train_seconds + result.test_seconds + 0.005)
        )

    @cached()
    def _permutations(self, model: Model, count: int) -> PermutationTest:
        analysis = self.analysis
        return permutation_test(
            model, analysis.study, permutations=count, cache=analysis.cache, n_jobs=analysis.n_jobs, progress=progress
        )

    def permutation_sentence(self, test: PermutationTest) -> str:
        count = len(test.null)
        matched = counted(round(test.p_value * (count + 1)) - 1, "shuffle")
        within = " within batches" * bool(self.analysis.cohort.design.batch)
        return f"{matched} of {count}{within} did as well as the true labels."

    def permutation_chart(self, test: PermutationTest) -> Figure:
        return results.null_distribution(test)

    @property
    def _preparation(self) -> dict[str, Any]:
        """The settings that describe the data, as every method takes them."""
        settings = self.analysis.model("centroid").settings
        return {name: settings[name] for name in SHARED}

    @property
    def _marker_steps(self) -> Steps:
        return marker_steps(**self._preparation)

    @cached()
    def markers(self) -> pd.DataFrame:
        """Every gene as a marker, best first. A test set that is held out has no say in it."""
        data, study, steps = self.analysis.data, self.analysis.study, self._marker_steps
        table = marker_table(study, data.values.columns, data.titles, steps=steps, cache=self.cache, progress=progress)
        table.insert(1, "Symbol", table["gene"].map(data.symbols))
        empty = [name for name in ("Symbol", "description") if (table[name] == "").all()]
        return table.drop(columns=empty).rename(columns=_MARKER_HEADINGS)

    @cached()
    def marker_chart(self) -> Figure:
        """The best markers, in the samples that chose them."""
        analysis, classes = self.analysis, len(self.analysis.study.classes)
        best = self.markers().head(max(_MARKERS_DRAWN // classes, 2) * classes).dropna(subset="Marks")
        columns = analysis.data.genes.index.get_indexer(best.sort_values(["Marks", "Direction"], kind="stable")["Gene"])
        values = marker_values(analysis.study, self._marker_steps, cache=analysis.cache)
        columns = columns[np.isin(columns, values.columns)]
        trained = analysis.samples().take(np.asarray(values.index))
        title = "The best markers" + " in the training samples" * (len(values) < len(analysis.study.y))
        chart = samples.expression_heatmap(
            title, values[columns].to_numpy(), trained, analysis.gene_names(columns), cluster=False
        )
        return depends_on(chart, "validation")

    def settings_table(self) -> pd.DataFrame:
        is_tuned = self.analysis.settings.is_tuned
        rows = [
            (
                title,
                model.preset.capitalize() + ", tuned" * is_tuned(model.method),
                model.declaration.describe(model.settings),
            )
            for title, model in self.contest.models.items()
        ]
        return pd.DataFrame(rows, columns=["Method", "Preset", "Settings"])

    def chapter(self) -> Blocks:
        yield self.headline()[1] + " The highest of several scores is a little optimistic." * (
            not self.board.is_confounded
        )
        yield from map(warning, self.failure_notes())
        if not self.board.is_confounded:
            yield Charts([self.leaderboard_chart()])
        table = self.leaderboard_table().drop(columns="Seconds")
        yield Table("leaderboard", table, [name for name in table if name not in ("ROC area", "p against the best")])
        yield self.error_sentence()
        yield Heading("Settings")
        yield Table("settings", self.settings_table())
        yield from self.adjustments()

    def marker_chapter(self) -> Blocks:
        yield MARKER_RULE
        yield Charts([self.marker_chart()])
        yield Table("markers", self.markers(), ["Folds that chose it"], most_rows=_MARKERS_REPORTED)

    def methods_text(self) -> str:
        cohort = self.analysis.cohort
        design = cohort.design
        seed = f", with folds drawn from seed {design.seed}" * (design.scheme in FOLDED)
        has_copies = not design.subject and len(np.unique(cohort.groups)) < len(cohort.rows)
        cited = (f"{title} [{model.declaration.citation}]" for title, model in self.contest.models.items())
        sentences = [
            f"Classifiers were assessed by {cohort.description}{seed}.",
            *["Near-duplicate samples were held out together."] * (has_copies and design.scheme in ("kfold", "loo")),
            "Every step that learns from data, the choice of genes included, was fitted on training samples only.",
            f"These classifiers were compared on the same held-out samples: {'; '.join(cited)}.",
            "Their settings are tabulated in this report; ArrayLab's recommended ones depart from the cited papers.",
            statistics_text(cohort),
        ]
        return " ".join(sentences)
