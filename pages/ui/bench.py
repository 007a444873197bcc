"""What a page works with: the selected samples, the visitor's settings, and the cache for their results."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from engine import InputError
from engine.analysis.cohort import Cohort, levels
from engine.analysis.settings import Settings
from engine.cache import Cache
from engine.evaluation.evaluate import Evaluation, evaluate_all
from engine.evaluation.fitting import Fitted, fit_fold, plan
from engine.evaluation.study import Study
from engine.evaluation.sweep import Sweep, sweep
from engine.methods.table import METHODS, Model
from engine.types import Array, Progress

from . import jobs
from .charts.base import Palette
from .charts.samples import Samples
from .state import visitor

T = TypeVar("T")

NOT_SHARED = (
    "This address was made with private data, which a link does not share and a reload does not keep. Upload the "
    "files on the Data page or open a saved analysis, or choose another data set in the sidebar."
)


@dataclass(frozen=True)
class Bench:
    cohort: Cohort
    settings: Settings
    cache: Cache

    @property
    def study(self) -> Study:
        return self.cohort.study

    @cached_property
    def palette(self) -> Palette:
        """From all the labels, so that leaving a class out changes no other's colour."""
        label = self.cohort.design.label
        return Palette(levels(self.cohort.data.samples[label]) if label else [])

    def model(self, name: str) -> Model:
        return self.settings.model(name, self.study.shape)

    @cached_property
    def every_model(self) -> dict[str, Model]:
        """Each classifier at its own settings, by title."""
        return {method.title: self.model(name) for name, method in METHODS.items()}

    def evaluate_named(self, models: Mapping[str, Model]) -> dict[str, Evaluation]:
        return dict(zip(models, self.evaluate(*models.values()), strict=True))

    def evaluate(self, *models: Model) -> list[Evaluation]:
        return jobs.watched("Validating", lambda p: evaluate_all(models, self.study, cache=self.cache, progress=p))

    def first_fold(self, model: Model, *, before: str = "") -> Fitted:
        """The model as fitted on the fold that is pictured."""
        return fit_fold(model, self.cohort.view_study, before=before, cache=self.cache)

    @cached_property
    def pictured(self) -> tuple[Array, Array]:
        """The training and held-out rows of that fold."""
        return self.cohort.view_study.folds[0]

    @property
    def held_out_names(self) -> list[str]:
        return list(self.cohort.samples.index[self.pictured[1]])

    def samples(self, *, pictured: bool = False) -> Samples:
        """The selected samples or, if `pictured`, the training and then the held-out samples of the pictured fold."""
        names, labels = self.cohort.samples.index.to_numpy(str), self.study.y
        if not pictured:
            return Samples(names, labels, self.palette)
        rows = np.concatenate(self.pictured)
        return Samples(names[rows], labels[rows], self.palette, np.arange(len(rows)) >= len(self.pictured[0]))

    def gene_names(self, columns: Array) -> list[str]:
        """Each gene's id, followed by its symbol or description where the data has one."""
        return [f"{gene} {about}".strip() for gene, about in self.cohort.data.descriptions.iloc[columns].items()]

    def key(self, *parts: Hashable | Model) -> Hashable:
        """A cache key for something that depends on the data, the design and `parts`."""
        named = (plan(part)[-1].key if isinstance(part, Model) else part for part in parts)
        return self.cohort.data.digest, self.cohort.design, *named

    def remember(self, parts: Sequence[Hashable | Model], work: Callable[[Progress], T]) -> T:
        """The result of `work`, which may depend only on the data, the design and `parts`."""
        return jobs.watched("Working", lambda progress: self.cache.compute(self.key(*parts), lambda: work(progress)))

    def on_request(
        self, label: str, parts: Sequence[Hashable | Model], work: Callable[[Progress], T], *, seconds: float
    ) -> T | None:
        return jobs.on_request(label, self.cache, self.key(*parts), work, seconds=seconds)

    def sweep(self, model: Model, grid: Mapping[str, Sequence[Any]], *, label: str = "Run the sweep") -> Sweep | None:
        """A sweep of the model, at once if it is quick, else on request."""
        (result,) = self.evaluate(model)
        seconds = result.train_seconds + result.test_seconds
        for options in grid.values():
            seconds *= len(options)
        others = {name: value for name, value in model.settings.items() if name not in grid}
        return self.on_request(
            label,
            ("sweep", model.method, repr(others), repr(sorted(grid.items()))),
            lambda progress: sweep(model, self.study, grid, cache=self.cache, progress=progress),
            seconds=seconds,
        )


def open_bench() -> Bench:
    me = visitor()
    if me.cohort is None:
        raise InputError(NOT_SHARED)
    return Bench(me.cohort, me.settings, me.cache)
