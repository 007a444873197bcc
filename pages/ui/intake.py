"""From files to the visitor's data, new samples or other studies. Whatever fails leaves all of those as they were."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..engine import AmbiguousFileError, InputError, NotAMatrixError, Progress, wording
from . import background
from .files import File, Purpose, Recipe, Upload
from .state import visitor
from .visitors import PRIVATE, is_upload

QUESTION = "question"
_UNCHANGED = {
    "data": "The previous data stays loaded.",
    "new samples": "The calls are still for the previous samples.",
    "study": "The studies stay as they were.",
}


@dataclass(frozen=True)
class Question:
    """Files that cannot be read until the visitor has answered. `target` is the data that they would change."""

    recipe: Recipe
    doubt: AmbiguousFileError
    target: str


@dataclass(frozen=True)
class _Outcome:
    upload: Upload
    target: str = ""
    news: str = ""


def _attempt(
    recipe: Recipe, progress: Progress, target: str = "", earlier: Upload | None = None
) -> _Outcome | Question:
    try:
        return _Outcome(recipe.read(earlier, progress), target)
    except AmbiguousFileError as doubt:
        return Question(recipe, doubt.with_traceback(None), target)


def _labelled(upload: Upload, files: tuple[File, ...], target: str, progress: Progress) -> _Outcome | Question:
    """Join labels. Those that do not fit unlabelled data may show that its table lies the other way."""
    recipe = upload.recipe
    try:
        return _attempt(recipe.with_labels(files), progress, target, upload)
    except InputError:
        if isinstance(recipe.start, tuple) and not upload.data.label_columns and not recipe.labels:
            with suppress(InputError):
                together = replace(recipe, start=(*recipe.start, *files)).read(progress=progress)
                if together.data.values.shape == upload.data.values.shape[::-1]:
                    return _Outcome(together, target)
        raise


def _as_upload(name: str) -> Upload | None:
    me = visitor()
    if is_upload(name):
        return me.kept(name)
    data = me.data_named(name)
    return Recipe(data).read() if data else None


def bring(files: tuple[File, ...], purpose: Purpose) -> None:
    """Read new files. If they turn out to be labels, they go to the upload that is in use for this purpose."""
    me = visitor()
    target = {"data": me.data_name, "new samples": me.new_key, "study": "".join(me.studies[-1:])}[purpose]
    present, waiting = me.kept(target), me.kept(QUESTION)

    def work(progress: Progress) -> _Outcome | Question:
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
        return replace(outcome, news=news) if isinstance(outcome, _Outcome) else outcome

    background.start(files, work, _apply, _UNCHANGED[purpose])


def add_labels(files: tuple[File, ...]) -> None:
    target = visitor().data_name
    if present := _as_upload(target):
        apply = partial(_apply, news=f"The labels were added to “{present.data.name}”.")
        background.start(files, partial(_labelled, present, files, target), apply, "The labels stay as they were.")


def add_symbols(files: tuple[File, ...]) -> None:
    def work(progress: Progress) -> _Outcome:
        assert present
        upload = replace(present.recipe, symbols=files[0]).read(present)
        upload.is_confirmed = present.is_confirmed or not present.recipe.files
        return _Outcome(upload, target, upload.data.notes[-1])

    target = visitor().data_name
    if present := _as_upload(target):
        background.start(files, work, _apply, "The gene symbols stay as they were.")


def read_again(recipe: Recipe, target: str) -> None:
    background.start(recipe.files, partial(_attempt, recipe, target=target), _apply, _UNCHANGED[recipe.purpose])


def _apply(outcome: _Outcome | Question, news: str = "") -> None:
    me = visitor()
    if isinstance(outcome, Question):
        files = outcome.recipe.files
        title = wording.listing([file.name for file in files])
        me.belongings.keep(QUESTION, outcome, title, sum(len(file.content) for file in files))
        return
    upload, target = outcome.upload, outcome.target
    key = me.hold(upload, target if is_upload(target) else "")
    if (waiting := me.kept(QUESTION)) and set(waiting.recipe.files) <= set(upload.recipe.files):
        me.drop(QUESTION)
    if target and target != key:  # public data with the visitor's labels, which takes its place and its choices
        me.studies = tuple(key if name == target else name for name in me.studies)
        if target == me.data_name:
            me.belongings.choices[key] = replace(me.choices, settings=replace(me.settings, dataset=PRIVATE))
            me.choose(key)
    elif not target:
        _put_to_use(key, upload.recipe.purpose)
    samples, genes = upload.data.values.shape
    shape = f"{wording.counted(samples, 'sample')} and {wording.counted(genes, 'gene')}"
    me.news.append(outcome.news or news or f"“{upload.data.name}” was read: {shape}.")


def _put_to_use(key: str, purpose: Purpose) -> None:
    me = visitor()
    if purpose == "data":
        me.choose(key)
    elif purpose == "study":
        me.add_studies([key])
    else:
        me.use_new_samples(key)
