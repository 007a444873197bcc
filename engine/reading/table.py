"""Plain tables in either orientation: CSV, tab-separated text, R's write.table, PCL and CDT."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations

from ..data import names
from ..errors import InputError
from ..wording import listing
from . import guess
from .assemble import Parsed, whole
from .block import Block, Row, check_shape, read_block, rows_of
from .layout import Layout, evenly_spaced, find_layout
from .margins import Margins
from .options import ORIENTATIONS, Reading, ReadOptions
from .source import Text, decimal_mark, is_number, sniff
from .spelling import folded
from .strays import find_strays

_CLUSTERING = {"GID", "AID", "GWEIGHT", "EWEIGHT", "GORDER", "EORDER"}
_FORMATS = {"\t": "Tab-separated table", ",": "CSV", ";": "CSV with semicolons"}
_CLEAR = 2.5  # less evidence for an orientation than this earns a note


def read_table(text: Text, options: ReadOptions) -> Parsed:
    """Read a table whose layout has to be inferred, and note each thing that was not taken as a value."""
    parsed = _parse(text, options)
    strays = find_strays(parsed) if options.annotations is None else []
    if sure := [stray.name for stray in strays if stray.is_sure]:
        options = replace(options, annotations=(*parsed.reading.annotations, *sure))
        del parsed  # so that a large matrix is not in memory twice
        parsed = _parse(text, options)
    if doubtful := [stray.name for stray in strays if not stray.is_sure]:
        note = f"These were read as values, but are unlike the others: {listing(doubtful)}. Check that they belong."
        parsed = replace(parsed, notes=[*parsed.notes, note])
    return _with_annotation_notes(_without_clustering(parsed))


def _parse(text: Text, options: ReadOptions) -> Parsed:
    rows = rows_of(text)
    head = _head(rows)
    dialect = sniff(row.line for row in head[-60:])
    check_shape(text.name, genes=len(dialect.split(head[-1].line)) - 100, samples=1)
    layout = find_layout(text.name, head, [dialect.split(row.line) for row in head])
    header, titles = layout.header, names.distinct(layout.header, "column")

    quality = guess.quality_columns(layout)
    numeric = [column for column in layout.numeric if column not in quality]
    guessed, chosen = guess.numeric_annotations(replace(layout, numeric=numeric)), options.annotations
    facts = set(guessed if chosen is None else (column for column in numeric if titles[column] in chosen))
    values = [column for column in numeric if column not in facts]
    words = sorted(set(range(len(header))) - set(values) - quality)
    numbers = [
        cells[column] for cells in layout.body[:40] for column in evenly_spaced(values) if is_number(cells[column])
    ]
    dialect = replace(dialect, decimal=options.decimal or decimal_mark(numbers, dialect.delimiter))

    margins = Margins(text.name, dialect, header, values, words, chosen)
    below = (row for i, row in enumerate(head) if i >= layout.start and i != layout.header_row)
    block = read_block(text.name, margins.body(chain(below, rows)), dialect, header, text=words, ignored=quality)
    _refuse_long_form(text.name, block, titles)

    notes = []
    if layout.header_row is None:
        notes.append("The first row holds values, not names, so the columns were numbered.")
    if skipped := [row.line.strip("\t,; ") for row in (*head[: layout.start], *margins.footer)]:
        notes.append(f"Lines above or below the table were skipped: {listing(skipped, 3)}.")
    if quality:
        notes.append(f"Columns of detection calls, p-values, errors or flags ({len(quality):,}) were left out.")
    if has_commas := dialect.decimal == "," or any("," in number for number in numbers):
        notes.append(f"Numbers were read as in {'1.234,5' if dialect.decimal == ',' else '1,234.5'}.")
    if values[-1] == len(header) - 1 and text.data.endswith(dialect.delimiter.encode()):
        notes.append("The file stops before its last value. Check that it is not cut short.")
    choices = [titles[column] for column in sorted({*guessed, *facts, *evenly_spaced(numeric, 24)})]
    reading = Reading(
        format=_FORMATS.get(dialect.delimiter, "Delimited table"),
        orientation="samples in columns",
        orientations=ORIENTATIONS,
        annotations=(*(titles[column] for column in sorted(facts)), *margins.numeric),
        annotation_choices=tuple(dict.fromkeys((*choices, *margins.choices))),
        decimal=dialect.decimal,
        decimals=(".", ",") if has_commas or dialect.delimiter == ";" or options.decimal else (),
    )
    about_columns = dict(zip(names.distinct(margins.titles, "row"), margins.cells, strict=True))
    parsed = Parsed(reading, block, header, about_columns, notes=notes)
    return _oriented(parsed, layout, options, has_sample_marks=bool(quality or about_columns))


def _refuse_long_form(name: str, block: Block, titles: list[str]) -> None:
    """One column of values beside two of names that cross would otherwise pass for a single sample."""
    if len(block.columns) > 1:
        return
    for (left, one), (right, other) in combinations(list(block.text.items())[:6], 2):
        counts = len(set(one)), len(set(other))
        if min(counts) > 1 and len(set(zip(one, other, strict=True))) == len(one) >= 0.8 * counts[0] * counts[1]:
            raise InputError(
                f"{name} has a row for each pair of “{titles[left]}” and “{titles[right]}”. "
                "Pivot it, to a row for each gene and a column for each sample."
            )


def _head(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to judge a table by: fewer if they are long, more below a long run of comments."""
    head, long_rows, comments = [], 0, 0
    for row in rows:
        head.append(row)
        long_rows += len(row.line) > 2000
        comments += row.line.startswith("#")
        if len(head) == 400 + min(comments, 5000) or (long_rows >= 12 and long_rows * len(row.line) > 300_000):
            break
    return head


def _oriented(parsed: Parsed, layout: Layout, options: ReadOptions, *, has_sample_marks: bool) -> Parsed:
    """Decide which way the table lies, and find classes that have no heading."""
    block, header, notes = parsed.block, list(parsed.header), list(parsed.notes)
    groups = [whole(header[column]) for column in block.columns]
    headed_by_class = all(groups) and 2 <= len(set(map(folded, groups))) <= min(len(groups) / 2, 20)
    evidence = guess.samples_in_rows(layout, block)
    evidence -= 3 * (has_sample_marks or headed_by_class or "GWEIGHT" in header)
    orientation = options.orientation or ("samples in rows" if evidence > 0 else "samples in columns")
    if not options.orientation and abs(evidence) < _CLEAR:
        samples, genes = block.values.shape[:: 1 if orientation == "samples in rows" else -1]
        notes.append(
            f"Little shows which way the table lies. The guess is {orientation}: {samples:,} samples and "
            f"{genes:,} genes. If that is wrong, change the orientation."
        )
    about_columns = dict(parsed.annotation_rows)
    if orientation == "samples in rows":
        unnamed = [i for i, cells in block.text.items() if not header[i] and 1 < len(set(cells)) <= 0.7 * len(cells)]
        if unnamed and "class" not in header:
            header[unnamed[-1]] = "class"
    elif headed_by_class and "class" not in about_columns:
        about_columns["class"] = groups
        notes.append("The column headings repeat, so they were taken as classes.")
        if all(map(is_number, groups)):
            header = [title if column in block.text else "" for column, title in enumerate(header)]
    reading = replace(parsed.reading, orientation=orientation)
    return replace(parsed, reading=reading, header=header, annotation_rows=about_columns, notes=notes)


def _without_clustering(parsed: Parsed) -> Parsed:
    """Drop the weights and tree nodes of PCL and CDT."""
    rows = {title: cells for title, cells in parsed.annotation_rows.items() if title.upper() not in _CLUSTERING}
    text = {i: cells for i, cells in parsed.block.text.items() if parsed.header[i].upper() not in _CLUSTERING}
    if len(rows) + len(text) == len(parsed.annotation_rows) + len(parsed.block.text):
        return parsed
    reading = replace(parsed.reading, format="PCL or CDT")
    return replace(parsed, reading=reading, block=replace(parsed.block, text=text), annotation_rows=rows)


def _with_annotation_notes(parsed: Parsed) -> Parsed:
    """Name the rows and columns that are not values, unless that is only a first column of ids."""
    of_columns, of_rows = ("sample", "gene") if parsed.reading.orientation == "samples in rows" else ("gene", "sample")
    columns = {i: parsed.header[i] or f"column {i + 1}" for i, cells in parsed.block.text.items() if any(cells)}
    notes = list(parsed.notes)
    if columns.keys() - {0}:
        listed = listing(list(columns.values()), 12)
        notes.append(f"These columns were read as ids and {of_columns} annotations, not as values: {listed}.")
        if of_columns == "sample":  # a measurement of the patient can look just like a gene
            first, last = (
                parsed.header[i] or f"column {i + 1}" for i in (parsed.block.columns[0], parsed.block.columns[-1])
            )
            notes.append(f"The other columns, from “{first}” to “{last}”, were read as genes.")
    if parsed.annotation_rows:
        listed = listing(list(parsed.annotation_rows), 12)
        notes.append(f"These rows were read as {of_rows} annotations, not as values: {listed}.")
    return replace(parsed, notes=notes)
