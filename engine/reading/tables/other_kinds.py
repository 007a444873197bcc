"""Tables that are not expression matrices, though they hold numbers."""

import re
from itertools import combinations

from ...data import names
from ...errors import InputError
from ...wording import listing
from ..limits import MAX_SAMPLES
from ..options import NotAMatrixError
from .dialect import is_integer
from .orientation import are_human_genes
from .parse import Block
from .table import Table


def no_values_error(table: Table) -> InputError:
    """A table with no expression values is a sample sheet, unless it is about genes or is no table at all."""
    if (
        any(map(names.is_gene_id, table.header[:50]))
        or not 1 < len(table.header) < 2000
        or len(table.rows) > MAX_SAMPLES
    ):
        return InputError(f"{table.name} has no column of numbers that could be expression values.")
    return NotAMatrixError(
        f"{table.name} is a sample sheet: it describes samples but has no expression values. Give it with its matrix."
    )


def refuse_results(table: Table, values: list[int]) -> None:
    """Fold changes and p-values beside no more than the means of two groups."""
    statistics = [heading for heading in table.header[:200] if names.is_statistic(heading)]
    rest = [place for place in values if table.header[place] not in ("t", "B", "F", "LR", "z", "score")]
    if len(statistics) > 1 and len(rest) <= 2:
        raise NotAMatrixError(
            f"{table.name} is a table of results, with {listing(statistics, 3)} for each gene. "
            "Give the expression matrix that it was worked out from, which has a column for each sample.",
            "results table",
        )


def refuse_sample_sheet(table: Table, values: list[int]) -> None:
    """Its numbers are headed by words, and are few beside its other columns or a mix of counts and measurements."""
    facts = [heading for place, heading in enumerate(table.header[:200]) if heading and place not in values[:200]]
    is_about_samples = any(names.is_class(fact) or names.is_covariate(fact) for fact in facts)
    if (
        not is_about_samples
        or any(map(names.is_gene_id, facts))
        or len(values) > 100
        or are_human_genes([table.header[place] for place in values])
    ):
        return
    words = sum(
        names.is_word(table.header[i]) or bool(re.search(r"[a-z]{2}[_ .][a-z]{2}", table.header[i], re.I))
        for i in values
    )
    is_mixed = len({all(map(is_integer, table.column(place))) for place in values}) > 1
    is_few = len(values) <= len(facts)
    if (2 * words > len(values) and (is_few or is_mixed)) or (is_few and 3 * len(values) <= len(facts) + 1):
        raise no_values_error(table)


def refuse_long_form(table: Table, block: Block) -> None:
    """One column of values beside two of names that cross would otherwise pass for a single sample."""
    for (left, one), (right, other) in combinations(list(block.text.items())[:6] * (len(block.columns) == 1), 2):
        counts = len(set(one)), len(set(other))
        if min(counts) > 1 and len(set(zip(one, other, strict=True))) == len(one) >= 0.8 * counts[0] * counts[1]:
            raise InputError(
                f"{table.name} has a row for each pair of “{table.header[left]}” and “{table.header[right]}”. "
                "Pivot it, to a row for each gene and a column for each sample."
            )
