"""A report as one HTML file."""

import html
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import plotly.io
from plotly.offline import get_plotlyjs

from ..figures.base import Figure, chart_config
from ..wording import as_cells

_LINE = 32  # characters of a class's name on one line of a figure
_COLUMNS = 8  # that fit on a printed page beside a table's first

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_function"] = lambda value, **_: plotly.io.json.to_json_plotly(value)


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


def render_report(report: Report, image_format: str = "png") -> str:
    return _templates.get_template("report.html").render(
        report=report,
        today=date.today(),
        kind=lambda block: type(block).__name__,
        table_parts=_table_parts,
        printable=partial(_with_whole_names, classes=report.classes),
        plotly_js=get_plotlyjs(),
        plotly_template=plotly.io.templates["plotly_white"].layout.to_plotly_json(),
        config=chart_config(image_format) | {"responsive": True},
    )


def _table_parts(table: Table) -> list[tuple[pd.DataFrame, list[bool]]]:
    """The shown rows as text, and whether each column holds numbers. A wide table is split to fit the page."""
    frame = (table.frame if table.shown is None else table.shown).iloc[: table.most_rows]
    frame = frame.reset_index(allow_duplicates=True) if frame.index.name else frame
    shown = as_cells(frame, table.percent)
    others = np.arange(1, frame.shape[1])
    parts = ([0, *part] for part in np.array_split(others, math.ceil(len(others) / _COLUMNS) or 1))
    return [(shown.iloc[:, part], [kind.kind in "fi" for kind in frame.dtypes.iloc[part]]) for part in parts]


def _with_whole_names(figure: Figure, classes: Sequence[str]) -> Figure:
    """Undo the shortening of class names, which suits a screen, where pointing at a name shows it whole."""
    restored = []

    def whole(label: str) -> str:
        name, ending = re.split(r"(?= \([\d.]+\)\Z)|\Z", html.unescape(label.replace("<br>", " ")), maxsplit=1)
        pattern = re.compile(".*".join(map(re.escape, name.split("…"))))
        if "…" not in name or len(found := list(filter(pattern.fullmatch, classes))) != 1:
            return label
        restored.append(lines := textwrap.wrap(found[0] + ending, _LINE))
        return "<br>".join(html.escape(line, quote=False) for line in lines)

    def named(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        ticks = {"ticktext": [*map(whole, part["ticktext"])]} if "ticktext" in part else {}
        return part | ticks | ({"name": whole(part["name"])} if "name" in part else {})

    data, layout = [*map(named, figure["data"])], {key: named(part) for key, part in figure["layout"].items()}
    lines = sum(map(len, {tuple(name) for name in restored}))
    title = " against ".join(whole(part).replace("<br>", " ") for part in layout["title"]["text"].split(" against "))
    layout["title"] = layout["title"] | {"text": title} if "…" in layout["title"]["text"] else layout["title"]
    return {"data": data, "layout": layout | {"height": layout["height"] + 20 * lines}}
