"""The scans that a visitor can choose, and bringing their own in. Whatever fails to load changes nothing."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, BinaryIO

import streamlit as st

from engine import ScanAnalysis, ScanSet, wording
from engine.analysis.scans import ROLE_NAMES, ScanFiles, example_sets, worked_example

from ..serving import intake, jobs
from ..serving.state import change, visitor
from ..serving.visitors import PRIVATE, UploadedFile
from . import text, uploads

_UNCHANGED = "Nothing was changed."
_START_AGAIN = "Nothing was changed. For another experiment, first remove the old files under “Your files”."
_COLUMN_MENUS = {
    "green": ("Cy3 (green)", "The column with each spot's intensity at 532 nm."),
    "green_background": ("Cy3 background", "It is subtracted from Cy3. Choose None if that has been done."),
    "red": ("Cy5 (red)", "The column with each spot's intensity at 635 nm."),
    "red_background": ("Cy5 background", "It is subtracted from Cy5. Choose None if that has been done."),
}


@dataclass
class OwnScans:
    """One visitor's scans.

    Attributes:
        waiting: files that cannot be read until their columns are chosen.
        chosen: the name of the scan that was last on view.
    """

    loaded: ScanSet = field(default_factory=ScanSet)
    waiting: ScanSet | None = None
    chosen: str = ""

    @property
    def files(self) -> ScanFiles:
        """The latest, to which any more are added."""
        return (self.waiting or self.loaded).files


def own_scans() -> OwnScans:
    return visitor().kept("scans") or OwnScans()


def current_scan() -> ScanAnalysis:
    """Draw the menu of scans, the uploader and the visitor's files, and return the analysis of the chosen scan."""
    me, own = visitor(), own_scans()
    places = {scan.name: (scan, own_set) for own_set in example_sets() for scan in own_set.scans}
    places[worked_example().scans[0].name] = worked_example().scans[0], worked_example()
    places |= {scan.name: (scan, own.loaded) for scan in own.loaded.scans}
    wanted = own.chosen if me.settings.scan == PRIVATE else me.settings.scan or next(iter(places))
    if wanted not in places:
        cause = "a private scan, which is not here" if me.settings.scan == PRIVATE else "an unknown scan"
        me.notices.append(f"This address names {cause}. An example is shown instead.")
        _view("")
        st.rerun()
    # Each scan has a menu of its own. A click made while scans are read sends the old choice, which must not count.
    key = f"scan.{hash(wanted)}"
    st.session_state[key] = wanted
    st.selectbox(
        "Scan",
        list(places),
        list(places).index(wanted),
        key=key,
        help="The examples are real. The simulated ones have a known truth, and the tumour is one of an experiment.",
        on_change=lambda: None if st.session_state[key] == wanted else _view(st.session_state[key]),
    )
    hint = (
        "GenePix, Agilent, Spot or SMD files, or any table. Give the scans with any GAL and targets files, at once "
        f"or one by one. {uploads.PRIVACY}"
    )
    uploader("Your own scans", hint)
    _file_list(own.files)
    scan, experiment = places[wanted]
    return ScanAnalysis(scan, me.settings, experiment, cache=me.cache, watcher=jobs.watched)


def _view(name: str) -> None:
    """Put a scan on view. The settings, and so the address, never name a visitor's own."""
    own = own_scans()
    is_own = name in (scan.name for scan in own.loaded.scans)
    own.chosen = name if is_own else own.chosen
    change(lambda settings: replace(settings, scan=PRIVATE if is_own else name))


def uploader(label: str, hint: str, role: str = "") -> None:
    """Without a `role`, it takes several files, and each one's content tells what it is."""

    def take(files: tuple[UploadedFile, ...]) -> None:
        present, opened = own_scans().files, [file.open() for file in files]
        intake.start(
            files,
            lambda progress: present.adding(opened, role).read(progress),
            _adopt,
            _START_AGAIN if present.files else _UNCHANGED,
        )

    intake.uploader(label, f"scan upload {role}", hint, take, several=not role)


def read_again(files: ScanFiles) -> None:
    intake.start([UploadedFile(file.name, b"") for file in files.in_role("scan")], files.read, _adopt, _UNCHANGED)


def _adopt(read: ScanSet) -> None:
    me, own = visitor(), own_scans()
    if read.question:
        me.keep("scans", replace(own, waiting=read), "your scans")
        return
    names, earlier = [scan.name for scan in read.scans], [scan.name for scan in own.loaded.scans]
    added = [name for name in names if name not in earlier]
    chosen = own.chosen if own.chosen in names and not added else next(iter(added or names), "")
    if read.files.files:
        me.keep("scans", OwnScans(read, chosen=chosen), "your scans")
    else:
        me.drop("scans")
    if names or me.settings.scan == PRIVATE:
        me.settings = replace(me.settings, scan=PRIVATE if names else "")
    if added and earlier:
        me.news.append(f"Added {wording.listing(added, 3)}, which makes {wording.counted(len(names), 'scan')}.")
    if gone := [file.name for role, file in own.loaded.files.files if (role, file) not in read.files.files]:
        me.news.append(f"Removed, or replaced by the new file: {wording.listing(gone, 3)}.")
    if read.files.files and not names:
        me.notices.append("There is no scan among your files yet. They are kept, for when you upload the scans.")


def _file_list(files: ScanFiles) -> None:
    if not files.files:
        return
    listing = st.popover("Your files", width="stretch", key="view.scan files", on_change="rerun")
    if not listing.open:
        return
    listing.button("Remove all", help="Start another experiment.", on_click=_adopt, args=(ScanSet(),))
    for place, (role, file) in enumerate(files.files):
        row = listing.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, width=400)
        row.caption(f"{ROLE_NAMES[role]}: {text.plain(file.name)}")
        row.button("Remove", f"remove scan file {place}", "Go on without this file.", _remove, (file,), type="tertiary")


def _remove(file: BinaryIO) -> None:
    read_again(own_scans().files.without(file))


def _put_aside() -> None:
    _adopt(own_scans().loaded)


def ask_for_columns() -> None:
    """If an upload is waiting for its columns to be chosen, ask for them."""
    if waiting := own_scans().waiting:
        text.info(waiting.question)
        column_form(waiting, key="waiting")
        hint = "Go on with the scan below."
        st.button("Put the upload aside", icon=":material/close:", type="tertiary", help=hint, on_click=_put_aside)


def column_form(experiment: ScanSet, *, key: str) -> None:
    """Menus for the four intensity columns, and a button that reads the files with them."""
    used = next((asdict(scan.columns) for scan in experiment.scans if scan.columns), {})
    options = (None, *experiment.header)
    chosen: dict[str, Any] = {}
    with st.form(f"columns.{key}"):
        row = st.grid(len(_COLUMN_MENUS), min_column_width=130)
        for role, (label, hint) in _COLUMN_MENUS.items():
            index = options.index(used[role]) if used.get(role) in options[1:] else 0
            chosen[role] = row.selectbox(label, options, index, lambda heading: heading or "None", help=hint)
        if not st.form_submit_button(
            "Read with these columns", help="They apply to every uploaded scan that has them."
        ):
            return
    if not (chosen["green"] and chosen["red"]):
        text.warning("Choose a column for Cy3 and one for Cy5.")
        return
    read_again(experiment.files.with_columns(**chosen))
    st.rerun()
