"""The visitor of this run, their analysis, and how their choices go to the address and come back from it."""

import base64
import hashlib
import time
import zlib
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, Literal, get_origin

import msgspec
import streamlit as st
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from engine import Analysis, InputError, Settings
from engine.analysis.link import Query, from_query, to_query
from engine.prediction.matching import content_id

from . import gate, internals, jobs
from .storage import HOURS_KEPT
from .visitors import PRIVATE, Visitor, is_upload

NOT_SHARED = (
    "This address was made with private data, which a link does not share. Upload the files on the Data page or open "
    "a saved analysis, or choose another data set in the sidebar."
)
GONE = (
    "Your uploaded data is gone from the server. That happens when the server restarts or runs short of memory, after "
    f"{HOURS_KEPT} hours away, or when you remove it. Your settings are kept in this tab: upload the same files on the "
    "Data page to carry on, or choose another data set in the sidebar."
)

_GRACE = 90  # seconds for which a dropped connection can be picked up where it was
_HEARTBEAT = 600  # seconds between the signs of life of an open tab
_KEYS = {"upload": "upload_key", "new": "new_key", "sets": "gene_sets_key", "model": "model_key"}
"""The keys of an address that say what a tab is using, with the visitor's attribute for each."""
_SEALED = "own"
"""The key of an address that holds, encrypted for one browser, the settings that the other keys leave out."""


def visitor() -> Visitor:
    """This visitor. A new one takes their settings from the address or, if it has none, carries on where they were."""
    if (me := st.session_state.get("visitor")) is None:
        me = Visitor(gate.token_of(st.context.cookies.get(gate.COOKIE)) or gate.new_token(), internals.session_id())
        _follow(me, st.session_state.get("first address") or gate.query() or me.belongings.last_address)
        st.session_state["visitor"] = me
    return me


def change(edit: Callable[[Settings], Settings]) -> None:
    visitor().settings = edit(visitor().settings)


def current_analysis() -> Analysis:
    me = visitor()
    cache, data = me.cache, me.data  # in this order, in case another tab forgets the data in between
    if data is None:
        raise InputError(GONE if me.was_uploaded_here(me.upload_key) else NOT_SHARED)
    own: dict[str, Any] = {"gene_sets": me.gene_sets, "opened_model": me.opened_model}
    return Analysis(data, me.settings, me.new_samples, me.other_studies, **own, cache=cache, watcher=jobs.watched)


def read_address() -> None:
    """Follow Back and Forward. Call this before the navigation is drawn.

    A click on a page empties the address. Filled in again at once, it takes one step in the history and not two.
    """
    me = visitor()
    _connection(me.session)
    if not (query := gate.query()):
        st.query_params.from_dict(address())
    elif internals.is_back_or_forward():
        upload = me.upload
        _follow(me, query)
        if upload and upload is not me.upload:
            me.news.append(f"“{upload.data.name}” is kept: choose it under Data set, or go forward.")


def write_address() -> None:
    me = visitor()
    if (query := address()) != gate.query():
        st.query_params.from_dict(query)
    own = me.belongings
    own.last_address, own.last_seen, own.choices[me.data_name] = query, time.time(), me.choices
    own.sessions.add(me.session)


def address() -> Query:
    """The query that restores this tab, on a restarted server too. It shows no name from private data."""
    me = visitor()
    query = to_query(_without_private_names(me))
    hidden = _differences(msgspec.to_builtins(me.settings), msgspec.to_builtins(from_query(query)[0]))
    in_use = {key: [getattr(me, name)] for key, name in _KEYS.items()} | {"study": list(me.studies)}
    query |= {key: names for key, names in in_use.items() if any(names)}
    return query | ({_SEALED: [_sealed(me, hidden)]} if hidden else {})


def address_to_share() -> Query:
    """The address without what means nothing in another browser."""
    return {
        key: [PRIVATE if is_upload(name) and key in (*_KEYS, "study") else name for name in names]
        for key, names in address().items()
        if key not in ("upload", _SEALED)
    }


def _follow(me: Visitor, query: Query) -> None:
    me.settings, notices = from_query(query)
    me.notices += notices
    for key, name in _KEYS.items():
        setattr(me, name, query.get(key, [""])[-1])
    if me.settings.dataset != PRIVATE or not is_upload(me.upload_key):
        me.upload_key = ""
    me.studies = tuple(dict.fromkeys(query.get("study", [])))
    if _SEALED in query:
        me.settings = _unsealed(me, query[_SEALED][-1])


def _without_private_names(me: Visitor) -> Settings:
    """Beside public data, choices can still name uploaded samples, studies, models and gene sets, also past ones."""
    settings = me.settings
    if settings.dataset == PRIVATE:
        return replace(_without_free_text(settings), dataset=PRIVATE, scan=settings.scan)
    choices = settings.prediction
    if is_upload(me.new_key) or me.model_key:
        choices = replace(_without_free_text(choices), positive="" if me.model_key else choices.positive)
    public = tuple(f"{name}=" for _, data in me.loaded.values() for name in (content_id(data), data.name))
    of_public_studies = {
        name: tuple(entry for entry in getattr(settings.prediction, name) if entry.startswith(public))
        for name in ("study_classes", "study_columns", "study_names")
    }
    if settings.survival.curves_by == "gene set" and me.gene_sets_key:
        settings = settings.with_choices("survival", curves_of="")
    return replace(settings, prediction=choices).with_choices("prediction", **of_public_studies)


def _without_free_text(choices: Any) -> Any:
    """A dataclass with only its numbers and fixed words. Any other field could hold a name, and takes its default."""
    kept = {}
    for field in fields(choices):
        if is_dataclass(value := getattr(choices, field.name)):
            kept[field.name] = _without_free_text(value)
        elif not isinstance(value, str | tuple) or get_origin(field.type) is Literal:
            kept[field.name] = value
    return type(choices)(**kept)


def _differences(whole: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _differences(value, shown.get(key, {})) if isinstance(value, dict) else value
        for key, value in whole.items()
        if key not in shown or value != shown[key]
    }


def _merged(shown: dict[str, Any], differences: dict[str, Any]) -> dict[str, Any]:
    return shown | {
        key: _merged(shown.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in differences.items()
    }


def _cipher(me: Visitor) -> AESSIV:
    """It gives the same settings the same text, so an address changes only when they do."""
    return AESSIV(hashlib.sha256(f"address {me.token}".encode()).digest())


def _sealed(me: Visitor, differences: dict[str, Any]) -> str:
    secret = _cipher(me).encrypt(zlib.compress(msgspec.json.encode(differences)), [me.data_name.encode()])
    return base64.urlsafe_b64encode(secret).decode().rstrip("=")


def _unsealed(me: Visitor, text: str) -> Settings:
    """The visitor's settings with the sealed ones, if those were sealed for this browser and this data."""
    try:
        packed = _cipher(me).decrypt(base64.urlsafe_b64decode(f"{text}=="), [me.data_name.encode()])
        differences = msgspec.json.decode(zlib.decompressobj().decompress(packed, 10**7))
        return msgspec.convert(_merged(msgspec.to_builtins(me.settings), differences), Settings)
    except (InvalidTag, ValueError):
        return me.settings


@st.fragment(run_every=_HEARTBEAT)
def heartbeat() -> None:
    """Keep an open tab's uploads from expiring, and tell it if they were evicted.

    With a timer running, a browser also sends its address as soon as it reconnects, to a restarted server too.
    """
    own = visitor().belongings
    is_timer, own.last_seen = time.time() - own.last_seen > _HEARTBEAT / 2, time.time()
    if is_timer and own.notices:
        st.rerun()


def repeat_notices() -> None:
    """Show the last run's notices again, in a run that the visitor did not ask for."""
    visitor().notices += visitor().last_notices


def _leave(me: Visitor) -> None:
    me.is_connected = False
    internals.close_unless_resumed(me.session, _GRACE)


@st.cache_resource(scope="session", on_release=_leave, show_spinner=False)
def _connection(session: str) -> Visitor:
    """Released when the visitor's connection closes."""
    visitor().is_connected = True
    return visitor()
