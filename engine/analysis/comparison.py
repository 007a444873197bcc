"""Every classifier on the same folds, and the genes that mark the classes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.markers import marker_table, prepared_training_samples
from ..evaluation.significance import Leaderboard, PermutationTest, interval, leaderboard, permutation_test
from ..figures import results, samples
from ..figures.base import Figure
from ..methods.model import Model
from ..methods.table import METHODS
from ..types import Progress
from ..wording import counted, listing
from .headline import Figures, accuracy_figures, accuracy_sentence, batch_sentence, statistics_text
from .section import Job, Section

T = TypeVar("T")

_MARKER_HEADINGS = {
    "gene": "Gene",
    "description": "Description",
    "marks": "Marks",
    "direction": "Direction",
    "score": "Score",
    "fold_share": "Folds that chose it",
}
_MARKERS_DRAWN = 40


@dataclass
class Contest:
    """The methods by title: the models and evaluations of those that can run, and why each other one cannot."""

    models: dict[str, Model] = field(default_factory=dict)
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class ComparisonSection(Section):
    def figures(self, result: Evaluation) -> Figures:
        """The headline's numbers for any evaluation of this study."""
        return accuracy_figures(result)

    def sentence(self, title: str, result: Evaluation) -> str:
        """What reads those numbers, for the method of this title."""
        return accuracy_sentence(title, result, self.analysis.cohort)

    def statistics_text(self) -> str:
        return statistics_text(self.analysis.cohort)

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
            contest.evaluations = analysis.evaluate_all(contest.models)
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
        return self._kept("leaderboard", lambda: leaderboard(self.contest.evaluations))

    def headline(self) -> tuple[Figures, str]:
        """The best method's figures, and the verdict."""
        board, best = self.board, self.contest.evaluations[self.board.best]
        figures = {label: figure for label, figure in self.figures(best).items() if label != "Errors"}
        batches = batch_sentence(best, self.analysis.cohort)
        if board.is_confounded:
            return figures, batches
        doubt = "Even its interval reaches down to chance." * (interval(best)[0] <= best.chance)
        return {"Highest score": board.best, **figures}, " ".join(filter(None, (board.verdict, doubt, batches)))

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

    def leaderboard_chart(self) -> Figure:
        return self._kept("leaderboard chart", lambda: results.leaderboard_chart(self.board))

    def leaderboard_table(self) -> pd.DataFrame:
        """`board.table`, with each method's corrected p-value against the best."""
        table = self.board.table.assign(**{"p against the best": self.board.against_best})
        if self.board.is_confounded:
            return table[["Ignoring batches", "Accuracy", "Seconds"]]
        return table.rename(columns={"Balanced accuracy": "Within batches"} if "Ignoring batches" in table else {})

    def method_charts(self, title: str) -> tuple[Figure, ...]:
        """One method's confusion matrix and, unless class and batch coincide, its ROC curves."""
        result, palette = self.contest.evaluations[title], self.analysis.palette
        return self._kept(("charts", title), lambda: results.call_charts(result, palette))

    def error_table(self) -> pd.DataFrame:
        """How often each method calls each tested sample wrongly."""
        tested = self._tested(self.board.error_rates.index)
        return self.board.error_rates.set_axis(pd.Index(tested.names, name="Sample")).assign(Class=tested.labels)

    def error_chart(self) -> Figure:
        rates = self.board.error_rates
        return self._kept("error map", lambda: results.error_map(rates, self._tested(rates.index)))

    def error_sentence(self) -> str:
        suspects = self._tested(self.board.always_wrong)
        if not len(suspects.names):
            return "No sample is called wrongly by every method."
        names = listing(map("{} ({})".format, suspects.names, suspects.labels), 20, quoted=False)
        return f"Every method gets {counted(len(suspects.names), 'sample')} wrong, so check the labels: {names}."

    def _tested(self, rows: pd.Index) -> samples.Samples:
        return self.analysis.samples().take(rows.to_numpy())

    def permutations(self, model: Model, count: int = 100) -> Job[PermutationTest]:
        analysis, result = self.analysis, self.analysis.evaluate(model)
        if result.is_confounded:
            raise InputError("No batch holds two classes, so there are no labels to shuffle within batches.")

        def work(progress: Progress) -> PermutationTest:
            return permutation_test(
                model, analysis.study, permutations=count, n_jobs=analysis.n_jobs, progress=progress
            )

        seconds = (count + 1) * (result.train_seconds + result.test_seconds + 0.005)
        return analysis.job(("permutations", model, count), work, seconds=seconds)

    def permutation_sentence(self, test: PermutationTest) -> str:
        count = len(test.null)
        matched = counted(round(test.p_value * (count + 1)) - 1, "shuffle")
        within = " within batches" * bool(self.analysis.cohort.design.batch)
        return f"{matched} of {count}{within} did as well as the true labels."

    def permutation_chart(self, test: PermutationTest) -> Figure:
        return results.null_distribution(test)

    @property
    def _preparation(self) -> dict[str, Any]:
        return {"scale": self.analysis.settings.scale, "correct_batches": self.analysis.settings.correct_batches}

    def markers(self) -> pd.DataFrame:
        """Every gene as a marker, best first. A test set that is held out has no say in it."""
        analysis, data = self.analysis, self.analysis.data

        def rank(progress: Progress) -> pd.DataFrame:
            options = {"cache": analysis.cache, "progress": progress, **self._preparation}
            table = marker_table(analysis.study, data.values.columns, data.titles, **options)
            table.insert(1, "Symbol", table["gene"].map(data.symbols))
            empty = [name for name in ("Symbol", "description") if (table[name] == "").all()]
            return table.drop(columns=empty).rename(columns=_MARKER_HEADINGS)

        return analysis.remember(("markers", *self._preparation.values()), rank)

    def marker_chart(self) -> Figure:
        """The best markers, in the samples that chose them."""
        analysis, classes = self.analysis, len(self.analysis.study.classes)

        def draw(_: Progress) -> Figure:
            best = self.markers().head(max(_MARKERS_DRAWN // classes, 2) * classes).dropna(subset="Marks")
            columns = analysis.data.genes.index.get_indexer(
                best.sort_values(["Marks", "Direction"], kind="stable")["Gene"]
            )
            values = prepared_training_samples(analysis.study, cache=analysis.cache, **self._preparation)[columns]
            trained = analysis.samples().take(np.asarray(values.index))
            title = "The best markers" + " in the training samples" * (len(values) < len(analysis.study.y))
            return samples.expression_heatmap(
                title, values.to_numpy(), trained, analysis.gene_names(columns), cluster=False
            )

        return analysis.remember(("marker chart", *self._preparation.values()), draw)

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

    def _kept(self, name: Hashable, make: Callable[[], T]) -> T:
        return self.analysis.remember((name, *self.contest.models.values()), lambda _: make())
