"""Starting the server. The engine takes a second to import, which is done while the browser loads Streamlit."""

import asyncio
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

import streamlit as st

_importing = threading.Lock()
_EXPIRY_CHECK = 60  # seconds


@cache
def _imported_shell() -> ModuleType:
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # else the server waits 5 ms at every step of every file that it sends meanwhile
    gc.disable()
    try:
        return import_module("..ui.shell", __package__)
    finally:
        gc.freeze()  # with the libraries' objects set aside, collecting garbage is quick
        gc.enable()
        sys.setswitchinterval(usual_interval)


def _shell() -> ModuleType:
    """The module that draws the pages, as soon as it has been imported."""
    with _importing:
        return _imported_shell()


def query() -> dict[str, list[str]]:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def draw_page() -> None:
    if "first address" not in st.session_state:  # noted at once, since a click during the imports would empty it
        st.session_state["first address"] = query()
    _shell().main()


async def _housekeeping() -> None:
    await asyncio.to_thread(_shell)
    sources, storage = (import_module(name, __package__) for name in (".sources", ".storage"))
    _held = await asyncio.to_thread(sources.warm_up)
    while True:
        await asyncio.sleep(_EXPIRY_CHECK)
        storage.expire()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    task = asyncio.create_task(_housekeeping())
    yield
    task.cancel()
