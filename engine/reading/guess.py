"""What a plain table's numbers mean: which of them are not values, and which way the table lies."""

import math
from collections import Counter

import numpy as np
from scipy.stats import rankdata

from ..data import names
from ..types import Array
from .assemble import whole
from .block import Block
from .layout import Cells, Layout, ascends, evenly_spaced, has_fractions, is_integer, stem
from .source import MISSING


def is_coded(cells: Cells) -> bool:
    """Whether cells are a few small whole numbers that repeat, as numeric classes are."""
    codes = {whole(cell) for cell in cells if cell not in MISSING}
    is_count = codes <= {str(code) for code in range(len(codes) + 1)}
    return 2 <= len(codes) <= len(cells) / 2 and (is_count or all(map(_is_digit, codes)))


def _is_digit(cell: str) -> bool:
    return len(whole(cell).lstrip("+-")) == 1


def quality_columns(layout: Layout) -> set[int]:
    """The calls, detection p-values, standard errors and flags that stand beside each sample's values."""
    calls = {
        column
        for column, cell in enumerate(layout.body[0])
        if cell in ("A", "M", "P") and all(cells[column] in ("A", "M", "P", "NC", "") for cells in layout.body)
    }
    found = calls | {column for column, title in enumerate(layout.header) if names.QUALITY.search(title)}
    errors = {f"{title} SE" for title in layout.header}
    found |= {column for column, title in enumerate(layout.header) if title in errors}
    return found if len(found) >= max(2, len(layout.header) // 5) else set()


def numeric_annotations(layout: Layout) -> list[int]:
    """The numeric columns that are ids, classes or other facts, known by their names or by standing out at an edge."""
    header, body = layout.header, layout.body
    found = [
        column for column in evenly_spaced(layout.numeric) if _is_named_fact(header[column], _cells(layout, column))
    ]
    rest = [column for column in evenly_spaced(layout.numeric) if column not in found]
    if len(rest) < 2:
        return found
    stems = Counter(stem(header[column]) for column in rest)
    for column in dict.fromkeys((*rest[:2], rest[-1])):
        cells, others = _cells(layout, column), [other for other in rest if other != column]
        if not all(map(is_integer, cells)) or len(set(cells)) < 2:
            is_fact = column == 0 and layout.header_row is not None and not header[0]
        elif is_coded(cells) and column in (rest[0], rest[-1]):
            digits = [_is_digit(row[other]) for row in body[:20] for other in others]
            is_fact = 10 * sum(digits) < len(digits) or (not header[column] and len(others) > 50 and not all(digits))
        else:
            is_odd = not header[column] or stems[stem(header[column])] == 1
            breaks_series = is_odd and len(stems) == 2
            stands_out = is_odd and has_fractions(body, others)
            if column == 0 and not found:
                is_key = is_odd and len(set(cells)) == len(cells) > 4 and (breaks_series or ascends(cells))
                is_fact = stands_out or is_key or (layout.header_row is not None and not header[0])
            else:
                is_leading = all(other in found for other in rest if other < column)
                is_fact = is_leading and stands_out and breaks_series and len(cells) >= 8
        if is_fact:
            found.append(column)
    return sorted(found)


def _cells(layout: Layout, column: int) -> list[str]:
    return [row[column] for row in layout.body if row[column] not in MISSING]


def _is_named_fact(title: str, cells: Cells) -> bool:
    """A name is not enough: "Cancer" over intensities is a sample, and "IDS" over them is a gene."""
    if names.can_name_a_sample(title):
        return all(is_integer(cell) and len(whole(cell)) <= 2 for cell in cells)
    if names.is_id(title):
        return 2 * sum(map(is_integer, cells)) >= len(cells)
    return names.is_annotation(title)


def samples_in_rows(layout: Layout, block: Block) -> float:
    """The weight of evidence, from the shape, the values, the names and any class column."""
    score = _shape_evidence(*block.values.shape) + 8 * _level_evidence(block.values)
    titles = [layout.header[column] for column in block.text]
    columns = [_cells(layout, column) for column in block.text]
    score -= 4 * _sample_likeness([layout.header[column] for column in evenly_spaced(block.columns)])
    score += 4 * max(map(_sample_likeness, columns), key=abs, default=0)
    score += 2 * any(map(names.is_sample_id, titles)) - 2 * any(map(names.is_gene_id, titles))
    has_groups = any(
        2 <= len(set(cells)) <= len(cells) / 2 and not names.is_annotation(title)
        for title, cells in zip(titles, columns, strict=True)
    )
    score += 4 if any(map(names.is_class, titles)) else 2.5 * has_groups
    only_groups = any(columns) and all(2 * len(set(cells)) <= len(cells) for cells in columns if cells)
    return score + 3 * (only_groups and not any(map(names.is_id, titles)))


def _shape_evidence(rows: int, columns: int) -> float:
    """Genes tend to outnumber samples, but a panel of 50 genes may have been run on 1,000."""
    ratio = math.log2(columns / rows)
    if max(rows, columns) <= 100:
        return min(ratio, 0) / 2 - 0.5
    return ratio if max(rows, columns) > 1000 else max(-2, min(ratio, 2))


def _level_evidence(values: Array) -> float:
    """From −1, if the rows each keep to a level of their own, as genes do, to 1, if the columns do."""
    part = values[:: len(values) // 200 + 1, :: values.shape[1] // 200 + 1]
    if min(part.shape) < 4 or max(part.shape) < 20:
        return 0
    ranks = rankdata(part, nan_policy="omit").reshape(part.shape)
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum() + 1) / 2)
    if not (total := ranks.var()):
        return 0
    by_column, by_row = (ranks.mean(axis).var() / total - 1 / part.shape[axis] for axis in (0, 1))
    return float(by_column - by_row)


def _sample_likeness(cells: Cells) -> float:
    """From −1, if all look like the names of genes, to 1, if all look like those of samples."""
    votes = sum(bool(names.SAMPLE_NAME.search(cell)) - bool(names.GENE_NAME.search(cell)) for cell in cells)
    return votes / max(len(cells), 1)
