"""Two-colour scans: their files, and every result on their spots."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from ..cache import Cache, cached_property
from ..core.expression import ExpressionData
from ..core.names import distinct
from ..core.scan import Scan, ScanColumns
from ..errors import InputError
from ..figures import lessons
from ..figures import reliability as charts
from ..figures.base import Figure
from ..figures.results import slider_curve
from ..reading.scan_tables import is_layout_header, match_targets, read_targets
from ..reading.scans import UnknownColumnsError, file_role, read_scan, scan_header
from ..reliability import tables
from ..reliability.calls import MAX_OVERRULED, SpotCalls, SpotFit, assess_scan, boundary, iterations
from ..reliability.examples import example_scans, simulate_experiment, simulate_scan
from ..reliability.matrix import log_ratios, ratio_matrix, rna_pairs
from ..reliability.method import METHOD_NAMES, RELIABILITY
from ..reliability.tables import Reference, control_groups, find_spots
from ..types import Array, Progress, no_progress
from ..wording import counted, listing, percent
from .classifier import FirstScreen
from .downloads import download_name, method_words
from .section import CACHE_BYTES, Job, Watcher, cached, frozen, job, progress, unwatched
from .settings import Settings
from .teaching import Lesson, Step

ROLE_NAMES = {"scan": "Scan", "layout": "Spot names", "targets": "Targets", "spot types": "Spot types (not needed)"}

_SECONDS_A_SPOT = 3e-6  # to fit both methods
_FITTING = {
    "fcm": (
        r"u_i = 1 \Big/ \sum_j \Big(\frac{\lVert x - v_i \rVert}{\lVert x - v_j \rVert}\Big)^{\frac{2}{m-1}} \\ "
        r"v_i = \frac{\sum u_i^m x}{\sum u_i^m}",
        "Fuzzy c-means starts from random memberships u, moves each centre v to the weighted mean of the spots, and "
        "shares each spot out again by its distances, more evenly the higher the fuzziness m.",
    ),
    "nmm": (
        r"p(i \mid x) = \frac{\pi_i\, N(x;\, \mu_i, \Sigma_i)}{\sum_j \pi_j\, N(x;\, \mu_j, \Sigma_j)}",
        "The mixture gives each group a share π, a mean μ and a shape Σ, and by turns works out each spot's "
        "probability (the E step) and refits the groups to those probabilities (the M step).",
    ),
}


@dataclass(frozen=True)
class ScanFiles:
    """Files, each after its role, and how to read them. They are kept so that they can be read again.

    Attributes:
        columns: those that were chosen, latest first. A scan is read with the first that it has.
    """

    files: tuple[tuple[str, BinaryIO], ...] = ()
    columns: tuple[ScanColumns, ...] = ()
    swap: bool = False

    def in_role(self, role: str) -> list[BinaryIO]:
        return [file for own, file in self.files if own == role]

    def adding(self, files: Sequence[BinaryIO], role: str = "") -> "ScanFiles":
        """A file takes the place of one of its name, and a GAL file that of the last. All others are added.

        Raises:
            InputError: for a table that cannot be seen to belong to the scans.
        """
        added = tuple((role or file_role(file), file) for file in files)
        names, has_layout = {file.name for file in files}, any(own == "layout" for own, _ in added)
        kept = (pair for pair in self.files if pair[1].name not in names and not (has_layout and pair[0] == "layout"))
        together = replace(self, files=(*kept, *added))
        scans = [file.name for file in together.in_role("scan")]
        for own, file in added:
            if own == "targets" and scans and _rows_by_scan(read_targets(file), scans).empty:
                raise InputError(
                    f"{file.name} is no targets file for these scans: it has no row for {listing(scans, 3)}. "
                    "It needs one row with each scan's file name."
                )
            if own == "layout" and not scans and not is_layout_header(list(scan_header(file))):
                raise InputError(f"{file.name} is no scan or GAL file. If it names the spots, give it with the scans.")
        return together

    def without(self, unwanted: BinaryIO) -> "ScanFiles":
        return replace(self, files=tuple((role, file) for role, file in self.files if file is not unwanted))

    def with_columns(self, **headings: str) -> "ScanFiles":
        return replace(self, columns=(ScanColumns(**headings), *self.columns))

    def read(self, progress: Progress = no_progress) -> "ScanSet":
        """The scans, or else a question if their intensity columns have to be chosen."""
        files, layout = self.in_role("scan"), next(iter(self.in_role("layout")), None)
        scans: list[Scan] = []
        for file in files:
            progress(len(scans) / len(files))
            columns = next((own for own in self.columns if {own.green, own.red} <= set(scan_header(file))), None)
            try:
                scans.append(read_scan(file, layout=layout, columns=columns, swap=self.swap))
            except UnknownColumnsError as error:
                return ScanSet(files=self, question=str(error), header=error.header)
            assess_scan(scans[-1])  # refuses a scan with nothing to analyse
        names = distinct((scan.name for scan in scans), "Scan")
        named = tuple(replace(scan, name=name) for scan, name in zip(scans, names, strict=True))
        return ScanSet(named, self._targets(names), self, header=scan_header(files[0]) if files else ())

    def _targets(self, scans: Sequence[str]) -> pd.DataFrame | None:
        """Several files make one table. Where they differ on a scan, the later one holds."""
        sheets = [read_targets(file) for file in self.in_role("targets")]
        if len(sheets) < 2:
            return next(iter(sheets), None)
        rows = pd.concat(_rows_by_scan(sheet, scans) for sheet in sheets).replace("", np.nan)
        return rows.groupby(level=0, sort=False).last().fillna("").rename_axis("Scan file").reset_index()


def _rows_by_scan(targets: pd.DataFrame, scans: Sequence[str]) -> pd.DataFrame:
    """The rows of those scans that a targets file names."""
    rows = {}
    for name in scans:
        with suppress(InputError):
            rows[name] = match_targets(targets, [name]).iloc[0]
    return pd.DataFrame(rows).T


@dataclass(frozen=True, eq=False)
class ScanSet:
    """Scans of one experiment.

    Attributes:
        question: why the files cannot be read until their columns are chosen.
        header: the headings that they can be chosen from.
        name: what to call their ratio matrix, if not by the number of scans.
    """

    scans: tuple[Scan, ...] = ()
    targets: pd.DataFrame | None = None
    files: ScanFiles = field(default_factory=ScanFiles)
    question: str = ""
    header: tuple[str, ...] = ()
    name: str = ""


@cache
def example_sets() -> tuple[ScanSet, ...]:
    """The highest gain comes first, since it spreads the dim spots out enough to see them."""
    return ScanSet(example_scans()[::-1]), ScanSet((simulate_scan(),))


@cache
def worked_example() -> ScanSet:
    """No real scans that may be shipped have classes, so these are simulated."""
    return ScanSet(*simulate_experiment(), name="Simulated tumours")


@dataclass(frozen=True, eq=False)
class ScanAnalysis:
    """Which spots of `scan` to trust, and the ratio matrix of the `experiment` that it belongs to."""

    scan: Scan
    settings: Settings = field(default_factory=Settings)
    experiment: ScanSet = field(default_factory=ScanSet)
    cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES), kw_only=True)
    watcher: Watcher = field(default=unwatched, kw_only=True)

    method = RELIABILITY
    main = ("method", "cutoff", "fuzziness")
    spot_kinds = ("A borderline spot", "A dim spot", "A bright spot")

    @property
    def more(self) -> list[str]:
        return ["channels", "starts", "guard", *["flags"] * any(scan.bad.any() for scan in self._scans)]

    @property
    def _scans(self) -> tuple[Scan, ...]:
        return self.experiment.scans or (self.scan,)

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.settings.values(RELIABILITY.name)

    def download_stem(self, subject: str) -> str:
        """A file name, without its extension, that tells the scan and the settings."""
        settings = method_words(RELIABILITY, self.settings.preset(RELIABILITY.name), self.values)
        return download_name(self.scan.name[:40], subject, settings, self.reference_rna or "")

    def key(self, choices: Iterable[str]) -> Hashable:
        """What a cached result depends on: the scan, and as `choices` its "fit", "calls" or "experiment"."""
        targets, fit = self.experiment.targets, {k: v for k, v in self.values.items() if k not in ("method", "cutoff")}
        parts = {
            "fit": lambda: tuple(fit.values()),
            "calls": lambda: tuple(self.values.values()),
            "experiment": lambda: (
                frozen(self._scans),
                None if targets is None else targets.to_csv(),
                self.reference_rna,
            ),
        }
        return self.scan.digest, *(parts[name]() for name in choices)

    @property
    @cached("fit")
    def fit(self) -> SpotFit:
        return assess_scan(self.scan, **self.values).fit

    @cached_property
    def calls(self) -> SpotCalls:
        return self.fit.calls(self.values["method"], self.values["cutoff"])

    @property
    @cached("fit")
    def _cloud(self) -> charts.Cloud:
        return charts.spot_cloud(self.scan, self.fit.points, log=True)

    @cached("fit")
    def _boundary(self, method: str, cutoff: float) -> Array:
        return boundary(self.fit, method, cutoff)

    @cached("calls")
    def first_screen(self) -> FirstScreen:
        calls, fit = self.calls, self.fit
        argued, dark = tables.disputed(fit, calls.cutoff), (fit.intensities <= 0).any(axis=1)
        numbers = {
            "Reliable": (percent(calls.reliable.mean()), "The share of spots whose ratio can be trusted."),
            "Methods agree": (percent(1 - argued.mean()), "The share of spots that both methods call alike."),
            "Disputed": (f"{argued.sum():,}", "Spots that one method keeps and the other rejects."),
            "At background": (f"{dark.sum():,}", "Spots at or below their background in one channel or both."),
        }
        kept = f"{calls.reliable.sum():,} of {len(calls.reliable):,} spots"
        if flagged := (calls.reliable & self.scan.bad).sum():
            kept += f", of which {flagged:,} are flagged bad in the file (to reject those, see More settings)"
        return FirstScreen(numbers, f"{METHOD_NAMES[calls.method]} keeps {kept}. {calls.note}")

    def chain(self) -> list[str]:
        """The steps from the scan to its ratios, in a few words each."""
        guard, cutoff = ["Guard"] * self.values["guard"], f"Cut-off {self.calls.cutoff:g}"
        return ["Logs of Cy3 and Cy5", METHOD_NAMES[self.calls.method], *guard, cutoff, "Normalised ratios"]

    @cached("calls")
    def calls_chart(self) -> Figure:
        boundaries = {method: self._boundary(method, self.calls.cutoff) for method in METHOD_NAMES}
        return charts.call_density(self._cloud, self.calls, boundaries)

    def curve_job(self, name: str, reference: Reference) -> Job[pd.DataFrame]:
        """At each option of a setting: the shares kept and agreed on, and what `reference` lets be measured."""
        fits = 0 if name == "cutoff" else len(RELIABILITY.setting(name).options)
        seconds = fits * _SECONDS_A_SPOT * len(self.scan)
        return job(self._curve, name, reference.positive, reference.negative, seconds=seconds)

    @cached("calls")
    def _curve(self, name: str, positive: Array, negative: Array) -> pd.DataFrame:
        setting, reference = RELIABILITY.setting(name), Reference(positive, negative)
        rows: dict[object, dict[str, float]] = {}
        for option in setting.options:
            progress(len(rows) / len(setting.options))
            moved = replace(self, settings=self.settings.tuned(RELIABILITY.name, **{name: option}), watcher=unwatched)
            calls = moved.calls
            rows[option] = {
                "Kept": calls.reliable.mean(),
                "Methods agree": 1 - tables.disputed(calls.fit, calls.cutoff).mean(),
                "Sensitivity": reference.sensitivity(calls.reliable),
                "Specificity": reference.specificity(calls.reliable),
            }
        return pd.DataFrame(rows).T.dropna(axis=1).rename_axis(setting.label)

    def curve_chart(self, name: str, curve: pd.DataFrame) -> Figure:
        heights = {measure: 100 * curve[measure].to_numpy() for measure in curve}
        return slider_curve(RELIABILITY.setting(name), list(curve.index), heights, self.values[name], "Spots (%)")

    # How it works

    def lesson(self, kind: str) -> Lesson:
        """The steps, on a spot of one of `spot_kinds`."""
        row, seconds = self._typical_spot(kind), _SECONDS_A_SPOT * len(self.scan)
        return {
            "Logs": job(self._logs, row, seconds=0),
            "Memberships": job(self._iterations, row, "fcm", seconds=2 * seconds),
            "Mixture": job(self._iterations, row, "nmm", seconds=4 * seconds),
            "Call": job(self._call, row, seconds=0),
            "Recommended": job(self._recommended, seconds=2 * seconds),
        }

    @cached()
    def _typical_spot(self, kind: str) -> int:
        """Chosen at the default settings, so that the same spot is followed wherever the sliders go."""
        fit = replace(self, settings=Settings()).fit
        rows = np.flatnonzero(fit.fitted)
        if kind == "A borderline spot":
            return int(rows[np.hypot(*(own[rows] - 0.5 for own in fit.probabilities.values())).argmin()])
        centre = fit.rules["fcm"].centres[int(kind == "A bright spot")]
        return int(rows[np.square(fit.points[rows] - centre - 0.3).sum(axis=1).argmin()])

    def _spot_name(self, row: int) -> str:
        name = self.scan.spots["id"].iloc[row] or str(row + 1)
        return name if "spot" in name.lower() else f"spot {name}"

    @cached("fit")
    def _logs(self, row: int) -> Step:
        name, (green, red), point = self._spot_name(row), self.fit.intensities[row], self.fit.points[row]
        return Step(
            charts.spot_among_all(self._cloud, point, name),
            r"x = (\ln \text{Cy3},\; \ln \text{Cy5})",
            "Each spot is a point: the logs of its two intensities, less their backgrounds. Spots that bound nothing "
            f"crowd into the dim corner, where a ratio is only noise; {name} has {green:,.0f} in Cy3 and {red:,.0f} in "
            f"Cy5, so it lies at ({point[0]:.2f}, {point[1]:.2f}).",
        )

    @cached("fit")
    def _iterations(self, row: int, method: str) -> Step:
        name, point, stills, shares = self._spot_name(row), self.fit.points[row], {}, []
        for count, rule in iterations(self.fit, method).items():
            shares.append(rule.probability(point[None])[0])
            title = f"Iteration {count}: the spot is {shares[-1]:.0%} bright"
            stills[str(count)] = charts.fitted_groups(title, self._cloud, method, rule, point, name)
        equation, how = _FITTING[method]
        outcome = f"in {counted(count, 'iteration')}, {name} goes from {shares[0]:.0%} to {shares[-1]:.0%} bright"
        return Step(lessons.film(stills, str(count)), equation, f"{how} Press Play: {outcome}.")

    @cached("calls")
    def _call(self, row: int) -> Step:
        fit, calls, name = self.fit, self.calls, self._spot_name(row)
        means, point = fit.points[fit.fitted].mean(axis=1), fit.points[row]
        levels = np.linspace(means.min(), means.max(), 300)
        path = point - point.mean() + levels[:, None]
        profiles = {method: fit.probability(method, path) for method in METHOD_NAMES}
        place, verdict = (
            (np.exp(point.mean()), calls.probability[row]),
            "reliable" if calls.reliable[row] else "unreliable",
        )
        return Step(
            charts.brightness_profile(np.exp(levels), profiles, calls.cutoff, place, name),
            rf"\text{{reliable if }} p(\text{{bright}} \mid x) > {calls.cutoff:g}",
            "A spot is trusted when its membership of, or probability for, the bright group is above the cut-off. "
            f"{METHOD_NAMES[calls.method]} puts it at {calls.probability[row]:.2f} for {name}, which is called "
            f"{verdict} ({calls.reason[row]}).",
        )

    @cached("fit")
    def _recommended(self) -> Step:
        paper, ours = (assess_scan(self.scan, preset=preset) for preset in ("paper", "recommended"))
        boundaries = (boundary(own.fit, own.method, own.cutoff) for own in (paper, ours))
        differing = paper.reliable != ours.reliable
        return Step(
            charts.two_presets(self._cloud, differing, *boundaries),
            "",
            "The mixture's boundary can bend back, so that one group claims the dimmest or the brightest spots too. "
            "Recommended adds a guard, which rejects spots below the dim centre and keeps those above the bright one, "
            f"and turns to fuzzy c-means if that reverses over {MAX_OVERRULED:.0%} of the calls. On this scan the two "
            f"presets differ on {counted(int(differing.sum()), 'spot')}.",
        )

    # Spots of known truth, and tables

    def fit_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Agreement, in spots": tables.agreement(self.fit, self.calls.cutoff).rename_axis("Call"),
            "Fitted groups, in natural logs": tables.fitted_parameters(self.fit),
            "Channels, in natural logs": tables.channel_summary(self.fit),
            "Time to fit": tables.timings(self.fit),
        }

    @property
    @cached()
    def control_guesses(self) -> pd.Series:
        """For each name on three or more spots, whether it looks "positive" or "negative", or else empty text."""
        return control_groups(self.scan)["guess"]

    @cached("calls")
    def control_table(self) -> pd.DataFrame:
        return tables.control_table(self.scan, self.calls)

    @cached()
    def reference(self, positive: Sequence[str], negative: Sequence[str]) -> tuple[Reference, list[str]]:
        """The spots with these ids or names, which should be kept and rejected; and the names that no spot has."""
        (lit, unknown), (blank, more) = find_spots(self.scan, positive), find_spots(self.scan, negative)
        return Reference(lit, blank), unknown + more

    def reference_scores(self, reference: Reference) -> pd.DataFrame:
        kept = {name: self.fit.calls(method, self.calls.cutoff).reliable for method, name in METHOD_NAMES.items()}
        rows = [(name, reference.sensitivity(own), reference.specificity(own)) for name, own in kept.items()]
        return pd.DataFrame(rows, columns=["Method", "Sensitivity", "Specificity"]).dropna(axis=1)

    def reference_chart(self, reference: Reference) -> Figure:
        calls = self.calls
        return charts.reference_scatter(self._cloud, calls, reference, self._boundary(calls.method, calls.cutoff))

    @cached("calls")
    def ma_charts(self) -> tuple[Figure, Figure]:
        """Log ratio against log intensity, before and after the dye bias is subtracted."""
        ratios = log_ratios(self.calls)
        raw, normalised = (
            charts.spot_cloud(self.scan, np.column_stack([ratios.intensity, ratio]))
            for ratio in (ratios.raw, ratios.normalised)
        )
        return charts.ma_plot("As scanned", raw, self.calls, ratios), charts.ma_plot(
            "Normalised", normalised, self.calls
        )

    @cached("calls")
    def spots(self) -> pd.DataFrame:
        return tables.spot_table(self.scan, self.calls)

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

    def matrix_job(self) -> Job[ExpressionData]:
        return job(self.ratio_matrix, seconds=_SECONDS_A_SPOT * sum(map(len, self._scans)))

    @cached("calls", "experiment")
    def ratio_matrix(self) -> ExpressionData:
        experiment = self.experiment
        data = ratio_matrix(
            self._scans, experiment.targets, reference=self.reference_rna, progress=progress, **self.values
        )
        return replace(data, name=experiment.name, notes=(*self.scan.notes, *data.notes)) if experiment.name else data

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
