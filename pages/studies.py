"""Validation on other studies."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Settings
from engine.analysis.prediction import REFIT, describe, shares
from engine.analysis.studies import ExternalTest, MatchedStudy, StudiesSection
from engine.figures.results import roc_chart
from engine.methods.table import GENE_PAIRS

from .serving import jobs
from .serving.state import current_analysis, visitor
from .survival import show_result
from .ui import controls, panels, text, uploads
from .ui import prediction_controls as choose

EXAMPLE = ("breast-er/VDX", "breast-er/expO")
_MATCHING = "Names and classes"


def show() -> None:
    summary = "Tests the final model, exactly as it is, on independent studies from any platform."
    panels.heading("Other studies", summary, "model", "studies")
    left, right = panels.page_columns()
    with left:
        settings = st.container()
        uploads.other_studies()
    with right, uploads.explained():
        uploads.how_other_studies_were_read()
        if not visitor().studies:
            _invitation()
            return
        analysis = current_analysis()
        with settings:
            choose.final_model(analysis)
        (_risk if analysis.prediction.outcome == "survival" else _validation)(analysis.studies, settings)


def _invitation() -> None:
    st.markdown(
        "Cross-validation says how a classifier does in its own laboratory. The test that reviewers ask for is an "
        "independent cohort.\n\n"
        "1. Choose the first study in the sidebar, or upload it on the Data page.\n"
        "2. Add one or more other studies here. Arrays, ratios and read counts may be mixed.\n"
        "3. Match their classes, and say whether they may be aligned.\n\n"
        "The worked example has two breast cancer studies on different chips, each with both oestrogen receptor "
        "classes, so it is aligned. It takes the place of the data in use, which stays in the sidebar's list."
    )
    uploads.example(
        "Try the worked example",
        "VDX and expO, which are downloaded once.",
        data=EXAMPLE[0],
        studies=EXAMPLE[1:],
        edit=lambda settings: settings.with_choices("prediction", align_studies=True),
    )


def _tested(names: list[str]) -> str:
    return controls.pick("Test on", names, key="test on", help="Its labels are used only to score the model.")


def _risk(section: StudiesSection, settings: DeltaGenerator) -> None:
    with settings:
        name = _tested(list(section.studies)[1:])
    show_result(section.risk(name), "risk-scores")
    text.caption(describe(section.analysis.survival.predictor))


def _validation(section: StudiesSection, settings: DeltaGenerator) -> None:
    analysis, matching = section.analysis, {_MATCHING: partial(_matching, section)}
    for problem in section.problems:
        text.warning(problem)
    if len(section.names) < 2:
        panels.tabs("studies", matching)
        return
    with settings:
        test = _tested(section.names[1:])
        if analysis.prediction.method != GENE_PAIRS.name:
            hint = "Say that each study contains more than one class. Each call then depends on the rest of its study."
            binding = choose.bound_choice("align_studies", section.is_aligned)
            st.toggle("Align the studies", section.is_aligned, help=hint, **binding)
    result = section.locked(test)
    _headline(result, describe(analysis.prediction.predictor()))
    if result.needs_alignment:
        choose.ask_to_align("Does each study contain more than one class?", "align_studies", _one_class)
    views: dict[str, Callable[[], None]] = {
        "Accuracy": partial(_accuracy, section, result),
        "Calls": partial(_calls, result),
    }
    views = views if result.evaluation else {}
    if not result.needs_alignment:
        views |= {"Refit on shared genes": partial(_refit, section, test), "Methods": partial(_ranking, section, test)}
    panels.tabs("studies", views | {"Alignment": partial(_alignment, section)} | matching)


def _headline(result: ExternalTest, model: str) -> None:
    if result.evaluation:
        panels.headline(result.numbers, result.sentence)
    else:
        text.warning(result.sentence)
    for caution in result.cautions:
        text.warning(caution)
    text.caption(" ".join((model, *result.notes)))


def _one_class() -> None:
    st.markdown("Upload such a study on Predict, where a few samples of known class can anchor its alignment.")


def _accuracy(section: StudiesSection, result: ExternalTest) -> None:
    if result.evaluation:
        panels.charts(result.confusion_chart(), roc_chart(result.evaluation, section.analysis.palette))
    choose.model_download(section.analysis.prediction.predictor(), "")


def _calls(result: ExternalTest) -> None:
    panels.table(result.table, "calls", percent=shares(result.table), height=280)


def _trainer(section: StudiesSection, test: str) -> str:
    hint = "The study that the refit learns from. Among three or more, “All the others” pools them."
    return controls.pick(
        "Train on", [name for name in section.trainers if name != test], key="train on", help=hint, width=320
    )


def _refit(section: StudiesSection, test: str) -> None:
    text.caption(
        f"This is a second model, trained again on only the genes that all the studies have. {section.genes.sentence}"
    )
    train = _trainer(section, test)
    result, refit = section.test(train, test), section.refit(train, test)
    (st.markdown if result.evaluation else st.warning)(text.plain(result.sentence))
    choose.model_download(refit, REFIT, "Download the refit")
    if (table := jobs.on_request("Test each study on every other", section.table_job)) is not None:
        panels.chart(section.table_chart())
        panels.download("Download the table", "cross-study accuracy", lambda: table)
    choose.model_contents(refit)


def _alignment(section: StudiesSection) -> None:
    panels.charts(*section.alignment_charts())
    text.caption(
        "Colours are classes, grey is unlabelled, and shapes are studies. Each study is logged as it needs. Once "
        "aligned, samples should gather by colour and not by shape."
    )


def _ranking(section: StudiesSection, test: str) -> None:
    text.caption(
        "Each method is refitted on the shared genes, and ranked by cross-validation in the training study alone. "
        "Picking one by its figure in the test study would make that figure too good."
    )
    if (table := jobs.on_request("Rank the methods", section.ranking(_trainer(section, test), test))) is not None:
        panels.table(table, "methods between studies", percent=tuple(table.columns), height=280)


def _matching(section: StudiesSection) -> None:
    first, *others = section.studies.values()
    text.caption(f"Say which class of {first.name} each label stands for.")
    for place, study in enumerate((*others, first)):
        with st.container(border=True, horizontal=True):
            binding = controls.bound(f"name.{place}", study.name, partial(_set, "study_names", study))
            st.text_input(
                "Name", study.name, max_chars=60, width=220, help="What tables and the report call it.", **binding
            )
            if study is not first:
                set_column = partial(_set, "study_columns", study)
                choose.labels(f"labels.{place}", study.match, set_column, "study_classes", f"{study.id}=")


def _set(field: str, study: MatchedStudy, settings: Settings, value: str) -> Settings:
    kept = (entry for entry in getattr(settings.prediction, field) if not entry.startswith(f"{study.id}="))
    return settings.with_choices("prediction", **{field: (*kept, f"{study.id}={value.strip()}")})
