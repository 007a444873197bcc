"""A small panel of genes, its formula, and the accuracy to expect from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from ..cache import cached_property
from ..estimator import class_means
from ..evaluation.evaluate import Evaluation, fit_fold
from ..evaluation.significance import interval
from ..figures import results, samples
from ..figures.base import Figure
from ..figures.prediction import accuracy_by_size, gene_weights
from ..genes.wording import few_genes_caution, short_gene_names
from ..methods.model import Model
from ..methods.table import GENES, SIGNATURE, SIZES
from ..prediction.calling import Predictor
from ..report.document import Blocks, Charts, Formula, Table, warning
from ..types import Array
from ..wording import counted
from .headline import Numbers
from .performance import PerformanceSection
from .prediction import FINAL_MODEL, describe
from .section import Section, cached, progress

_DIGITS, _ON_A_LINE = 4, 5
_MODEL = SIGNATURE.name, "prediction.threshold", "prediction.positive"


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Scores that are linear in the genes' logs. Two classes share one score, which is high for the first of them.

    Attributes:
        symbols: those of the genes by id, in order of choice. Any reference gene comes first, and has no weight.
        weights, intercepts: (scores, genes) and (scores,), rounded as they are printed.
        centres, spreads: of each gene's log.
        offset: what is added before the log, or None where no log is taken.
        cut: for two classes, the score from which the first is called.
    """

    classes: tuple[str, ...]
    symbols: pd.Series
    weights: Array
    intercepts: Array
    centres: Array
    spreads: Array
    offset: float | None
    has_reference: bool
    are_counts: bool
    cut: float

    @property
    def formula(self) -> str:
        """An id stands in square brackets, and remarks follow a #."""
        terms, lines = range(self.has_reference, len(self.symbols)), []
        for place, (gene, symbol) in enumerate(self.symbols.items()):
            reference = f"max([{gene}], 1)" if self.are_counts else self._log(f"[{gene}]")
            line = f"x{place + 1} = {self._term(f'[{gene}]')}" if place in terms else f"reference = {reference}"
            remarks = [symbol] * (symbol not in ("", gene))
            remarks += [f"if missing, x{place + 1} is {_number(self.centres[place])}"] * (place in terms)
            lines.append(f"{line}  # {'; '.join(remarks)}" if remarks else line)
        for title, intercept, weights in zip(self.score_names, self.intercepts, self.weights, strict=True):
            products = [f"{'-' if weights[g] < 0 else '+'} {_number(abs(weights[g]))}*x{g + 1}" for g in terms]
            lines += ["", f"{title} = {intercept:.{_DIGITS}f}"]
            lines += ["    " + " ".join(products[at : at + _ON_A_LINE]) for at in range(0, len(products), _ON_A_LINE)]
        return "\n".join(lines)

    @property
    def score_names(self) -> list[str]:
        return ["score"] if len(self.classes) == 2 else [f"score of {name}" for name in self.classes]

    @property
    def instructions(self) -> str:
        read = "read count" if self.are_counts else "value, on the scale of the training data"
        call = "Call the class with the highest score."
        if np.isinf(self.cut):
            call = f"The model is never sure enough to cross its threshold, so call {self.classes[self.cut > 0]}."
        elif len(self.classes) == 2:
            cut = _number(self.cut, 5) if self.cut else "zero"
            call = f"Call {self.classes[0]} if the score is above {cut}, and otherwise {self.classes[1]}."
        return f"An id in square brackets stands for that gene's {read}. {call}"

    def _term(self, gene: str) -> str:
        if self.are_counts:
            return f"log2({gene} / reference + {_number(self.offset or 0, 6)})"
        return self._log(gene) + " - reference" * self.has_reference

    def _log(self, gene: str) -> str:
        return gene if self.offset is None else f"log2(max({gene}, 0) + {_number(self.offset, 6)})"


def _number(value: float, digits: int = _DIGITS) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def linear_rule(predictor: Predictor) -> LinearRule:
    """The rule of a signature, with its threshold."""
    ranking, classifier = predictor.steps[0], predictor.steps[-1]
    count, classes, cut = len(predictor.genes), tuple(map(str, predictor.classes)), 0.0
    centres, spreads = ranking.centres_[:count].astype(float), ranking.spreads_[:count].astype(float)
    weights, intercepts = classifier.coef_ / spreads, classifier.intercept_
    if len(classes) == 2:
        calibration, threshold, sign = predictor.calibration, predictor.threshold, 1 if predictor.positive else -1
        classes = classes[::-sign]
        weights, intercepts = sign * np.diff(weights, axis=0), sign * np.diff(intercepts)
        can_cross = 1 - calibration.ceiling < threshold <= calibration.ceiling
        cut = float(logit(threshold) * (1 / calibration.sharpness if can_cross else np.inf))
    weights = np.array([[float(_number(weight)) for weight in row] for row in weights])
    intercepts = (intercepts - weights @ centres).round(_DIGITS)  # after rounding, so that its errors cancel
    symbols = pd.Series(predictor.symbols or "", predictor.genes, "str")
    fitted = ranking.offset_, ranking.has_reference_, ranking.are_counts_
    return LinearRule(classes, symbols, weights, intercepts, centres, spreads, *fitted, cut)


class SignatureSection(Section):
    """The accuracy is that of signatures chosen afresh in each fold. The genes shown come from all training samples."""

    @cached_property
    def _performance(self) -> PerformanceSection:
        return PerformanceSection(self.analysis, SIGNATURE.name)

    @property
    def model(self) -> Model:
        return self._performance.model

    @property
    def evaluation(self) -> Evaluation:
        return self._performance.evaluation

    @cached_property
    def predictor(self) -> Predictor:
        """The very model that Predict and Other studies use, once the signature `is_final`."""
        return self.analysis.prediction.predictor(SIGNATURE.name)

    @cached_property
    def rule(self) -> LinearRule:
        return linear_rule(self.predictor)

    @property
    def is_final(self) -> bool:
        return self.analysis.prediction.method == SIGNATURE.name

    def headline(self) -> tuple[Numbers, str]:
        return self._performance.headline(f"A signature of {counted(len(self.predictor.genes), 'gene')}")

    def description(self) -> str:
        if self.is_final:
            return describe(self.predictor, FINAL_MODEL)
        final = self.analysis.performance.model.declaration.title
        return f"{describe(self.predictor, 'This model')} It is not the final model, which is {final}."

    @property
    def cautions(self) -> list[str]:
        cautions, result = few_genes_caution(self.analysis.data, "this accuracy is too high"), self.evaluation
        if (size := len(self.predictor.genes)) < self.model.settings["genes"]:
            cautions.append(f"Only {size} genes are measured well enough to be in a signature.")
        if not result.is_confounded and interval(result)[0] <= result.chance:
            cautions.append("The interval reaches down to chance, so these genes may have been chosen by luck.")
        return cautions

    @property
    def formula(self) -> str:
        """The rule in writing."""
        return self.rule.formula

    @property
    def instructions(self) -> str:
        """How to use the formula."""
        ids = self.analysis.data.values.columns
        repeats = " Where your file repeats an id, take its brightest row." * bool(
            ids.isin(self.predictor.genes + " (2)").any()
        )
        batches = " It is for new samples, so it leaves out the correction that the study's own batches get."
        return f"{self.rule.instructions}{repeats}{batches * self.model.settings['correct_batches']}"

    @property
    def curve(self) -> pd.DataFrame:
        """The balanced accuracy of calling the likeliest class, and its 95% interval, by number of genes."""
        settings = self.model.settings
        return self._curve(
            self._longest, sorted({*map(int, GENES.offered(settings, self.analysis.study.shape)), settings["genes"]})
        )

    @property
    @cached("folds", *_MODEL)
    def table(self) -> pd.DataFrame:
        """A row for each gene, in order of choice. The weights are those of the formula."""
        rule, columns = self.rule, self.predictor.places
        chosen = [np.isin(columns, order[: len(columns)]) for order in self._fold_orders(self._longest)]
        headings = ["Weight"] if len(rule.classes) == 2 else [f"Weight for {name}" for name in rule.classes]
        table = {
            "Gene": rule.symbols.index,
            "Symbol": rule.symbols.to_numpy(),
            "Direction": self._directions(),
            "Folds that chose it": np.mean(chosen, axis=0) if chosen else np.nan,
            **dict(zip(headings, rule.weights, strict=True)),
            "Description": self.analysis.data.titles.iloc[columns].to_numpy(),
        }
        return pd.DataFrame(table, pd.RangeIndex(1, len(columns) + 1, name="Order"))

    @cached(*_MODEL)
    def sample_table(self) -> pd.DataFrame:
        """Every sample of the data, with the score and the call that the formula gives it."""
        data, cohort, rule = self.analysis.data, self.analysis.cohort, self.rule
        logs = self._scaled(np.arange(len(data.samples))) * rule.spreads + rule.centres
        scores = logs @ rule.weights.T + rule.intercepts
        calls = (scores[:, 0] <= rule.cut).astype(int) if len(rule.classes) == 2 else scores.argmax(axis=1)
        table = {
            "Class": data.samples[cohort.design.label],
            "Call": np.array(rule.classes)[calls],
            **{name[0].upper() + name[1:]: own for name, own in zip(rule.score_names, scores.T, strict=True)},
            "Trained on": np.isin(np.arange(len(calls)), self._training_rows),
        }
        return pd.DataFrame(table).rename_axis("Sample")

    def accuracy_charts(self, chart: Callable[[], Figure]) -> list[Figure]:
        """That chart, unless class and batch coincide and so there is no accuracy to draw."""
        return [] if self.evaluation.is_confounded else [chart()]

    def curve_chart(self) -> Figure:
        return accuracy_by_size(self.curve, self.model.settings["genes"], self.evaluation.chance)

    def weights_chart(self) -> Figure:
        rule, shown = self.rule, slice(self.rule.has_reference, None)
        return gene_weights(
            (rule.weights * rule.spreads)[:, shown], rule.classes, self._names[shown], self.analysis.palette
        )

    def confusion_chart(self) -> Figure:
        return results.confusion(self.evaluation)

    @cached(SIGNATURE.name)
    def heatmap_chart(self) -> Figure:
        shown, title = slice(self.rule.has_reference, None), "The signature in the training samples"
        trained = self.analysis.samples().take(self.analysis.cohort.training_rows)
        values = self._scaled(self._training_rows)[:, shown]
        return samples.expression_heatmap(title, values, trained, self._names[shown], cluster=False)

    def chapter(self) -> Blocks:
        yield from (self.description(), self.headline()[1])
        yield from map(warning, self.cautions)
        yield Charts([*self.accuracy_charts(self.curve_chart), self.weights_chart()])
        table = self.table.loc[:, (self.table.notna() & (self.table != "")).any()]
        shown = table.drop(columns=[name for name in table if name.startswith("Weight for ")])
        yield from (Table("signature", table, ["Folds that chose it"], shown=shown), Formula(self.formula))
        yield from (self.instructions, Table("signature-scores", self.sample_table(), most_rows=10))

    def methods_text(self) -> str:
        return (
            "The signature's genes were chosen from the best markers one at a time, each the one that most lowered "
            "the overlap of the classes, and were combined by linear discriminant analysis with a shrunken covariance."
        )

    @property
    def _names(self) -> list[str]:
        return short_gene_names(self.analysis.data, self.predictor.places)

    @property
    def _training_rows(self) -> Array:
        return self.analysis.cohort.rows[self.analysis.cohort.training_rows]

    @property
    def _longest(self) -> Model:
        """The model whose order of genes this one's is the start of."""
        return self.model.with_settings(genes=max(self.model.settings["genes"], SIZES[-1]))

    def _scaled(self, rows: Array) -> Array:
        """Some rows of the data, as the signature's classifier sees them."""
        predictor = self.predictor
        return predictor.features(self.analysis.data.values.iloc[rows, predictor.places].to_numpy(np.float32))

    @cached("folds")
    def _curve(self, longest: Model, sizes: list[int]) -> pd.DataFrame:
        done = self.analysis.evaluate_all({str(size): longest.with_settings(genes=size) for size in sizes})
        rows = [(result.balanced_accuracy, *interval(result)) for result in done.values()]
        return pd.DataFrame(rows, pd.Index(sizes, name="Genes"), ["Balanced accuracy", "95% low", "95% high"])

    @cached("folds")
    def _fold_orders(self, longest: Model) -> list[Array]:
        """The order of genes in each fold. A single split has one, so its training samples are split again."""
        study, orders = self.analysis.study, []
        if len(study.folds) == 1:
            rows = study.folds[0][0]
            folds = [(np.intersect1d(train, rows), test) for train, test in self.analysis.cohort.kfold_study.folds]
            study = study.with_folds([fold for fold in folds if fold[0].size])
        for fold, (train, _) in enumerate(study.folds):
            progress(fold / len(study.folds))
            if np.ptp(study.codes[train]):
                orders.append(fit_fold(longest, study, fold, before="panel", cache=self.cache).genes_used)
        return orders

    def _directions(self) -> list[str]:
        """How each gene differs in the class that stands out or, of two, in the one that the score is for."""
        cohort, rule = self.analysis.cohort, self.rule
        classes, codes = np.unique(cohort.labels.to_numpy(str)[cohort.training_rows], return_inverse=True)
        means = class_means(self._scaled(self._training_rows), codes)
        means -= means.mean(axis=0)
        marked = np.abs(means).argmax(axis=0)
        if len(classes) == 2:
            marked[:] = classes.searchsorted(rule.classes[0])
        words = [f"{'Higher' if means[c, gene] > 0 else 'Lower'} in {classes[c]}" for gene, c in enumerate(marked)]
        return ["Reference gene"] * rule.has_reference + words[rule.has_reference :]
