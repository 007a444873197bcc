"""The size of the visitor's window, which Streamlit does not tell the server. Pages are laid out for 1280 × 720."""

from dataclasses import asdict, dataclass

import streamlit as st

from .state import repeat_notices

_SCRIPT = """
export default function ({data, setTriggerValue}) {
    function measure() {
        const is_narrow = innerWidth < 1000;
        const room = Math.min(innerHeight - 720, is_narrow ? 80 : 120 + (innerWidth - 1280) / 2);
        const spare_height = Math.max(40 * Math.floor(room / 40), 0);
        if (is_narrow != data.is_narrow || spare_height != data.spare_height)
            setTriggerValue("size", {is_narrow, spare_height});
    }
    // Plotly selects the point that was last hovered over, and a finger does not hover.
    function hover({target, touches: [{clientX, clientY}]}) {
        if (target.closest(".js-plotly-plot"))
            target.dispatchEvent(new MouseEvent("mousemove", {clientX, clientY, bubbles: true}));
    }
    let timer;
    const listening = new AbortController(), options = {signal: listening.signal, capture: true};
    addEventListener("resize", () => (clearTimeout(timer), (timer = setTimeout(measure, 300))), options);
    addEventListener("touchstart", hover, options);
    measure();
    return () => (clearTimeout(timer), listening.abort());
}
"""
_MOST_SPARE_HEIGHT = 2000
_gauge = st.components.v2.component("arraylab_screen", js=_SCRIPT)


@dataclass(frozen=True)
class Screen:
    """Attributes:
    is_narrow: whether there is no room for the controls beside the charts, as on an upright tablet.
    spare_height: the pixels by which a chart can grow and still be seen whole.
    """

    is_narrow: bool = False
    spare_height: int = 0


def screen() -> Screen:
    return st.session_state.get("screen", Screen())


def watch() -> None:
    """Have the browser ask for another run whenever its window does not suit the layout that it was sent."""

    def resized() -> None:
        if size := st.session_state["screen gauge"].get("size"):
            st.session_state["screen"] = Screen(bool(size["is_narrow"]), min(size["spare_height"], _MOST_SPARE_HEIGHT))
            repeat_notices()

    _gauge(key="screen gauge", data=asdict(screen()), on_size_change=resized)
