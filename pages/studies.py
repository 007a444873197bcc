"""Validation on other studies."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import InputError, Settings
from engine.analysis.prediction import PERCENT
from engine.analysis.studies import ExternalTest, MatchedStudy, StudiesSection
from engine.core.annotations import levels
from engine.prediction.choices import PREDICT

from .serving import jobs
from .serving.state import change, current_analysis, visitor
from .ui import controls, panels, text, uploads
from .ui import prediction_controls as choose

EXAMPLE = ("breast-er/VDX", "breast-er/expO")


def show() -> None:
    panels.heading("Other studies", "Trains a classifier on one study and tests it on another, across platforms.")
    left, right = panels.page_columns()
    with left:
        settings = st.container()
        uploads.other_studies()
    with right:
        try:
            uploads.other_studies_understood()
            if visitor().studies:
                _show_validation(current_analysis().studies, settings)
            else:
                _show_invitation()
        except InputError as error:
            text.warning(str(error))


def _show_invitation() -> None:
    def load_example() -> None:
        visitor().choose(EXAMPLE[0])
        visitor().studies = EXAMPLE[1:]
        change(lambda settings: choose.with_choices(settings, align_studies=True))

    st.markdown(
        "Cross-validation says how a classifier does in its own laboratory. The test that reviewers ask for is an "
        "independent cohort.\n\n"
        "1. Choose the first study in the sidebar, or upload it on the Data page.\n"
        "2. Add one or more other studies here. Arrays, ratios and read counts may be mixed.\n"
        "3. Match their classes, and say whether they may be aligned.\n\n"
        "The worked example has two breast cancer studies on different chips, each with both oestrogen receptor "
        "classes, so it is aligned. It takes the place of the data in use, which stays in the sidebar's list."
    )
    hint = "VDX and expO, which are downloaded once."
    st.button("Try the worked example", type="primary", icon=":material/play_arrow:", help=hint, on_click=load_example)


def _show_validation(section: StudiesSection, settings: DeltaGenerator) -> None:
    for problem in section.problems:
        text.warning(problem)
    if len(section.names) < 2:
        panels.tabs("studies", {"Match the classes": partial(_match_classes, section)})
        return
    with settings:
        train, test = _choose_pair(section)
    result = section.test(train, test)
    if result.evaluation:
        panels.headline(result.figures, result.sentence)
    else:
        _show_refusal(section, result)
    views: dict[str, Callable[[], None]] = {
        "Accuracy": partial(_show_accuracy, section, result),
        "Alignment": partial(_show_alignment, section),
        "Methods": partial(_show_ranking, section, result),
        "Calls": lambda: panels.table(result.table, "calls", percent=PERCENT, height=280),
    }
    shown = views if result.evaluation else {"Alignment": views["Alignment"]}
    panels.tabs("studies", shown | {"Match the classes": partial(_match_classes, section)})


def _choose_pair(section: StudiesSection) -> tuple[str, str]:
    controls.setting_controls(PREDICT.name, ["method"])
    hint = "The study that the classifier learns from. Among three or more, “All the others” leaves each out in turn."
    train = controls.pick("Train on", section.trainers, key="train on", help=hint)
    others = [name for name in section.names if name != train]
    test = controls.pick("Test on", others, key="test on", help="Its labels are used only to score the calls.")
    hint = "Your word that each study holds more than one class. Each call then depends on the rest of its study."
    st.toggle(
        "Align the studies", section.is_aligned, help=hint, **choose.bound_choice("align_studies", section.is_aligned)
    )
    return train, test


def _show_refusal(section: StudiesSection, result: ExternalTest) -> None:
    text.warning(f"{result.sentence} {section.genes.sentence}")
    if not section.is_aligned:
        choose.ask_to_align(
            "Does each study hold a mix of the classes?", "The test labels are not used.", align_studies=True
        )


def _show_accuracy(section: StudiesSection, result: ExternalTest) -> None:
    if len(section.names) == 2:
        panels.charts(section.table_chart(), result.confusion_chart())
    else:
        panels.chart(section.table_chart())
        panels.chart(result.confusion_chart())
    text.caption(f"{section.genes.sentence} Every figure here uses only those genes.")
    panels.download("Download the table", "cross-study accuracy", section.table)


def _show_alignment(section: StudiesSection) -> None:
    panels.charts(*section.alignment_charts())
    text.caption(
        "Colours are classes, grey is unlabelled, and shapes are studies. Each study is logged as it needs. Once "
        "aligned, samples should gather by colour and not by shape."
    )


def _show_ranking(section: StudiesSection, result: ExternalTest) -> None:
    text.caption(
        "The methods are ranked by cross-validation in the training study alone. Picking one by its figure in the test "
        "study would make that figure too good."
    )
    if (table := jobs.on_request("Rank the methods", section.ranking(result.train, result.test))) is not None:
        panels.table(table, "methods between studies", percent=tuple(table.columns), height=280)


def _match_classes(section: StudiesSection) -> None:
    first, *others = section.studies.values()
    text.caption(f"Say which class of {first.name} each label stands for. Samples with any other label are left out.")
    for place, study in enumerate(others):
        with st.container(border=True):
            st.markdown(f"**{text.plain(study.name)}**")
            with st.container(horizontal=True):
                _match_study(f"match.{place}", study, levels(first.labels))


def _match_study(key: str, study: MatchedStudy, classes: list[str]) -> None:
    def edit(field: str, subject: str, settings: Settings, chosen: str) -> Settings:
        kept = (entry for entry in getattr(settings.prediction, field) if not entry.startswith(f"{subject}="))
        return choose.with_choices(settings, **{field: (*kept, f"{subject}={chosen}")})

    if not study.column:
        st.caption("It has no annotation that could hold classes.")
        return
    columns = list(dict.fromkeys((study.column, *study.data.label_columns)))
    binding = controls.bound(key, study.column, partial(edit, "study_columns", study.name))
    st.selectbox("Its classes are in", columns, width=180, help="The annotation that holds its labels.", **binding)
    options = ["", *classes]
    for place, (label, name) in enumerate(list(study.matches.items())[:30]):
        binding = controls.bound(f"{key}.{place}", name, partial(edit, "study_classes", f"{study.name}={label}"))
        hint = "The class that this label stands for."
        shown = options, options.index(name), lambda option: option or "Leave out"
        st.selectbox(text.plain(label), *shown, width=180, help=hint, **binding)
