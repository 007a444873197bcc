"""Widgets that show the visitor's settings and edit them. The settings, never the widgets, hold the truth."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import streamlit as st

from engine import Settings
from engine.analysis.settings import DECLARED
from engine.declaration import PRESETS, Shape

from ..serving.state import change, visitor
from . import text


def bound(key: str, value: Any, edit: Callable[[Settings, Any], Settings]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and apply `edit` to the settings when it is changed.

    Give the widget `value` as its default too. A browser that draws it late sees only that, and would send it back.
    Other data gets other widgets, since a click made while files are read still sends the values that the old ones had.
    """
    me = visitor()
    key = f"{key} for {me.data_name} {me.new_key} {me.studies}"
    if st.session_state.get(key) != value or key not in st.session_state:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(lambda settings: edit(settings, st.session_state[key]))}


def preset_switch(key: str, names: Sequence[str], label: str = "Settings") -> None:
    """Set the methods `names` to their recommended or paper settings."""

    def edit(settings: Settings, preset: str) -> Settings:
        for name in names:
            settings = settings.with_preset(name, preset)
        return settings

    settings = visitor().settings
    preset, is_tuned = settings.preset(names[0]), any(map(settings.is_tuned, names))
    st.segmented_control(
        label,
        PRESETS,
        default=preset,
        format_func=lambda option: option.capitalize() + ", tuned" * (is_tuned and option == preset),
        required=True,
        width="stretch",
        wrap=True,
        size="small",
        help="Paper follows the article. Recommended departs from it where real data shows a better result. "
        "Each keeps your own tuning.",
        **bound(f"{key}.preset" + f".{preset} tuned" * is_tuned, preset, edit),
    )


def setting_controls(name: str, wanted: Iterable[str], shape: Shape | None = None, **assumed: Any) -> None:
    """A control for each wanted setting of a method that can make a difference, offering only what can work."""
    values = visitor().settings.values(name, shape) | assumed
    for setting in map(DECLARED[name].setting, wanted):
        options, value = setting.offered(values, shape), values[setting.name]
        if not setting.applies(values) or len(options) < 2:
            continue

        def edit(settings: Settings, chosen: Any, key: str = setting.name) -> Settings:
            if DECLARED[name].setting(key).is_numeric:
                st.session_state[f"moved.{name}"] = key
            return settings.tuned(name, **{key: chosen})

        common = {"help": setting.help, **bound(f"{name}.{setting.name}", value, edit)}
        if isinstance(value, bool):
            st.toggle(setting.label, value, **common)
        elif setting.is_numeric:
            st.select_slider(setting.label, options, value, setting.text, **common)
        else:
            st.selectbox(setting.label, options, options.index(value), setting.text, filter_mode=None, **common)


def last_moved(name: str, sliders: Sequence[str]) -> str:
    """Which of a method's `sliders` the visitor moved last; until then, the first."""
    moved: str = st.session_state.get(f"moved.{name}", "")
    return moved if moved in sliders else sliders[0]


def method_controls(
    name: str, main: Sequence[str], more: Sequence[str], shape: Shape | None = None, *buttons: Callable[[str], None]
) -> None:
    """A method's preset switch, its `main` controls, the `more` that few people need, and any other `buttons`."""
    preset_switch(name, [name])
    setting_controls(name, main, shape)
    settings = visitor().settings
    if shape and (adjustments := DECLARED[name].adjustments(settings.values(name), shape)):
        text.caption(" ".join(adjustments))
    if (folded := st.expander("More settings", key=f"more.{name}", on_change="rerun")).open:
        with folded:
            setting_controls(name, more, shape)
    with st.container(horizontal=True):
        for button in buttons:
            button(name)
        if settings.is_tuned(name):
            st.button(
                "Reset",
                icon=":material/undo:",
                type="tertiary",
                help="Undo your tuning, and go back to the preset's own values.",
                on_click=lambda: change(lambda now: now.untuned(name)),
            )


def pick(label: str, options: Sequence[Any], *, key: str, help: str, **more: Any) -> Any:
    """A menu that chooses what to look at. It changes no result, so it is not among the settings."""
    return st.selectbox(label, options, key=f"view.{key}", help=help, persist_state="session", **more)
