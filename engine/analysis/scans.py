"""The door for two-colour scans: a scan and settings in, every result on its spots out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd

from ..cache import Cache, cached_property
from ..core.expression import ExpressionData
from ..core.names import distinct
from ..core.scan import Scan, ScanColumns
from ..figures import reliability as charts
from ..figures.base import Figure
from ..figures.sweep import sweep_chart
from ..reading.scan_tables import read_targets
from ..reading.scans import UnknownColumnsError, file_role, read_scan, scan_header
from ..reliability import tables
from ..reliability.calls import SpotCalls, SpotFit, assess_scan, boundary, ellipses
from ..reliability.examples import example_scans, simulate_scan
from ..reliability.matrix import log_ratios, ratio_matrix, rna_pairs
from ..reliability.method import METHOD_NAMES, RELIABILITY
from ..reliability.tables import Reference, control_groups, find_spots
from ..types import Array, Progress, no_progress
from ..wording import counted, percent
from .classifier import FirstScreen
from .downloads import method_words
from .section import CACHE_BYTES, Job
from .settings import Settings

ROLE_NAMES = {"scan": "Scan", "layout": "Spot names", "targets": "Targets", "spot types": "Spot types (not needed)"}

T = TypeVar("T")

_SECONDS_A_SPOT = 3e-6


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


@dataclass(frozen=True, eq=False)
class ScanAnalysis:
    """Which spots of `scan` to trust, and the ratio matrix of the `experiment` that it belongs to."""

    scan: Scan
    settings: Settings = field(default_factory=Settings)
    experiment: ScanSet = field(default_factory=ScanSet)
    cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES), kw_only=True)

    method = RELIABILITY
    main = ("method", "cutoff", "fuzziness")

    @property
    def more(self) -> list[str]:
        return ["channels", "starts", "guard", *["flags"] * any(scan.bad.any() for scan in self._scans)]

    @property
    def _scans(self) -> tuple[Scan, ...]:
        return self.experiment.scans or (self.scan,)

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.settings.values(RELIABILITY.name)

    @property
    def settings_words(self) -> str:
        return method_words(RELIABILITY, self.settings.preset(RELIABILITY.name), self.values)

    def _kept(self, parts: Sequence[Hashable], make: Callable[[], T], *, of_calls: bool = True) -> T:
        """What `make` gives, which may depend on the scan, `parts` and the fit; and if `of_calls`, on the calls."""
        values = (value for name, value in self.values.items() if of_calls or name not in ("method", "cutoff"))
        return self.cache.compute((self.scan.digest, tuple(values), *parts), make)

    @cached_property
    def fit(self) -> SpotFit:
        return self._kept(["fit"], lambda: assess_scan(self.scan, **self.values).fit, of_calls=False)

    @cached_property
    def calls(self) -> SpotCalls:
        return self.fit.calls(self.values["method"], self.values["cutoff"])

    @property
    def _cloud(self) -> charts.Cloud:
        return self._kept(["cloud"], lambda: charts.spot_cloud(self.scan, self.fit.points, log=True), of_calls=False)

    def _boundary(self, method: str) -> Array:
        cutoff = self.values["cutoff"]
        return self._kept(["boundary", method, cutoff], lambda: boundary(self.fit, method, cutoff), of_calls=False)

    def first_screen(self) -> FirstScreen:
        return self._kept(["first screen"], self._first_screen)

    def _first_screen(self) -> FirstScreen:
        calls, fit = self.calls, self.fit
        argued, dark = tables.disputed(fit, calls.cutoff), (fit.intensities <= 0).any(axis=1)
        figures = {
            "Reliable": (percent(calls.reliable.mean()), "The share of spots whose ratio can be trusted."),
            "Methods agree": (percent(1 - argued.mean()), "The share of spots that both methods call alike."),
            "Disputed": (f"{argued.sum():,}", "Spots that one method keeps and the other rejects."),
            "At background": (f"{dark.sum():,}", "Spots at or below their background in one channel or both."),
        }
        kept = f"{calls.reliable.sum():,} of {len(calls.reliable):,} spots"
        if flagged := (calls.reliable & self.scan.bad).sum():
            kept += f", of which {flagged:,} are flagged bad in the file (to reject those, see More settings)"
        spots = charts.call_density(self._cloud, calls, {method: self._boundary(method) for method in METHOD_NAMES})
        agreement = charts.agreement_chart(tables.agreement(fit, calls.cutoff))
        sentence = f"{METHOD_NAMES[calls.method]} keeps {kept}. {calls.note}"
        return FirstScreen(figures, sentence, (spots, agreement), widths=(None, 210))

    def sweep(self, reference: Reference | None = None) -> pd.DataFrame:
        """Each method at each cut-off: the shares kept and agreed on, and what `reference` lets be measured."""
        return tables.sweep_cutoff(self.fit, reference=reference).dropna(axis=1)

    def sweep_chart(self, table: pd.DataFrame, measure: str) -> tuple[Figure, list[dict[str, float]]]:
        """One column of `sweep` for the method in use, and the settings at each of its points."""
        rows = table[table["Method"] == METHOD_NAMES[self.calls.method]]
        cells = [{"cutoff": cutoff} for cutoff in rows["Cut-off"]]
        axes = [RELIABILITY.setting("cutoff")]
        return sweep_chart(axes, cells, 100 * rows[measure], self.values, f"{measure} (%)"), cells

    def fit_chart(self) -> Figure:
        return self._kept(["fit chart"], lambda: charts.fitted_groups(self._cloud, self.calls, ellipses(self.fit)))

    def fit_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Fitted groups, in natural logs": tables.fitted_parameters(self.fit),
            "Channels, in natural logs": tables.channel_summary(self.fit),
            "Time to fit": tables.timings(self.fit),
        }

    @property
    def control_guesses(self) -> pd.Series:
        """For each name on three or more spots, whether it looks "positive" or "negative", or else empty text."""
        return self.cache.compute((self.scan.digest, "controls"), lambda: control_groups(self.scan)["guess"])

    def control_table(self) -> pd.DataFrame:
        return self._kept(["controls"], lambda: tables.control_table(self.scan, self.calls))

    def reference(self, positive: Sequence[str], negative: Sequence[str]) -> tuple[Reference, list[str]]:
        """The spots with these ids or names, which should be kept and rejected; and the names that no spot has."""
        (lit, unknown), (blank, more) = (
            self.cache.compute((self.scan.digest, "spots", *names), lambda: find_spots(self.scan, names))  # noqa: B023
            for names in (positive, negative)
        )
        return Reference(lit, blank), unknown + more

    def reference_scores(self, reference: Reference) -> pd.DataFrame:
        scores = tables.sweep_cutoff(self.fit, [self.calls.cutoff], reference=reference).dropna(axis=1)
        return scores.filter(["Method", "Sensitivity", "Specificity"])

    def reference_chart(self, reference: Reference) -> Figure:
        return charts.reference_scatter(self._cloud, self.calls, reference, self._boundary(self.calls.method))

    def ma_charts(self) -> tuple[Figure, Figure]:
        """Log ratio against log intensity, before and after the dye bias is subtracted."""

        def draw() -> tuple[Figure, Figure]:
            ratios = log_ratios(self.calls)
            raw, normalised = (
                charts.spot_cloud(self.scan, np.column_stack([ratios.intensity, ratio]))
                for ratio in (ratios.raw, ratios.normalised)
            )
            before = charts.ma_plot("As scanned", raw, self.calls, ratios)
            return before, charts.ma_plot("Normalised", normalised, self.calls)

        return self._kept(["MA plots"], draw)

    def spots(self) -> pd.DataFrame:
        return self._kept(["spot table"], lambda: tables.spot_table(self.scan, self.calls))

    def reasons(self) -> pd.DataFrame:
        return self.spots()[["Call", "Reason"]].value_counts().rename("Spots").reset_index()

    @property
    def reading_notes(self) -> list[str]:
        marked = f"{self.scan.bad.sum():,} flagged bad and {self.scan.saturated.sum():,} saturated"
        return [*self.scan.notes, f"The scan has {counted(len(self.scan), 'spot')}, with {marked}."]

    @property
    def rnas(self) -> list[str]:
        """The RNAs of the targets file, any of which can be the reference."""
        targets = self.experiment.targets
        return [] if targets is None else sorted({rna for pair in rna_pairs(targets) for rna in pair if rna})

    @property
    def reference_rna(self) -> str | None:
        """None leaves the choice to the targets file, as does a name that is not in it."""
        return self.settings.reference_rna if self.settings.reference_rna in self.rnas else None

    def ratio_matrix(self) -> Job[ExpressionData]:
        scans, targets, reference = self._scans, self.experiment.targets, self.reference_rna
        sources = *(scan.digest for scan in scans), None if targets is None else targets.to_csv()
        return Job(
            self.cache,
            ("ratio matrix", sources, *self.values.values(), reference),
            lambda progress: ratio_matrix(scans, targets, reference=reference, progress=progress, **self.values),
            seconds=_SECONDS_A_SPOT * sum(map(len, scans)),
        )

    @staticmethod
    def ratio_table(matrix: ExpressionData) -> pd.DataFrame:
        """A ratio matrix with its spots in rows, each under its name and symbol where those are known."""
        known = {"Name": matrix.genes["name"], "Symbol": matrix.symbols}
        named = [column.rename(heading) for heading, column in known.items() if (column != "").any()]
        return pd.concat([*named, matrix.values.T], axis=1).rename_axis("ID")

    @staticmethod
    def array_table(matrix: ExpressionData) -> pd.DataFrame:
        kept = matrix.values.notna().mean(axis=1).rename("Spots kept")
        return pd.concat([kept, matrix.samples], axis=1).rename_axis("Scan")
