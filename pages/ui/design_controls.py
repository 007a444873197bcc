"""The controls for a study's design: its card, its questions, and the sidebar's menus for classes and validation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from engine import Analysis, Design, InputError, Settings
from engine.analysis.cohort import Cohort
from engine.design.design import FOLDED, LOG_BASES, MOST_FOLDS, MOST_REPEATS, MOST_SEED, SCHEMES
from engine.design.resolving import validations_on_offer
from engine.errors import Question
from engine.methods.common import NORMALISE, SCALE

from ..serving.state import change, visitor
from . import text
from .controls import bound

_HINTS = {
    "subject": "The patient, donor or animal. A subject's samples are never on both sides of a split.",
    "batch": "The run, date or laboratory. Accuracy is then measured within batches, where they cannot inflate it.",
}


def _with(settings: Settings, name: str, value: Any) -> Settings:
    """With a field of the design, or else of the settings, changed. What was chosen for another class goes."""
    if not hasattr(settings.design, name):
        return replace(settings, **{name: value})
    cleared = ("without_classes", "reference", "column", "train", "test") * (name == "label")
    return settings.with_design(**{other: getattr(Design, other) for other in cleared}, **{name: value})


def edits(name: str, value: Any, *cleared: str, key: str = "") -> dict[str, Any]:
    """The arguments that bind a widget to a field of the design. A change sets the fields `cleared` back."""
    blanks = {other: getattr(Design, other) for other in cleared}
    return bound(key or name, value, lambda settings, chosen: _with(settings.with_design(**blanks), name, chosen))


def menu(design: Design, label: str, options: Sequence[str], name: str, *cleared: str, **more: Any) -> None:
    """A menu for a field of the design. Its present value is listed even if it is not on offer."""
    value = getattr(design, name)
    options = [*options] if value in options else [*options, value]
    st.selectbox(label, options, options.index(value), **edits(name, value, *cleared, key=f"{name} {label}"), **more)


def _label_menu(cohort: Cohort, title: str, labels: Sequence[str]) -> None:
    hint = "The annotation whose groups are compared, and that the classifiers learn to predict."
    menu(cohort.settled_design, title, labels, "label", format_func=lambda name: name or "Not chosen", help=hint)


def design_controls(cohort: Cohort) -> None:
    data, design = cohort.data, cohort.design
    if len(data.label_columns) > (design.label in data.label_columns):
        _label_menu(cohort, "Classes", data.label_columns)
    if len(cohort.classes) < 2 or not cohort.settled_design.label:
        return
    offer = validations_on_offer(data, design)
    hint = "How samples are held out. Every method is judged on the same folds."
    look = {"format_func": SCHEMES.__getitem__, "filter_mode": None, "help": hint}
    menu(design, "Validation", offer.schemes, "scheme", "column", "train", "test", **look)
    if design.scheme == "grouped":
        hint = "Samples that share a value, such as a hospital, are never on both sides of a split."
        menu(design, "Groups", offer.groups, "column", help=hint)
    if design.scheme == "cohort":
        _cohort_menus(design, offer.cohorts)
    if design.scheme in FOLDED:
        with suppress(InputError):  # the page reports the error
            _fold_controls(design, min(cohort.most_folds, MOST_FOLDS))


def _cohort_menus(design: Design, cohorts: dict[str, list[str]]) -> None:
    hint = "The annotation that says which cohort each sample belongs to."
    menu(design, "Cohorts", list(cohorts), "column", "train", "test", help=hint)
    mixed = cohorts.get(design.column, [])
    menu(design, "Test on", mixed, "test", "train", help="The cohort that is held out. It needs two classes.")
    if len(mixed) > 2 or design.train:
        others, hint = ["", *(name for name in mixed if name != design.test)], "The cohort to learn from."
        menu(design, "Train on", others, "train", format_func=lambda name: name or "All the others", help=hint)


def _fold_controls(design: Design, most: int) -> None:
    folds, repeats, seed = min(design.folds, most), design.repeats, design.seed
    with st.popover("Folds and repeats", width="stretch"):
        if most > 2:
            st.slider("Folds", 2, most, folds, help="Each is held out in turn.", **edits("folds", folds))
        hint = "Fresh folds each time steady the figures."
        st.slider("Repeats", 1, MOST_REPEATS, repeats, help=hint, **edits("repeats", repeats))
        st.number_input("Seed", 0, MOST_SEED, seed, help="Decides which samples share a fold.", **edits("seed", seed))


def samples_in_use(cohort: Cohort) -> None:
    """Say which samples are analysed, and how the roles bear on every figure."""
    design = cohort.settled_design
    with suppress(InputError):  # the page reports the error
        if (used := len(cohort.rows)) < (total := len(cohort.data.samples)):
            st.caption(
                f"{used:,} of {total:,} samples, {cohort.labels.nunique()} classes",
                help="These are analysed. The others have no class, are alone in theirs, were left out, or belong to "
                "a test set that is kept apart.",
            )
    trains_on_test = design.label and design.split and design.scheme and design.scheme not in ("split", "training")
    notes = {
        f"Samples of one “{design.subject}” stay together.": design.subject,
        f"Accuracy is measured within each “{design.batch}”.": design.batch,
        "This validation also trains on the test set.": trains_on_test,
    }
    if any(notes.values()):
        text.caption(" ".join(note for note, applies in notes.items() if applies))


def ask(question: Question) -> None:
    """A question about the design, with a button for each answer. The likeliest stands out."""

    def answer(choice: str) -> None:
        change(lambda settings: _with(settings, question.field, choice))

    with st.container(border=True, gap="xsmall"):
        st.markdown(f":material/help: **{text.plain(question.text)}** {text.plain(question.reason)}")
        with st.container(horizontal=True, gap="xsmall"):
            for place, (choice, words) in enumerate(question.choices.items()):
                st.button(
                    text.plain(words),
                    f"answer {question.field} {choice} for {visitor().data_name}",
                    "You can change this later, on the Data page.",
                    answer,
                    (choice,),
                    type="secondary" if place else "primary",
                )


def design_card(analysis: Analysis) -> None:
    """What will be compared, above the menus that change it. None of this needs the values to be usable."""
    with st.container(border=True, gap="xsmall"):
        st.markdown(text.plain(analysis.cohort.sentence))
        if warning := analysis.overview.scale_warning():
            text.warning(warning)
        folded = st.expander("Change the design", expanded=bool(warning), icon=":material/tune:", type="compact")
        with folded, st.grid(3, min_column_width=190):
            _class_menus(analysis)
            _value_menus(analysis)
            _role_menus(analysis)


def _class_menus(analysis: Analysis) -> None:
    cohort = analysis.cohort
    if labels := analysis.overview.roles.labels:
        _label_menu(cohort, "Class", labels)
    if len(cohort.classes) > 1 and cohort.settled_design.label:
        hint = "The class that the others are compared with: the control for fold changes, and the negative class."
        menu(cohort.design, "Reference", sorted(cohort.classes), "reference", help=hint)


def _value_menus(analysis: Analysis) -> None:
    cohort = analysis.cohort
    for setting in (SCALE,) if cohort.scale == "counts" else (SCALE, NORMALISE):
        value = getattr(analysis.settings, setting.name)
        look: dict[str, Any] = {"format_func": setting.text, "filter_mode": None, "help": setting.help}
        st.selectbox(setting.label, setting.options, setting.options.index(value), **look, **edits(setting.name, value))
    if cohort.scale == "log" and cohort.stated_scale != "ct":
        base: Any = next((name for name, own in LOG_BASES.items() if own == cohort.log_base), "unknown")
        hint = "Fold changes are stated only where the base is known."
        menu(replace(cohort.design, log_base=base), "Base of the logs", [*LOG_BASES], "log_base", help=hint)


def _role_menus(analysis: Analysis) -> None:
    choices, design = analysis.overview.roles, analysis.cohort.design
    for role in _HINTS:
        _grouping_menus(analysis, role)
    if choices.covariates:
        chosen, hint = list(design.covariates or ()), "Traits or a second factor, which the Genes page adjusts for."
        st.multiselect(
            "Covariates", choices.covariates, chosen, placeholder="None", help=hint, **edits("covariates", chosen)
        )
    if choices.splits:
        hint = "The annotation that marks a test set, which is then held out on every page."
        menu(design, "Test set", ["", *choices.splits], "split", "scheme", format_func=_or_none, help=hint)


def _or_none(name: str) -> str:
    return name or "None"


def _grouping_menus(analysis: Analysis, role: str) -> None:
    """One menu for the annotation in a role, and one for the part of it that names the group."""
    choices, design = analysis.overview.roles, analysis.cohort.design
    source = choices.source(getattr(design, role))
    sources = list(dict.fromkeys(["", *choices.sources, source]))
    readings = choices.readings(source) if source else {}
    if len(sources) < 2:
        return

    def choose(settings: Any, chosen: str) -> Any:
        return settings.with_design(**{role: next(iter(choices.readings(chosen)), chosen) if chosen else ""})

    binding = bound(f"{role} source", source, choose)
    st.selectbox(role.capitalize(), sources, sources.index(source), _or_none, help=_HINTS[role], **binding)
    if list(readings) not in ([], [source]):
        hint = f"The part of each name that says which {role} the sample belongs to."
        look: dict[str, Any] = {"format_func": lambda name: readings.get(name, name), "help": hint}
        menu(design, f"{role.capitalize()}'s part of the name", list(readings), role, **look)
