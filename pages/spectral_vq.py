"""Classification by the spectra of a sample's frames."""

import streamlit as st

from engine.analysis.spectral import SpectralSection

from .ui import controls, panels, text
from .ui.method_page import method_page, sweep_panel


def show() -> None:
    tabs = {"One frame": _frame, "Codebooks": _codebooks, "Samples": _samples, "Errors by distortion": _errors}
    method_page("Spectral VQ", SpectralSection, tabs)


def _chosen_frame(count: int, help: str) -> int:
    return st.slider("Frame", 1, count, help=help) - 1 if count > 1 else 0


def _frame(spectral: SpectralSection) -> None:
    left, right = panels.halves()
    with left:
        sample = controls.held_out_sample(spectral.analysis.held_out_names)
    with right:
        frame = _chosen_frame(spectral.frame_count(), "The frame's place along the sample's genes.")
    panels.charts(*spectral.frame_charts(sample, frame))


def _codebooks(spectral: SpectralSection) -> None:
    counts = spectral.codebook_counts()
    left, right = panels.halves()
    with left:
        label = controls.pick("Class", list(counts), key="class", help="The codebooks are those of the first fold.")
    with right:
        frame = _chosen_frame(counts[label], "Each frame position has its own codebook.")
    panels.charts(*spectral.codebook_charts(label, frame))
    if spectral.values["codebook_size"] == 1:
        text.caption("Raise the codebook size to see the distortion fall as the codewords are split.")


def _samples(spectral: SpectralSection) -> None:
    chart, table = spectral.distortions()
    panels.chart(chart)
    panels.table(table, "distortions")


def _errors(spectral: SpectralSection) -> None:
    sweep_panel(spectral, spectral.grid(["codebook_size", "distortion"]), "Errors")
    if spectral.values["codebooks"] == "sections":
        text.caption(
            "The smallest class limits the size of these codebooks. The Paper settings pool the frames, which allows "
            "larger ones."
        )
    text.caption(
        "The paper's result on the Golub test set can be reproduced: choose golub, its training and test split, and "
        "the Paper settings. Its error-free results on SRBCT and Hedenfalk could not be."
    )
