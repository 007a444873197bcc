"""Spectral VQ at work: the frames that it quantises, its codebooks, and one sample step by step."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ..evaluation.evaluate import Fitted, fit_fold
from ..evaluation.measures import sample_means
from ..figures import lessons, samples
from ..figures.base import Figure, colour_bar, shortened
from ..methods.model import Model
from ..methods.papers import SPECTRAL_VQ
from ..spectral.classifier import (
    FrameAnalysis,
    analyse_frame,
    codebook_splits,
    codeword_spectra,
    frame_spectra,
    telling_frame,
)
from ..steps.pca import principal_coordinates
from ..types import Array
from ..wording import counted
from .classifier import FirstScreen, ReadySweep
from .headline import accuracy_numbers, accuracy_sentence
from .section import cached
from .teaching import Lesson, PaperSection, Step

_SPLITS_SHOWN = 8  # codewords that the lesson grows a smaller codebook to, where the class has the frames for it
_EQUATIONS = {
    "cepstral": r"d = \sum_{m=1}^{p} (c_m - c'_m)^2",
    "likelihood": r"d = \frac{a'^{\top} R\, a'}{a^{\top} R\, a} - 1",
    "itakura-saito": r"d = \frac{a'^{\top} R\, a'}{\sigma'^2} - \ln\frac{\sigma^2}{\sigma'^2} - 1",
}


class SpectralSection(PaperSection):
    method = SPECTRAL_VQ
    main = ("poles", "codebook_size", "frame_length", "distortion")
    sweepable = (*main, "markers")
    ready_sweeps = {  # noqa: RUF012
        "Errors by distortion and codebook size": ReadySweep(
            {"codebook_size": None, "distortion": None},
            measure="Errors",
            note="The smallest class limits the size of a codebook. The Paper settings pool the frames, which allows "
            "the larger ones of the paper's tables.",
        ),
        "Poles by frame length": ReadySweep({"poles": (2, 4, 8, 12, 16, 20, 30), "frame_length": (8, 16, 32, 64, 128)}),
    }
    departures = (
        "A spectrum cannot tell genes that rise from genes that fall, so Recommended leads each frame of markers with "
        "a pulse, and keeps one codeword for each frame position."
    )

    def own_steps(self) -> list[str]:
        values = self.values
        size = counted(values["codebook_size"], "codeword")
        return [f"Frames of {values['frame_length']}", f"{values['poles']} poles", size]

    @property
    def _is_pooled(self) -> bool:
        return self.values["codebooks"] == "pooled"

    def _fold(self, before: str = "") -> Fitted:
        """The first fold. Under leave-one-out it is a fold of its own, which may hold only a smaller codebook."""
        values = self.method.workable(self.model.settings, self.analysis.cohort.view_study.shape)
        return self._first_fold(self.model.with_settings(codebook_size=values["codebook_size"]), before=before)

    def _training(self, label: str) -> Array:
        """The first fold's training samples of one class, as they reach the classifier."""
        return self._fold("classifier").train[self._sides[0].labels == label]

    @cached()
    def first_screen(self) -> FirstScreen:
        result = self.result
        return FirstScreen(
            accuracy_numbers(result, self.analysis.cohort),
            accuracy_sentence(self.method.title, result, self.analysis.cohort),
        )

    @cached()
    def result_charts(self) -> list[Figure]:
        """Training frames tied to their codewords: every class's at one position, or all the frames of one class."""
        classifier, frame = self._fold().classifier, self.telling_frame()
        classes = classifier.classes_[: 1 if self._is_pooled else None].tolist()
        size = classifier.codebooks_[0][-1].size
        grown = [codebook_splits(classifier, self._training(label), frame, size) for label in classes]
        frames, codewords = np.vstack([own for own, _ in grown]), np.vstack([own[-1].codewords for _, own in grown])
        cells = np.concatenate([own[-1].cells + size * place for place, (_, own) in enumerate(grown)])
        points, centres, _ = principal_coordinates(frames, codewords, count=2)
        subject = shortened(classes[0], 12) if self._is_pooled else f"Frame {frame + 1}"
        title = f"{subject}: {counted(size, 'codeword')}{' for each class' * (not self._is_pooled)}"
        return [lessons.quantised(title, points, centres, cells, np.repeat(classes, size), self.analysis.palette)]

    def result_caption(self) -> str:
        return "Each dot is a training frame's spectrum, tied to the codeword that stands for it."

    def frame_count(self) -> int:
        fold = self._fold()
        return len(fold.classifier.frames(fold.test[0]))

    @cached()
    def telling_frame(self) -> int:
        """The frame position at which the classes' codebooks differ most; the first, if they are pooled."""
        return telling_frame(self._fold().classifier)

    # How it works

    def lesson(self, sample: str, frame: int) -> Lesson:
        steps = {"Genes": self._genes, "Frame": self._frame, "Poles": self._poles, "Spectrum": self._spectrum}
        return self._lesson(steps | {"Codebook": self._codebook, "Distortion": self._distortion}, sample, frame)

    def _analysed(self, row: int, frame: int) -> FrameAnalysis:
        fold = self._fold()
        return analyse_frame(fold.classifier, fold.test[row], frame)

    @cached()
    def _genes(self, row: int, frame: int) -> Step:
        signal, length, name = self._fold().test[row], self.values["frame_length"], self._sample(row)[0]
        start, genes = frame * (length // 2), "marker gene" if self.values["markers"] else "gene"
        end = min(start + length, len(signal))
        return Step(
            lessons.framed(name, signal, start, end),
            rf"x^{{(t)}}_n = z_{{{length // 2}(t-1) + n}} \\ n = 1, \dots, {length}",
            "A sample's values, in the order of the genes on the chip, are read as if they were a sound, and cut into "
            f"frames that overlap by half. The {counted(len(signal), genes)} of {name} make "
            f"{counted(self.frame_count(), 'frame')}, and frame {frame + 1} holds genes {start + 1:,} to {end:,}.",
        )

    @cached()
    def _frame(self, row: int, frame: int) -> Step:
        own, poles = self._analysed(row, frame), self.values["poles"]
        outcome = f"The prediction accounts for {own.explained:.0%} of this frame's energy."
        if self.values["pulse"]:
            outcome = (
                "Recommended puts a tall pulse first, so each weight simply records one gene, and the first "
                f"{poles} genes are predicted almost exactly."
            )
        return Step(
            lessons.predicted_frame(own.values, own.predicted, has_pulse=bool(self.values["pulse"])),
            rf"\hat x_n = \sum_{{k=1}}^{{{poles}}} a_k\, x_{{n-k}}",
            f"Each value is predicted from the {poles} before it, and the best weights a then stand for the frame. "
            + outcome,
        )

    @cached()
    def _poles(self, row: int, frame: int) -> Step:
        poles = self._analysed(row, frame).poles
        strongest = poles[np.abs(poles).argmax()]
        return Step(
            lessons.pole_plot(poles),
            rf"A(z) = 1 - \sum_{{k=1}}^{{{len(poles)}}} a_k z^{{-k}} = 0",
            "The roots of the predictor are its poles: a pole's angle is a frequency, and the nearer it lies to the "
            f"circle, the sharper the peak there. The strongest here is {abs(strongest):.2f} from the centre, at "
            f"{abs(np.angle(strongest)) / (2 * np.pi):.2f} cycles a gene.",
        )

    @cached()
    def _spectrum(self, row: int, frame: int) -> Step:
        own = self._analysed(row, frame)
        return Step(
            lessons.frame_spectrum(own.spectrum, own.envelope),
            r"S(f) = \frac{\sigma^2}{\lvert A(e^{2\pi i f}) \rvert^2}",
            "The poles give a smooth envelope of the frame's spectrum, and it is envelopes that the method compares. "
            f"With {len(own.poles)} poles it can have up to {counted(len(own.poles) // 2, 'peak')}: move the Poles "
            "slider to see it follow more or less of the detail.",
        )

    @cached()
    def _codebook(self, row: int, frame: int) -> Step:
        fold, (name, label) = self._fold(), self._sample(row)
        classifier, size = fold.classifier, fold.classifier.codebooks_[0][-1].size
        label = label if label in classifier.classes_ else fold.calls[row]
        frames, splits = codebook_splits(classifier, self._training(label), frame, max(size, _SPLITS_SHOWN))
        own = frame_spectra(classifier, fold.test[[row]])[0, frame]
        points, others, _ = principal_coordinates(frames, np.vstack([own, *(s.codewords for s in splits)]), count=2)
        stills = {}
        for split in splits:
            count = len(split.codewords)  # and so count − 1 codewords of smaller codebooks come before these
            title = f"{label}: {counted(count, 'codeword')}, mean distortion {split.distortion:.3g}"
            centres, ring = others[count : 2 * count], lessons.followed(others[0], name)
            stills[str(count)] = lessons.quantised(
                title, points, centres, split.cells, np.repeat(label, count), self.analysis.palette, ring
            )
        where = "all its training frames" if self._is_pooled else f"frame {frame + 1} of its training samples"
        return Step(
            lessons.film(stills, str(size)),
            r"\min_{w_1, \dots, w_M} \sum_{\text{frames } x} \min_j\, d(x, w_j)",
            f"LBG starts {label} with one codeword, the centre of {where}, then splits each codeword in two and moves "
            f"each to the centre of the frames nearest to it. The classifier stops at {size}: press Play to watch "
            "the splits.",
        )

    @cached()
    def _distortion(self, row: int, frame: int) -> Step:
        fold = self._fold()
        distortions = pd.Series(-fold.scores[row], fold.classifier.classes_).sort_values()
        return Step(
            lessons.class_bars("The least distortion wins", distortions, self.analysis.palette, "Mean distortion"),
            _EQUATIONS[self.values["distortion"]] + r" \\ D = \frac1T \sum_{t} \min_j\, d(x^{(t)}, w_j)",
            "Every frame of the sample is replaced by the nearest codeword of one class, and D is the mean distortion "
            f"that this causes. The class with the least is called: {self._verdict(row, fold.calls[row])}",
        )

    def _caveat(self, recommended: Model) -> str:
        """Measures how often it calls a sample as the nearest class mean of the same values would."""
        study, agreed = self.analysis.study, []
        for number, (train, _) in enumerate(study.folds):
            values, calls = (
                fit_fold(recommended, study, number, before=b, cache=self.cache) for b in ("classifier", "")
            )
            means = pd.DataFrame(values.train).groupby(study.y[train]).mean()
            agreed += list(means.index[cdist(values.test, means).argmin(axis=1)] == calls.calls)
        return (
            f"Recommended is close to a nearest centroid ({np.mean(agreed):.0%} of their calls agree), so its accuracy "
            "is no evidence of periodicity along the genes."
        )

    # Codebooks and distortions

    @property
    def classes(self) -> list[str]:
        """Those that the first fold has a codebook for."""
        return self._fold().classifier.classes_.tolist()

    @cached()
    def codebook_charts(self, label: str, frame: int) -> list[Figure]:
        """Each class's mean codeword at a frame position and, if there are several, the codewords of one class."""
        classifier, palette = self._fold().classifier, self.analysis.palette
        spectra = {own: codeword_spectra(classifier, code, frame) for code, own in enumerate(self.classes)}
        means = lessons.class_spectra({own: words.mean(axis=0) for own, words in spectra.items()}, palette)
        return [means, lessons.codewords(label, spectra[label], palette.colour(label))][: len(spectra[label])]

    @cached()
    def distortions(self) -> tuple[Figure, pd.DataFrame]:
        """Each held-out sample's distortion to each class, as a heat map and as a table."""
        result = self.result
        table = -sample_means(result, np.where(np.isfinite(result.scores), result.scores, np.nan))
        tested, classes = self.analysis.samples().take(table.index.to_numpy()), result.classes.tolist()
        excess = table.sub(table.min(axis=1), axis=0).to_numpy().T
        chart = samples.sample_heatmap(
            "Each held-out sample's distortion to each class: the strongest colour wins",
            excess,
            tested,
            classes,
            order=np.argsort(tested.labels, kind="stable"),
            y="Codebook",
            height=max(260, 110 + 16 * len(excess)),
            reversescale=True,
            zmin=0,
            zmax=np.nanmedian(excess[excess > 0]) if (excess > 0).any() else 1,
            **colour_bar("Above the least"),
        )
        table = table.set_axis([f"Distortion to {label}" for label in classes], axis=1)
        table.insert(0, "Class", tested.labels)
        return chart, table.set_axis(pd.Index(tested.names, name="Sample"))
