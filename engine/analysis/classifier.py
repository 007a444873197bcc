"""What the sections of the three classifier papers share: the chain of steps, the slider's curve, and sweeps."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar

import pandas as pd

from ..cache import cached_property
from ..declaration import Method, Value, Values
from ..errors import InputError
from ..evaluation.evaluate import Evaluation
from ..evaluation.significance import LEVEL, interval, paired_test
from ..evaluation.sweep import Sweep, sweep
from ..figures.base import Figure, safe
from ..figures.results import call_charts, slider_curve, sweep_chart
from ..methods.common import ClassifierMethod
from ..methods.model import Model
from ..wording import percent
from .headline import batch_sentence
from .section import Job, Section, cached, job, progress
from .settings import SHARED

Grid = Mapping[str, Sequence[Value]]

_MOST_STEPS = 20
_MEASURES = {"balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy", "errors": "Errors"}


@dataclass(frozen=True)
class FirstScreen:
    """A page's headline: its numbers by label, each with its explanation, and the sentence that reads them."""

    numbers: Mapping[str, str | tuple[str, str]]
    sentence: str


@dataclass(frozen=True)
class ReadySweep:
    """A sweep that a page offers by name. In its `grid`, None stands for every option of a setting."""

    grid: Mapping[str, Sequence[Value] | None]
    measure: str = "Balanced accuracy"
    note: str = ""


@dataclass(frozen=True)
class SweepMap:
    """A sweep without its predictions, and so small enough to keep however many cells it has.

    Attributes:
        axes: the settings that were swept.
        cells, remarks: for each row of `table`, their values, and the other settings that had to be lowered.
        table: in words.
    """

    axes: tuple[str, ...]
    cells: list[dict[str, Any]]
    remarks: list[str]
    table: pd.DataFrame
    corrected: float


def filter_switch(method: Method) -> tuple[str, Value, Value]:
    """The setting that puts the Kalman filter into a method's chain, with its values for off and on."""
    return ("filter", "none", "kalman") if method.name == "kalman" else ("kalman", False, True)


def _in_words(method: Method, rows: Sequence[Values]) -> pd.DataFrame:
    return pd.DataFrame({s.label: [s.text(row[s.name]) for row in rows] for s in map(method.setting, rows[0])})


def _phrase(method: Method, values: Values) -> str:
    return ", ".join(f"{s.label.lower()} {s.text(values[s.name])}" for s in map(method.setting, values))


class _Sweeps(Section):
    """Kept apart from a method's own results, since a sweep does not depend on the settings that it varies."""

    def run(self, method: str, others: Values, grid: Grid) -> Sweep:
        analysis = self.analysis
        options: dict[str, Any] = {"cache": analysis.cache, "n_jobs": analysis.n_jobs, "progress": progress}
        return sweep(Model(method, **others), analysis.study, grid, lower_to_fit=True, **options)

    @cached("folds")
    def map(self, name: str, others: Values, grid: Grid) -> SweepMap:
        result, method = self.run(name, others, grid), Model(name).declaration
        as_asked = {setting: others[setting] for own in result.lowered for setting in own}
        used = [cell | as_asked | own for cell, own in zip(result.cells, result.lowered, strict=True)]
        table = _in_words(method, used).join(result.table[list(_MEASURES)].rename(columns=_MEASURES))
        table[["95% low", "95% high"]] = [interval(evaluation) for evaluation in result.evaluations]
        remarks = [f"Lowered to fit: {_phrase(method, own)}" if own else "" for own in result.lowered]
        return SweepMap(tuple(grid), result.cells, remarks, table, result.corrected)


class ClassifierSection(Section):
    """One method at the analysis's settings. All its `cached` results depend on those and on the folds.

    Attributes:
        main: the settings whose controls are always in view. The page opens on the curve of the first slider.
        sweepable: those that a sweep offers, of which it opens on the first two.
    """

    method: ClassVar[ClassifierMethod]
    main: ClassVar[tuple[str, ...]]
    sweepable: ClassVar[tuple[str, ...]]
    ready_sweeps: ClassVar[Mapping[str, ReadySweep]] = {}

    def key(self, choices: Iterable[str]) -> Hashable:
        return super().key(("folds", self.method.name, *choices))

    @property
    def more(self) -> list[str]:
        """The settings that few people need."""
        elsewhere = (*self.main, *SHARED, filter_switch(self.method)[0])
        return [setting.name for setting in self.method.settings if setting.name not in elsewhere]

    @cached_property
    def values(self) -> dict[str, Any]:
        """The settings in use, of which some may have been lowered to fit the data."""
        return self.analysis.settings.values(self.method.name, self.analysis.study.shape)

    @cached_property
    def model(self) -> Model:
        return self.analysis.model(self.method.name)

    @cached_property
    def result(self) -> Evaluation:
        return self.analysis.evaluate(self.model)

    def require_figure(self) -> None:
        """Refuse to go on where class and batch coincide."""
        if self.result.is_confounded:
            raise InputError(batch_sentence(self.result, self.analysis.cohort))

    def first_screen(self) -> FirstScreen:
        raise NotImplementedError

    def result_charts(self) -> list[Figure]:
        """The chart that stands beside the slider's curve, and any that go below."""
        raise NotImplementedError

    def result_caption(self) -> str:
        return ""

    @cached()
    def call_charts(self) -> tuple[Figure, ...]:
        return call_charts(self.result, self.analysis.palette)

    def own_steps(self) -> list[str]:
        """The last links of the chain, each in a few words."""
        raise NotImplementedError

    def chain(self) -> tuple[list[str], list[str]]:
        """What happens to a sample before the place of the Kalman filter, and after it."""
        values = self.model.settings
        markers = f"{values['markers']:,} markers" + " a class" * (self.method.name == "kalman")
        before = {
            "Standardise" if values["standardise"] else "Values as given": True,
            "Correct batches": values["correct_batches"],
            markers: values["markers"],
        }
        after = {"PCA": values.get("filter") == "pca", "Weight markers": values.get("emphasis")}
        return [*filter(before.get, before)], [*filter(after.get, after), *self.own_steps()]

    @cached_property
    def sliders(self) -> list[str]:
        """The settings that can have a curve, those in view first."""
        values, shape = self.values, self.analysis.study.shape
        settings = map(self.method.setting, (*self.main, *self.more))
        return [s.name for s in settings if s.is_numeric and s.applies(values) and len(s.offered(values, shape)) > 1]

    def curve(self, slider: str) -> Job[SweepMap]:
        """The accuracy at every position of one slider."""
        return self.sweep({slider: self.method.setting(slider).options})

    def curve_chart(self, swept: SweepMap, pinned: Values | None = None) -> Figure:
        """With its interval, the present position, and the accuracy of any `pinned` settings."""
        setting, table = self.method.setting(swept.axes[0]), swept.table
        heights, low, high = (100 * table[name].to_numpy() for name in ("Balanced accuracy", "95% low", "95% high"))
        level = None
        if pinned is not None:
            accuracy, gain, p_value, _ = self._against(pinned)
            now = f"; now {100 * gain:+.1f}, {safe(_p_text(p_value))}".replace("-", "−") if gain else ""
            level = f"Pinned: {percent(accuracy)}{now}", 100 * accuracy
        measure = "Balanced accuracy" if self.result.batches is None else "Within batches"
        return slider_curve(
            setting,
            [cell[setting.name] for cell in swept.cells],
            {"Agreement" if self.analysis.cohort.has_found_groups else "Held-out accuracy": heights},
            self.values[setting.name],
            "Agreement (%)" if self.analysis.cohort.has_found_groups else f"{measure} (%)",
            band=(low, high),
            level=level,
            remarks=swept.remarks,
        )

    @cached()
    def _against(self, pinned: Values) -> tuple[float, float, float, str]:
        """The accuracy of other values of the method's settings, the gain on it, its p-value, and how they differ."""
        now = self.model
        own = {name: value for name, value in pinned.items() if name not in SHARED}
        then = now.with_settings(**self.method.workable(now.settings | own, self.analysis.study.shape))
        differences = {name: value for name, value in then.settings.items() if value != now.settings[name]}
        before, after = self.analysis.evaluate_all({"then": then, "now": now}).values()
        gain = after.balanced_accuracy - before.balanced_accuracy
        return before.balanced_accuracy, gain, paired_test(after, before), _phrase(self.method, differences)

    def pin_sentence(self, pinned: Values) -> str:
        accuracy, gain, p_value, differences = self._against(pinned)
        if not differences:
            return "These settings are pinned. Change any of them to see the difference, with a paired test."
        opening = f"The pinned settings ({differences}) score {percent(accuracy)}"
        if not gain:
            return f"{opening}, the same as now."
        verdict = "is unlikely to be luck" if p_value < LEVEL else "could be luck"
        return (
            f"{opening}. Now it is {100 * abs(gain):.1f} points {'higher' if gain > 0 else 'lower'}, which {verdict} "
            f"(paired test, {_p_text(p_value)})."
        )

    def grid(self, names: Iterable[str]) -> Grid:
        """Every option of these settings, or even steps through one that has very many."""
        return {s.name: s.options[:: -(-len(s.options) // _MOST_STEPS)] for s in map(self.method.setting, names)}

    def ready_grid(self, ready: ReadySweep) -> Grid:
        return {name: ready.grid[name] or steps for name, steps in self.grid(ready.grid).items()}

    def sweep(self, grid: Grid) -> Job[SweepMap]:
        """The accuracy at each cell of a grid, which is what the analysis gives once it is tuned to that cell."""
        self.require_figure()
        arguments = self.method.name, self._held_fixed(grid), grid
        return job(_Sweeps(self.analysis).map, *arguments, seconds=self.sweep_seconds(grid))

    def swept(self, grid: Grid) -> Sweep:
        """The same with every prediction, for a `cached` method to summarise."""
        return _Sweeps(self.analysis).run(self.method.name, self._held_fixed(grid), grid)

    def sweep_seconds(self, grid: Grid) -> float:
        result = self.result
        return prod(map(len, grid.values())) * (result.train_seconds + result.test_seconds)

    def _held_fixed(self, grid: Grid) -> dict[str, Any]:
        """The other settings as they were asked for, so that moving from cell to cell does not change the sweep."""
        asked, used = self.analysis.settings.values(self.method.name), self.model.settings
        return {name: used[name] if name in SHARED else value for name, value in asked.items() if name not in grid}

    def _in_words(self, rows: Sequence[Values]) -> pd.DataFrame:
        """A table of settings, as users read them."""
        return _in_words(self.method, rows)

    def sweep_chart(self, swept: SweepMap, measure: str = "Balanced accuracy") -> Figure:
        """A curve or heat map, in which each cell carries its row in `swept`."""
        title, factor = (measure, 1) if measure == "Errors" else (f"{measure} (%)", 100)
        axes, heights = [self.method.setting(name) for name in swept.axes], factor * swept.table[measure].to_numpy()
        return sweep_chart(
            axes, swept.cells, heights, self.values, title, remarks=swept.remarks, low_is_good=measure == "Errors"
        )

    def sweep_sentence(self, swept: SweepMap) -> str:
        scores = swept.table["Balanced accuracy"]
        return (
            f"The best balanced accuracy is {percent(scores.max())}, "
            f"at {_phrase(self.method, swept.cells[scores.argmax()])}. "
            f"Corrected for picking among {len(scores)}, it is {percent(swept.corrected)}."
        )


def _p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
