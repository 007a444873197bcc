"""From a path or an upload to the bytes of the files that it holds."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import InputError
from ..types import Array

MAX_BYTES = 1_500_000_000
"""The largest file, counted after decompression."""
MAX_LINE_LENGTH = 25_000_000
MAX_LINES = 2_000_000
MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000
MAX_SPOTS = 1_200_000
MAX_MAGNITUDE = 1e15
"""No measurement of expression comes near this, and sums of squares of much larger numbers overflow."""

Source = str | Path | IO[bytes]

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_BINARY = re.compile(rb"PK\x03|\xd0\xcf|\x89HDF|RD[XB]|[XB]\n\0|\x1f\x8b")
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^/]+$|read_?me|licen[cs]e|Thumbs\.db)|/$|\.(pdf|docx?|md|png|html)$", re.I)
_DAMAGE = (EOFError, OSError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
MOST_FILES = 8


def check(name: str, amount: float, limit: float, unit: str) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(f"{name} is too large: the limit is {limit:,.0f} {unit}.")


def check_size(name: str, size: int) -> None:
    check(name, size / 1e6, MAX_BYTES / 1e6, "MB after decompression")


def check_shape(name: str, *, genes: int, samples: int) -> None:
    check(name, genes, MAX_GENES, "genes")
    check(name, samples, MAX_SAMPLES, "samples")
    check(name, genes * samples, MAX_VALUES, "values")


def check_line_length(name: str, data: bytes) -> None:
    """Refuse a giant line before it is decoded."""
    for end in range(MAX_LINE_LENGTH, len(data) + 1, MAX_LINE_LENGTH):
        if all(data.find(ending, end - MAX_LINE_LENGTH, end) < 0 for ending in (b"\n", b"\r")):
            raise InputError(f"{name} is too large: the limit is {MAX_LINE_LENGTH:,} characters on a line.")


def impossible_cell(values: Array) -> tuple[int, ...] | None:
    """Where the first value is that no measurement could have."""
    if max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)) <= MAX_MAGNITUDE:
        return None
    return tuple(np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0])


def impossible_value(place: str, value: float) -> InputError:
    if abs(value) == float("inf"):
        return InputError(f"{place}: the value is infinite, as after the log of zero. Replace it, or leave it empty.")
    return InputError(
        f"{place}: {value:g} is too large to be a measurement. If it stands for a missing value, leave the cell empty."
    )


def source_name(source: Source) -> str:
    """The file's name without its folder."""
    return Path(source if isinstance(source, str | Path) else str(getattr(source, "name", "the file"))).name


def read_bytes(source: Source) -> bytes:
    """The whole content, decompressed. A file object is read from its start and left open."""
    name = source_name(source)
    try:
        with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as stream:
            check_size(name, stream.seek(0, io.SEEK_END))
            stream.seek(0)
            return _decompressed(name, stream.read())
    except OSError as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}.") from error


def unpack(source: Source) -> list[tuple[str, bytes]]:
    """The name and content of a file, or of each file in a zip archive."""
    name, data = source_name(source), read_bytes(source)
    if not data.startswith(b"PK\x03\x04"):
        return [(name, data)]
    with refusing_damage(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(name, sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return [(name, data)]
        paths, members = [path for path in archive.namelist() if not _CLUTTER.search(path)], []
        if not 1 <= len(paths) <= MOST_FILES:
            raise InputError(f"{name} is an archive of {len(paths):,} files. Give just the matrix and its labels.")
        for path in paths:
            members.append((Path(path).name, _decompressed(name, _read_within_limits(name, archive.open(path)))))
            check_size(name, sum(len(content) for _, content in members))
        return members


@contextmanager
def refusing_damage(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn the ways in which libraries fail on a broken archive into one message."""
    failures: tuple[type[Exception], ...] = (*_DAMAGE, *errors)
    try:
        yield
    except InputError:
        raise
    except failures as error:
        raise InputError(
            f"{name} is damaged or cut short, or locked with a password. Download or save it again."
        ) from error


def _decompressed(name: str, data: bytes) -> bytes:
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, data):
            with refusing_damage(name):
                return _read_within_limits(name, decompress(io.BytesIO(data)))
    return data


def _read_within_limits(name: str, stream: IO[bytes]) -> bytes:
    """Stop as soon as a small compressed file turns out to hold too much."""
    content, lines, block = io.BytesIO(), 0, stream.read(MAX_LINE_LENGTH)
    is_text = not _BINARY.match(block)
    while block:
        check_size(name, content.tell() + len(block))
        if is_text:
            check_line_length(name, block)
            check(name, lines := lines + block.count(b"\n"), MAX_LINES, "lines")
        content.write(block)
        block = stream.read(MAX_LINE_LENGTH)
    return content.getvalue()


def source_size(source: Source) -> int:
    return Path(source).stat().st_size if isinstance(source, str | Path) else source.seek(0, io.SEEK_END)


def portable(source: Source) -> Source:
    """The source in a form that another process can open."""
    if isinstance(source, str | Path):
        return Path(source).absolute()
    source.seek(0)
    file = io.BytesIO(source.read())
    file.name = source_name(source)
    return file
