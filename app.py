"""ArrayLab's dashboard. Start it with `streamlit run app.py`.

The engine takes a second to import, which is done while the browser loads Streamlit.
"""

import os

# Set before NumPy loads. Our matrices are small and viewers run side by side, so more threads only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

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
from starlette.middleware import Middleware

# The installed command has loaded the pages as `arraylab.pages`, and a second name would make a second copy.
PAGES = "arraylab.pages" if "arraylab.pages" in sys.modules else "pages"
gate, internals = (import_module(f"{PAGES}.serving.{name}") for name in ("gate", "internals"))

_EXPIRY_CHECK = 60  # seconds
_importing = threading.Lock()


def main() -> None:
    if "first address" not in st.session_state:  # noted at once, since a click during the imports would empty it
        st.session_state["first address"] = gate.query()
    _shell().draw_page()


def _shell() -> ModuleType:
    """The module that draws the pages, as soon as it has been imported."""
    with _importing:
        return _import_shell()


@cache
def _import_shell() -> ModuleType:
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # else the server waits 5 ms at every step of every file that it sends meanwhile
    gc.disable()
    try:
        return import_module(f"{PAGES}.ui.shell")
    finally:
        gc.freeze()  # with the libraries' objects set aside, collecting garbage is quick
        gc.enable()
        sys.setswitchinterval(usual_interval)


async def _housekeeping() -> None:
    await asyncio.to_thread(_shell)
    sources, storage = (import_module(f"{PAGES}.serving.{name}") for name in ("sources", "storage"))
    _held = await asyncio.to_thread(sources.warm_up)
    while True:
        await asyncio.sleep(_EXPIRY_CHECK)
        storage.expire()


@asynccontextmanager
async def _lifespan(app: object) -> AsyncIterator[None]:
    internals.keep_uploads_off_disk()
    task = asyncio.create_task(_housekeeping())
    yield
    task.cancel()


# A callable, since a script beside a folder named pages/ is bypassed when the first visit is a link to a page.
app = st.App(main, lifespan=_lifespan, middleware=[Middleware(gate.Gate)])
