"""The inner workings of spectral VQ."""

import numpy as np
import pandas as pd

from ..evaluation.evaluate import Fitted, fit_fold
from ..evaluation.measures import sample_means
from ..figures import results, samples, signals
from ..figures.base import Figure, colour_bar
from ..methods.papers import SPECTRAL_VQ
from ..spectral.classifier import SpectralVQ, class_spectra, codeword_spectra, frame_analysis
from .classifier import ClassifierSection, FirstScreen
from .headline import accuracy_figures, accuracy_sentence


class SpectralSection(ClassifierSection):
    method = SPECTRAL_VQ
    main = ("poles", "codebook_size", "frame_length", "distortion")
    sweepable = (*main, "markers")

    @property
    def _classifier(self) -> SpectralVQ:
        """From the validation's own first fold. A fold that is only drawn for pictures may be too small for it."""
        return fit_fold(self.model, self.analysis.study, cache=self.analysis.cache).classifier

    @property
    def _framed(self) -> Fitted:
        """The pictured fold, whose frames do not depend on the codebooks."""
        return self.analysis.first_fold(self.model.with_settings(codebook_size=1))

    def _first_screen(self) -> FirstScreen:
        result = self.result
        title = "Class spectra" if self.values["codebooks"] == "pooled" else "Class spectra, where they differ most"
        spectra = class_spectra(self._classifier)
        charts = (
            results.confusion(result),
            results.class_curves(title, spectra, self.analysis.palette, *signals.SPECTRUM_AXES),
        )
        sentence = accuracy_sentence(self.method.title, result, self.analysis.cohort)
        return FirstScreen(accuracy_figures(result), sentence, charts, widths=self._confusion_widths)

    def frame_count(self) -> int:
        return self._kept(["frames"], lambda: len(self._framed.classifier.frames(self._framed.test[0])))

    def frame_charts(self, sample: str, frame: int) -> list[Figure]:
        """The spectrum and the poles of one frame of one of `analysis.held_out_names`."""

        def draw() -> list[Figure]:
            fold = self._framed
            signal = fold.test[self.analysis.held_out_names.index(sample)]
            spectrum, envelope, poles = frame_analysis(fold.classifier, signal, frame)
            return [signals.frame_spectrum(spectrum, envelope), signals.pole_plot(poles)]

        return self._kept(["frame", sample, frame], draw)

    def codebook_counts(self) -> dict[str, int]:
        """For each class, its number of codebooks: one for all frames, or one for each frame position."""

        def count() -> dict[str, int]:
            classifier = self._classifier
            return dict.fromkeys(classifier.classes_.tolist(), len(codeword_spectra(classifier, 0)))

        return self._kept(["codebook counts"], count)

    def codebook_charts(self, label: str, frame: int) -> list[Figure]:
        """One codebook of a class, and how each class's distortion fell as its codebooks were split."""

        def draw() -> list[Figure]:
            classifier, palette = self._classifier, self.analysis.palette
            classes = classifier.classes_.tolist()
            spectra = codeword_spectra(classifier, classes.index(label))[frame]
            history = {
                name: [book.distortion for book in books]
                for name, books in zip(classes, classifier.codebooks_, strict=True)
            }
            return [signals.codewords(label, spectra, palette.colour(label)), signals.splitting(history, palette)]

        return self._kept(["codebooks", label, frame], draw)

    def distortions(self) -> tuple[Figure, pd.DataFrame]:
        """Each held-out sample's distortion to each class, as a heat map and as a table."""
        return self._kept(["distortions"], self._distortions)

    def _distortions(self) -> tuple[Figure, pd.DataFrame]:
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
            zmax=np.nanmedian(excess[excess > 0]),
            **colour_bar("Above the least"),
        )
        table = table.set_axis([f"Distortion to {label}" for label in classes], axis=1)
        table.insert(0, "Class", tested.labels)
        return chart, table.set_axis(pd.Index(tested.names, name="Sample"))
