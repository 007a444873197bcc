"""What all the pages share: the data set, its label column, the validation, and what is kept for the visitor."""

from dataclasses import replace

import streamlit as st

from engine.analysis.cohort import Cohort
from engine.analysis.resolving import design_without_faults, resolve_design
from engine.data.datasets import DEFAULT_DATASET

from ..engine import InputError
from . import background, sources, state, storage, text
from .current import current_analysis
from .design_controls import design_controls, samples_in_use
from .state import PRIVATE, visitor


def draw(*, uses_data: bool) -> None:
    """Load the chosen data and select its samples; then draw the controls, unless the page has no use for them."""
    me = visitor()
    controls = st.sidebar.container()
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
        if me.belongings.items:
            storage.make_room(sparing=me.belongings)
            _your_data()
        state.heartbeat()


def _select_samples() -> Cohort | None:
    """Drop the choices that the data cannot meet, with a notice, and hold on to the cohort for the next run."""
    me = visitor()
    upload = me.upload
    cohort = None
    if upload and me.settings.reading != upload.recipe.options:
        me.settings = replace(me.settings, reading=upload.recipe.options)
    if data := me.data:
        if me.resolved != (data.digest, me.settings.design):
            if notices := resolve_design(me.settings.design, data)[1]:
                me.notices += notices
                me.settings = replace(me.settings, design=design_without_faults(me.settings.design, data))
            me.resolved = data.digest, me.settings.design
        cohort = current_analysis().cohort
    if upload:
        upload.cohort = cohort
    me.public_cohort = None if upload else cohort
    return cohort


def _data_menu() -> None:
    choices = sources.choices()
    st.session_state["data"] = visitor().data_name
    st.selectbox(
        "Data set",
        list(choices),
        format_func=choices.__getitem__,
        key="data",
        help="Bundled sets load at once; the papers' full sets download once. Add your own on the Data page.",
        on_change=lambda: st.session_state.update({"wanted data": st.session_state["data"]}),
    )


def _your_data() -> None:
    me = visitor()
    with st.popover("Your data", icon=":material/lock:", width="stretch"):
        st.caption(
            f"Only this browser can see these. They stay in the server's memory for {storage.HOURS_KEPT} hours after "
            "you leave, or until the server restarts."
        )
        titles = me.upload_titles()
        for key, item in [*me.belongings.items.items()]:
            label = text.plain(f"Remove {titles.get(key, item.title)} ({storage.megabytes(item.size)})")
            hint = "The server forgets it, and all results on it."
            st.button(label, f"remove {key}", hint, _remove, (key,), type="tertiary", icon=":material/close:")
        hint = "The server forgets all your uploads, with their labels, settings and results, in every tab."
        st.button("Forget my data", help=hint, on_click=_forget, type="primary", icon=":material/delete:")


def _remove(key: str) -> None:
    me = visitor()
    if key == me.data_name:
        me.choose(DEFAULT_DATASET)
    me.new_key, me.studies = "" if key == me.new_key else me.new_key, tuple(name for name in me.studies if name != key)
    me.belongings.choices.pop(key, None)
    me.drop(key)


def _forget() -> None:
    me = visitor()
    for key in [*me.belongings.items]:
        _remove(key)
    if me.settings.dataset == PRIVATE:
        me.choose(DEFAULT_DATASET)
    storage.forget(me.token)
    me.news.append("Your data has been forgotten.")
