"""The exceptions that the engine raises on purpose."""

from collections.abc import Mapping
from dataclasses import dataclass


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
