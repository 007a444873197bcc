"""Calls for new samples, each with a confidence, and none for a sample far outside every class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..steps import contract
from ..steps.batches import batch_names
from ..steps.calibration import Calibration
from ..types import Array
from ..wording import counted, listing
from .alignment import FEWEST_SAMPLES, Aligned, align_anchored, align_mixed, cohort_logs, fit_mixture, known_classes
from .choices import DEFAULT_STRICTNESS, UNUSUAL
from .guards import UsualRange, screen
from .matching import Matched, RequiredGenes, Samples, match
from .reference import Novelty, Reference

Known: TypeAlias = Mapping[Any, Any] | pd.Series


@dataclass(frozen=True)
class Provenance:
    """Where a predictor came from.

    Attributes:
        method, settings: in words.
        accuracy: the balanced accuracy of its calls on held-out training samples.
        study, label: the training data's name, and that of the annotation that held its classes.
    """

    method: str
    settings: str
    class_sizes: tuple[int, ...]
    accuracy: float
    study: str = ""
    label: str = ""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's steps as fitted to all the training samples, with what its held-out calls showed.

    Attributes:
        genes, symbols: the ids that new samples need, and their symbols where the training data gave any.
        places: where each of those stands among the `width` columns that the steps take.
        usual_lead: by how much, in log odds, the best class usually led the next in held-out calls.
        strictness, threshold, positive: see `predict` and `with_threshold`.
    """

    steps: tuple[Any, ...]
    genes: pd.Index
    symbols: tuple[str, ...]
    places: Array
    width: int
    needs: tuple[RequiredGenes, ...]
    usual: UsualRange
    reference: Reference
    calibration: Calibration
    usual_lead: float
    novelty: Novelty
    provenance: Provenance
    strictness: float = DEFAULT_STRICTNESS
    threshold: float = 0.5
    positive: int = 1

    @property
    def classes(self) -> Array:
        return self.steps[-1].classes_

    @property
    def is_signature(self) -> bool:
        """Whether it reads only some of the genes that it was trained on."""
        return len(self.genes) < self.width

    @property
    def keeps_samples(self) -> bool:
        """Whether the values of single training samples can be read from this predictor, and so from its file."""
        return min(self.provenance.class_sizes) == 1 or any(getattr(s, "keeps_samples", False) for s in self.steps)

    def with_threshold(self, threshold: float, positive: Any = None) -> "Predictor":
        """For two classes: call `positive`, by default the second class, where its probability reaches `threshold`."""
        names = list(self.classes)
        if len(names) != 2:
            raise InputError(f"A threshold needs two classes, and this model has {len(names)}.")
        if not 0 < threshold < 1:
            raise InputError(f"The threshold must be above 0 and under 1, not {threshold!r}.")
        if positive is not None and positive not in names:
            raise InputError(f"The positive class must be one of {listing(names)}.")
        return replace(self, threshold=float(threshold), positive=1 if positive is None else names.index(positive))

    def match(self, X_new: Samples, *, align: bool = False) -> Matched:
        return match(X_new, self.genes, self.symbols, same_platform=not align)

    def predict(
        self,
        X_new: Samples,
        *,
        strictness: float | None = None,
        align: bool = False,
        known: Known | None = None,
        scale: str = "auto",
        batch: ArrayLike | None = None,
        every_class: bool = False,
    ) -> pd.DataFrame:
        """A row for each sample. Genes are matched by id or, failing that, by symbol.

        Args:
            strictness: the typicality under which a sample gets no call; by default the predictor's own.
            align: your word that the samples are a cohort of another study, with more than one class in it. Each call
                then depends on the rest of the cohort.
            known: the classes of a few of the samples, by name. They anchor the alignment of a cohort of any mix.
            scale: the kind of values that an aligned cohort has.
            batch: each sample's batch, for a model that corrects batches. One that it has not seen is left as it is.
            every_class: whether to add each class's probability, as a column "probability of …".

        Columns:
            call: `nearest`, or missing for the `reason` given.
            nearest, runner_up: the two likeliest classes.
            confidence, runner_up_confidence: their probabilities, if the sample belongs to one of the classes.
            typicality: the share of known samples that fit their class worse than this one fits its own.
            unusual: whether that is under a tenth, or the sample gets no call.

        Raises:
            InputError: where no sample can be called. An `OtherStudyError` means that alignment would help.
        """
        strictness = self.strictness if strictness is None else strictness
        if not 0 <= strictness < 1:
            raise InputError(f"strictness must be at least 0 and under 1, not {strictness!r}.")
        aligned = align or (known is not None and len(known) > 0)
        matched = self.match(X_new, align=aligned)
        reasons = np.where(
            np.isinf(matched.values).any(axis=1), "It has infinite or impossibly large values.", ""
        ).astype(object)
        if aligned:
            anchors = known_classes(known, matched.names, self.classes)
            logs = cohort_logs(X_new, matched, self.reference, scale, reasons, anchors)
            probabilities, scores, typicality = self._score_cohort(logs, anchors[reasons == ""])
        else:
            if batch is not None and np.shape(batch) != reasons.shape:
                raise InputError(f"batch needs one value for each of the {counted(len(reasons), 'new sample')}.")
            values = screen(matched, reasons, self.genes, self.needs, self.usual, self.reference)
            roles = {} if batch is None else {"batch": batch_names(batch)[reasons == ""]}
            probabilities, scores, typicality = self._score(values, roles)
        table = self._table(probabilities, scores, typicality, strictness)
        if every_class:
            table[[f"probability of {name}" for name in self.classes]] = probabilities
        table = table.set_axis(np.flatnonzero(reasons == "")).reindex(range(len(reasons)))
        table["reason"] = table["reason"].where(reasons == "", pd.Series(reasons, dtype="str"))
        table["unusual"] = table["call"].isna() | (table["typicality"] < UNUSUAL)
        table.attrs = {"aligned": aligned, "matched_by": matched.by, "genes_filled": int(matched.absent.sum())}
        return table.set_axis(matched.names)

    def _score(self, values: Array, roles: contract.Roles) -> tuple[Array, Array, Array]:
        scores = self.scores(values, roles)
        typicality = self.novelty.typicality(self.reference.scale.at_usual_depth(values), scores.argmax(axis=1))
        return self.calibration.probabilities(scores), scores, typicality

    def _score_cohort(self, logs: Array, anchors: Array) -> tuple[Array, Array, Array]:
        """The classes cannot be trusted to be clearer than they were in training, however clear they look."""
        if (anchors >= 0).any():
            aligned: Aligned = align_anchored(self.reference, logs, anchors)
            scores, calibration = self.scores(self.reference.values(aligned.weighted)), self.calibration
        else:
            aligned = align_mixed(self.reference, logs)
            own, expected = (self.scores(self.reference.values(p)) for p in (aligned.weighted, aligned.class_means))
            mixture = fit_mixture(own, expected if len(expected) > 2 else np.eye(2))  # two classes lie only one way
            scores = np.log(np.maximum(mixture.probabilities, 1e-300))
            calibration = replace(self.calibration, sharpness=min(1, self.usual_lead / max(mean_lead(scores), 1e-9)))
        values = self.reference.values(aligned.plain)
        typicality = self.novelty.typicality(values, scores.argmax(axis=1), aligned=len(logs) >= FEWEST_SAMPLES)
        return calibration.probabilities(scores), scores, typicality

    def scores(self, values: Array, roles: contract.Roles | None = None) -> Array:
        """The classifier's scores for values on `genes`, unchecked."""
        columns = np.full((len(values), self.width), np.nan)
        columns[:, self.places] = values
        return contract.scores_through(self.steps, columns, roles or {})

    def _table(self, probabilities: Array, scores: Array, typicality: Array, strictness: float) -> pd.DataFrame:
        best = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        if self.threshold != 0.5:
            is_positive = probabilities[:, [self.positive]] >= self.threshold
            best = np.where(is_positive, [self.positive, 1 - self.positive], [1 - self.positive, self.positive])
        (nearest, runner_up), confidences = self.classes[best].T, np.take_along_axis(probabilities, best, axis=1)
        called = typicality >= strictness
        columns = {
            "call": pd.Series(nearest).where(called),
            "nearest": nearest,
            "confidence": confidences[:, 0],
            "runner_up": runner_up,
            "runner_up_confidence": confidences[:, 1],
            "typicality": typicality,
            "unusual": False,
            "reason": pd.Series("It is too unlike even its nearest class.", range(len(best))).mask(called),
        }
        return pd.DataFrame(columns)


def mean_lead(scores: Array) -> float:
    """By how much the best score exceeds the next, on average."""
    leads = np.diff(np.sort(scores, axis=1)[:, -2:])
    return float(leads[np.isfinite(leads)].mean())
