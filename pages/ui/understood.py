"""What was understood of an upload, with a control to correct each decision, and the questions that files raise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from ..engine import Correction
from . import intake, text
from .files import Upload
from .state import visitor


def show(key: str) -> None:
    """Open until the visitor says that the reading is right, and a line that opens it again after that."""
    me = visitor()
    upload: Upload | None = me.kept(key)
    if not upload or not upload.recipe.files:
        return
    title = text.plain(f"How “{upload.data.name}” was read")
    with st.expander(title, expanded=not upload.is_confirmed):
        corrections = upload.reading.corrections
        if doubts := [correction for correction in corrections if correction.doubtful and not upload.is_confirmed]:
            text.warning("The file leaves room for doubt, so please check this before you trust any result.")
            _controls(key, doubts)
        lines = upload.reading.summary(upload.data, me.settings.design.label if key == me.data_name else None)
        st.markdown("  \n".join(f"**{heading}:** {text.plain(line)}" for heading, line in lines.items()))
        _controls(key, [correction for correction in corrections if correction not in doubts])
        _buttons(key, upload)


def _buttons(key: str, upload: Upload) -> None:
    with st.container(horizontal=True):
        if not upload.is_confirmed:
            hint = "Folds this away. It can be opened and corrected at any time."
            st.button("This is right", f"right {key}", hint, _confirm, (key,), type="primary", icon=":material/check:")
        if upload.recipe.labels:
            label = text.plain(f"Remove the labels of “{upload.recipe.labels[-1][0].name}”")
            hint = "Go back to the labels that the data had before."
            st.button(label, f"unlabel {key}", hint, _remove_last_labels, (key,), icon=":material/undo:")


def _confirm(key: str) -> None:
    if upload := visitor().kept(key):
        upload.is_confirmed = True


def _remove_last_labels(key: str) -> None:
    if upload := visitor().kept(key):
        intake.read_again(replace(upload.recipe, labels=upload.recipe.labels[:-1]), key)


def _controls(key: str, corrections: Sequence[Correction]) -> None:
    if corrections:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for correction in corrections:
                _control(key, correction)


def _control(key: str, correction: Correction) -> None:
    chosen, choices = correction.chosen, correction.choices
    widget = f"{correction.option} {key} {chosen}"  # so that a value sent late for an earlier reading is not heard

    def correct() -> None:
        value = st.session_state[widget]
        if upload := visitor().kept(key):
            intake.read_again(upload.recipe.corrected(correction.option, tuple(value) if several else value), key)

    several = isinstance(chosen, tuple)
    default: Any
    if several:
        st.session_state[widget] = default = [choice for choice in chosen if choice in choices]
    else:
        st.session_state[widget] = chosen if chosen in choices else None
        default = list(choices).index(chosen) if chosen in choices else None
    menu: Any = st.multiselect if several else st.selectbox
    menu(
        correction.question,
        list(choices),
        default,
        format_func=choices.__getitem__,
        key=widget,
        on_change=correct,
        help="The files are read again with your answer.",
        placeholder="None",
        width=280,
    )


def questions(*, is_data_page: bool) -> None:
    """Ask about files that cannot be read without an answer, and recall any doubt about the data in use."""
    me = visitor()
    if (upload := me.upload) and upload.reading.doubts and not upload.is_confirmed and not is_data_page:
        doubts = " ".join(correction.question for correction in upload.reading.corrections if correction.doubtful)
        text.warning(f"“{upload.data.name}” may have been misread. Please answer on the Data page: {doubts}")
    if question := me.kept(intake.QUESTION):
        choices = question.doubt.choices
        with st.container(border=True):
            text.warning(question.doubt.reason)
            st.session_state["answer"] = None
            st.radio(
                question.doubt.question,
                list(choices),
                None,
                lambda choice: text.plain(choices[choice]),
                key="answer",
                on_change=_answer,
                help="The files are read as soon as you answer. Until then, the data in use stays.",
            )
            st.button("Discard these files", help="Nothing else changes.", on_click=me.drop, args=(intake.QUESTION,))


def _answer() -> None:
    me, answer = visitor(), st.session_state["answer"]
    if question := me.kept(intake.QUESTION):
        intake.read_again(question.recipe.corrected(question.doubt.option, answer), question.target)
        me.drop(intake.QUESTION)
