"""How the chosen model performs as a diagnostic test, on held-out samples."""

import numpy as np
import pandas as pd

from .. import wording
from ..cache import cached_property
from ..evaluation.diagnostics import at_threshold, calibration_table, diagnostic_measures, held_out_probabilities
from ..evaluation.evaluate import Evaluation
from ..evaluation.measures import sample_means
from ..figures import results
from ..figures.base import Figure
from ..figures.prediction import calibration_chart
from ..methods.model import Model
from ..types import Array, Progress
from .section import Section


class PerformanceSection(Section):
    """The model is the one chosen for prediction. With two classes, its calls follow the chosen threshold."""

    @cached_property
    def model(self) -> Model:
        return self.analysis.model(self.analysis.settings.prediction_method)

    @property
    def positive(self) -> str:
        """With two classes, the one that the threshold and the measures are about; else empty."""
        classes, chosen = self.analysis.study.classes.tolist(), self.analysis.settings.prediction.positive
        return "" if len(classes) > 2 else chosen if chosen in classes else classes[1]

    @property
    def threshold(self) -> float | None:
        """None where the likeliest class is called."""
        threshold = self.analysis.settings.prediction.threshold
        return threshold if self.positive and threshold != 0.5 else None

    @cached_property
    def probabilities(self) -> Array:
        analysis = self.analysis

        def work(progress: Progress) -> Array:
            return held_out_probabilities(
                self.model, analysis.study, cache=analysis.cache, n_jobs=analysis.n_jobs, progress=progress
            )

        return analysis.watcher("Calibrating", analysis.job(("held-out probabilities", self.model), work).run)

    @cached_property
    def evaluation(self) -> Evaluation:
        result = self.analysis.evaluate(self.model)
        if self.threshold is None:
            return result
        return at_threshold(result, self.probabilities, self._positive_code, self.threshold)

    @property
    def _positive_code(self) -> int:
        return self.analysis.study.classes.tolist().index(self.positive)

    def measures(self, result: Evaluation | None = None) -> pd.DataFrame:
        """Sensitivity, specificity, predictive values and ROC area with 95% intervals, here or in another study."""
        table = diagnostic_measures(result or self.evaluation)
        return table.loc[[self.positive]] if self.positive in table.index else table

    def threshold_sentence(self) -> str:
        """For two classes: what the threshold gives."""
        sensitivity, specificity = map(wording.percent, self.measures()["Estimate"].iloc[:2])
        threshold = wording.percent(self.analysis.settings.prediction.threshold)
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
