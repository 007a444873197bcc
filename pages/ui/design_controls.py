"""The sidebar's controls for the classes and the validation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import streamlit as st

from engine.analysis.cohort import Cohort
from engine.analysis.design import (
    MOST_FOLDS,
    MOST_REPEATS,
    MOST_SEED,
    SCHEMES,
    grouping_columns,
    possible_schemes,
)
from engine.data.annotations import levels

from ..engine import InputError
from .controls import bound


def design_controls(cohort: Cohort) -> None:
    data, design = cohort.data, cohort.design

    def edits(name: str, value: Any, *cleared: str) -> dict[str, Any]:
        blanks = {other: type(getattr(design, other))() for other in cleared}
        return bound(name, value, lambda settings, chosen: settings.with_design(**blanks, **{name: chosen}))

    def menu(label: str, options: Sequence[str], name: str, *cleared: str, **more: Any) -> None:
        value = getattr(design, name)
        st.selectbox(label, options, options.index(value), **edits(name, value, *cleared), **more)

    if len(data.label_columns) > 1:
        hint = "The sample annotation that the methods learn to predict."
        menu("Classes", data.label_columns, "label", "without_classes", "column", "train", "test", help=hint)
    hint = "How samples are held out. Every method is judged on the same folds."
    schemes = possible_schemes(data, design.label)
    menu("Validation", schemes, "scheme", format_func=SCHEMES.__getitem__, filter_mode=None, help=hint)
    if design.column:
        hint = "Samples that share a value, such as a patient or a batch, are never on both sides of a split."
        label = "Groups" if design.scheme == "grouped" else "Cohorts"
        menu(label, grouping_columns(data, design.label), "column", "train", "test", help=hint)
    if design.scheme == "cohort":
        cohorts = levels(data.samples[design.column])
        menu("Test on", cohorts, "test", "train", help="The cohort that is held out.")
        if len(cohorts) > 2:
            others, hint = ["", *(name for name in cohorts if name != design.test)], "The cohort to learn from."
            menu("Train on", others, "train", format_func=lambda name: name or "All the others", help=hint)
    if design.scheme in ("kfold", "grouped"):
        with suppress(InputError), st.popover("Folds and repeats", width="stretch"):  # the page reports the error
            most = min(cohort.most_folds, MOST_FOLDS)
            folds, repeats, seed = min(design.folds, most), design.repeats, design.seed
            if most > 2:
                st.slider("Folds", 2, most, folds, help="Each is held out in turn.", **edits("folds", folds))
            hint = "Fresh folds each time steady the figures."
            st.slider("Repeats", 1, MOST_REPEATS, repeats, help=hint, **edits("repeats", repeats))
            st.number_input(
                "Seed", 0, MOST_SEED, seed, help="Decides which samples share a fold.", **edits("seed", seed)
            )


def samples_in_use(cohort: Cohort) -> None:
    with suppress(InputError):  # the page reports the error
        if (used := len(cohort.rows)) < (total := len(cohort.data.samples)):
            st.caption(
                f"{used:,} of {total:,} samples, {cohort.labels.nunique()} classes",
                help="These are analysed. The others have no class, are alone in theirs, or were left out.",
            )
