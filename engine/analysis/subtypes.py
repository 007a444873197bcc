"""Groups of samples that nobody has named, and whether they are more than one cloud or a batch."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from msgspec import Meta

from .. import subtypes
from ..cache import cached_property
from ..core.annotations import as_text, is_numeric, levels, names_batch
from ..core.expression import ExpressionData
from ..design.name_parts import annotation
from ..design.roles import association
from ..errors import Choices
from ..figures import survival as charts
from ..figures.base import Figure, Palette, figure
from ..figures.samples import Samples
from ..genes.wording import short_gene_names
from ..report.document import Blocks, Charts, Headline, Table, warning
from ..subtypes import DEFAULT_GENES, LEVEL, MOST_GENES, MOST_GROUPS, NULLS, Clustering, Subtypes, Views, best_count
from ..types import Array
from ..wording import counted, percent
from .headline import Numbers
from .section import Section, cached, progress

if TYPE_CHECKING:
    from .settings import Settings

ANNOTATION = "found subtype"
CLUSTERINGS: dict[Clustering, str] = {
    "consensus": "k-means and spectral",
    "fuzzy": "Fuzzy c-means",
    "mixture": "Normal mixture",
    "lbg": "LBG codebook",
}
_GENE_COUNTS = (50, 100, 200, 500, 1000, DEFAULT_GENES, 5000, MOST_GENES)
_SEX_GENES = ("XIST", "RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "EIF2S3Y")
_FOLLOWS, _STABLE = 0.5, 0.7
_FEWEST_TESTED_SUBJECTS, _FEW_SAMPLES = 12, 20
_HEAT_MAP_GENES, _MOST_BARS, _MOST_LEVELS = 30, 4, 14
_NULL_HINT = (
    f"How often {NULLS} simulated cohorts without subtypes, whose genes are correlated as these are, split as cleanly. "
    "It cannot be below 0.01."
)
_TESTED = ("subtypes.genes", "subtypes.centre_batches")


@dataclass(frozen=True)
class SubtypeChoices(Choices):
    """Attributes:
    groups: how many groups to form; 0 leaves that to the data.
    genes: how many of the most variable genes to cluster on.
    centre_batches: whether each gene's mean in each batch is taken off first.
    """

    groups: Annotated[int, Meta(ge=0, le=MOST_GROUPS)] = 0
    genes: Annotated[int, Meta(ge=2, le=MOST_GENES)] = DEFAULT_GENES
    clustering: Clustering = "consensus"
    centre_batches: bool = False


class SubtypesSection(Section):
    """The selected samples in groups. No label has a part in finding them."""

    @property
    def choices(self) -> SubtypeChoices:
        return self.analysis.settings.subtypes

    @property
    def group_counts(self) -> list[int]:
        return list(range(2, min(subtypes.most_groups(len(self._samples)), max(self.choices.groups, 12)) + 1))

    @property
    def gene_counts(self) -> list[int]:
        """What the slider offers. The last may be more than there are, and so stands for all."""
        counts = sorted({*_GENE_COUNTS, self.choices.genes})
        return counts[: np.searchsorted(counts, len(self._logs()[0])) + 1]

    def genes_text(self, count: int) -> str:
        return f"{min(count, len(self._logs()[0])):,}"

    @property
    @cached(*_TESTED, label="Testing for subtypes")
    def tests(self) -> pd.DataFrame:
        """What `gap_tests` gives. Two samples of one patient would look like a group, so one of each is tested."""
        values, subjects = self._views.values, self._role("subject")
        if self._tests_one_a_subject:
            shuffled = subjects.reset_index(drop=True).sample(frac=1, random_state=0)
            values = values[np.sort(shuffled.index[shuffled.isna() | ~shuffled.duplicated()])]
        return subtypes.gap_tests(values, progress)

    @cached_property
    def result(self) -> Subtypes:
        asked = min(self.choices.groups, subtypes.most_groups(len(self._samples)))
        return self._clustered(asked or best_count(self.tests))

    @property
    def labels(self) -> pd.Series:
        """Each selected sample's subtype."""
        width = len(str(self.result.groups))
        names = [f"Subtype {label + 1:0{width}}" for label in self.result.labels]
        return pd.Series(names, self._samples.index, name=ANNOTATION)

    @property
    def annotated(self) -> ExpressionData:
        """The data with the subtypes as its classes, marked as found in these same values."""
        data = self.analysis.data
        samples, found = data.samples.assign(**{ANNOTATION: self.labels}), (*data.found_groups, ANNOTATION)
        return replace(data, samples=samples, label=ANNOTATION, found_groups=tuple(dict.fromkeys(found)))

    @property
    def is_kept(self) -> bool:
        """Whether these very groups are the analysis's classes."""
        return self.analysis.cohort.design.label == ANNOTATION and self._samples[ANNOTATION].equals(self.labels)

    def as_classes(self, settings: "Settings") -> "Settings":
        """The settings for the `annotated` data. The same samples stay left out, by name."""
        left_out = tuple(self.analysis.data.samples.index.difference(self._samples.index))
        settings = settings.with_design(label=ANNOTATION, reference="", without_classes=(), without_samples=left_out)
        return settings.with_choices("survival", curves_by="annotation", curves_of=ANNOTATION)

    @property
    def p_value(self) -> float:
        """Of the number of groups that is shown or, for one group, of the best number. NaN where it was not tested."""
        return self.tests["p"].min() if self.result.groups == 1 else self.tests["p"].get(self.result.groups, np.nan)

    def numbers(self) -> Numbers:
        result, p = self.result, "–" if np.isnan(self.p_value) else f"{self.p_value:.2f}"
        numbers: Numbers = {
            "Groups": str(result.groups),
            "p against no subtypes": (p, _NULL_HINT),
        }
        if result.groups == 1:
            return numbers | {"Samples": f"{len(result.labels):,}"}
        stable = f"Samples that were with their own group in at least {percent(_STABLE)} of the runs, on average."
        return numbers | {
            "Stable samples": (f"{np.mean(result.stability >= _STABLE):.0%}", stable),
            "Smallest group": (f"{np.bincount(result.labels).min():,}", "Its number of samples."),
        }

    @property
    def sentence(self) -> str:
        groups, best = self.result.groups, best_count(self.tests)
        if groups == best == 1:
            few = " With so few samples, only very distinct groups could show." * (len(self._samples) < _FEW_SAMPLES)
            return f"There is no evidence of subtypes: no groups stand further apart than chance allows.{few}"
        if groups == best:
            sentence = f"The samples fall into {groups} groups, which stand further apart than chance allows."
        else:
            sentence = f"These are the {counted(groups, 'group')} that you asked for; the data suggest {best}."
        known = [name for name in self._bars.columns[1:] if self.matches.at[name, "Agreement"] >= _FOLLOWS]
        return sentence + (f" They go with “{known[0]}”." if known and not self.cautions else "")

    @property
    @cached("subtypes")
    def cautions(self) -> list[str]:
        """What the groups may be, other than kinds of the disease."""
        if self.result.groups == 1:
            return []
        design, agreement = self.analysis.cohort.design, self.matches["Agreement"]
        is_doubtful, cautions = self.p_value > LEVEL or best_count(self.tests) == 1, []
        if is_doubtful:
            cautions.append("These groups may be arbitrary cuts through one population, which can look stable too.")
        for name in map(str, agreement.index[agreement >= _FOLLOWS]):
            if name == design.batch or names_batch(name):
                cautions.append(f"The groups follow the batch, “{name}”, so they may be technical.")
            elif name == design.subject and (is_doubtful or not self._tests_one_a_subject):
                cautions.append(f"The groups follow the patient, “{name}”: one person's samples are always alike.")
            elif {"sex", "gender"} & set(re.split(r"[\W_]+", name.lower())):
                cautions.append(f"The groups follow sex (“{name}”), which a few genes of X and Y are enough to tell.")
            elif name in self._measures:
                cautions.append(f"The groups follow the {name.lower()}, so they may be technical.")
        return cautions

    @property
    @cached("subtypes")
    def matches(self) -> pd.DataFrame:
        """How far the groups follow each annotation: 0 by chance, 1 wholly.

        That is the adjusted mutual information for groupings, and the share of variance explained for numbers.
        """
        known = self._samples.drop(columns=list(self.analysis.data.found_groups), errors="ignore")
        columns = dict(known.items()) | {
            str(own.name): own for own in map(self._role, ("subject", "batch")) if own.any()
        }
        agreement = {name: _agreement(self.labels, column) for name, column in (columns | self._measures).items()}
        table = pd.Series(agreement, name="Agreement", dtype=float).rename_axis("Annotation").dropna().clip(0)
        return table.sort_values(ascending=False).to_frame()

    @property
    def table(self) -> pd.DataFrame:
        """Each sample's subtype and stability, the least stable first."""
        table = pd.DataFrame({"Subtype": self.labels, "Stability": self.result.stability})
        return table.rename_axis("Sample").sort_values("Stability", kind="stable")

    def components_chart(self) -> Figure:
        samples = Samples(self.labels.index.to_numpy(str), self.labels.to_numpy(str), Palette(levels(self.labels)))
        points, shares = np.pad(self._views.components, ((0, 0), (0, 1))), np.r_[self._views.shares, 0]
        axes = (f"Component {place + 1} ({shares[place]:.0%} of variance)" for place in range(2))
        return figure("The groups on the components", samples.traces(points[:, :2], sizes=(7, 7)), *axes)

    def evidence_chart(self) -> Figure:
        return charts.gaps(self.tests, self.result.groups)

    def consensus_chart(self) -> Figure:
        bars = self._bars.iloc[self.result.order, :1]
        return charts.consensus_map(self.result.consensus, bars, self._palettes)

    def heatmap_chart(self) -> Figure:
        order, views = self.result.order, self._views
        order = order if self.result.groups > 1 else order[np.argsort(views.components[order, 0])]
        names = short_gene_names(self.analysis.data, views.genes[:_HEAT_MAP_GENES])
        values = views.values[order, :_HEAT_MAP_GENES]
        return charts.subtype_heatmap(values, names, self._bars.iloc[order], self._palettes)

    def chapter(self) -> Blocks:
        yield Headline(self.numbers())
        yield self.sentence
        yield from map(warning, self.cautions)
        yield Charts([self.components_chart(), self.evidence_chart()])
        if self.result.groups > 1:
            yield Charts([self.consensus_chart(), self.heatmap_chart()])
            yield Table("subtypes", self.table, percent=("Stability",), most_rows=10)

    def methods_text(self) -> str:
        centred = ", centred in each batch" * (self._batches is not None)
        one_each = ", on one sample of each subject" * self._tests_one_a_subject
        return (
            f"Subtypes were sought without labels in the {len(self._views.genes):,} most variable genes{centred}. The "
            f"samples were clustered ({CLUSTERINGS[self.choices.clustering]}) on the principal components of "
            "several numbers of genes, and the runs were joined by average linkage. Each number of groups from 2 to "
            f"{self.tests.index[-1]} was tested against {NULLS} random rotations of the data, which keep its "
            f"covariance{one_each}; the p-values allow for trying them all."
        )

    @cached_property
    def _samples(self) -> pd.DataFrame:
        return self.analysis.data.samples.iloc[self.analysis.cohort.selected]

    def _role(self, role: str) -> pd.Series:
        name = getattr(self.analysis.cohort.design, role)
        column = annotation(self.analysis.data, name) if name else pd.Series(dtype="str")
        return column.reindex(self._samples.index).rename(name)

    @property
    def _tests_one_a_subject(self) -> bool:
        subjects = self._role("subject")
        return bool(_FEWEST_TESTED_SUBJECTS <= subjects.nunique() < subjects.count())

    @property
    def _batches(self) -> Array | None:
        is_wanted = self.choices.centre_batches and self.analysis.cohort.design.batch
        return self._role("batch").factorize(use_na_sentinel=False)[0] if is_wanted else None

    def _values(self) -> Array:
        values, rows = self.analysis.data.values.to_numpy(), self.analysis.cohort.selected
        return values if len(rows) == len(values) else values[rows]

    @cached("subtypes.centre_batches")
    def _logs(self) -> tuple[Array, Array]:
        return subtypes.centred_logs(
            self._values(), self.analysis.cohort.scale, self.analysis.settings.normalise, self._batches
        )

    @property
    @cached(*_TESTED, label="Clustering")
    def _views(self) -> Views:
        return subtypes.make_views(*self._logs(), self.choices.genes, progress)

    @cached(*_TESTED, "subtypes.clustering")
    def _clustered(self, groups: int) -> Subtypes:
        return subtypes.cluster(self._views, groups, self.choices.clustering)

    @property
    @cached()
    def _measures(self) -> dict[str, pd.Series]:
        """What the values themselves tell of each sample's depth and sex."""
        values, scale = self._values(), self.analysis.cohort.scale
        level = np.array([np.nanmean(row) for row in values])
        name = "Sequencing depth" if scale == "counts" else "Overall level of the values"
        measures = {name: level if scale == "log" else np.log1p(level.clip(0))}
        if np.ptp(measures[name]) < 0.1:  # samples that were normalised differ by next to nothing
            measures = {}
        symbols = self.analysis.data.symbols.str.upper()
        if (columns := np.flatnonzero(symbols.isin(_SEX_GENES))).size:
            logs = pd.DataFrame(values[:, columns] if scale == "log" else np.log1p(values[:, columns].clip(0)))
            signs = np.where(symbols.iloc[columns] == "XIST", -1, 1)
            measures["Sex, by XIST and Y genes"] = (logs * signs).mean(axis=1)
        return {name: pd.Series(np.asarray(own), self._samples.index) for name, own in measures.items()}

    @cached_property
    def _bars(self) -> pd.DataFrame:
        """The subtypes, and the groupings that they follow most."""
        names = [name for name in self.matches.index if name in self.analysis.data.label_columns]
        few = [name for name in names if self._samples[name].nunique() <= _MOST_LEVELS][:_MOST_BARS]
        return pd.concat([self.labels, *(as_text(self._samples[name]) for name in few)], axis=1)

    @property
    def _palettes(self) -> dict[str, Palette]:
        known = self.analysis.data.samples.assign(**{ANNOTATION: self.labels})
        return {str(name): Palette(levels(known[name])) for name in self._bars}


def _agreement(groups: pd.Series, column: pd.Series) -> float:
    if column.nunique() < 2 or (not is_numeric(column) and column.nunique() == column.count()):
        return np.nan
    if not is_numeric(column):
        return association(groups, column)
    freedom = column.count() - groups[column.notna()].nunique()
    within = np.square(column - column.groupby(groups).transform("mean")).sum()
    return 1 - within / freedom / column.var() if freedom else np.nan
