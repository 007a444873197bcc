"""Calls for new samples, as the Predict page and the report show them."""

from dataclasses import dataclass

import pandas as pd

from engine.analysis.predicting import assignment
from engine.data.expression import ExpressionData
from engine.figures import results
from engine.prediction.choices import PREDICT
from engine.prediction.predictor import Predictor, fit_predictor
from engine.types import Progress

from ...engine import Analysis, Figure
from .. import jobs

_HEADINGS = {
    "call": "Call",
    "confidence": "Confidence",
    "nearest": "Nearest class",
    "runner_up": "Runner-up",
    "typicality": "Typicality",
    "label": "Label in the data",
}
PERCENT = ("Confidence", "Typicality")
TYPICALITY = (
    "Typicality is the share of known samples that fit their class worse. Under the strictness, the call is “none of "
    "these”. Confidence is the chance that the nearest class is right, if any class is."
)


@dataclass(frozen=True, eq=False)
class Calls:
    """`Predictor.predict`'s table with each sample's own label, and a few sentences that read it."""

    rows: pd.DataFrame
    verdict: str

    @property
    def table(self) -> pd.DataFrame:
        shown = self.rows.fillna({"call": "None of these"})[list(_HEADINGS)].dropna(axis=1, how="all")
        return shown.rename(columns=_HEADINGS).rename_axis("Sample")

    def chart(self, analysis: Analysis) -> Figure:
        return results.typicality(self.rows, analysis.settings.values(PREDICT.name)["strictness"], analysis.palette)


def make_calls(analysis: Analysis, new: ExpressionData | None) -> Calls:
    """Call the uploaded samples, or else the data's own. Calls on an upload are kept out of the shared cache."""
    choices = analysis.settings.values(PREDICT.name)
    model = analysis.model(choices["method"])

    def call(progress: Progress) -> Calls:
        task = assignment(analysis.cohort, new)

        def train() -> Predictor:
            X, y = task.training_values(), task.labels
            return fit_predictor(model, X, y, groups=task.groups, cache=analysis.cache, progress=progress)

        predictor = analysis.job(("predictor", model, new is None), lambda _: train()).run()
        rows = predictor.predict(task.new_values, strictness=choices["strictness"]).assign(label=task.known_labels)
        opening = f"{model.declaration.title}, trained on {len(task.labels)} samples, calls {task.description}."
        return Calls(rows, opening + _scored(rows, task.labels))

    if new is not None:
        return jobs.watched("Working", call)
    return analysis.remember(("calls", model, choices["strictness"]), call)


def _scored(rows: pd.DataFrame, training_labels: pd.Series) -> str:
    """How the calls compare with the labels that the new samples came with, if any."""
    known = rows["label"].isin(training_labels.unique())
    strangers, rejected = rows["label"].notna() & ~known, rows["call"].isna()
    right, sentences = (rows["call"] == rows["label"]).sum(), ""
    if known.any():
        turned_away, wrong = (known & rejected).sum(), (known & ~rejected).sum() - right
        sentences += f" Of the {known.sum()} of a known class: {right} right, {wrong} wrong, {turned_away} turned away."
    if strangers.any():
        sentences += f" Of the {strangers.sum()} of another class: {(strangers & rejected).sum()} turned away."
    return sentences
