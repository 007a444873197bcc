"""Work that may take long: it shows progress, stops when the visitor moves on, and gives way to other visitors."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import wording
from engine.analysis.section import Job
from engine.types import Progress, no_progress

from . import internals

T = TypeVar("T")

_SHOW_AFTER = 0.4  # seconds before a bar appears
_LONG_AFTER = 0.5  # seconds after which a run of a page stops counting as quick
_MOST_WAIT = 0.25  # seconds that a long run gives way at each step, so that it is never starved
_UNASKED = 4.0  # expected seconds up to which a job starts without its button
_TRIAL = 3.0  # processor seconds after which the time left can be estimated
_ASK_ABOVE = 90.0  # estimated seconds above which work that nobody asked for stops to ask
_LONGEST_QUEUE = 10.0  # seconds for which work in spare time waits for its turn
_CAN_STOP = "Moving any control stops it, and what was finished is kept."

_bar_place: ContextVar[DeltaGenerator] = ContextVar("where this run draws its bars")
_was_asked_for = ContextVar("whether the visitor pressed a button for this work", default=False)
_run_starts: dict[int, float] = {}
_run_ended = threading.Condition()
_spare_turn = threading.Lock()

_LEAST_PAUSE = 1.0  # seconds
_MOST_SHARE = 0.03  # of the server's time

_has_run = threading.Event()


class _TakesMinutes(BaseException):
    """Ends a run of a page, with the seconds that its work would still take."""


@contextmanager
def counted_run() -> Iterator[None]:
    """Mark a run, to which long work gives way for its first moments."""
    _run_starts[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        with _run_ended:
            del _run_starts[threading.get_ident()]
            _run_ended.notify_all()


@contextmanager
def page_run() -> Iterator[None]:
    """A run of a whole page. Its bars appear here, as does the question before work that would take minutes."""
    _bar_place.set(place := st.empty())
    _was_asked_for.set(st.session_state.get("take minutes", False))
    try:
        with counted_run():
            yield
    except _TakesMinutes as stopped:
        with place.container(border=True):
            st.markdown(
                f"**This will take about {wording.duration(stopped.args[0])}.** Fewer folds or repeats, or k-fold "
                "validation in place of leave-one-out, would be quicker."
            )
            st.button("Start", key="take minutes", type="primary", icon=":material/play_arrow:", help=_CAN_STOP)


def _nothing_is_quick() -> bool:
    return max(_run_starts.copy().values(), default=0) < time.monotonic() - _LONG_AFTER


def _give_way() -> None:
    with _run_ended:
        _run_ended.wait_for(_nothing_is_quick, _MOST_WAIT)


class _Bar:
    """A `Progress` that draws itself once the work has taken a moment, so that quick work sends nothing."""

    def __init__(self, label: str, place: DeltaGenerator) -> None:
        self.label, self.place = label, place
        self.processor_at_start = time.thread_time()
        self.started = self.drawn = time.monotonic()

    @property
    def is_drawn(self) -> bool:
        return self.drawn > self.started

    def __call__(self, share: float) -> None:
        internals.end_run_if_superseded()
        now, used = time.monotonic(), time.thread_time() - self.processor_at_start
        if not _was_asked_for.get() and (left := _seconds_left(used, share)) > _ASK_ABOVE:
            raise _TakesMinutes(left)
        if now > max(self.started + _SHOW_AFTER, self.drawn + 0.2):
            self.drawn = now
            self.place.progress(min(share, 1.0), self._text(share, now - self.started))
        if used > _LONG_AFTER:  # by processor time, or on a busy server quick work would wait too
            _give_way()

    def _text(self, share: float, seconds: float) -> str:
        left = _seconds_left(seconds, share)
        return f"{self.label}: about {wording.duration(left)} to go" if left > 5 else self.label


def _seconds_left(spent: float, share: float) -> float:
    return spent * (1 - share) / share if share > 0 and spent > _TRIAL else 0


def watched(label: str, work: Callable[[Progress], T], place: DeltaGenerator | None = None) -> T:
    """Do `work`, with a progress bar once it has taken a moment. A download is made outside any run, and has none."""
    if not (place := place or _bar_place.get(None)):
        return work(no_progress)
    bar = _Bar(label, place)
    try:
        return work(bar)
    except internals.RunStopped:
        if bar.is_drawn:
            _say_stopped(place)
        raise
    finally:
        if bar.is_drawn:
            place.empty()


def in_spare_time(job: Job[T], place: DeltaGenerator | None = None) -> T:
    """The result of a job that can wait for every viewer's headline. Such jobs take turns, and give way often."""

    def work(progress: Progress) -> T:
        def step(share: float) -> None:
            progress(share)
            _give_way()

        deadline = time.monotonic() + _LONGEST_QUEUE
        while not (has_turn := _spare_turn.acquire(timeout=0.1)) and time.monotonic() < deadline and not job.is_done:
            progress(0)
        try:
            step(0)
            return job.run(step)
        finally:
            if has_turn:
                _spare_turn.release()

    if job.is_done:
        return job.run()
    with _run_ended:
        if threading.get_ident() in _run_starts:
            _run_starts[threading.get_ident()] = 0  # no longer a quick run
        _run_ended.notify_all()
    return watched("Working", work, place)


def _say_stopped(place: DeltaGenerator) -> None:
    """In place of the bar, which would otherwise stay, frozen."""
    message = "The work was stopped. What was finished is kept: press any button or move any control to carry on."
    internals.draw_after_stop(lambda: place.info(message))


def on_request(label: str, job: Job[T]) -> T | None:
    """The result of a job. A long one shows its expected time and waits for its button, and is None until then."""
    if job.seconds <= _UNASKED or job.is_done:
        return watched("Working", job.run)
    place = st.empty()
    with place.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(label, type="primary", icon=":material/play_arrow:", help=_CAN_STOP)
        if job.seconds < float("inf"):
            st.caption(f"This takes about {wording.duration(job.seconds)}.")
    if not pressed:
        return None
    running = place.container()
    running.button("Stop", icon=":material/stop:", help="Abandon this job.")  # any click starts a new run, ending this
    _was_asked_for.set(True)
    try:
        result = watched("Working", job.run, running.empty())
    except internals.RunStopped:
        _say_stopped(place)
        raise
    place.empty()
    return result


def collect_soon() -> None:
    """Collect garbage between runs, or the arrays that they leave in cycles would pile up.

    Streamlit's own collection after every run is switched off: it takes longer than most runs, and longer with every
    viewer.
    """
    _has_run.set()
    _collector()


@cache
def _collector() -> None:
    threading.Thread(target=_collect_after_runs, name="garbage", daemon=True).start()


def _collect_after_runs() -> None:
    seconds = 0.0
    while _has_run.wait():
        time.sleep(max(_LEAST_PAUSE, seconds / _MOST_SHARE))
        _has_run.clear()
        started = time.thread_time()
        gc.collect()
        seconds = time.thread_time() - started
