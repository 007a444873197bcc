"""The controls with which pages bring data in."""

from collections.abc import Callable
from functools import partial
from typing import BinaryIO, TypeVar

import streamlit as st

from ..engine import InputError, Progress, geo, geo_platforms
from . import background, forgetting, intake, sources
from . import understood as readings
from .files import File
from .state import visitor

T = TypeVar("T")

PRIVACY = "Only this browser can see them."


def receive(
    label: str,
    key: str,
    help: str,
    read: Callable[[list[BinaryIO], Progress], T],
    then: Callable[[T], None],
    *,
    several: bool = True,
) -> None:
    """An uploader for any kind of file. `read` runs in a thread of its own, and `then` is given its result."""

    def take(files: tuple[File, ...]) -> None:
        opened: list[BinaryIO] = [file.open() for file in files]
        background.start(files, partial(read, opened), then, "Nothing was changed.")

    background.uploader(label, key, help, take, several=several)


def expression_files() -> None:
    hint = (
        "A matrix in any common format, with its CLS file or sample sheet if the labels are separate. "
        f"Training and test files chosen together make a split. {PRIVACY}"
    )
    background.uploader("Your own files", "upload", hint, partial(intake.bring, purpose="data"))
    forgetting.your_data("page")


def labels() -> None:
    """An uploader for labels of the data in use. A public data set with them becomes one of the visitor's uploads."""
    hint = "A CLS file, or a sheet with a row for each sample. To merge or rename classes, download and edit the table."
    background.uploader("Add labels", "labels", hint, intake.add_labels)


def gene_symbols() -> None:
    """An uploader for the symbols of the data in use, which likewise becomes one of the visitor's uploads."""
    hint = "The platform's annotation table from GEO, Affymetrix or Illumina, or two columns: gene id and symbol."
    background.uploader("Add gene symbols", "symbols", hint, intake.add_symbols, several=False)


def understood() -> None:
    """What was understood of the data in use, if it was uploaded, with the corrections."""
    readings.show(visitor().upload_key)


def geo_accession(label: str = "Or a GEO accession", use: Callable[[str], None] = sources.switch_to) -> None:
    """A box that empties once its accession has been tried, so that a failure is not retried at every click."""
    me = visitor()
    turn, hint = me.times_used.get(label, 0), "A series (GSE) or data set (GDS) at NCBI."
    typed = st.text_input(label, key=f"{label}.{turn}", placeholder="GSE4290", help=hint)
    if not typed.strip():
        return
    try:
        with st.spinner("Asking GEO"):
            name, platforms = geo.geo_accession(typed), geo_platforms(typed)
        if len(platforms) > 1:
            hint = "This series was run on several kinds of array, which cannot be analysed together."
            if not (platform := st.selectbox("Platform", platforms, None, help=hint)):
                return
            name = f"{name}-{platform}"
        use(name)
    except InputError as error:
        me.notices.append(f"{error} The previous data stays loaded.")
    me.times_used[label] = turn + 1
    st.rerun()


def new_samples() -> None:
    """An uploader for samples to predict, which are used until they are replaced or put aside."""
    me = visitor()
    hint = f"Any format that the Data page reads; they need no classes. {PRIVACY}"
    background.uploader("New samples", "new samples", hint, partial(intake.bring, purpose="new samples"))
    if me.new_key:
        hint = "Go back to the data's own samples."
        st.button("Put them aside", icon=":material/close:", help=hint, on_click=me.use_new_samples, args=("",))


def new_samples_understood() -> None:
    """What was understood of the new samples. If they are gone, this ends the page, so that no others stand in."""
    if visitor().has_lost(visitor().new_key):
        raise InputError("Your new samples are gone from the server. Upload them again, or put them aside.")
    readings.show(visitor().new_key)


def other_studies() -> None:
    """Choose other studies among the named sets and the uploads, upload one, or give its accession."""
    me = visitor()
    choices = {name: words for name, words in sources.choices().items() if name != me.data_name or name in me.studies}
    st.session_state[key := f"studies {me.studies}"] = list(me.studies)  # a late value for another list is not heard
    st.multiselect(
        "Other studies",
        list(choices),
        me.studies,
        format_func=choices.__getitem__,
        key=key,
        placeholder="Choose a study",
        help="Independent studies of the same question: named sets, and anything that you have uploaded.",
        on_change=lambda: me.use_studies(st.session_state[key]),
    )
    hint = f"One study at a time: its matrix, with its CLS file or sample sheet. {PRIVACY}"
    background.uploader("Upload a study", "study", hint, partial(intake.bring, purpose="study"))
    geo_accession("Or its GEO accession", lambda name: me.add_studies([name]))


def other_studies_understood() -> None:
    """What was understood of the uploaded studies. If one is gone, this ends the page."""
    if any(map(visitor().has_lost, visitor().studies)):
        raise InputError("An uploaded study is gone from the server. Upload it again, or take it off the list.")
    for name in visitor().studies:
        readings.show(name)
