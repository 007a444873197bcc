"""How the final model performs as a diagnostic test on held-out samples, and the report's account of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..evaluation.diagnostics import at_threshold, calibration_table, diagnostic_measures, held_out_probabilities
from ..evaluation.evaluate import Evaluation
from ..evaluation.measures import sample_means
from ..figures import results
from ..figures.base import Figure
from ..figures.prediction import calibration_chart
from ..methods.common import PREPARATION
from ..methods.model import Model
from ..report.document import Blocks, Charts, Heading, Headline, Table, warning
from ..steps import pairs
from ..steps.panels import PENALTIES, ForwardSelection, PanelRidge
from ..steps.preprocess import Preprocessor
from ..types import Array
from ..wording import listing, percent
from .headline import Numbers, accuracy_numbers, accuracy_sentence
from .prediction import contents_table, describe, shares
from .section import Section, cached, progress

_SCALING = "Each gene was centred, and divided by its standard deviation plus the median of those of all genes."


@dataclass(frozen=True, eq=False)
class PerformanceSection(Section):
    """Of the final model's method, unless another `method` is named. With two classes, calls follow the threshold."""

    method: str = ""

    @cached_property
    def model(self) -> Model:
        return self.analysis.model(self.method or self.analysis.prediction.method)

    @property
    def positive(self) -> str:
        return self.analysis.prediction.positive

    @property
    def threshold(self) -> float | None:
        """None where the likeliest class is called."""
        threshold = self.analysis.settings.prediction.threshold
        return threshold if self.positive and threshold != 0.5 else None

    @property
    def probabilities(self) -> Array:
        return self._probabilities(self.model)

    @cached("folds", label="Calibrating")
    def _probabilities(self, model: Model) -> Array:
        analysis = self.analysis
        return held_out_probabilities(
            model, analysis.study, cache=self.cache, n_jobs=analysis.n_jobs, progress=progress
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        result = self.analysis.evaluate(self.model)
        if self.threshold is None:
            return result
        return at_threshold(result, self.probabilities, self._positive_code, self.threshold)

    def headline(self, title: str = "") -> tuple[Numbers, str]:
        """The numbers, and the sentence that reads them."""
        cohort, title = self.analysis.cohort, title or self.model.declaration.title
        at = (
            f" These figures are at the threshold of {percent(self.threshold)} for {self.positive}."
            if self.threshold
            else ""
        )
        return accuracy_numbers(self.evaluation, cohort), accuracy_sentence(title, self.evaluation, cohort) + at

    @property
    def _positive_code(self) -> int:
        return self.analysis.study.classes.tolist().index(self.positive)

    def measures(self, result: Evaluation | None = None) -> pd.DataFrame:
        """Sensitivity, specificity, predictive values and ROC area with 95% intervals, here or in another study."""
        table = diagnostic_measures(result or self.evaluation)
        return table.loc[[self.positive]] if self.positive in table.index else table

    def threshold_sentence(self) -> str:
        """For two classes: what the threshold gives."""
        sensitivity, specificity = map(percent, self.measures()["Estimate"].iloc[:2])
        threshold = percent(self.analysis.settings.prediction.threshold)
        return (
            f"Calling {self.positive} where its probability reaches {threshold} gives a sensitivity of {sensitivity} "
            f"and a specificity of {specificity} on held-out samples."
        )

    def charts(self) -> tuple[Figure, ...]:
        """The confusion matrix and, unless class and batch coincide, the ROC curves."""
        return results.call_charts(self.evaluation, self.analysis.palette)

    def calibration(self) -> pd.DataFrame:
        """For two classes, of the positive class's probability; for more, of the likeliest class's."""
        result, probabilities = self.evaluation, self.probabilities
        codes = np.full(len(probabilities), self._positive_code) if self.positive else probabilities.argmax(axis=1)
        return calibration_table(result, probabilities[np.arange(len(codes)), codes], result.truth == codes)

    def calibration_chart(self) -> Figure:
        if self.positive:
            return calibration_chart(self.calibration(), "Stated probability (%)", "Samples in that class (%)")
        return calibration_chart(self.calibration(), "Stated probability of the call (%)", "Calls that were right (%)")

    def calibration_sentence(self) -> str:
        members = np.eye(self.probabilities.shape[1])[self.evaluation.truth]
        halved = 2 if self.positive else 1  # the usual score for two classes counts one of them
        brier, guessing = (
            np.square(members - stated).sum(axis=1).mean() / halved
            for stated in (self.probabilities, members.mean(axis=0))
        )
        subject = f"The chart is of the probability of {self.positive}. " * bool(self.positive)
        return (
            f"{subject}The Brier score, the mean squared error of the probabilities, is {brier:.3f}. Giving every "
            f"sample the classes' shares of the study would score {guessing:.3f}; lower is better."
        )

    def sample_table(self) -> pd.DataFrame:
        """Each tested sample's class, call and probabilities. Repeats are averaged, and the commonest call is given."""
        result, samples = self.evaluation, self.analysis.samples()
        probabilities = sample_means(result, self.probabilities)
        calls = sample_means(result, np.eye(len(result.classes))[result.predicted]).to_numpy().argmax(axis=1)
        rows = probabilities.index.to_numpy()
        table = pd.DataFrame({"Class": samples.labels[rows], "Predicted class": result.classes[calls]})
        headings = [f"Probability of {name}" for name in result.classes]
        table = table.join(pd.DataFrame(probabilities.to_numpy(), columns=headings))
        return table.set_axis(pd.Index(samples.names[rows], name="Sample"))

    def summary(self) -> Blocks:
        numbers, sentence = self.headline()
        yield from (Headline({"Model": self.model.declaration.title, **numbers}), sentence)

    def model_chapter(self) -> Blocks:
        method, predictor = self.model.declaration, self.analysis.prediction.predictor()
        yield from (self._model_text(), f"What {method.title} does: {method.summary}")
        if predictor.takes_any_platform:
            yield Table("rules", rules := contents_table(predictor), shares(rules), most_rows=20)
        yield Heading("Preprocessing")
        yield from self._preprocessing()

    def chapter(self) -> Blocks:
        if self.evaluation.is_confounded:
            yield warning("Class and batch cannot be told apart, so there is no accuracy to give.")
            return
        yield self.threshold_sentence() if self.positive else "Each class is measured against all the others."
        yield measures_table("performance", self.measures())
        within = " With batches, the figures are measured within them." * (self.evaluation.batches is not None)
        yield f"In brackets are 95% intervals. Predictive values hold only for this study's mix of classes.{within}"
        yield from (Charts(self.charts()), Heading("Calibration"), self.calibration_sentence())
        yield Charts([self.calibration_chart()])

    def held_out_chapter(self) -> Blocks:
        table = self.sample_table()
        repeats = " Repeats are averaged." * (len(self.evaluation.truth) > len(table))
        yield f"Each sample's probabilities come from a model that was neither trained nor calibrated on it.{repeats}"
        yield Table("held-out-probabilities", table, list(table.columns[2:]))

    def methods_text(self) -> str:
        measures = (
            "Sensitivity, specificity and predictive values have intervals of the same kind as the accuracy, and the "
            "ROC area has Newcombe's (Statistics in Medicine 25:559, 2006). Probabilities are a softmax of the model's "
            "scores, with a temperature fitted by cross-validation inside each training set."
        )
        return " ".join([self._model_text(), *self._preprocessing(), measures])

    def _model_text(self) -> str:
        analysis, method, predictor = self.analysis, self.model.declaration, self.analysis.prediction.predictor()
        own = replace(method, settings=tuple(setting for setting in method.settings if setting not in PREPARATION))
        preset = "the settings of its paper" if self.model.preset == "paper" else "ArrayLab's recommended settings"
        settings, is_tuned = own.describe(self.model.settings), analysis.settings.is_tuned(method.name)
        sentences = [
            describe(predictor),
            f"The method [{method.citation}] was used at {preset}{', tuned by hand' * is_tuned}"
            f"{f' ({settings})' * bool(settings)}.",
            *_fixed_settings(predictor.steps[-1]),
            *method.adjustments(analysis.settings.values(method.name), analysis.study.shape),
        ]
        if is_tuned or self.threshold:
            sentences.append("What was tuned with the held-out results in view makes those results optimistic.")
        return " ".join(sentences)

    def _preprocessing(self) -> list[str]:
        """What the final model does to the values before it classifies them, with the figures that it learned."""
        cohort, predictor = self.analysis.cohort, self.analysis.prediction.predictor()
        first, missing = predictor.steps[0], np.isnan(self.analysis.study.X).mean()
        overview = self.analysis.overview
        sentences = [cohort.values_sentence, f"{percent(missing)} of them are missing." * bool(missing)]
        if isinstance(first, ForwardSelection):
            sentences += _signature_steps(first, predictor.genes, overview.batch_text())
        elif isinstance(first, Preprocessor):
            sentences += [overview.methods_text(), *_preprocessor_steps(first)]
        else:
            return [
                *filter(None, sentences),
                "Each value became its rank in its own sample, and nothing else was done.",
            ]
        sentences.append("These figures are the final model's. Each fold learned its own, from its training samples.")
        return [sentence for sentence in sentences if sentence]


def measures_table(name: str, measures: pd.DataFrame) -> Table:
    """Shown with a row for each class, and for each measure a column such as "91% (80–96%)"."""

    def cell(row: pd.Series) -> str | None:
        template = "{0:.2f} ({1:.2f}–{2:.2f})" if row.name[1] == "ROC area" else "{0:.0%} ({3:.0f}–{2:.0%})"
        return None if row.isna().any() else template.format(*row, 100 * row["95% low"])

    shown = measures.apply(cell, axis=1).unstack(sort=False).rename_axis(columns=None)
    return Table(name, measures.reset_index(), shown=shown)


def _fixed_settings(classifier: object) -> Iterator[str]:
    """What a user cannot set, but a reader needs to repeat the work."""
    if isinstance(classifier, PanelRidge):
        yield (
            f"Class-balanced ridge classifiers were fitted to each class's {listing(classifier.panels, quoted=False)} "
            f"best markers and to all genes, and their scores were averaged. Each took, of {len(PENALTIES)} penalties "
            f"from {PENALTIES[0]:g} to {PENALTIES[-1]:g} times the mean eigenvalue of its Gram matrix, the one with "
            "the least leave-one-out error."
        )
    if isinstance(classifier, pairs.GenePairs):
        yield (
            f"Each rule pairs one of a class's {pairs.CANDIDATES} highest markers with one of its {pairs.CANDIDATES} "
            f"lowest, and no gene serves more than {pairs.MOST_USES} of its rules. A rule's margin is the lesser of "
            "its mean gap in rank in the class and the reverse gap in the other samples, each divided by its standard "
            f"deviation with {pairs.PLATFORM_NOISE:g} added in quadrature. It votes tanh(gap / {pairs.FULL_VOTE:g}), "
            "weighted by its squared margin."
        )


def _signature_steps(step: ForwardSelection, genes: pd.Index, batches: str) -> Iterator[str]:
    yield f"The model reads only {listing(genes, 100, quoted=False)}, so samples are not normalised over all genes."
    if step.are_counts_:
        yield (
            f"Each read count x became log2(x / r + {step.offset_:.4g}), where r is the count of {genes[0]}: of the "
            "most abundant genes, the one whose share of the library varied least."
        )
    else:
        yield _logging(step.offset_)
        yield (
            f"One class was brighter throughout, so each log was measured from that of {genes[0]}."
            * step.has_reference_
        )
    yield from (batches, f"{_SCALING} A missing value counts as the gene's centre.")


def _logging(offset: float | None) -> str:
    return "" if offset is None else f"Each value x became log2(max(x, 0) + {offset:.4g})."


def _preprocessor_steps(step: Preprocessor) -> Iterator[str]:
    rule = "with enough reads" if step.log_cpm_ else "measured in at least half of the training samples"
    yield (
        f"The {len(step.genes_):,} of {step.n_features_in_:,} genes {rule} were kept. A missing value counts as the "
        "gene's training median."
    )
    if not step.standardise:
        yield "The values were not scaled."
        return
    yield _logging(step.offset_)
    if any(step.removed_shares_):
        yield "Samples were brought to a common mean and standard deviation."
        for measure, share in zip(("mean", "standard deviation"), step.removed_shares_, strict=True):
            if share < 1:
                yield f"The classes explain {percent(1 - share)} of the differences in {measure}; that share was kept."
    yield _SCALING
