"""From what a reader found to expression data: distinct names, tidy annotations, and a split."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..core import names
from ..core.annotations import class_candidates, is_incidental
from ..core.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .limits import MAX_ANNOTATIONS, check, check_shape
from .options import Reading, ReadOptions
from .tables.parse import Block
from .tables.table import counts_up, is_number, whole

Read = tuple[ExpressionData, Reading]

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))")


@dataclass(frozen=True)
class Parsed:
    """A matrix the way its file lays it out.

    Attributes:
        header: a name for every column of the file's table, empty where it has none.
        annotation_rows: text about each value column, by name.
        id_column: the place of the row names, where the format fixes it.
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


def assemble(name: str, parsed: Parsed, options: ReadOptions) -> Read:
    """Name the rows and columns, and turn the matrix to samples × genes without copying it."""
    in_rows, block = parsed.reading.orientation == "samples in rows", parsed.block
    titles = names.distinct(parsed.header, "column")
    columns = {titles[place]: cells for place, cells in block.text.items() if any(cells)}
    fixed = [titles[place] for place in block.text if place == parsed.id_column and titles[place] in columns]
    candidates = [*fixed, *_id_columns(columns, parsed, titles[0]), ""]
    id_column = candidates[0] if options.id_column is None else options.id_column
    if id_column and id_column not in columns:
        raise InputError(f"{name} has no id column “{id_column}”. Its choices are {listing(columns)}.")
    reading = replace(parsed.reading, id_column=id_column, id_columns=(*columns, ""))

    row_ids = columns.get(id_column, [""] * len(block.values))
    if id_column and (spare := next((title for title in candidates if title != id_column and names.is_id(title)), "")):
        row_ids = [own or other for own, other in zip(row_ids, columns[spare], strict=True)]
    if not names.is_symbol(id_column):
        columns.pop(id_column, None)
    unnamed = [titles[place] for place in block.text if titles[place] in columns and not parsed.header[place]]
    if unnamed and not in_rows and "Description" not in columns:
        columns["Description"] = columns.pop(unnamed[-1])
    by_row = pd.DataFrame(
        columns, pd.Index(row_ids, dtype="str", name=None if in_rows else id_column or None), dtype="str"
    )
    by_column = pd.DataFrame(dict(parsed.annotation_rows), [parsed.header[i] for i in block.columns], dtype="str")
    samples, genes, values = (by_row, by_column, block.values) if in_rows else (by_column, by_row, block.values.T)
    notes = (*parsed.notes, *reading.left_out)
    data = ExpressionData(
        pd.DataFrame(values, copy=False), samples, genes, name, parsed.source or name, notes, parsed.label
    )
    return finish(data), reading


def _id_columns(columns: Mapping[str, list[str]], parsed: Parsed, first: str) -> list[str]:
    """The columns that could name the rows, best first. A class or a measurement cannot."""

    def merit(title: str) -> tuple[bool, ...]:
        cells = columns[title]
        is_prose = 2 * sum(" " in cell for cell in cells[:200]) > len(cells[:200])
        is_count = cells[:3] in (["0", "1", "2"], ["1", "2", "3"])
        is_distinct = parsed.reading.orientation != "samples in rows" or len(set(cells)) == len(cells)
        is_list = "(s)" in title or any("," in cell or ";" in cell for cell in cells[:200])  # each gene's transcripts
        is_best = names.is_best_id(title) and not is_list
        return not names.is_poor_id(title), is_best, is_distinct, not is_prose, not is_count, not is_list

    def can_name_rows(title: str) -> bool:
        cells = columns[title]
        if title == parsed.label or names.is_class(title) or names.is_id(title):
            return names.is_id(title) and title != parsed.label
        is_numeric = all(map(is_number, filter(None, cells[:200])))
        if is_numeric and (title != first or "." in "".join(map(whole, cells[:200]))):
            return False
        if parsed.reading.orientation == "samples in rows":
            is_measured = names.is_poor_id(title) or (is_numeric and bool(parsed.header[0]) and not counts_up(cells))
            return len(set(cells)) > 0.7 * len(cells) and not is_measured
        return len(set(cells)) > 0.2 * len(cells)

    return sorted(filter(can_name_rows, columns), key=merit, reverse=True)


def finish(data: ExpressionData) -> ExpressionData:
    """Check the size, make the ids of `samples` and `genes` distinct, and find the classes."""
    values, notes = data.values.to_numpy(), list(data.notes)
    check_shape(data.name, samples=values.shape[0], genes=values.shape[1])
    check(data.name, max(data.samples.shape[1], data.genes.shape[1]), MAX_ANNOTATIONS, "annotations")
    samples, genes = data.samples.index.tolist(), data.genes.index.tolist()
    if all(np.isnan(row).all() for row in values):
        raise InputError(f"{data.name} holds no values: every cell is missing.")
    index = noted_index(samples, names.distinct(samples, "Sample"), "sample", notes)
    columns = noted_index(genes, names.distinct_genes(genes, values), "gene", notes).rename(data.genes.index.name)
    if damaged := list(filter(names.SPREADSHEET_DAMAGE.fullmatch, genes)):
        notes.append(f"A spreadsheet seems to have turned gene names into dates or numbers: {listing(damaged)}.")
    data = replace(
        data,
        values=pd.DataFrame(values, index, columns.rename(None), copy=False),
        samples=sample_table({str(title): cells.fillna("").tolist() for title, cells in data.samples.items()}, index),
        genes=data.genes.set_axis(columns),
        notes=tuple(notes),
    )
    return data if data.label in data.samples else with_class(replace(data, label=None), data.samples)


def noted_index(ids: Sequence[str], made: list[str], kind: str, notes: list[str]) -> pd.Index:
    """The ids that were `made` distinct. Says so in `notes` if any were repeats."""
    if renamed := [new for old, new in zip(ids, made, strict=True) if old and old != new]:
        notes.append(f"Repeated {kind} names ({len(renamed):,}) were kept and numbered: {listing(renamed, 3)}.")
    return pd.Index(made, dtype="str")


def sample_table(annotations: Mapping[str, Sequence[str]], index: pd.Index) -> pd.DataFrame:
    """Sample annotations as text, missing where unlabelled. The name `split` is kept for a real split."""
    table = {}
    for title, cells in annotations.items():
        if title.lower() == "split":
            title, cells = ("split", parts) if (parts := as_split(cells)) else ("split in the file", cells)
        if any(map(_DECIMAL_COMMA.fullmatch, cells)) and all(map(is_number, set(cells) - names.MISSING)):
            cells = [cell.replace(",", ".") for cell in cells]
        if any(labels := names.as_labels(map(whole, cells), title)):
            table[title] = labels
    return pd.DataFrame(table, index=index, dtype="str")


def as_split(cells: Sequence[str]) -> list[str] | None:
    """Cells as "train" and "test", if that is what they say."""
    parts = [cell.lower().removesuffix("ing") for cell in cells]
    return parts if set(parts) == {"train", "test"} else None


def with_class(data: ExpressionData, among: pd.DataFrame) -> ExpressionData:
    """With the classes that these of its annotations state, by the heading `class`, or else that they suggest.

    A suggestion is marked as one, so that the study's design can ask about it. It does not displace the classes that
    the data has, if it is only something like a batch or the patients' sex.
    """
    if stated := next((str(title) for title in among if str(title).lower() == "class"), None):
        return replace(data, label=stated, guessed_label=None)
    likeliest = next(iter(class_candidates(among)), None)
    if likeliest is None or (likeliest == data.label != data.guessed_label):
        return data
    if (
        data.label
        and is_incidental(likeliest, among[likeliest])
        and not is_incidental(data.label, data.samples[data.label])
    ):
        return data
    return replace(data, label=likeliest, guessed_label=likeliest)


def under_same_headings(later: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Annotations of other samples, headed as the earlier ones are where they plainly go on with them.

    Classes do so under any heading, if they have a value in common, as a CLS file's may with a sheet's "diagnosis".
    """

    def goes_on(own: str, other: str) -> bool:
        is_shared = bool(set(later[own].dropna()) & set(earlier[other].dropna()))
        are_classes = names.is_class(own), names.is_class(other)
        return (any(are_classes) and is_shared) or (all(are_classes) and "class" in (own, other))

    for fits in (lambda own, other: names.bare(own) == names.bare(other), goes_on):
        for own in later.columns.difference(earlier.columns, sort=False):
            if other := next((title for title in earlier if title not in later and fits(own, title)), None):
                later = later.rename(columns={own: other})
    return later


def test_likeness(name: str) -> int:
    """1 if a whole word of a file's name says that it is a test set, and −1 for a training set: not "intestine"."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    is_test = re.search(r"\b(test(ing)?|independent|valid(ation)?|hold ?out)( ?(set|data))?\b", words)
    return bool(is_test) - bool(re.search(r"\b(train(ing)?|learn(ing)?|discovery)(set|data)?\b", words))


def join_split(train: ExpressionData, test: ExpressionData) -> ExpressionData:
    """Stack the samples over the genes that both have, matched by id. The column `split` says which is which."""
    tested_values = test.values.rename(columns=_same_repeats(train, test))
    genes = train.values.columns.intersection(tested_values.columns, sort=False)
    if genes.empty:
        raise InputError(
            f"{train.name} and {test.name} have no gene in common: one has "
            f"{listing(train.genes.index, 3)}, the other {listing(test.genes.index, 3)}."
        )
    name = f"{train.name} + {test.name}"
    check_shape(name, genes=len(genes), samples=len(train.values) + len(test.values))
    notes = [f"{train.name} is the training set and {test.name} is the test set."]
    notes += dict.fromkeys((*train.notes, *test.notes))
    if lost := list(train.values.columns.symmetric_difference(tested_values.columns, sort=False)):
        notes.append(f"Genes in only one of the two sets ({len(lost):,}) were left out: {listing(lost)}.")
    tested = under_same_headings(test.samples, train.samples)
    ids = [*train.values.index, *test.values.index]
    index = noted_index(ids, names.distinct(ids, "Sample"), "sample", notes)
    samples = pd.concat([train.samples.assign(split="train"), tested.assign(split="test")]).set_axis(index)
    values = pd.concat([train.values[genes], tested_values[genes]]).set_axis(index)
    source = "; ".join(dict.fromkeys((train.source, test.source)))
    about_genes = train.genes.loc[genes].rename_axis(train.genes.index.name)
    data = replace(
        train, values=values, samples=samples, genes=about_genes, name=name, source=source, notes=tuple(notes)
    )
    data = replace(data, roles={**train.roles, "split": "split"})
    return data if data.label else with_class(data, samples)


def _same_repeats(train: ExpressionData, test: ExpressionData) -> dict[str, str]:
    """The training set's name for each repeat of an id, where an annotation of both, such as the probe, tells."""
    shared = train.genes.columns.intersection(test.genes.columns)
    ours, theirs = (
        {(names.without_repeat_number(gene), *facts): gene for gene, *facts in data.genes[shared].itertuples()}
        for data in (train, test)
    )
    is_telling = len(ours) == len(train.genes) == len(test.genes) and ours.keys() == theirs.keys()
    return {gene: ours[key] for key, gene in theirs.items()} if is_telling else {}
