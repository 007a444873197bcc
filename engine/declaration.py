"""How a method is declared. Sliders, links, sweeps, scripts and the settings reference all read these."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import InputError
from .wording import counted

Value = bool | int | float | str
Values = Mapping[str, Any]
PRESETS = ("recommended", "paper")


@dataclass(frozen=True)
class Shape:
    """The sizes that decide whether a setting can work: the least of each over the training folds."""

    genes: int
    classes: int
    smallest_class: int


@dataclass(frozen=True)
class Setting:
    """One thing that a user can tune.

    Attributes:
        options: what the pages offer. The engine also takes other numbers that can work.
        default, paper: the value under each preset; no `paper` means the same under both.
        names: display text for the options whose value does not explain itself.
        applies: whether the setting changes anything, given the method's other values.
        fits: whether an option can work, given the values of the settings declared before this one.
    """

    name: str
    label: str
    help: str
    options: tuple[Value, ...]
    default: Value
    paper: Value | None = None
    names: Mapping[Value, str] = field(default_factory=dict)
    applies: Callable[[Values], bool] = lambda values: True
    fits: Callable[[Any, Values, Shape], bool] = lambda option, values, shape: True

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.default, bool | str)

    def preset_value(self, preset: str) -> Value:
        return self.paper if preset == "paper" and self.paper is not None else self.default

    def text(self, value: Value) -> str:
        """A value as users read it."""
        if value in self.names:
            return self.names[value]
        if isinstance(value, bool):
            return "on" if value else "off"
        return f"{value:g}" if self.is_numeric else str(value)

    def offered(self, values: Values, shape: Shape | None) -> tuple[Value, ...]:
        """The options that can work on data of this shape."""
        return tuple(option for option in self.options if shape is None or self.fits(option, values, shape))


@dataclass(frozen=True, kw_only=True)
class Method:
    """A method's name, words and settings, the last in the order in which they act on the data."""

    name: str
    title: str
    summary: str
    citation: str
    settings: tuple[Setting, ...]

    def setting(self, name: str) -> Setting:
        for setting in self.settings:
            if setting.name == name:
                return setting
        known = ", ".join(setting.name for setting in self.settings)
        raise InputError(f"{self.title} has no setting {name!r}. Its settings are: {known}.")

    def values(self, preset: str = "recommended", changes: Values | None = None) -> dict[str, Any]:
        """Every setting's value: the preset's, except for `changes`."""
        if preset not in PRESETS:
            raise InputError(f"The preset must be 'recommended' or 'paper', not {preset!r}.")
        values = {setting.name: setting.preset_value(preset) for setting in self.settings}
        for name, value in (changes or {}).items():
            setting = self.setting(name)
            if not setting.is_numeric and value not in setting.options:
                raise InputError(f"{name} must be one of {', '.join(map(repr, setting.options))}, not {value!r}.")
            values[name] = value
        return values

    def describe(self, values: Values) -> str:
        """The values that matter, in words."""
        return "; ".join(f"{s.label}: {s.text(values[s.name])}" for s in self.settings if s.applies(values))

    def workable(self, values: Values, shape: Shape) -> dict[str, Any]:
        """`values`, with each that cannot work on data of this shape moved to the nearest option that can."""
        values = dict(values)
        for setting in self.settings:
            wanted = values[setting.name]
            if not setting.applies(values) or setting.fits(wanted, values, shape):
                continue
            offered = setting.offered(values, shape)
            if not offered:
                raise InputError(f"{self.title} needs more than the {counted(shape.genes, 'gene')} of this data.")
            values[setting.name] = _nearest(wanted, offered, setting)
        return values

    def adjustments(self, values: Values, shape: Shape) -> list[str]:
        """A sentence for each of `values` that `workable` has to move."""
        used = self.workable(values, shape)
        return [
            f"“{s.label}” is {s.text(used[s.name])} instead of {s.text(values[s.name])}, "
            "which cannot work with this data and the other settings."
            for s in self.settings
            if used[s.name] != values[s.name]
        ]


def _nearest(wanted: Any, offered: tuple[Value, ...], setting: Setting) -> Value:
    """Options are in order of size, though one such as "all" may be written as 0."""
    options: tuple[Any, ...] = setting.options
    place = options.index(wanted if wanted in options else min(options, key=lambda option: abs(option - wanted)))
    return min(offered, key=lambda option: abs(options.index(option) - place))
