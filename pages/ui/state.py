"""What is remembered about one visitor, and what visitors share."""

import asyncio
import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

import streamlit as st
from streamlit.runtime import get_instance
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

from engine.analysis.cohort import Cohort
from engine.analysis.link import Query, from_query, to_query
from engine.analysis.settings import Settings
from engine.cache import Cache
from engine.data.expression import ExpressionData
from engine.data.read import Reading, ReadOptions

from . import text

PRIVATE = "private"
"""The data set's name in the settings and the address while the visitor's own data is in use."""

CACHE_BYTES = 256 * 2**20
SHARED_CACHE = Cache(CACHE_BYTES)
"""Results on data that every visitor can load."""

_GRACE = 90  # seconds for which a dropped connection can be picked up again


@dataclass(frozen=True)
class Upload:
    """The files behind a visitor's own data, kept so that they can be read again with corrections."""

    files: tuple[BinaryIO, ...]
    options: ReadOptions
    reading: Reading


@dataclass
class Visitor:
    """Attributes:
    loaded: the name and content of the data set in use.
    own_data, own_cache: the visitor's own data, and every result on anything that they uploaded.
    new_samples: what they uploaded for prediction.
    notices: to be shown once, at the top of the next page.
    """

    settings: Settings
    notices: list[str] = field(default_factory=list)
    loaded: tuple[str, ExpressionData] | None = None
    cohort: Cohort | None = None
    own_data: ExpressionData | None = None
    own_cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES))
    upload: Upload | None = None
    new_samples: ExpressionData | None = None
    image_format: str = "png"

    @property
    def cache(self) -> Cache:
        """Where results on the data in use are kept."""
        return self.own_cache if self.settings.dataset == PRIVATE else SHARED_CACHE

    def use_own_data(self, data: ExpressionData, upload: Upload | None = None) -> None:
        self.own_data, self.upload, self.settings = data, upload, self.settings.for_data(PRIVATE)


def _query() -> Query:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def visitor() -> Visitor:
    """This visitor. A new one takes their settings from the address."""
    if "visitor" not in st.session_state:
        settings, notices = from_query(_query())
        if "new" in st.query_params:
            notices.append("The samples uploaded for prediction are not shared, so Predict calls the data's own.")
        st.session_state["visitor"] = Visitor(settings, notices)
    return st.session_state["visitor"]


def change(edit: Callable[[Settings], Settings]) -> None:
    visitor().settings = edit(visitor().settings)


def address() -> Query:
    """The query that reproduces the settings. It names no column, class or sample of private data."""
    me = visitor()
    query = to_query(me.settings.for_data(PRIVATE) if me.settings.dataset == PRIVATE else me.settings)
    return query | {"new": [PRIVATE]} if me.new_samples else query


def write_address() -> None:
    if (query := address()) != _query():
        st.query_params.from_dict(query)
    if context := get_script_run_ctx():
        _connection(context.session_id)


def show_notices() -> None:
    for notice in dict.fromkeys(visitor().notices):
        text.warning(notice)
    visitor().notices.clear()


def release(file_ids: Iterable[str]) -> None:
    """Make Streamlit let go of uploads, which it would keep for the whole session, however many followed them."""
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file_id in file_ids:
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def _forget_soon(session_id: str) -> None:
    """End the session of a visitor who has left. Streamlit alone would keep their uploads until another one leaves."""

    def forget() -> None:
        runtime = get_instance()
        if not runtime.is_active_session(session_id) and (left := runtime._session_mgr.get_session_info(session_id)):
            runtime.close_session(session_id)
            left.session._session_state = SessionState()  # Streamlit's main loop holds on to the last one it served
            runtime.media_file_mgr.remove_orphaned_files()  # a download goes only at the second pass
            gc.collect()

    with suppress(RuntimeError):  # there is no event loop outside a server
        asyncio.get_running_loop().call_later(_GRACE, forget)


@st.cache_resource(scope="session", on_release=_forget_soon, show_spinner=False)
def _connection(session_id: str) -> str:
    """Released when the visitor's connection closes."""
    return session_id
