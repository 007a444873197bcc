"""What all the pages share: the data set, its label column, the validation, and what is kept for the visitor."""

from dataclasses import replace

import streamlit as st

from ..engine import Cohort, InputError, design_without_faults, resolve_design
from . import background, forgetting, sources, state, storage
from .current import current_analysis
from .design_controls import design_controls, samples_in_use
from .state import visitor


def draw(*, uses_data: bool) -> None:
    """Load the chosen data and select its samples; then draw the controls, unless the page has no use for them."""
    me = visitor()
    controls = st.sidebar.container(gap="xsmall")
    background.finish()
    if wanted := st.session_state.pop("wanted data", None):
        try:
            sources.switch_to(wanted)
        except InputError as error:
            me.notices.append(f"{error} The previous data stays loaded.")
    sources.load_all_in_use()
    cohort = _select_samples()
    with controls:
        if uses_data:
            _data_menu()
        if uses_data and cohort:
            design_controls(cohort)
            samples_in_use(cohort)
        forgetting.your_data("sidebar")
        state.heartbeat()
    if me.belongings.has_kept:
        storage.make_room(sparing=me.belongings)


def _select_samples() -> Cohort | None:
    """Drop the choices that the data cannot meet, with a notice, and hold on to the cohort for the next run."""
    me = visitor()
    upload = me.upload
    cohort = None
    if upload and me.settings.reading != upload.recipe.options:
        me.settings = replace(me.settings, reading=upload.recipe.options)
    if data := me.data:
        if me.checked_design != (data.digest, me.settings.design):
            if notices := resolve_design(me.settings.design, data)[1]:
                me.notices += notices
                me.settings = replace(me.settings, design=design_without_faults(me.settings.design, data))
            me.checked_design = data.digest, me.settings.design
        cohort = current_analysis().cohort
    if upload:
        upload.cohort = cohort
    me.public_cohort = None if upload else cohort
    return cohort


def _data_menu() -> None:
    """Each data set in use has a menu of its own, since a browser may still send the value that the last one showed."""
    choices, in_use = sources.choices(), visitor().data_name
    st.session_state[key := f"data {in_use}"] = in_use

    def want() -> None:
        if st.session_state[key] != in_use:
            st.session_state["wanted data"] = st.session_state[key]

    st.selectbox(
        "Data set",
        list(choices),
        list(choices).index(in_use),
        choices.__getitem__,
        key=key,
        help="Bundled sets load at once; the papers' full sets download once. Add your own on the Data page.",
        on_change=want,
    )
