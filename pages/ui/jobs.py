"""Work that may take long: it shows progress, stops when the visitor moves on, and gives way to other visitors."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import streamlit as st

from ..engine import Job, Progress

T = TypeVar("T")

_SHOW_AFTER = 0.4  # seconds before a bar appears
_LONG_AFTER = 1.0  # seconds after which a job gives way
_MOST_WAIT = 0.25  # seconds that it then waits at each step, so that it is never starved
_UNASKED = 4.0  # expected seconds up to which a job starts without its button

_quick_runs: set[int] = set()
_quiet = threading.Condition()
_slots = threading.Semaphore(2)


@contextmanager
def quick_run() -> Iterator[None]:
    """Mark this run of a page as one that long jobs give way to."""
    _quick_runs.add(threading.get_ident())
    try:
        yield
    finally:
        _stop_being_quick()


def _stop_being_quick() -> None:
    with _quiet:
        _quick_runs.discard(threading.get_ident())
        _quiet.notify_all()


def watched(label: str, work: Callable[[Progress], T]) -> T:
    """Do `work`, with a progress bar once it has taken a moment."""
    bar, started = st.empty(), time.monotonic()
    drawn = started + _SHOW_AFTER

    def progress(share: float) -> None:
        nonlocal drawn
        _ = "visitor" in st.session_state  # Streamlit ends a superseded run when it touches the session state
        now = time.monotonic()
        if now > drawn:
            bar.progress(min(share, 1.0), label)
            drawn = now + 0.2
        if now > started + _LONG_AFTER:
            _stop_being_quick()
            with _quiet:
                _quiet.wait_for(lambda: not _quick_runs, _MOST_WAIT)

    try:
        return work(progress)
    finally:
        if time.monotonic() > started + _SHOW_AFTER:
            bar.empty()


def on_request(label: str, job: Job[T]) -> T | None:
    """The result of a job. A long one waits for its button, and is None until then."""
    if job.seconds <= _UNASKED or job.is_done:
        return watched("Working", job.run)
    button = st.empty()
    if not button.button(label, type="primary", icon=":material/play_arrow:", help="It can be stopped at any time."):
        return None
    button.button("Stop", icon=":material/stop:", help="Abandon this job.")  # any click starts a new run, ending this

    def queued(progress: Progress) -> T:
        while not _slots.acquire(timeout=0.2):
            progress(0)
        try:
            return job.run(progress)
        finally:
            _slots.release()

    result = watched("Working", queued)
    button.empty()
    return result
