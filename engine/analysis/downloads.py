"""Names for downloaded tables and charts, which say what data and settings they came from."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING

from ..core.expression import ExpressionData
from ..declaration import Method, Values
from ..methods.common import PREPARATION
from .settings import DECLARED, SHARED, Settings

if TYPE_CHECKING:
    from .analysis import Analysis

import pandas as pd

_LONGEST = 150  # characters, well within what file systems take
_DEFAULTS = Settings()
_VALIDATIONS = {"loo": "leave-one-out", "split": "test set", "cohort": "test cohort"}

_FORMULA = re.compile(
    r"""
    (?: ^ (?=[\s\0\u200b\ufeff]* [=@+\-＝＠＋－])
      | (?<=[;\t\r\n]) (?="* [=@+\-＝＠＋－]) )  # where semicolons separate, a new cell starts there
    (?! (?: [+-](?:\d+\.?|\d*\.\d+)(?:[eE][+-]?\d+)? | [+\-/]+ ) (?:;|\Z))  # "-1" and "+/-" can run nothing
    """,
    re.VERBOSE,
)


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


def design_words(analysis: "Analysis") -> str:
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


def settings_words(analysis: "Analysis", method: str = "") -> str:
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


def file_stem(data: ExpressionData) -> str:
    """A file name for what is exported from this data. Its hash keeps a script from reading some other data's file."""
    words = re.findall(r"[A-Za-z0-9]+", data.name.partition(".")[0][:40])
    return "-".join([*(words or ["analysis"]), data.digest[:6]])


def file_name(data: ExpressionData) -> str:
    return f"{file_stem(data)}.arraylab"


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    table = table.rename(index=_inert, columns=_inert).rename_axis(index=_inert, columns=lambda name: None)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            table.isetitem(place, table.iloc[:, place].map(_inert))
    return table


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with the index if it has a name."""
    return inert(table).to_csv(index=any(name is not None for name in table.index.names)).encode("utf-8-sig")
