"""What surrounds every page: the navigation, the sidebar and any notices."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import streamlit as st

from engine import InputError
from engine.analysis.cohort import Cohort
from engine.design.resolving import design_without_faults, resolve_design

from ..serving import intake, jobs, sources, state, storage
from ..serving.state import current_analysis, visitor
from . import text, uploads
from .design_controls import design_controls, samples_in_use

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


def draw(*, uses_data: bool) -> None:
    """Load the chosen data and select its samples; then draw the controls, unless the page has no use for them."""
    me = visitor()
    controls = st.sidebar.container(gap="xsmall")
    intake.finish()
    if wanted := st.session_state.pop("wanted data", None):
        try:
            sources.switch_to(wanted)
        except InputError as error:
            me.notices.append(f"{error} The previous data stays loaded.")
    sources.load_all_in_use()
    cohort = _select_samples()
    with controls:
        if uses_data:
            _data_menu()
        if uses_data and cohort:
            design_controls(cohort)
            samples_in_use(cohort)
        uploads.your_data("sidebar")
        state.heartbeat()
    if me.belongings.has_kept:
        storage.make_room(sparing=me.belongings)


def _select_samples() -> Cohort | None:
    """Drop the choices that the data cannot meet, with a notice, and hold on to the cohort for the next run."""
    me = visitor()
    upload = me.upload
    cohort = None
    if upload and me.settings.reading != upload.recipe.options:
        me.settings = replace(me.settings, reading=upload.recipe.options)
    if data := me.data:
        if me.checked_design != (data.digest, me.settings.design):
            if notices := resolve_design(me.settings.design, data)[1]:
                me.notices += notices
                me.settings = replace(me.settings, design=design_without_faults(me.settings.design, data))
            me.checked_design = data.digest, me.settings.design
        cohort = current_analysis().cohort
    if upload:
        upload.cohort = cohort
    me.public_cohort = None if upload else cohort
    return cohort


def _data_menu() -> None:
    """Each data set in use has a menu of its own, since a browser may still send the value that the last one showed."""
    choices, in_use = sources.choices(), visitor().data_name
    st.session_state[key := f"data {in_use}"] = in_use

    def want() -> None:
        if st.session_state[key] != in_use:
            st.session_state["wanted data"] = st.session_state[key]

    st.selectbox(
        "Data set",
        list(choices),
        list(choices).index(in_use),
        choices.__getitem__,
        key=key,
        help="Bundled sets load at once; the papers' full sets download once. Add your own on the Data page.",
        on_change=want,
    )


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
            draw(uses_data=name != "reliability")
            with st.container():  # always there, so that a notice does not make the page's elements start afresh
                state.show_notices()
                uploads.questions(is_data_page=name == "data")
            state.write_address()
            # Streamlit would run the file as a script outside its package, where it could not find the engine.
            import_module(f"..{name}", __package__).show()
        except InputError as error:
            text.warning(str(error))
        finally:
            jobs.collect_soon()
