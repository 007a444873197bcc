"""From a path or an upload to the bytes of the files that it holds."""

import bz2
import gzip
import io
import lzma
import os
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
_OTHER_ARCHIVES = {
    "analysis.json": "a saved analysis. Open it on Save and share",
    "model.json": "a model file. Open it on Predict",
    "word/document.xml": "a Word document. Copy its table to a spreadsheet, and give that",
}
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


def is_folder(source: Source) -> bool:
    return isinstance(source, str | Path) and Path(source).is_dir()


def source_size(source: Source) -> int:
    """The bytes of a file as it is stored, or of a folder's files."""
    with _opening(source):
        if not isinstance(source, str | Path):
            return source.seek(0, io.SEEK_END)
        return sum(map(os.path.getsize, _files_in(Path(source)).values() if is_folder(source) else [source]))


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


def unpack(source: Source) -> Iterator[tuple[str, float, bytes]]:
    """The path of a file, or of each in a folder or an archive, the share of them that it completes, and its bytes."""
    path, name = source_path(source), source_name(source)
    members: dict[str, Callable[[], bytes]] = {}
    with refusing_damage(name):
        if is_folder(source):
            members = {own: partial(stored_bytes, file) for own, file in _files_in(Path(path)).items()}
        elif (content := [read_bytes(source)])[0][257:262] == b"ustar":
            tar = tarfile.TarFile(fileobj=io.BytesIO(content[0]))
            members = {own.name: file.read for own in tar if own.isfile() and (file := tar.extractfile(own))}
        elif archive := _zip_archive(name, content[0]):
            members = {own: partial(archive.read, own) for own in archive.namelist()}
        else:
            yield path, 1, content.pop()  # so that a large file is not kept here as well
        wanted = sorted(filter(_is_wanted, members), key=_by_number)
        for done, member in enumerate(wanted, 1):
            yield f"{name}/{member}", done / len(wanted), _decompressed(member, members[member]())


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
def _opening(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{source_name(source)} cannot be opened: {error.strerror}.") from error


def stored_bytes(source: Source) -> bytes:
    with (
        _opening(source),
        Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file,
    ):
        file.seek(0)
        return file.read()


def _zip_archive(name: str, data: bytes) -> zipfile.ZipFile | None:
    """None for any other file, and for a workbook, which is a zip archive too."""
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK\x03\x04") else None
    members = set(archive.namelist() if archive else ())
    for member in members.intersection(_OTHER_ARCHIVES):
        raise InputError(f"{name} is {_OTHER_ARCHIVES[member]}.")
    return archive if members.isdisjoint(_WORKBOOK_PARTS) else None


def _files_in(folder: Path) -> dict[str, Path]:
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {own: path for own, path in paths.items() if _is_wanted(own)}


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
