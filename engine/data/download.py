"""Download a file once and keep it in a cache folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from urllib.parse import urlsplit

import pooch
import requests
from platformdirs import user_cache_dir
from urllib3.exceptions import ProtocolError

from ..errors import InputError
from ..types import Progress, no_progress

MAX_DOWNLOAD_BYTES = 500_000_000
TIMEOUT = 20.0  # seconds of silence from the server
TRIES = 3

pooch.get_logger().setLevel("WARNING")  # it would announce each download on the terminal

T = TypeVar("T")


class _Refusal(Exception):
    """A failure that another try would not cure. It is no `InputError`, since pooch tries again after one of those."""


def fetch(url: str, path: Path, missing: str, progress: Progress) -> None:
    """Make up to `TRIES` tries, with a pause between them, while the server is busy or drops the connection."""
    fetcher = pooch.Pooch(path.parent, "", {path.name: None}, {path.name: url}, retry_if_failed=TRIES - 1)
    try:
        fetcher.fetch(path.name, downloader=lambda url, part, _: _try(url, Path(part), path.name, missing, progress))
    except _Refusal as refusal:
        raise InputError(str(refusal)) from refusal
    progress(1)


def _try(url: str, path: Path, name: str, missing: str, progress: Progress) -> None:
    host = urlsplit(url).hostname or url
    try:
        response = requests.get(url, stream=True, timeout=TIMEOUT, headers={"Accept-Encoding": "identity"})
    except requests.Timeout as error:
        raise _Refusal(f"{host} did not answer within {TIMEOUT:g} seconds. Try again later.") from error
    except requests.RequestException as error:
        raise _failure(error, f"{host} cannot be reached. Check the internet connection and try again.") from error
    with response, path.open("wb") as file:
        if (status := response.status_code) == requests.codes.not_found:
            raise _Refusal(missing or f"{host} does not have {name}.")
        if not response.ok:
            kind = InputError if status == requests.codes.too_many_requests or status >= 500 else _Refusal
            raise kind(f"{host} refused to send {name} (HTTP {status}). Try again later.")
        size = int(response.headers.get("Content-Length", 0))
        try:
            for block in response.iter_content(1 << 17):
                file.write(block)
                if max(size, file.tell()) > MAX_DOWNLOAD_BYTES:
                    raise _Refusal(f"{name} is over the download limit of {MAX_DOWNLOAD_BYTES / 1e6:,g} MB.")
                progress(min(file.tell() / size, 1) if size else 0)
        except requests.RequestException as error:
            raise _failure(error, f"The download of {name} stalled or was cut off. Try again.") from error


def _failure(error: requests.RequestException, message: str) -> Exception:
    """A dropped connection is worth another try. Having no network, or a long silence, is not."""
    return InputError(message) if any(isinstance(cause, ProtocolError) for cause in error.args) else _Refusal(message)


def cache_folder() -> Path:
    """Where downloads are kept: ARRAYLAB_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("ARRAYLAB_CACHE") or user_cache_dir("arraylab")).expanduser()


def read_remote(
    url: str, name: str, read: Callable[[Path], T], *, missing: str = "", progress: Progress = no_progress
) -> T:
    """What `read` makes of the file at `url`, which is cached under `name`.

    A file enters the cache by one rename, and only after `read` has accepted it. So visitors who ask at once never see
    part of a file, and nothing that is cut short stays behind. A cached copy that `read` refuses is fetched again.

    Args:
        read: raises `InputError` for a file that is not what it should be.
        missing: the message to give if the server has no such file.
    """

    cached = cache_folder() / name
    try:
        if cached.exists():
            with suppress(InputError):
                return read(cached)
        cached.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cached.parent, prefix=".partial-") as folder:
            fresh = Path(folder) / name
            fetch(url, fresh, missing, progress)
            content = read(fresh)
            fresh.replace(cached)
    except OSError as error:
        raise InputError(
            f"The download folder {cached.parent} cannot be used: {error.strerror}. Set ARRAYLAB_CACHE to another."
        ) from error
    return content
