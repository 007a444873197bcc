"""A fitted signature, or fitted gene pairs, as rules that can be applied by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from ..types import Array
from .calling import Predictor

_DIGITS, _ON_A_LINE = 4, 5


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


def pair_rules(predictor: Predictor) -> pd.DataFrame:
    """The rules of gene pairs, each class's weightiest first."""
    step = predictor.steps[-1]
    symbols = pd.Series(predictor.symbols or "", predictor.genes, "str").iloc[np.r_[step.higher_, step.lower_]]
    names = [gene if symbol in ("", gene) else f"{symbol} ({gene})" for gene, symbol in symbols.items()]
    voted = predictor.classes[step.weights_.argmax(axis=0)]
    rules = [f"{higher} is above {lower}" for higher, lower in zip(names, names[len(voted) :], strict=False)]
    columns = {"Rule": rules, "Votes for": voted, "Share of the vote": step.weights_.max(axis=0)}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(rules) + 1))
