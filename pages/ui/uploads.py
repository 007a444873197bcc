"""The controls with which pages bring data in, show how it was read, and say why it cannot be used."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, TypeVar

import streamlit as st

from engine import InputError, Settings, geo_platforms
from engine.data import geo
from engine.data.read import Correction
from engine.errors import AmbiguousDesignError
from engine.types import Progress

from ..serving import intake, sources, storage
from ..serving.state import visitor
from ..serving.visitors import Upload, UploadedFile
from . import text

T = TypeVar("T")

PRIVACY = "Only this browser can see them."
NO_MEMORY = (
    "The server ran out of memory for this. Your data and settings are kept. Remove uploads that you no longer need, "
    "leave out some samples, or use a computer with more memory."
)


@contextmanager
def explained() -> Iterator[None]:
    """Show why the enclosed part of a page cannot be drawn, and go on. The shell puts any question above the page."""
    try:
        yield
    except AmbiguousDesignError as error:
        st.session_state.setdefault("questions", {}).setdefault(error.question.field, error.question)
        text.info("These results wait for your answer to the question above.")
    except InputError as error:
        text.warning(str(error))
    except MemoryError:
        text.warning(NO_MEMORY)


def example(
    label: str,
    help: str,
    data: str,
    studies: tuple[str, ...] = (),
    new: str = "",
    edit: Callable[[Settings], Settings] | None = None,
) -> None:
    """A button that loads an example. If any of it cannot be had, nothing changes."""
    start = partial(sources.want, sources.Example(data, studies, new, edit))
    st.button(label, type="primary", icon=":material/play_arrow:", help=help, on_click=start)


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

    def take(files: tuple[UploadedFile, ...]) -> None:
        opened: list[BinaryIO] = [file.open() for file in files]
        intake.start(files, partial(read, opened), then, "Nothing was changed.")

    intake.uploader(label, key, help, take, several=several)


def expression_files() -> None:
    hint = (
        "A matrix in any common format, with its CLS file or sample sheet if the labels are separate. "
        f"Or one file of counts for each sample, singly or in a zip. Training and test files make a split. {PRIVACY}"
    )
    intake.uploader("Your own files", "upload", hint, partial(intake.bring, purpose="data"))
    your_data("page")


def labels() -> None:
    """An uploader for labels of the data in use. A public data set with them becomes one of the visitor's uploads."""
    hint = "A CLS file, or a sheet with a row for each sample. To merge or rename classes, download and edit the table."
    intake.uploader("Add labels", "labels", hint, intake.add_labels)


def gene_symbols(name: str = "") -> None:
    """An uploader for the symbols of the data of this name or else that in use, which likewise becomes an upload."""
    hint = "The platform's annotation table from GEO, Affymetrix or Illumina, or two columns: gene id and symbol."
    take = partial(intake.add_symbols, name or visitor().data_name)
    intake.uploader("Add gene symbols", f"symbols{name}", hint, take, several=False)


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
    intake.uploader("New samples", "new samples", hint, partial(intake.bring, purpose="new samples"))
    if me.new_key:
        hint = "Go back to the data's own samples."
        st.button("Put them aside", icon=":material/close:", help=hint, on_click=me.use_new_samples, args=("",))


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
    intake.uploader("Upload a study", "study", hint, partial(intake.bring, purpose="study"))
    geo_accession("Or its GEO accession", lambda name: me.use_studies((*me.studies, name)))


def how_data_was_read() -> None:
    """What was understood of the data in use, if it was uploaded, with the corrections."""
    _reading(visitor().upload_key)


def how_new_samples_were_read() -> None:
    """What was understood of the new samples. If they are gone, this ends the page, so that no others stand in."""
    if visitor().has_lost(visitor().new_key):
        raise InputError("Your new samples are gone from the server. Upload them again, or put them aside.")
    _reading(visitor().new_key)


def how_other_studies_were_read() -> None:
    """What was understood of the uploaded studies. If one is gone, this ends the page."""
    if any(map(visitor().has_lost, visitor().studies)):
        raise InputError("An uploaded study is gone from the server. Upload it again, or take it off the list.")
    for name in visitor().studies:
        _reading(name)


def _reading(key: str) -> None:
    """Open until the visitor says that the reading is right, and a line that opens it again after that."""
    me = visitor()
    upload = me.upload_named(key)
    if not upload or not upload.recipe.files:
        return
    title = text.plain(f"How “{upload.data.name}” was read")
    with st.expander(title, expanded=not upload.is_confirmed):
        corrections = upload.reading.corrections
        if doubts := [correction for correction in corrections if correction.doubtful and not upload.is_confirmed]:
            text.warning("The file leaves room for doubt, so please check this before you trust any result.")
            _controls(key, doubts)
        lines = upload.reading.summary(upload.data, me.settings.design.label if key == me.data_name else None)
        st.markdown("  \n".join(f"**{heading}:** {text.plain(line)}" for heading, line in lines.items()))
        _controls(key, [correction for correction in corrections if correction not in doubts])
        if key != me.data_name:
            gene_symbols(key)
        _buttons(key, upload)


def _buttons(key: str, upload: Upload) -> None:
    with st.container(horizontal=True):
        if not upload.is_confirmed:
            hint = "Folds this away. It can be opened and corrected at any time."
            st.button("This is right", f"right {key}", hint, _confirm, (key,), type="primary", icon=":material/check:")
        if labels := upload.recipe.last_labels:
            label = text.plain(f"Remove the labels of “{labels.file.name}”")
            hint = "Go back to the labels that the data had before."
            st.button(label, f"unlabel {key}", hint, _remove_last_labels, (key,), icon=":material/undo:")


def _confirm(key: str) -> None:
    if upload := visitor().kept(key):
        upload.is_confirmed = True


def _remove_last_labels(key: str) -> None:
    if upload := visitor().kept(key):
        intake.read_again(upload.recipe.without(upload.recipe.last_labels), key)


def _controls(key: str, corrections: Sequence[Correction]) -> None:
    if corrections:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for correction in corrections:
                _control(key, correction)


def _control(key: str, correction: Correction) -> None:
    chosen, choices = correction.chosen, correction.choices
    widget = f"{correction.option} {key} {chosen}"  # so that a value sent late for an earlier reading is not heard

    def correct() -> None:
        value = st.session_state[widget]
        if upload := visitor().kept(key):
            intake.read_again(upload.recipe.corrected(correction.option, tuple(value) if several else value), key)

    several = isinstance(chosen, tuple)
    default: Any
    if several:
        st.session_state[widget] = default = [choice for choice in chosen if choice in choices]
    else:
        st.session_state[widget] = chosen if chosen in choices else None
        default = list(choices).index(chosen) if chosen in choices else None
    menu: Any = st.multiselect if several else st.selectbox
    menu(
        correction.question,
        list(choices),
        default,
        format_func=choices.__getitem__,
        key=widget,
        on_change=correct,
        help="The files are read again with your answer.",
        placeholder="None",
        width=280,
    )


def file_questions(*, is_data_page: bool) -> None:
    """Ask about files that cannot be read without an answer, and recall any doubt about the data in use."""
    me = visitor()
    if (upload := me.upload) and upload.reading.doubts and not upload.is_confirmed and not is_data_page:
        doubts = " ".join(correction.question for correction in upload.reading.corrections if correction.doubtful)
        text.warning(f"“{upload.data.name}” may have been misread. Please answer on the Data page: {doubts}")
    if question := me.kept(intake.WAITING):
        choices = question.doubt.choices
        with st.container(border=True):
            text.warning(question.doubt.reason)
            st.session_state["answer"] = None
            st.radio(
                question.doubt.question,
                list(choices),
                None,
                lambda choice: text.plain(choices[choice]),
                key="answer",
                on_change=_answer,
                help="The files are read as soon as you answer. Until then, the data in use stays.",
            )
            st.button("Discard these files", help="Nothing else changes.", on_click=me.drop, args=(intake.WAITING,))


def _answer() -> None:
    me, answer = visitor(), st.session_state["answer"]
    if question := me.kept(intake.WAITING):
        intake.read_again(question.recipe.corrected(question.doubt.option, answer), question.target)
        me.drop(intake.WAITING)


def your_data(place: str) -> None:
    """`place` tells apart the copies on one page."""
    me = visitor()
    if not me.belongings.items:
        return
    with st.popover("Your data", icon=":material/lock:", width="stretch", key=f"your data {place}"):
        st.caption(
            f"Only this browser can see these. They stay in the server's memory for {storage.HOURS_KEPT} hours after "
            "you leave, or until the server restarts.",
            width=360,
        )
        titles = me.upload_titles()
        for key, item in [*me.belongings.items.items()]:
            label = text.plain(f"Remove {titles.get(key, item.title)} ({storage.megabytes(item.size)})")
            hint = "The server forgets it, and all results on it."
            st.button(label, f"remove {key} {place}", hint, me.remove, (key,), type="tertiary", icon=":material/close:")
        hint = "The server forgets all your uploads, with their labels and results, in every tab."
        st.button("Forget my data", f"forget {place}", hint, _forget, type="primary", icon=":material/delete:")


def _forget() -> None:
    me = visitor()
    me.forget()
    me.news.append("Your data has been forgotten.")
