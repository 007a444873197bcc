"""Validation on other studies: the final model as it is, and refits on the genes that all the studies share."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core.annotations import levels
from ..core.expression import ExpressionData
from ..core.names import distinct
from ..core.shared_genes import match_genes
from ..design.design import Design
from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.significance import interval
from ..figures.base import Figure, safe
from ..figures.prediction import cross_study_chart, studies_scatter
from ..figures.results import confusion, roc_chart
from ..figures.samples import Samples
from ..methods.model import Model
from ..methods.table import GENE_PAIRS, METHODS
from ..prediction.alignment import before_and_after, pooled_logs
from ..prediction.calling import Predictor
from ..prediction.choices import OTHER_CLASS
from ..prediction.guards import OtherStudyError, plain_reason, training_copies
from ..prediction.matching import LabelMatch, SampleValues, check_species, content_id, match_labels, subset
from ..prediction.predictor import fit_predictor, train_predictor
from ..prediction.summary import summarise
from ..report.document import Blocks, Charts, Heading, Headline, Table, warning
from ..steps.pca import principal_coordinates
from ..types import Array
from ..wording import counted, listing, percent
from .cohort import Cohort, make_cohort
from .headline import Numbers
from .performance import measures_table
from .prediction import (
    FINAL_MODEL,
    REFIT,
    alignment_note,
    contents_table,
    copies_note,
    describe,
    genes_note,
    shares,
    shown_table,
    training_study,
    untypical_note,
    workable,
)
from .section import Job, Section, cached, job, progress
from .survival import SurvivalResult

ALL_OTHERS = "All the others"

_SECONDS_A_VALUE = 1e-5
_MOST_CROSSED = 4
"""With more studies than this, testing each on every other is left to a button, since it grows with their square."""


@dataclass(frozen=True, eq=False)
class MatchedStudy:
    """A study with its labels in terms of the first study's classes.

    Attributes:
        id: what the user's choices for it go by, so that they pass to no other study of its name.
        given: its cohort, where the user has designed one.
    """

    name: str
    id: str
    match: LabelMatch
    given: Cohort | None = None

    @property
    def data(self) -> ExpressionData:
        return self.match.data

    @cached_property
    def labels(self) -> pd.Series:
        """The class of each sample that takes part; missing for one that has no label, which is still called."""
        if self.given:
            return self.given.labels
        labels = self.match.labels
        return labels[labels.isin(self.match.classes) | self.match.given.isna()]

    @property
    def rows(self) -> Array:
        return self.data.samples.index.get_indexer(self.labels.index)

    @property
    def problem(self) -> str:
        """Why the study cannot take part yet, if so."""
        if self.labels.nunique() > 1:
            return ""
        if self.match.question:
            return self.match.question
        if not self.match.column:
            return f"{self.name} has no class labels, so it cannot test a classifier. Call its samples on Predict."
        return f"{self.name} holds one class, so it gives no balanced accuracy. Call its samples on Predict."

    @cached_property
    def cohort(self) -> Cohort:
        """Its labelled samples, with the subjects and batches that its annotations suggest."""
        if self.given:
            return self.given
        data = replace(self.data, samples=self.data.samples.assign(**{self.match.column: self.labels}))
        return replace(make_cohort(data, Design(self.match.column, scheme="kfold", split="")), questions=())


@dataclass(frozen=True, eq=False)
class ExternalTest:
    """A classifier's calls on a study that it has not seen.

    Attributes:
        role: `FINAL_MODEL` or `REFIT`.
        own_accuracy: its cross-validated balanced accuracy in the training study.
        rows: the table of `Predictor.predict`, with each sample's `label`. It is empty after a `refusal`.
        evaluation: of the labelled samples that could be scored.
        needs_alignment: whether that is the cause of the refusal.
        notes, cautions: what a reader should know, and what undermines the result or waits for an answer.
    """

    role: str
    train: str
    test: str
    fingerprint: str = ""
    own_accuracy: float = np.nan
    genes: int = 0
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    evaluation: Evaluation | None = None
    refusal: str = ""
    needs_alignment: bool = False
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        return self.evaluation.balanced_accuracy if self.evaluation else np.nan

    @property
    def table(self) -> pd.DataFrame:
        return shown_table(self.rows)

    @property
    def numbers(self) -> Numbers:
        if not self.evaluation:
            return {}
        low, high = interval(self.evaluation)
        return {
            "Balanced accuracy": (percent(self.accuracy), "The mean of each class's share of right calls."),
            "95% interval": (f"{100 * low:.0f}–{high:.0%}", "Where the accuracy on many such samples probably lies."),
            "In its own study": (percent(self.own_accuracy), "By five-fold cross-validation of the training samples."),
            "Genes matched": (f"{self.genes:,}", "The model's genes that this study has."),
        }

    @property
    def sentence(self) -> str:
        model = f"{self.role}, {self.fingerprint}," if self.fingerprint else self.role
        if not (result := self.evaluation):
            return f"{self.test} was not called by {self.role.lower()}. {self.refusal}"
        text = f"{model} gets {result.correct.sum():,} of {len(result.truth):,} calls right in {self.test}; "
        text += f"chance is {percent(result.chance)}."
        if uncalled := (self.rows["label"].notna() & self.rows["call"].isna()).sum():
            text += f" {uncalled:,} more could not be called."
        aligned = " The study was aligned without its labels, so each call depends on the rest of its cohort."
        return text + aligned * self.rows.attrs["aligned"]

    def confusion_chart(self) -> Figure:
        if not self.evaluation:
            raise InputError(self.sentence)
        chart = confusion(self.evaluation)
        title = chart["layout"]["title"] | {"text": f"Calls in {safe(self.test, 30)}"}
        return chart | {"layout": chart["layout"] | {"title": title, "height": 290}}


@dataclass(frozen=True, eq=False)
class SharedGenes:
    """The names of the genes that all the studies have, where each study has them, and a sentence on the match."""

    names: pd.Index
    columns: dict[str, Array]
    sentence: str


class StudiesSection(Section):
    """The analysed data and `Analysis.other_studies`. Each is known by its name, and the analysed data comes first."""

    def key(self, choices: Iterable[str]) -> Hashable:
        return super().key(choices), self._matches

    @cached_property
    def _matches(self) -> Hashable:
        studies = self.studies.values()
        return tuple((own.name, own.data.digest, own.match.column, *own.match.matches.items()) for own in studies)

    @cached_property
    def studies(self) -> dict[str, MatchedStudy]:
        analysis, cohort, choices = self.analysis, self.analysis.cohort, self.analysis.settings.prediction
        every, classes, label = (analysis.data, *analysis.other_studies), sorted(cohort.classes), cohort.design.label
        keys = [(content_id(data), data.name) for data in every]
        wanted = ([*_entries(choices.study_names, key), key[1]][0] or key[1] for key in keys)
        studies: dict[str, MatchedStudy] = {}
        for name, key, data in zip(distinct(wanted, "Study"), keys, every, strict=True):
            column = [*_entries(choices.study_columns, key), ""][0] if studies else label
            answers = list(_entries(choices.study_classes, key))
            match = replace(match_labels(data, classes, label, column, answers), name=name)
            studies[name] = MatchedStudy(name, key[0], match, None if studies else cohort)
        return studies

    @property
    def names(self) -> list[str]:
        """Of the studies that can take part."""
        return [name for name, study in self.studies.items() if not study.problem]

    @property
    def problems(self) -> list[str]:
        return [study.problem for study in self.studies.values() if study.problem and not study.given]

    @property
    def is_aligned(self) -> bool:
        return self.analysis.settings.prediction.align_studies

    @property
    def trainers(self) -> list[str]:
        """What a refit can be trained on: each study and, among three or more, all but the one that is tested."""
        can_pool = self.is_aligned or self.analysis.prediction.method == GENE_PAIRS.name
        return self.names + [ALL_OTHERS] * (len(self.names) > 2 and can_pool)

    @property
    @cached()
    def genes(self) -> SharedGenes:
        if len(self.names) < 2:
            raise InputError(" ".join(self.problems) or "Add another study to validate on.")
        match = match_genes([self.studies[name].data for name in self.names])
        return SharedGenes(match.genes, dict(zip(self.names, match.columns, strict=True)), match.sentence)

    def external(self, method: str | None = None) -> list[ExternalTest]:
        """The final model on each other study that can take part or, if the user has asked for that, its refit."""
        if self.analysis.settings.prediction.refit:
            return [self.test(self.names[0], name, method) for name in self.names[1:]]
        return [self.locked(name, method) for name in self.names[1:]]

    def locked(self, test: str, method: str | None = None) -> ExternalTest:
        """The final model, exactly as it is printed and saved, on one study."""
        return self._locked(self.analysis.prediction.predictor(method), test)

    def test(self, train: str, test: str, method: str | None = None) -> ExternalTest:
        """A refit on the shared genes of one study, or of `ALL_OTHERS`, as tested on another."""
        return self._refitted(self._model(train, test, method), train, test)

    def refit(self, train: str, test: str, method: str | None = None) -> Predictor:
        """The model behind that test."""
        trained = self._trained(self._model(train, test, method), self._sources(train, test))
        return self.analysis.prediction.with_choices(trained)

    def refits(self) -> list[ExternalTest]:
        """The second result for each study, unless it would only repeat the first."""
        if len(self.names) < 2 or self.analysis.settings.prediction.refit:
            return []
        try:
            is_same = len(self.genes.names) == len(self.analysis.data.genes)
        except InputError:  # no gene is in all of them
            return []
        return [] if is_same else [self.test(self.names[0], name) for name in self.names[1:]]

    @cached("survival", "folds", label="Validating")
    def risk(self, name: str) -> SurvivalResult:
        """The risk model on another study, which is always aligned as a cohort."""
        survival = self.analysis.survival
        try:
            return survival.scored(survival.predictor, self.studies[name].data, align=True)
        except InputError as error:
            return SurvivalResult(f"{name} was not scored.", pd.DataFrame(), cautions=[str(error)])

    def summary(self) -> list[str]:
        """A sentence for each result."""
        if self.analysis.prediction.outcome == "survival":
            return [f"{name}: {self.risk(name).sentence}" for name in list(self.studies)[1:]]
        return [test.sentence for test in (*self.external(), *self.refits()) if test.evaluation or test.role != REFIT]

    @cached("prediction", "predict", "methods", label="Validating")
    def table(self, method: str | None = None) -> pd.DataFrame:
        """Refits' balanced accuracies, by training study in rows. The diagonal has each one's own cross-validation."""
        cells = [(train, test) for train in self.trainers for test in self.names if train != test]
        table = pd.DataFrame(np.nan, pd.Index(self.trainers, name="Trained on"), self.names)
        for done, (train, test) in enumerate(cells):
            progress(done / len(cells))
            result = self.test(train, test, method)
            table.loc[train, test] = result.accuracy
            if train != ALL_OTHERS:
                table.loc[train, train] = result.own_accuracy
        return table

    @property
    def table_job(self) -> Job[pd.DataFrame]:
        return job(self.table, seconds=0 if len(self.names) <= _MOST_CROSSED else 3 + len(self.names) ** 2 / 4)

    def table_chart(self, method: str | None = None) -> Figure:
        table = self.table(method) if method else self.table()
        return cross_study_chart(table, 1 / len(self.analysis.cohort.classes))

    def ranking(self, train: str, test: str) -> Job[pd.DataFrame]:
        """Every method in the order of its cross-validation in the training study, which the test study cannot sway."""
        size = len(self.genes.names) * sum(len(self.studies[name].labels) for name in self._sources(train, test))
        return job(self._ranking, train, test, seconds=3 + size * _SECONDS_A_VALUE)

    def alignment_charts(self) -> list[Figure]:
        """The studies before alignment and, once the user has asked for it, after."""
        return self._alignment_charts()[: 1 + self.is_aligned]

    def chapter(self) -> Blocks:
        analysis = self.analysis
        if not analysis.other_studies:
            yield "No other study was given. Until the model is tested on one, its accuracy elsewhere is not known."
            return
        if analysis.survival.has_follow_up:
            yield from self._risk_blocks()
        if "classes" not in analysis.prediction.outcomes:
            return
        yield from map(warning, self.problems)
        if len(self.names) < 2:
            return
        yield self._refit_text() if analysis.settings.prediction.refit else describe(analysis.prediction.predictor())
        for number, test in enumerate(self.external(), 1):
            yield Heading(test.test)
            yield from self._test_blocks(f"external-{number}", test)
        if refits := self.refits():
            yield from (Heading("A second model: the refit on shared genes"), self._refit_text())
            yield from (test.sentence for test in refits)
            yield Table("refit-genes", contents_table(self.refit(*self.names[:2])), most_rows=20)
        yield Heading("The studies side by side")
        if len(self.names) <= _MOST_CROSSED:
            yield Charts([self.table_chart()])
        yield Charts(self.alignment_charts())

    def methods_text(self) -> str:
        """Empty where no other study was called."""
        if self.analysis.prediction.outcome == "survival" or not (
            tests := [t for t in self.external() if t.evaluation]
        ):
            return ""
        model = "the final model was locked, and was"
        if tests[0].role == REFIT:
            model = f"the model was trained again on the {counted(len(self.genes.names), 'shared gene')}, and was"
        names = listing((test.test for test in tests), 100, quoted=False)
        text = f"For external validation, {model} tested on {names}. Unusual samples were called too."
        if not (aligned := [test.test for test in tests if test.rows.attrs["aligned"]]):
            return f"{text} Each test sample was called on its own, with no alignment."
        return (
            f"{text} The samples of {listing(aligned, 100, quoted=False)} were stated to hold more than one class, and "
            "were aligned without their labels: each gene was centred and scaled within its study, any that was "
            "lacking was estimated from the others, and a normal mixture of the scores estimated the class mix and "
            "gave the calls. Each call therefore depends on the other samples of its study."
        )

    def _refit_text(self) -> str:
        return f"{self.genes.sentence} {describe(self.refit(*self.names[:2]), REFIT)}"

    def _test_blocks(self, name: str, test: ExternalTest) -> Blocks:
        yield " ".join((test.sentence, *test.notes)) if test.evaluation else warning(test.sentence)
        yield from map(warning, test.cautions)
        if result := test.evaluation:
            yield Headline(test.numbers)
            yield measures_table(f"{name}-performance", self.analysis.performance.measures(result))
            yield Charts([test.confusion_chart(), roc_chart(result, self.analysis.palette)])
            yield Table(f"{name}-calls", test.table, shares(test.table), most_rows=10)

    def _risk_blocks(self) -> Blocks:
        yield describe(self.analysis.survival.predictor, "The risk model")
        for number, name in enumerate(list(self.studies)[1:], 1):
            yield Heading(f"Survival in {name}")
            yield from self.risk(name).blocks(f"external-{number}-risk-scores")

    @cached("prediction.align_studies", label="Validating")
    def _locked(self, predictor: Predictor, test: str) -> ExternalTest:
        study, result = self.studies[test], ExternalTest(FINAL_MODEL, self.names[0], test)
        samples = subset(study.data, study.rows)
        return self._called(result, predictor, samples, lambda: self.analysis.prediction.copies(samples))

    @cached("prediction.align_studies", "prediction.threshold", "prediction.positive", label="Validating")
    def _refitted(self, model: Model, train: str, test: str) -> ExternalTest:
        result, sources = ExternalTest(REFIT, train, test), self._sources(train, test)
        try:
            for data in (self.studies[name].data for name in sources):
                check_species(self.studies[test].data, data.values.columns, tuple(data.symbols.tolist()))
            predictor = self.analysis.prediction.with_choices(self._trained(model, sources))
        except InputError as error:
            return replace(result, refusal=plain_reason(error))
        values, trained = self._values(test, self.studies[test].rows), map(self._training_values, sources)
        return self._called(result, predictor, values, lambda: training_copies(pd.concat(trained), values))

    def _called(
        self, result: ExternalTest, predictor: Predictor, samples: SampleValues, copies: Callable[[], pd.Index]
    ) -> ExternalTest:
        """Fill in `result`: call the samples, and only then look at their labels. Unusual ones are called too."""
        study, scale = self.studies[result.test], self._scale(result.test)
        result = replace(result, fingerprint=predictor.fingerprint, own_accuracy=predictor.provenance.accuracy)
        try:
            table = predictor.predict(samples, strictness=0, align=self.is_aligned, scale=scale, every_class=True)
        except InputError as error:
            return replace(result, refusal=plain_reason(error), needs_alignment=isinstance(error, OtherStudyError))
        rows = table.assign(label=study.labels)
        if not (rows["label"].notna() & rows["call"].notna()).any():
            return replace(result, refusal="None of its labelled samples could be called.")
        notes = (
            "" if table.attrs["aligned"] else alignment_note(table, predictor, self.is_aligned, {}),
            genes_note(table, predictor),
        )
        cautions = copies_note(copies(), len(rows)), untypical_note(table, predictor), *_class_notes(predictor, study)
        return replace(
            result,
            genes=len(predictor.genes) - table.attrs["genes_filled"],
            rows=rows,
            evaluation=_evaluation(rows, predictor, study),
            notes=tuple(filter(None, notes)),
            cautions=tuple(filter(None, cautions)),
        )

    @cached(label="Training")
    def _trained(self, model: Model, sources: list[str]) -> Predictor:
        """The genes keep the first training study's order, which the spectral and wavelet methods depend on."""
        order, cohorts = np.argsort(self.genes.columns[sources[0]]), [self.studies[name].cohort for name in sources]
        if len(sources) == 1:
            columns = self.genes.columns[sources[0]][order]
            study, symbols = training_study(cohorts[0], columns), tuple(cohorts[0].data.symbols.iloc[columns].tolist())
            study = replace(study, roles={name: own for name, own in study.roles.items() if name != "gene"})
            predictor = train_predictor(model, study, self.genes.names[order], symbols, self.cache, progress)
        else:
            tables = [self._training_values(name).iloc[:, order].to_numpy() for name in sources]
            labels = [own.labels.to_numpy(str)[own.training_rows] for own in cohorts]
            groups = [own.groups[own.training_rows] * len(sources) + place for place, own in enumerate(cohorts)]
            by_rank = model.declaration is GENE_PAIRS  # which takes each study as it is, and is told whose a sample is
            values = (
                np.vstack(tables)
                if by_rank
                else pooled_logs([*zip(tables, labels, map(self._scale, sources), strict=True)])
            )
            batch = np.repeat(sources, [len(own) for own in labels]) if by_rank else None
            pooled = pd.DataFrame(values, columns=self.genes.names[order])
            y, subjects = np.concatenate(labels), np.concatenate(groups)
            predictor = fit_predictor(model, pooled, y, groups=subjects, batch=batch, progress=progress)
        names, label = listing(sources, 100, quoted=False), self.studies[sources[0]].match.column
        return replace(predictor, provenance=replace(predictor.provenance, study=names, label=label))

    @cached("prediction", "methods")
    def _ranking(self, train: str, test: str) -> pd.DataFrame:
        rows = {}
        for done, (name, method) in enumerate(METHODS.items()):
            progress(done / len(METHODS))
            result = self.test(train, test, name)
            rows[method.title] = result.own_accuracy, result.accuracy
        table = pd.DataFrame.from_dict(rows, "index", columns=["In the training study", "In the test study"])
        return table.sort_values("In the training study", ascending=False, kind="stable").rename_axis("Method")

    @cached()
    def _alignment_charts(self) -> list[Figure]:
        studies = [self.studies[name] for name in self.names]
        first, *others = (self._values(study.name, study.rows).to_numpy() for study in studies)
        summary = summarise(first, studies[0].labels.to_numpy(str), self.analysis.cohort.scale)
        labels = pd.concat([study.labels for study in studies]).fillna("no class")
        samples = Samples(labels.index.to_numpy(str), labels.to_numpy(str), self.analysis.palette)
        members, charts = [study.name for study in studies for _ in study.labels], []
        for title, values in zip(("Before", "After"), before_and_after(summary, first, others), strict=True):
            points, _held_out, explained = principal_coordinates(values, values[:1], 2)
            charts.append(studies_scatter(f"{title} alignment", points, explained, samples, members))
        return charts

    def _sources(self, train: str, test: str) -> list[str]:
        if train == test or train not in self.trainers or test not in self.names:
            raise InputError(f"Choose two different studies among {', '.join(self.names)}.")
        return [name for name in self.names if name != test] if train == ALL_OTHERS else [train]

    def _scale(self, name: str) -> str:
        return self.analysis.cohort.scale if self.studies[name].given else self.studies[name].data.scale

    def _values(self, name: str, rows: Array) -> pd.DataFrame:
        return self.studies[name].data.values.iloc[rows, self.genes.columns[name]].set_axis(self.genes.names, axis=1)

    def _training_values(self, name: str) -> pd.DataFrame:
        cohort = self.studies[name].cohort
        return self._values(name, cohort.rows[cohort.training_rows])

    def _model(self, train: str, test: str, method: str | None) -> Model:
        settings, cohorts = self.analysis.settings, (self.studies[name].cohort for name in self._sources(train, test))
        labels = pd.concat([own.labels.iloc[own.training_rows] for own in cohorts])
        model = workable(settings.model(method or settings.prediction_method), labels, len(self.genes.names))
        return model.with_settings(scale="log" if train == ALL_OTHERS else self._scale(train))


def _entries(entries: Sequence[str], keys: Sequence[str]) -> Iterator[str]:
    """What the entries say of the study that goes by any of the `keys`."""
    return (entry.removeprefix(f"{key}=") for key in keys for entry in entries if entry.startswith(f"{key}="))


def _class_notes(predictor: Predictor, study: MatchedStudy) -> Iterator[str]:
    trained, tested = set(predictor.classes), set(levels(study.labels))
    if not study.given:
        yield study.match.question
        if omitted := [label for label, name in study.match.matches.items() if name in ("", OTHER_CLASS)]:
            yield f"The samples labelled {listing(omitted)} are of none of the classes, and are left out."
    if untested := sorted(trained - tested):
        yield f"{study.name} has no sample of {listing(untested)}, so any such call is wrong."
    if untrained := sorted(tested - trained):
        yield f"The model was not trained on {listing(untrained)}, so those samples cannot be called rightly."


def _evaluation(rows: pd.DataFrame, predictor: Predictor, study: MatchedStudy) -> Evaluation:
    """The scores are log probabilities. A class that the training study lacks has none."""
    subjects = pd.Series(study.cohort.groups, study.cohort.samples.index)
    groups = subjects.reindex(rows.index).fillna(pd.Series(-1 - np.arange(len(rows)), rows.index))
    samples = np.flatnonzero(rows["label"].notna() & rows["call"].notna())
    rows, classes = rows.iloc[samples], np.union1d(predictor.classes, levels(study.labels))
    truth, nearest = (classes.searchsorted(rows[name].to_numpy(str)) for name in ("label", "call"))
    chances = rows.reindex(columns=[f"probability of {name}" for name in classes], fill_value=0.0).to_numpy()
    scores, folds, numbers = np.log(np.maximum(chances, 1e-12)), np.zeros(len(rows), int), groups.iloc[samples]
    result = Evaluation(classes, samples, folds, pd.factorize(numbers)[0], truth, nearest, scores, 0.0, 0.0, 0.0)
    return replace(result, train_size=sum(predictor.provenance.class_sizes))
