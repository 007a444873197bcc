"""The data sets that a visitor can choose, and loading the chosen one.

A name in the settings is a bundled or downloadable set, a GEO accession, a file of the shared folder, or `PRIVATE`.
"""

import os
import re
from pathlib import Path

import streamlit as st

from engine.cache import shared
from engine.data.datasets import DATASETS, DEFAULT_DATASET, load_dataset
from engine.data.expression import ExpressionData
from engine.data.folder import folder_datasets
from engine.data.geo import fetch_geo
from engine.data.read import read_files
from engine.types import Progress

from ..engine import InputError
from . import jobs
from .state import PRIVATE, visitor

_FOLDER = "lab/"
_GEO = re.compile(r"((?:GSE|GDS)\d+)(?:-(GPL\d+))?")


def _folder_files() -> dict[str, tuple[Path, ...]]:
    folder = os.environ.get("ARRAYLAB_DATA_DIR")
    return {_FOLDER + name: paths for name, paths in folder_datasets(folder).items()} if folder else {}


def choices() -> dict[str, str]:
    """Each name on offer, with its text in the menu."""
    me = visitor()
    names = {name: name if dataset.is_ready else f"{name} (download)" for name, dataset in DATASETS.items()}
    names |= {name: name for name in (*_folder_files(), me.settings.dataset)} | names
    if me.own_data or me.settings.dataset == PRIVATE:
        names[PRIVATE] = f"Yours: {me.own_data.name}" if me.own_data else "Private data (not shared)"
    return names


def _load(name: str, progress: Progress) -> ExpressionData:
    if name in DATASETS:
        return shared(name, lambda: load_dataset(name, progress=progress))
    if geo := _GEO.fullmatch(name):
        return shared(name, lambda: fetch_geo(geo[1], geo[2], progress=progress))
    if paths := _folder_files().get(name):
        with st.spinner("Reading the file"):
            return shared((name, *(path.stat().st_mtime for path in paths)), lambda: read_files(paths)[0])
    raise InputError(f"There is no data set named “{name[:60]}” on this server.")


def switch_to(name: str) -> None:
    """Make a data set the one in use. If it cannot be loaded, raise `InputError` and change nothing."""
    me = visitor()
    if name != PRIVATE:
        me.loaded = name, jobs.watched("Downloading", lambda progress: _load(name, progress))
    if name != me.settings.dataset:
        me.settings = me.settings.for_data(name)


def current_data() -> ExpressionData | None:
    """The data in use. None means a link to someone's private data, for which nothing else may stand in."""
    me = visitor()
    if me.settings.dataset == PRIVATE:
        return me.own_data
    if not me.loaded or me.loaded[0] != me.settings.dataset:
        try:
            switch_to(me.settings.dataset)
        except InputError as error:
            me.notices.append(f"{error} The {DEFAULT_DATASET} example is shown instead.")
            me.settings = me.settings.for_data(DEFAULT_DATASET)
            switch_to(DEFAULT_DATASET)
    return me.loaded[1] if me.loaded else None
