"""The wavelet-fed network: its smoothed samples, its paper's tables, and classification in stages."""

from typing import ClassVar

from ..core.annotations import as_text
from ..evaluation.stages import evaluate_stages
from ..figures import results, signals
from ..figures.base import Figure
from ..methods.papers import WAVELET_ANN
from ..types import Array, Progress
from ..wavelet.features import useful_levels
from ..wording import counted, percent
from .classifier import ClassifierSection, FirstScreen, Grid
from .headline import accuracy_figures, accuracy_sentence

_PAPER_WAVELETS = ("db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4")


class WaveletSection(ClassifierSection):
    method = WAVELET_ANN
    main = ("wavelet", "level", "hidden_nodes")
    sweepable = ("level", "hidden_nodes", "wavelet", "markers")
    paper_levels: ClassVar[Grid] = {"level": (1, 2, 3, 5, 7, 9, 11, 13, 16), "wavelet": (*_PAPER_WAVELETS, "dct")}
    paper_hidden_nodes: ClassVar[Grid] = {"hidden_nodes": (8, 10, 12, 16, 20, 25, 30), "wavelet": _PAPER_WAVELETS}

    def _approximations(self, row: int) -> Array:
        """A held-out sample as it reaches the wavelets, and then as it is smoothed at each level."""
        signal = self.analysis.first_fold(self.model, before="features").test[row]
        return self.analysis.first_fold(self.model, before="classifier").steps["features"].approximations(signal)

    def _first_screen(self) -> FirstScreen:
        result, fold = self.result, self.analysis.first_fold(self.model)
        signal, *_, smooth = self._approximations(0)
        smoothed = signals.approximation(self.analysis.held_out_names[0], signal, smooth)
        charts = results.confusion(result), smoothed
        training = signals.training_curve(fold.classifier.loss_curve_)
        caption = f"In the first fold, {len(signal):,} genes become {counted(fold.test.shape[1], 'input')}."
        if self.values["level"] > (most := useful_levels(len(signal), self.values["wavelet"])):
            caption += f" Past level {most}, the ends of the signal dominate every coefficient."
        figures, sentence = accuracy_figures(result), accuracy_sentence("The network", result, self.analysis.cohort)
        return FirstScreen(figures, sentence, charts, caption, self._confusion_widths, training)

    def decomposition_chart(self, sample: str) -> Figure:
        """One of `analysis.held_out_names`, level by level."""
        row = self.analysis.held_out_names.index(sample)
        return self._kept(["decomposition", row], lambda: signals.decomposition(self._approximations(row)))

    @property
    def stage_columns(self) -> list[str]:
        """The annotations of a staged classification, in order. Unless they were chosen, the two coarsest."""
        data, chosen = self.analysis.data, self.analysis.settings.stages
        if chosen is None:
            return sorted(data.label_columns, key=lambda column: data.samples[column].nunique())[:2]
        return [column for column in chosen if column in data.label_columns]

    def stages(self) -> tuple[str, Figure] | None:
        """A sentence and a tree that tell how the staged classification went; None if there are no stages."""
        analysis, columns, model = self.analysis, self.stage_columns, self.model

        def work(progress: Progress) -> tuple[str, Figure]:
            labels = analysis.cohort.samples[columns].apply(as_text)
            result = evaluate_stages(model, analysis.study, labels, cache=analysis.cache, progress=progress)
            sentence = f"{percent(result.path_accuracy)} of the held-out samples are right at every stage."
            if analysis.cohort.design.batch:
                sentence += " Unlike the headline, this is not measured within batches, so the batch may flatter it."
            return sentence, signals.stage_tree(result, columns)

        return analysis.remember(("stages", model, *columns), work) if columns else None
