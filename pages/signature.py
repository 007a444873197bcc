"""A few genes that call the classes, and the rule that does it."""

from functools import partial

import streamlit as st

from engine import Analysis
from engine.analysis.settings import DECLARED
from engine.storage.model_file import MODEL_EXTENSION

from .ui import controls, method_page, panels, text


def show() -> None:
    panels.heading("Signature", DECLARED["signature"].summary, "signature")
    method_page.show("signature", draw)


def draw(analysis: Analysis) -> None:
    section, (left, right) = analysis.signature, panels.page_columns()
    with left:
        controls.setting_controls("signature", ["genes"], analysis.study.shape)
        st.caption(
            "Each fold chooses its own genes, so the accuracy is honest for any one size. The highest point of the "
            "curve is partly luck: prefer the size at which it levels off."
        )
        model_download(analysis)
    with right:
        result = section.evaluation
        title = f"A signature of {len(section.rule.genes)} genes"
        panels.headline(analysis.comparison.figures(result), analysis.comparison.sentence(title, result))
        for caution in section.cautions:
            text.warning(caution)
        views = {"Genes": genes, "Formula": formula, "Samples": samples}
        panels.tabs("signature", {title: partial(view, analysis) for title, view in views.items()})


def model_download(analysis: Analysis) -> None:
    if analysis.study.shape.smallest_class == 1:  # only then can the mean of a class be one of its samples
        text.caption(analysis.prediction.privacy("signature"))
    st.download_button(
        "Download the model",
        lambda: analysis.prediction.model_file("signature"),
        f"{panels.download_stem('signature')}{MODEL_EXTENSION}",
        icon=":material/download:",
        on_click="ignore",
        help="A small file that calls new samples from these genes alone, on the Predict page or in Python.",
    )


def genes(analysis: Analysis) -> None:
    section = analysis.signature
    panels.charts(section.curve_chart(), section.weights_chart())
    table = section.table
    blank = [name for name in ("Symbol", "Description") if not table[name].any()]
    shown = [name for name in table if name not in blank and not name.startswith("Weight for ")]  # the chart has those
    panels.static_table(table[shown].reset_index(), percent=("Folds that chose it",))
    panels.download("Download as CSV", "signature-genes", lambda: table)
    st.caption(
        "These genes were chosen from all the training samples. One that few folds chose has stand-ins that do about "
        "as well. A weight can go against a gene's direction, where it offsets noise in another gene."
    )
    panels.download("Download the curve", "accuracy-by-size", lambda: section.curve)


def formula(analysis: Analysis) -> None:
    section = analysis.signature
    st.markdown(text.plain(section.instructions))
    st.code(section.formula, language=None, wrap_lines=True)


def samples(analysis: Analysis) -> None:
    panels.charts(analysis.signature.confusion_chart(), analysis.signature.heatmap_chart())
