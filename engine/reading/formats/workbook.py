"""Excel workbooks, each sheet handed on as the tab-separated text that it would be saved as."""

import io
import re
import zipfile
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import InputError
from ...wording import listing
from .. import source
from ..source import refusing_damage
from ..tables.table import Row, Text

_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]{0,99}?\br\s*=\s*["']([A-Za-z]{1,3})(\d{1,9})["'][^>]{0,200}(?<!/)>""")
_SMALL_SHEET = 3_000_000  # cells


def is_workbook(data: bytes) -> bool:
    """A zip archive, as xlsx is, or the compound file of Excel 97."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


class Workbook:
    """A workbook that is within the limits. The `names` of its sheets have the visible ones first."""

    def __init__(self, name: str, data: bytes) -> None:
        with refusing_damage(name, CalamineError):
            if data.startswith(b"PK"):
                _check_extents(name, data)
            self._name, self._book = name, CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self._visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.names = tuple(dict.fromkeys((*self._visible, *(sheet.name for sheet in sheets))))

    def sheets(self, wanted: str | None = None) -> Iterator[tuple[str, Text]]:
        """The wanted sheet, or each visible one that holds anything, with line numbers equal to its row numbers."""
        if wanted is not None and wanted not in self.names:
            raise InputError(f"{self._name} has no sheet “{wanted}”. Its sheets are {listing(self.names)}.")
        is_empty = True
        for name in self._visible if wanted is None else [wanted]:
            with refusing_damage(self._name, CalamineError):
                sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
                lines = ("\t".join(map(_cell_text, row)) for row in (sheet.iter_rows() if sheet.height else ()))
                rows = [Row(number, line) for number, line in enumerate(lines, 1) if line.strip()]
            if rows:
                is_empty = False
                yield name, Text(f"{self._name}, sheet “{name}”", rows)
        if is_empty:
            raise InputError(f"{self._name} is empty{f' on the sheet “{wanted}”' if wanted else ''}.")


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())


def _check_extents(name: str, data: bytes) -> None:
    """A sheet takes memory for every cell up to its farthest, so one that is vast and nearly empty is refused."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            rows, letters, count, tail = 0, "", 0, b""
            with archive.open(member) as stream:
                while block := stream.read(1 << 22):
                    if cells := _FILLED_CELL.findall(tail + block):
                        columns, numbers = map(set, zip(*cells, strict=True))
                        letters = max(letters, *(column.decode().upper().rjust(3, "@") for column in columns))
                        rows, count = max(rows, *map(int, numbers)), count + len(cells)
                    tail = block[-400:]
            width = sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
            source.check(name, rows * width, 1.1 * source.MAX_VALUES, "cells on a sheet")
            if rows * width > max(_SMALL_SHEET, 10 * count):
                raise InputError(
                    f"{name} is too large: a sheet reaches to cell {letters.lstrip('@')}{rows}, though it is nearly "
                    "empty. Delete the stray cells, or copy the table to a new workbook."
                )
