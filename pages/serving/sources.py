"""The data sets that a visitor can choose, and loading those that they use.

A name is a bundled or downloadable set, one study of such a set, a GEO accession, a file of the shared folder, or the
key of an upload.
"""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from engine import Analysis, ExpressionData, InputError, Settings, read_files
from engine.analysis.cohort import Cohort
from engine.cache import shared
from engine.data.catalogue import ACCESSION, STUDIES, folder_datasets, is_public, load_public
from engine.data.datasets import DATASETS, DEFAULT_DATASET
from engine.design.resolving import design_without_faults, resolve_design
from engine.reading import limits
from engine.types import Progress, no_progress

from . import jobs
from .state import current_analysis, visitor
from .storage import SHARED_CACHE
from .visitors import PRIVATE, is_upload

_FOLDER = "lab/"
_NO_FOLDER = "The server's data folder cannot be read at present, so its files are not on offer."


@dataclass(frozen=True)
class Example:
    """Public data to start from, with any other studies and new samples, and an `edit` of its default settings."""

    data: str
    studies: tuple[str, ...] = ()
    new: str = ""
    edit: Callable[[Settings], Settings] | None = None


def _folder_files() -> dict[str, tuple[Path, ...]]:
    if not (folder := os.environ.get("ARRAYLAB_DATA_DIR")):
        return {}
    try:
        return {_FOLDER + name: paths for name, paths in folder_datasets(folder).items()}
    except (InputError, OSError):
        visitor().tell_once(_NO_FOLDER)
        return {}


def choices() -> dict[str, str]:
    """Each name on offer, with its text in the menu."""
    me = visitor()
    names = {name: f"Yours: {title}" for name, title in me.upload_titles().items()}
    for name in (*DATASETS, *STUDIES):
        names[name] = name if DATASETS[name.partition("/")[0]].is_ready else f"{name} (download)"
    names |= {name: name for name in (*_folder_files(), *filter(ACCESSION.fullmatch, [*me.belongings.choices]))}
    for name in (me.data_name, *me.studies):
        absent = "Your upload (gone)" if me.was_uploaded_here(name) else "Private data (not shared)"
        names.setdefault(name, name if _is_shared(name) else absent)
    return names


def _is_shared(name: str) -> bool:
    return name not in ("", PRIVATE) and not is_upload(name)


def _version(name: str) -> Hashable:
    """What changes whenever the files behind a name do."""
    if not name.startswith(_FOLDER):
        return ()
    try:
        return tuple((path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in _folder_files().get(name, ()))
    except OSError:
        return ()


def _read_shared(name: str, progress: Progress) -> ExpressionData:
    """One copy for all the visitors who use it."""
    if is_public(name):
        return shared(name, lambda: load_public(name, progress=progress))
    if paths := _folder_files().get(name):
        return shared((name, _version(name)), lambda: read_files(paths)[0])
    raise InputError(f"There is no data set named “{name[:60]}” on this server.")


def warm_up() -> Analysis:
    """Prepare the first page and the first upload. For as long as the result is held, the default data stays loaded."""
    analysis = Analysis(_read_shared(DEFAULT_DATASET, no_progress), cache=SHARED_CACHE)
    analysis.overview.charts()
    analysis.overview.sentence()
    limits.warm_up()
    return analysis


def _load(name: str) -> None:
    """Have public data at hand. If its files have changed, read them again and say so; if that fails, keep the copy."""
    me = visitor()
    if not _is_shared(name):
        return
    version, earlier = _version(name), me.loaded.get(name)
    if earlier and earlier[0] == version:
        return
    try:
        data = jobs.watched("Loading", lambda progress: _read_shared(name, progress))
    except InputError as error:
        if not earlier:
            raise
        data = earlier[1]
        me.notices.append(f"{error} You are still seeing {name} as it was when you opened it.")
    if earlier and data.digest != earlier[1].digest:
        me.notices.append(f"The files of {name} have changed on the server. These results are for the new version.")
    me.loaded[name] = version, data


def switch_to(name: str) -> None:
    """Make a data set the one in use. If it cannot be loaded, raise `InputError` and change nothing."""
    _load(name)
    visitor().choose(name)


def want(choice: str | Example) -> None:
    """Have the next run load a data set or an example, which a control's callback cannot do with a progress bar."""
    st.session_state["wanted data"] = choice


def load_wanted() -> None:
    try:
        match st.session_state.pop("wanted data", None):
            case str(name):
                switch_to(name)
            case Example() as example:
                _start(example)
    except InputError as error:
        visitor().notices.append(f"{error} The previous data stays loaded.")


def _start(example: Example) -> None:
    me = visitor()
    for name in (example.data, example.new, *example.studies):
        _load(name)
    if example.data != me.data_name:
        me.news.append(f"The example uses {example.data}. Your earlier data is still under Data set.")
    me.choose(example.data)
    me.studies = example.studies or me.studies
    if example.new:
        me.new_key, me.model_key = example.new, ""
    me.settings = me.settings.for_data(example.data)
    if example.edit:
        me.settings = example.edit(me.settings)


def load_all_in_use() -> None:
    """Have the visitor's data and other studies at hand, and tell them of any that cannot be had."""
    me = visitor()
    try:
        _load(me.data_name)
    except InputError as error:
        me.notices.append(f"{error} The {DEFAULT_DATASET} example is shown instead.")
        me.settings = me.settings.for_data(DEFAULT_DATASET)
        _load(DEFAULT_DATASET)
    me.studies = tuple(name for name in me.studies if _can_stay(name, "It is left out of the other studies."))
    if me.new_key and not _can_stay(me.new_key, "Predict calls the data's own samples instead."):
        me.use_new_samples("")
    if lost := [key for key in (me.new_key, *me.studies) if me.has_lost(key)]:
        what = "samples for prediction are" if lost == [me.new_key] else "other study is"
        me.tell_once(f"Your uploaded {what} gone from the server. Your settings are kept.")
    for key, what in (("gene_sets_key", "file of gene sets"), ("model_key", "model file")):
        if (name := getattr(me, key)) and not me.kept(name):
            cause = "is gone from the server" if me.was_uploaded_here(name) else "is not shared"
            me.notices.append(f"The uploaded {what} {cause}, so these results do not use it. Upload it to carry on.")
            setattr(me, key, "")
    me.loaded = {name: held for name, held in me.loaded.items() if name in (me.data_name, me.new_key, *me.studies)}


def _can_stay(name: str, otherwise: str) -> bool:
    """An upload that was lost stays in use, so that the page does not go on as if it had never been there."""
    me = visitor()
    try:
        _load(name)
        if me.data_named(name) or me.was_uploaded_here(name):
            return True
        cause = "This address was made with an upload that is not shared."
    except InputError as error:
        cause = str(error)
    me.notices.append(f"{cause} {otherwise}")
    return False


def select_samples() -> Cohort | None:
    """The samples of the data in use, which are held on to for the next run."""
    me = visitor()
    upload, cohort = me.upload, None
    if upload and me.settings.reading != upload.recipe.options:
        me.settings = replace(me.settings, reading=upload.recipe.options)
    if data := me.data:
        if (me.checked_design, me.checked_digest) != ((me.data_name, me.settings.design), data.digest):
            _drop_unmet_choices(data)
        cohort = current_analysis().cohort
    if upload:
        upload.cohort = cohort
    me.public_cohort = None if upload else cohort
    return cohort


def _drop_unmet_choices(data: ExpressionData) -> None:
    """With a notice. They come back with the annotations that they name, as when a sheet follows its matrix."""
    me = visitor()
    if me.checked_design != (me.data_name, me.settings.design):
        me.wanted_design = me.settings.design
    design = me.wanted_design
    if notices := resolve_design(design, data)[1]:
        me.notices += notices
        design = design_without_faults(design, data)
    me.settings = replace(me.settings, design=design)
    me.checked_design, me.checked_digest = (me.data_name, design), data.digest
