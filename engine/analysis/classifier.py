"""What the sections of the three classifier papers share: an opening view, and sweeps of their settings."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar, TypeVar

import pandas as pd

from ..declaration import Value
from ..evaluation.evaluate import Evaluation
from ..evaluation.sweep import Sweep, sweep
from ..figures.base import Figure
from ..figures.sweep import sweep_chart
from ..methods.common import ClassifierMethod
from ..methods.model import Model
from ..wording import percent
from .downloads import method_words
from .section import Job, Section
from .settings import SHARED

T = TypeVar("T")
Grid = Mapping[str, Sequence[Value]]

_MOST_STEPS = 20
_MEASURES = {"balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy", "errors": "Errors"}


@dataclass(frozen=True)
class FirstScreen:
    """All that a method's page opens on.

    Attributes:
        figures: the headline's numbers by label, each with its explanation.
        widths: in pixels, for the charts that need a certain width.
        aside: a small chart for under the controls.
    """

    figures: Mapping[str, str | tuple[str, str]]
    sentence: str
    charts: tuple[Figure, ...]
    caption: str = ""
    widths: tuple[int | None, ...] = ()
    aside: Figure | None = None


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


class ClassifierSection(Section):
    """One method at the analysis's settings.

    Attributes:
        main: the settings whose controls are always in view.
        sweepable: those that a sweep offers, of which it opens on the first two.
    """

    method: ClassVar[ClassifierMethod]
    main: ClassVar[tuple[str, ...]]
    sweepable: ClassVar[tuple[str, ...]]

    @property
    def more(self) -> list[str]:
        """The settings that few people need."""
        return [setting.name for setting in self.method.settings if setting.name not in (*self.main, *SHARED)]

    @property
    def values(self) -> dict[str, Any]:
        """The settings in use, of which some may have been lowered to fit the data."""
        return self.analysis.settings.values(self.method.name, self.analysis.study.shape)

    @property
    def model(self) -> Model:
        return self.analysis.model(self.method.name)

    @property
    def result(self) -> Evaluation:
        return self.analysis.evaluate(self.model)

    def first_screen(self) -> FirstScreen:
        return self._kept(["first screen", self.analysis.settings.preset(self.method.name)], self._first_screen)

    def _first_screen(self) -> FirstScreen:
        raise NotImplementedError

    @property
    def _confusion_widths(self) -> tuple[int]:
        """Room for a confusion matrix with its class names written level."""
        return (370 if len(self.result.classes) > 8 else 340,)

    def _kept(self, parts: Sequence[Hashable], make: Callable[[], T]) -> T:
        """What `make` gives, which may depend on the method's settings and on `parts`."""
        values = self.analysis.settings.values(self.method.name)
        return self.analysis.remember((self.method.name, *values.items(), *parts), lambda _: make())

    def _made_by(self, model: Model, chart: Figure) -> Figure:
        """A chart of another model than the page's, which names that model's settings when it is saved."""
        return chart | {"layout": chart["layout"] | {"meta": method_words(self.method, model.preset, model.settings)}}

    def grid(self, names: Sequence[str]) -> Grid:
        """Every option of these settings, or even steps through one that has very many."""
        return {s.name: s.options[:: -(-len(s.options) // _MOST_STEPS)] for s in map(self.method.setting, names)}

    def sweep(self, grid: Grid) -> Job[SweepMap]:
        """The accuracy at each cell of a grid, which is what the analysis gives once it is tuned to that cell."""
        return self._sweep_job("map", grid, lambda result: self._map(tuple(grid), result))

    def _sweep_job(self, purpose: str, grid: Grid, summarise: Callable[[Sweep], T]) -> Job[T]:
        """It starts from the settings as they were asked for, so moving from cell to cell does not change it."""
        analysis, result = self.analysis, self.result
        tuning = analysis.settings.values(self.method.name)
        asked = self.model.with_settings(**{name: value for name, value in tuning.items() if name not in SHARED})
        others = [(name, value) for name, value in asked.settings.items() if name not in grid]
        options: dict[str, Any] = {"cache": analysis.cache, "n_jobs": analysis.n_jobs, "lower_to_fit": True}
        return analysis.job(
            ("sweep", purpose, self.method.name, *others, *((name, *steps) for name, steps in grid.items())),
            lambda progress: summarise(sweep(asked, analysis.study, grid, progress=progress, **options)),
            seconds=prod(map(len, grid.values())) * (result.train_seconds + result.test_seconds),
        )

    def _in_words(self, rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        """A table of settings, as users read them."""
        settings = map(self.method.setting, rows[0])
        return pd.DataFrame({s.label: [s.text(row[s.name]) for row in rows] for s in settings})

    def _map(self, axes: tuple[str, ...], result: Sweep) -> SweepMap:
        asked = self.analysis.settings.values(self.method.name)
        elsewhere = {name: asked[name] for own in result.lowered for name in own}
        used = [cell | elsewhere | own for cell, own in zip(result.cells, result.lowered, strict=True)]
        table = self._in_words(used).join(result.table[list(_MEASURES)].rename(columns=_MEASURES))
        remarks = [f"Lowered to fit: {self._phrase(own)}" if own else "" for own in result.lowered]
        return SweepMap(axes, result.cells, remarks, table, result.corrected)

    def _phrase(self, values: Mapping[str, Any]) -> str:
        return ", ".join(f"{s.label.lower()} {s.text(values[s.name])}" for s in map(self.method.setting, values))

    def sweep_chart(self, swept: SweepMap, measure: str = "Balanced accuracy") -> Figure:
        """A curve or heat map, in which each cell carries its row in `swept`."""
        title, factor = (measure, 1) if measure == "Errors" else (f"{measure} (%)", 100)
        axes, heights = [self.method.setting(name) for name in swept.axes], factor * swept.table[measure].to_numpy()
        return sweep_chart(
            axes, swept.cells, heights, self.values, title, remarks=swept.remarks, low_is_good=measure == "Errors"
        )

    def sweep_sentence(self, swept: SweepMap) -> str:
        if self.result.is_confounded:
            return "Class and batch cannot be told apart, so every cell is shown at chance."
        scores = swept.table["Balanced accuracy"]
        is_better = scores.max() > self.result.balanced_accuracy
        where = f"at {self._phrase(swept.cells[scores.argmax()])}" if is_better else "no better than now"
        return (
            f"The best accuracy is {percent(scores.max())}, {where}. "
            f"Corrected for picking among {len(scores)}, it is {percent(swept.corrected)}."
        )
