"""Giving samples the labels of a CLS file or a sample sheet. In a split, a file may label either set or both."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..core import names
from ..core.annotations import as_text, with_types
from ..core.expression import ExpressionData
from ..errors import InputError
from ..types import Array
from ..wording import listing
from .assemble import Read, as_split, sample_table, test_likeness, under_same_headings, with_class
from .files import File
from .formats import geo
from .formats.genepattern import ClsLabels, read_cls
from .limits import MAX_ANNOTATIONS, check
from .options import AmbiguousFileError, ClsMapping, Reading, ReadOptions
from .tables.layout import are_human_genes
from .tables.parse import parse_text
from .tables.table import Text, counts_up, find_table, is_number, whole

Matches = dict[int, list[int]]
"""The places of the rows that name each sample, by the sample's place."""

_Words = tuple[str, ...]
_ENDINGS = re.compile(
    r"(aligned\.(out|sorted|totr)|readspergene\.).*|(\.(cel|txt|gpr|bam|sam|idat|fastq|fq|gz|counts?|tsv|csv))+$"
)

_COUNTER = re.compile(r"no|nr|index|idx|row.*|unnamed0")
_UNLABELLED = "have no label"
_MOST_MEASUREMENTS = 100  # in a sheet that has little else
_REFERENCE = re.compile(r"\b(reference|pool(ed)?)\b", re.I)


def match_exactly(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """A sheet that repeats a name as often as the matrix does is matched in order, as "A" and "A (2)"."""
    wanted, numbered = set(samples), names.distinct(cells, "\n")
    exhausted = {cell for cell, name in zip(cells, numbered, strict=True) if name not in wanted}
    keys = [cell if cell in exhausted else name for cell, name in zip(cells, numbered, strict=True)]
    return _join([[sample] for sample in samples], keys)


def match_loosely(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """Without case, punctuation, leading zeros and file endings, unless that makes two samples alike."""
    keys = list(map(_words, samples))
    counts = Counter(keys)
    found = _join([[key] if counts[key] == 1 else [] for key in keys], list(map(_words, cells)))
    return found | match_exactly(samples, cells)


def match_by_part(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """One name is part of the other: "wt_1" of "aligned/wt_1.bam", or a patient's barcode of a sample's."""
    sample_keys, cell_keys = list(map(_words, samples)), list(map(_words, cells))
    within_samples = _join([list(_parts(key)) for key in sample_keys], cell_keys)
    within_cells: Matches = defaultdict(list)
    for row, named in _join([list(_parts(key)) for key in cell_keys], sample_keys).items():
        if len(named) == 1:
            within_cells[named[0]].append(row)
    found = max(within_samples, dict(within_cells), key=len)
    used = {cell_keys[rows[0]] for rows in found.values()}
    are_names = len(used) == len(found) or all(len("".join(key)) > 1 for key in used)
    is_no_accident = are_names and (2 * len(used) >= len(set(cell_keys)) or 4 * len(used) > len(samples))
    return (found if is_no_accident else {}) | match_loosely(samples, cells)


def _join(wanted: Sequence[Sequence[object]], keys: Sequence[object]) -> Matches:
    """For each list of wanted keys, the places of the first that is there."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    found = (next((places[key] for key in choices if key and key in places), None) for choices in wanted)
    return {place: rows for place, rows in enumerate(found) if rows}


def _words(name: str) -> _Words:
    """A name without what R, Excel, GEO and file systems do to it."""
    name = whole(name[-200:]).lower()
    if accession := re.match(r"gsm\d+", name):  # GEO's files are named GSM123_anything.CEL
        return "gsm", accession[0][3:]
    words = re.findall(r"[^\W\d_]+|\d+", _ENDINGS.sub("", re.sub(r"^x(?=\d)", "", name)))
    return tuple(word.lstrip("0") or "0" for word in words[-24:])


def _parts(words: _Words) -> Iterator[_Words]:
    """Runs of words, longest first. A small number alone is too common to identify anything."""
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            part = words[start : start + length]
            if len("".join(part)) > 3 or not "".join(part).isdigit():
                yield part


@dataclass(frozen=True)
class Sheet:
    """A sheet's columns by heading. `rows` has the rows for each sample, found in the column `key`, one of `keys`."""

    name: str
    columns: dict[str, list[str]]
    rows: Matches
    key: str | None = None
    keys: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    def annotations(self, samples: int) -> dict[str, list[str]]:
        """What the sheet says of each sample. Where a sample has several rows, only what they agree on."""
        rows, table = [self._own_rows(sample) for sample in range(samples)], {}
        for title in (title for title in self.columns if title != self.key):
            said = [{self.columns[title][row] for row in own} - {""} for own in rows]
            disputed = [own[0] for own, seen in zip(rows, said, strict=True) if len(seen) > 1]
            is_class = len(self.columns) == 2 or (names.can_name_a_sample(title) and title != "Label")
            if not disputed:
                table[title] = [min(seen, default="") for seen in said]
            elif is_class:
                sample = self.ids[disputed[0]]
                raise InputError(f"{self.name} has two different rows for the sample “{sample}”, as to “{title}”.")
        return table

    @property
    def ids(self) -> list[str]:
        return self.columns[self.key] if self.key else []

    def _own_rows(self, sample: int) -> list[int]:
        """A two-colour array has a second row, for the reference that it was compared with."""
        rows, columns = self.rows.get(sample, []), self.columns.values()
        own = (row for row in rows if len(rows) == 1 or not any(_REFERENCE.search(cells[row]) for cells in columns))
        return list(own) or rows


def read_sheet(text: Text, samples: Sequence[str], key: str | None = None) -> Sheet:
    """Read a sheet that lies either way, with or without a header. A bare list of labels is joined in order."""
    columns = geo.sample_columns(text) if geo.is_series(text.head) else _columns(text, samples)
    found, first = _matches(columns, samples), columns[0]
    if found:
        return _keyed(text.name, columns, found, samples, key)
    if len(columns) > 1 or len(first) - len(samples) not in (0, 1) or len(set(first)) == len(first):
        likeliest = max(columns, key=lambda column: names.is_id(column[0]))
        raise InputError(
            f"No sample of the matrix is named in {text.name}. The samples are {listing(samples, 3)}, "
            f"but the sheet has {listing(likeliest[1:] or likeliest, 3)}."
        )
    labels = {first[0] if len(first) > len(samples) else "class": first[-len(samples) :]}
    note = f"{text.name} has no sample names, so its labels were joined in order."
    return Sheet(text.name, labels, {place: [place] for place in range(len(samples))}, notes=[note])


def _columns(text: Text, samples: Sequence[str]) -> list[list[str]]:
    """Each column from its first line down, after turning a sheet that names the samples along its top."""
    table = find_table(text)
    if len(table.rows) > MAX_ANNOTATIONS and len(match_loosely(samples, table.header)) > 1:
        raise _matrix_error(text.name)
    cells = parse_text(table) if table.rows else [[] for _ in table.header]
    columns = [[heading, *column] for heading, column in zip(table.header, cells, strict=True)]
    across, *down = (len(match_loosely(samples, line)) for line in (table.header, *columns[:20]))
    return list(map(list, zip(*columns, strict=True))) if across > max(1, *down) or not table.rows else columns


def _keyed(
    name: str, columns: list[list[str]], found: dict[int, Matches], samples: Sequence[str], key: str | None
) -> Sheet:
    """The first line is a header unless it names a sample."""
    best = max(found, key=lambda place: len(found[place]))
    if any(0 in rows for rows in found[best].values()) and not names.is_id(columns[best][0]):
        header = ["class" if len(columns) == 2 and place != best else "" for place in range(len(columns))]
    else:
        header, columns = [column[0] for column in columns], [column[1:] for column in columns]
        found = {i: {s: [r - 1 for r in rows if r] for s, rows in found[i].items() if any(rows)} for i in found}
    titles = names.distinct(header, "column")
    body, joins = dict(zip(titles, columns, strict=True)), {titles[place]: found[place] for place in found}
    key, notes = key if key in joins else _choose_key(name, body, joins), []
    if inexact := joins[key].keys() - match_exactly(samples, body[key]).keys():
        sample, cell = samples[min(inexact)], body[key][joins[key][min(inexact)][0]]
        notes.append(f"Names are written differently in {name}: “{cell}” was taken for “{sample}”, and so on.")
    return Sheet(name, body, joins[key], key, tuple(joins), notes)


def _matches(columns: list[list[str]], samples: Sequence[str]) -> dict[int, Matches]:
    """The columns that name the samples about as well as any. Parts of names are tried only if whole names fail."""
    usable = {place: cells for place, cells in enumerate(columns) if not names.is_covariate(cells[0])}
    if all(map(str.isdecimal, samples)):  # "S5" may stand for the sample "5"
        series = {i for i, (top, *ids) in usable.items() if names.is_id(top) and len(set(map(names.stem, ids))) == 1}
        usable |= {i: [re.sub(r"^\D+(?=\d+$)", "", cell) for cell in usable[i]] for i in series}
    best, most = dict[int, Matches](), 0
    for match, fewest in ((match_loosely, 1), (match_by_part, 2)):
        if 2 * most < len(samples):
            found = {i: matches for i, cells in usable.items() if _tells_apart(matches := match(samples, cells), cells)}
            if (count := max(map(len, found.values()), default=0)) >= max(2 * most + 1, fewest):
                best, most = found, count
    return {place: matches for place, matches in best.items() if 2 * len(matches) > most}


def _tells_apart(matches: Matches, column: list[str]) -> bool:
    """A class such as "wt" is part of the name "wt_1", but does not identify it."""
    rows = {row for own in matches.values() for row in own}
    is_shared = len({tuple(own) for own in matches.values()}) < len(matches)
    most_rows_a_name = 1.5 if is_shared or names.is_class(column[0]) else 16
    return bool(matches) and len(rows) <= most_rows_a_name * len({column[row] for row in rows})


def _choose_key(name: str, columns: dict[str, list[str]], joins: dict[str, Matches]) -> str:
    """Columns that agree are equally good. A running number gives way to a column of ids. Else the user is asked."""
    named = [title for title in joins if names.is_id(title) and not _COUNTER.fullmatch(names.bare(title))]
    most = max(map(len, joins.values()))
    others = [key for key in joins if not named or (len(joins[key]) == most and not counts_up(columns[key]))]
    best, *rest = sorted(dict.fromkeys((*named, *others)), key=lambda key: -len(joins[key]))
    if rivals := [key for key in rest if any({*r}.isdisjoint(joins[best].get(i, r)) for i, r in joins[key].items())]:
        choices = {title: f"{title}: {listing(columns[title], 3)}" for title in (best, *rivals)}
        raise AmbiguousFileError(f"Several columns of {name} fit, in different orders.", "join_column", choices)
    return best


def join_labels(read: Read, file: File, options: ReadOptions) -> Read:
    data, reading = read
    named = _named_set(reading, file.name)
    sets = _sets(data, named)
    if file.is_cls:
        return _join_classes(data, reading, read_cls(file.text()), sets, options.cls_mapping)
    sheet, rows = _fit_sheet(data, file.text(), sets, options.join_column, named)
    samples, notes, left_out = data.samples.index[rows], list(sheet.notes), []
    _refuse_other_tables(sheet, data)
    used = {row for own in sheet.rows.values() for row in own}
    if extra := [cell for row, cell in enumerate(sheet.ids) if cell and row not in used]:
        left_out.append(f"Rows of {sheet.name} that match no sample ({len(extra):,}): {listing(extra, 20)}.")
    annotations = sheet.annotations(len(samples))
    if disputed := [title for title in sheet.columns if title not in annotations and title != sheet.key]:
        left_out.append(f"Columns of {sheet.name} that differ between the rows of one sample: {listing(disputed)}.")
    reading = replace(reading, join_column=sheet.key, join_columns=sheet.keys, left_out=(*reading.left_out, *left_out))
    table = sample_table(annotations, samples).iloc[sorted(sheet.rows)]
    if table.empty:
        raise InputError(f"{sheet.name} names the samples, but says nothing about them. It may be cut short.")
    data = _annotated(data, table, notes)
    absent = data.samples.loc[samples.difference(table.index, sort=False)]
    has_labels = absent.iloc[:, : table.shape[1]].notna().any(axis=1)
    unmatched = [
        f"Samples with no row in {sheet.name} ({who.sum():,}) {outcome}: {listing(who.index[who], 20)}."
        for who, outcome in ((has_labels, "keep the labels that they had"), (~has_labels, _UNLABELLED))
        if who.any()
    ]
    return replace(data, notes=(*data.notes, *unmatched, *left_out)), reading


def _refuse_other_tables(sheet: Sheet, data: ExpressionData) -> None:
    """An expression matrix names the samples too. Most of its headings are genes, or it is all numbers."""
    titles = [title for title in sheet.columns if title != sheet.key]
    numeric = [title for title in titles if any(map(is_number, sheet.columns[title][:20]))]
    own = sum(title in data.genes.index or bool(names.GENE_NAME.search(title)) for title in numeric)
    are_genes = 2 * own > len(numeric) or are_human_genes(numeric) or names.is_gene_id(sheet.key or "")
    if (are_genes and 2 * len(numeric) > len(titles)) or len(numeric) > max(_MOST_MEASUREMENTS, 0.95 * len(titles)):
        raise _matrix_error(sheet.name)
    check(sheet.name, len(titles), MAX_ANNOTATIONS, "annotations")


def _matrix_error(name: str) -> InputError:
    return InputError(
        f"{name} is an expression matrix, not a sample sheet. Labels need a CLS file, or a table with a row for each "
        "sample and a column for its group."
    )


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
    references = {title: level for title, level in data.references.items() if level and title in samples}
    return replace(data, samples=samples, notes=(*data.notes, *notes), references=references), reading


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
    data: ExpressionData, reading: Reading, classes: ClsLabels, sets: list[Array], way: ClsMapping | None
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
    """With more annotations for some samples, which come first. They replace those samples' own of the same name."""
    old, others = data.samples, data.samples.drop(index=table.index)
    others = others.dropna(axis=1, how="all")
    to_fill = others.loc[:, [title in table or old.loc[table.index, title].isna().all() for title in others]]
    table = under_same_headings(table, to_fill)
    if data.roles.get("split") == "split" and "split" in table:  # the files stated it, so only the user may overrule it
        agrees = table["split"].equals(old.loc[table.index, "split"])
        table = table.drop(columns="split") if agrees else table.rename(columns={"split": "split in the sheet"})
    kept = others[others.columns.intersection(table.columns)].apply(as_text)
    is_continued, table = not kept.empty, pd.concat([table, kept]).reindex(old.index).astype("str")
    changed = {title for title in table if title in old and not as_text(old[title]).equals(table[title])}
    data = replace(
        data,
        samples=pd.concat([table, old.drop(columns=table.columns, errors="ignore")], axis=1),
        notes=(*(note for note in data.notes if not (is_continued and _UNLABELLED in note)), *notes),
        roles={title: role for title, role in data.roles.items() if title not in changed},
        references={title: level for title, level in data.references.items() if title not in changed},
    )
    return with_class(data, table)
