"""Names for downloaded tables and charts, which say what data and settings they came from."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import fields

from ..declaration import Method, Values
from ..methods.common import PREPARATION
from .base import BaseAnalysis
from .settings import DECLARED, SHARED, Settings

_LONGEST = 150  # characters, well within what file systems take
_DEFAULTS = Settings()
_VALIDATIONS = {"loo": "leave-one-out", "split": "test set", "cohort": "test cohort"}


def download_name(*parts: str) -> str:
    """The parts as a file name with no extension. One that is cut short ends in a hash of the whole."""
    words = (re.findall(r"\d+\.\d+|[^\W_]+", part.lower()) for part in parts)
    name = "_".join("-".join(own) for own in words if own)
    if len(name.encode()) <= _LONGEST:
        return name
    return f"{name.encode()[: _LONGEST - 7].decode(errors='ignore')}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def method_words(method: Method, preset: str, values: Values) -> str:
    """A method, its preset, and each value in use that is not the preset's."""
    departures = (
        f"{setting.label} {setting.text(values[setting.name])}"
        for setting in method.settings
        if setting.name not in SHARED
        and setting.applies(values)
        and values[setting.name] != setting.preset_value(preset)
    )
    return " ".join([method.title, preset, *departures])


def design_words(analysis: BaseAnalysis) -> str:
    """The classes and the validation, with every other choice of the design that the user has made."""
    design = analysis.cohort.design
    named = ("label", "scheme", "folds")
    validation = _VALIDATIONS.get(design.scheme, f"{design.folds} fold" + " grouped" * (design.scheme == "grouped"))
    preparation = (
        f"{setting.label} {setting.text(value)}"
        for setting in PREPARATION
        if (value := getattr(analysis.settings, setting.name)) != getattr(_DEFAULTS, setting.name)
    )
    return " ".join([f"by {design.label} {validation}", *_choices(analysis.settings, "design", named), *preparation])


def settings_words(analysis: BaseAnalysis, method: str = "") -> str:
    """The settings of one method; or else those of every method and subject that the user has changed."""
    settings = analysis.settings
    names = [method] if method else [name for name in DECLARED if name in settings.presets or settings.is_tuned(name)]
    shape = analysis.study.shape if method else None
    methods = [method_words(DECLARED[name], settings.preset(name), settings.values(name, shape)) for name in names]
    others = [] if method else [*_choices(settings, "genes"), *_choices(settings, "prediction")]
    return " ".join([*methods, *others])


def _choices(settings: Settings, part: str, omitted: tuple[str, ...] = ()) -> Iterator[str]:
    chosen, usual = getattr(settings, part), getattr(_DEFAULTS, part)
    for name in (own.name for own in fields(chosen) if own.name not in omitted):
        if (value := getattr(chosen, name)) != getattr(usual, name):
            yield f"{name} {value or 'none'}" if isinstance(value, str | tuple) else f"{name} {value}"
