"""What the pages of the four papers teach with: a method's steps, what Recommended buys, and each paper's claims.

The claims and our results are in papers.json, which `python -m benchmarks.papers` writes together with docs/papers.md.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import msgspec
import pandas as pd

from ..cache import cached_property
from ..data.datasets import load_dataset
from ..errors import check_choice
from ..evaluation.evaluate import Fitted, fit_fold
from ..figures import lessons
from ..figures.base import BLUE, GREY, Figure
from ..figures.samples import Samples
from ..methods.model import Model
from ..wording import percent
from .classifier import ClassifierSection
from .headline import accuracy_numbers
from .link import with_choice
from .section import Job, cached, frozen, job
from .settings import SHARED, Settings

PAPERS_FILE = Path(__file__).with_name("papers.json")
VERDICTS = {True: "Reproduces", False: "Does not reproduce", None: "Cannot be checked"}


@dataclass(frozen=True)
class Step:
    """One step of a method: its picture, its lines of LaTeX, and what it does in general and to this sample."""

    chart: Figure
    equation: str
    text: str


Lesson = Mapping[str, Job[Step]]
"""A method's steps by name, in order."""


@dataclass(frozen=True)
class Setup:
    """The data, validation and settings with which a page shows the evidence for a claim.

    Attributes:
        data: the name of a data set; empty for a scan, which is among the choices.
        choices: what differs from the Paper preset and the default design, as a link spells it.
        training_only: whether the samples of the published test set are left out.
        tab, view: where on the page to look.
    """

    label: str
    data: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    training_only: bool = False
    tab: str = "Result"
    view: str = ""

    def apply(self, method: str, settings: Settings) -> Settings:
        settings = settings.with_preset(method, "paper").untuned(method)
        if self.data:
            settings = replace(settings.for_data(self.data), design=Settings().design)
        for key, value in self.choices.items():
            settings = with_choice(settings, key, [value])
        if not self.training_only:
            return settings
        split = load_dataset(self.data).samples["split"]
        return settings.with_design(without_samples=tuple(split.index[split != "train"]))


@dataclass(frozen=True)
class Claim:
    """What a paper says, our test of it, what we measured, and whether it passed; None if it cannot be tried."""

    says: str
    test: str
    ours: str
    holds: bool | None
    setups: tuple[Setup, ...] = ()


@dataclass(frozen=True)
class Paper:
    """A paper's full reference, how we tried its claims, the claims, and our choice wherever it leaves one open."""

    reference: str
    trial: str
    claims: tuple[Claim, ...]
    interpretations: dict[str, str]


@cache
def papers() -> dict[str, Paper]:
    """By the name of the method."""
    return msgspec.json.decode(PAPERS_FILE.read_bytes(), type=dict[str, Paper])


class PaperSection(ClassifierSection):
    """A classifier that can be followed step by step, on a sample that the first fold held out.

    Attributes:
        departures: why Recommended departs from the paper.
    """

    departures: ClassVar[str]

    @property
    def _measure(self) -> str:
        """What the balanced accuracy is called under this design."""
        return next(iter(accuracy_numbers(self.result, self.analysis.cohort)))

    def _first_fold(self, model: Model, *, before: str = "") -> Fitted:
        return fit_fold(model, self.analysis.cohort.view_study, before=before, cache=self.cache)

    @cached_property
    def _sides(self) -> list[Samples]:
        """The first fold's training samples, and its held-out ones."""
        return [self.analysis.samples().take(rows) for rows in self.analysis.cohort.view_study.folds[0]]

    @property
    def held_out(self) -> dict[str, str]:
        """The class of each sample that the first fold held out, by name, with the largest classes first."""
        training, test = self._sides
        sizes, pairs = Counter(training.labels), zip(test.names.tolist(), test.labels.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -sizes[pair[1]]))

    def _row(self, sample: str) -> int:
        check_choice("The sample", sample, list(self.held_out))
        return self._sides[1].names.tolist().index(sample)

    def _lesson(self, steps: Mapping[str, Callable[..., Step]], sample: str, *more: int) -> Lesson:
        """Each step is given the sample's place among the held-out ones, and `more`."""
        row, result = self._row(sample), self.result
        seconds = len(self.method.settings) * (result.train_seconds + result.test_seconds)
        jobs = {name: job(step, row, *more, seconds=0) for name, step in steps.items()}
        return jobs | {"Recommended": job(self._recommended, seconds=seconds)}

    def _sample(self, row: int) -> tuple[str, str]:
        """The name and the class of a held-out sample."""
        return str(self._sides[1].names[row]), str(self._sides[1].labels[row])

    def _verdict(self, row: int, call: str) -> str:
        name, label = self._sample(row)
        return f"{name} is called {call}, " + ("which is right." if call == label else f"but it is {label}.")

    def _ladder(self) -> dict[str, Model]:
        """From Paper to Recommended, one setting at a time. The classifier and the preparation stay as they are now."""
        method, shape = self.method, self.analysis.study.shape
        paper, recommended = method.values("paper"), method.values("recommended")
        differing = [s for s in method.settings if paper[s.name] != recommended[s.name]]
        values = paper | {name: own for name, own in self.model.settings.items() if name in (*SHARED, "classifier")}
        ladder = {"Paper": self.model.with_settings(**method.workable(values, shape))}
        for setting in differing:
            values[setting.name] = recommended[setting.name]
            model = self.model.with_settings(**method.workable(values, shape))
            if frozen(model) != frozen([*ladder.values()][-1]):
                ladder[f"{setting.label}: {setting.text(model.settings[setting.name])}"] = model
        return ladder

    @cached()
    def _recommended(self) -> Step:
        self.require_figure()
        models = self._ladder()
        scores = pd.Series({name: own.balanced_accuracy for name, own in self.analysis.evaluate_all(models).items()})
        title, colours = "From Paper to Recommended, a change at a time", [GREY, *[BLUE] * (len(scores) - 1)]
        chart = lessons.bars(title, 100 * scores, colours, f"{self._measure} (%)", decimals=".1f")
        bought = f"On this data, Paper scores {percent(scores.iloc[0])} and Recommended {percent(scores.iloc[-1])}."
        return Step(chart, "", f"{self.departures} {bought} {self._caveat([*models.values()][-1])}".strip())

    def _caveat(self, recommended: Model) -> str:
        """What a reader should not conclude from the accuracy of Recommended."""
        return ""
