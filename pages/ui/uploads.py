"""Bringing data in. Whatever fails to load leaves the data in use as it was."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import streamlit as st

from engine import InputError
from engine.data import geo
from engine.data.expression import ExpressionData
from engine.data.read import Reading, ReadOptions, read_files

from . import sources, text
from .state import Upload, visitor

_one_at_a_time = threading.Lock()  # reading a large file takes several times its size in memory


def _read(files: Sequence[BinaryIO], options: ReadOptions) -> tuple[ExpressionData, Reading]:
    with st.spinner("Reading"), _one_at_a_time:
        return read_files(files, options=options)


def _load(files: Sequence[BinaryIO], options: ReadOptions) -> None:
    me = visitor()
    try:
        data, reading = _read(files, options)
        me.use_own_data(data, Upload(tuple(files), options, reading))
    except InputError as error:
        me.notices.append(f"{error} The previous data stays loaded.")
    st.rerun()


def fresh_files(label: str, key: str, help: str, *, several: bool = True) -> list[BinaryIO]:
    """An uploader. Its files are returned once, in the run after they change."""
    files = st.file_uploader(label, accept_multiple_files=several, key=key, help=help)
    uploaded = files if isinstance(files, list) else [files] if files else []
    ids = [file.file_id for file in uploaded]
    changed, st.session_state[f"{key}.seen"] = ids != st.session_state.get(f"{key}.seen"), ids
    return list(uploaded) if changed else []


def expression_files() -> None:
    hint = (
        "A matrix in any common format, with its CLS file or sample sheet if the labels are separate. Training and "
        "test files together make a split. Only you can see an upload, and it is dropped when you leave."
    )
    if files := fresh_files("Your own files", "upload", hint):
        _load(files, ReadOptions())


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
    if labels := fresh_files(
        "Add labels", "labels", "A CLS file, or a sheet with a row for each sample.", several=False
    ):
        _load([*upload.files, *labels], upload.options)


def geo_accession() -> None:
    typed = st.text_input("Or a GEO accession", placeholder="GSE4290", help="A series (GSE) or data set (GDS) at NCBI.")
    if not typed.strip():
        st.session_state.pop("accession tried", None)
        return
    try:
        with st.spinner("Asking GEO"):
            name, platforms = geo.geo_accession(typed), geo.geo_platforms(typed)
        if len(platforms) > 1:
            hint = "This series was run on several kinds of array, which cannot be analysed together."
            if not (platform := st.selectbox("Platform", platforms, None, help=hint)):
                return
            name = f"{name}-{platform}"
        if name != st.session_state.get("accession tried"):
            sources.switch_to(name)
            st.session_state["accession tried"] = name
            st.rerun()
    except InputError as error:
        text.warning(f"{error} The previous data stays loaded.")


def new_samples() -> None:
    """An uploader for samples to predict, which are kept until they are replaced or put aside."""
    me = visitor()
    if files := fresh_files(
        "New samples", "new samples", "Any format that the Data page reads. Genes are matched by id."
    ):
        try:
            me.new_samples = _read(files, ReadOptions())[0]
        except InputError as error:
            text.warning(str(error))
    if me.new_samples and st.button(
        "Put them aside", icon=":material/close:", help="Go back to the data's own samples."
    ):
        me.new_samples = None
        st.rerun()
