"""The tabs that the four papers' pages share: "How it works" and "The paper"."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine import ScanAnalysis, Settings
from engine.analysis.kalman import KalmanSection
from engine.analysis.teaching import VERDICTS, Lesson, PaperSection, Setup, papers
from engine.analysis.wavelet import WaveletSection

from ..serving import jobs, sources
from ..serving.state import change, visitor
from . import controls, panels, text

_BADGES = {True: "green", False: "orange", None: "gray"}


def chosen_sample(section: PaperSection) -> str:
    hint = "The sample to follow. The first fold held it out, so nothing was learned from it."
    classes = section.held_out
    return controls.pick(
        "Sample", list(classes), key="sample", help=hint, format_func=lambda name: f"{name} ({classes[name]})"
    )


def sample_lesson(section: KalmanSection | WaveletSection) -> None:
    lesson(section.method.name, lambda: section.lesson(chosen_sample(section)))


def lesson(method: str, choose: Callable[[], Lesson]) -> None:
    """One step at a time, so that its picture stays beside the sliders. `choose` draws the menus of what to follow."""
    top, (left, right) = st.container(), panels.chart_columns(3, 2)
    words = right.container(gap="xsmall")
    with right:
        steps = choose()
    names = list(steps)
    name = top.segmented_control(
        "Step",
        names,
        default=names[0],
        format_func=lambda own: own if own == "Recommended" else f"{names.index(own) + 1} {own}",
        required=True,
        key=f"view.step of {method}",
        help="The method's steps, in order, and then what Recommended changes.",
        label_visibility="collapsed",
        width="stretch",
        size="small",
        persist_state="session",
    )
    with left:
        if not (step := jobs.on_request("Measure each change", steps[name])):
            return
        panels.chart(step.chart)
    with words:
        if step.equation:
            st.latex(rf"\small \begin{{gathered}} {step.equation} \end{{gathered}}")
        st.markdown(text.plain(step.text))


def paper(section: PaperSection | ScanAnalysis) -> None:
    method = section.method.name
    own = papers()[method]
    st.markdown(own.reference)
    st.caption(own.trial)
    for place, claim in enumerate(own.claims):
        with st.container(border=True, gap="xsmall"):
            st.markdown(f":{_BADGES[claim.holds]}-badge[{VERDICTS[claim.holds]}] **{claim.says}**")
            test = "Nearest public data" if claim.holds is None else "To pass"
            st.markdown(f":gray[{test}:] {claim.test}.  \n:gray[Our result:] {claim.ours}.")
            with st.container(horizontal=True, gap="xsmall"):
                for setup in claim.setups:
                    st.button(
                        f"Show on {setup.label}" if setup is claim.setups[0] else setup.label,
                        f"setup {place} {setup.label}",
                        "Sets the data, the validation and the Paper settings. Your browser's Back button undoes it.",
                        partial(_set_up, method, setup),
                        icon=":material/play_arrow:" if setup is claim.setups[0] else None,
                    )
    with st.expander("Where we had to interpret the paper"):
        st.markdown("\n".join(f"- **{subject}.** {choice}" for subject, choice in own.interpretations.items()))


def _set_up(method: str, setup: Setup) -> None:
    def edit(settings: Settings) -> Settings:
        st.session_state[f"tab.{method}"] = setup.tab
        if setup.view:
            st.session_state[f"view.{method}"] = setup.view
        visitor().news.append(f"The page now shows the Paper settings on {setup.label}.")
        return setup.apply(method, settings)

    if setup.data:
        sources.want(sources.Example(setup.data, edit=edit))
    else:
        change(edit)
