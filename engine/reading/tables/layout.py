"""The proposed layout of a plain table: what each row and column is, from a preview and the user's corrections."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from ...data import names
from ...errors import InputError
from ...types import Array
from ...wording import listing
from ..options import DECIMALS, ORIENTATIONS, AmbiguousFileError, Reading, ReadOptions
from . import other_kinds
from .annotations import evident_annotations, is_coded, odd_ones, stem
from .dialect import decimal_mark, is_number, to_numbers
from .headings import find_headings, is_text_row
from .orientation import IN_ROWS, Outline, find_orientation
from .parse import parse
from .quantities import find_quantities
from .table import EDGE, Table, find_table
from .text import Row, Text, spread

_FORMATS = {"\t": "Tab-separated table", ",": "CSV", ";": "CSV with semicolons"}
_COUNTER = re.compile(rf'(?:"?\d*"?[\t,;])?"?({names.READ_COUNTER})"?[\t,; ]')


@dataclass
class Layout:
    """The columns of `values` and the `ignored` ones, by place. The rest are text, as are the `annotation_rows`."""

    table: Table
    values: list[int]
    ignored: set[int]
    annotation_rows: list[Row]
    reading: Reading
    notes: list[str] = field(default_factory=list)

    @property
    def probe(self) -> list[int]:
        """Enough of the value columns to judge a row by."""
        return spread(self.values, 30, 24)

    @property
    def text(self) -> list[int]:
        return sorted(set(range(len(self.table.header))) - set(self.values) - self.ignored)

    def row_titles(self, rows: list[Row]) -> list[str]:
        text = self.text
        return [next(filter(None, (self.table.padded(row)[place] for place in text)), "") for row in rows]

    def numbers(self) -> Array:
        """The previewed values."""
        probe, rows = self.probe, self.table.preview
        cells = [cells[place] for cells in map(self.table.padded, rows) for place in probe]
        return to_numbers(cells, self.table.dialect.decimal)[0].reshape(len(rows), len(probe))

    def record(self, **decisions: object) -> None:
        self.reading = replace(self.reading, **decisions)  # type: ignore[arg-type]

    def set_aside(self, columns: set[int], rows: list[Row]) -> None:
        """Take columns and rows as annotations."""
        self.values = [place for place in self.values if place not in columns]
        self.annotation_rows += rows
        if rows:
            self.table = replace(self.table, rows=[row for row in self.table.rows if row not in rows])


def propose(text: Text, options: ReadOptions) -> Layout:
    """Raises NotAMatrixError for another kind of table, and AmbiguousFileError where only the user can tell."""
    layout = _headed_layout(find_table(text), options)
    _leave_out_counters(layout)
    numeric, guessed = layout.values, evident_annotations(layout.table, layout.values)
    other_kinds.refuse_results(layout.table, [place for place in numeric if place not in guessed])
    titles, chosen = names.distinct(layout.table.header, "column"), options.annotations
    layout.set_aside(guessed if chosen is None else {place for place in numeric if titles[place] in chosen}, [])
    if not layout.values:
        raise other_kinds.no_values_error(layout.table)
    if options.orientation is None and chosen is None:
        other_kinds.refuse_sample_sheet(layout.table, layout.values)
    edges = spread(layout.table.preview, 1, EDGE)
    keys = {row: title or f"line {row.number}" for row, title in zip(edges, layout.row_titles(edges), strict=True)}
    keys = {row: key for row, key in keys.items() if not is_text_row(layout.table.padded(row), layout.probe)}
    layout.set_aside(set(), _annotation_rows(layout, edges, keys, chosen))
    _choose_decimal(layout, options)
    _choose_orientation(layout, options)
    if chosen is None:
        _set_aside_odd_ones(layout)
    facts = [titles[place] for place in sorted(set(numeric) - set(layout.values))]
    facts += [key for row, key in keys.items() if row in layout.annotation_rows]
    offered = [*(titles[place] for place in spread(numeric, 1, EDGE)), *keys.values()]
    layout.record(annotations=tuple(facts), annotation_choices=tuple(dict.fromkeys((*facts, *offered))))
    return layout


def _headed_layout(table: Table, options: ReadOptions) -> Layout:
    """The columns of numbers under their names, with one quantity for each sample."""
    if not table.rows:
        raise InputError(f"{table.name} has no rows of numbers. An expression table has a header, then rows of values.")
    middle, last = (table.padded(table.rows[place]) for place in (len(table.rows) // 2, -1))
    places = range(len(table.header))
    numeric = [i for i in places if (is_number(middle[i]) and is_number(last[i])) or table.holds_numbers(i)]
    if not numeric:
        raise other_kinds.no_values_error(table)
    headings = find_headings(table, spread(numeric, 30, 24))
    table = headings.table
    if len(table.header) < 2:
        raise InputError(f"{table.name} is not a table of expression values: it has only one column.")
    numeric = sorted([*numeric, *_unseen_values(table, numeric)])
    found = find_quantities(table, numeric, headings.subheadings, options.quantity)
    table = replace(table, header=[found.samples.get(place, heading) for place, heading in enumerate(table.header)])
    kind, others = _FORMATS.get(table.dialect.delimiter, "Delimited table"), len(found.other)
    left_out = (f"{others:,} other columns of the samples, such as calls and p-values, were left out.",) * bool(others)
    reading = Reading(format=kind, quantity=found.chosen, quantities=found.choices, left_out=left_out)
    values = list(found.samples) or [place for place in numeric if place not in found.other]
    return Layout(table, values, found.other, headings.annotations, reading)


def _unseen_values(table: Table, numeric: list[int]) -> list[int]:
    """Columns with no number in the preview that belong with the values. An empty one is judged by all its rows."""
    alike, header = stem(table.header[numeric[0]]), table.header
    others = [place for place in set(range(len(header))).difference(numeric) if header[place]]
    found = {place for place in others if numeric[0] < place < numeric[-1] and stem(header[place]) == alike}
    blank = [i for i in others if not table.column(i) and (i > numeric[0] or stem(header[i]) == alike)]
    for place, cells in parse(table, text=blank, ragged=True).text.items() if blank else ():
        is_named_alike = names.is_word(header[place]) <= names.is_word(header[numeric[0]])
        if any(map(is_number, cells)) or (is_named_alike and names.MISSING.issuperset(cells)):
            found.add(place)
    return list(found)


def _leave_out_counters(layout: Layout) -> None:
    """HTSeq and STAR list the reads that they gave to no gene among the genes, and people put totals on top."""
    counters = {row.number: match[1] for row in layout.table.rows if (match := _COUNTER.match(row.line))}
    first = {row.number: layout.table.cells(row)[0] for row in layout.table.rows[:2]}
    counters |= {number: name for number, name in first.items() if names.is_summary(name)}
    if 0 < len(counters) < len(layout.table.rows):
        layout.table = replace(layout.table, rows=[row for row in layout.table.rows if row.number not in counters])
        layout.record(
            left_out=(
                *layout.reading.left_out,
                f"Rows of counters or totals were left out: {listing(counters.values())}.",
            )
        )


def _annotation_rows(
    layout: Layout, edges: list[Row], keys: dict[Row, str], chosen: tuple[str, ...] | None
) -> list[Row]:
    """The outer rows of text, and those rows of numbers, which have `keys`, that are named or coded as facts."""

    def is_fact(row: Row) -> bool:
        if row not in keys:
            return len(layout.values) > 1
        if chosen is not None:
            return keys[row] in chosen
        cells = [layout.table.padded(row)[place] for place in layout.probe]
        if keys[row] == f"line {row.number}":
            return row == edges[0] and layout.values[0] > 0 and is_coded(cells)
        return names.is_sample_fact(keys[row])

    rows = list(filter(is_fact, edges))
    return rows if len(rows) < len(layout.table.rows) else []


def _choose_decimal(layout: Layout, options: ReadOptions) -> None:
    table, probe = layout.table, layout.probe
    rows = map(table.padded, spread(table.preview, 30, 4))
    numbers = [cells[place] for cells in rows for place in probe if is_number(cells[place])]
    mark = options.decimal or decimal_mark(numbers, table.dialect.delimiter)
    if mark is None or mark not in DECIMALS:
        example = next((number for number in numbers if "." in number), "1.234")
        raise AmbiguousFileError(f"In {table.name}, {example} could also be over a thousand.", "decimal", DECIMALS)
    layout.table = replace(table, dialect=replace(table.dialect, decimal=mark))
    if has_commas := mark == "," or any("," in number for number in numbers):
        layout.notes.append(f"Numbers were read as in {'1.234,5' if mark == ',' else '1,234.5'}.")
    is_open = has_commas or table.dialect.delimiter == ";" or options.decimal
    layout.record(decimal=mark, decimals=tuple(DECIMALS) if is_open else ())


def _choose_orientation(layout: Layout, options: ReadOptions) -> None:
    table = layout.table
    headings = [table.header[place] for place in layout.probe]
    outline = Outline(
        table.name,
        (len(table.rows), len(layout.values)),
        layout.numbers(),
        headings,
        [(table.header[place], cells) for place in layout.text[:50] if (cells := table.column(place))],
        has_sample_rows=bool(layout.annotation_rows) or (all(headings) and len(set(headings)) <= len(headings) / 2),
        has_quantities=bool(layout.ignored) or "GWEIGHT" in table.header,
    )
    orientation, is_guess = (options.orientation, False) if options.orientation else find_orientation(outline)
    layout.record(orientation=orientation, orientations=ORIENTATIONS, doubts=("orientation",) * is_guess)
    if is_guess:
        layout.notes.insert(0, f"Are the samples in the rows or the columns? The guess is {orientation}.")


def _set_aside_odd_ones(layout: Layout) -> None:
    """Facts with unknown names: columns that text cuts off from the values, and outer lines that stand out."""
    table, in_rows = layout.table, layout.reading.orientation == IN_ROWS
    layout.set_aside(_cut_off(layout), [])
    probe, numbers, titles = layout.probe, layout.numbers(), layout.row_titles(table.preview)
    headings = [table.header[place] for place in probe]
    columns = dict(odd_ones(headings, numbers.T, are_genes=in_rows, are_columns=True))
    numbers = numbers[:, [not columns.get(i) for i in range(len(probe))]]
    rows = dict(odd_ones(titles, numbers, are_genes=not in_rows, are_columns=False))
    ends = (range(len(titles)), range(len(titles) - 1, -1, -1))
    outermost = {i for end in ends for i in end[: next((n for n, i in enumerate(end) if not rows.get(i)), 0)]}
    sure = {probe[i] for i, is_sure in columns.items() if is_sure}
    layout.set_aside(sure, [table.preview[i] for i in sorted(outermost)])
    doubtful = [headings[i] for i in columns if not columns[i]] + [titles[i] for i in rows if i not in outermost]
    if doubtful:
        layout.notes.append(f"These were read as values, but are unlike the others: {listing(doubtful)}. Check them.")
        layout.record(doubts=(*layout.reading.doubts, "annotations"))


def _cut_off(layout: Layout) -> set[int]:
    """A few columns beyond a column of text, unless they are named like the main run of values."""
    header, values = layout.table.header, set(layout.values)
    fences = {place for place in layout.text if any(not is_number(cell) for cell in layout.table.column(place))}
    runs = [values.intersection(run) for _, run in groupby(range(len(header)), fences.__contains__)]
    main = max(runs, key=len)
    if len(main) < 4 or len(main) < 2 * (len(values) - len(main)):
        return set()
    stems = {stem(header[place]) for place in spread(sorted(main), 50, EDGE)}
    is_named = names.GENE_NAME.search if layout.reading.orientation == IN_ROWS else names.SAMPLE_NAME.search
    return {place for place in values - main if stem(header[place]) not in stems and not is_named(header[place])}
