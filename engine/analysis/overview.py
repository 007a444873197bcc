"""The data before any model: its design, its quality checks and its principal components."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core.annotations import as_text, is_numeric, levels
from ..core.scale import total_reads
from ..data.datasets import DATASETS
from ..design.checks import Finding, check_data, sample_quantiles
from ..design.duplicates import spaced_genes
from ..design.name_parts import groups_from_names
from ..design.resolving import RoleChoices, held_out_sides
from ..design.roles import Roles
from ..errors import InputError
from ..figures import study
from ..figures.base import Figure, Palette, safe
from ..figures.samples import Samples
from ..report.document import Blocks, Charts, Heading, Headline, Note, Table
from ..steps.batches import BatchCorrector, batch_names
from ..steps.counts import MIN_READS, PRIOR_COUNT
from ..steps.logs import brightness_gap, positive_logs
from ..steps.pca import principal_coordinates
from ..steps.preprocess import Preprocessor, log_offset
from ..types import Array
from ..wording import counted, listing, percent
from .cohort import Cohort
from .headline import Numbers
from .section import Section, cached

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
COMPONENTS = 5
LIBRARY_SIZE = "Library size (log10 reads)"
_MOST_GENES, _MOST_CELLS = 10_000, 10_000_000  # evenly spaced genes give the same picture as all of them
_MOST_CORRELATED = 60
_MOST_EXPLAINING = _MOST_LEVELS = 12
_LOOKING = "Looking the data over"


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
class Summary:
    """The samples as a whole. Nothing here feeds a classifier.

    Attributes:
        quantiles: samples × `QUANTILES`, of the values as read or, for counts, of their log counts per million.
        correlated, correlations: the places of some evenly spaced samples, and the correlations of their logs.
        library_sizes: each sample's reads, if the values are counts.
    """

    components: Components
    quantiles: Array
    correlated: Array
    correlations: Array
    missing: float
    library_sizes: Array | None


class OverviewSection(Section):
    """It covers the samples that are analysed. Without classes, that is all that were not left out."""

    def key(self, choices: Iterable[str]) -> Hashable:
        """Most of these results outlive a change of roles. Those that do not name the "design"."""
        cohort = self.analysis.cohort
        design = cohort.design.without_folds() if "design" in choices else None
        return cohort.digest, cohort.scale, cohort.normalise, self.rows.tobytes(), design

    @cached_property
    def rows(self) -> Array:
        try:
            return self.analysis.cohort.rows
        except InputError:
            return self.analysis.cohort.selected

    @property
    @cached(label=_LOOKING)
    def summary(self) -> Summary:
        cohort, some = self.analysis.cohort, self._some_genes()
        values, is_counts = cohort.data.values.to_numpy(), cohort.scale == "counts"
        logs = self._logs(some)
        correlated = np.unique(np.linspace(0, len(some) - 1, _MOST_CORRELATED).round().astype(int))
        profiles = logs[correlated] - logs[correlated].mean(axis=1, keepdims=True)
        profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-30)
        return Summary(
            Components.of(_standardised(logs)),
            sample_quantiles(logs if is_counts else some, QUANTILES),
            correlated,
            profiles @ profiles.T,
            float(np.mean([np.isnan(values[row]).mean() for row in self.rows])),
            total_reads(values)[self.rows] if is_counts else None,
        )

    def _some_genes(self) -> Array:
        """Counts keep more, since most of their genes will be filtered out."""
        cohort = self.analysis.cohort
        if len(self.rows) < 2:
            raise InputError(cohort.why_no_classes if len(cohort.data.samples) > 1 else "There is only one sample.")
        most = min(_MOST_GENES * (6 if cohort.scale == "counts" else 1), max(_MOST_CELLS // len(self.rows), 500))
        values = cohort.data.values.to_numpy()
        return values[:, :: -(-values.shape[1] // most)].astype(np.float32)[self.rows]

    def _logs(self, values: Array) -> Array:
        cohort = self.analysis.cohort
        step = Preprocessor(standardise=False, scale=cohort.scale, normalise=cohort.normalise)
        values = step.set_output(transform="default").fit_transform(values)
        is_linear = cohort.scale == "linear" and not step.log_cpm_
        return np.log2(np.maximum(values, 0) + log_offset(values)) if is_linear else values

    @property
    @cached("design", label=_LOOKING)
    def findings(self) -> tuple[Finding, ...]:
        """These also cover unlabelled samples and classes of one, to say that they are not analysed."""
        cohort, design = self.analysis.cohort, self.analysis.cohort.design
        if not cohort.selected.size:
            return ()
        roles = Roles(design.subject or "", design.batch or "", design.split or "")
        found = check_data(cohort.data, self._label or None, roles=roles, rows=cohort.selected, scale=cohort.scale)
        return (*found, *self._brightness())

    def _brightness(self) -> Iterable[Finding]:
        cohort, classes = self.analysis.cohort, self._classes
        if cohort.scale == "counts" or len(cohort.classes) < 2 or classes.isna().any():
            return
        some = spaced_genes(cohort.data.values.to_numpy())[self.rows]
        if brightness_gap(positive_logs(some) if cohort.scale == "linear" else some, classes):
            is_left = cohort.normalise == "none"
            remedy = "Normalisation is off, so it counts as signal" if is_left else "So the samples are normalised"
            text = (
                f"One class is higher than another in most genes, as brighter arrays or deeper libraries are. {remedy}."
            )
            yield Finding("The classes differ in overall level", text, is_warning=is_left)

    @cached_property
    def roles(self) -> RoleChoices:
        return RoleChoices(self.analysis.data, self.analysis.cohort.design)

    def proposed_groups(self) -> pd.Series:
        """Each sample's present class or, if there are none, one that its name suggests. Empty text is no class."""
        data = self.analysis.data
        return as_text(data.samples[self._label]).fillna("") if self._label else groups_from_names(data.samples.index)

    def scale_warning(self) -> str:
        """Why the values cannot be of the kind that the user chose; empty if they can."""
        cohort = self.analysis.cohort
        if cohort.stated_scale not in ("counts", "linear"):
            return ""
        lowest, highest = self._range()
        if cohort.scale == "counts" and lowest < 0:
            return "These values cannot be read counts, since some are negative. Choose another kind of values."
        return "These values cannot be linear, since none is above zero. Choose another kind." * (highest <= 0)

    @cached()
    def _range(self) -> tuple[float, float]:
        values = self.analysis.data.values.to_numpy()
        return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))

    def numbers(self) -> Numbers:
        data, sizes = self.analysis.data, self.summary.library_sizes
        used, total = len(self.rows), len(data.samples)
        numbers: Numbers = {
            "Samples": (f"{used:,}" + f" of {total:,}" * (used < total), "The samples that are analysed."),
            "Genes": f"{len(data.genes):,}",
            "Classes": f"{self._classes.nunique()}",
        }
        if sizes is None:
            return numbers | {"Missing values": percent(self.summary.missing)}
        reads = np.median(sizes)
        return numbers | {
            "Reads a sample": (f"{reads / 1e6:.1f} M" if reads >= 1e6 else f"{reads:,.0f}", "The median.")
        }

    def sentence(self) -> str:
        """Where the data is from, how it is validated, and what the checks found."""
        data = self.analysis.data
        known = DATASETS.get(data.name) if "none" in data.roles.values() else None
        is_credited = not set(data.source.split("; ")) <= {"", *data.name.split(" + ")}  # beyond its files' names
        sentences = [f"{known.title if known else data.name}, from {data.source}."] * is_credited
        if not (self.analysis.cohort.design.label or self.analysis.cohort.design.time):
            sentences.append("It has no class labels yet: add a sample sheet, or assign groups on the Data page.")
        if self.analysis.cohort.supports_classifiers:
            sentences += self.roles.consequences()
        if warnings := dict.fromkeys(finding.title.lower() for finding in self.findings if finding.is_warning):
            sentences.append(f"The checks give {counted(len(warnings), 'warning')}: {'; '.join(warnings)}.")
        return " ".join(sentences) or "The checks found nothing to warn of."

    def chapter(self) -> Blocks:
        """The quality of the samples. It needs no classes, and waits for no answer."""
        yield Headline(self.numbers())
        yield from (Note(f"{finding.title}. {finding.text}", finding.is_warning) for finding in self.findings)
        yield "" if self.findings else "The checks found nothing to warn of."
        components, correlations, *others = self.charts()
        yield Charts(others)
        yield "Samples of one group should correlate best with each other, and lie together on the components."
        yield Charts([correlations, components])
        if not self.explained().empty:
            yield Charts([self.explained_chart()])
        yield Table("quality", self.quality_table(), most_rows=24)
        yield from map(Note, self.analysis.data.notes)

    def design_chapter(self) -> Blocks:
        """What is compared, in whom, and who is left out."""
        cohort = self.analysis.cohort
        yield " ".join([cohort.sentence, *self.roles.consequences() * cohort.supports_classifiers])
        if len(cohort.classes) > 1:
            yield Table("cohort", _cohort_table(cohort))
        yield Heading("Exclusions")
        excluded = _exclusions(cohort, self.rows)
        yield Table("exclusions", excluded) if len(excluded) else "No sample was excluded."

    def quality_table(self) -> pd.DataFrame:
        """Each sample's class, reads, median value and place on the first two components."""
        summary, table = self.summary, self._classes.rename("Class").rename_axis("Sample").to_frame()
        if summary.library_sizes is not None:
            table["Reads"] = summary.library_sizes.round()
        table["Median value" if summary.library_sizes is None else "Median log2 CPM"] = summary.quantiles[:, 2]
        for number, places in enumerate(summary.components.places.T[:2], 1):
            table[f"Component {number}"] = places
        return table.dropna(axis=1, how="all")

    def methods_text(self) -> str:
        """How the classifiers dealt with counts and batches; empty if there are neither."""
        cohort, sentences = self.analysis.cohort, []
        if cohort.scale == "counts":
            sentences.append(
                f"In each training fold, genes were kept if they had about {MIN_READS} reads in most of as many "
                "samples as the smallest class has (Chen et al., F1000Research 5:1438, 2016). Libraries were sized by "
                "TMM against the mean training sample (Robinson and Oshlack, Genome Biology 11:R25, 2010), and counts "
                f"were turned into log2 counts per million with a prior count of {PRIOR_COUNT}. Where the training "
                "classes differed in depth (F-test, p < 0.01), libraries were first thinned at random to one depth."
            )
        elif cohort.normalise == "quantile":
            sentences.append("Samples were quantile-normalised to the mean distribution of each training fold.")
        elif cohort.normalise == "auto" and any(self._brightness()):
            sentences.append(
                "The classes differed in overall level, so samples were normalised against each training fold's mean."
            )
        return " ".join(filter(None, [*sentences, self.batch_text()]))

    def batch_text(self) -> str:
        if not (self.analysis.settings.correct_batches and (batch := self.analysis.cohort.design.batch)):
            return ""
        return (
            f"The effects of “{batch}” were estimated in each training fold by ComBat, with the class in the "
            "model (Johnson et al., Biostatistics 8:118, 2007), and were removed without using any sample's own label."
        )

    def gene_table(self, containing: str = "") -> pd.DataFrame:
        """The genes whose id, symbol or description holds some text, with all that is known of them."""
        data = self.analysis.data
        known = data.known_names
        others = [
            name
            for name, own in data.genes.items()
            if name not in known and not known.eq(own.fillna(""), axis=0).all().any()
        ]
        found = (data.genes.index + " " + data.descriptions).str.contains(containing, case=False, regex=False)
        return known.join(data.genes[others])[found].rename_axis("Gene")

    @cached("design", label=_LOOKING)
    def charts(self) -> tuple[Figure, ...]:
        """The components, the correlations, the library sizes of counts, and each sample's spread of values."""
        summary, classes = self.summary, self._classes
        samples = Samples(
            classes.index.to_numpy(str), classes.fillna(study.UNKNOWN).to_numpy(str), self.analysis.palette
        )
        sizes = () if summary.library_sizes is None else (study.library_sizes(summary.library_sizes, samples),)
        return (
            self._coloured("Principal components", summary.components, classes),
            study.sample_correlations(summary.correlations, classes.iloc[summary.correlated], len(classes)),
            *sizes,
            study.value_spread(summary.quantiles, samples, self.analysis.cohort.scale),
        )

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """All that varies between the samples, with the batch first."""
        sizes = self.summary.library_sizes
        table = self.roles.annotations.iloc[self.rows]
        table = table if sizes is None else table.assign(**{LIBRARY_SIZE: np.log10(sizes).round(2)})
        return table.loc[:, table.nunique() > 1]

    @cached("design", label=_LOOKING)
    def components_chart(self, by: str, *, corrected: bool = False, title: str = "Principal components") -> Figure:
        """Coloured by one of `annotations`; if `corrected`, after the batch correction."""
        components = self.corrected if corrected else self.summary.components
        return self._coloured(f"{title}, by {safe(by, 30)}", components, self.annotations[by])

    @cached("design", label=_LOOKING)
    def explained(self) -> pd.DataFrame:
        """The share of each component that each annotation explains, those that explain most first."""
        components = self.summary.components
        table = components.explained_by(self.annotations)
        return table.iloc[np.argsort(-table.to_numpy(float) @ components.shares, kind="stable")]

    def explained_chart(self) -> Figure:
        return study.explained_components(self.explained().head(_MOST_EXPLAINING), self.summary.components.shares)

    def correction_charts(self, by: str) -> tuple[Figure, Figure]:
        """The components before and after the batch correction."""
        before = self.components_chart(by, title="Before correction")
        return before, self.components_chart(by, corrected=True, title="After correction")

    @property
    @cached("design", label=_LOOKING)
    def corrected(self) -> Components:
        """After a batch correction that is learned from all the training samples."""
        cohort = self.analysis.cohort
        if (batch := cohort.role("batch")) is None:
            raise InputError("This study has no batch to correct for. Choose one under Change the design.")
        values, batches, training = (
            _standardised(self._logs(self._some_genes())),
            batch_names(batch),
            cohort.training_rows,
        )
        corrector = BatchCorrector().set_output(transform="default")
        corrector.fit(values[training], cohort.labels.to_numpy(str)[training], batch=batches[training])
        return Components.of(corrector.transform(values, batch=batches))

    @property
    def _label(self) -> str:
        return "" if self.analysis.cohort.trait else self.analysis.cohort.design.label

    @property
    def _classes(self) -> pd.Series:
        label, samples = self._label, self.analysis.data.samples
        return (as_text(samples[label]) if label else pd.Series(None, samples.index, "str", label)).iloc[self.rows]

    def _coloured(self, title: str, components: Components, column: pd.Series) -> Figure:
        palette, label = self.analysis.palette, self._label
        if column.name != label:  # start after the classes' colours, which keep their one meaning
            taken = self.analysis.data.samples[label].nunique() if label else 0
            palette = Palette([*[""] * taken, *levels(column)])
        return study.coloured_components(title, components.places, components.shares, column, palette)


def _standardised(logs: Array) -> Array:
    return Preprocessor(scale="log", normalise="none").set_output(transform="default").fit_transform(logs)


def _cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The analysed samples by class: their number, subjects, sides of a split, batches and covariates."""
    design, labels = cohort.design, cohort.labels
    groups = [*((str(name), labels == name) for name in sorted(labels.unique())), ("All classes", labels.notna())]
    columns = [_described(cohort, members) for _, members in groups]
    return pd.concat(columns, axis=1, keys=[name for name, _ in groups]).rename_axis(f"By {design.label}")


def _described(cohort: Cohort, members: pd.Series) -> pd.Series:
    design, rows = cohort.design, {"Samples": f"{members.sum():,}"}
    if (subjects := cohort.role("subject")) is not None:
        rows[f"Subjects ({design.subject})"] = f"{subjects[members].nunique() + subjects[members].isna().sum():,}"
    if design.is_single_split:
        for name, side in zip(("Training set", "Test set"), held_out_sides(cohort.data, design), strict=True):
            rows[name] = f"{side.iloc[cohort.rows][members].sum():,}"
    batch = {} if not design.batch else {design.batch: cohort.annotation(design.batch)}
    for title, column in (batch | dict(cohort.covariates.items())).items():
        rows |= _level_counts(str(title), column, members)
    return pd.Series(rows)


def _level_counts(title: str, column: pd.Series, members: pd.Series) -> dict[str, str]:
    own = column[members]
    if is_numeric(column):
        spread = f"{own.median():.4g} ({own.min():.4g} to {own.max():.4g})" if own.notna().any() else "–"
        rows = {f"{title}: median (range)": spread}
    elif column.nunique() > _MOST_LEVELS:
        rows = {f"{title}: different values": f"{own.nunique():,}"}
    else:
        rows = {f"{title}: {level}": f"{(own == level).sum():,}" for level in sorted(column.dropna().unique())}
    return rows | ({f"{title}: not known": f"{own.isna().sum():,}"} if column.isna().any() else {})


def _exclusions(cohort: Cohort, rows: Array) -> pd.DataFrame:
    """Each reason for which samples are in neither training nor validation, with those samples."""
    data, design = cohort.data, cohort.design
    reasons = pd.Series("The only sample of its class", data.samples.index)
    labels = as_text(data.samples[design.label]) if design.label else pd.Series("", reasons.index)
    is_selected = np.isin(np.arange(len(reasons)), rows)
    if design.holds_out_test_set:
        train, test = held_out_sides(data, design)
        reasons[~train & ~test] = "In neither set, or from a subject who is in the test set"
        is_selected &= train | test
        if design.scheme == "training":
            reasons[test] = "In the test set, which is held out and not scored"
    reasons[labels.isna()] = f"No “{design.label}” is given"
    reasons[labels.isin(data.outsiders)] = "Belongs to none of the classes"
    reasons[labels.isin(design.without_classes)] = "Its class was left out by choice"
    reasons[labels.index.isin(design.without_samples)] = "Left out by choice"
    excluded = reasons[~is_selected]
    lines = [(reason, len(own), listing(own.index, 50, quoted=False)) for reason, own in excluded.groupby(excluded)]
    return pd.DataFrame(lines, columns=["Reason", "Samples", "Names"])
