"""Excel workbooks, each sheet handed on as the tab-separated text that it would be saved as."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from python_calamine import CalamineError, CalamineWorkbook

from ...errors import InputError
from ..block import check_shape
from ..source import Text, check_size


def is_workbook(data: bytes) -> bool:
    """A zip archive, as xlsx is, or the compound file of Excel 97."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheet_names(name: str, data: bytes) -> tuple[str, ...]:
    """The sheets of a workbook that is within the limits."""
    with _opened(name, data) as workbook:
        return tuple(workbook.sheet_names)


def sheet_text(name: str, data: bytes, sheet: str) -> Text:
    """One sheet, with line numbers equal to its row numbers."""
    content = io.BytesIO()
    with _opened(name, data) as workbook:
        for row in workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False):
            content.write(("\t".join(map(_cell_text, row)) + "\n").encode())
    return Text(f"{name}, sheet “{sheet}”", content.getvalue())


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())


@contextmanager
def _opened(name: str, data: bytes) -> Iterator[CalamineWorkbook]:
    try:
        if data.startswith(b"PK"):
            _check_archive(name, data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            yield workbook
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, cut short, locked with a password, "
            "or a zip archive of other files."
        ) from error


def _check_archive(name: str, data: bytes) -> None:
    """Refuse by the unpacked size and by each sheet's extent, before any cell is read."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(name, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as stream:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(2000))
            if extent:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
                shorter, longer = sorted((columns, int(extent[2])))
                check_shape(name, genes=longer, samples=shorter)
