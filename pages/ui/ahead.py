"""While the server is idle, work out what a slider's other positions show, so that a move finds it in the cache."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from ..engine import DECLARED, Progress, Settings, Shape
from . import jobs

T = TypeVar("T")
View = Callable[[Settings], object]
"""Works out what a page shows under some settings, and leaves it in the cache."""

_IDLE_AFTER = 0.35  # seconds after the last run, in which the browser draws it
_MOST_SECONDS = 6.0  # of work after each run

_requests: SimpleQueue[tuple[View, Sequence[Settings]]] = SimpleQueue()
_is_started = threading.Event()


class _NotIdle(BaseException):
    """A visitor's run has begun."""


def start() -> None:
    _is_started.set()
    threading.Thread(target=_serve, name="ahead", daemon=True).start()


def work_out(view: View, *sliders: Iterable[tuple[int, Settings]]) -> None:
    """Ask for the positions of some sliders, each with its distance from the present one. The nearest come first."""
    if _is_started.is_set():
        positions = sorted((position for slider in sliders for position in slider), key=lambda position: position[0])
        _requests.put((view, [settings for distance, settings in positions if distance]))


def positions(settings: Settings, method: str, names: Iterable[str], shape: Shape | None) -> list[tuple[int, Settings]]:
    """Those of a method's sliders."""
    values, found = settings.values(method, shape), []
    for setting in map(DECLARED[method].setting, names):
        options, now = setting.offered(values, shape), values[setting.name]
        if setting.is_numeric and setting.applies(values) and now in options:
            steps = enumerate(options, -options.index(now))
            found += [(abs(step), settings.tuned(method, **{setting.name: option})) for step, option in steps]
    return found


def when_idle(label: str, work: Callable[[Progress], T]) -> T:
    """The watcher for such work: it ends as soon as a visitor needs the server."""
    return work(_give_way)


def _give_way(share: float = 0) -> None:
    if jobs.idle_seconds() < _IDLE_AFTER:
        raise _NotIdle


def _serve() -> None:
    while True:
        _work_through(*_latest_request())


def _latest_request() -> tuple[View, Sequence[Settings]]:
    """Wait for a request, and then for the server to be idle. Each new request supersedes the one before."""
    request = _requests.get()
    while jobs.idle_seconds() < _IDLE_AFTER or not _requests.empty():
        with suppress(Empty):
            request = _requests.get(timeout=0.05)
    return request


def _work_through(view: View, candidates: Sequence[Settings]) -> None:
    end = time.monotonic() + _MOST_SECONDS
    with suppress(_NotIdle):
        for settings in candidates:
            _give_way()
            if time.monotonic() > end:
                return
            with suppress(ValueError, ArithmeticError):  # the visitor is told if they move there
                view(settings)
