"""What is downloaded: file names that tell the data and the settings, and tables that a spreadsheet opens safely."""

import hashlib
import io
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.expression import ExpressionData
from ..data.catalogue import is_public
from ..declaration import Method, Values
from ..methods.common import PREPARATION
from ..methods.table import METHODS
from ..prediction.choices import PREDICT
from .settings import SHARED, Settings

if TYPE_CHECKING:
    from .analysis import Analysis

_LONGEST = 150  # characters, well within what file systems take
_DEFAULTS = Settings()
_VALIDATIONS = {"loo": "leave-one-out", "split": "test set", "cohort": "test cohort"}
_FOLDS = ("scheme", "folds", "repeats", "seed", "column", "train", "test")
"""The fields of the design that say how samples are held out."""
_PARTS = ("genes", "prediction", "survival", "subtypes")
_IMPLIED = {
    "all": ("model", "methods", "studies", "new samples", *_PARTS),
    "methods": ("validation",),
    "studies": ("validation",),
    "validation": ("design",),
    **dict.fromkeys((*METHODS, "prediction", "survival"), ("validation",)),
    **dict.fromkeys(("genes", "subtypes"), ("design",)),
}

_FORMULA = re.compile(
    r"""
    (?: ^ (?=[\s\0\u200b\ufeff]* [=@+\-＝＠＋－])
      | (?<=[;\t\r\n]) (?="* [=@+\-＝＠＋－]) )  # where semicolons separate, a new cell starts there
    (?! (?: [+-](?:\d+\.?|\d*\.\d+)(?:[eE][+-]?\d+)? | [+\-/]+ ) (?:;|\Z))  # "-1" and "+/-" can run nothing
    """,
    re.VERBOSE,
)
_SHEET_ROWS, _SHEET_COLUMNS = 2**20 - 1, 2**14


def file_stem(data: ExpressionData) -> str:
    """A file name for what is exported from this data. Its hash keeps a script from reading some other data's file."""
    words = re.findall(r"[A-Za-z0-9]+", data.name.partition(".")[0][:40])
    return "-".join([*(words or ["analysis"]), data.digest[:6]])


def file_name(data: ExpressionData) -> str:
    return f"{file_stem(data)}.arraylab"


def download_name(*parts: str) -> str:
    """The parts as a file name with no extension. One that is cut short, or loses a + or a *, ends in a hash."""
    words = (re.findall(r"\d+\.\d+|[^\W_]+", part.lower()) for part in parts)
    name = "_".join("-".join(own) for own in words if own)
    if len(name.encode()) <= _LONGEST and not re.search(r"[+*<>]", "".join(parts)):
        return name
    whole = hashlib.sha256(repr(parts).encode()).hexdigest()
    return f"{name.encode()[: _LONGEST - 7].decode(errors='ignore')}_{whole[:6]}"


def download_stem(analysis: "Analysis", subject: str, *depends: str) -> str:
    """A file name, without its extension, that tells the data and those choices that the file `depends` on.

    Args:
        depends: any of "design" (the classes, samples, roles and kind of values), "validation", a method's name,
            "methods", "model" (the final one), "genes", "prediction", "survival", "subtypes", "studies" and
            "new samples", or "all". Each brings with it those that it rests on.
    """
    settings, data = analysis.settings, analysis.data
    model = "survival" if settings.prediction.outcome == "survival" else settings.prediction_method
    wanted, implied = [*depends], _IMPLIED | {"model": (model, "prediction", PREDICT.name)}
    for name in wanted:
        wanted += implied.get(name, ())
    words = [
        *_classifier_words(settings, wanted),
        *(word for part in _PARTS if part in wanted for word in _choices(settings, part)),
        *_inputs(analysis, wanted),
    ]
    source = data.name[:40] if is_public(settings.dataset) else file_stem(data)
    return download_name(source, subject[:50], " ".join(words), " ".join(_design_words(analysis, wanted)))


def method_words(method: Method, preset: str, values: Values) -> str:
    """A method, its preset, and each value in use that is not the preset's."""
    return " ".join([method.title, preset, *_departures(method, preset, values, *SHARED)])


def _classifier_words(settings: Settings, wanted: Collection[str]) -> Iterator[str]:
    for name, method in METHODS.items():
        if name in wanted or ("methods" in wanted and (name in settings.presets or settings.is_tuned(name))):
            yield method_words(method, settings.preset(name), settings.values(name))
    if PREDICT.name in wanted:
        yield from _departures(PREDICT, settings.preset(PREDICT.name), settings.values(PREDICT.name), "method")


def _departures(method: Method, preset: str, values: Values, *omitted: str) -> Iterator[str]:
    for setting in method.settings:
        value = values[setting.name]
        if setting.name not in omitted and setting.applies(values) and value != setting.preset_value(preset):
            yield f"{setting.label} {setting.text(value)}"


def _design_words(analysis: "Analysis", wanted: Collection[str]) -> Iterator[str]:
    if "design" not in wanted:
        return
    settings, design = analysis.settings, analysis.cohort.design
    if design.label:
        yield f"by {design.label}"
    if "validation" in wanted:
        folds = f"{design.folds} fold" + f" {design.scheme}" * (design.scheme in ("grouped", "training"))
        yield _VALIDATIONS.get(design.scheme, folds)
    yield from _choices(settings, "design", "label", *(_FOLDS[:2] if "validation" in wanted else _FOLDS))
    for setting in PREPARATION:
        if (value := getattr(settings, setting.name)) != getattr(_DEFAULTS, setting.name):
            yield f"{setting.label} {setting.text(value)}"
    if "methods" in wanted and settings.stages is not None:
        yield " ".join(["stages", *settings.stages])


def _choices(settings: Settings, part: str, *omitted: str) -> Iterator[str]:
    chosen, usual = getattr(settings, part), getattr(_DEFAULTS, part)
    for name in (own.name for own in fields(chosen) if own.name not in omitted):
        if (value := getattr(chosen, name)) != getattr(usual, name):
            yield f"{name} {value or 'none'}" if isinstance(value, str | tuple) else f"{name} {value}"


def _inputs(analysis: "Analysis", wanted: Collection[str]) -> Iterator[str]:
    if "genes" in wanted and analysis.gene_sets:
        yield analysis.gene_sets.name[:30]
    if "studies" in wanted:
        yield from map(file_stem, analysis.other_studies)
    if "new samples" in wanted and analysis.new_samples:
        yield file_stem(analysis.new_samples)
    if "new samples" in wanted and analysis.opened_model:
        yield f"model file {analysis.opened_model.digest[:6]}"


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    table = table.rename(index=_inert, columns=_inert).rename_axis(index=_inert, columns=lambda name: None)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            table.isetitem(place, table.iloc[:, place].map(_inert))
    return table


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, the same on every system, with the index if it has a name."""
    return inert(table).to_csv(index=_has_named_index(table), lineterminator="\n").encode("utf-8-sig")


def _has_named_index(table: pd.DataFrame) -> bool:
    return any(name is not None for name in table.index.names)


def to_workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """An Excel workbook with a list of contents, and a sheet for each table.

    Text is stored and formatted as text, so SEPT2 does not become a date, nor "=A1" a formula.
    """
    import xlsxwriter  # slow to import

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:  # else private tables pass through the disk
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        contents = book.add_worksheet("Contents")
        contents.set_column(0, 1, 45)
        contents.write_row(0, 0, ("Table", "Sheet", "Rows"), bold)
        for number, (name, table) in enumerate(tables.items(), 1):
            table = table.reset_index(allow_duplicates=True) if _has_named_index(table) else table
            contents.write_string(number, 0, name)
            contents.write_number(number, 2, len(table))
            if len(table) > _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
                contents.write_string(number, 1, "Too large for Excel: download it as CSV")
                continue
            title = " ".join(re.findall(r"[^\W_]+", name))[:31].strip().capitalize()
            if not title or title.lower() in ("history", *(sheet.name.lower() for sheet in book.worksheets())):
                title = f"{title[:26]} ({number})"
            contents.write_url(number, 1, f"internal:'{title}'!A1", string=title)
            _fill(book.add_worksheet(title), table, bold, text)
    return content.getvalue()


def _fill(sheet: Any, table: pd.DataFrame, bold: Any, text: Any) -> None:
    sheet.freeze_panes(1, 1)
    for place, (heading, column) in enumerate(table.items()):
        sheet.write_string(0, place, str(heading), bold)
        width = max(len(str(heading)), 10 if column.dtype.kind in "biuf" else column.head(50).map(str).str.len().max())
        sheet.set_column(place, place, min(width + 2, 50))
        rows = np.flatnonzero(column.notna()) + 1
        for row, cell in zip(rows.tolist(), column.dropna().tolist(), strict=True):
            if isinstance(cell, bool):
                sheet.write_boolean(row, place, cell)
            elif isinstance(cell, (int, float)) and math.isfinite(cell):
                sheet.write_number(row, place, cell)
            elif cell != "":
                sheet.write_string(row, place, str(cell), text)
