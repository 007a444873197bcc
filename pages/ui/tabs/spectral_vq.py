"""The inner workings of spectral VQ, and its paper's table."""

import numpy as np
import pandas as pd
import streamlit as st

from engine.evaluation.evaluate import Evaluation
from engine.evaluation.measures import sample_means
from engine.figures import samples, signals
from engine.figures.base import colour_bar
from engine.methods.model import Model
from engine.methods.spectral_vq import SPECTRAL_VQ
from engine.spectral.views import codeword_spectra, frame_analysis

from ...engine import Analysis
from .. import controls, panels, text
from ..sweeps import sweep_panel


def _position(count: int, help: str) -> int:
    return st.slider("Frame", 1, count, help=help) - 1 if count > 1 else 0


def frame(analysis: Analysis, model: Model) -> None:
    fold = analysis.first_fold(model)
    classifier = fold.steps["classifier"]
    left, right = st.columns(2)
    with left:
        signal = controls.held_out_sample(analysis.held_out_names, fold.test)
    with right:
        place = _position(len(classifier.frames(signal)), "Its place along the sample's genes.")
    spectrum, envelope, poles = frame_analysis(classifier, signal, place)
    panels.charts(signals.frame_spectrum(spectrum, envelope), signals.pole_plot(poles))


def codebooks(analysis: Analysis, model: Model) -> None:
    classifier = analysis.first_fold(model).steps["classifier"]
    classes = classifier.classes_.tolist()
    left, right = st.columns(2)
    with left:
        label = controls.pick("Class", classes, key="class", help="The codebooks are those of the first fold.")
    spectra = codeword_spectra(classifier, classes.index(label))
    with right:
        place = _position(len(spectra), "Each frame position has its own codebook.")
    history = {
        name: [book.distortion for book in books] for name, books in zip(classes, classifier.codebooks_, strict=True)
    }
    panels.charts(
        signals.codewords(label, spectra[place], analysis.palette.colour(label)),
        signals.splitting(history, analysis.palette),
    )
    if model.settings["codebook_size"] == 1:
        text.caption("Raise the codebook size to watch LBG split the codewords.")


def distortions(analysis: Analysis, result: Evaluation) -> None:
    table = -sample_means(result, np.where(np.isfinite(result.scores), result.scores, np.nan))
    tested = analysis.samples().take(table.index.to_numpy())
    excess = table.sub(table.min(axis=1), axis=0).to_numpy().T
    look = {"reversescale": True, "zmin": 0, "zmax": np.nanmedian(excess[excess > 0]), **colour_bar("Above the least")}
    title = "Each held-out sample's distortion to each class: the strongest colour wins"
    order, height = np.argsort(tested.labels, kind="stable"), max(260, 110 + 16 * len(excess))
    panels.chart(
        samples.sample_heatmap(
            title, excess, tested, result.classes.tolist(), order=order, y="Codebook", height=height, **look
        )
    )
    table = table.set_axis([f"To {label}" for label in result.classes], axis=1).assign(Class=tested.labels)
    panels.table(table.set_axis(pd.Index(tested.names, name="Sample"))[["Class", *table.columns[:-1]]], "distortions")


def errors(analysis: Analysis, model: Model) -> None:
    grid = {name: SPECTRAL_VQ.setting(name).options for name in ("codebook_size", "distortion")}
    sweep_panel(analysis, model, grid, name="errors", measure="errors")
    if model.settings["codebooks"] == "sections":
        text.caption("The smallest class limits these codebooks. The Paper settings pool the frames, for larger ones.")
    text.caption(
        "Of the paper's results, the Golub test set reproduces (choose golub, its split, and the paper's settings). "
        "Its error-free SRBCT and Hedenfalk results do not."
    )
