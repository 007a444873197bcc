"""Starting the server. The engine takes a second to import, which is done while the browser loads Streamlit."""

import asyncio
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

import streamlit as st

from . import gate, internals

_EXPIRY_CHECK = 60  # seconds
_importing = threading.Lock()


@dataclass(frozen=True)
class Site:
    """Serves the module named `shell`, which has `draw_page()`, `warm_up()` and `expire()`."""

    shell: str

    def draw_page(self) -> None:
        if "first address" not in st.session_state:  # noted at once, since a click during the imports would empty it
            st.session_state["first address"] = gate.query()
        self._loaded().draw_page()

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        internals.keep_uploads_off_disk()
        task = asyncio.create_task(self._housekeeping())
        yield
        task.cancel()

    async def _housekeeping(self) -> None:
        shell = await asyncio.to_thread(self._loaded)
        _held = await asyncio.to_thread(shell.warm_up)
        while True:
            await asyncio.sleep(_EXPIRY_CHECK)
            shell.expire()

    def _loaded(self) -> ModuleType:
        with _importing:
            return _import_beside_the_server(self.shell)


@cache
def _import_beside_the_server(name: str) -> ModuleType:
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # else the server waits 5 ms at every step of every file that it sends meanwhile
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()  # with the libraries' objects set aside, collecting garbage is quick
        gc.enable()
        sys.setswitchinterval(usual_interval)
