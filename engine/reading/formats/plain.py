"""Plain tables in either orientation: CSV, tab-separated text, R's write.table, PCL and CDT."""

from dataclasses import replace

from ...data import names
from ...wording import listing
from ..assemble import Parsed
from ..options import ReadOptions
from ..tables import other_kinds
from ..tables.annotations import fact_columns, set_aside_fact_rows
from ..tables.dialect import is_number, whole
from ..tables.headings import is_merged, unmerged
from ..tables.layout import Layout, choose_decimal, headed_layout
from ..tables.odd_ones import set_aside_odd_ones
from ..tables.orientation import choose_orientation
from ..tables.parse import fitted, parse_matrix
from ..tables.table import EDGE, find_table, skipped_lines
from ..tables.text import Text, spread

_CLUSTERING = {"GID", "AID", "GWEIGHT", "EWEIGHT", "GORDER", "EORDER"}


def read_plain(text: Text, options: ReadOptions) -> Parsed:
    """Read a table by its proposed layout, and note each thing that was not taken as a value."""
    layout = _propose(text, options)
    table, reading, notes = layout.table, layout.reading, layout.notes
    clustering = {place for place in layout.text if table.header[place].upper() in _CLUSTERING}
    block = parse_matrix(table, text=set(layout.text) - clustering, ignored=layout.ignored | clustering)
    other_kinds.refuse_other_shapes(table, block)
    if table.top is None:
        notes.append("The first row holds values, not names, so the columns were numbered.")
    lacks_last_value = text.rows[-1].line[-1] == table.dialect.delimiter and layout.values[-1] == len(table.header) - 1
    if lacks_last_value and not text.ends_its_line:
        notes.append("The file stops before its last value. Check that it is not cut short.")
    left_out = (*reading.left_out, *skipped_lines(table.skipped))
    reading = replace(reading, format="PCL or CDT" if clustering else reading.format, left_out=left_out)
    parsed = Parsed(reading, block, table.header, _annotation_rows(layout), notes=notes)
    return _with_notes(_with_unnamed_classes(parsed))


def _propose(text: Text, options: ReadOptions) -> Layout:
    """Raises NotAMatrixError for another kind of table, and AmbiguousFileError where only the user can tell."""
    layout, chosen = headed_layout(find_table(text), options), options.annotations
    table, numeric = layout.table, layout.values
    titles, guessed = names.distinct(table.header, "column"), fact_columns(table, numeric)
    other_kinds.refuse_results(table, [place for place in numeric if place not in guessed])
    layout.set_aside(guessed if chosen is None else {place for place in numeric if titles[place] in chosen}, [])
    if not layout.values:
        raise other_kinds.no_values_error(table)
    if options.orientation is None and chosen is None:
        other_kinds.refuse_sample_sheet(table, layout.values)
    outer_rows = set_aside_fact_rows(layout, chosen)
    choose_decimal(layout, options.decimal)
    choose_orientation(layout, options.orientation)
    if chosen is None:
        set_aside_odd_ones(layout)
    facts = [titles[place] for place in sorted(set(numeric) - set(layout.values))]
    facts += [title for row, title in outer_rows.items() if row in layout.annotation_rows]
    offered = [*facts, *(titles[place] for place in spread(numeric, 1, EDGE)), *outer_rows.values()]
    layout.record(annotations=tuple(facts), annotation_choices=tuple(dict.fromkeys(offered)))
    return layout


def _annotation_rows(layout: Layout) -> dict[str, list[str]]:
    """A row with no title holds the classes. A class in a merged cell covers all its columns."""
    titles, rows = list[str](), []
    for row, title in zip(layout.annotation_rows, layout.row_titles(layout.annotation_rows), strict=True):
        cells = fitted(layout.table, row, layout.values[-1] + 1)
        labels = [cells[place] for place in layout.values]
        if title.upper() not in _CLUSTERING:
            rows.append(unmerged(labels) if (not title or names.is_class(title)) and is_merged(labels) else labels)
            titles.append(title or ("" if "class" in titles else "class"))
    return dict(zip(names.distinct(titles, "row"), rows, strict=True))


def _with_unnamed_classes(parsed: Parsed) -> Parsed:
    """Classes may stand in a column with no heading, or in place of the samples' names."""
    block, header = parsed.block, list(parsed.header)
    if parsed.reading.orientation == "samples in rows":
        unnamed = [i for i, cells in block.text.items() if not header[i] and 1 < len(set(cells)) <= 0.7 * len(cells)]
        if unnamed and "class" not in header:
            header[unnamed[-1]] = "class"
        return replace(parsed, header=header)
    groups = [whole(header[place]) for place in block.columns]
    are_classes = all(groups) and 2 <= len(set(map(names.folded, groups))) <= min(len(groups) / 2, 20)
    if not are_classes or "class" in parsed.annotation_rows:
        return parsed
    if all(map(is_number, groups)):
        header = [heading if place in block.text else "" for place, heading in enumerate(header)]
    notes = [*parsed.notes, "The column headings repeat, so they were taken as classes."]
    return replace(parsed, header=header, annotation_rows={**parsed.annotation_rows, "class": groups}, notes=notes)


def _with_notes(parsed: Parsed) -> Parsed:
    """Name the rows and columns that are not values, unless that is only a first column of ids."""
    of_columns, of_rows = ("sample", "gene") if parsed.reading.orientation == "samples in rows" else ("gene", "sample")
    titles, notes = [title or f"column {place}" for place, title in enumerate(parsed.header, 1)], list(parsed.notes)
    if (columns := [place for place, cells in parsed.block.text.items() if any(cells)]) not in ([], [0]):
        listed = listing((titles[place] for place in columns), 12)
        notes.append(f"These columns were read as ids and {of_columns} annotations, not as values: {listed}.")
        if of_columns == "sample":  # a measurement of the patient can look just like a gene
            first, last = titles[parsed.block.columns[0]], titles[parsed.block.columns[-1]]
            notes.append(f"The other columns, from “{first}” to “{last}”, were read as genes.")
    if parsed.annotation_rows:
        listed = listing(parsed.annotation_rows, 12)
        notes.append(f"These rows were read as {of_rows} annotations, not as values: {listed}.")
    return replace(parsed, notes=notes)
