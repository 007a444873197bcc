"""How large data may be, and how much the reading of a file may cost.

A small file can unfold into more than fits in memory in countless ways, and a damaged one can crash a library. So no
reader guards against those itself. Each runs in a worker process, which is stopped when it takes more memory or time
than the size of its files warrants.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np
import psutil

from ..errors import InputError
from ..types import Array, Progress
from ..wording import duration, listing
from .source import Source, is_folder, portable, source_name, source_size

T = TypeVar("T")

MAX_BYTES = 1_500_000_000
MAX_GENES = 250_000
MAX_SAMPLES = 10_000
MAX_VALUES = 75_000_000
MAX_ANNOTATIONS = 2_000
MAX_SPOTS = 1_200_000
MAX_MAGNITUDE = 1e15
"""No measurement of expression comes near this, and sums of squares of much larger numbers overflow."""

MEMORY, MEMORY_PER_BYTE, MAX_MEMORY = 1e9, 30, 6e9
"""The worker's allowance. Gzipped read counts, which unfold far, take about 17 times their size to read."""
SECONDS, SECONDS_PER_BYTE = 15, 5e-6
"""Processor time, so that a busy computer refuses nothing that an idle one reads."""

_IDLE_MEMORY = 400e6  # a worker that has grown past this is ended, which gives its memory back
_START = """
import importlib.util, sys
package, module, *sys.path = sys.argv[1:]
sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))
importlib.import_module(module).serve()
"""
"""The worker's program. It skips the engine's `__init__`, whose imports would treble the time to start."""

_places = threading.BoundedSemaphore(4)  # so that many uploads at once cannot add up to too much either
_idle: list["_Worker"] = []
_is_worker = False


def check(name: str, amount: float, limit: float, unit: str) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(f"{name} is too large: the limit is {limit:,.0f} {unit}.")


def check_shape(name: str, *, genes: int, samples: int) -> None:
    check(name, genes, MAX_GENES, "genes")
    check(name, samples, MAX_SAMPLES, "samples")
    check(name, genes * samples, MAX_VALUES, "values")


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


def within_limits(read: Callable[..., T], *sources: Source, progress: Progress | None = None) -> T:
    """What `read(*sources)` returns in a worker process. Any way in which that fails is an `InputError`.

    `read` is a function of a module, or a `partial` of one. It is given `progress` by keyword, if there is one.
    Only our own call and its result are pickled: a file travels inside them as plain bytes.
    """
    if _is_worker:
        return read(*sources, progress=progress) if progress else read(*sources)
    name, size = listing(map(source_name, sources), 2, quoted=False), sum(map(source_size, sources))
    if not any(map(is_folder, sources)):  # whose files are read one at a time
        check(name, size / 1e6, MAX_BYTES / 1e6, "MB")
    with _places:
        worker = _take_worker()
        try:
            result = worker.run(partial(read, *map(portable, sources)), name, size, progress)
        except MemoryError as error:
            raise InputError(f"{name} is too large for the memory of this computer.") from error
        finally:
            _put_back(worker)
    return result


def warm_up() -> None:
    """Start a worker now, so that the first upload does not wait for it."""
    _idle.append(_take_worker())


def serve() -> None:
    """The worker's side: answer each request, and end when the program that started it does, however that ends."""
    global _is_worker
    _is_worker, requests, replies = True, SimpleQueue[Any](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints gets among the replies
    gc.set_threshold(50_000)  # a table makes an object for each line, and none of them is garbage

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def reply(kind: str, content: object) -> None:
        pickle.dump((kind, content), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    def answer(read: Callable[..., object], reports: bool) -> tuple[str, object]:
        try:
            return "result", read(progress=partial(reply, "progress")) if reports else read()
        except (InputError, MemoryError) as error:
            kind = type(error) if isinstance(error, InputError) else MemoryError
            return "error", (kind, (str(error),), vars(error))
        except Exception:
            return "failure", traceback.format_exc()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        reply(*answer(*requests.get()))


class _Worker:
    """A process that reads one file after another."""

    def __init__(self) -> None:
        self.owner, self.is_ready = os.getpid(), True
        self.process = psutil.Popen(
            [sys.executable, "-c", _START, __name__.rsplit(".", 2)[0], __name__, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=1 << 20,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )

    def run(self, read: Callable[..., T], name: str, size: int, progress: Progress | None) -> T:
        memory, seconds = min(MEMORY + MEMORY_PER_BYTE * size, MAX_MEMORY), SECONDS + SECONDS_PER_BYTE * size
        replies, deadline, self.is_ready = SimpleQueue[tuple[str, Any]](), self.cost()[1] + seconds, False
        threading.Thread(target=self._exchange, args=((read, bool(progress)), replies), daemon=True).start()
        kind: str = "progress"
        content: Any = None
        while kind == "progress":
            used, spent = self.cost()
            if used > memory or spent > deadline:
                excess = f"{memory / 1e9:.1f} GB of memory" if used > memory else duration(seconds)
                raise InputError(
                    f"{name} is too large: reading it takes over {excess}, far more than a file of its size should. "
                    "Look for stray cells, empty columns or very long text, or save just the part that you need."
                )
            if used > 2 * _IDLE_MEMORY and psutil.virtual_memory().available < _IDLE_MEMORY:
                raise MemoryError
            with suppress(Empty):
                kind, content = replies.get(timeout=0.02)
                if kind == "progress" and progress:
                    progress(content)
        if kind == "failure":
            message = f"{name} cannot be read: it is damaged, or too large for the memory of this computer."
            raise InputError(message) from RuntimeError(content)
        if kind == "error":
            error = content[0].__new__(content[0], *content[1])  # not by its `__init__`, which composes the message
            vars(error).update(content[2])
            self.is_ready = isinstance(error, InputError)
            raise error
        self.is_ready = True
        return content

    def cost(self) -> tuple[float, float]:
        """The memory in use, and the processor time so far. On Windows, the work is done by a launcher's child."""
        with suppress(psutil.Error):
            process = (self.process.children() if sys.platform == "win32" else []) or [self.process]
            return process[0].memory_info().rss, sum(process[0].cpu_times()[:2])
        return 0, 0

    def end(self) -> None:
        with suppress(OSError, psutil.Error), self.process:  # leaving the block closes the pipes, and waits
            self.process.kill()

    def _exchange(self, request: object, replies: SimpleQueue[tuple[str, Any]]) -> None:
        """Runs in a thread, so that the worker is watched while its pipes block."""
        try:
            pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            while (reply := pickle.load(self.process.stdout))[0] == "progress":
                replies.put(reply)
        except Exception:
            reply = "failure", traceback.format_exc()
        replies.put(reply)


def _take_worker() -> _Worker:
    with suppress(IndexError):
        while worker := _idle.pop():
            if worker.owner == os.getpid() and worker.process.poll() is None:
                return worker
    return _Worker()


def _put_back(worker: _Worker) -> None:
    if worker.is_ready and not _idle and worker.cost()[0] < _IDLE_MEMORY:
        _idle.append(worker)
    else:
        worker.end()


@atexit.register
def _end_idle_workers() -> None:
    while _idle:
        _idle.pop().end()
