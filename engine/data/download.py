"""Download a file once and keep it in a cache folder."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import sleep, time
from typing import TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from platformdirs import user_cache_dir

from ..errors import InputError
from ..reading.source import Source, in_memory
from ..types import Progress, no_progress

MAX_DOWNLOAD_BYTES = 500_000_000
TIMEOUT = 20.0  # seconds of silence from the server
TRIES = 3

T = TypeVar("T")


class _PassingError(InputError):
    """A failure that another try may cure: the server is busy, or it dropped the connection."""


def cache_folder() -> Path:
    """Where downloads are kept: ARRAYLAB_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("ARRAYLAB_CACHE") or user_cache_dir("arraylab")).expanduser()


def read_remote(
    url: str,
    name: str,
    read: Callable[[Source], T],
    *,
    missing: str = "",
    most: int | None = None,
    progress: Progress = no_progress,
) -> T:
    """What `read` makes of the file at `url`, which is cached under `name`.

    A download stays in memory until `read` has accepted it, and enters the cache by one rename. So visitors who ask at
    once never see part of a file, and a killed run leaves none. A cached copy that `read` refuses is fetched again.

    Args:
        read: raises `InputError` for a file that is not what it should be.
        missing: the message to give if the server has no such file.
        most: a lower limit on the bytes than the usual one.
    """
    cached = cache_folder() / name
    try:
        if cached.exists() and cached.stat().st_size <= (most or MAX_DOWNLOAD_BYTES):
            with suppress(InputError):
                return read(cached)
        cached.parent.mkdir(parents=True, exist_ok=True)
        content = _fetch(url, name, missing, most or MAX_DOWNLOAD_BYTES, progress)
        result = read(in_memory(name, content))
        _keep(cached, content)
    except OSError as error:
        raise InputError(
            f"The download folder {cached.parent} cannot be used: {error.strerror}. Set ARRAYLAB_CACHE to another."
        ) from error
    return result


def _keep(path: Path, content: bytes) -> None:
    """Also clears away what a run left that was killed in this very moment."""
    for stale in path.parent.glob(".partial-*"):
        with suppress(OSError):
            if time() - stale.stat().st_mtime > 600:
                stale.unlink()
    partial = path.with_name(f".partial-{uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _fetch(url: str, name: str, missing: str, most: int, progress: Progress) -> bytes:
    for pause in range(1, TRIES):
        with suppress(_PassingError):
            return _try(url, name, missing, most, progress)
        sleep(pause)
    return _try(url, name, missing, most, progress)


def _try(url: str, name: str, missing: str, most: int, progress: Progress) -> bytes:
    import requests  # slow to import, and bundled data needs none of it

    host, file = urlsplit(url).hostname or url, io.BytesIO()
    try:
        response = requests.get(url, stream=True, timeout=TIMEOUT, headers={"Accept-Encoding": "identity"})
    except requests.Timeout as error:
        raise InputError(f"{host} did not answer within {TIMEOUT:g} seconds. Try again later.") from error
    except requests.RequestException as error:
        raise _failure(error, f"{host} cannot be reached. Check the internet connection and try again.") from error
    with response:
        if (status := response.status_code) == requests.codes.not_found:
            raise InputError(missing or f"{host} does not have {name}.")
        if not response.ok:
            kind = _PassingError if status == requests.codes.too_many_requests or status >= 500 else InputError
            raise kind(f"{host} refused to send {name} (HTTP {status}). Try again later.")
        size = int(response.headers.get("Content-Length", 0))
        try:
            for block in response.iter_content(1 << 17):
                file.write(block)
                if max(size, file.tell()) > most:
                    raise InputError(f"{name} is over the download limit of {most / 1e6:,g} MB.")
                progress(min(file.tell() / size, 1) if size else 0)
        except requests.RequestException as error:
            raise _failure(error, f"The download of {name} stalled or was cut off. Try again.") from error
    if not size:
        progress(1)
    return file.getvalue()


def _failure(error: Exception, message: str) -> InputError:
    """A dropped connection is worth another try. Having no network, or a long silence, is not."""
    from urllib3.exceptions import ProtocolError

    return (_PassingError if any(isinstance(cause, ProtocolError) for cause in error.args) else InputError)(message)
