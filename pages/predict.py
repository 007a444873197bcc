"""Calls for new samples, by a model trained on the data in use or by one from a file."""

from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import InputError, OtherStudyError
from engine.analysis.prediction import PERCENT, TYPICALITY, Calls, call_samples
from engine.figures.base import Palette
from engine.prediction.choices import PREDICT

from .serving.state import current_analysis, visitor
from .ui import controls, panels, text, uploads
from .ui import prediction_controls as choose


def show() -> None:
    panels.heading("Predict", PREDICT.summary)
    left, right = panels.page_columns()
    opened = visitor().kept(choose.MODEL)
    with left:
        uploads.new_samples()
        settings, source = st.container(), st.container()
        choose.model_file(opened)
        st.caption("ArrayLab is for research, not for diagnosis.")
    with right:
        try:
            uploads.new_samples_understood()
            if opened:
                _with_opened_model(opened, settings)
            else:
                _with_own_model(settings, source)
        except InputError as error:
            text.warning(str(error))


def _with_own_model(settings: DeltaGenerator, source: DeltaGenerator) -> None:
    analysis = current_analysis()
    section = analysis.prediction
    task = section.assignment
    classes = sorted(task.training.labels.unique())
    with settings:
        controls.setting_controls(PREDICT.name, ["method", "strictness"])
        choose.threshold(classes, lambda: analysis.performance.threshold_sentence())
    if not task.is_demonstration or analysis.settings.prediction.aligns:
        with source:
            choose.alignment(list(task.new.samples.index), classes)
    _show_calls(section.calls, analysis.palette, lambda: choose.model_download(section.offered_predictor()))


def _with_opened_model(model: choose.OpenedModel, place: DeltaGenerator) -> None:
    me, predictor = visitor(), model.predictor
    if (new := me.new_samples) is None:
        text.info(f"{model.name} is open. Upload new samples to call them.")
        choose.model_summary(predictor)
        return
    with place:
        choose.alignment(list(new.samples.index), [str(own) for own in predictor.classes])
    choices = me.settings.prediction
    key = ("calls", model.digest, new.digest, choices)
    _show_calls(
        lambda: me.own_cache.compute(key, lambda: call_samples(predictor, new, choices)),
        None,
        lambda: choose.model_summary(predictor),
    )


def _show_calls(make: Callable[[], Calls], palette: Palette | None, show_model: Callable[[], None]) -> None:
    try:
        calls = make()
    except InputError as error:
        _show_refusal(error)
        panels.tabs("refused", {"The model": show_model})
        return
    panels.headline(calls.figures, calls.verdict)
    if calls.notes:
        text.info(" ".join(calls.notes))

    def show_chart() -> None:
        panels.chart(calls.chart(palette))
        text.caption(TYPICALITY)

    def show_table() -> None:
        panels.table(calls.table, "predictions", percent=PERCENT, rows=2000, height=280)

    panels.tabs(PREDICT.name, {"Chart": show_chart, "Table": show_table, "The model": show_model})


def _show_refusal(error: InputError) -> None:
    if not isinstance(error, OtherStudyError):
        text.warning(f"No calls were made. {error}")
        return
    text.warning(f"No calls were made. {error.reason}")
    choose.ask_to_align(
        "Do these samples come from another study, and hold more than one class?",
        "If they are few, or may all be of one class, name some of known class under “Anchors” instead.",
        align=True,
    )
