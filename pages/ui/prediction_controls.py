"""The controls of Predict and Other studies: the threshold, alignment, and model files."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import pandas as pd
import streamlit as st

from engine import Predictor, Settings, open_model, save_model
from engine.analysis.downloads import download_name
from engine.analysis.prediction import model_description, privacy_note
from engine.storage.model_file import MODEL_EXTENSION
from engine.types import Progress

from ..serving.state import change, visitor
from . import panels, text, uploads
from .controls import bound

MODEL = "model"
_THRESHOLDS = tuple(step / 20 for step in range(1, 20))


class OpenedModel(NamedTuple):
    name: str
    digest: str
    predictor: Predictor


def with_choices(settings: Settings, **changes: Any) -> Settings:
    return replace(settings, prediction=replace(settings.prediction, **changes))


def bound_choice(name: str, value: Any) -> dict[str, Any]:
    return bound(f"prediction.{name}", value, lambda settings, chosen: with_choices(settings, **{name: chosen}))


def threshold(classes: Sequence[str], consequence: Callable[[], str]) -> None:
    """For two classes, the probability at which one of them is called, above a sentence on what that gives."""
    if len(classes) != 2:
        return
    choices = visitor().settings.prediction
    positive = choices.positive if choices.positive in classes else classes[1]
    with (box := st.expander("Threshold", choices.threshold != 0.5, key="threshold", on_change="rerun")):
        hint = "The class that the threshold is for, such as the disease."
        st.selectbox(
            "Positive class", classes, classes.index(positive), help=hint, **bound_choice("positive", positive)
        )
        st.select_slider(
            "Threshold",
            sorted({*_THRESHOLDS, choices.threshold}),
            choices.threshold,
            "{:.0%}".format,
            help="The positive class is called from this probability. Lower misses fewer, with more false alarms.",
            **bound_choice("threshold", choices.threshold),
        )
        if box.open:
            text.caption(consequence())


def alignment(samples: Sequence[str], classes: Sequence[str]) -> None:
    """The two ways of calling another study's samples: the user's word that they are mixed, or some known classes."""
    choices = visitor().settings.prediction
    known = choices.known(samples, classes)
    st.toggle(
        "Align as a mixed cohort",
        choices.align,
        disabled=bool(known),
        help="For another study's samples, if they hold more than one class. Each call then depends on the others.",
        **bound_choice("align", choices.align),
    )

    def edit(name: str, settings: Settings, chosen: list[str]) -> Settings:
        kept = {sample: own for sample, own in known.items() if own != name} | dict.fromkeys(chosen, name)
        return with_choices(settings, anchors=tuple(f"{sample}={own}" for sample, own in kept.items()))

    anchors = st.expander("Anchors", bool(known), key="anchors", on_change="rerun")
    if anchors.open:
        anchors.caption("A few new samples of known class can align a small cohort, or one of a single class.")
        for place, name in enumerate(classes):
            own = [sample for sample in known if known[sample] == name]
            look: dict[str, Any] = {"help": "New samples that you know to be of this class.", "placeholder": "None"}
            anchors.multiselect(
                text.plain(name), samples, **look, **bound(f"anchors.{place}", own, partial(edit, name))
            )


def ask_to_align(question: str, otherwise: str, **consent: bool) -> None:
    with st.container(border=True):
        st.markdown(f"**{question}**")
        st.markdown(
            "If so, they can be aligned to the training study gene by gene. The values cannot prove that a cohort is "
            f"mixed, so this rests on your word. {otherwise}"
        )
        st.button(
            "Yes, align them",
            type="primary",
            help="Each call then depends on the rest of the cohort.",
            on_click=lambda: change(lambda settings: with_choices(settings, **consent)),
        )


def model_file(opened: OpenedModel | None) -> None:
    """An uploader for a model file, or the way back from one."""
    if opened:
        hint = "Go back to training on the data in use."
        st.button("Close the model file", icon=":material/close:", help=hint, on_click=visitor().drop, args=(MODEL,))

    def read(files: list[BinaryIO], _: Progress) -> OpenedModel:
        digest = hashlib.sha256(files[0].read()).hexdigest()
        files[0].seek(0)
        return OpenedModel(files[0].name, digest, open_model(files[0]))

    def keep(model: OpenedModel) -> None:
        visitor().keep(MODEL, model, f"the model file {model.name}")

    hint = f"An {MODEL_EXTENSION} file from this page or another laboratory. It needs no training data."
    uploads.receive("Model file", "model file", hint, read, keep, several=False)


def model_summary(predictor: Predictor) -> None:
    st.markdown(text.plain(model_description(predictor)))
    text.caption(
        f"{predictor.provenance.settings}. Samples with a typicality under {predictor.strictness:.0%} get no call."
    )
    genes = pd.DataFrame({"Gene": predictor.genes} | ({"Symbol": predictor.symbols} if any(predictor.symbols) else {}))
    panels.table(genes, "genes of the model", height=180)


def model_download(predictor: Predictor) -> None:
    """The button, below what the file holds."""
    st.markdown(text.plain(model_description(predictor)))
    (text.warning if predictor.keeps_samples else text.caption)(privacy_note(predictor))
    st.download_button(
        "Download the model",
        lambda: save_model(predictor),
        download_name(predictor.provenance.study[:40], predictor.provenance.method, "", "") + MODEL_EXTENSION,
        "application/zip",
        icon=":material/download:",
        on_click="ignore",
        help="Open it on this page, in Python or with “arraylab predict”, on any machine.",
    )
