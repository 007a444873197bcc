"""Classification by the spectra of a sample's frames."""

import streamlit as st

from engine.analysis.spectral import SpectralSection

from .ui import controls, panels, teaching
from .ui.method_page import method_page, sweep_tab


def show() -> None:
    tabs = {"How it works": _lesson, "The paper": teaching.paper, "Sweep": sweep_tab}
    method_page("Spectral VQ", SpectralSection, tabs | {"Codebooks": _codebooks, "Samples": _samples})


def _chosen_frame(spectral: SpectralSection) -> int:
    """It starts where the classes differ most, and stays where it is put while there are as many frames."""
    if (count := spectral.frame_count()) == 1:
        return 0
    st.session_state.setdefault(key := f"view.frame of {count}", spectral.telling_frame() + 1)
    hint = "The frame's place along the sample's genes."
    return st.slider("Frame", 1, count, key=key, help=hint, persist_state="session") - 1


def _lesson(spectral: SpectralSection) -> None:
    teaching.lesson(
        spectral.method.name, lambda: spectral.lesson(teaching.chosen_sample(spectral), _chosen_frame(spectral))
    )


def _codebooks(spectral: SpectralSection) -> None:
    label, frame = spectral.classes[0], 0
    top, (left, right) = st.container(), panels.halves()
    if spectral.values["codebooks"] == "sections":
        with left:
            frame = _chosen_frame(spectral)
    if spectral.values["codebook_size"] > 1:
        with right:
            label = controls.pick("Class", spectral.classes, key="class", help="Its codewords are drawn below.")
    means, *others = spectral.codebook_charts(label, frame)
    with top:
        panels.chart(means)
    panels.charts(*others)


def _samples(spectral: SpectralSection) -> None:
    chart, table = spectral.distortions()
    panels.chart(chart)
    panels.table(table, "distortions")
