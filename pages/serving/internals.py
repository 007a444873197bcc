"""All that leans on what Streamlit and Starlette do not promise to keep.

requirements.txt bounds their versions. Raise a bound once tests/pages/test_internals.py and tests/browser/ pass.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import plotly.graph_objects
import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit import runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import StopException, add_script_run_ctx, get_script_run_ctx

RunStopped = StopException
"""Ends a run of a page when the visitor presses the header's Stop."""
DOWNLOAD_PATH = rb"/media/([0-9a-f]{16,})"
"""The address of a download, in a request and in the messages to a browser."""

_TAB_SCRIPT = """
// Streamlit checks a download's address with a GET that it never reads. Unless the browser may store the answer, each
// holds a connection, and six of them freeze the site.
const usualFetch = window.fetch;
window.fetch = (address, options) =>
    usualFetch(address, options ?? (String(address).includes("/media/") ? {method: "HEAD"} : undefined));

const tabs = new BroadcastChannel("arraylab");
let announced = 0;
export default function ({data: removals, setTriggerValue}) {
    if (removals > announced) tabs.postMessage("removed");
    announced = removals;
    tabs.onmessage = () => setTriggerValue("removed", true);
}
"""


class FinishedFigure(plotly.graph_objects.Figure):
    """Hands Streamlit a figure as it is. Given a dictionary, Plotly checks every entry, which the tests do once."""

    def __init__(self, figure: dict[str, Any]) -> None:
        self._figure = figure

    def to_dict(self) -> dict[str, Any]:
        return self._figure


def keep_uploads_off_disk() -> None:
    MultiPartParser.spool_max_size = 0  # no limit: an upload above it would pass through a temporary file


def session_id() -> str:
    return context.session_id if (context := get_script_run_ctx()) else ""


def is_back_or_forward() -> bool:
    """Whether this run was started by one of those buttons of the browser."""
    return bool((context := get_script_run_ctx()) and context.is_history_navigation)


def end_run_if_superseded() -> None:
    """Streamlit checks for a newer run whenever the session's state is touched."""
    _ = "visitor" in st.session_state


def draw_after_stop(draw: Callable[[], object]) -> None:
    """Once a run has been stopped, Streamlit lets only another thread draw."""
    thread = add_script_run_ctx(threading.Thread(target=draw))
    thread.start()
    thread.join()


def release_uploads(files: Iterable[Any]) -> None:
    """Streamlit would keep an uploader's files for the whole session, however many followed them."""
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def withdraw_downloads(sessions: Iterable[str]) -> None:
    """Make the download buttons that these sessions show let go of their data."""
    if runtime.exists():
        files = runtime.get_instance().media_file_mgr
        for session in sessions:
            files.clear_session_refs(session)
        files.remove_orphaned_files()


def close_unless_resumed(session: str, seconds: float) -> None:
    """End a session that stays disconnected. Streamlit alone would keep its downloads for good."""

    def close() -> None:
        if not (server := runtime.get_instance()).is_active_session(session):
            server.close_session(session)
            server.media_file_mgr.remove_orphaned_files()  # a download goes only at the second pass

    with suppress(RuntimeError):  # there is no event loop outside a server
        asyncio.get_running_loop().call_later(seconds, close)


def run_tab_script(removals: int) -> None:
    """Keep downloads from freezing the tab, and redraw the browser's other tabs whenever `removals` rises."""
    script = st.components.v2.component("arraylab_tab", js=_TAB_SCRIPT)
    script(key="tab script", data=removals, on_removed_change=lambda: None)
