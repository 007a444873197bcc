"""From a path or an upload to the bytes of the files that it holds."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..errors import InputError

Source = str | Path | IO[bytes]

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|~\$|read_?me|licen[cs]e|Thumbs\.db)|/$|\.(pdf|docx?|md|png|html)$", re.I
)
BY_PRODUCT = re.compile(
    r"(^|/)(aux_info|libParams|logs|multiqc\w*|[^/]*\.stat|[^/]*_STAR\w+)/|(SJ\.out\.tab|Log(\.\w+)?\.out|abundance\.h5)$"
    r"|\.(json|log|summary|jcounts|bai|bam|cram|sam|bw|bigwig|fastq|fq|fa|fasta|parcel)(\.gz)?$",
    re.I,
)
"""What sequencing pipelines write beside their counts."""
_DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def source_path(source: Source) -> str:
    """The path, or as much of it as an upload has."""
    return str(source if isinstance(source, str | Path) else getattr(source, "name", "the file")).replace("\\", "/")


def source_name(source: Source) -> str:
    """The file's name without its folder."""
    return Path(source_path(source)).name


def source_size(source: Source) -> int:
    """The bytes of a file as it is stored, or of a folder's files."""
    with _refusing_closed(source):
        if not isinstance(source, str | Path):
            return source.seek(0, io.SEEK_END)
        return sum(
            path.stat().st_size for path in (_files_in(Path(source)) if Path(source).is_dir() else [Path(source)])
        )


def portable(source: Source) -> Source:
    """The source in a form that another process can open."""
    if isinstance(source, str | Path):
        return Path(source).absolute()
    return in_memory(source_path(source), stored_bytes(source))


def in_memory(name: str, content: bytes) -> IO[bytes]:
    file = io.BytesIO(content)
    file.name = name
    return file


def read_bytes(source: Source) -> bytes:
    """The whole content, decompressed. A file object is read from its start and left open."""
    return _decompressed(source_name(source), stored_bytes(source))


def is_web_page(start: bytes) -> bool:
    return (
        re.match(rb"\W{0,40}<(!doctype html|html|head|body|\?xml[^>]*>\s*<(!doctype )?html)", start, re.I) is not None
    )


def unpack(source: Source) -> Iterator[tuple[str, bytes]]:
    """The path and content of a file, or of each file in a folder, a zip archive or a tar archive."""
    path, name = source_path(source), source_name(source)
    if isinstance(source, str | Path) and Path(source).is_dir():
        yield from (
            (f"{path}/{file.relative_to(source).as_posix()}", read_bytes(file)) for file in _files_in(Path(source))
        )
        return
    content = [read_bytes(source)]  # handed on by `pop`, so that a large file is not kept here as well
    with refusing_damage(name):
        if content[0][257:262] == b"ustar":
            tar = tarfile.TarFile(fileobj=io.BytesIO(content[0]))
            members = {own.name: file.read for own in tar if own.isfile() and (file := tar.extractfile(own))}
        elif content[0].startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(content[0]))
            members = {own: partial(archive.read, own) for own in archive.namelist()}
        else:
            members = {}
        if not members or _WORKBOOK_PARTS.intersection(members):
            yield path, content.pop()
            return
        for member in sorted(filter(_is_wanted, members), key=_by_number):
            yield f"{name}/{member}", _decompressed(name, members[member]())


@contextmanager
def refusing_damage(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn the ways in which libraries fail on a broken file into one message."""
    failures: tuple[type[Exception], ...] = (*_DAMAGE, *errors)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except failures as error:
        raise InputError(
            f"{name} is damaged or cut short, or locked with a password. Download or save it again."
        ) from error


@contextmanager
def _refusing_closed(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{source_name(source)} cannot be opened: {error.strerror}.") from error


def stored_bytes(source: Source) -> bytes:
    with (
        _refusing_closed(source),
        Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file,
    ):
        file.seek(0)
        return file.read()


def _files_in(folder: Path) -> list[Path]:
    paths = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return [folder / path for path in sorted(filter(_is_wanted, paths), key=_by_number)]


def _is_wanted(path: str) -> bool:
    return not (_CLUTTER.search(path) or BY_PRODUCT.search(path))


def _by_number(path: str) -> str:
    """A key that sorts S2 before S10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path)


def _decompressed(name: str, data: bytes) -> bytes:
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, data):
            content = io.BytesIO()
            with refusing_damage(name):
                shutil.copyfileobj(decompress(io.BytesIO(data)), content)
            return content.getvalue()
    return data
