"""From files to the visitor's data, new samples or other studies. Whatever fails leaves all of those as they were."""

import io
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine import AmbiguousFileError, InputError, NotAMatrixError, wording
from engine.types import Progress

from . import internals, jobs
from .state import visitor
from .visitors import Labels, Purpose, Recipe, Symbols, Upload, UploadedFile, Visitor

T = TypeVar("T")

_PATIENCE = 15.0  # seconds for which work goes on with nobody waiting for it, which covers a reload
_LARGE = 100e6  # bytes above which files take turns, since reading takes several times their size in memory
_large_reads = threading.Semaphore(1)

WAITING = "waiting files"
_UNCHANGED = {
    "data": "The previous data stays loaded.",
    "new samples": "The calls are still for the previous samples.",
    "study": "The studies stay as they were.",
}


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


@dataclass(frozen=True)
class WaitingFiles:
    """Files that cannot be read until the visitor has answered. `target` is the data that they would change."""

    recipe: Recipe
    doubt: AmbiguousFileError
    target: str


@dataclass(frozen=True)
class _Received:
    upload: Upload
    target: str = ""
    news: str = ""


def uploader(
    label: str, key: str, help: str, take: Callable[[tuple[UploadedFile, ...]], None], *, several: bool = True
) -> None:
    """An uploader that hands its files to `take` once, and empties, so that they never get mixed with later ones."""
    me = visitor()
    turn = me.times_used.get(key, 0)

    def hand_over() -> None:
        chosen = st.session_state.get(f"{key}.{turn}")
        uploaded = [file for file in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(file, io.BytesIO)]
        if uploaded and me.times_used.get(key, 0) == turn:
            take(tuple(UploadedFile(file.name, file.getvalue()) for file in uploaded))
            me.times_used[key] = turn + 1
            internals.release_uploads(uploaded)

    if st.file_uploader(label, accept_multiple_files=several, key=f"{key}.{turn}", help=help, on_change=hand_over):
        hand_over()  # a click ended the run in which they arrived before it had taken them
        st.rerun()


def start(
    files: Sequence[UploadedFile], work: Callable[[Progress], T], then: Callable[[T], None], unchanged: str
) -> None:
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
        jobs.watched("Reading your files", task.wait)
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


def _stop() -> None:
    me = visitor()
    me.belongings.tasks[:] = [task for task in me.belongings.tasks if task.owner is not me]


def bring(files: tuple[UploadedFile, ...], purpose: Purpose) -> None:
    """Read new files. If they turn out to be labels, they go to the upload that is in use for this purpose."""
    me = visitor()
    target = {"data": me.data_name, "new samples": me.new_key, "study": "".join(me.studies[-1:])}[purpose]
    present, waiting = me.upload_named(target), me.kept(WAITING)

    def work(progress: Progress) -> _Received | WaitingFiles:
        try:
            return _attempt(Recipe(files, purpose=purpose), progress)
        except NotAMatrixError as other:
            if other.kind != "sample sheet":
                raise
            if waiting and not waiting.target and waiting.recipe.purpose == purpose:
                return _attempt(replace(waiting.recipe, start=(*waiting.recipe.start, *files)), progress)
        names = wording.listing([file.name for file in files])
        verdict = f"This is a sample sheet or a file of classes, not an expression matrix: {names}."
        if not present:
            raise InputError(f"{verdict} Upload it with its matrix, or under Add labels on the Data page.")
        try:
            outcome = _labelled(present, files, target, progress)
        except InputError as mismatch:
            raise InputError(f"{verdict} It does not fit “{present.data.name}”. {mismatch}") from None
        news = "This is a sample sheet or a file of classes, so its labels were added to your data."
        return replace(outcome, news=news) if isinstance(outcome, _Received) else outcome

    start(files, work, _apply, _UNCHANGED[purpose])


def add_labels(files: tuple[UploadedFile, ...]) -> None:
    target = visitor().data_name
    if present := visitor().as_upload(target):
        apply = partial(_apply, news=f"The labels were added to “{present.data.name}”.")
        start(files, partial(_labelled, present, files, target), apply, "The labels stay as they were.")


def add_symbols(target: str, files: tuple[UploadedFile, ...]) -> None:
    """`target` names the data in use, the new samples or another study."""

    def work(progress: Progress) -> _Received:
        assert present
        upload = present.adding(Symbols(files[0]))
        return _Received(upload, target, upload.data.notes[-1])

    if present := visitor().as_upload(target):
        start(files, work, _apply, "The gene symbols stay as they were.")


def read_again(recipe: Recipe, target: str) -> None:
    start(recipe.files, partial(_attempt, recipe, target=target), _apply, _UNCHANGED[recipe.purpose])


def _attempt(
    recipe: Recipe, progress: Progress, target: str = "", earlier: Upload | None = None
) -> _Received | WaitingFiles:
    try:
        return _Received(recipe.read(earlier, progress), target)
    except AmbiguousFileError as doubt:
        return WaitingFiles(recipe, doubt.with_traceback(None), target)


def _labelled(
    upload: Upload, files: tuple[UploadedFile, ...], target: str, progress: Progress
) -> _Received | WaitingFiles:
    """Join labels. Those that do not fit unlabelled data may show that its table lies the other way."""
    recipe = upload.recipe
    try:
        return _attempt(recipe.adding(*map(Labels, files)), progress, target, upload)
    except InputError:
        if isinstance(recipe.start, tuple) and not upload.data.label_columns and not recipe.last_labels:
            with suppress(InputError):
                together = replace(recipe, start=(*recipe.start, *files)).read(progress=progress)
                if together.data.values.shape == upload.data.values.shape[::-1]:
                    return _Received(together, target)
        raise


def _apply(outcome: _Received | WaitingFiles, news: str = "") -> None:
    me = visitor()
    if isinstance(outcome, WaitingFiles):
        files = outcome.recipe.files
        title = wording.listing([file.name for file in files])
        me.belongings.keep(WAITING, outcome, title, sum(len(file.content) for file in files))
        return
    upload = outcome.upload
    if outcome.target:
        me.hold_in_place_of(outcome.target, upload)
    else:
        _put_to_use(upload)
    if (waiting := me.kept(WAITING)) and set(waiting.recipe.files) <= set(upload.recipe.files):
        me.drop(WAITING)
    samples, genes = upload.data.values.shape
    shape = f"{wording.counted(samples, 'sample')} and {wording.counted(genes, 'gene')}"
    me.news.append(outcome.news or news or f"“{upload.data.name}” was read: {shape}.")


def _put_to_use(upload: Upload) -> None:
    me = visitor()
    lost = me.data_name if me.has_lost(me.data_name) else ""
    key = me.hold(upload)
    if upload.recipe.purpose == "study":
        me.use_studies((*me.studies, key))
    elif upload.recipe.purpose == "new samples":
        me.use_new_samples(key)
    elif key == lost and me.settings.reading != upload.recipe.options:
        read_again(replace(upload.recipe, options=me.settings.reading), key)  # as it was corrected before it was lost
    else:
        me.choose(key)
