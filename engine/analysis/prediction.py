"""The final model, and its calls on new samples with the sentences that read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.annotations import split_sides
from ..core.expression import ExpressionData
from ..declaration import Shape
from ..design.name_parts import annotation
from ..design.resolving import held_out_sides
from ..errors import InputError
from ..evaluation.study import Study
from ..figures.base import Figure, Palette
from ..figures.prediction import calls_chart
from ..methods.model import Model
from ..methods.table import GENE_PAIRS
from ..prediction.calling import Predictor
from ..prediction.choices import OTHER_CLASS, PREDICT, UNUSUAL, PredictionChoices
from ..prediction.guards import OneClassError, OtherStudyError, training_copies
from ..prediction.matching import LabelMatch, Places, match_labels, subset
from ..prediction.predictor import shared_columns, train_predictor, with_inner_folds
from ..report.document import Blocks, Charts, Note, Table, warning
from ..steps.pairs import GenePairs
from ..storage.model_file import SavedModel, save_model
from ..survival.risk import RiskPredictor
from ..types import Array
from ..wording import counted, listing, percent
from .cohort import Cohort
from .headline import Numbers
from .section import Section, cached, progress

FINAL_MODEL, REFIT, OPENED_MODEL = "The final model", "The refit on shared genes", "The model file"
TYPICALITY = (
    "Typicality is the share of known samples that fit their class worse than this sample fits its own. Confidence is "
    "the chance that the call is right, if the sample belongs to one of the classes."
)
_HEADINGS = {
    "call": "Call",
    "confidence": "Confidence",
    "unusual": "Unusual",
    "label": "Label in the data",
    "nearest": "Nearest class",
    "runner_up": "Runner-up",
    "typicality": "Typicality",
    "reason": "Why there is no call",
}
_TRAINING_SAMPLES = "These are training samples. The model has seen them, so this says nothing about its accuracy."
_FOREIGN_PAIRS = " Those of another laboratory get a lower confidence, and their typicality cannot be judged."
_UNCHECKED = "With so few genes, another laboratory can go unnoticed, so a sample that fits badly gets less confidence."
_OLD_FILE = "This model cannot tell whether a lone sample is of another laboratory. One that is trained afresh can."
_MOST_SHOWN = 2000
_LOW_MEDIAN = 0.25
"""Typicality is spread evenly in samples like those of training, so that a cohort's median is about a half."""


@dataclass(frozen=True, eq=False)
class Calls:
    """What a model says of some samples.

    Attributes:
        rows: the table of `Predictor.predict`, with each sample's own `label`. `table` has it under human headings.
        verdict: what was done and, where there are labels, how the calls compare with them.
        notes, cautions: what a reader of the calls should know, and what undermines them or waits for an answer.
    """

    rows: pd.DataFrame
    table: pd.DataFrame
    numbers: Numbers
    verdict: str
    charts: list[Figure]
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class NewSamples:
    """The samples to call, and a phrase for them.

    Attributes:
        trained_on: those of the data's own that the model has seen, which are called only for want of others.
        is_test_set_on_offer: whether they are a test set that the validation could hold out.
    """

    data: ExpressionData
    description: str
    trained_on: Sequence[str] = ()
    is_test_set_on_offer: bool = False

    @property
    def are_training(self) -> bool:
        return len(self.trained_on) == len(self.data.samples)

    @property
    def caution(self) -> str:
        if self.is_test_set_on_offer:
            return (
                f"The validation does not hold the test set out, so the model was trained on its "
                f"{counted(len(self.trained_on), 'sample')} too. Their calls prove nothing, and are not scored."
            )
        return _TRAINING_SAMPLES * self.are_training


class PredictionSection(Section):
    """The final model is trained once, on all the labelled samples but a held-out test set. Every page uses it."""

    @property
    def method(self) -> str:
        """The name of the final model's method."""
        return self.analysis.settings.prediction_method

    @property
    def choices(self) -> PredictionChoices:
        return self.analysis.settings.prediction

    @property
    def positive(self) -> str:
        """With two classes, the one that the threshold and the measures are about; else empty."""
        classes = self.analysis.cohort.classes
        return "" if len(classes) != 2 else self.choices.positive if self.choices.positive in classes else classes[1]

    @property
    def outcomes(self) -> list[str]:
        """What the data can train a model to predict."""
        has_follow_up = self.analysis.survival.has_follow_up
        return ["classes"] * (len(self.analysis.cohort.classes) > 1 or not has_follow_up) + ["survival"] * has_follow_up

    @property
    def outcome(self) -> str:
        return self.choices.outcome if self.choices.outcome in self.outcomes else self.outcomes[0]

    def predictor(self, method: str | None = None) -> Predictor:
        """The final classifier, with the user's threshold and minimum typicality."""
        return self.with_choices(self._trained(self._model(method)))

    def final_model(self, method: str | None = None) -> SavedModel:
        """That classifier or, where the outcome is survival and no `method` is named, the risk model."""
        return self.analysis.survival.predictor if self.outcome == "survival" and not method else self.predictor(method)

    def calling_model(self) -> SavedModel:
        """The one behind `calls`: a model file's, a refit if the user has asked for one, or else the final model."""
        if self.analysis.opened_model:
            return self.analysis.opened_model
        if not self.is_refit:
            return self.final_model()
        columns = self._shared_columns()
        return self.with_choices(self._trained(self._model(None, len(columns)), columns))

    @property
    def can_refit(self) -> bool:
        """Whether the new samples have only some of the genes that the final classifier was trained on."""
        analysis = self.analysis
        if analysis.opened_model or analysis.new_samples is None or self.outcome == "survival":
            return False
        return 0 < len(self._shared_columns()) < len(analysis.data.genes)

    @property
    def is_refit(self) -> bool:
        return self.choices.refit and self.can_refit

    @property
    def classes(self) -> list[str]:
        """Those of the model that makes the calls; none for a risk model."""
        if model := self.analysis.opened_model:
            return [str(name) for name in model.classes] if isinstance(model, Predictor) else []
        return sorted(self.analysis.cohort.classes) if self.outcome == "classes" else []

    @property
    def can_align(self) -> bool:
        """Gene pairs have no use for that."""
        if model := self.analysis.opened_model:
            return not (isinstance(model, Predictor) and model.takes_any_platform)
        return self.outcome == "survival" or self.method != GENE_PAIRS.name

    @property
    def anchors(self) -> dict[str, str]:
        return self.choices.known(self.new_samples.data.samples.index, self.classes)

    def with_choices(self, predictor: Predictor) -> Predictor:
        if self.positive in predictor.classes and len(predictor.classes) == 2:
            predictor = predictor.with_threshold(self.choices.threshold, self.positive)
        strictness = self.analysis.settings.values(PREDICT.name)["strictness"]
        return predictor if predictor.takes_any_platform else replace(predictor, strictness=strictness)

    def model_file(self, method: str | None = None) -> bytes:
        return save_model(self.final_model(method))

    def description(self) -> str:
        """Which model makes the calls."""
        role = OPENED_MODEL if self.analysis.opened_model else REFIT if self.is_refit else FINAL_MODEL
        return describe(self.calling_model(), role)

    @property
    def new_samples(self) -> NewSamples:
        """Those that were brought; failing those, the data's test and unlabelled samples; failing those, all."""
        analysis = self.analysis
        if analysis.new_samples is not None:
            return NewSamples(analysis.new_samples, f"the samples of {analysis.new_samples.name}")
        data, cohort, design = analysis.data, analysis.cohort, analysis.cohort.design
        if analysis.opened_model:
            return NewSamples(data, f"the samples of {data.name}, until you upload new ones")
        names = data.samples.index
        trained = names[cohort.rows[cohort.training_rows] if self.outcome == "classes" else cohort.selected]
        if self.outcome == "classes":
            labels, is_test = data.samples[design.label], pd.Series(False, names)
            if design.holds_out_test_set:
                is_test = held_out_sides(data, design)[1]
            elif "split" in data.samples:
                is_test = split_sides(data.samples["split"]) == "test"
            wanted = (is_test | labels.isna() | labels.isin(data.outsiders)) & ~names.isin(design.without_samples)
            test = f"the test cohort, {design.test}" if design.scheme == "cohort" else "the test set"
            if wanted.any():
                seen = list(trained.intersection(names[wanted]))
                description = test if is_test.any() else "the samples that have no class"
                return NewSamples(subset(data, np.flatnonzero(wanted)), description, seen, bool(seen))
        shown = trained[:: -(-len(trained) // _MOST_SHOWN)]
        description = f"{len(shown):,} of " * (len(shown) < len(trained)) + "its own training samples"
        return NewSamples(
            subset(data, names.get_indexer(shown)), f"{description}, until you upload new ones", list(shown)
        )

    def labels(self) -> LabelMatch | None:
        """How the labels of uploaded samples are matched to the classes. None where there is nothing to match."""
        analysis, model = self.analysis, self.analysis.opened_model
        if not self.classes or not (model or analysis.new_samples):
            return None
        expected = model.provenance.label if isinstance(model, Predictor) else analysis.cohort.design.label
        answers = self.choices.new_column, self.choices.new_classes
        return match_labels(self.new_samples.data, self.classes, expected, *answers)

    @cached("everything")
    def calls(self) -> Calls:
        model, new, is_brought = self.calling_model(), self.new_samples, self.labels() is not None
        if isinstance(model, RiskPredictor):
            return self._risk_scores(model, new)
        match, known = self.labels() or self._own_labels(new), self.anchors
        table = self._predict(model, new.data, match, known)
        rows = table.assign(label=match.labels)
        verdict = f"{model.provenance.title} calls {new.description}."
        verdict += _scored(rows.drop([*known, *new.trained_on]), match)
        is_trained_here = is_brought and not self.analysis.opened_model
        cautions = [
            new.caution,
            copies_note(self.copies(new.data), len(rows)) if is_trained_here else "",
            untypical_note(table, model),
            match.question,
        ]
        notes = [alignment_note(table, model, self.choices.align and is_brought, known), genes_note(table, model)]
        palette = Palette(model.classes.astype(str)) if self.analysis.opened_model else self.analysis.palette
        charts = [calls_chart(rows, model.strictness, UNUSUAL, palette)]
        shown = shown_table(rows.assign(label=match.given))
        return Calls(
            rows, shown, _numbers(rows), verdict, charts, *(tuple(filter(None, own)) for own in (notes, cautions))
        )

    @cached()
    def copies(self, samples: ExpressionData) -> pd.Index:
        """Those of the samples that the final model was trained on, whatever their names."""
        cohort = self.analysis.cohort
        return training_copies(subset(cohort.data, cohort.rows[cohort.training_rows]), samples)

    def chapter(self) -> Blocks:
        if self.new_samples.are_training:
            return
        calls = self.calls()
        yield from (self.description(), calls.verdict)
        yield from (*map(warning, calls.cautions), *map(Note, calls.notes))
        yield from [Charts(calls.charts)] * bool(calls.charts)
        yield TYPICALITY * ("call" in calls.rows)
        yield Table("predictions", calls.table, shares(calls.table))

    def _model(self, method: str | None, genes: int | None = None) -> Model:
        cohort = self.analysis.cohort
        model, labels = self.analysis.model(method or self.method), cohort.labels.iloc[cohort.training_rows]
        return workable(model, labels, min(self.analysis.study.shape.genes, genes or len(cohort.data.genes)))

    @cached(label="Training")
    def _trained(self, model: Model, columns: Array | None = None) -> Predictor:
        cohort, data, chosen = self.analysis.cohort, self.analysis.data, slice(None) if columns is None else columns
        genes, symbols = data.values.columns[chosen], tuple(data.symbols.iloc[chosen].tolist())
        predictor = train_predictor(model, self._training_study(columns), genes, symbols, self.cache, progress)
        return replace(predictor, provenance=replace(predictor.provenance, study=data.name, label=cohort.design.label))

    @cached()
    def _training_study(self, columns: Array | None) -> Study:
        return training_study(self.analysis.cohort, slice(None) if columns is None else columns)

    @cached("new_samples")
    def _shared_columns(self) -> Array:
        try:
            return shared_columns(self.analysis.data, self.new_samples.data)
        except InputError:  # they have no gene in common, which the calls will say
            return np.empty(0, int)

    def _own_labels(self, new: NewSamples) -> LabelMatch:
        cohort = self.analysis.cohort
        match = match_labels(new.data, sorted(cohort.classes), "", cohort.design.label)
        return replace(match, matches={label: name or OTHER_CLASS for label, name in match.matches.items()})

    def _predict(self, model: Predictor, new: ExpressionData, match: LabelMatch, known: dict[str, str]) -> pd.DataFrame:
        """The user's word that a cohort is mixed does not outweigh its own labels."""
        analysis, labels = self.analysis, match.labels.dropna()
        is_one_class = labels.nunique() == 1 and len(labels) > len(new.samples) - 3
        is_own = analysis.new_samples is None and not analysis.opened_model
        column = analysis.cohort.design.batch if is_own else ""  # "batch 1" elsewhere is another batch
        batch = annotation(analysis.data, column)[new.samples.index] if column else None
        try:
            align = self.choices.align and not is_one_class
            return model.predict(new, align=align, known=known, scale=new.scale, batch=batch)
        except OtherStudyError as error:
            if not is_one_class:
                raise
            raise OneClassError(
                f"{error.reason} They cannot be aligned as a mixed cohort, since their labels under “{match.column}” "
                f"are all {listing(labels.unique())}."
            ) from None

    def _risk_scores(self, model: RiskPredictor, new: NewSamples) -> Calls:
        data = replace(new.data, samples=new.data.samples[[]]) if new.are_training else new.data
        found = self.analysis.survival.scored(model, data, align=self.choices.align and not new.are_training)
        cautions = (*[_TRAINING_SAMPLES] * new.are_training, *found.cautions)
        return Calls(found.table, found.table, found.numbers, found.sentence, found.charts, cautions=cautions)


def training_study(cohort: Cohort, columns: Places = slice(None)) -> Study:
    """The samples that a model may learn from, on some of their genes, with the folds that a predictor needs."""
    whole, rows = cohort.kfold_study, cohort.training_rows
    roles = {name: own[columns if name == "gene" else rows] for name, own in whole.roles.items()}
    X = (whole.X if len(rows) == len(whole.X) else whole.X[rows])[:, columns]
    return with_inner_folds(replace(whole, X=X, y=whole.y[rows], groups=cohort.groups[rows], roles=roles))


def workable(model: Model, labels: pd.Series, genes: int) -> Model:
    """With its settings lowered where they must be to work on the folds that a predictor draws."""
    sizes = labels.value_counts()
    shape = Shape(genes, len(sizes), max(int(0.8 * sizes.min()), 1))
    return model.with_settings(**model.declaration.workable(model.settings, shape))


def fingerprint(model: SavedModel) -> str:
    return model.fingerprint if isinstance(model, Predictor) else model.digest[:8].upper()


def describe(model: SavedModel, role: str = FINAL_MODEL) -> str:
    """The words by which a model is known wherever it acts: its fingerprint, training samples and threshold."""
    if isinstance(model, RiskPredictor):
        return f"{role}, {fingerprint(model)}, predicts survival. {model.summary}"
    source, step = model.provenance, model.steps[-1]
    size = counted(len(step.higher_), "rule") if isinstance(step, GenePairs) else counted(len(model.genes), "gene")
    sizes = (f"{size:,} {name}" for size, name in zip(source.class_sizes, model.classes, strict=True))
    calls = "the likeliest class"
    if len(model.classes) == 2:
        calls = f"{model.classes[model.positive]} from a probability of {percent(model.threshold)}"
    return (
        f"{role}, {model.fingerprint}, is {source.title} with {size}, trained on {sum(source.class_sizes):,} samples"
        f"{f' of {source.study}' * bool(source.study)} ({listing(sizes, 8, quoted=False)}). It calls {calls}."
    )


def privacy_note(model: SavedModel) -> str:
    """What a model file gives away of the training samples."""
    if isinstance(model, RiskPredictor):
        return "The file holds gene names, weights, and the event times in order, and no sample's name or values."
    if not model.keeps_samples:
        return "The file holds gene names and summaries of each class, and no sample's name or values."
    cause = "A class has one sample" if min(model.provenance.class_sizes) == 1 else "This method keeps its samples"
    return f"{cause}, so the file holds values of training samples. Share it only where you may share the data."


def contents_table(model: SavedModel) -> pd.DataFrame:
    """The rules of gene pairs, each class's weightiest first; or the genes that any other model reads."""
    if not (isinstance(model, Predictor) and model.takes_any_platform):
        has_symbols = not set(model.symbols) <= {"", *model.genes}
        return pd.DataFrame({"Gene": model.genes} | ({"Symbol": model.symbols} if has_symbols else {}))
    step, symbols = model.steps[-1], pd.Series(model.symbols or "", model.genes, "str")
    higher, lower = (
        [gene if symbol in ("", gene) else f"{symbol} ({gene})" for gene, symbol in symbols.iloc[columns].items()]
        for columns in (step.higher_, step.lower_)
    )
    rules = [f"{first} is above {second}" for first, second in zip(higher, lower, strict=True)]
    voted, weights = model.classes[step.weights_.argmax(axis=0)], step.weights_.max(axis=0)
    return pd.DataFrame({"Rule": rules, "Votes for": voted, "Share of the vote": weights})


def shares(table: pd.DataFrame) -> tuple[str, ...]:
    """The columns of one of this section's tables that are shown as percentages."""
    return tuple(name for name in ("Confidence", "Typicality", "Share of the vote") if name in table)


def shown_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Calls under human headings, without the columns that are empty."""
    shown = rows.astype({"call": "str"}).fillna({"call": "No call"})[list(_HEADINGS)].dropna(axis=1, how="all")
    return shown.rename(columns=_HEADINGS).rename_axis("Sample")


def copies_note(copies: pd.Index, total: int) -> str:
    if copies.empty:
        return ""
    if len(copies) == total:
        return _TRAINING_SAMPLES
    return f"The model was trained on a copy of {listing(copies, 3)}, so a right call there proves nothing."


def untypical_note(table: pd.DataFrame, model: Predictor) -> str:
    """For samples that fit their calls badly as a whole, beyond chance. Those of one call may do so on their own."""
    judged = table.dropna(subset="typicality")
    groups = {"These samples": judged} | {
        f"The samples nearest to {name}": own for name, own in judged.groupby("nearest")
    }
    for subject, own in groups.items():
        chance = np.sqrt((1 / max(len(own), 1) + 1 / model.summary.size) / 12)
        if (median := own["typicality"].median()) < _LOW_MEDIAN and own["typicality"].mean() < 0.5 - 3 * chance:
            return (
                f"{subject} are untypical as a whole: their median typicality is {median:.0%}, where about 50% is "
                "usual. They may be of a class that the model does not know, and then their confidence does not hold."
            )
    return ""


def alignment_note(table: pd.DataFrame, model: Predictor, asked: bool, known: dict[str, str]) -> str:
    if model.takes_any_platform:
        foreign = (table["nearest"].notna() & table["typicality"].isna()).any()
        return "Each sample is called alone, by the order of its own genes." + _FOREIGN_PAIRS * bool(foreign)
    if not table.attrs["aligned"]:
        return "The samples look like the training laboratory's own, so they needed no alignment." * asked
    if known:
        return (
            f"The samples were aligned to the training study by {counted(len(known), 'sample')} of known class, so "
            "each call depends on those and on the rest of the cohort. The anchors are not scored."
        )
    return "The samples were aligned without their labels, so each call depends on the rest of the cohort."


def genes_note(table: pd.DataFrame, model: Predictor) -> str:
    filled, total, aligned = table.attrs["genes_filled"], len(model.genes), table.attrs["aligned"]
    sentences = []
    if (aligned and filled) or table.attrs["matched_by"] == "symbol":
        sentences.append(f"{counted(total - filled, 'gene')} matched by {table.attrs['matched_by']}.")
    if filled:
        verb, source = "was" if filled == 1 else "were", "the other markers" if aligned else "the training data"
        remedy = (
            "rules that lack a gene did not vote" if model.takes_any_platform else f"{verb} filled in from {source}"
        )
        sentences.append(f"{filled:,} of the model's {total:,} genes {verb} missing, and {remedy}.")
    if not aligned and not table.attrs["laboratory_checked"]:
        sentences.append(_UNCHECKED if model.laboratory or model.usual_misfit else _OLD_FILE)
    return " ".join(sentences)


def _numbers(rows: pd.DataFrame) -> Numbers:
    called = rows[rows["call"].notna()]
    confidence = percent(called["confidence"].median()) if len(called) else "–"
    unusual = f"{called['unusual'].sum():,}" if rows["typicality"].notna().any() else "–"
    return {
        "Called": (f"{len(called):,} of {len(rows):,}", "The samples that were given a class."),
        "Unusual": (unusual, f"Called, but with a typicality under {UNUSUAL:.0%}."),
        "No call": (f"{len(rows) - len(called):,}", "The table gives the reason for each."),
        "Median confidence": (confidence, "Calibrated on held-out training samples."),
    }


def _scored(rows: pd.DataFrame, match: LabelMatch) -> str:
    """How the calls compare with the labels that the new samples came with, if any."""
    known, withheld = rows["label"].isin(match.classes), rows["call"].isna()
    strangers, text = rows["label"].notna() & ~known, ""
    if known.any():
        right = (known & ~withheld & (rows["call"].astype("str") == rows["label"])).sum()
        wrong = (known & ~withheld).sum() - right
        text += f" Checked against their labels in “{match.column}”: {right:,} right, {wrong:,} wrong"
        text += f", {(known & withheld).sum():,} with no call." if (known & withheld).any() else "."
    if strangers.any():
        marked = (strangers & ~withheld & rows["unusual"]).sum()
        text += f" Of the {strangers.sum():,} of another class: {(strangers & withheld).sum():,} with no call, "
        text += f"{marked:,} marked as unusual."
    return text
