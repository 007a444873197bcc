"""The checks, annotations and reading of the data in use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analysis.overview import Overview, overview
from engine.analysis.settings import Settings
from engine.data.annotations import levels
from engine.data.checks import Finding, check_data
from engine.data.datasets import DATASETS
from engine.data.expression import ExpressionData
from engine.figures.samples import Samples, distributions, principal_scatter
from engine.methods.common import SCALE

from ...engine import Analysis, Figure
from .. import controls, panels, text, uploads
from ..state import PRIVATE, visitor


def first_look(analysis: Analysis) -> tuple[Overview, tuple[Finding, ...]]:
    data, label, scale = analysis.data, analysis.cohort.design.label, analysis.settings.scale
    with st.spinner("Looking the data over"):
        picture = analysis.remember(("overview", scale), lambda _: overview(data, scale))
        return picture, analysis.remember(["checks"], lambda _: check_data(data, label or None))


def overview_charts(analysis: Analysis, picture: Overview) -> tuple[Figure, Figure]:
    classes = analysis.data.samples.reindex(columns=[analysis.cohort.design.label]).iloc[:, 0]
    everyone = Samples(
        classes.index.to_numpy(str), classes.astype("str").fillna("No label").to_numpy(str), analysis.palette
    )
    return (
        principal_scatter("Principal components", picture.plane, picture.shares, everyone),
        distributions(picture.quantiles, everyone, log_axis=picture.linear),
    )


def introduction(data: ExpressionData, label: str, findings: Sequence[Finding]) -> str:
    known = DATASETS.get(visitor().settings.dataset)
    source = "" if data.source in ("", data.name) else f", from {data.source}"
    sentence = f"{known.title if known else data.name}{source}."
    if not label:
        sentence += " It has no class labels yet: add a sample sheet or CLS file under Samples."
    elif not known:
        sentence += f" The classes are its “{label}” annotation."
    if warnings := dict.fromkeys(finding.title.lower() for finding in findings if finding.is_warning):
        sentence += f" See Checks for: {', '.join(warnings)}."
    return sentence


def checks(findings: Sequence[Finding]) -> None:
    for finding in findings:
        (text.warning if finding.is_warning else text.info)(f"{finding.title}. {finding.text}")
    text.caption(
        f"{'' if findings else 'Nothing was found. '}The checks look for near-duplicate samples, annotations "
        "confounded with the class, tiny classes, unlabelled samples, missing values and outlying arrays."
    )


def samples(analysis: Analysis) -> None:
    data, design = analysis.data, analysis.cohort.design
    if design.label:
        sizes = data.samples[design.label].value_counts()
        choices = {
            "without_classes": ("Leave out classes", levels(data.samples[design.label]), lambda c: f"{c} ({sizes[c]})"),
            "without_samples": ("Leave out samples", list(data.samples.index), str),
        }
        for column, (name, (label, options, shown)) in zip(st.columns(2), choices.items(), strict=True):
            column.multiselect(
                label,
                options,
                getattr(design, name),
                format_func=shown,
                placeholder="None",
                help="They are neither trained on nor tested, on any page.",
                **controls.bound(name, list(getattr(design, name)), partial(_leave_out, name)),
            )
        text.caption("Class sizes: " + ", ".join(f"{label} ({size})" for label, size in sizes.head(30).items()) + ".")
    uploads.labels(data)
    panels.table(data.samples.rename_axis("Sample"), "samples", rows=2000, height=260)


def _leave_out(field: str, settings: Settings, names: list[str]) -> Settings:
    return settings.with_design(**{field: tuple(names)})


def genes(data: ExpressionData) -> None:
    wanted = st.text_input("Find genes", type="search", help="Part of an id, a symbol or a description.").strip()
    found = data.genes[(data.genes.index + " " + data.descriptions).str.contains(wanted, case=False, regex=False)]
    panels.table(found.rename_axis("Gene"), "genes", height=260)


def reading(analysis: Analysis, picture: Overview) -> None:
    """How the file was understood, with a control to correct each decision."""
    left, right = st.columns([1, 1.3])
    with left:
        st.selectbox(
            SCALE.label,
            SCALE.options,
            SCALE.options.index(analysis.settings.scale),
            format_func=SCALE.text,
            help=SCALE.help,
            **controls.bound("scale", analysis.settings.scale, lambda settings, scale: replace(settings, scale=scale)),
        )
        text.caption(f"The values are taken as {'linear, and logged' if picture.linear else 'needing no log'}.")
        if analysis.settings.dataset == PRIVATE and (upload := visitor().upload):
            uploads.corrections(upload)
    with right:
        for note in analysis.data.notes:
            st.markdown(text.plain(note))
