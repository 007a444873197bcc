"""Differential expression and enrichment."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core.annotations import levels
from ..core.scale import value_scale
from ..errors import InputError
from ..figures import genes as charts
from ..figures.base import Figure
from ..figures.samples import Samples
from ..genes import wording
from ..genes.contrasts import Contrast, GeneChoices, checked_contrast, default_contrast
from ..genes.design import GeneDesign, gene_design
from ..genes.differential import LogScale, compare_genes, log_scale
from ..genes.enrichment import GeneSets, enrichment, go_processes
from ..types import Array, Progress
from ..wording import counted, listing
from .section import Section

T = TypeVar("T")

HEAT_MAP_GENES, CHARTED_TERMS = 30, 12


class GenesSection(Section):
    """The genes that differ between the classes. A held-out test set has no part in it."""

    @property
    def choices(self) -> GeneChoices:
        return self.analysis.settings.genes

    @cached_property
    def classes(self) -> list[str]:
        return np.unique(self._samples.labels).tolist()

    @cached_property
    def contrast(self) -> Contrast:
        """The chosen one or, where the analysed samples lack its classes, the default."""
        try:
            return checked_contrast(self.choices.contrast, self.classes)
        except InputError:
            return default_contrast(self.classes)

    @cached_property
    def results(self) -> pd.DataFrame:
        """What `differential_expression` gives, most significant first, with each gene's place in the data."""

        def work(progress: Progress) -> pd.DataFrame:
            data = self.analysis.data
            table = compare_genes(self._values(), self._scale, self._design, self.contrast, progress)
            table = table.assign(column=table.index).set_axis(data.values.columns)
            table.insert(0, "symbol", data.symbols)
            return table.sort_values(["p", "F"], ascending=[True, False])

        return self._remember("results", work, self.contrast)

    @cached_property
    def significant(self) -> pd.Series:
        """Whether each row of `results` passes the chosen false discovery rate and fold change."""
        too_small = self.results["log_fold_change"].abs() < np.log2(self.choices.fold_change)
        return (self.results["fdr"] <= self.choices.fdr) & ~too_small

    def figures(self) -> dict[str, str | tuple[str, str]]:
        return self._at_thresholds("figures", lambda _: wording.headline(self.results, self.significant, self.contrast))

    @property
    def sentence(self) -> str:
        return self._at_thresholds(
            "sentence", lambda _: wording.verdict(self.results, self.significant, self.contrast, self.choices)
        )

    @property
    def cautions(self) -> list[str]:
        """What undermines the result."""
        cautions = [
            *self._design.cautions,
            *wording.few_genes_caution(self.analysis.data, "the p-values are too small"),
        ]
        chosen, labels = set(self.choices.contrast), self.analysis.data.samples[self.analysis.cohort.design.label]
        if (lacking := chosen - set(self.classes)) and chosen & set(levels(labels)):  # else it was for other classes
            cautions.append(f"No analysed sample has the class {listing(lacking)}, so the default comparison is shown.")
        return cautions

    @property
    def method(self) -> str:
        """How the figures were reached, for a methods section."""
        held_out = self.analysis.cohort.design.holds_out_test_set
        sentences = (
            f"Each gene gets a moderated {'t' if self.contrast else 'F'}-test, as in limma, on "
            f"{counted(len(self._samples.names), 'sample')}, with Benjamini and Hochberg's false discovery rate.",
            *["The samples of the test set are held out."] * held_out,
            self._scale.description,
            *self._design.description,
        )
        return " ".join(sentences)

    def table(self, search: str = "") -> pd.DataFrame:
        """The results under readable headings; with `search`, of the genes whose id, symbol or title has that text."""
        table = self.results.assign(significant=self.significant, title=self.analysis.data.titles)
        return wording.readable_genes(table[wording.matches(table, search)] if search.strip() else table)

    def find(self, name: str = "") -> str:
        """The id of the gene with this id or symbol, or else of the most significant that matches it."""
        table, name = self.results, name.strip()
        if not name or name in table.index:
            return name or table.index[0]
        exact = (table["symbol"].str.upper() == name.upper()) | (table.index.str.upper() == name.upper())
        found = exact if exact.any() else wording.matches(table.assign(title=self.analysis.data.titles), name)
        if not found.any():
            raise InputError(f"No gene's id, symbol or description has {listing([name])} in it.")
        return found.idxmax()

    def volcano_chart(self, gene: str = "") -> Figure:
        """With a ring round the gene of this id. Each dot's `customdata` is its gene's column in the data."""
        if self.results["log_fold_change"].isna().all():
            raise InputError("These classes have no fold changes to plot. Choose two classes to compare.")

        def work(_: Progress) -> Figure:
            names = self.results["symbol"].mask(self.results["symbol"] == "", self.results.index.to_series())
            table = self.results.assign(name=names, significant=self.significant)
            return charts.volcano(self.contrast, table, self.analysis.palette)

        chart = self._at_thresholds("volcano", work)
        return charts.with_ring(chart, self.results.loc[[gene]]) if gene else chart

    def gene_chart(self, gene: str) -> Figure:
        def work(_: Progress) -> Figure:
            column, fdr = self.results.at[gene, "column"], self.results.at[gene, "fdr"]
            name = wording.short_gene_names(self.analysis.data, np.array([column]))[0]
            title = f"{name}: not tested" if np.isnan(fdr) else f"{name}: FDR {fdr:.2g}"
            return charts.gene_by_class(title, self._logs(np.array([column]))[:, 0], self._samples, self._scale.unit)

        return self._remember("gene", work, self.contrast, gene)

    def heatmap_chart(self) -> Figure:
        """The best of the significant genes, or of all if none is, in the samples of the compared classes."""

        def work(_: Progress) -> Figure:
            found = bool(self.significant.any())
            best = self.results["column"][self.significant if found else self.results["p"].notna()]
            columns = best.to_numpy()[:HEAT_MAP_GENES]
            rows = np.isin(self._samples.labels, self.contrast if len(self.contrast) == 2 else self.classes)
            names = wording.short_gene_names(self.analysis.data, columns)
            return charts.top_genes(self._logs(columns)[rows], self._samples.take(rows), names, significant=found)

        return self._at_thresholds("heat map", work)

    def enrichment(self, sets: GeneSets | None = None) -> pd.DataFrame:
        """Each set's test among the significant genes of the chosen direction; by default, of the GO processes."""

        def work(_: Progress) -> pd.DataFrame:
            tested = self.results["symbol"][self.results["p"].notna()]
            return enrichment(self._chosen, tested, sets or go_processes(), level=self.choices.fdr)

        return self._at_thresholds("enrichment", work, self._direction, sets and sets.digest)

    def enriched(self, sets: GeneSets | None = None) -> pd.DataFrame:
        """The significant sets, without those that are folded into another."""
        table = self.enrichment(sets)
        return table[(table["fdr"] <= self.choices.fdr) & (table["folded_into"] == "")]

    def enrichment_sentence(self, sets: GeneSets | None = None) -> str:
        return wording.enrichment_verdict(self.enrichment(sets), len(self._chosen), self._direction, self.choices.fdr)

    def enrichment_table(self, sets: GeneSets | None = None, *, folded: bool = True) -> pd.DataFrame:
        """Under readable headings: the `enriched` sets or, if not `folded`, all that were tested."""
        return wording.readable_sets(self.enrichment(sets), self.enriched(sets) if folded else None)

    def enrichment_chart(self, sets: GeneSets | None = None) -> Figure:
        return charts.enriched_terms(self.enriched(sets).head(CHARTED_TERMS))

    @property
    def _direction(self) -> str:
        return self.choices.direction if self.contrast else "both"

    @property
    def _chosen(self) -> pd.Index:
        wrong_way = self.results["log_fold_change"] * {"both": 0, "up": 1, "down": -1}[self._direction] < 0
        return self.results.index[self.significant & ~wrong_way]

    @cached_property
    def _samples(self) -> Samples:
        labels = self.analysis.cohort.labels.iloc[self.analysis.cohort.training_rows]
        return Samples(labels.index.to_numpy(str), labels.to_numpy(str), self.analysis.palette)

    def _values(self, columns: Array | slice = slice(None)) -> Array:
        values, cohort = self.analysis.data.values.to_numpy()[:, columns], self.analysis.cohort
        return values if len(cohort.training_rows) == len(values) else values[cohort.rows[cohort.training_rows]]

    def _logs(self, columns: Array) -> Array:
        return self._scale.logs(self._values(columns))

    @cached_property
    def _scale(self) -> LogScale:
        def work(_: Progress) -> LogScale:
            values = self._values()
            return log_scale(values, self._samples.labels, value_scale(values, self.analysis.cohort.scale))

        return self._remember("scale", work)

    @cached_property
    def _design(self) -> GeneDesign:
        def work(_: Progress) -> GeneDesign:
            cohort = self.analysis.cohort
            roles = cohort.role("subject"), cohort.role("batch")
            subject, batch = (None if role is None else role.iloc[cohort.training_rows] for role in roles)
            covariates = cohort.covariates.iloc[cohort.training_rows]
            return gene_design(self._samples.labels, self.contrast, subject, batch, covariates)

        return self._remember("design", work, self.contrast)

    def _remember(self, name: str, work: Callable[[Progress], T], *parts: Hashable) -> T:
        return self.analysis.remember(("genes", name, self.analysis.cohort.scale, *parts), work, folds=False)

    def _at_thresholds(self, name: str, work: Callable[[Progress], T], *parts: Hashable) -> T:
        return self._remember(name, work, self.contrast, self.choices.fdr, self.choices.fold_change, *parts)
