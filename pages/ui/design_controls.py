"""The sidebar's controls for the classes and the validation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from engine import Analysis, Design, InputError
from engine.analysis.cohort import Cohort
from engine.design.design import FOLDED, MOST_FOLDS, MOST_REPEATS, MOST_SEED, SCHEMES
from engine.design.resolving import validations_on_offer
from engine.methods.common import CORRECT_BATCHES

from . import controls, panels, text
from .controls import bound

_HINTS = {
    "subject": "The patient, donor or animal. A subject's samples are never on both sides of a split.",
    "batch": "The run, date or laboratory. Accuracy is then measured within batches, where they cannot inflate it.",
}


def edits(name: str, value: Any, *cleared: str) -> dict[str, Any]:
    """The arguments that bind a widget to a field of the design. A change sets the fields `cleared` back."""
    blanks = {other: getattr(Design, other) for other in cleared}

    def edit(settings: Any, chosen: Any) -> Any:
        return settings.with_design(**blanks, **{name: tuple(chosen) if isinstance(chosen, list) else chosen})

    return bound(name, value, edit)


def menu(design: Design, label: str, options: Sequence[str], name: str, *cleared: str, **more: Any) -> None:
    """A menu for a field of the design. Its present value is listed even if it is not on offer."""
    value = getattr(design, name)
    options = [*options] if value in options else [*options, value]
    st.selectbox(label, options, options.index(value), **edits(name, value, *cleared), **more)


def design_controls(cohort: Cohort) -> None:
    data, design = cohort.data, cohort.design
    if len(data.label_columns) > bool(design.label):
        hint = "The sample annotation that the methods learn to predict."
        cleared = "without_classes", "column", "train", "test"
        menu(
            design, "Classes", data.label_columns, "label", *cleared, format_func=lambda name: name or "None", help=hint
        )
    if not design.label:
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
    design = cohort.design
    with suppress(InputError):  # the page reports the error
        if (used := len(cohort.rows)) < (total := len(cohort.data.samples)):
            st.caption(
                f"{used:,} of {total:,} samples, {cohort.labels.nunique()} classes",
                help="These are analysed. The others have no class, are alone in theirs, were left out, or belong to "
                "a test set that is kept apart.",
            )
    trains_on_test = design.label and design.split and design.scheme not in ("split", "training")
    notes = {
        f"Samples of one “{design.subject}” stay together.": design.subject,
        f"Accuracy is measured within each “{design.batch}”.": design.batch,
        "This validation also trains on the test set.": trains_on_test,
    }
    if any(notes.values()):
        text.caption(" ".join(note for note, applies in notes.items() if applies))


def roles(analysis: Analysis) -> None:
    choices, design = analysis.overview.roles, analysis.cohort.design
    subject, batch, others = panels.chart_columns(1, 1, 1)
    for role, column in zip(_HINTS, (subject, batch), strict=True):
        with column:
            _grouping_menus(analysis, role)
    with others:
        chosen, hint = list(design.covariates or ()), "Traits such as age and sex, which the Genes page adjusts for."
        bound = edits("covariates", chosen)
        st.multiselect("Covariates", choices.covariates, chosen, placeholder="None", help=hint, **bound)
        if choices.splits:
            hint = "The annotation that marks a test set, which is then held out on every page."
            menu(design, "Test set", ["", *choices.splits], "split", "scheme", format_func=_or_none, help=hint)
    panels.table(choices.table(), "roles")


def _or_none(name: str) -> str:
    return name or "None"


def _grouping_menus(analysis: Analysis, role: str) -> None:
    """One menu for the annotation in a role, and one for the part of it that names the group."""
    choices, design = analysis.overview.roles, analysis.cohort.design
    source = choices.source(getattr(design, role))
    sources = list(dict.fromkeys(["", *choices.sources, source]))
    readings = choices.readings(source) if source else {}

    def choose(settings: Any, chosen: str) -> Any:
        return settings.with_design(**{role: next(iter(choices.readings(chosen)), chosen) if chosen else ""})

    bound = controls.bound(f"{role} source", source, choose)
    st.selectbox(role.capitalize(), sources, sources.index(source), _or_none, help=_HINTS[role], **bound)
    if list(readings) not in ([], [source]):
        hint = f"The part of each name that says which {role} the sample belongs to."
        look: dict[str, Any] = {"format_func": lambda name: readings.get(name, name), "help": hint}
        menu(design, f"{role.capitalize()}'s part of the name", list(readings), role, **look)


def batches(analysis: Analysis) -> None:
    section, design = analysis.overview, analysis.cohort.design
    if section.annotations.empty:
        text.info("The samples have no annotations to colour them by. Add a sample sheet under Add labels.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        by = controls.pick(
            "Colour by", list(section.annotations), key="colour", help="Any annotation of the samples.", width=260
        )
        if design.batch:
            is_on = analysis.settings.correct_batches
            bound = controls.bound("correct_batches", is_on, lambda settings, on: replace(settings, correct_batches=on))
            st.toggle(CORRECT_BATCHES.label, is_on, help=CORRECT_BATCHES.help, **bound)
    if not (design.batch and design.label):
        panels.charts(section.components_chart(by), section.explained_chart())
        text.caption("If a circumstance such as a date explains a leading component, make it the batch under Design.")
        return
    panels.charts(*section.correction_charts(by))
    text.caption(
        "The correction is estimated within classes, so batches that hold different classes stay apart. Here it is "
        "learned from all the training samples; for every accuracy, from each training fold alone."
    )
    panels.chart(section.explained_chart())
