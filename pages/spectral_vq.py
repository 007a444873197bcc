"""Classification by the spectra of a sample's frames."""

from functools import partial

import pandas as pd

from engine.figures import results, signals
from engine.methods.spectral_vq import SPECTRAL_VQ
from engine.spectral.views import class_spectra

from .ui import controls, panels
from .ui.current import current_analysis
from .ui.sweeps import sweep_tab
from .ui.tabs import spectral_vq as tabs


def show() -> None:
    def result_tab() -> None:
        def spectra(_: object) -> pd.DataFrame:
            return class_spectra(analysis.first_fold(model).steps["classifier"])

        curves = analysis.remember(("class spectra", model), spectra)
        title = "Class spectra" if model.settings["codebooks"] == "pooled" else "Class spectra, where they differ most"
        panels.charts(
            results.confusion(result), results.class_curves(title, curves, analysis.palette, *signals.SPECTRUM_AXES)
        )

    panels.heading("Spectral VQ", SPECTRAL_VQ.summary)
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        main = ["poles", "codebook_size", "frame_length", "distortion"]
        more = [setting.name for setting in SPECTRAL_VQ.settings if setting.name not in (*main, "scale")]
        controls.method_controls(SPECTRAL_VQ.name, main, more, analysis.study.shape)
    with right:
        model = analysis.model(SPECTRAL_VQ.name)
        result = analysis.evaluate(model)
        sentence = panels.accuracy_sentence(SPECTRAL_VQ.title, result, analysis.cohort.description)
        panels.headline(panels.accuracy_figures(result), sentence)
        panels.tabs(
            SPECTRAL_VQ.name,
            {
                "Result": result_tab,
                "Sweep": partial(sweep_tab, analysis, model, [*main, "markers"]),
                "One frame": partial(tabs.frame, analysis, model),
                "Codebooks": partial(tabs.codebooks, analysis, model),
                "Samples": partial(tabs.distortions, analysis, result),
                "Errors by distortion": partial(tabs.errors, analysis, model),
            },
        )
