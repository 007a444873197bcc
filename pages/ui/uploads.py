"""Bringing data in. Whatever fails to load leaves the data in use as it was."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO, NoReturn

import streamlit as st

from engine.data import geo
from engine.data.expression import ExpressionData
from engine.data.read import Reading, ReadOptions, add_labels, read_files

from ..engine import InputError
from . import sources, text
from .state import PRIVATE, Upload, release, visitor

_one_at_a_time = threading.Lock()  # reading a large file takes several times its size in memory


def _read(files: Sequence[BinaryIO], options: ReadOptions) -> tuple[ExpressionData, Reading]:
    with st.spinner("Reading"), _one_at_a_time:
        return read_files(files, options=options)


def _load(files: Sequence[BinaryIO], options: ReadOptions) -> NoReturn:
    me = visitor()
    try:
        data, reading = _read(files, options)
        me.use_own_data(data, Upload(tuple(files), options, reading))
    except InputError as error:
        me.notices.append(f"{error} The previous data stays loaded.")
    st.rerun()


def fresh_files(label: str, key: str, help: str, *, several: bool = True) -> list[BinaryIO]:
    """An uploader that hands its files over once. The next run empties it, so they never get mixed with later ones."""
    turn = st.session_state.get(f"{key}.turn", 0)
    files = st.file_uploader(label, accept_multiple_files=several, key=f"{key}.{turn}", help=help)
    uploaded = files if isinstance(files, list) else [files] if files else []
    st.session_state[f"{key}.turn"] = turn + bool(uploaded)
    release(file.file_id for file in uploaded)
    return list(uploaded)


def _awaiting_labels() -> Upload | None:
    me = visitor()
    return me.upload if me.settings.dataset == PRIVATE and me.own_data and not me.own_data.label_columns else None


def expression_files() -> None:
    """New files replace the data, unless they turn out to be the labels that the last upload lacked."""
    hint = (
        "A matrix of up to 1.5 GB in any common format, with its CLS file or sample sheet if the labels are separate. "
        "Training and test files chosen together make a split. Only you can see them, until you leave."
    )
    if not (files := fresh_files("Your own files", "upload", hint)):
        return
    if (last := _awaiting_labels()) and (unlabelled := visitor().own_data):
        with suppress(InputError):
            data, reading = _read([*last.files, *files], last.options)
            if data.values.shape == unlabelled.values.shape:
                visitor().use_own_data(data, Upload((*last.files, *files), last.options, reading))
                st.rerun()
    _load(files, ReadOptions())


def labels(data: ExpressionData) -> None:
    """An uploader for the labels of the data in use, which makes that data the visitor's own."""
    me = visitor()
    hint = (
        "A CLS file, or a sheet with a row for each sample. To merge or rename classes, download and edit this table."
    )
    if not (files := fresh_files("Add labels", "labels", hint, several=False)):
        return
    if last := _awaiting_labels():  # read afresh, since the labels may settle the orientation
        _load([*last.files, *files], last.options)
    try:
        scale = me.settings.scale
        me.use_own_data(add_labels(data, files[0]))
        me.settings = replace(me.settings, scale=scale)
    except InputError as error:
        me.notices.append(f"{error} The labels stay as they were.")
    st.rerun()


def corrections(upload: Upload) -> None:
    """A control for each decision that the reader made and could have made otherwise."""
    reading = upload.reading
    text.caption(f"Read as: {reading.format}, {reading.orientation}.")
    others = tuple(sheet for sheet in reading.sheets if sheet != reading.sheet)
    menus: dict[str, tuple[str, Sequence[Any], str]] = {
        "sheet": ("Sheet", reading.sheets, "The sheet that holds the matrix."),
        "test_sheet": ("Test set", (None, *others), "A second sheet, to be used as the test set."),
        "orientation": ("Orientation", reading.orientations, "Which way the table lies."),
        "id_column": ("Id column", reading.id_columns, "The column that names the rows."),
        "decimal": ("Decimal mark", reading.decimals, "The numbers in this file can be read in two ways."),
        "cls_mapping": ("Class numbers", tuple(reading.cls_mappings), "Which number stands for which class."),
    }
    names: dict[Any, str] = {None: "None", "": "None: number the rows", ".": "Point", ",": "Comma"}
    names |= reading.cls_mappings
    chosen: dict[str, Any] = {}
    for field, (label, options, hint) in menus.items():
        if len(options) > 1:
            now = getattr(reading, field)
            index = options.index(now) if now in options else None
            chosen[field] = st.selectbox(label, options, index, lambda option: names.get(option, option), help=hint)
    if reading.annotation_choices:
        hint = "Numeric columns or rows that describe the data, such as a class number or a gene id."
        chosen["annotations"] = tuple(
            st.multiselect("Not values", reading.annotation_choices, reading.annotations, help=hint)
        )
    changes = {field: value for field, value in chosen.items() if value != getattr(reading, field)}
    if changes and changes != st.session_state.get("corrections tried"):
        st.session_state["corrections tried"] = changes
        afresh = changes.keys() & {"sheet", "orientation"}  # the other choices named parts of the old table
        kept = ReadOptions(sheet=upload.options.sheet) if afresh else upload.options
        _load(upload.files, replace(kept, **changes))
    st.session_state["corrections tried"] = changes


def geo_accession() -> None:
    """A box that empties once its accession has been tried, so that a failure is not retried at every click."""
    turn, hint = st.session_state.get("accession.turn", 0), "A series (GSE) or data set (GDS) at NCBI."
    typed = st.text_input("Or a GEO accession", key=f"accession.{turn}", placeholder="GSE4290", help=hint)
    if not typed.strip():
        return
    try:
        with st.spinner("Asking GEO"):
            name, platforms = geo.geo_accession(typed), geo.geo_platforms(typed)
        if len(platforms) > 1:
            hint = "This series was run on several kinds of array, which cannot be analysed together."
            if not (platform := st.selectbox("Platform", platforms, None, help=hint)):
                return
            name = f"{name}-{platform}"
        sources.switch_to(name)
    except InputError as error:
        visitor().notices.append(f"{error} The previous data stays loaded.")
    st.session_state["accession.turn"] = turn + 1
    st.rerun()


def new_samples() -> None:
    """An uploader for samples to predict, which are kept until they are replaced or put aside."""
    me = visitor()
    if files := fresh_files(
        "New samples", "new samples", "Any format that the Data page reads. Genes are matched by id."
    ):
        try:
            me.new_samples = _read(files, ReadOptions())[0]
        except InputError as error:
            me.notices.append(f"{error} The calls are still for the previous samples.")
        st.rerun()
    if me.new_samples and st.button(
        "Put them aside", icon=":material/close:", help="Go back to the data's own samples."
    ):
        me.new_samples = None
        st.rerun()
