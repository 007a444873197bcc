"""What surrounds every page: the navigation, the sidebar, and any notices and questions."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Literal

import streamlit as st

from engine import InputError
from engine.errors import Question

from ..serving import intake, internals, jobs, sources, state, storage
from ..serving.state import current_analysis, visitor
from . import design_controls, panels, text, uploads

FOLDER = Path(__file__).parent
MENUS = {
    "": {
        "data": "Data",
        "reliability": "Reliability",
        "kalman": "Kalman filtering",
        "spectral_vq": "Spectral VQ",
        "wavelet_ann": "Wavelet-ANN",
        "comparison": "Comparison",
        "genes": "Genes",
    },
    "Prediction": {"signature": "Signature", "predict": "Predict", "studies": "Other studies"},
    "More": {"survival": "Survival", "subtypes": "Subtypes", "share": "Save and share"},
}
"""The title of each page by its module. Those under no heading are one click away."""

_NEWS_SECONDS = 6


def draw_page() -> None:
    state.read_address()
    st.set_page_config(page_icon=FOLDER / "icon.svg", layout="wide", initial_sidebar_state=250)
    st.logo(FOLDER / "logo.svg", size="large")
    name = _navigation()
    with jobs.page_run():
        try:
            with uploads.explained():
                _draw(name)
        finally:
            jobs.collect_soon()


def _draw(name: str) -> None:
    me, uses_data = visitor(), name != "reliability"
    above = st.container()  # always there, so that a notice does not make the page's elements start afresh
    _sidebar(uses_data=uses_data)
    questions = st.session_state["questions"] = {own.field: own for own in (_open_questions() if uses_data else ())}
    with above:
        _notices()
        uploads.file_questions(is_data_page=name == "data")
        for question in questions.values():
            design_controls.ask(question)
    state.write_address()
    settings, asked = me.settings, len(questions)
    with uploads.explained():
        # Streamlit would run the file as a script outside its package, where it could not find its neighbours.
        import_module(f"..{name}", __package__).show()
    with above:
        for question in [*questions.values()][asked:]:
            design_controls.ask(question)
    if me.settings != settings:  # by a late click, whose own run had been superseded
        state.repeat_notices()
        st.rerun()


def _navigation() -> str:
    """The module of the page to show. An upright tablet has no room for a bar, but its sidebar is tall enough."""

    def page(name: str, title: str) -> st.Page:
        return st.Page(FOLDER.parent / f"{name}.py", title=title, default=name == "data")

    pages = {heading: [page(*entry) for entry in menu.items()] for heading, menu in MENUS.items()}
    position: Literal["sidebar", "top"] = "sidebar" if panels.screen().is_narrow else "top"
    return st.navigation(pages, position=position, expanded=True).url_path or "data"


def _sidebar(*, uses_data: bool) -> None:
    """Load the chosen data and select its samples; then draw the controls, unless the page has no use for them."""
    me = visitor()
    controls = st.sidebar.container(gap="xsmall")
    intake.finish()
    sources.load_wanted()
    sources.load_all_in_use()
    with controls:
        if uses_data:
            _data_menu()
        with suppress(InputError):  # the page gives the reason, and still has its uploaders
            if (cohort := sources.select_samples()) and uses_data:
                design_controls.design_controls(cohort)
                design_controls.samples_in_use(cohort)
        uploads.your_data("sidebar")
        state.heartbeat()
        internals.run_tab_script(me.removals)
    if me.belongings.has_kept:
        storage.make_room(sparing=me.belongings)


def _data_menu() -> None:
    """Each data set in use has a menu of its own, since a browser may still send the value that the last one showed."""
    choices, in_use = sources.choices(), visitor().data_name
    st.session_state[key := f"data {in_use}"] = in_use

    def want() -> None:
        if st.session_state[key] != in_use:
            sources.want(st.session_state[key])

    st.selectbox(
        "Data set",
        list(choices),
        list(choices).index(in_use),
        choices.__getitem__,
        key=key,
        help="Bundled sets load at once; the others download once. Add your own on the Data page.",
        on_change=want,
    )


def _notices() -> None:
    me = visitor()
    me.last_notices = [*dict.fromkeys((*me.belongings.notices, *me.notices))]
    for notice in me.last_notices:
        text.warning(notice)
    me.belongings.notices.clear()
    me.notices.clear()
    while me.news:
        st.toast(text.plain(me.news[0]), icon=":material/check:", duration=_NEWS_SECONDS)
        del me.news[:1]  # only now, since a click may have ended the run at the line above


def _open_questions() -> tuple[Question, ...]:
    try:
        return tuple(current_analysis().questions)
    except InputError:  # there is no data, which the page says
        return ()
