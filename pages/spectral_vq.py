"""Classification by the spectra of a sample's frames."""

from functools import partial

import pandas as pd

from engine.methods.spectral_vq import SPECTRAL_VQ
from engine.spectral.views import class_spectra
from pages.ui import controls, panels
from pages.ui.bench import open_bench
from pages.ui.charts import results, signals
from pages.ui.sweeps import sweep_tab
from pages.ui.tabs import spectral_vq as tabs


def result_tab() -> None:
    def spectra(_: object) -> pd.DataFrame:
        return class_spectra(bench.first_fold(model).steps["classifier"])

    curves = bench.remember(("class spectra", model), spectra)
    title = "Class spectra" if model.settings["codebooks"] == "pooled" else "Class spectra, where they differ most"
    panels.charts(results.confusion(result), results.class_curves(title, curves, bench.palette, *signals.SPECTRUM_AXES))


panels.heading("Spectral VQ", SPECTRAL_VQ.summary)
bench = open_bench()
left, right = panels.page_columns()
with left:
    main = ["poles", "codebook_size", "frame_length", "distortion"]
    more = [setting.name for setting in SPECTRAL_VQ.settings if setting.name not in (*main, "scale")]
    controls.method_controls(SPECTRAL_VQ.name, main, more, bench.study.shape)
with right:
    model = bench.model(SPECTRAL_VQ.name)
    (result,) = bench.evaluate(model)
    sentence = panels.accuracy_sentence(SPECTRAL_VQ.title, result, bench.cohort.description)
    panels.headline(panels.accuracy_figures(result), sentence)
    panels.tabs(
        SPECTRAL_VQ.name,
        {
            "Result": result_tab,
            "Sweep": partial(sweep_tab, bench, model, [*main, "markers"]),
            "One frame": partial(tabs.frame, bench, model),
            "Codebooks": partial(tabs.codebooks, bench, model),
            "Samples": partial(tabs.distortions, bench, result),
            "Errors by distortion": partial(tabs.errors, bench, model),
        },
    )
