"""The analysis as a link, a report, a script or a file, and opening such a file."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode, urljoin, urlsplit

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Analysis, InputError, open_analysis, save_analysis
from engine.analysis.downloads import download_stem, file_name, to_workbook
from engine.data.catalogue import is_public
from engine.errors import AmbiguousDesignError
from engine.prediction.choices import PREDICT
from engine.report.document import render_report

from .serving import jobs
from .serving.state import address_to_share, current_analysis, visitor
from .serving.visitors import PRIVATE
from .ui import controls, panels, prediction_controls, text, uploads


def show() -> None:
    panels.heading("Save and share", "Hand this analysis to a colleague, put it in a paper, or keep it for later.")
    top, (left, right) = st.container(), st.columns(2)
    with _card(left, "Figures and tables", "A chart's camera button saves it. A table's button saves it as CSV."):
        _image_format()
    with _card(right, "Open", "Carry on from a saved analysis, with the same results and predictions."):
        hint = "A .arraylab file. Any data that you have uploaded is kept beside it."
        uploads.receive(
            "Saved analysis", "saved", hint, lambda files, _: open_analysis(files[0]), _adopt, several=False
        )
    with top, uploads.explained():  # last, since the others need no data
        _exports(current_analysis())


def _card(column: DeltaGenerator, title: str, about: str) -> DeltaGenerator:
    """A box with a title and a line of text, under which the caller draws."""
    box = column.container(border=True, height="stretch", vertical_alignment="distribute")
    with box.container(gap=None):
        st.subheader(title, anchor=False)
        st.caption(about)
    return box.container()


def _download(label: str, name: str, make: Callable[[], str | bytes], hint: str) -> None:
    st.download_button(label, make, name, help=hint, icon=":material/download:", on_click="ignore")


def _exports(analysis: Analysis) -> None:
    for_report, others = st.columns([1, 1])
    cohort = analysis.cohort
    page = "Comparison" if cohort.supports_classifiers else "Genes" if len(cohort.classes) > 1 else "Data"
    with _card(others, "Link", f"Opens the {page} page with this data set and every setting."):
        _link("" if page == "Data" else page.lower())
    source = "" if is_public(analysis.settings.dataset) else " from the saved analysis"
    about = f"One file with the data and every choice, to carry on from. The script reproduces the leaderboard{source}."
    with _card(others, "Saved analysis and script", about):
        buttons = st.container(horizontal=True)
        with buttons:
            hint = "The data, its labels, every setting and any other samples. Anyone who has the file has the data."
            _download("Save the analysis", file_name(analysis.data), partial(save_analysis, analysis), hint)
        _script(analysis, buttons)
    about = "One page for a reviewer: the design, quality, genes, pathways and any model, with a Methods section."
    with _card(for_report, "Report, tables and model", about), uploads.explained():  # last, since it may take a while
        _report(analysis)


def _script(analysis: Analysis, place: DeltaGenerator) -> None:
    """It is written at once, so that a reason why there is none is given here and not after the click."""
    try:
        script = analysis.script()
    except AmbiguousDesignError:
        st.caption("The script waits for your answer to the question above.")
    except InputError as error:
        text.caption(f"There is no script. {error}")
    else:
        name = f"{download_stem(analysis, '', 'all')}.py"
        with place:
            _download("Download the script", name, lambda: script, "Short Python. It needs ArrayLab installed.")


def _report(analysis: Analysis) -> None:
    is_survival = analysis.prediction.outcome == "survival"
    if has_classifier := analysis.cohort.supports_classifiers and not is_survival:
        controls.setting_controls(PREDICT.name, ["method"])
        prediction_controls.threshold(analysis, analysis.performance.threshold_sentence)
    if contents := jobs.on_request("Prepare the report", analysis.report_job):
        if not has_classifier:
            st.markdown(text.plain(" ".join(block for block in contents.summary if isinstance(block, str))))
        with st.container(horizontal=True):
            write = partial(render_report, contents, visitor().image_format)
            name = f"{download_stem(analysis, 'report', 'all')}.html"
            _download("Download the report", name, write, "It opens in any browser.")
            name = f"{download_stem(analysis, 'tables', 'all')}.xlsx"
            hint = "One Excel workbook with every table of the report. Gene symbols stay text, and never become dates."
            _download("Download all tables", name, lambda: to_workbook(contents.tables), hint)
    if has_classifier or is_survival:
        prediction_controls.model_download(analysis.prediction.final_model())


def _link(path: str) -> None:
    url = urljoin(st.context.url or "/", f"./{path}?{urlencode(address_to_share(), doseq=True)}")
    st.code(url, language=None)
    if visitor().settings.dataset == PRIVATE:
        st.markdown("**Your data is not shared:** the link holds only settings. Send the saved analysis to share both.")
    elif urlsplit(url).hostname in ("localhost", "127.0.0.1"):
        st.caption("This address works on this computer only. `arraylab --share` serves your network.")


def _adopt(analysis: Analysis) -> None:
    visitor().adopt(analysis)
    visitor().news.append(f"Opened {analysis.data.name}, with its settings.")


def _image_format() -> None:
    st.segmented_control(
        "Format of figures",
        ("png", "svg"),
        default=visitor().image_format,
        format_func=str.upper,
        required=True,
        key="image format",
        on_change=lambda: setattr(visitor(), "image_format", st.session_state["image format"]),
        help="PNG suits slides. SVG stays sharp at any size, and can be edited.",
    )
