"""Tables that are not expression matrices, though they hold numbers."""

import re
from itertools import combinations

from ...data import names
from ...data.human import symbol_by
from ...errors import InputError
from ...wording import listing
from ..limits import MAX_SAMPLES
from ..options import NotAMatrixError
from .dialect import is_integer
from .parse import Block
from .table import Table


def are_human_genes(cells: list[str]) -> bool:
    symbols = {cell.upper() for cell in cells if cell[:1].isalpha() and len(cell) > 2}
    return len(symbols) > 2 and 2 * sum(symbol in symbol_by("symbol") for symbol in symbols) > len(cells)


def no_values_error(table: Table) -> InputError:
    """A table with no expression values is a sample sheet, unless it is about genes or is no table at all."""
    could_be_sheet = 1 < len(table.header) < 2000 and len(table.rows) <= MAX_SAMPLES
    if not could_be_sheet or any(map(names.is_gene_id, table.header[:50])):
        return InputError(f"{table.name} has no column of numbers that could be expression values.")
    return NotAMatrixError(
        f"{table.name} is a sample sheet: it describes samples but has no expression values. Give it with its matrix."
    )


def refuse_results(table: Table, values: list[int]) -> None:
    """Fold changes and p-values beside no more than the means of two groups."""
    statistics = [heading for heading in table.header[:200] if names.is_statistic(heading)]
    if len(statistics) > 1 and len(values) <= 2:
        raise NotAMatrixError(
            f"{table.name} is a table of results, with {listing(statistics, 3)} for each gene. "
            "Give the expression matrix that it was worked out from, which has a column for each sample.",
            "results table",
        )


def refuse_sample_sheet(table: Table, values: list[int]) -> None:
    """Its numbers are headed by words, and are few beside its other columns or a mix of counts and measurements."""
    facts = [heading for place, heading in enumerate(table.header[:200]) if heading and place not in values[:200]]
    if len(values) > 100 or not any(map(names.is_sample_fact, facts)) or any(map(names.is_gene_id, facts)):
        return
    headings = [table.header[place] for place in values]
    words = [title for title in headings if names.is_word(title) or re.search(r"(?i)[a-z]{2}[_ .][a-z]{2}", title)]
    is_mixed = len({all(map(is_integer, table.column(place))) for place in values}) > 1
    is_few = len(values) <= len(facts)
    is_sheet = (2 * len(words) > len(values) and (is_few or is_mixed)) or 3 * len(values) <= len(facts) + 1
    if is_sheet and not are_human_genes(headings):
        raise no_values_error(table)


def refuse_other_shapes(table: Table, block: Block) -> None:
    """A long table would pass for a single sample, and tables pasted side by side would mix up their genes."""
    for (left, one), (right, other) in combinations(list(block.text.items())[:8], 2):
        title = table.header[left]
        is_amid_values = left < block.columns[0] < right < block.columns[-1]
        if is_amid_values and title == table.header[right] and names.is_id(title) and one != other:
            raise InputError(f"{table.name} has two columns “{title}” that differ. Merge its tables by that id first.")
        counts = (len(set(one)), len(set(other))) if len(block.columns) == 1 else (0, 0)
        if min(counts) > 1 and len(set(zip(one, other, strict=True))) == len(one) >= 0.8 * counts[0] * counts[1]:
            raise InputError(
                f"{table.name} has a row for each pair of “{title}” and “{table.header[right]}”. "
                "Pivot it, to a row for each gene and a column for each sample."
            )
