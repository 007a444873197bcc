"""Calls on new samples, with the sentences that read them. They need a predictor, and no training data."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from ..data.annotations import as_text
from ..data.expression import ExpressionData
from ..data.role_names import names_batch, names_subject
from ..figures.base import Figure, Palette
from ..figures.prediction import typicality_chart
from ..prediction.calling import Predictor
from ..prediction.choices import UNUSUAL, PredictionChoices
from ..prediction.other_study import class_numbers
from ..types import Array
from ..wording import counted, listing, percent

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
