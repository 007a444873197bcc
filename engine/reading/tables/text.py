"""A text file as its numbered lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import charset_normalizer

from ...errors import InputError
from ...types import Progress, no_progress
from .. import limits

T = TypeVar("T")

_CONTENT = re.compile(r'[^\s,;"\x1a\ufeff]')
_OPEN_QUOTE = re.compile(r'(?:^|[\t,;])"(?:[^"\t]|"")*+$')
_CLOSING_QUOTE = re.compile(r'(?:[^"\t]|"")*+(?<![,;])"(?:[\t,;]|$)')


class Row(NamedTuple):
    """A line and its place in the file."""

    number: int
    line: str


@dataclass(frozen=True)
class Text:
    """The lines of a file that hold anything. One that was cut short seldom `ends_its_line`."""

    name: str
    rows: list[Row]
    ends_its_line: bool = True
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if not self.rows:
            raise InputError(f"{self.name} is empty.")

    @property
    def head(self) -> list[str]:
        """The starts of the lines by which a format is known."""
        return [row.line[:5000] for row in self.rows[:60]]


def decode(name: str, data: bytes) -> str:
    """A table is no prose, so no chunk is judged by its looks: the first encoding that all the bytes fit is taken."""
    limits.check_line_length(name, data)
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file. Export the table as tab-separated text or CSV.")
    return str(match)


def split_lines(name: str, content: str) -> Text:
    """LF, CRLF and CR all end a line, except for the stray CRs that submitters leave in GEO's fields."""
    lines = content.split("\r\n" if "\r" in content else "\n", limits.MAX_LINES)
    if any("\r" in line or "\n" in line for line in lines):  # only then is the text copied
        content = content.replace("\r\n", "\n").replace("\r", "" if "\n!S" in content[:100_000] else "\n")
        lines = content.split("\n", limits.MAX_LINES)
    limits.check(name, len(lines), limits.MAX_LINES, "lines")
    for place in [place for place, line in enumerate(lines) if _is_open(line)] if '"' in content else ():
        end = place + 1  # a line break inside quotes becomes a space
        while _is_open(lines[place]) and (rest := _rest_of_cell(lines[end : min(end + 20, place + 200)])):
            lines[place] = " ".join((lines[place], *rest))
            lines[end : end + len(rest)], end = [""] * len(rest), end + len(rest)
    rows = [Row(number, line.lstrip("\ufeff")) for number, line in enumerate(lines, 1) if _CONTENT.search(line)]
    return Text(name, rows, not lines[-1])


def _is_open(line: str) -> bool:
    last = line.rfind('"')
    return 0 <= last < len(line) - 1 and bool(line.count('"', 0, last + 1) % 2 and _OPEN_QUOTE.search(line[-2000:]))


def _rest_of_cell(lines: list[str]) -> list[str]:
    end = next((place for place, line in enumerate(lines) if '"' in line or "\t" in line), None)
    return lines[: end + 1] if end is not None and _CLOSING_QUOTE.match(lines[end]) else []


def spread(items: Sequence[T], count: int, ends: int) -> list[T]:
    """The first and last few items, and about `count` more at even steps between them."""
    if len(items) <= count + 2 * ends:
        return list(items)
    return [*items[:ends], *items[ends : -ends : (len(items) - 2 * ends) // count], *items[-ends:]]
