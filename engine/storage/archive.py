"""The files that ArrayLab writes for itself: a zip of one JSON manifest and NumPy arrays, which holds no code."""

import io
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec
import numpy as np

from ..errors import InputError
from ..types import Array

MAX_MANIFEST_BYTES = 100_000_000
MAX_ARRAY_BYTES = 1_400_000_000
_LIMITS = (
    f"The limits are {MAX_ARRAY_BYTES / 1e9:g} GB of values and {MAX_MANIFEST_BYTES / 1e6:g} MB of names and notes."
)
_DAMAGE = (ValueError, KeyError, EOFError, RuntimeError, OverflowError, BadZipFile, zlib.error, TokenError)


class InvalidArchiveError(ValueError):
    """What is wrong with a file, as a clause."""


class _Heading(msgspec.Struct):
    format: str = ""
    version: int = 0


@dataclass(frozen=True)
class Archive:
    """An open file. Its `manifest` is still JSON, for the reader to decode by the types of its `version`."""

    version: int
    manifest: bytes
    members: ZipFile

    def array(self, name: str) -> Array:
        member = self.members.getinfo(f"{name}.npy")
        with self.members.open(member) as stream:  # the header first, since NumPy sets aside whatever memory it states
            np.lib.format.read_magic(stream)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            if dtype.hasobject or member.file_size != stream.tell() + dtype.itemsize * math.prod(shape):
                raise InvalidArchiveError("its values are not a plain array of the size that it states")
        with self.members.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


@dataclass(frozen=True)
class ArchiveFormat:
    """Attributes:
    name, version: what the manifest states under `format` and `version`.
    manifest: the manifest's name in the zip.
    description: what users call such a file, as in "a saved ArrayLab analysis".
    """

    name: str
    version: int
    manifest: str
    description: str

    def write(self, entries: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
        self.write_to(content := io.BytesIO(), entries, arrays)
        return content.getvalue()

    def write_to(self, file: BinaryIO, entries: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        manifest = msgspec.json.encode({"format": self.name, "version": self.version, **entries})
        if len(manifest) > MAX_MANIFEST_BYTES or sum(array.nbytes for array in arrays.values()) > MAX_ARRAY_BYTES:
            raise InputError(f"This is too large for {self.description}. {_LIMITS}")
        with ZipFile(file, "w") as members:
            members.writestr(ZipInfo(self.manifest), manifest, ZIP_DEFLATED, compresslevel=1)
            for name, array in arrays.items():
                with members.open(f"{name}.npy", "w") as stream:  # not compressed, which is slow and gains little
                    np.save(stream, array, allow_pickle=False)

    @contextmanager
    def open(self, file_name: str, content: bytes) -> Iterator[Archive]:
        """Whatever is wrong with the file, here or as the caller decodes it, becomes an `InputError` that names it."""
        foreign = InputError(f"{file_name} is not {self.description}. Expression files are loaded on the Data page.")
        if not content.startswith(b"PK"):
            raise foreign
        try:
            with ZipFile(io.BytesIO(content)) as members:
                if self.manifest not in members.namelist():
                    raise foreign
                manifest = self._read_manifest(members)
                heading = msgspec.json.decode(manifest, type=_Heading)
                if heading.format != self.name or heading.version < 1:
                    raise foreign
                if heading.version > self.version:
                    raise InputError(f"{file_name} was saved by a newer ArrayLab. Update ArrayLab to open it.")
                yield Archive(heading.version, manifest, members)
        except InputError:
            raise
        except (InvalidArchiveError, msgspec.ValidationError) as error:
            raise InputError(f"{file_name} cannot be opened: {str(error)[:200]}.") from error
        except _DAMAGE as error:
            raise InputError(f"{file_name} is damaged or cut short. Save or copy it again.") from error

    def _read_manifest(self, members: ZipFile) -> bytes:
        size, total = members.getinfo(self.manifest).file_size, sum(m.file_size for m in members.infolist())
        if size > MAX_MANIFEST_BYTES or total - size > MAX_ARRAY_BYTES:
            raise InvalidArchiveError(f"it is too large. {_LIMITS.removesuffix('.')}")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members.infolist()):
            raise InvalidArchiveError("it is compressed in an unknown way")
        with members.open(self.manifest) as stream:
            return stream.read(size)
