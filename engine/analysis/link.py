"""Settings under flat keys, such as "genes.fdr": as a link, the command line and a saved analysis spell them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from ..declaration import PRESETS
from ..errors import InputError
from .settings import DECLARED, PARTS, Settings

Query = dict[str, list[str]]
T = TypeVar("T")

_DEFAULTS = Settings()
_OWN_FIELDS = ("scale", "normalise", "correct_batches", "stages", "scan", "reference_rna")
_PLACES = {"data": ("", "dataset"), **{name: ("", name) for name in _OWN_FIELDS}} | {
    own.name if part == "design" else f"{part}.{own.name}": (part, own.name)
    for part in PARTS
    for own in fields(getattr(_DEFAULTS, part))
}
"""For each key, the part of the settings that holds its value ("" for the whole), and the field there."""
_LINKED = [key for key in _PLACES if not key.startswith("reading.") and key != "reference_rna"]  # a link has no files


def all_choices(settings: Settings) -> dict[str, Any]:
    """Every choice that is no method's setting, by its key."""
    return {key: getattr(_part(settings, part), name) for key, (part, name) in _PLACES.items()}


def to_query(settings: Settings) -> Query:
    """The query of an address. Only what differs from the defaults is written."""
    query, choices, defaults = {"data": [settings.dataset]}, all_choices(settings), all_choices(_DEFAULTS)
    for key in _LINKED:
        if (value := choices[key]) != defaults[key]:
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
    """With one choice made, given as a link spells it: a list, one value, or a word in any letter case."""
    name, _, setting = key.partition(".")
    if key in _PLACES:
        return _with_field(settings, key, [list(filter(None, texts)), texts[-1], texts[-1].lower()])
    if name not in DECLARED:
        related = [own for own in _PLACES if own.startswith(f"{name}.")] or [*_LINKED, *DECLARED]
        raise InputError(f"There is no choice named “{key}”. Choose one of: {', '.join(related)}.")
    if not setting:
        return settings.with_preset(name, _option(key, texts[-1], PRESETS))
    return settings.tuned(name, **{setting: _option(key, texts[-1], DECLARED[name].setting(setting).options)})


def with_stored_choice(settings: Settings, key: str, value: Any) -> Settings:
    """With one choice made, given as JSON holds it."""
    return _with_field(settings, key, [value]) if key in _PLACES else with_choice(settings, key, [str(value)])


def _part(settings: Settings, part: str) -> Any:
    return getattr(settings, part) if part else settings


def _with_field(settings: Settings, key: str, spellings: Sequence[Any]) -> Settings:
    """With a field set to the first of `spellings` that its type takes."""
    part, name = _PLACES[key]
    holder = _part(settings, part)
    kind = next(own.type for own in fields(holder) if own.name == name)
    for spelling in spellings:
        with suppress(msgspec.ValidationError):
            changed = replace(holder, **{name: msgspec.convert(spelling, kind, strict=False)})
            return replace(settings, **{part: changed}) if part else changed
    raise _impossible(key, spellings[-1], get_args(kind) if get_origin(kind) is Literal else ())


def _option(key: str, text: str, options: Sequence[T]) -> T:
    """The option that a text spells, in any letter case; "10" and "10.0" are the same."""
    for option in options:
        if text.lower().removesuffix(".0") == str(option).lower().removesuffix(".0"):
            return option
    raise _impossible(key, text, options)


def _impossible(key: str, value: Any, options: Sequence[Any]) -> InputError:
    choices = f" Choose one of: {', '.join(filter(None, map(str, options)))}." if options else ""
    return InputError(f"“{str(value)[:60]}” is not possible for {key}.{choices}")
