"""What all the pages share: the data set, its label column, and the validation."""

from dataclasses import replace

import streamlit as st

from engine.analysis.cohort import Cohort
from engine.analysis.design import (
    resolve_design,
)
from engine.cache import shared

from ..engine import InputError
from . import sources
from .design_controls import design_controls, samples_in_use
from .state import visitor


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
        design, notices = resolve_design(me.settings.design, data)
        me.notices += notices
        if notices:
            me.settings = replace(me.settings, design=design)
        me.cohort = shared((data.digest, me.settings.design), lambda: Cohort(data, design))
    if not uses_data:
        return
    with controls:
        _data_menu()
        if me.cohort and me.cohort.design.label:
            design_controls(me.cohort)
            samples_in_use(me.cohort)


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
