"""Widgets that show the visitor's settings and edit them. The settings, never the widgets, hold the truth."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import streamlit as st

from engine.analysis.settings import DECLARED, Settings
from engine.declaration import PRESETS, Shape
from engine.types import Array

from . import text
from .state import change, visitor


def bound(key: str, value: Any, edit: Callable[[Settings, Any], Settings]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and apply `edit` to the settings when it is changed.

    Give the widget `value` as its default too. A browser that draws it late sees only that, and would send it back.
    """
    if st.session_state.get(key) != value or key not in st.session_state:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(lambda settings: edit(settings, st.session_state[key]))}


def preset_switch(key: str, names: Sequence[str], label: str = "Settings") -> None:
    """Set the methods `names` to their recommended or paper settings."""

    def edit(settings: Settings, preset: str) -> Settings:
        for name in names:
            settings = settings.with_preset(name, preset)
        return settings

    preset = visitor().settings.preset(names[0])
    st.segmented_control(
        label,
        PRESETS,
        default=preset,
        format_func=str.capitalize,
        required=True,
        width="stretch",
        wrap=True,
        size="small",
        help="Paper follows the article. Recommended departs from it where real data shows a better result.",
        **bound(f"{key}.preset", preset, edit),
    )


def setting_controls(name: str, wanted: Iterable[str], shape: Shape | None = None, **assumed: Any) -> None:
    """A control for each wanted setting of a method that can make a difference, offering only what can work."""
    settings = visitor().settings
    values = settings.values(name, shape) | assumed
    for setting in map(DECLARED[name].setting, wanted):
        options, value = setting.offered(values, shape), values[setting.name]
        if not setting.applies(values):
            continue
        if (asked := settings.changes.get(name, {}).get(setting.name, value)) != value:
            text.caption(f"{setting.label} {setting.text(asked)} cannot work here, so it is {setting.text(value)}.")
        if len(options) < 2:
            continue

        def edit(settings: Settings, chosen: Any, key: str = setting.name) -> Settings:
            return settings.tuned(name, **{key: chosen})

        common = {"help": setting.help, **bound(f"{name}.{setting.name}", value, edit)}
        if isinstance(value, bool):
            st.toggle(setting.label, value, **common)
        elif setting.is_numeric:
            st.select_slider(setting.label, options, value, setting.text, **common)
        else:
            st.selectbox(setting.label, options, options.index(value), setting.text, filter_mode=None, **common)


def method_controls(name: str, main: Sequence[str], more: Sequence[str], shape: Shape | None = None) -> None:
    """A method's preset switch, its `main` controls, and the `more` that few people need."""
    preset_switch(name, [name])
    setting_controls(name, main, shape)
    with st.expander("More settings"):
        setting_controls(name, more, shape)
    settings = visitor().settings
    if name in settings.changes:
        st.button(
            "Reset",
            icon=":material/undo:",
            type="tertiary",
            help="Go back to the preset's values.",
            on_click=lambda: change(lambda now: now.untuned(name)),
        )


def pick(label: str, options: Sequence[Any], *, key: str, help: str, **more: Any) -> Any:
    """A menu that chooses what to look at. It changes no result, so it is not among the settings."""
    return st.selectbox(label, options, key=f"view.{key}", help=help, persist_state="session", **more)


def held_out_sample(names: list[str], signals: Array) -> Array:
    """The row of `signals` for the sample that the visitor picks."""
    return signals[names.index(pick("Sample", names, key="sample", help="A held-out sample of the first fold."))]
