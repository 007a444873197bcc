"""What a report is made of. All text is plain, and is escaped when it is rendered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..figures.base import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str
    is_warning: bool = False


def warning(text: str) -> Note:
    return Note(text, is_warning=True)


@dataclass(frozen=True)
class Formula:
    text: str


@dataclass(frozen=True)
class Headline:
    """Figures by label, each a value or a value with its explanation."""

    figures: Mapping[str, str | tuple[str, str]]


@dataclass(frozen=True)
class Charts:
    """Figures side by side, where they fit."""

    figures: Sequence[Figure]


@dataclass(frozen=True, eq=False)
class Table:
    """Attributes:
    name: what to call it as a file of its own, which has every row.
    percent: the columns that hold shares.
    most_rows, shown: how many rows the report itself shows, and any shorter form in which it shows them.
    """

    name: str
    frame: pd.DataFrame
    percent: Sequence[str] = ()
    most_rows: int | None = None
    shown: pd.DataFrame | None = None


Block = str | Heading | Note | Formula | Headline | Charts | Table
"""Plain text is a paragraph."""
Blocks = Iterator[Block]


@dataclass(frozen=True)
class Report:
    """The `summary` stands above the `chapters`, which go by their titles. Figures name the `classes` in full."""

    title: str
    classes: Sequence[str]
    summary: Sequence[Block]
    chapters: Mapping[str, Sequence[Block]]

    @property
    def warnings(self) -> list[str]:
        return [block.text for block in self._blocks if isinstance(block, Note) and block.is_warning]

    @property
    def _blocks(self) -> list[Block]:
        return [block for chapter in self.chapters.values() for block in chapter]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {block.name: block.frame for block in self._blocks if isinstance(block, Table)}
