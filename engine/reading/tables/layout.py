"""The proposed layout of a plain table: what each row and column is."""

import re
from dataclasses import dataclass, field, replace

from ...data import names
from ...errors import InputError
from ...wording import listing
from ..options import DECIMALS, AmbiguousFileError, Reading, ReadOptions
from .dialect import decimal_mark, is_number
from .headings import find_headings
from .other_kinds import no_values_error
from .parse import parse
from .quantities import find_quantities
from .table import Table
from .text import Row, spread

_FORMATS = {"\t": "Tab-separated table", ",": "CSV", ";": "CSV with semicolons"}
_COUNTER = re.compile(rf'(?:"?\d*+"?[\t,;])?"?({names.READ_COUNTER})"?[\t,; ]')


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

    def record(self, **decisions: object) -> None:
        self.reading = replace(self.reading, **decisions)  # type: ignore[arg-type]

    def set_aside(self, columns: set[int], rows: list[Row]) -> None:
        """Take columns and rows as annotations."""
        self.values = [place for place in self.values if place not in columns]
        self.annotation_rows += rows
        if rows:
            self.table = replace(self.table, rows=[row for row in self.table.rows if row not in rows])


def headed_layout(table: Table, options: ReadOptions) -> Layout:
    """The columns of numbers under their names, with one quantity for each sample, and without rows of counters."""
    if not table.rows:
        raise InputError(f"{table.name} has no rows of numbers. An expression table has a header, then rows of values.")
    middle, last = (table.padded(table.rows[place]) for place in (len(table.rows) // 2, -1))
    places = range(len(table.header))
    numeric = [i for i in places if (is_number(middle[i]) and is_number(last[i])) or table.holds_numbers(i)]
    if not numeric:
        raise no_values_error(table)
    table, subheadings, annotations = find_headings(table, spread(numeric, 30, 24))
    if len(table.header) < 2:
        raise InputError(f"{table.name} is not a table of expression values: it has only one column.")
    numeric = sorted([*numeric, *_unseen_values(table, numeric)])
    found, counters, left_out = find_quantities(table, numeric, subheadings, options.quantity), _counters(table), []
    if found.other:
        left_out.append(f"{len(found.other):,} other columns of the samples, such as calls or p-values, were left out.")
    if counters:
        left_out.append(f"Rows of counters or totals were left out: {listing(counters.values())}.")
        table = replace(table, rows=[row for row in table.rows if row.number not in counters])
    table = replace(table, header=[found.samples.get(place, heading) for place, heading in enumerate(table.header)])
    kind = _FORMATS.get(table.dialect.delimiter, "Delimited table")
    reading = Reading(format=kind, quantity=found.chosen, quantities=found.choices, left_out=tuple(left_out))
    values = list(found.samples) or [place for place in numeric if place not in found.other]
    return Layout(table, values, found.other, annotations, reading)


def _unseen_values(table: Table, numeric: list[int]) -> list[int]:
    """Columns with no number in the preview that belong with the values. An empty one is judged by all its rows."""
    alike, header = names.stem(table.header[numeric[0]]), table.header
    others = [place for place in set(range(len(header))).difference(numeric) if header[place]]
    found = {place for place in others if numeric[0] < place < numeric[-1] and names.stem(header[place]) == alike}
    blank = [i for i in others if not table.column(i) and (i > numeric[0] or names.stem(header[i]) == alike)]
    for place, cells in parse(table, text=blank, ragged=True).text.items() if blank else ():
        is_named_alike = names.is_word(header[place]) <= names.is_word(header[numeric[0]])
        if any(map(is_number, cells)) or (is_named_alike and names.MISSING.issuperset(cells)):
            found.add(place)
    return list(found)


def _counters(table: Table) -> dict[int, str]:
    """HTSeq and STAR list the reads that they gave to no gene among the genes, and people put totals on top."""
    found = {row.number: match[1] for row in table.rows if (match := _COUNTER.match(row.line))}
    if set(found.values()) == {"ambiguous"}:  # on its own, this is a class
        found = {}
    first = {row.number: table.cells(row)[0] for row in table.rows[:2]}
    found |= {number: name for number, name in first.items() if names.is_summary(name) and name != "SD"}
    return found if len(found) < len(table.rows) else {}


def choose_decimal(layout: Layout, wanted: str | None) -> None:
    table, probe = layout.table, layout.probe
    rows = map(table.padded, spread(table.preview, 30, 4))
    numbers = [cells[place] for cells in rows for place in probe if is_number(cells[place])]
    mark = wanted or decimal_mark(numbers, table.dialect.delimiter)
    if mark is None or mark not in DECIMALS:
        example = next((number for number in numbers if "." in number), "1.234")
        raise AmbiguousFileError(f"In {table.name}, {example} could also be over a thousand.", "decimal", DECIMALS)
    layout.table = replace(table, dialect=replace(table.dialect, decimal=mark))
    if has_commas := mark == "," or any("," in number for number in numbers):
        layout.notes.append(f"Numbers were read as in {'1.234,5' if mark == ',' else '1,234.5'}.")
    is_open = has_commas or table.dialect.delimiter == ";" or wanted
    layout.record(decimal=mark, decimals=tuple(DECIMALS) if is_open else ())
