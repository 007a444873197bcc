"""Settings as the query of an address, and back. Only what differs from the defaults is written."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, TypeVar

import msgspec

from ..declaration import PRESETS
from .settings import DECLARED, Settings

Query = dict[str, list[str]]
T = TypeVar("T")

_DEFAULTS = Settings()
_OWN_FIELDS = ("scale", "correct_batches", "stages", "scan")
_PREFIXES = {"design": "", "genes": "genes.", "prediction": "prediction."}
_PLACES = {"data": ("", "dataset"), **{name: ("", name) for name in _OWN_FIELDS}} | {
    prefix + own.name: (part, own.name)
    for part, prefix in _PREFIXES.items()
    for own in fields(getattr(_DEFAULTS, part))
}
"""For each key of a link, the part of the settings that holds its value ("" for the whole), and the field there."""


def to_query(settings: Settings) -> Query:
    query = {"data": [settings.dataset]}
    for key, (part, name) in _PLACES.items():
        if (value := getattr(_part(settings, part), name)) != getattr(_part(_DEFAULTS, part), name):
            query[key] = (list(map(str, value)) or [""]) if isinstance(value, tuple) else [str(value)]
    query |= {name: [preset] for name, preset in settings.presets.items()}
    for name, changes in settings.changes.items():
        query |= {f"{name}.{key}": [str(value)] for key, value in changes.items()}
    return query


def from_query(query: Mapping[str, Sequence[str]]) -> tuple[Settings, list[str]]:
    """The settings in a query, and a notice for each value that had to be left at its default."""
    settings, notices = Settings(), []
    for key in sorted(query, key=lambda key: "." in key):  # a preset comes before the changes to it
        texts = query[key]
        name, _, setting = key.partition(".")
        try:
            if texts and key in _PLACES:
                settings = _with_field(settings, key, texts)
            elif texts and key in DECLARED:
                settings = settings.with_preset(name, _option(texts[-1], PRESETS))
            elif texts and name in DECLARED:
                option = _option(texts[-1], DECLARED[name].setting(setting).options)
                settings = settings.tuned(name, **{setting: option})
        except ValueError:
            notices.append(f"The link's {key[:40]} of “{texts[-1][:40]}” is not possible, so the default is used.")
    return settings, notices


def _part(settings: Settings, part: str) -> Any:
    return getattr(settings, part) if part else settings


def _with_field(settings: Settings, key: str, texts: Sequence[str]) -> Settings:
    """With a field set to what its type makes of `texts`: a list, one value, or a word in any letter case."""
    part, name = _PLACES[key]
    holder = _part(settings, part)
    kind = next(own.type for own in fields(holder) if own.name == name)
    for spelling in (list(filter(None, texts)), texts[-1], texts[-1].lower()):
        with suppress(msgspec.ValidationError):
            changed = replace(holder, **{name: msgspec.convert(spelling, kind, strict=False)})
            return replace(settings, **{part: changed}) if part else changed
    raise ValueError(texts[-1])


def _option(text: str, options: Sequence[T]) -> T:
    """The option that a text spells, in any letter case; "10" also spells 10.0."""
    for option in options:
        if text.lower() in (str(option).lower(), str(option).removesuffix(".0")):
            return option
    raise ValueError(text)
