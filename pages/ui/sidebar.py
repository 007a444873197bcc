"""What all the pages share: the data set, its label column, and the validation."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from engine import InputError
from engine.analysis.cohort import Cohort, grouping_columns, levels, possible_schemes, settle
from engine.analysis.settings import MOST_FOLDS, MOST_REPEATS, MOST_SEED, SCHEMES

from . import sources
from .controls import bound
from .state import shared, visitor


def draw(*, uses_data: bool) -> None:
    """Load the chosen data and select its samples; then draw the controls, unless the page has no use for them."""
    me = visitor()
    controls = st.sidebar.container()
    with st.sidebar:  # where a download shows its progress
        if wanted := st.session_state.pop("wanted data", None):
            try:
                sources.switch_to(wanted)
            except InputError as error:
                me.notices.append(f"{error} The previous data stays loaded.")
        data = sources.current_data()
    if data is None:
        me.cohort = None
    else:
        design, notices = settle(me.settings.design, data)
        me.notices += notices
        if notices:
            me.settings = replace(me.settings, design=design)
        me.cohort = shared((data.digest, design), lambda: Cohort(data, design))
    if not uses_data:
        return
    with controls:
        _data_menu()
        if me.cohort and me.cohort.design.label:
            _design_controls(me.cohort)


def _data_menu() -> None:
    choices = sources.choices()
    st.session_state["data"] = visitor().settings.dataset
    st.selectbox(
        "Data set",
        list(choices),
        format_func=choices.__getitem__,
        key="data",
        help="Bundled sets load at once; the papers' full sets download once. Add your own on the Data page.",
        on_change=lambda: st.session_state.update({"wanted data": st.session_state["data"]}),
    )


def _design_controls(cohort: Cohort) -> None:
    data, design = cohort.data, cohort.design

    def edits(name: str, *cleared: str, shown: Any = None) -> dict[str, Any]:
        blanks = {other: type(getattr(design, other))() for other in cleared}
        value = getattr(design, name) if shown is None else shown
        return bound(name, value, lambda settings, chosen: settings.with_design(**blanks, **{name: chosen}))

    if len(data.label_columns) > 1:
        st.selectbox(
            "Classes",
            data.label_columns,
            help="The sample annotation that the methods learn to predict.",
            **edits("label", "without_classes", "column", "train", "test"),
        )
    st.selectbox(
        "Validation",
        possible_schemes(data, design.label),
        format_func=SCHEMES.__getitem__,
        filter_mode=None,
        help="How samples are held out. Every method is judged on the same folds.",
        **edits("scheme"),
    )
    if design.column:
        st.selectbox(
            "Groups" if design.scheme == "grouped" else "Cohorts",
            grouping_columns(data, design.label),
            help="Samples that share a value, such as a patient or a batch, are never on both sides of a split.",
            **edits("column", "train", "test"),
        )
    if design.scheme == "cohort":
        cohorts = levels(data.samples[design.column])
        st.selectbox("Test on", cohorts, help="The cohort that is held out.", **edits("test", "train"))
        if len(cohorts) > 2:
            st.selectbox(
                "Train on",
                ["", *(name for name in cohorts if name != design.test)],
                format_func=lambda name: name or "All the others",
                help="The cohort that the methods learn from.",
                **edits("train"),
            )
    if design.scheme in ("kfold", "grouped"):
        with suppress(InputError), st.popover("Folds and repeats", width="stretch"):  # the page reports the error
            if (most := min(cohort.most_folds, MOST_FOLDS)) > 2:
                folds = edits("folds", shown=min(design.folds, most))
                st.slider("Folds", 2, most, help="Each is held out in turn.", **folds)
            st.slider("Repeats", 1, MOST_REPEATS, help="Fresh folds each time steady the figures.", **edits("repeats"))
            st.number_input("Seed", 0, MOST_SEED, help="Decides which samples share a fold.", **edits("seed"))
