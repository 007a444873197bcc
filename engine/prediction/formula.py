"""A fitted signature as a rule that can be applied by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..genes.contrasts import default_contrast
from ..steps.panels import ForwardSelection, ShrunkenDiscriminant
from ..types import Array

_DIGITS, _ON_A_LINE = 4, 5


@dataclass(frozen=True, eq=False)
class Rule:
    """Scores that are linear in the genes' logs. Two classes share one score, which is above zero for the first.

    Attributes:
        genes: the data's columns, in order of choice. For read counts, the first is the reference, and has no weight.
        weights, intercepts: (scores, genes) and (scores,), rounded as they are printed.
        centres, spreads: of each gene's log.
        offset: what is added before the log, or None where no log is taken.
    """

    classes: tuple[str, ...]
    genes: Array
    weights: Array
    intercepts: Array
    centres: Array
    spreads: Array
    offset: float | None
    has_reference: bool

    def formula(self, symbols: pd.Series) -> str:
        """Given the symbols of `genes` by id. An id stands in square brackets, and remarks follow a #."""
        terms, lines = range(self.has_reference, len(symbols)), []
        for place, (gene, symbol) in enumerate(symbols.items()):
            line = f"x{place + 1} = {self._log(f'[{gene}]')}" if place in terms else f"reference = max([{gene}], 1)"
            remarks = [symbol] * (symbol not in ("", gene))
            remarks += [f"if missing, x{place + 1} is {_number(self.centres[place])}"] * (place in terms)
            lines.append(f"{line}  # {'; '.join(remarks)}" if remarks else line)
        titles = ["score"] if len(self.classes) == 2 else [f"score of {name}" for name in self.classes]
        for title, intercept, weights in zip(titles, self.intercepts, self.weights, strict=True):
            products = [f"{'-' if weights[g] < 0 else '+'} {_number(abs(weights[g]))}*x{g + 1}" for g in terms]
            lines += ["", f"{title} = {intercept:.{_DIGITS}f}"]
            lines += ["    " + " ".join(products[at : at + _ON_A_LINE]) for at in range(0, len(products), _ON_A_LINE)]
        return "\n".join(lines)

    @property
    def instructions(self) -> str:
        read = "read count" if self.has_reference else "value, on the scale of the training data"
        call = "Call the class with the highest score."
        if len(self.classes) == 2:
            call = f"Call {self.classes[0]} if the score is above zero, and otherwise {self.classes[1]}."
        return f"An id in square brackets stands for that gene's {read}. {call}"

    def _log(self, gene: str) -> str:
        if self.offset is None:
            return gene
        value = f"{gene} / reference" if self.has_reference else f"max({gene}, 0)"
        return f"log2({value} + {_number(self.offset, 6)})"


def _number(value: float, digits: int = _DIGITS) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def make_rule(ranking: ForwardSelection, classifier: ShrunkenDiscriminant) -> Rule:
    count, classes = classifier.n_features_in_, tuple(map(str, classifier.classes_))
    centres, spreads = ranking.centres_[:count].astype(float), ranking.spreads_[:count].astype(float)
    weights, intercepts = classifier.coef_ / spreads, classifier.intercept_
    if len(classes) == 2:
        signs = np.array([[1, -1]]) * (1 if default_contrast(classes)[0] == classes[0] else -1)
        classes, weights, intercepts = default_contrast(classes), signs @ weights, signs @ intercepts
    weights = np.array([[float(_number(weight)) for weight in row] for row in weights])
    intercepts = (intercepts - weights @ centres).round(_DIGITS)  # after rounding, so that its errors cancel
    return Rule(
        classes, ranking.genes_[:count], weights, intercepts, centres, spreads, ranking.offset_, ranking.has_reference_
    )
