"""The visitor of this run, and how their choices go to the address and come back from it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import streamlit as st
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine import Analysis, InputError, Settings
from engine.analysis.link import Query, from_query, to_query

from ..ui import text
from . import gate, jobs, startup, storage
from .storage import HOURS_KEPT
from .visitors import PRIVATE, Visitor, is_upload

_GRACE = 90  # seconds for which a dropped connection can be picked up where it was
_NEWS_SECONDS = 6
_HEARTBEAT = 600  # seconds between the signs of life of an open tab

NOT_SHARED = (
    "This address was made with private data, which a link does not share. Upload the files on the Data page or open "
    "a saved analysis, or choose another data set in the sidebar."
)
GONE = (
    "Your uploaded data is gone from the server. That happens when the server restarts or runs short of memory, after "
    f"{HOURS_KEPT} hours away, or when you remove it. Your settings are kept: upload the files again on the Data page "
    "to carry on, or choose another data set in the sidebar."
)


def visitor() -> Visitor:
    """This visitor. A new one takes their settings from the address or, if it has none, carries on where they were."""
    if (me := st.session_state.get("visitor")) is None:
        me = Visitor(gate.token_of(st.context.cookies.get(gate.COOKIE)) or gate.new_token())
        _follow(me, st.session_state.get("first address") or startup.query() or me.belongings.last_address)
        st.session_state["visitor"] = me
    return me


def change(edit: Callable[[Settings], Settings]) -> None:
    visitor().settings = edit(visitor().settings)


def _follow(me: Visitor, query: Query) -> None:
    """Take on the choices in an address, with those that it leaves out if this browser made them."""
    settings, notices = from_query(query)
    me.upload_key, me.new_key = (query.get(key, [""])[-1] for key in ("upload", "new"))
    if settings.dataset != PRIVATE or not is_upload(me.upload_key):
        me.upload_key = ""
    me.studies = tuple(dict.fromkeys(query.get("study", [])))
    if known := me.belongings.settings_at.get(storage.address_key(query)):
        settings = known
    elif last := me.last_settings(me.upload_key):
        folds = {name: getattr(settings.design, name) for name in ("folds", "repeats", "seed")}
        settings = replace(last, presets=settings.presets, changes=settings.changes).with_design(**folds)
    me.settings = settings
    me.notices += notices


def address() -> Query:
    """The query that reproduces the settings. It names no file, column, class or sample of private data."""
    me = visitor()
    settings = me.settings
    if settings.dataset == PRIVATE:
        settings = replace(settings.for_data(PRIVATE), scale=settings.scale, correct_batches=settings.correct_batches)
    else:
        settings = _without_private_names(settings, me)
    in_use = {"upload": [me.upload_key], "new": [me.new_key], "study": list(me.studies)}
    return to_query(settings) | {key: names for key, names in in_use.items() if any(names)}


def _without_private_names(settings: Settings, me: Visitor) -> Settings:
    """The choices for prediction can name uploaded samples and studies, also ones that have been put aside since."""
    choices, public = settings.prediction, tuple(f"{data.name}=" for _, data in me.loaded.values())
    shown = replace(
        choices,
        anchors=() if me.new_key else choices.anchors,
        study_classes=tuple(entry for entry in choices.study_classes if entry.startswith(public)),
        study_columns=tuple(entry for entry in choices.study_columns if entry.startswith(public)),
    )
    return replace(settings, prediction=shown)


def address_to_share() -> Query:
    """The address without the keys of uploads, which mean nothing in another browser."""
    return {
        key: [PRIVATE if key in ("new", "study") and is_upload(name) else name for name in names]
        for key, names in address().items()
        if key != "upload"
    }


def read_address() -> None:
    """Follow Back and Forward. Call this before the navigation is drawn.

    A click on a page empties the address. Filled in again at once, it takes one step in the history and not two.
    """
    me, context = visitor(), get_script_run_ctx()
    if context:
        _connection(context.session_id)
    if not (query := startup.query()):
        st.query_params.from_dict(address())
    elif context and context.is_history_navigation:
        upload = me.upload
        _follow(me, query)
        if upload and upload is not me.upload:
            me.news.append(f"“{upload.data.name}” is kept: choose it under Data set, or go forward.")


def write_address() -> None:
    me = visitor()
    if (query := address()) != startup.query():
        st.query_params.from_dict(query)
    me.belongings.note_visit(query, me.settings)
    me.belongings.choices[me.data_name] = me.choices


def show_notices() -> None:
    me = visitor()
    me.last_notices = [*dict.fromkeys((*me.belongings.notices, *me.notices))]
    for notice in me.last_notices:
        text.warning(notice)
    me.belongings.notices.clear()
    me.notices.clear()
    while me.news:
        st.toast(text.plain(me.news[0]), icon=":material/check:", duration=_NEWS_SECONDS)
        del me.news[:1]  # only now, since a click may have ended the run at the line above


def repeat_notices() -> None:
    """Show the last run's notices again, in a run that the visitor did not ask for."""
    visitor().notices += visitor().last_notices


@st.fragment(run_every=_HEARTBEAT)
def heartbeat() -> None:
    """Keep an open tab's uploads from expiring, and tell it if they were evicted.

    With a timer running, a browser also sends its address as soon as it reconnects, to a restarted server too.
    """
    own = visitor().belongings
    is_timer, own.last_seen = time.time() - own.last_seen > _HEARTBEAT / 2, time.time()
    if is_timer and own.notices:
        st.rerun()


def _leave(connection: tuple[str, Visitor]) -> None:
    """End the session of a visitor who has left. Streamlit alone would keep its downloads for good."""
    session_id, me = connection

    def close() -> None:
        if not (runtime := get_instance()).is_active_session(session_id):
            runtime.close_session(session_id)
            runtime.media_file_mgr.remove_orphaned_files()  # a download goes only at the second pass

    me.is_connected = False
    with suppress(RuntimeError):  # there is no event loop outside a server
        asyncio.get_running_loop().call_later(_GRACE, close)


@st.cache_resource(scope="session", on_release=_leave, show_spinner=False)
def _connection(session_id: str) -> tuple[str, Visitor]:
    """Released when the visitor's connection closes."""
    visitor().is_connected = True
    return session_id, visitor()


def current_analysis() -> Analysis:
    me = visitor()
    cache, data = me.cache, me.data  # in this order, in case another tab forgets the data in between
    if data is None:
        raise InputError(GONE if me.was_uploaded_here(me.upload_key) else NOT_SHARED)
    return Analysis(data, me.settings, me.new_samples, me.other_studies, cache=cache, watcher=jobs.watched)
