"""The exceptions that the engine raises on purpose, and the check that every set of choices makes of itself."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import numpy as np


class InputError(ValueError):
    """Data or a setting that cannot work. The message names the cause in words that a user can act on."""


@dataclass(frozen=True)
class Question:
    """A doubt about a study's design that only the user can settle.

    Attributes:
        field: the field of `Design`, or else of `Settings`, that the answer goes in.
        choices: each answer as that field takes it, with its words. The likeliest comes first.
        reason: what raises the doubt.
    """

    field: str
    text: str
    choices: Mapping[str, str]
    reason: str = ""


class AmbiguousDesignError(InputError):
    """The result depends on the answer to a question."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.question = question

    def __str__(self) -> str:
        question = self.question
        answers = " or ".join(f"{question.field}={answer!r}" for answer in question.choices)
        return f"{question.reason} {question.text} Answer with {answers}.".lstrip()


def check_choice(what: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise InputError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


@dataclass(frozen=True)
class Choices:
    """A frozen dataclass of a user's choices, which refuses a value that the type of its field rules out."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value, origin = getattr(self, field.name), get_origin(field.type)
            if isinstance(value, list):
                object.__setattr__(self, field.name, tuple(value))
            if origin is Literal:
                check_choice(field.name, value, get_args(field.type))
            elif origin is Annotated:
                try:
                    msgspec.convert(np.asarray(value).tolist(), field.type)
                except msgspec.ValidationError as error:
                    raise InputError(f"{field.name} cannot be {value!r}. {error}.") from None
