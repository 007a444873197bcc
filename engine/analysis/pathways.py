"""The sets of genes that change, under the design and the hypothesis of the section on genes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..errors import InputError
from ..figures import genes as charts
from ..figures.base import Figure
from ..genes import wording
from ..genes.enrichment import (
    SMALLEST_SET,
    GeneSets,
    MeasuredSets,
    bundled_sets,
    fisher_test,
    measured_sets,
    rotation_test,
    sample_scores,
)
from ..report.document import Blocks, Charts, Heading, Note, Table
from ..types import Array
from ..wording import listing
from .section import Section, cached, progress

if TYPE_CHECKING:
    from .genes import GenesSection

CHARTED_SETS = 12
_MOST_EFFECTS = 15_000_000
_SETS = "genes.sets", "gene_sets"
_THRESHOLDS = "genes.fdr", "genes.fold_change"
_DIRECTIONS = {"both": "either", "up": "up", "down": "down"}


class PathwaysSection(Section):
    """A rotation test of each set on all genes, Fisher's test on the significant ones, and each sample's scores."""

    depends_on = tuple(
        f"genes.{name}" for name in ("contrast", "trend", "spacing", "factor", "within", "replicates", "variances")
    )

    @property
    def _genes(self) -> "GenesSection":
        return self.analysis.genes

    @property
    def sets(self) -> GeneSets:
        chosen, own = self._genes.choices.sets, self.analysis.gene_sets
        return own if own and not chosen else bundled_sets(chosen or "hallmark")

    @cached(*_SETS, label="Looking up the gene sets")
    def _matched(self, columns: Array) -> MeasuredSets:
        return measured_sets(self.sets, self.analysis.data.symbols.iloc[columns], self._genes.species)

    @cached_property
    def _measured(self) -> MeasuredSets:
        """Among the expressed genes, which alone are the background."""
        if self._genes.are_markers:
            raise InputError("These groups were found in the same values, so no gene set can be tested between them.")
        return self._matched(self._genes.fit.genes)

    @property
    def note(self) -> str:
        """How the genes of another species reach the sets, or empty text."""
        return self._measured.note

    # The rotation test

    @cached(label="Testing the gene sets")
    def _effects(self, places: Array) -> Array:
        return self._genes.fit.effects(self._genes.logs, places, progress)

    @cached(*_SETS)
    def _tests(self) -> pd.DataFrame:
        """The collections share the effects of all genes, unless those would crowd other results out of the cache."""
        sets, fit = self._measured, self._genes.fit
        is_large = len(fit.genes) * len(fit.design.rows) > _MOST_EFFECTS
        places = np.unique(sets.members.indices) if is_large else np.arange(len(fit.genes))
        return rotation_test(sets, fit, places, self._effects(places))

    @property
    def results(self) -> pd.DataFrame:
        """What `gene_set_test` gives."""
        return self._genes.with_change_named(self._tests())

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The significant sets by their effect, since in a strong experiment most sets move a little; then the rest."""
        table = self._tests()
        table = table.assign(significant=table["fdr"] <= self._genes.choices.fdr)
        along = (table["effect"] * np.where(table["direction"] == "up", 1, -1)).where(table["significant"])
        return table.iloc[np.argsort(-along.to_numpy(), kind="stable")]

    @property
    def sentence(self) -> str:
        table, genes = self.ranked, self._genes
        found = table[table["significant"]]
        return wording.rotation_verdict(len(table), found, self.sets.name, genes.hypothesis, genes.choices.fdr)

    def table(self) -> pd.DataFrame:
        return wording.readable_sets(self.ranked.reset_index(), self._genes.change_name)

    def chart(self) -> Figure:
        """Each bar's `customdata` is its set's id."""
        return charts.moving_sets(self.ranked.head(CHARTED_SETS), self.analysis.palette)

    @cached(*_SETS)
    def barcode_chart(self, set_id: str) -> Figure:
        fit, members, test = self._genes.fit, self._measured.genes_of(set_id), self._tests().loc[set_id]
        change = test.get("stands_out", "")
        scores = fit.scores[fit.hypothesis.changes[0].index(change)]
        names = wording.short_gene_names(self.analysis.data, fit.genes[members])
        return charts.barcode(f"{test['term']}: FDR {test['fdr']:.2g}", scores, members, names, change)

    def genes_table(self, set_id: str) -> pd.DataFrame:
        """The genes behind a set, most significant first."""
        ids = self.analysis.data.values.columns[self._genes.fit.genes[self._measured.genes_of(set_id)]]
        table = self._genes.table()
        return table[table.index.isin(ids)]

    # Each sample's scores

    @cached(*_SETS, label="Scoring the samples")
    def scores(self) -> pd.DataFrame:
        """Selected samples × sets, by name: the mean z-score of a set's expressed genes. It needs no classes.

        A test set is scored, but has no part in the genes' means and standard deviations.
        """
        cohort, data = self.analysis.cohort, self.analysis.data
        logs = cohort.logs()
        sets = measured_sets(self.sets, data.symbols.iloc[logs.genes], self._genes.species)
        used = np.unique(sets.members.indices)
        scores = sample_scores(sets.members[:, used], logs.of(logs.genes[used]), self._genes.is_for_training)
        names = sets.terms.mask(sets.terms.duplicated(keep=False), sets.terms + " " + sets.terms.index)
        return pd.DataFrame(scores, data.values.index[cohort.selected].rename("Sample"), names.to_numpy(str))

    @cached(*_SETS)
    def scores_chart(self, set_id: str, *, pairs: bool = False, adjusted: bool = False) -> Figure:
        genes, members = self._genes, self._measured.genes_of(set_id)
        scores = sample_scores(np.ones((1, len(members))), genes.logs.of(genes.fit.genes[members]))[:, 0]
        title = f"{self._measured.terms[set_id]}, by sample"
        return genes.values_chart(title, scores, "Mean z-score", pairs=pairs, adjusted=adjusted)

    # Fisher's test

    @property
    def directions(self) -> list[str]:
        """The lists of significant genes that are tested: "up", "down" or "both"."""
        chosen = self._genes.choices.direction if self._genes.hypothesis.has_direction else "both"
        return ["up", "down"] if chosen == "apart" else [chosen]

    def _chosen(self, direction: str) -> Array:
        genes = self._genes
        is_significant = genes.significant[self.analysis.data.values.columns].to_numpy()[genes.fit.genes]
        return is_significant & ~(genes.fit.changes[0] * {"both": 0, "up": 1, "down": -1}[direction] < 0)

    @cached(*_SETS, *_THRESHOLDS)
    def enrichment(self, direction: str) -> pd.DataFrame:
        """What the function `enrichment` gives for the significant genes of one of `directions`."""
        return fisher_test(self._measured, self._chosen(direction), self._genes.choices.fdr)

    def enriched(self, direction: str) -> pd.DataFrame:
        """The significant sets, each with the names of those `alike`, which are folded into it."""
        table = self.enrichment(direction)
        alike = table[table["folded_into"] != ""].groupby("folded_into")["term"].agg("; ".join)
        table = table[(table["fdr"] <= self._genes.choices.fdr) & (table["folded_into"] == "")]
        return table.drop(columns="folded_into").assign(alike=table["term"].map(alike).astype("str").fillna(""))

    def enrichment_sentence(self) -> str:
        choices = self._genes.choices
        lists = ((self.enrichment(own), int(self._chosen(own).sum()), own) for own in self.directions)
        return " ".join(wording.fisher_verdict(*own, choices) for own in lists)

    def enrichment_table(self, *, folded: bool = True) -> pd.DataFrame:
        """Under readable headings: the `enriched` sets or, if not `folded`, all that were tested."""
        tests = self.enriched if folded else self.enrichment
        tables = [tests(own).assign(direction=_DIRECTIONS[own]) for own in self.directions]
        return wording.readable_sets(pd.concat(tables, ignore_index=True).sort_values("p", kind="stable"))

    def enrichment_charts(self) -> list[Figure]:
        found = {own: self.enriched(own).head(CHARTED_SETS) for own in self.directions}
        return [charts.enriched_terms(terms, direction) for direction, terms in found.items() if len(terms)]

    # In words

    def methods_text(self) -> str:
        """Empty where no set can be tested."""
        try:
            measured = self._measured
        except InputError:
            return ""
        several = "" if self._genes.hypothesis.has_direction else ", with F in place of t"
        apart = ", the higher and the lower apart," * (len(self.directions) > 1)
        return (
            f"The gene sets are {self.sets.source or f'those of the file {self.sets.name}'}, of which "
            f"{len(measured.terms):,} have at least {SMALLEST_SET} of the tested genes. {measured.note} Each set is "
            "tested on all its genes, under the same model, by a rotation test (limma's fry; Wu et al. 2010; Giner and "
            f"Smyth 2016){several}. The significant genes{apart} are also tested for over-representation among all the "
            "tested genes, by Fisher's one-sided test. Both have false discovery rates over the sets."
        ).replace("  ", " ")

    def chapter(self) -> Blocks:
        try:
            yield self.sentence
        except InputError as error:
            yield f"There are no pathways to report. {error}"
            return
        yield from map(Note, filter(None, [self.note]))
        yield Charts([self.chart(), self.barcode_chart(self.ranked.index[0])])
        yield Table("pathways", self.table(), most_rows=CHARTED_SETS, shown=self.table().drop(columns="Id"))
        yield Heading("Among the significant genes")
        yield self.enrichment_sentence()
        if figures := self.enrichment_charts():
            yield Charts(figures)
            table = self.enrichment_table()
            shown = table.drop(columns=["Id", "Similar sets"])
            shown["Genes"] = [listing(genes.split(), 5, quoted=False) for genes in table["Genes"]]
            yield Table("enrichment", table, most_rows=10, shown=shown)
