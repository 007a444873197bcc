"""The sidebar's controls for the classes and the validation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import streamlit as st

from ..engine import (
    FOLDED,
    MOST_FOLDS,
    MOST_REPEATS,
    MOST_SEED,
    SCHEMES,
    Cohort,
    Design,
    InputError,
    validations_on_offer,
)
from . import text
from .controls import bound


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
