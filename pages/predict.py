"""Calls for new samples, by the final model or by one from a file."""

from functools import partial
from typing import Any, BinaryIO

import streamlit as st

from engine import AmbiguousDesignError, Analysis, InputError, OtherStudyError, Predictor, Settings, open_model
from engine.analysis.prediction import (
    OPENED_MODEL,
    TYPICALITY,
    Calls,
    PredictionSection,
    describe,
    privacy_note,
    shares,
)
from engine.prediction.choices import PREDICT
from engine.prediction.guards import OneClassError, plain_reason
from engine.storage.model_file import MODEL_EXTENSION
from engine.types import Progress

from .serving import jobs
from .serving.state import change, current_analysis, visitor
from .ui import panels, text, uploads
from .ui import prediction_controls as choose

_LABELS = "True classes"


def show() -> None:
    panels.heading("Predict", PREDICT.summary, "model", "new samples")
    left, right = panels.page_columns()
    with left:
        uploads.new_samples()
        settings = st.container()
        _model_file()
        st.caption("ArrayLab is for research, not for diagnosis.")
    with right, uploads.explained():
        uploads.how_new_samples_were_read()
        me = visitor()
        if me.opened_model and not me.new_samples:
            text.info(f"{describe(me.opened_model, OPENED_MODEL)} Upload new samples to call them.")
            choose.model_contents(me.opened_model)
            return
        analysis = _with_model_file() if me.opened_model else current_analysis()
        with settings:
            _controls(analysis)
        _results(analysis.prediction)


def _with_model_file() -> Analysis:
    """A model file needs no training data, so the new samples stand in for it."""
    me = visitor()
    new, settings = me.new_samples, Settings(prediction=me.settings.prediction)
    assert new is not None
    return Analysis(new, settings, new, opened_model=me.opened_model, cache=me.cache, watcher=jobs.watched)


def _model_file() -> None:
    """An uploader for a model file, and the way back from one."""
    me = visitor()
    if me.opened_model:
        hint = "Go back to the final model of the data in use."
        st.button("Close the model file", icon=":material/close:", help=hint, on_click=me.use_model, args=(None,))

    def read(files: list[BinaryIO], _: Progress) -> tuple[Any, str]:
        return open_model(files[0]), files[0].name

    hint = f"An {MODEL_EXTENSION} file from this page or another laboratory. It needs no training data."
    uploads.receive("Model file", "model file", hint, read, lambda opened: visitor().use_model(*opened), several=False)


def _controls(analysis: Analysis) -> None:
    section, choices = analysis.prediction, analysis.settings.prediction
    if not analysis.opened_model:
        choose.final_model(analysis, "strictness")
    if section.can_refit:
        hint = "Train a second model on only the genes that the new samples have. It has a fingerprint of its own."
        st.toggle("Refit on shared genes", choices.refit, help=hint, **choose.bound_choice("refit", choices.refit))
    if section.new_samples.are_training or not section.can_align:
        return
    hint = "For another study's samples, if they hold more than one class. Each call then depends on the others."
    binding = choose.bound_choice("align", choices.align)
    st.toggle("Align as a mixed cohort", choices.align, disabled=bool(section.anchors), help=hint, **binding)
    if section.anchors:  # until there is one, they are offered beside the refusal
        with st.expander("Anchors", True):
            _anchors(section)


def _anchors(section: PredictionSection) -> None:
    st.caption("A few new samples of known class can anchor the alignment of a small cohort, or one of a single class.")
    choose.anchors(list(section.new_samples.data.samples.index), section.classes)


def _results(section: PredictionSection) -> None:
    description, views = section.description(), {"The model": partial(_model, section)}
    try:
        calls = section.calls()
    except AmbiguousDesignError:
        raise
    except InputError as error:
        text.warning(f"No calls were made. {plain_reason(error)}")
        _ways_forward(section, error)
        text.caption(description)
        panels.tabs("refused", views | {_LABELS: partial(_labels, section)} if section.labels() else views)
        return
    panels.headline(calls.numbers, calls.verdict)
    for caution in calls.cautions:
        text.warning(caution)
    if section.new_samples.is_test_set_on_offer:
        hint = "Train on the training set alone. The final model changes on every page."
        st.button(
            "Hold the test set out", help=hint, on_click=lambda: change(lambda now: now.with_design(scheme="split"))
        )
    if (match := section.labels()) and match.question:
        _labels(section)
    elif match:
        views[_LABELS] = partial(_labels, section)
    text.caption(" ".join((description, *calls.notes)))
    charts = {"Chart": partial(_chart, calls)} if calls.charts else {}
    panels.tabs(PREDICT.name, charts | {"Table": partial(_table, calls)} | views)


def _ways_forward(section: PredictionSection, error: InputError) -> None:
    can_train = not section.analysis.opened_model and section.outcome == "classes"
    if isinstance(error, OtherStudyError):
        question, is_one_class = "Do these samples contain more than one class?", isinstance(error, OneClassError)
        choose.ask_to_align(
            question, "align", partial(_anchors, section), can_train=can_train, is_one_class=is_one_class
        )
        return
    with st.container(horizontal=True):
        if section.can_refit and not section.is_refit:
            hint = "Train a second model on only the genes that the new samples have."
            st.button("Refit on the genes that they have", help=hint, on_click=choose.choose, kwargs={"refit": True})
        if can_train and section.can_align and section.choices.align:
            choose.gene_pairs_button()
    if section.classes and section.can_align and section.choices.align and not section.anchors:
        _anchors(section)


def _chart(calls: Calls) -> None:
    panels.charts(*calls.charts)
    if "typicality" in calls.rows:
        text.caption(TYPICALITY)


def _table(calls: Calls) -> None:
    panels.table(calls.table, "predictions", percent=shares(calls.table), rows=2000, height=280)


def _labels(section: PredictionSection) -> None:
    if match := section.labels():
        with st.container(horizontal=True):
            choose.labels(
                "labels", match, lambda now, name: now.with_choices("prediction", new_column=name), "new_classes"
            )


def _model(section: PredictionSection) -> None:
    model = section.calling_model()
    if not section.analysis.opened_model:
        choose.model_download(model, "")
        if not (isinstance(model, Predictor) and model.keeps_samples):
            text.caption(privacy_note(model))
    elif isinstance(model, Predictor):
        source = model.provenance
        text.caption(
            f"Its balanced accuracy on held-out training samples was {source.accuracy:.0%}. {source.settings}. Samples "
            f"with a typicality under {model.strictness:.0%} get no call."
        )
    choose.model_contents(model)
