"""The analysis as a link, a report, a script or a file, and opening such a file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode, urljoin, urlsplit

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analysis.file_names import file_name, file_stem
from engine.analysis.saved import open_analysis, save_analysis
from engine.analysis.script import is_public, write_script
from engine.evaluation.evaluate import evaluate_all

from .engine import Analysis, InputError
from .ui import jobs, panels, report, text, uploads
from .ui.current import current_analysis
from .ui.state import PRIVATE, address, visitor

VALUES_A_SECOND = 2e6  # roughly, for one fold of the whole comparison


def show() -> None:
    def card(column: DeltaGenerator, title: str, about: str) -> DeltaGenerator:
        """A box with a title and a line of text, under which the caller draws."""
        box = column.container(border=True, height="stretch", vertical_alignment="distribute")
        with box.container(gap=None):
            st.subheader(title, anchor=False)
            st.caption(about)
        return box.container()

    def download(label: str, name: str, make: Callable[[], str | bytes], hint: str) -> None:
        st.download_button(label, make, name, help=hint, icon=":material/download:", on_click="ignore", width="stretch")

    def link() -> None:
        url = urljoin(st.context.url or "/", f"comparison?{urlencode(address(), doseq=True)}")
        st.code(url, language=None)
        if me.settings.dataset == PRIVATE:
            st.markdown(
                "**Your data is not shared:** the link holds only settings. Send the saved analysis to share both."
            )
        elif urlsplit(url).hostname in ("localhost", "127.0.0.1"):
            st.caption("This address works on this computer only. `arraylab --share` serves your network.")

    def open_saved() -> None:
        for file in uploads.fresh_files("Saved analysis", "saved", "It replaces the data and settings.", several=False):
            try:
                with st.spinner("Opening"):
                    analysis = open_analysis(file)
                me.use_own_data(analysis.data)
                me.settings, me.new_samples = replace(analysis.settings, dataset=PRIVATE), analysis.new_samples
                st.session_state["opened"] = f"Opened {analysis.data.name}, with its settings."
            except InputError as error:
                me.notices.append(f"{error} Nothing was changed.")
            st.rerun()
        if opened := st.session_state.pop("opened", None):
            st.toast(text.plain(opened), icon=":material/check:")

    def image_format() -> None:
        st.segmented_control(
            "Format of figures",
            ("png", "svg"),
            default=me.image_format,
            format_func=str.upper,
            required=True,
            key="image format",
            on_change=lambda: setattr(me, "image_format", st.session_state["image format"]),
            help="PNG suits slides. SVG stays sharp at any size, and can be edited.",
        )

    def script_button(analysis: Analysis) -> None:
        write = partial(write_script, analysis.settings.dataset, analysis.cohort, analysis.models)
        download("Download the script", f"{file_stem(analysis.data)}.py", write, "It needs ArrayLab installed.")

    def report_button(analysis: Analysis) -> None:
        models, study = list(analysis.models.values()), analysis.study
        if jobs.on_request(
            "Prepare the report",
            analysis.job(
                ("comparison", *models),
                lambda progress: evaluate_all(models, study, cache=analysis.cache, progress=progress),
                seconds=study.X.size * len(study.folds) / VALUES_A_SECOND,
            ),
        ):
            write = partial(report.render, report.gather(analysis, me.new_samples), me.image_format)
            download("Download the report", f"{file_stem(analysis.data)}.html", write, "It opens in any browser.")

    def exports(analysis: Analysis) -> None:
        with card(
            st.container(), "Link", "Opens the Comparison page with this data set, validation and every setting."
        ):
            link()
        left, middle, right = st.columns(3)
        source = "" if is_public(analysis.settings.dataset) else " from the saved analysis"
        with card(right, "Saved analysis", "The data, its labels, every setting and any new samples, in one file."):
            save = partial(save_analysis, analysis)
            download("Save the analysis", file_name(analysis.data), save, "Anyone who has the file has the data.")
        for_report = card(left, "Report", "One page that opens offline: results, figures and a methods paragraph.")
        with card(middle, "Script", f"Short Python that reproduces the leaderboard{source}."):
            script_button(analysis)
        with for_report:  # last, since it may take a while
            report_button(analysis)

    panels.heading("Save and share", "Hand this analysis to a colleague, put it in a paper, or keep it for later.")
    me = visitor()
    top, bottom = st.container(), st.columns([1, 2.03])
    with card(bottom[0], "Figures and tables", "A chart's camera button saves it. A table's button saves it as CSV."):
        image_format()
    with card(bottom[1], "Open", "Carry on from a saved analysis, with the same results and predictions."):
        open_saved()  # first, since it needs no data
    with top:
        try:
            exports(current_analysis())
        except InputError as error:
            text.warning(str(error))
