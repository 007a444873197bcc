"""What the server holds for the visitor, with the controls that make it forget."""

import streamlit as st

from ..engine import DEFAULT_DATASET
from . import storage, text
from .state import visitor
from .visitors import PRIVATE


def your_data(place: str) -> None:
    """`place` tells apart the copies on one page."""
    me = visitor()
    if not me.belongings.items:
        return
    with st.popover("Your data", icon=":material/lock:", width="stretch", key=f"your data {place}"):
        st.caption(
            f"Only this browser can see these. They stay in the server's memory for {storage.HOURS_KEPT} hours after "
            "you leave, or until the server restarts.",
            width=360,
        )
        titles = me.upload_titles()
        for key, item in [*me.belongings.items.items()]:
            label = text.plain(f"Remove {titles.get(key, item.title)} ({storage.megabytes(item.size)})")
            hint = "The server forgets it, and all results on it."
            st.button(label, f"remove {key} {place}", hint, _remove, (key,), type="tertiary", icon=":material/close:")
        hint = "The server forgets all your uploads, with their labels, settings and results, in every tab."
        st.button("Forget my data", f"forget {place}", hint, _forget, type="primary", icon=":material/delete:")


def _remove(key: str) -> None:
    me = visitor()
    if key == me.data_name:
        me.choose(DEFAULT_DATASET)
    if key == me.new_key:
        me.use_new_samples("")
    me.studies = tuple(name for name in me.studies if name != key)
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
