"""Giving samples the labels of a CLS file or a sample sheet. In a split, a file may label either set or both."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data import names
from ..data.annotations import as_text
from ..data.expression import ExpressionData
from ..errors import InputError
from ..types import Array
from ..wording import listing
from .assemble import Read, guess_label, is_incidental, sample_table
from .files import File
from .formats.cls import Classes, read_cls
from .options import ClsMapping, Reading, ReadOptions
from .sheets import Sheet, read_sheet
from .split import test_likeness
from .tables.text import Text


def join_labels(read: Read, file: File, options: ReadOptions) -> Read:
    data, reading = read
    sets = _sets(data, reading, file.name)
    if file.is_cls:
        return _join_classes(data, reading, read_cls(file.text()), sets, options.cls_mapping)
    sheet, rows = _fit_sheet(data, file.text(), sets, options.join_column)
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


def _sets(data: ExpressionData, reading: Reading, name: str) -> list[Array]:
    """Which samples are in the training and in the test set, first the set that a file of this name is likelier for."""
    if "split" not in data.samples:
        return []
    is_test = data.samples["split"].eq("test").to_numpy(bool)
    is_labelled = data.samples[data.label].notna().to_numpy() if data.label else np.zeros_like(is_test)
    stems = {file.partition(".")[0]: file == reading.test_file for file in reading.test_files}
    namesakes = {stem: 2 * tested - 1 for stem, tested in stems.items() if len(stems) == 2 and name.startswith(stem)}
    hint = namesakes[max(namesakes, key=len)] if namesakes else test_likeness(name)
    is_for_test = hint > 0 if hint else is_labelled[~is_test].any() and not is_labelled[is_test].any()
    return [is_test, ~is_test] if is_for_test else [~is_test, is_test]


def _fit_sheet(data: ExpressionData, text: Text, sets: list[Array], key: str | None) -> tuple[Sheet, Array]:
    """The sheet, and the samples that it is about. A name that both sets have belongs to the set that it fits best."""
    everyone, samples = np.ones(len(data.samples), bool), data.samples.index
    plain = pd.Index(map(names.without_repeat_number, samples))
    fits = []
    for rows in sets:
        with suppress(InputError):
            own = read_sheet(text, names.distinct(plain[rows], "Sample"), key)
            length = len(next(iter(own.columns.values())))
            fits.append((len(own.rows) ** 2 / (rows.sum() * length), own, rows))
    if len(fits) == 1:
        return fits[0][1:]
    if fits and (fits[0][1].key is None or plain[sets[0]].isin(plain[sets[1]]).any()):
        _, best, rows = max(fits, key=lambda fit: fit[0])
        if best.key is None:
            return best, rows
        if len((whole := read_sheet(text, list(samples), key)).rows) == len(samples):
            return whole, everyone
        rows = rows | (~plain.isin(plain[rows]) & plain.isin(best.ids))
        return read_sheet(text, names.distinct(plain[rows], "Sample"), key), rows
    return read_sheet(text, list(samples), key), everyone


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
