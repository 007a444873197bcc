"""The data sets that a visitor can choose, and loading those that they use.

A name is a bundled or downloadable set, one study of such a set, a GEO accession, a file of the shared folder, or the
key of an upload.
"""

import os
from collections.abc import Hashable
from pathlib import Path

from engine import Analysis, ExpressionData, InputError, read_files
from engine.cache import shared
from engine.data.catalogue import ACCESSION, STUDIES, folder_datasets, is_public, load_public
from engine.data.datasets import DATASETS, DEFAULT_DATASET
from engine.types import Progress, no_progress

from . import jobs
from .state import visitor
from .storage import SHARED_CACHE
from .visitors import PRIVATE, is_upload

_FOLDER = "lab/"
_NO_FOLDER = "The server's data folder cannot be read at present, so its files are not on offer."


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
    return name != PRIVATE and not is_upload(name)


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
    """Work out what the first page shows. For as long as the result is held, the default data stays loaded."""
    analysis = Analysis(_read_shared(DEFAULT_DATASET, no_progress), cache=SHARED_CACHE)
    analysis.overview.charts()
    analysis.overview.sentence()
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


def load_all_in_use() -> None:
    """Have the visitor's data and other studies at hand, and tell them of any that cannot be had."""
    me = visitor()
    try:
        _load(me.data_name)
    except InputError as error:
        me.notices.append(f"{error} The {DEFAULT_DATASET} example is shown instead.")
        me.settings = me.settings.for_data(DEFAULT_DATASET)
        _load(DEFAULT_DATASET)
    me.studies = tuple(filter(_can_stay, me.studies))
    if me.new_key and not me.was_uploaded_here(me.new_key):
        me.notices.append("The samples uploaded for prediction are not shared, so Predict calls the data's own.")
        me.use_new_samples("")
    if lost := [key for key in (me.new_key, *me.studies) if me.has_lost(key)]:
        what = "samples for prediction are" if lost == [me.new_key] else "other study is"
        me.tell_once(f"Your uploaded {what} gone from the server. Your settings are kept.")
    me.loaded = {name: held for name, held in me.loaded.items() if name == me.data_name or name in me.studies}


def _can_stay(study: str) -> bool:
    """An upload that was lost stays in the list, so that the page does not go on as if it had never been there."""
    me = visitor()
    try:
        _load(study)
        if me.data_named(study) or me.was_uploaded_here(study):
            return True
        cause = "An uploaded study is not shared."
    except InputError as error:
        cause = str(error)
    me.notices.append(f"{cause} It is left out of the other studies.")
    return False
