"""Who does badly: a risk model, what it adds to the clinic, and the curves of any gene or group."""

from functools import partial
from typing import Any

import streamlit as st

from engine import Analysis, Settings
from engine.analysis.survival import SurvivalResult, SurvivalSection
from engine.core.annotations import levels
from engine.design.follow_up import event_choices, find_endpoints

from .serving.state import current_analysis
from .ui import controls, design_controls, panels, prediction_controls, text, uploads

_EXAMPLE = "breast-survival/NKI", ("breast-survival/VDX",)
_LISTED_GENES = 200


def show() -> None:
    summary = "Predicts who does badly, and tests that on patients whom the model has not seen."
    panels.heading("Survival", summary, "validation", "survival")
    analysis = current_analysis()
    section, (left, right) = analysis.survival, panels.page_columns()
    with left:
        model_controls(section)
        endpoint_controls(analysis)
    with right, uploads.explained():
        if not section.has_follow_up:
            text.info("This data has no follow-up. Add a sample sheet with a time and an event for each sample.")
            example = "Two cohorts of 150 breast tumours, followed until distant metastasis. They are downloaded once."
            uploads.example("Try the breast cancer example", example, *_EXAMPLE, edit=_predicting_survival)
            return
        with left:
            text.caption(section.description)
        views = {"Genes": genes, "Curves": curves}
        with uploads.explained():  # curves need fewer events than a model does
            panels.headline(section.risk.numbers, section.risk.sentence)
            views = {"Risk groups": risk_groups, "Model": model, "Calibration": calibration, "Clinic": clinic} | views
        for caution in section.cautions:
            text.warning(caution)
        panels.tabs("survival", {title: partial(view, section) for title, view in views.items()})


def _predicting_survival(settings: Settings) -> Settings:
    return settings.with_choices("prediction", outcome="survival")


def choice(name: str, value: Any, part: str = "survival", **cleared: Any) -> dict[str, Any]:
    return controls.bound(f"{part}.{name}", value, lambda old, new: old.with_choices(part, **{name: new}, **cleared))


def model_controls(section: SurvivalSection) -> None:
    if not section.has_follow_up:
        return
    hint = (
        "Each fold chooses its own genes, so the C-index is honest for any one number. The best of them is partly luck."
    )
    size, groups = section.size, section.choices.groups
    if len(section.sizes) > 1:
        st.select_slider(
            "Genes", section.sizes, size, lambda own: str(own or "all"), help=hint, **choice("genes", size)
        )
    hint = "Scores and genes are cut into this many equal parts. The cut-off is never searched for."
    st.select_slider("Risk groups", (2, 3, 4), groups, help=hint, **choice("groups", groups))
    if section.clinical_options:
        clinical_menu(section)


def endpoint_controls(analysis: Analysis) -> None:
    design, samples = analysis.cohort.design, analysis.data.samples
    times = {event: time for time, event in find_endpoints(samples)} | {design.event: design.time}
    if len(endpoints := [event for event in times if event]) > 1 and design.event:
        edit = controls.bound(
            "endpoint", design.event, lambda old, new: old.with_design(time=times[new], event=new, event_value="")
        )
        st.selectbox("Endpoint", endpoints, endpoints.index(design.event), help="The event that is followed.", **edit)
    if samples.columns.size < 2:
        return
    with st.expander("Follow-up columns", expanded=not analysis.survival.has_follow_up):
        menu, names = partial(design_controls.menu, design, format_func=lambda name: name or "None"), list(samples)
        menu("Time", ["", *names], "time", help="The time until the event, or until follow-up ended without it.")
        menu("Event", ["", *names], "event", "event_value", help="Whether the event happened.")
        if design.event and (event_choices(samples[design.event]) or samples[design.event].nunique() > 2):
            hint = "The value that means that the event happened. The others are censored."
            values = ["", *levels(samples[design.event])[:20]]
            menu("Value of the event", values, "event_value", help=hint, format_func=lambda own: own or "As it reads")


def clinical_menu(section: SurvivalSection, without: str = "") -> None:
    options, chosen = (
        [name for name in names if name != without] for names in (section.clinical_options, section.clinical)
    )
    hint = "What is known without the genes, such as age and grade. Cox models are adjusted for these."
    st.multiselect("Clinical variables", options, chosen, help=hint, wrap=True, **choice("clinical", chosen))


def show_result(result: SurvivalResult, name: str) -> None:
    """A result above its table. Other pages show the risk scores of their samples with this."""
    if result.numbers:
        panels.headline(result.numbers, result.sentence)
    for caution in result.cautions:
        text.warning(caution)
    panels.charts(*result.charts)
    if not result.numbers:
        st.markdown(text.plain(result.sentence))
    panels.table(result.table, name)


def risk_groups(section: SurvivalSection) -> None:
    panels.charts(*section.risk.charts, section.curve_chart(), widths=(None, 310))
    panels.download("Download the patients' risk groups", "risk-groups", lambda: section.risk.table)


def model(section: SurvivalSection) -> None:
    text.caption("The model of all the training patients. A weight is the log hazard ratio for one SD more of a gene.")
    prediction_controls.model_download(section.predictor, "")
    if section.formula:
        st.code(section.formula, language=None, wrap_lines=True)
    panels.table(section.weights, "risk-model", height=250)


def calibration(section: SurvivalSection) -> None:
    if len(section.horizons) > 1:
        hint, horizon = "The time at which survival is predicted, here and for new samples.", section.horizon
        st.select_slider("Time", section.horizons, horizon, section.time_text, help=hint, **choice("horizon", horizon))
    show_result(section.calibration, "survival-calibration")


def clinic(section: SurvivalSection) -> None:
    if not section.clinical:
        text.info("Do the genes add to what the clinic knows? Choose clinical variables, such as age and grade.")
        return
    show_result(section.clinic, "survival-clinic")


def clinic_for_classes(analysis: Analysis) -> None:
    """The same comparison for the classes, as a tab of the Comparison page."""
    text.caption("Do the genes tell the classes apart better than what the clinic already knows?")
    clinical_menu(analysis.survival, without=analysis.cohort.design.label)
    if not set(analysis.survival.clinical) - {analysis.cohort.design.label}:
        return
    show_result(analysis.survival.clinic_for_classes, "classes-clinic")
    text.caption("All three are logistic regressions on the same folds, with a ridge penalty on the genes.")


def genes(section: SurvivalSection) -> None:
    st.markdown(text.plain(section.ranking_sentence))
    panels.table(section.ranking, "survival-genes", height=250)


def curves(section: SurvivalSection) -> None:
    kind, kinds, columns = section.choices.curves_by, ["gene", "gene set", "annotation"], st.columns([1, 2])
    hint = "An annotation may be the class, a subtype or a clinical variable."
    columns[0].selectbox(
        "Curves of", kinds, kinds.index(kind), str.capitalize, help=hint, **choice("curves_by", kind, curves_of="")
    )
    name = section.curves_of
    options = list(dict.fromkeys([*section.curve_options[: _LISTED_GENES if kind == "gene" else None], name]))
    hint = "Genes are listed from the most significant down. Type the symbol or id of any other."
    more = {"help": hint, "accept_new_options": kind == "gene", **choice("curves_of", name)}
    columns[1].selectbox(kind.capitalize(), options, options.index(name), section.curve_title, **more)
    show_result(section.curves, "cox-model")
