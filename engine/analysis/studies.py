"""Validation on other studies."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core.annotations import as_text, levels
from ..core.expression import ExpressionData
from ..core.names import distinct
from ..core.shared_genes import match_genes
from ..design.design import Design
from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.significance import interval
from ..figures.base import Figure, safe
from ..figures.prediction import cross_study_chart, studies_scatter
from ..figures.results import confusion
from ..figures.samples import Samples
from ..methods.model import Model
from ..methods.table import METHODS
from ..prediction.alignment import before_and_after, class_numbers, pooled_logs
from ..prediction.calling import Predictor
from ..prediction.choices import PredictionChoices
from ..prediction.guards import check_shift_in_all_genes, plain_reason, training_copies
from ..prediction.predictor import fit_predictor
from ..prediction.reference import summarise
from ..steps.pca import principal_coordinates
from ..types import Array, Progress, no_progress, part_of
from ..wording import listing, percent
from .cohort import Cohort, make_cohort
from .prediction import Training, class_column, copies_note, shown_table, with_threshold, workable_model
from .section import Job, Section

ALL_OTHERS = "All the others"

_SECONDS_A_VALUE = 1e-5


@dataclass(frozen=True, eq=False)
class MatchedStudy:
    """Attributes:
    column: the annotation that holds its labels; empty if it has none.
    matches: the class that each of those labels stands for; empty text leaves its samples out.
    given: its cohort, where the user has designed one.
    """

    name: str
    data: ExpressionData
    column: str
    matches: dict[str, str]
    given: Cohort | None = None

    @cached_property
    def labels(self) -> pd.Series:
        """The class of each sample that takes part; missing for one that has no label, which is still called."""
        if self.given:
            return self.given.labels
        if not self.column:
            return pd.Series(index=self.data.samples.index, dtype="str")
        classes = as_text(self.data.samples[self.column]).map(self.matches).astype("str")
        return classes[classes != ""]

    @property
    def rows(self) -> Array:
        return self.data.samples.index.get_indexer(self.labels.index)

    @property
    def problem(self) -> str:
        """Why the study cannot take part yet, if so."""
        if not self.column:
            return f"{self.name} has no class labels, so it cannot test a classifier. Call its samples on Predict."
        if self.labels.nunique() > 1:
            return ""
        if unmatched := [label for label, name in self.matches.items() if not name]:
            return f"Which classes do {listing(unmatched)} of {self.name} stand for? Choose under “Match the classes”."
        return (
            f"{self.name} holds one class, so it cannot be aligned by itself. On Predict, a few samples can anchor it."
        )

    @cached_property
    def training(self) -> Training:
        """Its labelled samples, with the subjects and batches that its annotations suggest."""
        samples = self.data.samples.assign(**{self.column: self.labels})
        cohort = self.given or make_cohort(replace(self.data, samples=samples), Design(self.column, scheme="kfold"))
        return Training(cohort, cohort.training_rows)


def match_classes(name: str, data: ExpressionData, first: Cohort, choices: PredictionChoices) -> MatchedStudy:
    """By the user's choices, and otherwise by name in any letter case. Nothing else is guessed."""
    classes, chosen = np.array(levels(first.labels)), _chosen(choices.study_columns, name, "")
    proposed = class_column(data, classes, first.design.label) or data.label or next(iter(data.label_columns), "")
    column = chosen if chosen in data.samples else proposed
    labels = levels(data.samples[column]) if column else []
    matches = {}
    for label, number in zip(labels, class_numbers(pd.Series(labels), classes), strict=True):
        namesake = str(classes[number]) if number >= 0 else ""
        wanted = _chosen(choices.study_classes, f"{name}={label}", namesake)
        matches[label] = wanted if wanted in ("", *classes) else namesake
    return MatchedStudy(name, data, column, matches)


def _chosen(entries: Sequence[str], key: str, default: str) -> str:
    return next((entry.removeprefix(f"{key}=") for entry in entries if entry.startswith(f"{key}=")), default)


@dataclass(frozen=True, eq=False)
class ExternalTest:
    """A classifier's calls on a study that it has not seen.

    Attributes:
        genes: how many the studies share.
        own_accuracy: its cross-validated balanced accuracy in the training study.
        rows: the table of `Predictor.predict`, with each sample's `label`. It is empty after a `refusal`.
        evaluation: of the labelled samples that could be scored.
        notes: on samples that the studies have in common, and on classes that they do not.
    """

    method: str
    train: str
    test: str
    genes: int
    own_accuracy: float = np.nan
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    evaluation: Evaluation | None = None
    refusal: str = ""
    notes: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        return self.evaluation.balanced_accuracy if self.evaluation else np.nan

    @property
    def table(self) -> pd.DataFrame:
        return shown_table(self.rows)

    @property
    def figures(self) -> dict[str, str | tuple[str, str]]:
        if not self.evaluation:
            return {}
        low, high = interval(self.evaluation)
        return {
            "Balanced accuracy": (percent(self.accuracy), "The mean of each class's share of right calls."),
            "95% interval": (f"{100 * low:.0f}–{high:.0%}", "Where the accuracy on many such samples probably lies."),
            "In its own study": (percent(self.own_accuracy), "By five-fold cross-validation of the training samples."),
            "Genes matched": (f"{self.genes:,}", "The genes that all the studies share."),
        }

    @property
    def sentence(self) -> str:
        if not (result := self.evaluation):
            return f"{self.test} was not called. {self.refusal}"
        source = self.train.lower() if self.train == ALL_OTHERS else self.train
        text = (
            f"{self.method}, trained on {source}, gets {result.correct.sum():,} of {len(result.truth):,} calls right "
        )
        text += f"in {self.test}; chance is {percent(result.chance)}."
        if uncalled := (self.rows["label"].notna() & self.rows["call"].isna()).sum():
            text += f" {uncalled:,} more could not be called."
        aligned = " The study was aligned without its labels, so each call depends on the rest of its cohort."
        text += aligned if self.rows.attrs["aligned"] else " The studies were not aligned."
        return " ".join(filter(None, (text, *self.notes)))

    def confusion_chart(self) -> Figure:
        if not self.evaluation:
            raise InputError(self.sentence)
        chart = confusion(self.evaluation)
        title = chart["layout"]["title"] | {"text": f"Calls in {safe(self.test, 30)}"}
        return chart | {"layout": chart["layout"] | {"title": title, "height": 290}}


def external_test(
    result: ExternalTest, predictor: Predictor, study: MatchedStudy, values: pd.DataFrame, *, align: bool, scale: str
) -> ExternalTest:
    """Fill in `result`: call the study's `values`, and only then look at its labels. No call is withheld."""
    rows = predictor.predict(values, strictness=0, align=align, scale=scale, every_class=True)
    rows = rows.assign(label=study.labels)
    if not (scored := (rows["label"].notna() & rows["call"].notna()).to_numpy()).any():
        raise InputError(f"No labelled sample of {study.name} could be called.")
    classes = np.union1d(predictor.classes, levels(study.labels))
    subjects = pd.Series(study.training.cohort.groups, study.training.cohort.samples.index)
    groups = subjects.reindex(rows.index).fillna(pd.Series(-1 - np.arange(len(rows)), rows.index))
    evaluation = _evaluation(rows[scored], classes, np.flatnonzero(scored), pd.factorize(groups[scored])[0])
    evaluation = replace(evaluation, train_size=sum(predictor.provenance.class_sizes))
    return replace(result, rows=rows, evaluation=evaluation, notes=(*result.notes, *_class_notes(predictor, study)))


def _class_notes(predictor: Predictor, study: MatchedStudy) -> Iterator[str]:
    trained, tested = set(predictor.classes), set(levels(study.labels))
    if untested := sorted(trained - tested):
        yield f"{study.name} has no sample of {listing(untested)}, so any such call is wrong."
    if untrained := sorted(tested - trained):
        yield f"The model was not trained on {listing(untrained)}, so those samples cannot be called rightly."
    if unmatched := [label for label, name in study.matches.items() if not name]:
        yield f"The samples labelled {listing(unmatched)} match no class, and are left out."


def _evaluation(rows: pd.DataFrame, classes: Array, samples: Array, groups: Array) -> Evaluation:
    """The scores are log probabilities. A class that the training study lacks has none."""
    truth, nearest = (classes.searchsorted(rows[name].to_numpy(str)) for name in ("label", "call"))
    chances = rows.reindex(columns=[f"probability of {name}" for name in classes], fill_value=0.0).to_numpy()
    scores, folds = np.log(np.maximum(chances, 1e-12)), np.zeros(len(rows), int)
    return Evaluation(classes, samples, folds, groups, truth, nearest, scores, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class SharedGenes:
    """The names of the genes that all the studies have, where each study has them, and a sentence on the match."""

    names: pd.Index
    columns: dict[str, Array]
    sentence: str


class StudiesSection(Section):
    """The analysed data and `Analysis.other_studies`. Each is known by its name, and the analysed data comes first."""

    @cached_property
    def studies(self) -> dict[str, MatchedStudy]:
        analysis, cohort = self.analysis, self.analysis.cohort
        first, *names = distinct((data.name for data in (analysis.data, *analysis.other_studies)), "Study")
        others = zip(names, analysis.other_studies, strict=True)
        return {first: MatchedStudy(first, analysis.data, cohort.design.label, {}, cohort)} | {
            name: match_classes(name, data, cohort, analysis.settings.prediction) for name, data in others
        }

    @property
    def names(self) -> list[str]:
        """Of the studies that can take part."""
        return [name for name, study in self.studies.items() if not study.problem]

    @property
    def problems(self) -> list[str]:
        return [study.problem for study in self.studies.values() if study.problem]

    @property
    def is_aligned(self) -> bool:
        return self.analysis.settings.prediction.align_studies

    @property
    def trainers(self) -> list[str]:
        """What can be trained on: each study and, among three or more, all but the one that is tested."""
        return self.names + [ALL_OTHERS] * (len(self.names) > 2 and self.is_aligned)

    @cached_property
    def genes(self) -> SharedGenes:
        def work(_: Progress) -> SharedGenes:
            match = match_genes([self.studies[name].data for name in self.names])
            return SharedGenes(match.genes, dict(zip(self.names, match.columns, strict=True)), match.sentence)

        if len(self.names) < 2:
            raise InputError(" ".join(self.problems) or "Add another study to validate on.")
        return self.analysis.remember(("matched genes", self._key), work, folds=False)

    def test(self, train: str, test: str, method: str | None = None) -> ExternalTest:
        """Train on one study, or on `ALL_OTHERS`, and call another. The method is by default that of Predict."""
        return self.analysis.watcher("Validating", lambda progress: self._test(train, test, method, progress))

    def external(self, method: str | None = None) -> list[ExternalTest]:
        """The analysed data's classifier on each of the other studies. With none that can take part, it is empty."""
        return [self.test(self.names[0], name, method) for name in self.names[1:]]

    def table(self, method: str | None = None) -> pd.DataFrame:
        """Balanced accuracies, with the training study in rows. The diagonal has each study's own cross-validation."""
        cells = [(train, test) for train in self.trainers for test in self.names if train != test]

        def work(progress: Progress) -> pd.DataFrame:
            table = pd.DataFrame(np.nan, pd.Index(self.trainers, name="Trained on"), self.names)
            for done, (train, test) in enumerate(cells):
                result = self._test(train, test, method, part_of(progress, done, len(cells)))
                table.loc[train, test] = result.accuracy
                if train != ALL_OTHERS:
                    table.loc[train, train] = result.own_accuracy
            return table

        return self.analysis.watcher("Validating", work)

    def table_chart(self, method: str | None = None) -> Figure:
        return cross_study_chart(self.table(method), 1 / self.analysis.cohort.labels.nunique())

    def ranking(self, train: str, test: str) -> Job[pd.DataFrame]:
        """Every method in the order of its cross-validation in the training study, which the test study cannot sway."""

        def work(progress: Progress) -> pd.DataFrame:
            results = {
                method.title: self._test(train, test, name, part_of(progress, done, len(METHODS)))
                for done, (name, method) in enumerate(METHODS.items())
            }
            rows = {title: (result.own_accuracy, result.accuracy) for title, result in results.items()}
            table = pd.DataFrame.from_dict(rows, "index", columns=["In the training study", "In the test study"])
            return table.sort_values("In the training study", ascending=False, kind="stable").rename_axis("Method")

        size = len(self.genes.names) * sum(len(self.studies[name].labels) for name in self._sources(train, test))
        models = (self._model(train, test, name) for name in METHODS)
        key = ("study ranking", self._key, self.analysis.settings.prediction, train, test, *models)
        return self.analysis.job(key, work, seconds=3 + size * _SECONDS_A_VALUE, folds=False)

    def alignment_charts(self) -> list[Figure]:
        """The studies before alignment and, once the user has asked for it, after."""

        def work(_: Progress) -> list[Figure]:
            studies = [self.studies[name] for name in self.names]
            first, *others = (self._values(study.name, study.rows).to_numpy() for study in studies)
            reference = summarise(first, studies[0].labels.to_numpy(str), self.analysis.cohort.scale)
            labels = pd.concat([study.labels for study in studies]).fillna("no class")
            samples = Samples(labels.index.to_numpy(str), labels.to_numpy(str), self.analysis.palette)
            members = [study.name for study in studies for _ in study.labels]
            charts = []
            for title, values in zip(("Before", "After"), before_and_after(reference, first, others), strict=True):
                points, _held_out, shares = principal_coordinates(values, values[:1], 2)
                charts.append(studies_scatter(f"{title} alignment", points, shares, samples, members))
            return charts

        key = ("aligned studies", self._key, self.analysis.cohort.scale)
        return self.analysis.remember(key, work, folds=False)[: 1 + self.is_aligned]

    @cached_property
    def _key(self) -> Hashable:
        return tuple((study.data.digest, study.column, *study.matches.items()) for study in self.studies.values())

    def _sources(self, train: str, test: str) -> list[str]:
        if train == test or train not in self.trainers or test not in self.names:
            raise InputError(f"Choose two different studies among {', '.join(self.names)}.")
        return [name for name in self.names if name != test] if train == ALL_OTHERS else [train]

    def _scale(self, name: str) -> str:
        return self.analysis.cohort.scale if name == self.names[0] else self.studies[name].data.scale

    def _values(self, name: str, rows: Array) -> pd.DataFrame:
        return self.studies[name].data.values.iloc[rows, self.genes.columns[name]].set_axis(self.genes.names, axis=1)

    def _training_values(self, name: str) -> pd.DataFrame:
        training = self.studies[name].training
        return self._values(name, training.cohort.rows[training.rows])

    def _model(self, train: str, test: str, method: str | None) -> Model:
        settings = self.analysis.settings
        labels = pd.concat([self.studies[name].training.labels for name in self._sources(train, test)])
        model = workable_model(settings, method or settings.prediction_method, labels, len(self.genes.names))
        return model.with_settings(scale="log" if train == ALL_OTHERS else self._scale(train))

    def _test(self, train: str, test: str, method: str | None, progress: Progress = no_progress) -> ExternalTest:
        analysis, choices, model = self.analysis, self.analysis.settings.prediction, self._model(train, test, method)
        sources = self._sources(train, test)

        def work(progress: Progress) -> ExternalTest:
            result = ExternalTest(model.declaration.title, train, test, len(self.genes.names))
            key, study = ("study predictor", self._key, model, *sources), self.studies[test]
            try:
                predictor = analysis.job(key, lambda told: self._fit(model, sources, told), folds=False).run(progress)
                result = replace(result, own_accuracy=predictor.provenance.accuracy)
                values, trained = self._values(test, study.rows), pd.concat(map(self._training_values, sources))
                if predictor.is_signature and not self.is_aligned:
                    check_shift_in_all_genes(trained, self.studies[train].training.labels, self._scale(train), values)
                result = replace(result, notes=(copies_note(training_copies(trained, values), len(values)),))
                predictor = with_threshold(predictor, choices)
                return external_test(result, predictor, study, values, align=self.is_aligned, scale=self._scale(test))
            except InputError as error:
                return replace(result, refusal=plain_reason(error))

        key = ("study test", self._key, model, replace(choices, align=False, anchors=()), train, test)
        return analysis.job((*key, analysis.cohort.scale), work, folds=False).run(progress)

    def _fit(self, model: Model, sources: list[str], progress: Progress) -> Predictor:
        """The genes keep the first training study's order, which the spectral and wavelet methods depend on."""
        order, trainings = np.argsort(self.genes.columns[sources[0]]), [self.studies[n].training for n in sources]
        tables = [self._training_values(name).iloc[:, order] for name in sources]
        if len(sources) == 1:
            return trainings[0].fit(model, tables[0], self.analysis.cache, progress)
        labels = [own.labels.to_numpy(str) for own in trainings]
        logs = pooled_logs(
            [*zip((table.to_numpy() for table in tables), labels, map(self._scale, sources), strict=True)]
        )
        groups = np.concatenate([own.groups * len(sources) + place for place, own in enumerate(trainings)])
        pooled = pd.DataFrame(logs, columns=tables[0].columns)
        return fit_predictor(model, pooled, np.concatenate(labels), groups=groups, progress=progress)
