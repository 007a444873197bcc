"""The scans that a visitor can choose, and bringing their own in. Whatever fails to load changes nothing."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, BinaryIO, TypeVar

import pandas as pd
import streamlit as st

from engine.cache import Cache, cached_property
from engine.data.names import distinct
from engine.data.scan import Scan, ScanColumns
from engine.reading.scans.read import UnknownColumnsError, file_role, read_scan
from engine.reading.scans.targets import read_targets
from engine.reliability.calls import SpotCalls, SpotFit, assess_scan
from engine.reliability.examples import example_scans, simulate_scan
from engine.reliability.method import RELIABILITY
from engine.types import Progress

from ..engine import InputError
from . import jobs, text
from .state import PRIVATE, SHARED_CACHE, change, visitor
from .uploads import fresh_files

T = TypeVar("T")


@dataclass(frozen=True)
class ScanFiles:
    """What a visitor uploaded and how to read it, kept so that it can be read again with corrections."""

    scans: tuple[BinaryIO, ...] = ()
    layout: BinaryIO | None = None
    targets: BinaryIO | None = None
    columns: ScanColumns | None = None
    swap: bool = False


@dataclass
class OwnScans:
    """One visitor's scans.

    Attributes:
        chosen: the name of the one that was last on view.
        waiting: files that cannot be read until their columns are chosen, with the reason.
    """

    files: ScanFiles = field(default_factory=ScanFiles)
    scans: tuple[Scan, ...] = ()
    targets: pd.DataFrame | None = None
    chosen: str = ""
    waiting: tuple[ScanFiles, UnknownColumnsError] | None = None


@dataclass(frozen=True)
class ScanBench:
    """What the page works with: the scan on view, the batch that it came in, the settings, and a cache."""

    scan: Scan
    batch: tuple[Scan, ...]
    is_own: bool
    values: dict[str, Any]

    @property
    def cache(self) -> Cache:
        return visitor().own_cache if self.is_own else SHARED_CACHE

    def remember(self, parts: Sequence[Hashable], work: Callable[[], T]) -> T:
        """The result of `work`, which may depend only on the scan, the settings of its fit, and `parts`."""
        fitting = tuple(value for name, value in self.values.items() if name not in ("method", "cutoff"))
        return self.cache.compute((self.scan.digest, fitting, *parts), work)

    @cached_property
    def fit(self) -> SpotFit:
        return self.remember(["fit"], lambda: assess_scan(self.scan, **self.values).fit)

    @cached_property
    def calls(self) -> SpotCalls:
        return self.fit.calls(self.values["method"], self.values["cutoff"])


def own_scans() -> OwnScans:
    return st.session_state.setdefault("own scans", OwnScans())


@st.cache_resource(show_spinner=False)
def _example_batches() -> tuple[tuple[Scan, ...], ...]:
    """The highest gain comes first, since it spreads the dim spots out enough to see them."""
    return example_scans()[::-1], (simulate_scan(),)


def open_scan() -> ScanBench:
    """Draw the uploader and the menu of scans, and return the chosen one."""
    own, menu = own_scans(), st.container()
    hint = (
        "GenePix, Agilent, Spot or SMD files, or any table: choose all the scans at once, with any GAL and targets "
        "files. Only you can see them, until you leave."
    )
    if files := fresh_files("Your own scans", "scan upload", hint):
        _take(files)
    places = {scan.name: (scan, batch) for batch in (*_example_batches(), own.scans) for scan in batch}
    wanted = visitor().settings.scan
    st.session_state["scan"] = own.chosen if wanted == PRIVATE else wanted or next(iter(places))
    if st.session_state["scan"] not in places:
        cause = (
            "was made with a private scan, which it does not share" if wanted == PRIVATE else "names an unknown scan"
        )
        visitor().notices.append(f"This address {cause}. An example is shown instead.")
        _view("")
        st.rerun()
    name = menu.selectbox(
        "Scan",
        list(places),
        key="scan",
        help="The examples are real. The simulated array has a known truth, to show sensitivity and specificity.",
        on_change=lambda: _view(st.session_state["scan"]),
    )
    scan, batch = places[name]
    return ScanBench(scan, batch, batch is own.scans, visitor().settings.values(RELIABILITY.name))


def _view(name: str) -> None:
    """Put a scan on view. The settings, and so the address, never name a visitor's own."""
    own = own_scans()
    is_own = name in (scan.name for scan in own.scans)
    own.chosen = name if is_own else own.chosen
    change(lambda settings: replace(settings, scan=PRIVATE if is_own else name))


def _take(uploaded: Sequence[BinaryIO]) -> None:
    """New scans replace the old ones. A GAL or targets file alone is added to those already there."""
    try:
        roles = [(file_role(file), file) for file in uploaded]
    except InputError as error:
        _refuse(error)
        st.rerun()
    scans = tuple(file for role, file in roles if role == "scan")
    others: dict[str, Any] = {role: file for role, file in roles if role in ("layout", "targets")}
    own = own_scans()
    load(replace(ScanFiles(scans) if scans else own.waiting[0] if own.waiting else own.files, **others))
    st.rerun()


def load(files: ScanFiles) -> None:
    """Read the files and put their first scan on view."""
    own = own_scans()

    def read(progress: Progress) -> list[Scan]:
        scans: list[Scan] = []
        for file in files.scans:
            progress(len(scans) / len(files.scans))
            scans.append(read_scan(file, layout=files.layout, columns=files.columns, swap=files.swap))
            assess_scan(scans[-1])  # refuses a scan with nothing to analyse
        return scans

    try:
        if not files.scans:
            raise InputError("There is no scan among these files. Upload them together with the scans, or after them.")
        scans, targets = jobs.watched("Reading", read), read_targets(files.targets) if files.targets else None
    except UnknownColumnsError as error:
        own.waiting = files, error
    except InputError as error:
        _refuse(error)
    else:
        names = distinct((scan.name for scan in scans), "Scan")
        own.scans = tuple(replace(scan, name=name) for scan, name in zip(scans, names, strict=True))
        own.files, own.targets, own.waiting = files, targets, None
        _view(own.chosen if own.chosen in names else names[0])


def _refuse(error: InputError) -> None:
    visitor().notices.append(f"{error} The previous scan stays loaded.")


def ask_for_columns() -> None:
    """If an upload is waiting for its columns to be chosen, ask for them."""
    own = own_scans()
    if own.waiting is None:
        return
    files, error = own.waiting
    text.info(str(error))
    column_form(files, error.header, None, key="waiting")
    st.button(
        "Put the upload aside",
        icon=":material/close:",
        type="tertiary",
        help="Go on with the scan below.",
        on_click=lambda: setattr(own, "waiting", None),
    )


def column_form(files: ScanFiles, header: Sequence[str], used: ScanColumns | None, *, key: str) -> None:
    """Menus for the four intensity columns, and a button that reads the files with them."""
    menus = {
        "green": ("Cy3 (green)", "The spot's intensity at 532 nm."),
        "green_background": ("Cy3 background", "Subtracted from Cy3. Choose None if that has been done."),
        "red": ("Cy5 (red)", "The spot's intensity at 635 nm."),
        "red_background": ("Cy5 background", "Subtracted from Cy5. Choose None if that has been done."),
    }
    now, options = asdict(used) if used else {}, (None, *header)
    chosen: dict[str, Any] = {}
    with st.form(f"columns.{key}"):
        for column, (role, (label, hint)) in zip(st.columns(len(menus)), menus.items(), strict=True):
            index = options.index(now[role]) if now.get(role) in header else 0
            chosen[role] = column.selectbox(label, options, index, lambda heading: heading or "None", help=hint)
        if not st.form_submit_button("Read with these columns", help="They apply to every uploaded scan."):
            return
    if not (chosen["green"] and chosen["red"]):
        text.warning("Choose a column for Cy3 and one for Cy5.")
        return
    load(replace(files, columns=ScanColumns(**chosen)))
    st.rerun()
