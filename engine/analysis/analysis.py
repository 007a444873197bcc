"""The one way into the engine. Pages, report, script and command line all ask it, so they cannot disagree."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter

import pandas as pd

from ..cache import Cache, cached_property, shared
from ..core.annotations import levels
from ..core.expression import ExpressionData
from ..errors import InputError, Question
from ..evaluation.evaluate import Evaluation, evaluate_all
from ..evaluation.study import Study
from ..figures.base import Palette
from ..figures.samples import Samples
from ..genes.enrichment import GeneSets
from ..methods.model import Model, make_model
from ..methods.table import METHODS
from ..report.document import Report, render_report
from ..storage.model_file import SavedModel
from ..types import Array, Progress
from .cohort import Cohort, make_cohort
from .comparison import ComparisonSection
from .genes import GenesSection
from .kalman import KalmanSection
from .overview import OverviewSection
from .performance import PerformanceSection
from .prediction import PredictionSection
from .report import summary, write_report
from .script import write_script
from .section import CACHE_BYTES, Job, Watcher, cached, frozen, job, progress, unwatched
from .settings import DECLARED, SHARED, Settings
from .signature import SignatureSection
from .spectral import SpectralSection
from .studies import StudiesSection
from .subtypes import SubtypesSection
from .survival import SurvivalSection
from .wavelet import WaveletSection

_VALUES_A_SECOND = 1.5e6  # roughly, for each fold of the report's work
_INPUTS = ("new_samples", "other_studies", "gene_sets", "opened_model")


@dataclass(frozen=True, eq=False)
class Analysis:
    """Data and settings in, every result out. A result is computed when it is first asked for.

    Attributes:
        new_samples: samples that were brought for prediction.
        other_studies: independent studies to validate on.
        gene_sets: the user's own, which are tested in place of the bundled ones.
        opened_model: a model from a file, which calls the new samples in place of one that is trained on `data`.
        cache: where results are kept. Analyses that are given the same one share their work.
        watcher: shows the progress of long work.
        n_jobs: how many of joblib's workers long work may use.
    """

    data: ExpressionData
    settings: Settings = field(default_factory=Settings)
    new_samples: ExpressionData | None = None
    other_studies: tuple[ExpressionData, ...] = ()
    gene_sets: GeneSets | None = field(default=None, kw_only=True)
    opened_model: SavedModel | None = field(default=None, kw_only=True)
    cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES), kw_only=True)
    watcher: Watcher = field(default=unwatched, kw_only=True)
    n_jobs: int = field(default=1, kw_only=True)

    @cached_property
    def overview(self) -> OverviewSection:
        return OverviewSection(self)

    @cached_property
    def comparison(self) -> ComparisonSection:
        return ComparisonSection(self)

    @cached_property
    def kalman(self) -> KalmanSection:
        return KalmanSection(self)

    @cached_property
    def spectral(self) -> SpectralSection:
        return SpectralSection(self)

    @cached_property
    def wavelet(self) -> WaveletSection:
        return WaveletSection(self)

    @cached_property
    def genes(self) -> GenesSection:
        return GenesSection(self)

    @cached_property
    def signature(self) -> SignatureSection:
        return SignatureSection(self)

    @cached_property
    def performance(self) -> PerformanceSection:
        return PerformanceSection(self)

    @cached_property
    def prediction(self) -> PredictionSection:
        return PredictionSection(self)

    @cached_property
    def studies(self) -> StudiesSection:
        return StudiesSection(self)

    @cached_property
    def survival(self) -> SurvivalSection:
        return SurvivalSection(self)

    @cached_property
    def subtypes(self) -> SubtypesSection:
        return SubtypesSection(self)

    @cached_property
    def cohort(self) -> Cohort:
        choices = self.settings.design, self.settings.scale, self.settings.normalise
        key = id(self.data), self.data.digest, *choices  # an equal copy of the data may yet be edited
        return shared(key, lambda: make_cohort(self.data, *choices))

    @property
    def questions(self) -> tuple[Question, ...]:
        """What only the user can settle about the design. A result that depends on an answer waits for it."""
        return self.cohort.questions[:3]

    @property
    def study(self) -> Study:
        return self.cohort.study

    def model(self, method: str) -> Model:
        """A method at this analysis's settings, with any value that the data is too small for lowered to fit."""
        make_model(method)  # refuses a name that is no classifier's
        corrects = self.settings.correct_batches and bool(self.cohort.design.batch)
        settings = replace(self.settings, scale=self.cohort.scale, correct_batches=corrects)
        return settings.model(method, self.study.shape)

    def evaluate(self, method: str | Model) -> Evaluation:
        """The held-out predictions of a model, or of the method of this name."""
        model = self.model(method) if isinstance(method, str) else method
        return self.evaluate_all({"": model})[""]

    def evaluate_all(self, models: Mapping[str, Model]) -> dict[str, Evaluation]:
        def work(progress: Progress) -> list[Evaluation]:
            return evaluate_all([*models.values()], self.study, cache=self.cache, n_jobs=self.n_jobs, progress=progress)

        return dict(zip(models, self.watcher("Validating", work), strict=True))

    @cached_property
    def palette(self) -> Palette:
        """From all the labels, so that leaving a class out changes no other's colour."""
        label = self.cohort.design.label
        return Palette(levels(self.data.samples[label]) if label else [])

    def samples(self) -> Samples:
        """The labelled samples, as charts take them."""
        return Samples(self.cohort.samples.index.to_numpy(str), self.study.y, self.palette)

    def gene_names(self, columns: Array) -> list[str]:
        """Each gene's symbol, unless that is its id, and then its id; where there is no symbol, its id and title."""
        known = zip(
            self.data.genes.index[columns], self.data.symbols.iloc[columns], self.data.titles.iloc[columns], strict=True
        )
        return [
            " ".join(dict.fromkeys((symbol, gene) if symbol else (gene, title))).strip()
            for gene, symbol, title in known
        ]

    def key(self, choices: Iterable[str]) -> Hashable:
        """What a cached result depends on: the data, its design, how its values are prepared, and the `choices`.

        A choice is "folds" for how those are drawn; a method's name, or "methods" for every classifier; an input such
        as "new_samples"; a part of the settings such as "genes" or "genes.fdr"; or "everything".
        """
        return self._study_key, *map(self._choice, choices)

    @cached_property
    def _study_key(self) -> Hashable:
        return (
            self.cohort.digest,
            self.cohort.design.without_folds(),
            attrgetter(*SHARED)(self.settings),
            *(question.field for question in self.cohort.questions),
        )

    def _choice(self, name: str) -> Hashable:
        settings = self.settings
        if name == "everything":
            return repr(settings), *map(self._choice, _INPUTS)
        if name == "folds":
            return self.cohort.design
        if name == "methods":
            return tuple(map(self._choice, METHODS))
        if name in DECLARED:
            return settings.preset(name), frozen(settings.changes.get(name))
        return frozen(attrgetter(name)(self if name in _INPUTS else settings))

    def summary(self) -> list[str]:
        """The design and the main results in a few sentences, as the report opens."""
        self.cohort.require_answers()
        return [block for block in summary(self) if isinstance(block, str) and block]

    @property
    def report_job(self) -> Job[Report]:
        """Everything that the report needs, which on large data is too long a wait to start unasked."""
        design = self.cohort.design
        folds = len(self.data.samples) if design.scheme == "loo" else design.folds * design.repeats
        return job(self._report_contents, seconds=self.data.values.size * folds / _VALUES_A_SECOND)

    @cached_property
    def report_contents(self) -> Report:
        return self._report_contents()

    @cached("everything", label="Writing the report")
    def _report_contents(self) -> Report:
        return write_report(self, progress)

    def report(self, image_format: str = "png") -> str:
        """The report, as HTML that needs no network."""
        return render_report(self.report_contents, image_format)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables by name, each with all its rows."""
        return self.report_contents.tables

    def script(self) -> str:
        """Python that reproduces the leaderboard."""
        models, _ = {}, self.study  # which gives the reason if there is nothing to compare
        for name, method in METHODS.items():
            with suppress(InputError):  # a method that the data is too small for
                models[method.title] = self.model(name)
        return write_script(self.settings.dataset, self.cohort, models)
