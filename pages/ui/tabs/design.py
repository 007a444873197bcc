"""The roles of the annotations, and the batches."""

from dataclasses import replace
from typing import Any

import streamlit as st

from ...engine import CORRECT_BATCHES, Analysis
from .. import controls, panels, text
from ..design_controls import edits, menu

_HINTS = {
    "subject": "The patient, donor or animal. A subject's samples are never on both sides of a split.",
    "batch": "The run, date or laboratory. Accuracy is then measured within batches, where they cannot inflate it.",
}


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
