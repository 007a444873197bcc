"""Telling files apart by their content, and reading a matrix with the right reader."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from ...data.expression import ExpressionData
from ...errors import InputError
from ...wording import listing
from ..assemble import Parsed, assemble
from ..block import rows_of
from ..options import Reading, ReadOptions
from ..source import Source, Text, read_bytes, source_name, to_text
from ..table import read_table
from . import arff, gct, orange, soft, workbook
from .cls import is_cls

_READERS: tuple[tuple[Callable[[list[str]], bool], Callable[[Text], Parsed]], ...] = (
    (gct.is_gct, gct.read_gct),
    (gct.is_res, gct.read_res),
    (soft.is_soft, soft.read_gds),
    (soft.is_series, soft.read_series),
    (arff.is_arff, arff.read_arff),
    (orange.is_orange, orange.read_orange),
)
_SCAN = re.compile(r'^"?ATF\b|^FEPARAMS\b|\bmorphR\b|\bCH1I_MEAN\b|\bCh1 Intensity \(Mean\)|\bF635 Me', re.M)


@dataclass(frozen=True)
class File:
    """A file's content after decompression, and its sheets if it is a workbook."""

    name: str
    data: bytes
    sheets: tuple[str, ...] = ()

    def text(self, sheet: str | None = None) -> Text:
        """The file as text; of a workbook, the named or the first sheet."""
        if not self.sheets:
            return to_text(self.name, self.data)
        if sheet is not None and sheet not in self.sheets:
            raise InputError(f"{self.name} has no sheet “{sheet}”. Its sheets are {listing(self.sheets)}.")
        return workbook.sheet_text(self.name, self.data, sheet or self.sheets[0])


def open_file(source: Source) -> File:
    """Load a path or an upload."""
    name, data = source_name(source), read_bytes(source)
    return File(name, data, workbook.sheet_names(name, data) if workbook.is_workbook(data) else ())


def first_lines(text: Text) -> list[str]:
    """The starts of the lines by which a format is known."""
    lines = [row.line[:5000] for row in islice(rows_of(text), 60)]
    if not lines:
        raise InputError(f"{text.name} is empty.")
    return lines


def read_matrix(file: File, options: ReadOptions) -> tuple[ExpressionData, Reading]:
    """Read the matrix in a file. In a workbook it is on the chosen sheet, else on the first that has a table."""
    if not file.sheets:
        return _read_text(file.text(), options)
    for sheet in file.sheets if options.sheet is None else [options.sheet]:
        text = file.text(sheet)
        if options.sheet is not None or _count_numbers(text) >= 20:
            break
    else:
        sheet = max(file.sheets, key=lambda sheet: _count_numbers(file.text(sheet)))
        text = file.text(sheet)
    data, reading = _read_text(text, options)
    return data, replace(reading, format="Excel workbook", sheet=sheet, sheets=file.sheets, decimals=())


def _count_numbers(text: Text) -> int:
    return len(re.findall(rb"\t-?\d", text.data[:1_000_000]))


def _read_text(text: Text, options: ReadOptions) -> tuple[ExpressionData, Reading]:
    lines = first_lines(text)
    if is_cls(lines):
        raise InputError(f"{text.name} is a CLS file, which holds only classes. Load it together with its matrix.")
    read = next((read for recognises, read in _READERS if recognises(lines)), None)
    if read is None and _SCAN.search("\n".join(lines)):
        raise InputError(
            f"{text.name} comes from the scan of one array. Load it as a scan, not as an expression matrix."
        )
    return assemble(text.name, read(text) if read else read_table(text, options), options)
