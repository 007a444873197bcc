"""Giving samples the labels of a CLS file or a sample sheet. In a split, a file may label either set or both."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data import names
from ..data.annotations import as_text, with_types
from ..data.expression import ExpressionData
from ..errors import InputError
from ..types import Array
from ..wording import listing
from .assemble import Read, as_split, guess_label, is_incidental, sample_table
from .files import File
from .formats.cls import Classes, read_cls
from .options import ClsMapping, Reading, ReadOptions
from .sheets import Sheet, read_sheet
from .split import test_likeness
from .tables.text import Text


def join_labels(read: Read, file: File, options: ReadOptions) -> Read:
    data, reading = read
    named = _named_set(reading, file.name)
    sets = _sets(data, named)
    if file.is_cls:
        return _join_classes(data, reading, read_cls(file.text()), sets, options.cls_mapping)
    sheet, rows = _fit_sheet(data, file.text(), sets, options.join_column, named)
    samples, notes, left_out = data.samples.index[rows], list(sheet.notes), []
    if absent := [sample for place, sample in enumerate(samples) if place not in sheet.rows]:
        notes.append(f"Samples with no row in {sheet.name} ({len(absent):,}): {listing(absent, 20)}.")
    used = {row for own in sheet.rows.values() for row in own}
    if extra := [cell for row, cell in enumerate(sheet.ids) if cell and row not in used]:
        left_out.append(f"Rows of {sheet.name} that match no sample ({len(extra):,}): {listing(extra, 20)}.")
    annotations = sheet.annotations(len(samples))
    if disputed := [title for title in sheet.columns if title not in annotations and title != sheet.key]:
        left_out.append(f"Columns of {sheet.name} that differ between the rows of one sample: {listing(disputed)}.")
    reading = replace(reading, join_column=sheet.key, join_columns=sheet.keys, left_out=(*reading.left_out, *left_out))
    return _annotated(data, sample_table(annotations, samples), [*notes, *left_out]), reading


def tidied(read: Read) -> Read:
    """Once all labels are joined: one spelling for each, and numbers as numbers."""
    data, reading = read
    found = {title: names.respellings(column.dropna().astype(str)) for title, column in data.samples.items()}
    changes = {title: spellings for title, spellings in found.items() if spellings}
    notes = [
        f"In “{title}”, labels that differ only in case, spacing or a full stop were merged: "
        f"{listing(spellings)} into {listing(dict.fromkeys(spellings.values()))}."
        for title, spellings in changes.items()
    ]
    samples = with_types(data.samples.replace(changes) if changes else data.samples, data.label)
    return replace(data, samples=samples, notes=(*data.notes, *notes)), reading


def _named_set(reading: Reading, name: str) -> int:
    """1 if a file of labels is named after the test set or its matrix, −1 for the training set, and else 0."""
    stems = {file.partition(".")[0]: 1 if file == reading.test_file else -1 for file in reading.test_files}
    namesakes = [stem for stem in stems if len(stems) == 2 and re.match(rf"{re.escape(stem)}(?![a-z\d])", name)]
    return stems[max(namesakes, key=len)] if namesakes else test_likeness(name)


def _sets(data: ExpressionData, named: int) -> list[Array]:
    """Which samples are in each set of a split, first the `named` set, or else the one that still needs labels."""
    if "split" not in data.samples:
        return []
    is_test = data.samples["split"].eq("test").to_numpy(bool)
    is_labelled = data.samples[data.label].notna().to_numpy() if data.label else np.zeros_like(is_test)
    is_for_test = named > 0 if named else is_labelled[~is_test].any() and not is_labelled[is_test].any()
    return [is_test, ~is_test] if is_for_test else [~is_test, is_test]


def _fit_sheet(data: ExpressionData, text: Text, sets: list[Array], key: str | None, named: int) -> tuple[Sheet, Array]:
    """The sheet, and the samples that it is about.

    A name that both sets have belongs to the `named` set, or else to the first unless the other fits better.
    """
    samples, plain = data.samples.index, pd.Index(map(names.without_repeat_number, data.samples.index))
    fits = []
    for rows in sets:
        with suppress(InputError):
            fits.append((read_sheet(text, names.distinct(plain[rows], "Sample"), key), rows))
    if len(fits) == 1 or (fits and fits[0][0].key is None):
        return fits[0]
    whole, everyone = read_sheet(text, list(samples), key), np.ones(len(samples), bool)
    if not fits or not plain[sets[0]].isin(plain[sets[1]]).any():
        return whole, everyone
    if len(whole.rows) == len(samples):
        for title, cells in whole.annotations(len(samples)).items():
            if (parts := as_split(cells)) and parts != list(data.samples["split"]):
                raise InputError(f"The sets share names. Sort {text.name} by “{title}”, training samples first.")
        return whole, everyone
    (first, first_rows), (second, second_rows) = fits
    is_exact = len(second.rows) == second_rows.sum() == len(second.ids) != first_rows.sum()
    is_fuller = len(first.rows) < min(len(second.rows), first_rows.sum())
    best, rows = fits[not named and bool(is_exact or is_fuller)]
    rows = rows | (~plain.isin(plain[rows]) & plain.isin(best.ids) & (not named))
    return read_sheet(text, names.distinct(plain[rows], "Sample"), key), rows


def _join_classes(
    data: ExpressionData, reading: Reading, classes: Classes, sets: list[Array], way: ClsMapping | None
) -> Read:
    """Labels go to the samples in order."""
    labels, everyone = classes.labels, np.ones(len(data.samples), bool)
    rows = next((rows for rows in (everyone, *sets) if rows.sum() == len(labels)), None)
    if rows is None:
        sizes = f" ({sets[0].sum():,} in one set and {sets[1].sum():,} in the other)" if sets else ""
        raise InputError(
            f"{classes.name} has {len(labels):,} labels, but {data.name} has {len(everyone):,} samples{sizes}."
        )
    notes = [f"{classes.name} holds a continuous trait, not classes."] if classes.trait else []
    if mappings := classes.mappings:
        way = way if way in mappings else next(iter(mappings))
        labels = [mappings[way][label] for label in labels]
        spelled = {key: ", ".join(map(" = ".join, mapping.items())) for key, mapping in mappings.items()}
        choices = {words: key for key, words in spelled.items()} | {spelled[way]: way}
        notes.append(f"The labels in {classes.name} were read as {spelled[way]}.")
        if is_doubtful := spelled["by appearance"] != spelled[way]:
            notes.append(f"GSEA would read them as {spelled['by appearance']}. Check which is meant.")
        doubts = (*reading.doubts, *("cls_mapping",) * is_doubtful)
        reading = replace(reading, cls_mapping=way, cls_mappings={k: v for v, k in choices.items()}, doubts=doubts)
    return _annotated(data, sample_table({classes.trait or "class": labels}, data.samples.index[rows]), notes), reading


def _annotated(data: ExpressionData, table: pd.DataFrame, notes: list[str]) -> ExpressionData:
    """With more annotations for some samples. They replace those of the same name, and give the classes if they can."""
    others, label = data.samples.drop(index=table.index), guess_label(replace(data, samples=table), table.columns)
    label = label or next(filter(names.is_class, table.columns), None) if len(others) else label
    if label and data.label and data.label not in table:
        if is_incidental(table, label) and not is_incidental(data.samples, data.label):
            label = data.label
        elif others[data.label].notna().any():
            table, label = table.rename(columns={label: data.label}), data.label
    kept = others[others.columns.intersection(table.columns)].apply(as_text)
    table = pd.concat([table, kept]).reindex(data.samples.index).astype("str")
    samples = pd.concat([table, data.samples.drop(columns=table.columns, errors="ignore")], axis=1)
    return replace(data, samples=samples, notes=(*data.notes, *notes), label=label or data.label)
