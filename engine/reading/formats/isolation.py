"""Parse a file in a process of its own.

A damaged file can crash the HDF5 library, and a small R file can unfold into more objects than fit in memory. Either
would otherwise end the server, and with it every visitor's work.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from ...errors import InputError

T = TypeVar("T")

MAX_MEMORY = 3_000_000_000
MAX_SECONDS = 180


def isolated(read: Callable[[], T], failure: str) -> T:
    """What `read` returns, or its `InputError`. If the process ends in any other way, the message is `failure`.

    Only our own call and its result are pickled. The file travels inside them as plain bytes.
    """
    command = [sys.executable, "-c", f"import sys; sys.path = sys.argv[1:]; from {__name__} import serve; serve()"]
    try:
        child = subprocess.run(
            [*command, *sys.path],
            input=pickle.dumps((read, MAX_MEMORY)),
            capture_output=True,
            check=True,
            timeout=MAX_SECONDS,
        )
    except subprocess.SubprocessError as error:
        raise InputError(failure) from error
    if isinstance(result := pickle.loads(child.stdout), InputError):
        raise result
    return result


def serve() -> None:
    """The child's side of `isolated`."""
    read, max_memory = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_watch_memory, args=(max_memory,), daemon=True).start()
    try:
        result = read()
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer, protocol=pickle.HIGHEST_PROTOCOL)


def _watch_memory(limit: int) -> None:
    while psutil.Process().memory_info().rss < limit:
        time.sleep(0.05)
    os._exit(1)
