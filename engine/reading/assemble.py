"""From what a reader found to expression data: distinct names, tidy annotations and a guess at the classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data import names
from ..data.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .block import Block, check_shape
from .options import Reading, ReadOptions


@dataclass(frozen=True)
class Parsed:
    """A matrix the way its file lays it out.

    Attributes:
        header: a name for every column of the file's table, empty where it has none.
        annotation_rows: text about each value column, by name.
        id_column: the position of the row names, where the format fixes it.
        label: the annotation that the file declares to be the class.
    """

    reading: Reading
    block: Block
    header: Sequence[str]
    annotation_rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id_column: int | None = None
    label: str | None = None
    source: str = ""
    notes: Sequence[str] = ()


def assemble(name: str, parsed: Parsed, options: ReadOptions) -> tuple[ExpressionData, Reading]:
    """Name the rows and columns, and turn the matrix to samples × genes without copying it."""
    in_rows = parsed.reading.orientation == "samples in rows"
    values = parsed.block.values if in_rows else parsed.block.values.T
    check_shape(name, samples=values.shape[0], genes=values.shape[1])
    if np.isnan(np.fmax.reduce(values, axis=None)):
        raise InputError(f"{name} holds no values: every cell is missing.")

    titles = names.distinct(parsed.header, "column")
    columns = {titles[position]: cells for position, cells in parsed.block.text.items() if any(cells)}
    id_column = options.id_column
    if id_column is None:
        fixed = parsed.id_column
        id_column = titles[fixed] if fixed is not None and titles[fixed] in columns else _guess_ids(columns, parsed)
    elif id_column and id_column not in columns:
        raise InputError(f"{name} has no id column “{id_column}”. Its choices are {listing(list(columns))}.")
    reading = replace(parsed.reading, id_column=id_column, id_columns=(*columns, ""))

    row_ids = columns.get(id_column, [""] * len(parsed.block.values))
    if "symbol" not in id_column.lower():
        columns.pop(id_column, None)
    unnamed = [title for position, title in enumerate(titles) if title in columns and not parsed.header[position]]
    if unnamed and not in_rows and "Description" not in columns:
        columns["Description"] = columns.pop(unnamed[-1])
    by_row, by_column = (row_ids, columns), ([parsed.header[i] for i in parsed.block.columns], parsed.annotation_rows)
    (sample_ids, about_samples), (gene_ids, about_genes) = (by_row, by_column) if in_rows else (by_column, by_row)
    notes = list(parsed.notes)
    samples = sample_table(about_samples, distinct_index(sample_ids, "Sample", notes))
    genes = pd.DataFrame(dict(about_genes), index=distinct_index(gene_ids, "Gene", notes), dtype="str")
    if damaged := list(filter(names.SPREADSHEET_DAMAGE.fullmatch, gene_ids)):
        notes.append(f"A spreadsheet seems to have turned gene names into dates or numbers: {listing(damaged)}.")
    frame = pd.DataFrame(values, index=samples.index, columns=genes.index, copy=False)
    data = ExpressionData(frame, samples, genes, name=name, source=parsed.source or name, notes=tuple(notes))
    return replace(data, label=parsed.label if parsed.label in samples else guess_label(data, samples.columns)), reading


def _guess_ids(columns: Mapping[str, list[str]], parsed: Parsed) -> str:
    """The column that best tells the rows apart, or none if they all look like classes."""

    def merit(title: str) -> tuple[bool, ...]:
        cells = columns[title]
        is_prose = 2 * sum(" " in cell for cell in cells[:200]) > len(cells[:200])
        is_count = cells[:3] in (["0", "1", "2"], ["1", "2", "3"])
        return not names.is_poor_id(title), names.is_best_id(title), not is_prose, not is_count

    def can_name_rows(title: str) -> bool:
        if title == parsed.label or names.is_class(title):
            return False
        share = len(set(columns[title])) / len(columns[title])
        if parsed.reading.orientation == "samples in rows":
            return names.is_id(title) or (share > 0.7 and not names.is_poor_id(title))
        return names.is_id(title) or share > 0.2

    return max(filter(can_name_rows, columns), key=merit, default="")


def distinct_index(ids: Sequence[str], kind: str, notes: list[str]) -> pd.Index:
    """Ids made distinct. Says so in `notes` if any repeat."""
    made = names.distinct(ids, kind)
    if renamed := [new for old, new in zip(ids, made, strict=True) if old and old != new]:
        notes.append(f"Repeated {kind.lower()} names ({len(renamed):,}) were kept and numbered: {listing(renamed, 3)}.")
    return pd.Index(made, dtype="str")


def sample_table(annotations: Mapping[str, Sequence[str]], index: pd.Index) -> pd.DataFrame:
    """Sample annotations as text, missing where unlabelled. The name `split` is kept for a real split."""
    table = {}
    for title, cells in annotations.items():
        if title.lower() == "split":
            parts = [cell.lower().removesuffix("ing") for cell in cells]
            title, cells = ("split", parts) if set(parts) == {"train", "test"} else ("split in the file", cells)
        labels = [None if cell in names.UNLABELLED else whole(cell) for cell in cells]
        if any(labels):
            table[title] = labels
    return pd.DataFrame(table, index=index, dtype="str")


def whole(cell: str) -> str:
    """1.000 as 1, so that a spreadsheet's formatting cannot divide a class in two."""
    number, point, decimals = cell.partition(".")
    return number if point and number.lstrip("-").isdigit() and not decimals.strip("0") else cell


def guess_label(data: ExpressionData, among: Iterable[str]) -> str | None:
    """The annotation most likely to hold the classes: named so, else the first that sorts samples into a few groups."""

    def merit(title: str) -> tuple[bool, ...]:
        sizes = data.samples[title].value_counts()
        few_groups = len(sizes) <= min(20, len(data.samples) / 2)
        return title.lower() == "class", few_groups, names.is_class(title), not names.is_covariate(title)

    titles = [title for title in among if title in data.label_columns or title.lower() == "class"]
    return max(titles, key=merit, default=None)
