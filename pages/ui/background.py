"""Reading in a thread of its own, so that it finishes whatever its owner clicks meanwhile, and stops if they leave."""

import io
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ..engine import InputError, Progress, wording
from . import jobs, text
from .files import File
from .state import visitor
from .visitors import Visitor

T = TypeVar("T")

_PATIENCE = 15.0  # seconds for which work goes on with nobody waiting for it, which covers a reload
_LARGE = 100e6  # bytes above which files take turns, since reading takes several times their size in memory
_large_reads = threading.Semaphore(1)


class _Abandoned(BaseException):
    """Ends work that nobody is waiting for, past any handler of errors."""


@dataclass(eq=False)
class _Task:
    title: str
    then: Callable[[Any], None]
    unchanged: str
    owner: Visitor
    result: Future[Any] = field(default_factory=Future)
    finishing: threading.Lock = field(default_factory=threading.Lock)
    share: float = 0.0
    last_awaited: float = field(default_factory=time.monotonic)

    def progress(self, share: float) -> None:
        self.share = share
        if time.monotonic() > self.last_awaited + _PATIENCE:
            raise _Abandoned

    def run(self, work: Callable[[Progress], Any], size: int) -> None:
        try:
            with _large_reads if size > _LARGE else nullcontext():
                self.progress(0)
                self.result.set_result(work(self.progress))
        except _Abandoned:
            self.result.set_exception(InputError(f"Reading {self.title} was stopped, since the page had been left."))
        except MemoryError:
            self.result.set_exception(InputError(f"The server has too little memory to read {self.title}."))
        except Exception as error:
            self.result.set_exception(error)

    def wait(self, progress: Progress) -> None:
        button, started = None, time.monotonic()
        while wait([self.result], 0.1).not_done:
            self.last_awaited = time.monotonic()
            progress(self.share)
            if not button and self.last_awaited > started + 2:
                button = st.sidebar.empty()
                key, hint = f"stop {id(self)}", "The data in use stays as it is."
                button.button("Stop reading", key, hint, on_click=_stop, icon=":material/stop:")
        if button:
            button.empty()


def _stop() -> None:
    me = visitor()
    me.belongings.tasks[:] = [task for task in me.belongings.tasks if task.owner is not me]


def start(files: Sequence[File], work: Callable[[Progress], T], then: Callable[[T], None], unchanged: str) -> None:
    """Start `work` on files. The visitor's next run waits for it, on any page, and gives its result to `then`.

    `work` must not call Streamlit. An `InputError` from either becomes a notice, which ends with `unchanged`.
    """
    me = visitor()
    task = _Task(wording.listing([file.name for file in files], 2), then, unchanged, me)
    threading.Thread(target=task.run, args=(work, sum(len(file.content) for file in files)), daemon=True).start()
    me.belongings.tasks.append(task)


def finish() -> None:
    """Wait for the work that this tab started, or one of its browser's that has closed or been reloaded."""
    me = visitor()
    tasks = me.belongings.tasks
    while task := next((task for task in tasks if task.owner is me or not task.owner.is_connected), None):
        task.owner = me
        jobs.watched(f"Reading {text.plain(task.title)}", task.wait)
        with task.finishing:  # a run that was just superseded may have come this far too
            if task in tasks:
                _conclude(task, tasks)


def _conclude(task: _Task, tasks: list[_Task]) -> None:
    """If a click ends this run midway, the task stays for the next."""
    try:
        task.then(task.result.result())
    except InputError as error:
        task.owner.notices.append(f"{error} {task.unchanged}")
    except Exception:
        tasks.remove(task)
        raise
    tasks.remove(task)


def uploader(
    label: str, key: str, help: str, take: Callable[[tuple[File, ...]], None], *, several: bool = True
) -> None:
    """An uploader that hands its files to `take` once, and empties, so that they never get mixed with later ones."""
    me = visitor()
    turn = me.times_used.get(key, 0)

    def hand_over() -> None:
        chosen = st.session_state.get(f"{key}.{turn}")
        uploaded = [file for file in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(file, io.BytesIO)]
        if uploaded and me.times_used.get(key, 0) == turn:
            take(tuple(File(file.name, file.getvalue()) for file in uploaded))
            me.times_used[key] = turn + 1
            _release(uploaded)

    if st.file_uploader(label, accept_multiple_files=several, key=f"{key}.{turn}", help=help, on_change=hand_over):
        hand_over()  # a click ended the run in which they arrived before it had taken them
        st.rerun()


def _release(uploaded: Sequence[Any]) -> None:
    """Make Streamlit let go of uploads, which it would keep for the whole session, however many followed them."""
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in uploaded:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
