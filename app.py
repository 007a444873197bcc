"""ArrayLab's dashboard. Start it with `streamlit run app.py`."""

import os

# Set before NumPy loads. Our matrices are small and viewers run side by side, so more threads only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import sys
from importlib import import_module

import streamlit as st
from starlette.middleware import Middleware

# The installed command has loaded the pages as `arraylab.pages`, and a second name would make a second copy.
PAGES = "arraylab.pages" if "arraylab.pages" in sys.modules else "pages"
gate, startup = (import_module(f"{PAGES}.serving.{name}") for name in ("gate", "startup"))
site = startup.Site(f"{PAGES}.ui.shell")


def main() -> None:
    site.draw_page()


# A callable, since a script beside a folder named pages/ is bypassed when the first visit is a link to a page.
app = st.App(main, lifespan=site.lifespan, middleware=[Middleware(gate.Gate)])
