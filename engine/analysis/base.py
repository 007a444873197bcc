"""What every result of an analysis rests on: the selected samples, the models, and a cache of what has been done."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from ..cache import Cache, cached_property, shared
from ..data.annotations import levels
from ..data.expression import ExpressionData
from ..evaluation.evaluate import Evaluation, evaluate_all
from ..evaluation.fitting import Fitted, fit_fold, plan
from ..evaluation.study import Study
from ..figures.base import Palette
from ..figures.samples import Samples
from ..methods.model import Model, make_model
from ..types import Array, Progress, no_progress
from .cohort import Cohort, make_cohort
from .settings import Settings

T = TypeVar("T")

CACHE_BYTES = 256 * 2**20


class Watcher(Protocol):
    """Runs a piece of work, and shows its progress under a label."""

    def __call__(self, label: str, work: Callable[[Progress], T], /) -> T: ...


def unwatched(label: str, work: Callable[[Progress], T], /) -> T:
    return work(no_progress)


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work that is expected to take `seconds`, for the caller to start when it sees fit."""

    cache: Cache
    key: Hashable
    work: Callable[[Progress], T]
    seconds: float

    @property
    def is_done(self) -> bool:
        return self.cache.get(self.key) is not None

    def run(self, progress: Progress = no_progress) -> T:
        return self.cache.run(self.key, self.work, progress)


@dataclass(frozen=True, eq=False)
class BaseAnalysis:
    """The part of `Analysis` that its sections work with."""

    data: ExpressionData
    settings: Settings = field(default_factory=Settings)
    new_samples: ExpressionData | None = None
    other_studies: tuple[ExpressionData, ...] = ()
    cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES), kw_only=True)
    watcher: Watcher = field(default=unwatched, kw_only=True)
    n_jobs: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        if self.settings.scale == "auto" != self.data.scale:  # a fold sees the values, but not their probe ids
            object.__setattr__(self, "settings", replace(self.settings, scale=self.data.scale))

    @cached_property
    def cohort(self) -> Cohort:
        return shared((self.data.digest, self.settings.design), lambda: make_cohort(self.data, self.settings.design))

    @property
    def study(self) -> Study:
        return self.cohort.study.on_scale(self.settings.scale)

    def model(self, method: str) -> Model:
        """A method at this analysis's settings, with any value that the data is too small for lowered to fit."""
        make_model(method)  # refuses a name that is no classifier's
        settings = self.settings if self.cohort.design.batch else replace(self.settings, correct_batches=False)
        return settings.model(method, self.study.shape)

    def evaluate(self, method: str | Model) -> Evaluation:
        """The held-out predictions of a model, or of the method of this name."""
        model = self.model(method) if isinstance(method, str) else method
        return self.evaluate_all({"": model})[""]

    def evaluate_all(self, models: Mapping[str, Model]) -> dict[str, Evaluation]:
        def work(progress: Progress) -> list[Evaluation]:
            return evaluate_all([*models.values()], self.study, cache=self.cache, n_jobs=self.n_jobs, progress=progress)

        return dict(zip(models, self.watcher("Validating", work), strict=True))

    def first_fold(self, model: Model, *, before: str = "") -> Fitted:
        """The model as fitted on the fold that is pictured."""
        return fit_fold(model, self.cohort.view_study, before=before, cache=self.cache)

    @property
    def pictured(self) -> tuple[Array, Array]:
        """The training and held-out rows of that fold."""
        return self.cohort.view_study.folds[0]

    @property
    def held_out_names(self) -> list[str]:
        return list(self.cohort.samples.index[self.pictured[1]])

    @cached_property
    def palette(self) -> Palette:
        """From all the labels, so that leaving a class out changes no other's colour."""
        label = self.cohort.design.label
        return Palette(levels(self.data.samples[label]) if label else [])

    def samples(self, *, pictured: bool = False) -> Samples:
        """The selected samples or, if `pictured`, the training and then the held-out samples of the pictured fold."""
        names, labels = self.cohort.samples.index.to_numpy(str), self.study.y
        if not pictured:
            return Samples(names, labels, self.palette)
        rows = np.concatenate(self.pictured)
        return Samples(names[rows], labels[rows], self.palette, np.arange(len(rows)) >= len(self.pictured[0]))

    def gene_names(self, columns: Array) -> list[str]:
        """Each gene's symbol, unless that is its id, and then its id; where there is no symbol, its id and title."""
        known = zip(
            self.data.genes.index[columns], self.data.symbols.iloc[columns], self.data.titles.iloc[columns], strict=True
        )
        return [
            " ".join(dict.fromkeys((symbol, gene) if symbol else (gene, title))).strip()
            for gene, symbol, title in known
        ]

    def job(
        self,
        parts: Sequence[Hashable | Model],
        work: Callable[[Progress], T],
        *,
        seconds: float = 0,
        folds: bool = True,
    ) -> Job[T]:
        """`work` may depend only on the data, the design and `parts`; without `folds`, not on how those are drawn."""
        design = self.cohort.design if folds else self.cohort.design.without_folds()
        named = (plan(part)[-1].key if isinstance(part, Model) else part for part in parts)
        return Job(self.cache, (self.data.digest, design, *named), work, seconds)

    def remember(self, parts: Sequence[Hashable | Model], work: Callable[[Progress], T], *, folds: bool = True) -> T:
        """The result of a `job` that starts at once."""
        return self.watcher("Working", self.job(parts, work, folds=folds).run)


@dataclass(frozen=True, eq=False)
class Section:
    """The results of an analysis on one subject."""

    analysis: BaseAnalysis
