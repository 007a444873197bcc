"""The controls that Signature, Predict and Other studies share: the final model, true labels, and alignment."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from engine import Analysis, Settings
from engine.analysis.downloads import download_name
from engine.analysis.prediction import FINAL_MODEL, contents_table, describe, fingerprint, privacy_note, shares
from engine.methods.table import GENE_PAIRS
from engine.prediction.calling import Predictor
from engine.prediction.choices import NO_LABELS, OTHER_CLASS, PREDICT
from engine.prediction.matching import LabelMatch
from engine.storage.model_file import MODEL_EXTENSION, SavedModel, save_model

from ..serving.state import change, visitor
from . import controls, panels, text
from .controls import bound

_THRESHOLDS = tuple(step / 20 for step in range(1, 20))
_GENE_PAIRS = "Gene pairs call each sample alone, by the order of its own genes, so the mix of classes does not matter."
_ANSWERS = {"": "Leave out", OTHER_CLASS: "Another class"}


def choose(**choices: Any) -> None:
    change(lambda settings: settings.with_choices("prediction", **choices))


def bound_choice(name: str, value: Any) -> dict[str, Any]:
    return bound(
        f"prediction.{name}", value, lambda settings, chosen: settings.with_choices("prediction", **{name: chosen})
    )


def final_model(analysis: Analysis, *more: str) -> None:
    """What the final model predicts and, for classes, its method, the `more` settings, and its threshold."""
    section = analysis.prediction
    if len(section.outcomes) > 1:
        look: dict[str, Any] = {"required": True, "width": "stretch", "help": "What the final model predicts."}
        binding = bound_choice("outcome", section.outcome)
        st.segmented_control(
            "Predict", section.outcomes, default=section.outcome, format_func=str.capitalize, **look, **binding
        )
    if section.outcome == "classes":
        controls.setting_controls(PREDICT.name, ["method", *more])
        threshold(analysis, lambda: analysis.performance.threshold_sentence())


def threshold(analysis: Analysis, consequence: Callable[[], str] | None = None) -> None:
    """For two classes, the probability at which one of them is called, above a sentence on what that gives."""
    if not (positive := analysis.prediction.positive):
        return
    level, classes = analysis.settings.prediction.threshold, sorted(analysis.cohort.classes)
    with (box := st.expander("Threshold", level != 0.5, key="threshold", on_change="rerun")):
        hint = "The class that the threshold is for, such as the disease."
        st.selectbox(
            "Positive class", classes, classes.index(positive), help=hint, **bound_choice("positive", positive)
        )
        hint = "The positive class is called from this probability. Lower misses fewer, with more false alarms."
        options = sorted({*_THRESHOLDS, level})
        st.select_slider("Threshold", options, level, "{:.0%}".format, help=hint, **bound_choice("threshold", level))
        if box.open and consequence:
            text.caption(consequence())


def labels(
    key: str, match: LabelMatch, set_column: Callable[[Settings, str], Settings], field: str, prefix: str = ""
) -> None:
    """The annotation that holds the true classes, and the class that each of its labels stands for.

    The answers go in the prediction choice `field`, each after the `prefix`.
    """

    def answer(label: str, settings: Settings, name: str) -> Settings:
        earlier = {f"{prefix}{label}={own}" for own in (*match.classes, *_ANSWERS)}
        kept = (entry for entry in getattr(settings.prediction, field) if entry not in earlier)
        return settings.with_choices("prediction", **{field: (*kept, f"{prefix}{label}={name}")})

    columns, column = [*match.columns, NO_LABELS], None if match.rivals else match.column or NO_LABELS
    hint = "The annotation that holds the true classes. It is used only to score the calls."
    _menu("True classes are in", columns, column, {NO_LABELS: "None"}, hint, bound(key, column, set_column))
    for place, (label, name) in enumerate(match.matches.items()):
        binding = bound(f"{key}.{match.column}.{place}", name, partial(answer, label))
        _menu(
            text.plain(label),
            [*match.classes, OTHER_CLASS, ""],
            name,
            _ANSWERS,
            "The class that this label stands for.",
            binding,
        )


def _menu(label: str, options: list[str], value: str | None, words: dict[str, str], hint: str, binding: Any) -> None:
    place = None if value is None else options.index(value)
    look: dict[str, Any] = {"width": 180, "placeholder": "Choose", "help": hint}
    st.selectbox(label, options, place, lambda option: words.get(option, option), **look, **binding)


def anchors(samples: Sequence[str], classes: Sequence[str]) -> None:
    """For each class, the new samples that are known to be of it."""
    known = visitor().settings.prediction.known(samples, classes)

    def edit(name: str, settings: Settings, chosen: list[str]) -> Settings:
        kept = {sample: own for sample, own in known.items() if own != name} | dict.fromkeys(chosen, name)
        return settings.with_choices("prediction", anchors=tuple(f"{sample}={own}" for sample, own in kept.items()))

    for place, name in enumerate(classes):
        own = [sample for sample in known if known[sample] == name]
        look: dict[str, Any] = {"help": "New samples that you know to be of this class.", "placeholder": "None"}
        binding = bound(f"anchors.{place}", own, partial(edit, name))
        st.multiselect(text.plain(f"Known to be {name}"), samples, own, **look, **binding)


def ask_to_align(
    question: str, consent: str, otherwise: Callable[[], None], *, can_train: bool = True, is_one_class: bool = False
) -> None:
    """Yes sets the choice named `consent`, No shows `otherwise`, and Not sure turns to gene pairs."""
    key = f"mixed {visitor().new_key} {visitor().studies} {consent}"
    answer = "No" if is_one_class else st.session_state.get(key, "")
    with st.container(border=True):
        if not is_one_class:
            st.markdown(f"**{question}** The values cannot show that, and aligning a single class gives wrong calls.")
            with st.container(horizontal=True):
                hint = "They are put on the training study's scale. Each call then depends on the rest of the cohort."
                st.button("Yes, align them", type="primary", help=hint, on_click=choose, kwargs={consent: True})
                for label, hint in (("No", "They are few, or of one class."), ("Not sure", "Do without alignment.")):
                    st.button(label, help=hint, on_click=st.session_state.update, args=({key: label},))
                if can_train and not answer:
                    gene_pairs_button()
        if answer == "No" or (answer and not can_train):
            otherwise()
        if answer:
            st.markdown(_GENE_PAIRS + " Ask the maker of this model file for such a model." * (not can_train))
        if answer and can_train:
            gene_pairs_button()


def gene_pairs_button() -> None:
    st.button(
        "Use gene pairs",
        icon=":material/swap_vert:",
        help=f"{_GENE_PAIRS} They become the final model.",
        on_click=lambda: change(lambda settings: settings.tuned(PREDICT.name, method=GENE_PAIRS.name)),
    )


def model_contents(model: SavedModel) -> None:
    table = contents_table(model)
    panels.table(table, "rules" if "Rule" in table else "genes of the model", percent=shares(table), height=220)


def model_download(model: SavedModel, role: str = FINAL_MODEL, label: str = "Download the model") -> None:
    """The button, below what the file holds. With no `role`, the page has named the model already."""
    if role:
        st.markdown(text.plain(describe(model, role)))
    if isinstance(model, Predictor) and model.keeps_samples:
        text.warning(privacy_note(model))
    elif role:
        text.caption(privacy_note(model))
    words = (model.provenance.study[:40], model.provenance.title) if isinstance(model, Predictor) else ("risk model",)
    st.download_button(
        label,
        lambda: save_model(model),
        download_name(*words, fingerprint(model)) + MODEL_EXTENSION,
        "application/zip",
        icon=":material/download:",
        on_click="ignore",
        help="Open it on Predict, in Python or with “arraylab predict”, on any machine.",
    )
