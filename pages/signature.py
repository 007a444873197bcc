"""A few genes that call the classes, and the formula that does it."""

from functools import partial

import streamlit as st

from engine.analysis.signature import SignatureSection
from engine.methods.table import SIGNATURE
from engine.prediction.choices import PREDICT

from .serving.state import change, current_analysis
from .ui import controls, panels, text
from .ui import prediction_controls as choose


def show() -> None:
    panels.heading("Signature", SIGNATURE.summary, "validation", SIGNATURE.name, "prediction")
    analysis = current_analysis()
    section, (left, right) = analysis.signature, panels.page_columns()
    with left:
        controls.setting_controls(SIGNATURE.name, ["genes", "distinct"], analysis.study.shape)
        st.caption(
            "Each fold chooses its own genes, so the accuracy is honest for any one size. The highest point of the "
            "curve is partly luck: prefer the size at which it levels off."
        )
        choose.threshold(analysis)
        if not section.is_final:
            st.button(
                "Make it the final model",
                type="primary",
                help="Predict, Other studies and the report then use this signature.",
                on_click=lambda: change(lambda settings: settings.tuned(PREDICT.name, method=SIGNATURE.name)),
            )
        choose.model_download(section.predictor, "")
    with right:
        panels.headline(*section.headline())
        for caution in section.cautions:
            text.warning(caution)
        text.caption(section.description())
        views = {"Genes": _genes, "Formula": _formula, "Scores": _scores, "Samples": _samples}
        panels.tabs(SIGNATURE.name, {title: partial(view, section) for title, view in views.items()})


def _genes(section: SignatureSection) -> None:
    panels.charts(*section.accuracy_charts(section.curve_chart), section.weights_chart())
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


def _formula(section: SignatureSection) -> None:
    st.markdown(text.plain(section.instructions))
    st.code(section.formula, language=None, wrap_lines=True)


def _scores(section: SignatureSection) -> None:
    st.caption("What the formula gives each sample. For one that it was trained on, a right call proves nothing.")
    panels.table(section.sample_table(), "signature-scores", rows=2000, height=280)


def _samples(section: SignatureSection) -> None:
    panels.charts(*section.accuracy_charts(section.confusion_chart), section.heatmap_chart())
