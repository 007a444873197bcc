"""Joining a CLS file or a sample sheet to a matrix."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import zip_longest

import pandas as pd

from ..data import names
from ..data.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .assemble import guess_label, sample_table, whole
from .block import rows_of, trimmed
from .formats.cls import Classes
from .options import ClsMapping, Reading
from .source import Text, sniff


def join_classes(
    data: ExpressionData, reading: Reading, classes: Classes, way: ClsMapping | None
) -> tuple[ExpressionData, Reading]:
    """Give the samples the labels of a CLS file, in order."""
    if len(classes.labels) != len(data.values):
        raise InputError(
            f"{classes.name} has {len(classes.labels):,} labels, but {data.name} has {len(data.values):,} samples."
        )
    labels, notes = classes.labels, []
    if classes.trait:
        notes.append(f"{classes.name} holds a continuous trait, not classes.")
    if mappings := classes.mappings:
        way = way if way in mappings else next(iter(mappings))
        labels = [mappings[way][label] for label in labels]
        spelled = {key: ", ".join(map(" = ".join, mapping.items())) for key, mapping in mappings.items()}
        choices = {key: words for key, words in spelled.items() if key == way or words != spelled[way]}
        choices = {key: words for words, key in {words: key for key, words in choices.items()}.items()}
        reading = replace(reading, cls_mapping=way, cls_mappings=choices)
        notes.append(f"The labels in {classes.name} were read as {spelled[way]}.")
        if spelled["by appearance"] != spelled[way]:
            notes.append(f"GSEA would read them as {spelled['by appearance']}. Check which is meant.")
    table = sample_table({classes.trait or "class": labels}, data.samples.index)
    return _annotated(data, table, notes), reading


def join_sheet(data: ExpressionData, text: Text, *, elsewhere: Collection[str] = ()) -> ExpressionData:
    """Join a sample sheet by the column that holds the samples' names. Names in `elsewhere` are not reported."""
    table, samples = _sheet_cells(text), list(data.samples.index)
    key_of = _exact if _matches(table, samples, _exact) >= _matches(table, samples, _loose) else _loose
    wanted = set(map(key_of, samples))
    across = [list(cells) for cells in zip_longest(*table, fillvalue="")]
    if len(table) == 1 or len(wanted.intersection(map(key_of, table[0]))) > max(
        1, *(len(wanted & set(map(key_of, c))) for c in across)
    ):
        table, across = across, table
    hits = [len(wanted.intersection(map(key_of, cells))) for cells in across]
    hits = [count * (3 * len(set(cells)) > len(cells)) for count, cells in zip(hits, across, strict=True)]
    if len(across) == 1 and not hits[0] and len(table) - len(samples) in (0, 1):
        title = table[0][0] if len(table) > len(samples) else "class"
        note = f"{text.name} has no sample names, so its labels were joined in order."
        return _annotated(data, sample_table({title: across[0][-len(samples) :]}, data.samples.index), [note])
    if not any(hits):
        raise InputError(
            f"No sample of {data.name} is named in {text.name}. The samples are {listing(samples, 3)}; "
            f"the sheet starts with {listing(across[0], 3)}."
        )
    key = max(
        range(len(hits)),
        key=lambda i: (2 * hits[i] > max(hits) and names.is_sample_id(table[0][i]), hits[i], bool(table[0][i])),
    )
    has_header = key_of(table[0][key]) not in wanted
    header = table[0] if has_header else ["class" if len(hits) == 2 else "" for _ in hits]
    body = [cells for cells in table[has_header:] if cells[key]]

    by_key: dict[str, list[str]] = {}
    for cells, numbered in zip(body, names.distinct((cells[key] for cells in body), ""), strict=True):
        name = key_of(numbered if key_of(numbered) in wanted else cells[key])
        if by_key.setdefault(name, cells) != cells and name in wanted:
            raise InputError(f"{text.name} has two different rows for the sample “{cells[key]}”.")
    found = [by_key.get(key_of(sample)) for sample in samples]
    titles = names.distinct((title if i != key else "\n" for i, title in enumerate(header)), "column")
    columns = {title: [cells[i] if cells else "" for cells in found] for i, title in enumerate(titles) if i != key}

    notes, known = [], wanted | set(map(key_of, elsewhere))
    if key_of is _loose:
        notes.append(f"Names in {text.name} were matched ignoring case, punctuation, leading zeros and file endings.")
    if absent := [sample for sample, cells in zip(samples, found, strict=True) if not cells]:
        notes.append(f"Samples with no row in {text.name} ({len(absent):,}): {listing(absent, 20)}.")
    if extra := [cells[key] for name, cells in by_key.items() if name not in known]:
        notes.append(f"Rows of {text.name} that match no sample ({len(extra):,}): {listing(extra, 20)}.")
    return _annotated(data, sample_table(columns, data.samples.index), notes)


def _sheet_cells(text: Text) -> list[list[str]]:
    """The rows of a sample sheet from its header down, all of one width."""
    rows = list(rows_of(text))
    dialect = sniff(row.line for row in rows[-60:] if not row.line.startswith("#"))
    table = [dialect.split(row.line) for row in rows]
    filled = [len(trimmed(cells)) for cells in table]
    usual = max(Counter(filled[1:] or filled).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    start = next((i for i, count in enumerate(filled) if _is_header(table[i], count, usual)), None)
    if start is None:
        raise InputError(f"{text.name} holds no table of samples.")
    table, width = table[start:], max(filled[start:])
    if len(table[0]) == usual - 1:
        table[0] = ["", *table[0]]  # R writes no heading for the row names
    for row, cells in zip(rows[start:], table, strict=True):
        if any(cells[len(table[0]) :]):
            raise InputError(
                f"{text.name}, line {row.number}: more cells than the header has. One may hold a separator."
            )
    return [(cells + [""] * width)[:width] for cells in table]


def _is_header(cells: list[str], filled: int, usual: int) -> bool:
    is_comment = cells[0].startswith("# ") or (cells[0].startswith("#") and filled != usual)
    is_r_header = filled == len(cells) == usual - 1 and (filled > 1 or re.fullmatch(r"[\w.]+", cells[0]) is not None)
    return not is_comment and (filled >= usual or is_r_header)


def _exact(name: str) -> str:
    return name


def _loose(name: str) -> str:
    """A name without what R, Excel, GEO and file systems do to it."""
    if accession := re.match(r"gsm\d+", name.lower()):  # GEO's files are named GSM123_anything.CEL
        return accession[0]
    bare = re.sub(r"^x?0*(?=\d)|(\.(cel|txt|gpr))?(\.gz)?$", "", whole(name).lower())
    return re.sub(r"[\W_]+", ".", bare)


def _matches(table: list[list[str]], samples: Sequence[str], key_of: Callable[[str], str]) -> int:
    """How many samples are named anywhere in the sheet."""
    return len(set(map(key_of, samples)) & {key_of(cell) for cells in table for cell in cells})


def _annotated(data: ExpressionData, table: pd.DataFrame, notes: list[str]) -> ExpressionData:
    """The data with more annotations. They replace those of the same name, and are preferred as classes."""
    samples = pd.concat([table, data.samples.drop(columns=table.columns, errors="ignore")], axis=1)
    data = replace(data, samples=samples, notes=(*data.notes, *notes))
    return replace(data, label=guess_label(data, table.columns) or data.label)
