"""Settings as the query of an address, and back. Only what differs from the defaults is written."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

from ..data.scale import SCALES
from ..declaration import PRESETS
from .settings import DECLARED, MOST_FOLDS, MOST_REPEATS, MOST_SEED, SCHEMES, Design, Settings

Query = dict[str, list[str]]
T = TypeVar("T")

CHOICES: dict[str, Sequence[str] | range] = {
    "scale": SCALES,
    "scheme": tuple(SCHEMES),
    "folds": range(2, MOST_FOLDS + 1),
    "repeats": range(1, MOST_REPEATS + 1),
    "seed": range(MOST_SEED + 1),
}


def _plain_fields(settings: Settings) -> dict[str, object]:
    return {"scale": settings.scale, "stages": settings.stages, "scan": settings.scan, **asdict(settings.design)}


def to_query(settings: Settings) -> Query:
    query, defaults = {"data": [settings.dataset]}, _plain_fields(Settings())
    for key, value in _plain_fields(settings).items():
        if value != defaults[key]:
            query[key] = list(value) if isinstance(value, tuple) else [str(value)]
    query |= {name: [preset] for name, preset in settings.presets.items()}
    for name, changes in settings.changes.items():
        query |= {f"{name}.{key}": [str(value)] for key, value in changes.items()}
    return query


def from_query(query: Mapping[str, Sequence[str]]) -> tuple[Settings, list[str]]:
    """The settings in a query, and a notice for each value that had to be left at its default."""
    settings, notices, defaults = Settings(), [], _plain_fields(Settings())
    for key in sorted(query, key=lambda key: "." in key):  # a preset comes before the changes to it
        texts = tuple(query[key])
        name, _, setting = key.partition(".")
        if not texts or not (key == "data" or key in defaults or name in DECLARED):
            continue
        try:
            if key == "data":
                settings = replace(settings, dataset=texts[-1])
            elif key in defaults:
                value = texts if isinstance(defaults[key], tuple) else _option(texts[-1], CHOICES.get(key, texts))
                in_design = key in Design.__dataclass_fields__
                settings = settings.with_design(**{key: value}) if in_design else replace(settings, **{key: value})  # type: ignore[arg-type]
            elif not setting:
                settings = settings.with_preset(name, _option(texts[-1], PRESETS))
            else:
                settings = settings.tuned(
                    name, **{setting: _option(texts[-1], DECLARED[name].setting(setting).options)}
                )
        except ValueError:
            notices.append(f"The link's {key[:40]} of “{texts[-1][:40]}” is not possible, so the default is used.")
    return settings, notices


def _option(text: str, options: Sequence[T]) -> T:
    """The option that a text spells, in any letter case; "10" also spells 10.0."""
    for option in options:
        if text.lower() in (str(option).lower(), str(option).removesuffix(".0")):
            return option
    raise ValueError(text)
