"""Download a file once and keep it in a cache folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from platformdirs import user_cache_dir

from ..errors import InputError
from ..types import Progress, no_progress

T = TypeVar("T")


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
    from .transfer import fetch  # its HTTP libraries are slow to import, and bundled data needs none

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
