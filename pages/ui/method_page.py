"""The layout that the three classifier papers' pages share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import streamlit as st

from engine import InputError, Settings
from engine.analysis.classifier import ClassifierSection, ReadySweep, SweepMap, filter_switch
from engine.analysis.section import unwatched
from engine.declaration import Values

from ..serving import jobs, sources, state
from ..serving.state import current_analysis, visitor
from . import controls, panels, text

S = TypeVar("S", bound=ClassifierSection)

_MOST_VALUES = 4e6  # in all the folds together, for a move to count as quick
_LONGEST_CURVE = 20.0  # expected seconds up to which a curve is worked out unasked
_ARROW = ":gray[›]"
_NO_SECOND_SETTING = "Nothing"


def method_page(title: str, kind: type[S], tabs: Mapping[str, Callable[[S], None]]) -> None:
    """The method's chain of steps, above its controls, its headline, its result and its own `tabs`.

    While every move is quick, all this is a fragment, so that a move does not redraw the rest of the app. Nothing can
    interrupt a fragment, so a curve that has yet to be worked out, large data and the other tabs get ordinary runs.
    """
    panels.heading(title, kind.method.summary, "validation", kind.method.name, citation=kind.method.citation)
    section = kind(current_analysis())
    if not _is_quick(section):
        with st.container():  # as a fragment has, so that nothing is drawn afresh for changing between the two
            _draw(section, tabs)
        return
    first_run = [section]
    st.fragment(lambda: _draw(first_run.pop(), tabs) if first_run else _redraw(kind, tabs))()


def _is_quick(section: ClassifierSection) -> bool:
    study = section.analysis.study
    if study.X.size * len(study.folds) > _MOST_VALUES or not panels.first_tab_is_open(section.method.name):
        return False
    slider = _curve_slider(section)
    return slider is None or section.curve(slider).is_done


def _redraw(kind: type[S], tabs: Mapping[str, Callable[[S], None]]) -> None:
    """Whatever concerns more than the fragment, or takes long, hands over to a run of the whole page."""
    me = visitor()
    sources.load_all_in_use()
    try:
        with jobs.counted_run():
            section = kind(replace(current_analysis(), watcher=unwatched))
            if me.notices or me.belongings.notices or not _is_quick(section):
                st.rerun()
            state.write_address()
            jobs.collect_soon()
            _draw(section, tabs)
    except InputError:
        st.rerun()


def _draw(section: S, tabs: Mapping[str, Callable[[S], None]]) -> None:
    name = section.method.name
    _chain_with_switch(section)
    left, right = panels.page_columns()
    with left:
        controls.method_controls(name, section.main, section.more, section.analysis.study.shape, _pin_button)
    with right:
        first = section.first_screen()
        panels.headline(first.numbers, first.sentence, steady=True)
        panels.tabs(name, {label: partial(tab, section) for label, tab in {"Result": _result_tab, **tabs}.items()})


def _linked(steps: list[str]) -> str:
    return f" {_ARROW} ".join(f":blue-badge[{step}]" for step in steps)


def chain(steps: list[str]) -> None:
    """A method's steps in a row."""
    st.markdown(_linked(steps))


def _chain_with_switch(section: ClassifierSection) -> None:
    """Each step that a sample goes through, with the Kalman filter as a switch."""
    before, after = map(_linked, section.chain())
    name, (setting, off, on) = section.method.name, filter_switch(section.method)
    is_on = section.values[setting] == on

    def edit(settings: Settings, wanted: bool) -> Settings:
        return settings.tuned(name, **{setting: on if wanted else off})

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"{before} {_ARROW}", width="content")
        hint = "Pass the samples through the Kalman filter here. It is fitted inside each training fold."
        st.toggle("Kalman filter", is_on, help=hint, **controls.bound(f"{name}.{setting}", is_on, edit))
        st.markdown(f"{_ARROW} {after}", width="content")


def _pins() -> dict[str, Values]:
    """By method, the settings that later ones are compared with."""
    return st.session_state.setdefault("pins", {})


def _pin_button(name: str) -> None:
    is_pinned = name in _pins()

    def switch() -> None:
        if not _pins().pop(name, None):
            _pins()[name] = visitor().settings.values(name)

    st.button(
        "Unpin" if is_pinned else "Pin",
        icon=":material/keep_off:" if is_pinned else ":material/keep:",
        type="tertiary",
        help="Pinned settings stay on the curve as a dashed line, and later ones are tested against them.",
        on_click=switch,
    )


def _curve_slider(section: ClassifierSection) -> str | None:
    can_have_one = section.sliders and not section.result.is_confounded
    return controls.last_moved(section.method.name, section.sliders) if can_have_one else None


def _result_tab(section: ClassifierSection) -> None:
    """The curve has the first place, but is drawn last, so that nothing else waits for it."""
    slider, (beside, *below) = _curve_slider(section), section.result_charts()
    *curve_place, other_place = panels.chart_columns(*[1.1] * bool(slider), 1)
    with other_place:
        panels.chart(beside)
        if caption := section.result_caption():
            text.caption(caption)
    if below:
        panels.charts(*below)
    if (folded := st.expander("Confusion matrix and ROC curves", key="view.calls", on_change="rerun")).open:
        with folded:
            panels.charts(*section.call_charts())
    if slider:
        with curve_place[0]:
            _curve(section, slider)


def _curve(section: ClassifierSection, slider: str) -> None:
    name, job = section.method.name, section.curve(slider)
    chart_place = st.container()  # it keeps the last curve in view until this one is ready
    if job.seconds <= _LONGEST_CURVE:
        swept: SweepMap | None = jobs.in_spare_time(job, st.empty())
    else:
        swept = jobs.on_request(f"Draw the curve for “{section.method.setting(slider).label}”", job)
    if swept:
        pinned = _pins().get(name)
        with chart_place:
            panels.clickable_chart(section.curve_chart(swept, pinned), name, swept.cells)
            band = f"The band is the 95% interval. {section.sweep_sentence(swept)}"
            text.caption(section.pin_sentence(pinned) if pinned else band)


def sweep_tab(section: ClassifierSection) -> None:
    """One of a method's ready-made sweeps, or a sweep of any one or two of its settings."""
    method, values = section.method, section.values
    section.require_figure()
    names = {s.label: s.name for s in map(method.setting, section.sweepable) if s.applies(values)}
    left, right = panels.halves()
    with left:
        hint = "A ready-made sweep, or the setting to put along the bottom."
        first = controls.pick("Sweep", [*section.ready_sweeps, *names], key=f"{method.name}.across", help=hint)
    if not (ready := section.ready_sweeps.get(first)):
        with right:
            others = [*(label for label in names if label != first), _NO_SECOND_SETTING]
            hint = "A second setting makes a heat map."
            second = controls.pick("Against", others, key=f"{method.name}.against", help=hint)
        ready = ReadySweep(dict.fromkeys(names[label] for label in (first, second) if label in names))
    if not (swept := jobs.on_request("Run the sweep", section.sweep(section.ready_grid(ready)))):
        return
    st.markdown(section.sweep_sentence(swept))
    panels.clickable_chart(section.sweep_chart(swept, ready.measure), method.name, swept.cells)
    lowered = "In some cells another setting is lowered to fit, as it would be on the page. Point at one to see."
    if note := f"{ready.note} {lowered * any(swept.remarks)}".strip():
        text.caption(note)
    subject = " by ".join(method.setting(name).label for name in swept.axes)
    panels.download("Download as CSV", f"sweep of {subject}", lambda: swept.table)
