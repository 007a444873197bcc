"""Calls for new samples, each with a confidence, and none for a sample far outside every class."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError
from ..steps import contract
from ..steps.batches import batch_names
from ..steps.calibration import Calibration
from ..types import Array
from ..wording import counted, listing
from .alignment import (
    FEWEST_SAMPLES,
    align_anchored,
    align_mixed,
    check_related,
    cohort_logs,
    fit_mixture,
    known_classes,
)
from .choices import DEFAULT_STRICTNESS, UNUSUAL
from .guards import FOREIGN_SAMPLE, Laboratory, OtherStudyError, UsualRange, panel_misfit, screen_genes, screen_values
from .matching import Matched, RequiredGenes, SampleValues, check_species, match, named_table
from .summary import StudySummary, Typicality

Known: TypeAlias = Mapping[Any, Any] | pd.Series

_FOREIGN_SHARPNESS = 3.0
"""The log odds that a lead of 1 in the vote of gene pairs is worth on another platform."""


@dataclass(frozen=True)
class Provenance:
    """Where a predictor came from.

    Attributes:
        title, settings: its method and that method's settings, in words.
        accuracy: the balanced accuracy of its calls on held-out training samples.
        identity: a hash of its training samples, their classes and its settings.
        study, label: the training data's name, and that of the annotation that held its classes.
    """

    title: str
    settings: str
    class_sizes: tuple[int, ...]
    accuracy: float
    identity: str
    study: str = ""
    label: str = ""


class _Scored(NamedTuple):
    """The `scores` decide the calls. The confidence rests on the scores times each sample's `trust`."""

    scores: Array
    calibration: Calibration
    typicality: Array
    trust: Array | float = 1.0
    laboratory_checked: bool = False


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's steps as fitted to all the training samples, with what its held-out calls showed.

    Attributes:
        genes, symbols: the ids that new samples need, and their symbols where the training data gave any.
        places: where each of those stands among the `width` columns that the steps take.
        usual_lead: by how much, in log odds, the best class usually led the next in held-out calls.
        laboratory: None where the training data had too few genes, or the model is from a file of version 1.
        usual_misfit: for a model of a few genes, the `panel_misfit` that nine training samples in ten stay under.
        strictness, threshold, positive: see `predict` and `with_threshold`.
    """

    steps: tuple[Any, ...]
    genes: pd.Index
    symbols: tuple[str, ...]
    places: Array
    width: int
    needs: tuple[RequiredGenes, ...]
    usual: UsualRange
    summary: StudySummary
    calibration: Calibration
    usual_lead: float
    typicality: Typicality
    laboratory: Laboratory | None
    usual_misfit: float | None
    provenance: Provenance
    strictness: float = DEFAULT_STRICTNESS
    threshold: float = 0.5
    positive: int = 1

    @property
    def fingerprint(self) -> str:
        """Eight characters that tell this model, with its threshold, from any other."""
        threshold = (self.threshold, self.positive) if self.threshold != 0.5 else ""
        return hashlib.sha256(f"{self.provenance.identity} {threshold}".encode()).hexdigest()[:8].upper()

    @property
    def digest(self) -> str:
        """For keying caches."""
        return hashlib.sha256(
            repr((self.provenance, self.threshold, self.positive, self.strictness)).encode()
        ).hexdigest()

    @property
    def takes_any_platform(self) -> bool:
        """Whether it reads only the order of each sample's genes, and so needs no alignment."""
        return self.summary.transform.scale == "ranks"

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

    def match(self, X_new: SampleValues, *, align: bool = False) -> Matched:
        matched = match(X_new, self.genes, self.symbols, same_platform=not (align or self.takes_any_platform))
        if not matched.is_exact:
            known = self.laboratory or self
            check_species(X_new, known.genes, known.symbols)
        return matched

    def predict(
        self,
        X_new: SampleValues,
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
                then depends on the rest of the cohort, unless it proves to be of the training laboratory after all.
                Gene pairs are never aligned.
            known: the classes of a few of the samples, by name. They anchor the alignment of a cohort of any mix.
            scale: the kind of values that an aligned cohort has.
            batch: each sample's batch, for a model that corrects batches. One that it has not seen is left as it is.
            every_class: whether to add each class's probability, as a column "probability of …".

        Columns:
            call: `nearest`, or missing for the `reason` given.
            nearest, runner_up: the two likeliest classes.
            confidence, runner_up_confidence: their probabilities, if the sample belongs to one of the classes.
            typicality: the share of known samples that fit their class worse than this one fits its own. Gene
                pairs cannot judge that in a sample of another laboratory.
            unusual: whether that is under a tenth, or the sample gets no call.

        Raises:
            InputError: where no sample can be called. An `OtherStudyError` means that alignment would help.
        """
        strictness = self.strictness if strictness is None else strictness
        if not 0 <= strictness < 1:
            raise InputError(f"strictness must be at least 0 and under 1, not {strictness!r}.")
        if batch is not None and np.shape(batch) != (count := len(named_table(X_new)),):
            raise InputError(f"batch needs one value for each of the {counted(count, 'new sample')}.")
        is_anchored = known is not None and len(known) > 0
        aligned = (is_anchored or (align and not self._is_at_home(X_new))) and not self.takes_any_platform
        matched = self.match(X_new, align=aligned)
        reasons = _impossible_values(matched)
        if aligned:
            scored = self._score_cohort(X_new, matched, reasons, known, scale)
        else:
            scored = self._score_each(X_new, matched, reasons, batch)
        table = self._table(scored, strictness, every_class=every_class)
        table = table.set_axis(np.flatnonzero(reasons == "")).reindex(range(len(reasons)))
        table["reason"] = table["reason"].where(reasons == "", pd.Series(reasons, dtype="str"))
        table["unusual"] = table["call"].isna() | (table["typicality"] < UNUSUAL)
        table.attrs = {"aligned": aligned, "matched_by": matched.by, "genes_filled": int(matched.absent.sum())}
        table.attrs["laboratory_checked"] = scored.laboratory_checked
        return table.set_axis(matched.names)

    def scores(self, values: Array, roles: contract.Roles | None = None) -> Array:
        """The classifier's scores for values on `genes`, unchecked."""
        return contract.scores_through(self.steps, self._columns(values), roles or {})

    def features(self, values: Array) -> Array:
        """What the classifier is given for those values."""
        return contract.transform_through(self.steps[:-1], self._columns(values), {})

    def _columns(self, values: Array) -> Array:
        columns = np.full((len(values), self.width), np.nan, np.float32 if self.is_signature else values.dtype)
        columns[:, self.places] = values
        return columns

    def distances(self, X_new: SampleValues) -> Array:
        """How far each sample is from the training laboratory, in SDs; NaN where that cannot be told."""
        if not self.laboratory:
            return np.full(len(named_table(X_new)), np.nan)
        return self.laboratory.distances(self.laboratory.values(X_new, same_platform=not self.takes_any_platform))

    def _is_at_home(self, X_new: SampleValues) -> bool:
        """Whether a cohort is plainly of the training laboratory. Aligning it could only hide its strangers."""
        distances = self.distances(X_new)
        if len(distances) >= FEWEST_SAMPLES and (distances <= FOREIGN_SAMPLE).mean() >= 0.9:
            with suppress(OtherStudyError):
                matched = self.match(X_new)
                screen_genes(matched, reasons := _impossible_values(matched), self.genes, self.needs)
                screen_values(matched.values, reasons, distances, self.usual, self.summary)
                return True
        return False

    def _score_each(self, X_new: SampleValues, matched: Matched, reasons: Array, batch: ArrayLike | None) -> _Scored:
        """Samples as they are. Each that cannot be scored gets its entry in `reasons`."""
        distances = self.distances(X_new)
        screen_genes(matched, reasons, self.genes, self.needs, can_align=not self.takes_any_platform)
        if not self.takes_any_platform:
            screen_values(matched.values, reasons, distances, self.usual, self.summary)
        values, at_home = matched.values[reasons == ""], distances[reasons == ""] <= FOREIGN_SAMPLE
        scores = self.scores(values, {} if batch is None else {"batch": batch_names(batch)[reasons == ""]})
        typicality = self.typicality.of(self.summary.transform.comparable(values), scores.argmax(axis=1))
        trust = np.ones(len(values))
        if self.takes_any_platform:
            at_home &= matched.absent.mean() < 0.1  # ranks among other genes are other ranks
            typicality[~at_home] = np.nan
            trust[~at_home] = 1 / np.hypot(1, self.calibration.sharpness / _FOREIGN_SHARPNESS)
        elif self.usual_misfit:  # a few genes may be all that there is to show another laboratory
            trust = np.maximum(panel_misfit(self.summary, values) / self.usual_misfit, 1) ** -2.0
        return _Scored(scores, self.calibration, typicality, trust[:, None], not np.isnan(distances).all())

    def _score_cohort(
        self, X_new: SampleValues, matched: Matched, reasons: Array, known: Known | None, scale: str
    ) -> _Scored:
        """Samples once aligned. The classes cannot be clearer than they were in training, however clear they look."""
        anchors, summary = known_classes(known, matched.names, self.classes), self.summary
        logs = cohort_logs(X_new, matched, summary, scale, reasons, anchors)
        if (anchors >= 0).any():
            aligned = align_anchored(summary, logs, anchors[reasons == ""])
            scores, calibration = self.scores(summary.values(aligned.weighted)), self.calibration
        else:
            luck = 1.5 / np.sqrt(summary.size)  # a model within this of chance has no markers to look for
            if self.provenance.accuracy > 1 / len(self.classes) + luck:
                home = self.laboratory
                check_related(summary, logs, home.resemblance(home.values(X_new, same_platform=False)) if home else 1)
            aligned = align_mixed(summary, logs)
            own, expected = (self.scores(summary.values(part)) for part in (aligned.weighted, aligned.class_means))
            mixture = fit_mixture(own, expected if len(expected) > 2 else np.eye(2))  # two classes lie only one way
            scores = np.log(np.maximum(mixture.probabilities, 1e-300))
            calibration = replace(self.calibration, sharpness=min(1, self.usual_lead / max(mean_lead(scores), 1e-9)))
        values, is_cohort = summary.values(aligned.plain), len(logs) >= FEWEST_SAMPLES
        return _Scored(scores, calibration, self.typicality.of(values, scores.argmax(axis=1), aligned=is_cohort))

    def _table(self, scored: _Scored, strictness: float, *, every_class: bool) -> pd.DataFrame:
        best = np.argsort(-scored.scores, axis=1, kind="stable")[:, :2]
        if self.threshold != 0.5:
            is_positive = scored.calibration.probabilities(scored.scores)[:, [self.positive]] >= self.threshold
            best = np.where(is_positive, [self.positive, 1 - self.positive], [1 - self.positive, self.positive])
        probabilities = scored.calibration.probabilities(scored.scores * scored.trust)
        (nearest, runner_up), confidences = self.classes[best].T, np.take_along_axis(probabilities, best, axis=1)
        withheld = scored.typicality < strictness
        columns = {
            "call": pd.Series(nearest).mask(withheld),
            "nearest": nearest,
            "confidence": confidences[:, 0],
            "runner_up": runner_up,
            "runner_up_confidence": confidences[:, 1],
            "typicality": scored.typicality,
            "unusual": False,
            "reason": pd.Series("It is too unlike even its nearest class.", range(len(best))).where(withheld),
        }
        chances = {f"probability of {name}": own for name, own in zip(self.classes, probabilities.T, strict=True)}
        return pd.DataFrame(columns | (chances if every_class else {}))


def _impossible_values(matched: Matched) -> Array:
    """For each sample, the reason why it cannot be called, which is so far empty unless a value is infinite."""
    is_infinite = np.isinf(matched.values).any(axis=1)
    return np.where(is_infinite, "It has infinite or impossibly large values.", "").astype(object)


def mean_lead(scores: Array) -> float:
    """By how much the best score exceeds the next, on average."""
    leads = np.diff(np.sort(scores, axis=1)[:, -2:])
    return float(leads[np.isfinite(leads)].mean())
