"""The tables and figures of the wavelet-ANN paper."""

from dataclasses import replace

import streamlit as st

from engine.evaluation.stages import Stages, evaluate_stages
from engine.figures import signals
from engine.methods.model import Model
from engine.types import Progress

from ...engine import Analysis, wording
from .. import controls, panels, text
from ..sweeps import sweep_panel

_PAPER_WAVELETS = ("db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4")


def decomposition(analysis: Analysis, model: Model) -> None:
    signal = controls.held_out_sample(analysis.held_out_names, analysis.first_fold(model, before="features").test)
    panels.chart(signals.decomposition(analysis.first_fold(model).steps["features"].approximations(signal)))


def by_level(analysis: Analysis, model: Model) -> None:
    sweep_panel(
        analysis, model, {"level": (1, 2, 3, 5, 7, 9, 11, 13, 16), "wavelet": (*_PAPER_WAVELETS, "dct")}, name="levels"
    )


def by_hidden_nodes(analysis: Analysis, model: Model) -> None:
    sweep_panel(
        analysis, model, {"hidden_nodes": (8, 10, 12, 16, 20, 25, 30), "wavelet": _PAPER_WAVELETS}, name="nodes"
    )


def stages(analysis: Analysis, model: Model) -> None:
    """Classification down the label columns that the visitor orders, starting from the coarsest."""
    cohort = analysis.cohort
    offered, labels = cohort.data.label_columns, cohort.data.samples
    coarse_first = sorted(offered, key=lambda column: labels[column].nunique())[:2]
    columns = [column for column in analysis.settings.stages or () if column in offered] or coarse_first
    st.multiselect(
        "Stages, first to last",
        offered,
        columns,
        help="Each label column is one stage. Remove them and add them again to change their order.",
        **controls.bound("stages", columns, lambda settings, chosen: replace(settings, stages=tuple(chosen))),
    )
    if len(offered) < 2:
        text.caption("This data has one label column, so there is one stage. The brain and glioma sets have more.")

    def work(progress: Progress) -> Stages:
        return evaluate_stages(model, analysis.study, cohort.samples[columns], cache=analysis.cache, progress=progress)

    result = analysis.remember(("stages", model, *columns), work)
    st.markdown(f"**{wording.percent(result.path_accuracy)}** of held-out samples are right at every stage.")
    panels.chart(signals.stage_tree(result, columns))
