"""What surrounds every page: the navigation, the sidebar and any notices."""

from importlib import import_module
from pathlib import Path

import streamlit as st

from ..engine import InputError
from . import garbage, jobs, sidebar, state, text, understood

FOLDER = Path(__file__).parent
SECTIONS = {
    "Study": {"data": ("Data", "table_chart"), "reliability": ("Reliability", "grain")},
    "Methods": {
        "kalman": ("Kalman filtering", "filter_alt"),
        "spectral_vq": ("Spectral VQ", "graphic_eq"),
        "wavelet_ann": ("Wavelet-ANN", "waves"),
    },
    "Results": {
        "comparison": ("Comparison", "leaderboard"),
        "genes": ("Genes", "genetics"),
        "signature": ("Signature", "fingerprint"),
        "studies": ("Other studies", "compare_arrows"),
        "predict": ("Predict", "science"),
        "share": ("Save and share", "ios_share"),
    },
}


def main() -> None:
    state.read_address()
    st.set_page_config(page_icon=FOLDER / "icon.svg", layout="wide", initial_sidebar_state=250)
    st.logo(FOLDER / "logo.svg", size="large")
    menu = {
        section: [
            st.Page(FOLDER.parent / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "data")
            for name, (title, icon) in pages.items()
        ]
        for section, pages in SECTIONS.items()
    }
    name = st.navigation(menu, expanded=True).url_path or "data"
    with jobs.page_run():
        try:
            sidebar.draw(uses_data=name != "reliability")
            with st.container():  # always there, so that a notice does not make the page's elements start afresh
                state.show_notices()
                understood.questions(is_data_page=name == "data")
            state.write_address()
            # Streamlit would run the file as a script outside its package, where it could not find the engine.
            import_module(f"..{name}", __package__).show()
        except InputError as error:
            text.warning(str(error))
        finally:
            garbage.collect_soon()
