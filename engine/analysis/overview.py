"""The data before any model: its design, its checks and its principal components."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core.annotations import is_numeric, levels
from ..core.expression import ExpressionData
from ..core.scale import Scale, total_reads, value_scale
from ..data.datasets import DATASETS
from ..design.checks import Finding, check_data, sample_quantiles
from ..design.resolving import is_left_out
from ..design.role_choices import RoleChoices
from ..design.roles import Roles
from ..errors import InputError
from ..figures import study
from ..figures.base import Figure, Palette, safe
from ..figures.samples import Samples
from ..steps.batches import BatchCorrector, batch_names
from ..steps.pca import principal_coordinates
from ..steps.preprocess import Preprocessor
from ..types import Array
from ..wording import counted, percent
from .headline import Figures, preparation_text
from .section import Job, Section

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
COMPONENTS = 5
_MOST_GENES, _MOST_CELLS = 10_000, 20_000_000  # evenly spaced genes give the same picture as all of them


T = TypeVar("T")

LIBRARY_SIZE = "Library size (log10 reads)"
_MOST_EXPLAINING = 12
_KINDS = {
    "linear": "The values are taken as linear, and are logged.",
    "log": "The values are taken as needing no log.",
    "counts": "The values are taken as RNA-seq read counts, and are filtered and normalised inside each fold.",
}


@dataclass(frozen=True, eq=False)
class Components:
    """Each sample's place on the first principal components, and each component's share of the variance."""

    places: Array
    shares: Array

    @classmethod
    def of(cls, standardised: Array) -> "Components":
        places, _, shares = principal_coordinates(standardised, standardised[:0], COMPONENTS)
        return cls(places[:, :COMPONENTS], shares[:COMPONENTS])

    def explained_by(self, annotations: pd.DataFrame) -> pd.DataFrame:
        """Annotations × components: the adjusted R² of a line through numbers, or of the means of groups."""
        rows = {name: self._explained(column) for name, column in annotations.items()}
        return pd.DataFrame.from_dict(rows, "index", columns=range(1, len(self.shares) + 1)).dropna(how="all")

    def _explained(self, column: pd.Series) -> Array:
        known, column = column.notna().to_numpy(), column.dropna()
        terms = 2 if is_numeric(column) else column.nunique()
        if column.nunique() < 2 or len(column) < 1.5 * terms:
            return np.full(len(self.shares), np.nan)
        places = self.places[known] - self.places[known].mean(axis=0, dtype=float)
        if is_numeric(column):
            centred = (column - column.mean()).to_numpy()
            fitted = np.outer(centred, centred @ places / (centred @ centred))
        else:
            fitted = pd.DataFrame(places).groupby(column.to_numpy()).transform("mean").to_numpy()
        share = np.square(fitted).sum(axis=0) / np.maximum(np.square(places).sum(axis=0), 1e-30)
        return np.maximum(1 - (1 - share) * (len(column) - 1) / (len(column) - terms), 0)


@dataclass(frozen=True, eq=False)
class Overview:
    """The samples as a whole.

    Attributes:
        quantiles: samples × `QUANTILES`, of the values as read or, for counts, of their log counts per million.
        library_sizes: each sample's reads, if the values are counts.
    """

    kind: Scale
    components: Components
    quantiles: Array
    missing: float
    library_sizes: Array | None


def overview(data: ExpressionData, scale: str = "auto", rows: Array | None = None) -> Overview:
    """Of all the samples, or of those in `rows`."""
    values = data.values.to_numpy()
    rows = np.arange(len(values)) if rows is None else rows
    kind = value_scale(values, scale)
    some = _some_genes(values, rows, kind)
    step = Preprocessor(scale=kind).set_output(transform="default")
    components = Components.of(step.fit_transform(some))
    quantiles = sample_quantiles(step.log_cpm_.transform(some) if step.log_cpm_ else some, QUANTILES)
    missing = float(np.isnan(values).mean(axis=1)[rows].mean())
    return Overview(kind, components, quantiles, missing, total_reads(values)[rows] if kind == "counts" else None)


def corrected_components(
    data: ExpressionData, kind: Scale, rows: Array, batches: Array, labels: Array, training: Array
) -> Components:
    """Those of the samples in `rows`, after a batch correction that is learned from the places `training` in them."""
    step = Preprocessor(scale=kind).set_output(transform="default")
    values = step.fit_transform(_some_genes(data.values.to_numpy(), rows, kind))
    corrector = BatchCorrector().set_output(transform="default")
    corrector.fit(values[training], labels[training], batch=batches[training])
    return Components.of(corrector.transform(values, batch=batches))


def _some_genes(values: Array, rows: Array, kind: Scale) -> Array:
    """Counts keep more, since most of their genes will be filtered out."""
    most = min(_MOST_GENES * (6 if kind == "counts" else 1), max(_MOST_CELLS // len(rows), 500))
    return values[:, :: -(-values.shape[1] // most)].astype(np.float32)[rows]


class OverviewSection(Section):
    """It covers the samples that are analysed. Without classes, that is all that were not left out."""

    @cached_property
    def rows(self) -> Array:
        try:
            return self.analysis.cohort.rows
        except InputError:
            return self._kept_rows

    @property
    def _kept_rows(self) -> Array:
        kept = np.flatnonzero(~is_left_out(self.analysis.data, self.analysis.cohort.design))
        return kept if len(kept) > 1 else np.arange(len(self.analysis.data.samples))

    @property
    def picture(self) -> Overview:
        return self._kept(["overview"], lambda: overview(self.analysis.data, self.analysis.cohort.scale, self.rows))

    @property
    def findings(self) -> tuple[Finding, ...]:
        """These also cover unlabelled samples and classes of one, to say that they are not analysed."""
        data, design = self.analysis.data, self.analysis.cohort.design
        roles, scale = Roles(design.subject or "", design.batch or "", design.split or ""), self.analysis.cohort.scale
        return self._kept(
            ["checks", roles],
            lambda: check_data(data, design.label or None, roles=roles, rows=self._kept_rows, scale=scale),
        )

    @cached_property
    def roles(self) -> RoleChoices:
        return RoleChoices(self.analysis.data, self.analysis.cohort.design)

    def figures(self) -> Figures:
        data, sizes = self.analysis.data, self.picture.library_sizes
        used, total = len(self.rows), len(data.samples)
        figures: Figures = {
            "Samples": (f"{used:,}" + f" of {total:,}" * (used < total), "The samples that are analysed."),
            "Genes": f"{len(data.genes):,}",
            "Classes": f"{self._classes.nunique()}",
        }
        if sizes is None:
            return figures | {"Missing values": percent(self.picture.missing)}
        reads = np.median(sizes)
        return figures | {
            "Reads a sample": (f"{reads / 1e6:.1f} M" if reads >= 1e6 else f"{reads:,.0f}", "The median.")
        }

    def sentence(self) -> str:
        data, label = self.analysis.data, self.analysis.cohort.design.label
        known = DATASETS.get(data.name) if data.roles else None
        is_credited = not set(data.source.split("; ")) <= {"", *data.name.split(" + ")}  # beyond its files' names
        sentences = [f"{known.title if known else data.name}, from {data.source}."] * is_credited
        if not label:
            sentences.append("It has no class labels yet: add a sample sheet or a CLS file under Add labels.")
        elif not known:
            sentences.append(f"The classes are the annotation “{label}”.")
        sentences += self.roles.consequences()
        if warnings := dict.fromkeys(finding.title.lower() for finding in self.findings if finding.is_warning):
            sentences.append(f"Checks has {counted(len(warnings), 'warning')}: {'; '.join(warnings)}.")
        return " ".join(sentences)

    def kind_sentence(self) -> str:
        return _KINDS[self.picture.kind]

    def preparation_text(self) -> str:
        """How counts and batches were dealt with, for the methods section of a paper; empty if there are neither."""
        return preparation_text(self.analysis.cohort.design, self.picture.kind, self.analysis.settings.correct_batches)

    def gene_table(self, containing: str = "") -> pd.DataFrame:
        """The genes whose id, symbol or description holds some text, with all that is known of them."""
        data = self.analysis.data
        known = pd.DataFrame({"Symbol": data.symbols, "Description": data.titles})
        known = known.loc[:, (known != "").any()]
        others = [
            name
            for name, own in data.genes.items()
            if name not in known and not known.eq(own.fillna(""), axis=0).all().any()
        ]
        found = (data.genes.index + " " + data.descriptions).str.contains(containing, case=False, regex=False)
        return known.join(data.genes[others])[found].rename_axis("Gene")

    def charts(self) -> tuple[Figure, ...]:
        """The components by class, the library sizes of counts, and each sample's spread of values."""

        def draw() -> tuple[Figure, ...]:
            picture, classes = self.picture, self._classes
            samples = Samples(
                classes.index.to_numpy(str), classes.fillna(study.UNKNOWN).to_numpy(str), self.analysis.palette
            )
            sizes = () if picture.library_sizes is None else (study.library_sizes(picture.library_sizes, samples),)
            components = self._coloured("Principal components", picture.components, classes)
            return components, *sizes, study.value_spread(picture.quantiles, samples, picture.kind)

        return self._kept(["charts"], draw)

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """All that varies between the samples, with the batch first."""
        sizes = self.picture.library_sizes
        table = self.roles.annotations.iloc[self.rows]
        table = table if sizes is None else table.assign(**{LIBRARY_SIZE: np.log10(sizes).round(2)})
        return table.loc[:, table.nunique() > 1]

    def components_chart(self, by: str, *, corrected: bool = False, title: str = "Principal components") -> Figure:
        """Coloured by one of `annotations`; if `corrected`, after the batch correction."""

        def draw() -> Figure:
            components = self.corrected if corrected else self.picture.components
            return self._coloured(f"{title}, by {safe(by, 30)}", components, self.annotations[by])

        return self._kept(["components", by, title, corrected and self._correction_key], draw)

    def explained(self) -> pd.DataFrame:
        """The share of each component that each annotation explains, those that explain most first."""

        def work() -> pd.DataFrame:
            components = self.picture.components
            table = components.explained_by(self.annotations)
            return table.iloc[np.argsort(-table.to_numpy(float) @ components.shares, kind="stable")]

        return self._kept(["explained", *self.annotations], work)

    def explained_chart(self) -> Figure:
        return study.explained_components(self.explained().head(_MOST_EXPLAINING), self.picture.components.shares)

    def correction_charts(self, by: str) -> tuple[Figure, Figure]:
        """The components before and after the batch correction."""
        before = self.components_chart(by, title="Before correction")
        return before, self.components_chart(by, corrected=True, title="After correction")

    @property
    def _correction_key(self) -> Hashable:
        return self.analysis.cohort.design.without_folds()

    @property
    def corrected(self) -> Components:
        cohort = self.analysis.cohort
        if (batch := cohort.role("batch")) is None:
            raise InputError("This study has no batch to correct for. Choose one under Design.")
        known = batch_names(batch), cohort.labels.to_numpy(str), cohort.training_rows
        return self._kept(
            ["corrected", self._correction_key],
            lambda: corrected_components(cohort.data, self.picture.kind, cohort.rows, *known),
        )

    @property
    def _classes(self) -> pd.Series:
        label, annotations = self.analysis.cohort.design.label, self.roles.annotations
        return (annotations[label] if label else pd.Series(None, annotations.index, "str", label)).iloc[self.rows]

    def _coloured(self, title: str, components: Components, column: pd.Series) -> Figure:
        palette, label = self.analysis.palette, self.analysis.cohort.design.label
        if column.name != label:  # start after the classes' colours, which keep their one meaning
            taken = self.analysis.data.samples[label].nunique() if label else 0
            palette = Palette([*[""] * taken, *levels(column)])
        return study.coloured_components(title, components.places, components.shares, column, palette)

    def _kept(self, parts: list[Hashable], make: Callable[[], T]) -> T:
        """What `make` gives, which may depend on the samples, their classes and the scale, but not on the folds."""
        analysis, design = self.analysis, self.analysis.cohort.design
        selection = design.label, design.without_classes, design.without_samples, self.rows.tobytes()
        key = analysis.data.digest, selection, analysis.cohort.scale, *parts
        return analysis.watcher("Looking the data over", Job(analysis.cache, key, lambda _: make(), 0).run)
