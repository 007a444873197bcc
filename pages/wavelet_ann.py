"""A neural network on a smoothed copy of each sample."""

from dataclasses import replace

import streamlit as st

from engine.analysis.wavelet import WaveletSection

from .ui import controls, panels, teaching, text
from .ui.method_page import method_page, sweep_tab


def show() -> None:
    tabs = {"How it works": teaching.sample_lesson, "The paper": teaching.paper, "Sweep": sweep_tab, "Stages": _stages}
    method_page("Wavelet-ANN", WaveletSection, tabs)


def _stages(wavelet: WaveletSection) -> None:
    offered, columns = wavelet.analysis.data.label_columns, wavelet.stage_columns
    st.multiselect(
        "Stages, first to last",
        offered,
        columns,
        help="Each annotation is one stage. Remove them and add them again to change their order.",
        **controls.bound("stages", columns, lambda settings, chosen: replace(settings, stages=tuple(chosen))),
    )
    if len(offered) < 2:
        text.caption("Only one annotation here can give classes, so there is one stage. The glioma set has two.")
    if not (outcome := wavelet.stages()):
        text.info("Choose one or more annotations, starting with the one that has the broadest classes.")
        return
    sentence, tree = outcome
    st.markdown(sentence)
    panels.chart(tree)
