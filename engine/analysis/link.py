"""Settings as the query of an address, and back. Only what differs from the defaults is written."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, TypeVar

import msgspec

from ..declaration import PRESETS
from ..errors import InputError
from .settings import DECLARED, Settings

Query = dict[str, list[str]]
T = TypeVar("T")

_DEFAULTS = Settings()
_OWN_FIELDS = ("scale", "normalise", "correct_batches", "stages", "scan")
_PREFIXES = {"design": ""} | {part: f"{part}." for part in ("genes", "prediction", "survival", "subtypes", "reading")}
_PLACES = {"data": ("", "dataset"), **{name: ("", name) for name in _OWN_FIELDS}} | {
    prefix + own.name: (part, own.name)
    for part, prefix in _PREFIXES.items()
    for own in fields(getattr(_DEFAULTS, part))
}
"""For each key of a link, the part of the settings that holds its value ("" for the whole), and the field there."""
_LINKED = [key for key in _PLACES if not key.startswith("reading.")]  # a link has no files to read


def to_query(settings: Settings) -> Query:
    query = {"data": [settings.dataset]}
    for key in _LINKED:
        part, name = _PLACES[key]
        if (value := getattr(_part(settings, part), name)) != getattr(_part(_DEFAULTS, part), name):
            query[key] = (list(map(str, value)) or [""]) if isinstance(value, tuple) else [str(value)]
    query |= {name: [preset] for name, preset in settings.presets.items()}
    for name, changes in settings.changes.items():
        query |= {f"{name}.{key}": [str(value)] for key, value in changes.items()}
    return query


def from_query(query: Mapping[str, Sequence[str]]) -> tuple[Settings, list[str]]:
    """The settings in a query, and a notice for each value that had to be left at its default."""
    settings, notices = Settings(), []
    for key, texts in sorted(query.items()):  # a preset comes before the changes to it
        if texts and (key in _LINKED or key.partition(".")[0] in DECLARED):
            try:
                settings = with_choice(settings, key, texts)
            except InputError:
                notices.append(f"The link's {key[:40]} of “{texts[-1][:40]}” is not possible, so the default is used.")
    return settings, notices


def with_choice(settings: Settings, key: str, texts: Sequence[str]) -> Settings:
    """With one choice made, given as a link spells it."""
    name, _, setting = key.partition(".")
    if key in _PLACES:
        return _with_field(settings, key, texts)
    if name not in DECLARED:
        raise InputError(f"There is no choice named “{key}”.")
    if not setting:
        return settings.with_preset(name, _option(key, texts[-1], PRESETS))
    return settings.tuned(name, **{setting: _option(key, texts[-1], DECLARED[name].setting(setting).options)})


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
    raise InputError(f"“{texts[-1]}” is not possible for {key}.")


def _option(key: str, text: str, options: Sequence[T]) -> T:
    """The option that a text spells, in any letter case; "10" also spells 10.0."""
    for option in options:
        if text.lower() in (str(option).lower(), str(option).removesuffix(".0")):
            return option
    raise InputError(f"“{text}” is not possible for {key}. Choose one of: {', '.join(map(str, options))}.")
