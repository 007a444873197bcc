"""A small panel of genes, its rule, and the accuracy to expect from it."""

from typing import Any

import numpy as np
import pandas as pd

from ..cache import cached_property
from ..estimator import class_means
from ..evaluation.evaluate import Evaluation, Fitted, fit_fold
from ..evaluation.significance import interval
from ..figures import prediction, results, samples
from ..figures.base import Figure
from ..genes.wording import few_genes_caution, short_gene_names
from ..methods.model import Model
from ..methods.table import GENES, SIGNATURE, SIZES
from ..prediction.formula import Rule, make_rule
from ..types import Array, Progress
from .section import Section


class SignatureSection(Section):
    """The accuracy is that of signatures chosen afresh in each fold. The genes shown come from all training samples."""

    @cached_property
    def model(self) -> Model:
        return self.analysis.model(SIGNATURE.name)

    @property
    def evaluation(self) -> Evaluation:
        return self.analysis.evaluate(self.model)

    @property
    def cautions(self) -> list[str]:
        cautions = few_genes_caution(self.analysis.data, "this accuracy is too high")
        if len(self.rule.genes) < self.model.settings["genes"]:
            cautions.append(f"Only {len(self.rule.genes)} genes are measured well enough to be in a signature.")
        if interval(self.evaluation)[0] <= self.evaluation.chance:
            cautions.append("The interval reaches down to chance, so these genes may have been chosen by luck.")
        return cautions

    @property
    def curve(self) -> pd.DataFrame:
        """The balanced accuracy and its 95% interval, by number of genes."""
        settings = self.model.settings
        sizes = sorted({*map(int, GENES.offered(settings, self.analysis.study.shape)), settings["genes"]})

        def work(_: Progress) -> pd.DataFrame:
            done = self.analysis.evaluate_all({str(size): self.model.with_settings(genes=size) for size in sizes})
            rows = [(result.balanced_accuracy, *interval(result)) for result in done.values()]
            return pd.DataFrame(rows, pd.Index(sizes, name="Genes"), ["Balanced accuracy", "95% low", "95% high"])

        return self.analysis.remember(("signature curve", self._longest, *sizes), work)

    @cached_property
    def rule(self) -> Rule:
        def work(_: Progress) -> Rule:
            panel = self._ranked.train[:, : self.model.settings["genes"]]
            classifier: Any = self.model.steps()["classifier"]
            return make_rule(self._ranked.steps["ranking"], classifier.fit(panel, self._labels))

        return self.analysis.remember(("signature rule", self.model), work, folds=False)

    @property
    def _names(self) -> list[str]:
        return short_gene_names(self.analysis.data, self.rule.genes)

    @property
    def formula(self) -> str:
        """The rule in writing."""
        return self.rule.formula(self.analysis.data.symbols.iloc[self.rule.genes])

    @property
    def instructions(self) -> str:
        """How to use the formula."""
        batches = " It is for new samples, so it leaves out the correction that the study's own batches get."
        return f"{self.rule.instructions}{batches * self.model.settings['correct_batches']}"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each gene, in order of choice. The weights are those of the formula."""
        return self.analysis.remember(("signature table", self.model), lambda _: self._table())

    def curve_chart(self) -> Figure:
        return self.analysis.remember(
            ("signature curve chart", self.model),
            lambda _: prediction.accuracy_by_size(self.curve, self.model.settings["genes"], self.evaluation.chance),
        )

    def weights_chart(self) -> Figure:
        return self.analysis.remember(
            ("signature weights", self.model),
            lambda _: prediction.gene_weights(self.rule, self._names, self.analysis.palette),
            folds=False,
        )

    def confusion_chart(self) -> Figure:
        return self.analysis.remember(("signature calls", self.model), lambda _: results.confusion(self.evaluation))

    def heatmap_chart(self) -> Figure:
        def work(_: Progress) -> Figure:
            shown = slice(self.rule.has_reference, len(self.rule.genes))
            trained = self.analysis.samples().take(self.analysis.cohort.training_rows)
            title, values = "The signature in the training samples", self._ranked.train[:, shown]
            return samples.expression_heatmap(title, values, trained, self._names[shown], cluster=False)

        return self.analysis.remember(("signature heat map", self.model), work, folds=False)

    @cached_property
    def _longest(self) -> Model:
        """The model whose order of genes this one's is the start of."""
        return self.model.with_settings(genes=max(self.model.settings["genes"], SIZES[-1]))

    @property
    def _labels(self) -> Array:
        return self.analysis.study.y[self.analysis.cohort.training_rows]

    @cached_property
    def _ranked(self) -> Fitted:
        """The order of genes, learned from all the training samples."""
        analysis, rows = self.analysis, self.analysis.cohort.training_rows

        def work(_: Progress) -> Fitted:
            study = analysis.study.with_folds([(rows, rows[:1])])
            return fit_fold(self._longest, study, before="panel", cache=analysis.cache)

        return analysis.remember(("signature order", self._longest), work, folds=False)

    def _fold_orders(self) -> list[Array]:
        """The order of genes in each fold. A single split has one, so its training samples are split again."""
        analysis = self.analysis

        def work(progress: Progress) -> list[Array]:
            study, orders = analysis.study, []
            if len(study.folds) == 1:
                rows = study.folds[0][0]
                folds = [(np.intersect1d(train, rows), test) for train, test in analysis.cohort.kfold_study.folds]
                study = study.with_folds([fold for fold in folds if fold[0].size])
            for fold, (train, _) in enumerate(study.folds):
                progress(fold / len(study.folds))
                if np.ptp(study.codes[train]):
                    orders.append(fit_fold(self._longest, study, fold, before="panel", cache=analysis.cache).genes_used)
            return orders

        return analysis.remember(("signature orders", self._longest), work)

    def _table(self) -> pd.DataFrame:
        data, rule, size = self.analysis.data, self.rule, len(self.rule.genes)
        chosen = [np.isin(rule.genes, order[:size]) for order in self._fold_orders()]
        headings = ["Weight"] if len(rule.classes) == 2 else [f"Weight for {name}" for name in rule.classes]
        columns = {
            "Gene": data.values.columns[rule.genes],
            "Symbol": data.symbols.iloc[rule.genes].to_numpy(),
            "Direction": self._directions(),
            "Folds that chose it": np.mean(chosen, axis=0) if chosen else np.nan,
            **dict(zip(headings, rule.weights, strict=True)),
            "Description": data.titles.iloc[rule.genes].to_numpy(),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, size + 1, name="Order"))

    def _directions(self) -> list[str]:
        """How each gene differs in the class that stands out or, of two, in the one that the score is for."""
        classes, codes = np.unique(self._labels, return_inverse=True)
        means = class_means(self._ranked.train[:, : len(self.rule.genes)], codes)
        means -= means.mean(axis=0)
        marked = np.abs(means).argmax(axis=0)
        if len(classes) == 2:
            marked[:] = classes.searchsorted(self.rule.classes[0])
        words = [f"{'Higher' if means[c, gene] > 0 else 'Lower'} in {classes[c]}" for gene, c in enumerate(marked)]
        return ["Reference gene"] * self.rule.has_reference + words[self.rule.has_reference :]
