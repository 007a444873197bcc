"""The tables and figures of the wavelet-ANN paper."""

from dataclasses import replace

import streamlit as st

from engine.evaluation.stages import Stages, evaluate_stages
from engine.methods.table import Model
from engine.types import Progress

from .. import controls, panels, text
from ..bench import Bench
from ..charts import signals
from ..sweeps import sweep_panel

_PAPER_WAVELETS = ("db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4")


def decomposition(bench: Bench, model: Model) -> None:
    signal = controls.held_out_sample(bench.held_out_names, bench.first_fold(model, before="features").test)
    panels.chart(signals.decomposition(bench.first_fold(model).steps["features"].approximations(signal)))


def by_level(bench: Bench, model: Model) -> None:
    sweep_panel(
        bench, model, {"level": (1, 2, 3, 5, 7, 9, 11, 13, 16), "wavelet": (*_PAPER_WAVELETS, "dct")}, name="levels"
    )


def by_hidden_nodes(bench: Bench, model: Model) -> None:
    sweep_panel(bench, model, {"hidden_nodes": (8, 10, 12, 16, 20, 25, 30), "wavelet": _PAPER_WAVELETS}, name="nodes")


def stages(bench: Bench, model: Model) -> None:
    """Classification down the label columns that the visitor orders, starting from the coarsest."""
    cohort = bench.cohort
    offered, labels = cohort.data.label_columns, cohort.data.samples
    coarse_first = sorted(offered, key=lambda column: labels[column].nunique())[:2]
    columns = [column for column in bench.settings.stages if column in offered] or coarse_first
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
        return evaluate_stages(model, bench.study, cohort.samples[columns], cache=bench.cache, progress=progress)

    result = bench.remember(("stages", model, *columns), work)
    st.markdown(f"**{text.percent(result.path_accuracy)}** of held-out samples are right at every stage.")
    panels.chart(signals.stage_tree(result, columns))
