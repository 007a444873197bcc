"""ArrayLab's navigation and shared sidebar. Start it with `streamlit run app.py`."""

import os

# Set before NumPy loads. Our matrices are small and viewers run side by side, so more threads only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import gc
from pathlib import Path

import streamlit as st

from engine import InputError
from pages.ui import jobs, sidebar, state, text

PAGES_FOLDER = Path(__file__).parent / "pages"
PAGES = {
    "data": ("Data", "table_chart"),
    "reliability": ("Reliability", "grain"),
    "kalman": ("Kalman filtering", "filter_alt"),
    "spectral_vq": ("Spectral VQ", "graphic_eq"),
    "wavelet_ann": ("Wavelet-ANN", "waves"),
    "comparison": ("Comparison", "leaderboard"),
    "predict": ("Predict", "science"),
    "share": ("Save and share", "ios_share"),
}


def main() -> None:
    st.set_page_config(page_icon=PAGES_FOLDER / "ui" / "icon.svg", layout="wide", initial_sidebar_state=250)
    st.logo(PAGES_FOLDER / "ui" / "logo.svg", size="large")
    page = st.navigation(
        [
            st.Page(PAGES_FOLDER / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "data")
            for name, (title, icon) in PAGES.items()
        ],
        expanded=True,
    )
    with jobs.quick_run():
        try:
            sidebar.draw(uses_data=page.url_path != "reliability")
            with st.container():  # always there, so that a notice does not make the page's elements start afresh
                state.show_notices()
            state.write_address()
            page.run()
        except InputError as error:
            text.warning(str(error))


# Streamlit collects garbage after every run. Setting the libraries' objects aside makes that take no time.
gc.freeze()

# A callable, since a script beside a folder named pages/ is bypassed when the first visit is a link to a page.
app = st.App(main)
