"""Calls for new samples, and the model that makes them."""

from dataclasses import replace

import pandas as pd

from ...data.expression import ExpressionData
from ...data.name_parts import annotation
from ...prediction.calling import Predictor
from ...prediction.choices import PREDICT
from ...prediction.model_file import save_model
from ...prediction.predictor import shared_columns
from ...prediction.training_checks import check_shift_in_all_genes, training_copies
from ...types import Array, Progress
from ...wording import counted
from ..base import Section
from ..calls import Calls, call_samples, privacy_note
from ..predicting import Assignment, Training, assignment, with_threshold, workable_model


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
                check_shift_in_all_genes(task.training.data(), task.training.labels, analysis.settings.scale, task.new)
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
