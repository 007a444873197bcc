"""A set of scans as files: what each is for, and reading them together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import BinaryIO

import pandas as pd

from ..data.names import distinct
from ..data.scan import Scan, ScanColumns
from ..reading.scans.read import UnknownColumnsError, file_role, read_scan, scan_header
from ..reading.scans.targets import read_targets
from ..reliability.calls import assess_scan
from ..reliability.examples import example_scans, simulate_scan
from ..types import Progress, no_progress

ROLE_NAMES = {"scan": "Scan", "layout": "Spot names", "targets": "Targets", "spot types": "Spot types (not needed)"}


@dataclass(frozen=True)
class ScanFiles:
    """Files, each after its role, and how to read them. They are kept so that they can be read again."""

    files: tuple[tuple[str, BinaryIO], ...] = ()
    columns: ScanColumns | None = None
    swap: bool = False

    def in_role(self, role: str) -> list[BinaryIO]:
        return [file for own, file in self.files if own == role]

    def adding(self, files: Sequence[BinaryIO], role: str = "") -> "ScanFiles":
        """New scans start a new set, if this one has scans. Any other file replaces the one that had its role."""
        added = tuple((role or file_role(file), file) for file in files)
        roles = {own for own, _ in added}
        if "scan" in roles and self.in_role("scan"):
            return ScanFiles(added)
        return replace(self, files=(*((own, file) for own, file in self.files if own not in roles), *added))

    def without(self, unwanted: BinaryIO) -> "ScanFiles":
        return replace(self, files=tuple((role, file) for role, file in self.files if file is not unwanted))

    def with_columns(self, **headings: str) -> "ScanFiles":
        return replace(self, columns=ScanColumns(**headings))

    def read(self, progress: Progress = no_progress) -> "ScanSet":
        """The scans, or else a question if their intensity columns have to be chosen."""
        files, layout = self.in_role("scan"), next(iter(self.in_role("layout")), None)
        targets = next(map(read_targets, self.in_role("targets")), None)
        scans: list[Scan] = []
        for file in files:
            progress(len(scans) / len(files))
            try:
                scans.append(read_scan(file, layout=layout, columns=self.columns, swap=self.swap))
            except UnknownColumnsError as error:
                return ScanSet(files=self, question=str(error), header=error.header)
            assess_scan(scans[-1])  # refuses a scan with nothing to analyse
        names = distinct((scan.name for scan in scans), "Scan")
        named = tuple(replace(scan, name=name) for scan, name in zip(scans, names, strict=True))
        return ScanSet(named, targets, self, header=scan_header(files[0]) if files else ())


@dataclass(frozen=True, eq=False)
class ScanSet:
    """Scans of one experiment.

    Attributes:
        question: why the files cannot be read until their columns are chosen.
        header: the headings that they can be chosen from.
    """

    scans: tuple[Scan, ...] = ()
    targets: pd.DataFrame | None = None
    files: ScanFiles = field(default_factory=ScanFiles)
    question: str = ""
    header: tuple[str, ...] = ()


@cache
def example_sets() -> tuple[ScanSet, ...]:
    """The highest gain comes first, since it spreads the dim spots out enough to see them."""
    return ScanSet(example_scans()[::-1]), ScanSet((simulate_scan(),))
