"""The wavelet-fed network: one sample step by step, its paper's tables, and classification in stages."""

import numpy as np
from sklearn.base import clone

from ..core.annotations import as_text
from ..evaluation.stages import evaluate_stages
from ..figures import lessons
from ..figures.base import Figure
from ..methods.papers import WAVELET_ANN
from ..types import Array
from ..wavelet.features import WaveletFeatures, filters, useful_levels
from ..wavelet.network import GROWTH, SHRINKAGE
from ..wording import counted, percent
from .classifier import FirstScreen, ReadySweep
from .headline import accuracy_numbers, accuracy_sentence
from .section import cached, progress
from .teaching import Lesson, PaperSection, Step

_LEVELS_SHOWN = 6  # however few the classifier uses
_PAPER_WAVELETS = ("db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4")


class WaveletSection(PaperSection):
    method = WAVELET_ANN
    main = ("wavelet", "level", "hidden_nodes")
    sweepable = ("level", "hidden_nodes", "wavelet", "markers")
    ready_sweeps = {  # noqa: RUF012
        "Wavelets by level": ReadySweep(
            {"level": (1, 2, 3, 5, 7, 9, 11, 13, 16), "wavelet": (*_PAPER_WAVELETS, "dct")}
        ),
        "Wavelets by hidden nodes": ReadySweep(
            {"hidden_nodes": (8, 10, 12, 16, 20, 25, 30), "wavelet": _PAPER_WAVELETS}
        ),
    }
    departures = (
        "Neighbours on a chip are unrelated genes, so smoothing them blurs the markers. Recommended keeps only "
        "markers, puts those of one class side by side, smooths just once, and trains the network briefly with a "
        "penalty."
    )

    def own_steps(self) -> list[str]:
        values = self.values
        wavelet = self.method.setting("wavelet").text(values["wavelet"])
        return [f"{wavelet}, level {values['level']}", f"{values['hidden_nodes']} hidden nodes"]

    @property
    def _is_dct(self) -> bool:
        return self.values["wavelet"] == "dct"

    def _signal(self, row: int) -> Array:
        """A held-out sample as it reaches the wavelets."""
        return self._first_fold(self.model, before="features").test[row]

    def _smoothed(self, row: int, level: int) -> tuple[Array, int]:
        return WaveletFeatures(wavelet=self.values["wavelet"], level=level).smoothed(self._signal(row))

    @cached()
    def first_screen(self) -> FirstScreen:
        result = self.result
        return FirstScreen(
            accuracy_numbers(result, self.analysis.cohort),
            accuracy_sentence("The network", result, self.analysis.cohort),
        )

    def result_charts(self) -> list[Figure]:
        return [self._what_is_kept(self._row(next(iter(self.held_out)))).chart]

    def result_caption(self) -> str:
        genes, caption = len(self._signal(0)), "Each level halves the number of coefficients that reach the network."
        if self.values["level"] > (most := useful_levels(genes, self.values["wavelet"])):
            caption += f" Past level {most}, the ends of the signal dominate every coefficient."
        return caption

    # How it works

    def lesson(self, sample: str) -> Lesson:
        steps = {"Filters": self._filters, "Levels": self._levels, "What is kept": self._what_is_kept}
        return self._lesson(steps | {"Network": self._network, "Rprop": self._rprop}, sample)

    @cached()
    def _filters(self, row: int) -> Step:
        wavelet, genes = self.values["wavelet"], len(self._signal(0))
        weights = filters(wavelet, genes)
        if self._is_dct:
            return Step(
                lessons.filter_weights("The slowest cosines", weights),
                r"c_k \propto \sum_{n=0}^{N-1} x_n \cos\frac{\pi k\,(n + \frac12)}{N}",
                "The discrete cosine transform, which the paper sets against wavelets, measures how much of each "
                f"cosine a sample holds. Every coefficient draws on all {genes:,} genes, where a wavelet's draws on "
                "neighbours.",
            )
        return Step(
            lessons.filter_weights(f"The two filters of {wavelet}", weights),
            r"a_k = \sum_n h_{2k-n}\, x_n \\ d_k = \sum_n g_{2k-n}\, x_n",
            f"Two filters slide along the sample's {genes:,} genes, two genes at a step. The low-pass filter h takes a "
            f"weighted sum of {len(weights)} neighbours, the approximation a, and the high-pass filter g takes their "
            "difference, the detail d.",
        )

    @cached()
    def _levels(self, row: int) -> Step:
        signal, present, stills = self._signal(row), self.values["level"], {}
        given, count = signal, len(signal)
        for level in range(1, max(present, min(_LEVELS_SHOWN, useful_levels(count, self.values["wavelet"]))) + 1):
            smooth, left = self._smoothed(row, level)
            title = f"Level {level}: {count:,} values in, {left:,} kept"
            stills[str(level)] = lessons.filter_bank(title, given, smooth, float(np.ptp(signal)) or 1)
            given, count = smooth, left
        how = "the slower and the faster half of its cosines" if self._is_dct else "a smooth half and a half of detail"
        return Step(
            lessons.film(stills, str(present)),
            r"A_{j-1} = A_j + D_j, \quad A_0 = x",
            f"Each level splits its input into {how}, and hands the smooth half to the next. The classifier stops at "
            f"level {present}: press Play to take {self._sample(row)[0]} down the filter bank.",
        )

    @cached()
    def _what_is_kept(self, row: int) -> Step:
        signal, name, (smooth, inputs) = (
            self._signal(row),
            self._sample(row)[0],
            self._smoothed(row, self.values["level"]),
        )
        genes = len(signal)
        kept = max(1 - np.var(signal - smooth) / max(signal.var(), 1e-30), 0)
        return Step(
            lessons.approximation(name, signal, smooth, inputs),
            rf"N / 2^{{\text{{level}}}} = {genes} / 2^{{{self.values['level']}}} \approx {inputs}",
            "The details are thrown away, and only the coefficients of the last approximation go on to the network. "
            f"Here {genes:,} genes become {counted(inputs, 'coefficient')}, which hold {kept:.0%} of the variance "
            f"along {name}.",
        )

    @cached()
    def _network(self, row: int) -> Step:
        fold = self._first_fold(self.model)
        network = fold.classifier
        return Step(
            lessons.network(network, fold.test[row], self.analysis.palette),
            r"u = \tanh(W a + b) \\ p = \operatorname{softmax}(V u + c)",
            f"Each of the {network.hidden_nodes} hidden nodes weighs all {counted(fold.test.shape[1], 'coefficient')}, "
            "and each class weighs the hidden nodes; orange lines push a node up and blue ones push it down. The class "
            f"with the highest output wins: {self._verdict(row, fold.calls[row])}",
        )

    @cached()
    def _rprop(self, row: int) -> Step:
        fold, labels = self._first_fold(self.model), self._sides[0].labels
        network, called = clone(fold.classifier), int(fold.scores[row].argmax())
        node = int(
            np.argmax(fold.classifier.output_weights_[called, :-1] * fold.classifier.activity(fold.test[row])[1])
        )
        training = network.train(self._first_fold(self.model, before="classifier").train, labels)
        weights = np.array([network.output_weights_[called, node] for _ in training])
        moves = np.diff(weights)
        undone = np.r_[False, False, np.abs(moves[1:] + moves[:-1]) < 0.1 * np.abs(moves[1:])][: len(weights)]
        return Step(
            lessons.rprop_steps(network.loss_curve_, weights, undone),
            r"w \leftarrow w - \Delta \operatorname{sign}\frac{\partial E}{\partial w} \\ "
            rf"\Delta \leftarrow {GROWTH}\,\Delta \;\text{{ or }}\; {SHRINKAGE}\,\Delta",
            "Rprop uses only the sign of each weight's gradient: its step grows while the sign holds, and when the "
            "sign turns, the last step is undone and the next is halved. The weight that did most to call "
            f"{self._sample(row)[0]} has {counted(int(undone.sum()), 'step')} undone in "
            f"{len(weights):,} epochs.",
        )

    # Stages

    @property
    def stage_columns(self) -> list[str]:
        """The annotations of a staged classification, in order. Unless they were chosen, the two coarsest."""
        data, chosen = self.analysis.data, self.analysis.settings.stages
        if chosen is None:
            return sorted(data.label_columns, key=lambda column: data.samples[column].nunique())[:2]
        return [column for column in chosen if column in data.label_columns]

    @cached("stages")
    def stages(self) -> tuple[str, Figure] | None:
        """A sentence and a tree that tell how the staged classification went; None if there are no stages."""
        analysis, columns = self.analysis, self.stage_columns
        if not columns:
            return None
        self.require_figure()
        labels = analysis.cohort.samples[columns].apply(as_text)
        result = evaluate_stages(self.model, analysis.study, labels, cache=self.cache, progress=progress)
        sentence = f"{percent(result.path_accuracy)} of the held-out samples are right at every stage."
        if analysis.cohort.design.batch:
            sentence += " Unlike the headline, this is not measured within batches, so the batch may flatter it."
        return sentence, lessons.stage_tree(result, columns)
