"""Calls for new samples, and the model that makes them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..cache import Cache
from ..core.annotations import as_text, names_batch, names_subject, split_sides
from ..core.expression import ExpressionData
from ..declaration import Shape
from ..design.name_parts import annotation
from ..design.resolving import held_out_sides
from ..figures.base import Figure, Palette
from ..figures.prediction import typicality_chart
from ..methods.model import Model
from ..prediction.alignment import class_numbers
from ..prediction.calling import Predictor
from ..prediction.choices import PREDICT, UNUSUAL, PredictionChoices
from ..prediction.guards import check_shift_in_all_genes, training_copies
from ..prediction.matching import Places, Samples, subset
from ..prediction.predictor import fit_predictor, shared_columns
from ..storage.model_file import save_model
from ..types import Array, Progress
from ..wording import counted, listing, percent
from .cohort import Cohort
from .section import Section
from .settings import Settings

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
PERCENT = ("Confidence", "Typicality")
TYPICALITY = (
    "Typicality is the share of known samples that fit their class worse than this sample fits its own. Confidence is "
    "the chance that the call is right, if the sample belongs to one of the classes."
)
DEPENDS_ON_COHORT = (
    "The samples were aligned to the training study as a mixed cohort, so each call depends on the rest of the cohort. "
    "If they are all of one class, many of the calls are wrong."
)


@dataclass(frozen=True, eq=False)
class Calls:
    """Attributes:
    rows: the table of `Predictor.predict`, with each sample's own `label` where it has one.
    verdict: what was done and, where there are labels, how the calls compare with them.
    notes: what a reader of the calls must know.
    """

    rows: pd.DataFrame
    verdict: str
    notes: tuple[str, ...]
    strictness: float
    classes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        return shown_table(self.rows)

    @property
    def figures(self) -> dict[str, str | tuple[str, str]]:
        called = self.rows[self.rows["call"].notna()]
        confidence = percent(called["confidence"].median()) if len(called) else "–"
        return {
            "Called": (f"{len(called):,} of {len(self.rows):,}", "The samples that were given a class."),
            "Unusual": (f"{called['unusual'].sum():,}", f"Called, but with a typicality under {UNUSUAL:.0%}."),
            "No call": (f"{len(self.rows) - len(called):,}", "The table gives the reason for each."),
            "Median confidence": (confidence, "Calibrated on held-out training samples."),
        }

    def chart(self, palette: Palette | None = None) -> Figure:
        return typicality_chart(self.rows, self.strictness, UNUSUAL, palette or Palette(self.classes))


def shown_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Calls under human headings, without the columns that are empty."""
    shown = rows.astype({"call": "str"}).fillna({"call": "No call"})[list(_HEADINGS)].dropna(axis=1, how="all")
    return shown.rename(columns=_HEADINGS).rename_axis("Sample")


def call_samples(
    predictor: Predictor,
    new: ExpressionData,
    choices: PredictionChoices = PredictionChoices(),  # noqa: B008
    *,
    description: str = "",
    batch: ArrayLike | None = None,
    copies: pd.Index | None = None,
) -> Calls:
    """Call `new`, aligned if `choices` say so. `copies` are those of its samples that were also trained on."""
    known = choices.known(new.values.index, predictor.classes)
    table = predictor.predict(new, align=choices.align, known=known, scale=new.scale, batch=batch)
    column, labels = own_labels(new, predictor.classes, predictor.provenance.label)
    rows, source = table.assign(label=labels), predictor.provenance
    opening = f"{source.method}, trained on {sum(source.class_sizes):,} samples, calls "
    opening += f"{description or f'the samples of {new.name}'}."
    notes = (_alignment_note(choices.align, known), copies_note(copies, len(rows)), _genes_note(predictor, table))
    verdict = opening + _scored(rows.drop(list(known)), predictor.classes, column)
    return Calls(rows, verdict, tuple(filter(None, notes)), predictor.strictness, tuple(predictor.classes))


def class_column(data: ExpressionData, classes: Array, expected: str) -> str:
    """The annotation whose values are mostly `classes`, in any letter case; empty if there is none."""
    for name in sorted(data.samples, key=lambda name: (name.casefold() != expected.casefold(), name != data.label)):
        values, is_expected = as_text(data.samples[name]).dropna(), name.casefold() == expected.casefold()
        found = (class_numbers(values, classes) >= 0).sum()
        if found and (is_expected or (2 * found >= len(values) and not names_batch(name) and not names_subject(name))):
            return name
    return ""


def own_labels(data: ExpressionData, classes: Array, expected: str) -> tuple[str, pd.Series]:
    """That annotation's name, and its values with the classes spelled as the model spells them."""
    if not (column := class_column(data, classes, expected)):
        return "", pd.Series(index=data.samples.index, dtype="str")
    labels = as_text(data.samples[column])
    numbers = class_numbers(labels, classes)
    return column, labels.mask(numbers >= 0, classes.astype(str)[numbers])


def privacy_note(predictor: Predictor) -> str:
    """What a model file gives away of the training samples."""
    if not predictor.keeps_samples:
        return "The file holds gene names and summaries of each class, and no sample's name or values."
    cause = "A class has one sample" if min(predictor.provenance.class_sizes) == 1 else "This method keeps its samples"
    return f"{cause}, so the file holds values of training samples. Share it only where you may share the data."


def model_description(predictor: Predictor) -> str:
    source = predictor.provenance
    sizes = (f"{size:,} {name}" for size, name in zip(source.class_sizes, predictor.classes, strict=True))
    text = f"{source.method} on {counted(len(predictor.genes), 'gene')}, trained on {listing(sizes, 8, quoted=False)}"
    text += f"{f' of {source.study}' * bool(source.study)}. Its balanced accuracy in five folds of them was "
    text += f"{percent(source.accuracy)}."
    if predictor.threshold != 0.5:
        text += f" It calls {predictor.classes[predictor.positive]} from a probability of {predictor.threshold:.0%}."
    return text


def _alignment_note(align: bool, known: dict[str, str]) -> str:
    if not known:
        return DEPENDS_ON_COHORT if align else ""
    return (
        f"The samples were aligned to the training study by {counted(len(known), 'sample')} of known class, so each "
        "call depends on those and on the rest of the cohort. The anchors are not scored."
    )


def copies_note(copies: pd.Index | None, total: int) -> str:
    if copies is None or copies.empty:
        return ""
    if len(copies) == total:
        return "These are training samples. The model has seen them, so the calls say nothing about its accuracy."
    return f"The model was trained on a copy of {listing(copies, 3)}, so a right call there proves nothing."


def _genes_note(predictor: Predictor, table: pd.DataFrame) -> str:
    filled, total = table.attrs["genes_filled"], len(predictor.genes)
    sentences = []
    if table.attrs["aligned"] or table.attrs["matched_by"] == "symbol":
        sentences.append(f"{counted(total - filled, 'gene')} matched by {table.attrs['matched_by']}.")
    if filled:
        source = "the other markers" if table.attrs["aligned"] else "the training data"
        verb = "was" if filled == 1 else "were"
        sentences.append(
            f"{filled:,} of the model's {total:,} genes {verb} missing, and {verb} filled in from {source}."
        )
    return " ".join(sentences)


def _scored(rows: pd.DataFrame, classes: Array, column: str) -> str:
    """How the calls compare with the labels that the new samples came with, if any."""
    known, withheld = rows["label"].isin(classes.astype(str)), rows["call"].isna()
    strangers, text = rows["label"].notna() & ~known, ""
    if known.any():
        right = (known & ~withheld & (rows["call"].astype("str") == rows["label"])).sum()
        text += (
            f" Checked against their labels in “{column}”: {right:,} right, {(known & ~withheld).sum() - right:,} wrong"
        )
        text += f", {(known & withheld).sum():,} with no call." if (known & withheld).any() else "."
    if strangers.any():
        marked = (strangers & ~withheld & rows["unusual"]).sum()
        text += f" Of the {strangers.sum():,} of another class: {(strangers & withheld).sum():,} with no call, "
        text += f"{marked:,} marked as unusual."
    return text


@dataclass(frozen=True, eq=False)
class Training:
    """The `rows` of a cohort that a predictor learns from."""

    cohort: Cohort
    rows: Array

    @property
    def labels(self) -> pd.Series:
        return self.cohort.labels.iloc[self.rows]

    @property
    def groups(self) -> Array:
        return self.cohort.groups[self.rows]

    def data(self, columns: Places = slice(None)) -> ExpressionData:
        return subset(self.cohort.data, self.cohort.rows[self.rows], columns)

    def fit(self, model: Model, data: Samples, cache: Cache, progress: Progress) -> Predictor:
        """Train on `data`, which has these samples on any of their genes."""
        batch = self.cohort.role("batch")
        batch = None if batch is None else batch.iloc[self.rows]
        fitted = fit_predictor(
            model, data, self.labels, groups=self.groups, batch=batch, cache=cache, progress=progress
        )
        source = replace(fitted.provenance, study=self.cohort.data.name, label=self.cohort.design.label)
        return replace(fitted, provenance=source)


def workable_model(settings: Settings, method: str, labels: pd.Series, genes: int) -> Model:
    """A method at its settings, lowered where they must be to work on the folds that a predictor draws."""
    sizes = labels.value_counts()
    return settings.model(method, Shape(genes, len(sizes), max(int(0.8 * sizes.min()), 1)))


def with_threshold(predictor: Predictor, choices: PredictionChoices) -> Predictor:
    """With the user's threshold, if it has two classes."""
    if len(predictor.classes) != 2:
        return predictor
    return predictor.with_threshold(
        choices.threshold, choices.positive if choices.positive in predictor.classes else None
    )


@dataclass(frozen=True, eq=False)
class Assignment:
    """Attributes:
    new: the samples to call; `description` is a phrase for them.
    is_demonstration: whether they were held out only for want of any others.
    """

    training: Training
    new: ExpressionData
    description: str
    is_demonstration: bool = False


def assignment(cohort: Cohort, new: ExpressionData | None = None) -> Assignment:
    """Call `new` samples; failing those, the data's test and unlabelled samples; failing those, one held-out fold."""
    data, design, rows = cohort.data, cohort.design, cohort.training_rows
    if new is not None:
        return Assignment(Training(cohort, rows), new, f"the samples of {new.name}")
    labels = data.samples[design.label]
    wanted, description = labels.isna() | labels.isin(data.outsiders), "the samples that have no class"
    if design.holds_out_test_set:
        wanted |= held_out_sides(data, design)[1]
        description = f"the test cohort, {design.test}" if design.scheme == "cohort" else "the test set"
    elif "split" in data.samples:  # a test set that is only on offer is still better than a demonstration
        is_test = split_sides(data.samples["split"]) == "test"
        training = np.flatnonzero(~is_test.iloc[cohort.rows])
        if is_test.any() and cohort.labels.iloc[training].nunique() > 1:
            rows, wanted, description = training, wanted | is_test, "the test set"
    wanted &= ~labels.index.isin(design.without_samples)
    if wanted.any():
        return Assignment(Training(cohort, rows), subset(data, np.flatnonzero(wanted)), description)
    rows, test = cohort.kfold_study.folds[0]
    description = f"the other {len(test):,} as a demonstration, until you upload new ones"
    return Assignment(Training(cohort, rows), subset(data, cohort.rows[test]), description, True)


class PredictionSection(Section):
    @property
    def method(self) -> str:
        """The one that is chosen on the Predict page."""
        return self.analysis.settings.prediction_method

    def predictor(self, method: str | None = None) -> Predictor:
        """The final model: trained on all but a held-out test set, with the user's strictness and threshold."""
        cohort = self.analysis.cohort
        return self._fitted(method or self.method, Training(cohort, cohort.training_rows))

    def model_file(self, method: str | None = None) -> bytes:
        return save_model(self.predictor(method))

    def privacy(self, method: str | None = None) -> str:
        """A sentence on what that file holds of the training samples, to show before it is downloaded."""
        return privacy_note(self.predictor(method))

    @property
    def assignment(self) -> Assignment:
        analysis = self.analysis
        if analysis.new_samples is not None:
            return assignment(analysis.cohort, analysis.new_samples)
        return analysis.remember(("assignment",), lambda _: assignment(analysis.cohort))

    def calling_predictor(self) -> Predictor:
        """The one behind `calls`. For samples that are to be aligned, it is trained on the genes that they have."""
        task, choices = self.assignment, self.analysis.settings.prediction
        if self.analysis.new_samples is None or not choices.aligns:
            return self._fitted(self.method, task.training)
        key = ("shared genes", task.new.digest)
        columns = self.analysis.remember(key, lambda _: shared_columns(self.analysis.data, task.new), folds=False)
        return self._fitted(self.method, task.training, columns)

    def offered_predictor(self) -> Predictor:
        """The one to download beside the calls: their own, unless they are only a demonstration."""
        return self.predictor() if self.assignment.is_demonstration else self.calling_predictor()

    def calls(self) -> Calls:
        """On the new samples or, where there are none, on the data's own test set or unlabelled samples."""
        analysis, task, predictor = self.analysis, self.assignment, self.calling_predictor()
        choices, digest = analysis.settings.prediction, analysis.new_samples and analysis.new_samples.digest

        def call(_: Progress) -> Calls:
            copies = analysis.remember(("copies", digest), lambda _: training_copies(task.training.data(), task.new))
            if analysis.new_samples is not None and not choices.aligns and predictor.is_signature:
                check_shift_in_all_genes(task.training.data(), task.training.labels, analysis.cohort.scale, task.new)
            batch = self._batch(task.new)
            made = call_samples(predictor, task.new, choices, description=task.description, batch=batch, copies=copies)
            if predictor.width == len(analysis.data.genes):
                return made
            retrained = f"The model was trained again on the {counted(predictor.width, 'gene')} that both studies have."
            return replace(made, notes=(*made.notes, retrained))

        return analysis.remember(("calls", predictor.provenance, predictor.strictness, choices, digest), call)

    def _fitted(self, method: str, training: Training, columns: Array | None = None) -> Predictor:
        analysis, settings = self.analysis, self.analysis.settings
        genes = min(analysis.study.shape.genes, analysis.data.values.shape[1] if columns is None else len(columns))
        model = workable_model(settings, method, training.labels, genes)

        def fit(progress: Progress) -> Predictor:
            data = training.data() if columns is None else training.data(columns)
            return training.fit(model, data, analysis.cache, progress)

        key = ("predictor", model, training.rows.tobytes(), None if columns is None else columns.tobytes())
        predictor = with_threshold(analysis.remember(key, fit, folds=False), settings.prediction)
        return replace(predictor, strictness=settings.values(PREDICT.name)["strictness"])

    def _batch(self, new: ExpressionData) -> pd.Series | None:
        """Only the data's own samples are taken to be of its batches: "batch 1" elsewhere is another batch."""
        column = self.analysis.cohort.design.batch
        if not column or self.analysis.new_samples is not None:
            return None
        return annotation(self.analysis.data, column)[new.samples.index]
