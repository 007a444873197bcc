"""The genes that change: between classes, along a trend, or differently in the levels of a second factor."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..core import identifiers
from ..core.annotations import as_text, levels
from ..design.name_parts import annotation
from ..design.resolving import held_out_sides
from ..design.roles import propose_reference
from ..errors import InputError
from ..figures import genes as charts
from ..figures.base import Figure
from ..figures.samples import Samples
from ..genes import wording
from ..genes.contrasts import GeneChoices, Hypothesis, as_numbers, checked_contrast
from ..genes.differential import GeneDesign, GeneFit, are_technical_replicates, fit_genes, gene_design
from ..report.document import Blocks, Charts, Heading, Headline, Table, warning
from ..steps.logs import Logs, one_way_warning
from ..types import Array
from ..wording import counted, listing, percent
from .pathways import PathwaysSection
from .section import Section, cached, progress

HEAT_MAP_GENES, MOST_PROBES = 30, 5
_MOST_LEVELS, _REPORT_ROWS = 12, 25
_MINOR_COLUMNS = ["Significant", "Moderated t", "Moderated F", "Mean log value"]
_THRESHOLDS = "genes.fdr", "genes.fold_change"
_WORKS = {
    "Benjamini and Hochberg 1995": "Journal of the Royal Statistical Society B 57:289",
    "Chen et al. 2016": "F1000Research 5:1438",
    "Giner and Smyth 2016": "F1000Research 5:2605",
    "Law et al. 2014": "Genome Biology 15:R29",
    "Liberzon et al. 2015": "Cell Systems 1:417",
    "Ritchie et al. 2015": "Nucleic Acids Research 43:e47",
    "Robinson and Oshlack 2010": "Genome Biology 11:R25",
    "Smyth 2004": "Statistical Applications in Genetics and Molecular Biology 3:3",
    "Smyth et al. 2005": "Bioinformatics 21:2067",
    "Wu et al. 2010": "Bioinformatics 26:2176",
}


class Found(NamedTuple):
    """The ids of the genes that a name stands for, most significant first, and how it was understood."""

    ids: list[str]
    notice: str = ""


class GenesSection(Section):
    """The genes that change, and through `pathways` the sets of them. A held-out test set has no part in it."""

    depends_on = PathwaysSection.depends_on

    @property
    def choices(self) -> GeneChoices:
        return self.analysis.settings.genes

    @cached_property
    def pathways(self) -> PathwaysSection:
        return PathwaysSection(self.analysis)

    # What is tested

    @cached_property
    def hypothesis(self) -> Hypothesis:
        """The chosen one. The default stands in for one that was chosen for other classes of this data."""
        try:
            return self._hypothesis(self.choices)
        except InputError:
            choices, samples = self.choices, self.analysis.data.samples
            known = {"", *samples, *(level for _, column in samples.items() for level in levels(column))}
            if not known.issuperset((*choices.contrast, choices.trend, choices.factor, choices.within)):
                raise
            return self._hypothesis(GeneChoices())

    def check_choices(self) -> None:
        """Raise an `InputError`, with the choices that there are, unless the chosen tests can be made as they stand."""
        self._hypothesis(self.choices).side_by_side(self.choices.overlap)

    @cached_property
    def trends(self) -> list[str]:
        """The annotations that hold three or more numbers."""
        numbers = {str(name): as_numbers(column) for name, column in self._annotations.items()}
        roles = self.analysis.cohort.design.subject, self.analysis.cohort.design.batch
        return [name for name, own in numbers.items() if own is not None and own.nunique() > 2 and name not in roles]

    @cached_property
    def factors(self) -> list[str]:
        """The annotations that could be a second factor, as they cross with what is compared."""
        samples, design = self._annotations, self.analysis.cohort.design
        first = self.hypothesis.trend or design.label
        return [
            str(name)
            for name, column in samples.items()
            if name not in (first, design.subject)
            and 2 <= column.nunique() <= min(_MOST_LEVELS, column.count() / 3)
            and (samples[first].groupby(column).nunique() > 1).sum() > 1
        ]

    @cached_property
    def _annotations(self) -> pd.DataFrame:
        return self.analysis.data.samples.iloc[self._usable_rows]

    @cached_property
    def _usable_rows(self) -> Array:
        """A trend needs no classes, and a dose with one sample counts in it."""
        cohort, trend = self.analysis.cohort, self.choices.trend
        if not (cohort.trait or (trend and (trend == cohort.design.label or len(cohort.classes) < 2))):
            return cohort.rows[cohort.training_rows]
        cohort.require_answers("subject", "batch", "split", "covariates")
        return cohort.selected[self.is_for_training]

    @property
    def is_for_training(self) -> Array:
        """Whether each selected sample is outside any test set."""
        cohort = self.analysis.cohort
        if not cohort.design.holds_out_test_set:
            return np.ones(len(cohort.selected), bool)
        return held_out_sides(cohort.data, cohort.design)[0].to_numpy()[cohort.selected]

    def _hypothesis(self, choices: GeneChoices) -> Hypothesis:
        cohort, samples = self.analysis.cohort, self._annotations
        label, factor = cohort.design.label, choices.factor
        trend = choices.trend or cohort.trait
        if unknown := [name for name in (trend, factor) if name and name not in samples]:
            raise InputError(f"This data has no annotation {listing(unknown)}. It has {listing(samples, 20)}.")
        if trend and ((numbers := as_numbers(samples[trend])) is None or numbers.nunique() < 2):
            raise InputError(f"A trend needs numbers that vary, in one unit, and {listing([trend])} has none.")
        if trend and choices.contrast:
            raise InputError(f"The trend with {listing([trend])} has no contrast. Choose one or the other.")
        samples = samples.dropna(subset=[name for name in (trend, factor) if name])
        classes = tuple(name for name in cohort.classes if name in levels(samples[label]))
        if not trend and len(classes) < 2:
            raise InputError(f"Comparing genes needs samples of two classes in {listing([label])}.")
        own_levels = self._levels(as_text(samples[factor])) if factor else ()
        if factor and (factor == (trend or label) or not 2 <= len(own_levels) <= _MOST_LEVELS):
            raise InputError(f"A second factor is another annotation, of 2 to {_MOST_LEVELS} levels.")
        if choices.within and choices.within not in own_levels:
            known = f"Its levels are {listing(own_levels, _MOST_LEVELS)}." if factor else "Name a second factor."
            raise InputError(f"The second factor has no level {listing([choices.within])}. {known}")
        contrast = () if trend else checked_contrast(choices.contrast, classes)
        return Hypothesis(classes, contrast, trend, factor, own_levels, choices.within)

    def _levels(self, factor: pd.Series) -> tuple[str, ...]:
        """Starting with the reference, and then by number if they hold one."""
        stated, numbers = self.analysis.data.references.get(str(factor.name)), as_numbers(factor)
        reference = stated if stated in levels(factor) else propose_reference(factor)
        ordered = levels(factor) if numbers is None else factor.iloc[np.argsort(numbers.to_numpy())].unique()
        return tuple(sorted(ordered, key=reference.__ne__))

    @cached_property
    def rows(self) -> Array:
        """The place in the data of each sample that is tested."""
        needed = [name for name in (self.hypothesis.trend, self.hypothesis.factor) if name]
        return self._usable_rows[self._annotations[needed].notna().all(axis=1)]

    @cached_property
    def _conditions(self) -> pd.DataFrame:
        """Each tested sample's class, trend and factor."""
        test, samples = self.hypothesis, self.analysis.data.samples.iloc[self.rows]
        classes = as_text(samples[self.analysis.cohort.design.label]) if test.classes else "All samples"
        conditions = pd.DataFrame({"class": classes}, samples.index)
        if test.trend:
            numbers = pd.Series(as_numbers(samples[test.trend]))
            conditions["trend"] = numbers.rank(method="dense") if self.choices.spacing == "ranks" else numbers
        return conditions.assign(factor=as_text(samples[test.factor])) if test.factor else conditions

    @cached_property
    def logs(self) -> Logs:
        """Of the tested samples. A gene need be expressed only in as many as the smallest group has."""
        conditions = self._conditions.drop(columns="trend", errors="ignore")
        groups = conditions.groupby(list(conditions)).ngroup().to_numpy()
        return self.analysis.cohort.logs(self.rows, groups if groups.any() and np.bincount(groups).min() > 1 else None)

    @property
    def has_repeated_measures(self) -> bool:
        """Whether it matters how `GeneChoices.replicates` is chosen."""
        subjects = self._role(self.analysis.cohort.design.subject)
        if subjects is None:
            return False
        sizes, conditions = subjects.value_counts(), self._conditions.assign(subject=subjects).dropna()
        return bool(conditions.duplicated().any() or sizes.min() < sizes.max())

    def _role(self, name: str | None) -> pd.Series | None:
        return annotation(self.analysis.data, name).iloc[self.rows].rename(name) if name else None

    def _design(self, test: Hypothesis) -> GeneDesign:
        design, conditions = self.analysis.cohort.design, self._conditions
        others = {design.batch: self._role(design.batch)} if design.batch else {}
        others |= {name: self.analysis.data.samples[name].iloc[self.rows] for name in design.covariates or ()}
        if test.trend and test.classes and conditions.groupby("class")["trend"].nunique().max() > 1:
            others[design.label] = conditions["class"].astype(pd.CategoricalDtype(list(test.classes)))
        adjusted = pd.DataFrame(others).drop(columns=[test.trend, test.factor], errors="ignore")
        arguments = test, conditions, self._role(design.subject), adjusted
        found = gene_design(*arguments, self.choices.replicates)
        is_technical = self.choices.replicates == "auto" and are_technical_replicates(self.logs, found)
        return gene_design(*arguments, "technical") if is_technical else found

    # The results

    @cached(label="Testing the genes")
    def _fit(self, test: Hypothesis) -> GeneFit:
        return fit_genes(self.logs, test, self._design(test), is_trended=self._wants_limma_trend, progress=progress)

    @property
    def _wants_limma_trend(self) -> bool:
        """Filtered logs show no sign of their reads, but have Ensembl's ids where an array has probes."""
        if self.choices.variances != "auto":
            return self.choices.variances == "trend"
        has_gene_ids = self.analysis.data.genes.index.str.match(r"ENS[A-Z]*[GT]\d{11}").mean() > 0.5
        return self.logs.from_reads or (bool(has_gene_ids) and self.analysis.settings.normalise != "none")

    @cached_property
    def fit(self) -> GeneFit:
        return self._fit(self.hypothesis)

    @cached()
    def _results(self, test: Hypothesis) -> pd.DataFrame:
        data = self.analysis.data
        table = self._fit(test).table().reindex(range(len(data.genes)))
        table = table.assign(column=table.index).set_axis(data.values.columns)
        table.insert(0, "symbol", data.symbols)
        if self.are_markers:
            return table.assign(p=np.nan, fdr=np.nan).sort_values("F", ascending=False)
        return table.sort_values(["p", "F"], ascending=[True, False])

    @cached_property
    def _table(self) -> pd.DataFrame:
        return self._results(self.hypothesis)

    @property
    def results(self) -> pd.DataFrame:
        """What `differential_expression` gives, most significant first, with each gene's `column` in the data."""
        return self.results_of(self.hypothesis)

    def results_of(self, test: Hypothesis) -> pd.DataFrame:
        return self.with_change_named(self._results(test))

    def with_change_named(self, table: pd.DataFrame) -> pd.DataFrame:
        """The `change` as `log_fold_change` or, where the base of the logs is not known, as a mere `difference`."""
        named = table.rename(columns={"change": "log_fold_change"})
        return named if self.fit.base else named.assign(log_fold_change=np.nan, difference=table["change"])

    @property
    def change_name(self) -> str:
        test, name = self.hypothesis, "Log2 fold change" if self.fit.base else "Difference in value"
        step = "step" if self.choices.spacing == "ranks" else "unit"
        return name + f" per {step}" * bool(test.trend) + ", interaction" * test.is_interaction

    @property
    def are_markers(self) -> bool:
        """Whether the classes were found in these same values, so that any p-value would be too small."""
        test, design = self.hypothesis, self.analysis.cohort.design
        return bool({test.trend or design.label, test.factor} & set(self.analysis.data.found_groups))

    @property
    def has_fold_changes(self) -> bool:
        return bool(self.fit.base) and not self.hypothesis.trend

    @property
    def _least_fold(self) -> float:
        return self.choices.fold_change if self.has_fold_changes else 1

    def _passing(self, table: pd.DataFrame) -> pd.Series:
        return (table["fdr"] <= self.choices.fdr) & ~(table["change"].abs() < np.log2(self._least_fold))

    @cached_property
    def significant(self) -> pd.Series:
        """Whether each row of `results` passes the chosen false discovery rate and fold change."""
        return self._passing(self._table)

    def numbers(self) -> dict[str, str | tuple[str, str]]:
        if self.are_markers:
            return {"Genes ranked": f"{self._table['F'].count():,}"}
        return wording.headline(self._table, self.significant, self.hypothesis)

    @property
    def sentence(self) -> str:
        if self.are_markers:
            return (
                "These groups were found in the same values, so genes differ between them even in pure noise. Their "
                "markers are ranked, but get no p-values."
            )
        return wording.verdict(self._table, self.significant, self.hypothesis, self.choices.fdr, self._least_fold)

    @property
    def cautions(self) -> list[str]:
        """What undermines the result."""
        changes = self._table["change"][self._table["fdr"] <= self.choices.fdr].to_numpy()
        cautions = [
            *self.fit.design.cautions,
            *wording.few_genes_caution(self.analysis.data, "the p-values are too small"),
            one_way_warning(changes) if self.hypothesis.has_direction else "",
        ]
        try:
            self.check_choices()
        except InputError as error:
            cautions.append(f"{error} The default is shown instead.")
        return list(filter(None, cautions))

    def table(self, search: str = "") -> pd.DataFrame:
        """The results under readable headings; with `search`, of the genes whose id, symbol or title has that text."""
        table = self._table.assign(significant=self.significant, title=self.analysis.data.titles)
        if search.strip():
            named = [gene for name in search.split(",")[:50] for gene in self._named(name.strip()).ids]
            table = table[wording.matches(table, search) | table.index.isin(named)]
        table = table.drop(columns=["p", "fdr", "significant", "low", "high"] * self.are_markers, errors="ignore")
        return wording.readable_genes(table, self.change_name)

    # One gene

    @property
    @cached()
    def species(self) -> str:
        return identifiers.species_of(self.analysis.data.symbols)

    @cached()
    def _human_symbols(self) -> pd.Series:
        symbols = self._table["symbol"]
        if self.species in identifiers.MODEL_ORGANISMS:
            return identifiers.human_orthologues(symbols, self.species)
        return identifiers.current_symbols(symbols)

    def _named(self, name: str) -> Found:
        table = self._table
        exact = table.index[(table["symbol"].str.upper() == name.upper()) | (table.index.str.upper() == name.upper())]
        if len(exact) or not name:
            return Found(list(exact) if name else [])
        meant = identifiers.meant_symbols(name)
        if len(own := table["symbol"][self._human_symbols().isin(meant)]):
            return Found(list(own.index), f"{listing([name])} is shown as {listing(own.unique(), quoted=False)}.")
        has_symbols = (table["symbol"] != "").any()
        return Found([], f"{listing(meant, quoted=False)} was not measured." if meant and has_symbols else "")

    def find(self, name: str = "") -> Found:
        """Every probe of the gene with this id, symbol or earlier symbol. With no name, the most significant gene.

        Text that is no gene's name is looked for in the descriptions.
        """
        table, name = self._table, name.strip()
        ids, notice = self._named(name) if name else Found([table.index[0]])
        if len(ids) > 1:
            shown = f"the {MOST_PROBES} most significant are" if len(ids) > MOST_PROBES else "all are"
            notice = f"{notice} There are {len(ids)} probes, and {shown} shown.".strip()
        if ids:
            return Found(ids[:MOST_PROBES], notice)
        titles = self.analysis.data.titles[table.index]
        if notice or (described := titles[titles.str.contains(name, case=False, regex=False)]).empty:
            raise InputError(notice or f"No measured gene is called {listing([name])}.")
        return Found([described.index[0]], f"No gene has that symbol. This one is {listing(described[:1])}.")

    # Charts

    @cached_property
    def samples(self) -> Samples:
        classes = self._conditions["class"]
        return Samples(classes.index.to_numpy(str), classes.to_numpy(str), self.analysis.palette)

    @cached(*_THRESHOLDS)
    def _volcano(self) -> Figure:
        table = self._plotted.assign(significant=self.significant)
        if table["change"].isna().all():
            raise InputError("These classes have no fold changes to plot. Choose two classes to compare.")
        return charts.volcano(self.hypothesis, table, self.change_name, self.analysis.palette)

    @property
    def _plotted(self) -> pd.DataFrame:
        table = self._table
        return table.assign(name=table["symbol"].mask(table["symbol"] == "", table.index.to_series()))

    def volcano_chart(self, *genes: str) -> Figure:
        """With a ring round the genes of these ids. Each dot's `customdata` is its gene's column in the data."""
        return charts.with_rings(self._volcano(), self._plotted, genes)

    @property
    def can_adjust(self) -> bool:
        return self.fit.design.is_paired or bool(self.fit.design.adjusted_for)

    def values_chart(
        self, title: str, values: Array, unit: str, *, pairs: bool = False, adjusted: bool = False
    ) -> Figure:
        """A value of each tested sample, by its class or along the trend.

        Args:
            pairs: join the samples of each subject.
            adjusted: take out the fitted part of the subjects, batch and covariates.
        """
        if adjusted and self.can_adjust:
            values, unit = self.fit.design.adjusted(values[:, None])[:, 0], f"{unit}, adjusted"
        subjects = self._role(self.fit.design.subject) if pairs else None
        test, step = self.hypothesis, ", in equal steps" * (self.choices.spacing == "ranks")
        plotted = self._conditions.assign(value=values, subject=subjects)
        return charts.sample_values(title, plotted, self.samples, test, test.trend + step, unit)

    @cached()
    def gene_chart(self, gene: str, *, pairs: bool = False, adjusted: bool = False) -> Figure:
        row = self._table.loc[gene]
        name = row["symbol"] or gene
        name += f" ({gene})" * bool(name != gene and (self._table["symbol"] == name).sum() > 1)
        if np.isnan(row["F"]):
            values = self.analysis.data.values[gene].to_numpy()[self.rows]
            return self.values_chart(f"{name}: not tested", values, "Value as read", pairs=pairs)
        title = name if self.are_markers else f"{name}: FDR {row['fdr']:.2g}"
        values = self.logs.of(np.array([row["column"]]))
        return self.values_chart(title, values[:, 0], self.logs.unit, pairs=pairs, adjusted=adjusted)

    @cached(*_THRESHOLDS)
    def heatmap_chart(self, *, adjusted: bool = False) -> Figure:
        """The best of the significant genes, or of all if none is, in the samples of the compared classes."""
        found, contrast = bool(self.significant.any()), self.hypothesis.contrast
        best = self._table["column"][self.significant if found else self._table["F"].notna()]
        columns = best.to_numpy()[:HEAT_MAP_GENES]
        rows = np.isin(self.samples.labels, contrast if len(contrast) == 2 else self.samples.labels)
        logs = self.fit.design.adjusted(self.logs.of(columns)) if adjusted else self.logs.of(columns)
        names = wording.short_gene_names(self.analysis.data, columns)
        return charts.top_genes(logs[rows], self.samples.take(rows), names, significant=found or self.are_markers)

    # Several contrasts

    @cached_property
    def contrasts(self) -> list[Hypothesis]:
        """Those that are set side by side: the chosen ones, or else the default."""
        try:
            return self.hypothesis.side_by_side(self.choices.overlap)
        except InputError:
            return self.hypothesis.side_by_side(())

    def overlap(self) -> pd.DataFrame:
        """For each gene and each of `contrasts`: 1 if it is significantly higher, −1 if lower, and otherwise 0."""
        tables = {test.title: self._results(test) for test in self.contrasts}
        calls = {title: np.sign(own["change"]).fillna(1) * self._passing(own) for title, own in tables.items()}
        return pd.DataFrame(calls, self.analysis.data.values.columns).astype(int)

    @cached(*_THRESHOLDS, "genes.overlap")
    def overlap_chart(self) -> Figure:
        return charts.overlap(self.overlap() != 0)

    @cached(*_THRESHOLDS, "genes.overlap")
    def overlap_sentence(self) -> str:
        hits = (self.overlap() != 0).sum(axis=1)
        return (
            f"{counted(int((hits > 0).sum()), 'gene')} are significant in at least one of these "
            f"{counted(len(self.contrasts), 'contrast')}, and {(hits == len(self.contrasts)).sum():,} in all. A "
            "gene that passes in one and not in another need not differ between the two: test that directly."
        )

    def contrasts_table(self) -> pd.DataFrame:
        """Every gene's change and false discovery rate in each of `contrasts`, the most often significant first."""
        hits, name = (self.overlap() != 0).sum(axis=1), self.change_name.removesuffix(", interaction")
        columns = {"Symbol": self.analysis.data.symbols, "Significant in": hits}
        for test in self.contrasts:
            table = self._results(test)
            columns |= {f"{test.title}: {name.lower()}": table["change"], f"{test.title}: FDR": table["fdr"]}
        table = pd.DataFrame(columns, self._table.index).rename_axis("Gene")
        return table.sort_values("Significant in", ascending=False, kind="stable")

    # In words

    @property
    def formula(self) -> str:
        """The model, as R would write it."""
        test, design = self.hypothesis, self.fit.design
        tested = " * ".join(filter(None, (test.factor, test.trend or self.analysis.cohort.design.label)))
        return "~ " + " + ".join([*[design.subject] * design.is_paired, *design.adjusted_for, tested])

    @property
    def notes(self) -> list[str]:
        """How the values and the design were treated."""
        held_out = ["The samples of the test set are held out."] * self.analysis.cohort.design.holds_out_test_set
        lacking = len(self._usable_rows) - len(self.rows)
        left_out = [f"For lack of a value of the trend or factor, the test leaves out {counted(lacking, 'sample')}."]
        return [self.fit.preparation, *held_out, *left_out * bool(lacking), *self.fit.design.description]

    def methods_text(self) -> str:
        """A paragraph for the methods section of a paper, with the works that it cites."""
        test, fit = self.hypothesis, self.fit
        weighted = ", with precision weights from the mean-variance trend (voom; Law et al. 2014)" * bool(fit.voom)
        trended = " towards a trend with the gene's mean (limma-trend; Law et al. 2014)"
        fold = f" and a change of at least {self._least_fold:g}-fold" * (self._least_fold > 1)
        sentences = [
            *self.notes,
            f"Each of {counted(len(fit.genes), 'gene')} is fitted on {counted(len(self.rows), 'sample')} with the "
            f"linear model {self.formula}{weighted}.",
            f"The tested effect is {listing([test.title])}"
            + ", with its values as equal steps" * (bool(test.trend) and self.choices.spacing == "ranks")
            + f". Variances are moderated by empirical Bayes{trended * fit.is_trended}, for a "
            f"moderated {'t' if test.has_direction else 'F'}-test, in ArrayLab's implementation of limma's methods "
            "(Smyth 2004; Ritchie et al. 2015).",
            "The groups were found in these same values, so genes are only ranked."
            if self.are_markers
            else f"A gene is significant at a false discovery rate of {percent(self.choices.fdr)} (Benjamini and "
            f"Hochberg 1995){fold}.",
            self.pathways.methods_text(),
        ]
        text = " ".join(filter(None, sentences))
        cited = [f"{name}, {work}" for name, work in _WORKS.items() if name in text]
        return f"{text} References: {'; '.join(cited)}."

    def chapter(self) -> Blocks:
        yield Headline(self.numbers())
        yield self.sentence
        yield from map(warning, self.cautions)
        if self._table["change"].notna().any():
            best = self.find().ids[0]
            volcano = self.volcano_chart(best)  # a report is also opened and printed where there is no WebGL
            volcano = volcano | {"data": [trace | {"type": "scatter"} for trace in volcano["data"]]}
            yield Charts([volcano, self.gene_chart(best, pairs=True)])
        table = self.table()
        table = table.loc[:, (table.notna() & (table != "")).any()]
        yield Table("genes", table, most_rows=_REPORT_ROWS, shown=table.drop(columns=_MINOR_COLUMNS, errors="ignore"))
        if len(self.contrasts) > 1 and not self.are_markers:
            yield Heading("Several contrasts")
            try:
                yield from (self.overlap_sentence(), Charts([self.overlap_chart()]))
                yield Table("contrasts", self.contrasts_table(), most_rows=10)
            except InputError as error:
                yield str(error)
