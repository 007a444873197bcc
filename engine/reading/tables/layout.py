"""The proposed layout of a plain table: what each row and column is, or why it is no expression matrix."""

import re
from dataclasses import dataclass, field, replace
from itertools import combinations

from ...core import names
from ...core.identifiers import symbol_by
from ...errors import InputError
from ...wording import listing
from ..limits import MAX_SAMPLES
from ..options import DECIMALS, AmbiguousFileError, NotAMatrixError, Reading, ReadOptions
from .headings import find_headings, find_quantities
from .parse import Block, parse
from .table import EDGE, Row, TextTable, decimal_mark, is_integer, is_number, spread

_FORMATS = {"\t": "Tab-separated table", ",": "CSV", ";": "CSV with semicolons"}
_COUNTER = re.compile(rf'(?:"?\d*+"?[\t,;])?"?({names.READ_COUNTER})"?[\t,; ]')


def are_human_genes(cells: list[str]) -> bool:
    symbols = {cell.upper() for cell in cells if cell[:1].isalpha() and len(cell) > 2}
    return len(symbols) > 2 and 2 * sum(symbol in symbol_by("symbol") for symbol in symbols) > len(cells)


def no_values_error(table: TextTable) -> InputError:
    """A table with no expression values is a sample sheet, unless it is about genes or is no table at all."""
    could_be_sheet = 1 < len(table.header) < 2000 and len(table.rows) <= MAX_SAMPLES
    if not could_be_sheet or any(map(names.is_gene_id, table.header[:50])):
        return InputError(f"{table.name} has no column of numbers that could be expression values.")
    return NotAMatrixError(
        f"{table.name} is a sample sheet: it describes samples but has no expression values. Give it with its matrix."
    )


def refuse_results(table: TextTable, values: list[int]) -> None:
    """Fold changes and p-values beside no more than the means of two groups."""
    statistics = [heading for heading in table.header[:200] if names.is_statistic(heading)]
    if len(statistics) > 1 and len(values) <= 2:
        raise NotAMatrixError(
            f"{table.name} is a table of results, with {listing(statistics, 3)} for each gene. "
            "Give the expression matrix that it was worked out from, which has a column for each sample.",
            "results table",
        )


def refuse_sample_sheet(table: TextTable, values: list[int]) -> None:
    """Its numbers are headed by words, and are few beside its other columns or a mix of counts and measurements."""
    facts = [heading for place, heading in enumerate(table.header[:200]) if heading and place not in values[:200]]
    if len(values) > 100 or not any(map(names.is_sample_fact, facts)) or any(map(names.is_gene_id, facts)):
        return
    headings = [table.header[place] for place in values]
    words = [title for title in headings if names.is_word(title) or re.search(r"(?i)[a-z]{2}[_ .][a-z]{2}", title)]
    is_mixed = len({all(map(is_integer, table.column(place))) for place in values}) > 1
    is_few = len(values) <= len(facts)
    is_sheet = (2 * len(words) > len(values) and (is_few or is_mixed)) or 3 * len(values) <= len(facts) + 1
    if is_sheet and not are_human_genes(headings):
        raise no_values_error(table)


def refuse_other_shapes(table: TextTable, block: Block) -> None:
    """A long table would pass for a single sample, and tables pasted side by side would mix up their genes."""
    for (left, one), (right, other) in combinations(list(block.text.items())[:8], 2):
        title = table.header[left]
        is_amid_values = left < block.columns[0] < right < block.columns[-1]
        if is_amid_values and title == table.header[right] and names.is_id(title) and one != other:
            raise InputError(f"{table.name} has two columns “{title}” that differ. Merge its tables by that id first.")
        counts = (len(set(one)), len(set(other))) if len(block.columns) == 1 else (0, 0)
        if min(counts) > 1 and len(set(zip(one, other, strict=True))) == len(one) >= 0.8 * counts[0] * counts[1]:
            raise InputError(
                f"{table.name} has a row for each pair of “{title}” and “{table.header[right]}”. "
                "Pivot it, to a row for each gene and a column for each sample."
            )


@dataclass
class Layout:
    """The columns of `values` and the `ignored` ones, by place. The rest are text, as are the `annotation_rows`."""

    table: TextTable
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


def headed_layout(table: TextTable, options: ReadOptions) -> Layout:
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
    found, left_out = find_quantities(table, numeric, subheadings, options.quantity), []
    counters = _counters(table, next((place for place in numeric if place), 1))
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


def _unseen_values(table: TextTable, numeric: list[int]) -> list[int]:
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


def _counters(table: TextTable, first_value: int) -> dict[int, str]:
    """HTSeq and STAR list the reads that they gave to no gene among the genes, and people put totals on top."""
    found = {row.number: match[1] for row in table.rows if (match := _COUNTER.match(row.line))}
    for row in spread(table.rows, 1, EDGE):  # after other text, such as a symbol or a row's number
        for cell in table.cells(row)[:first_value]:
            if cell not in ("ambiguous", "*") and re.fullmatch(names.READ_COUNTER, cell):
                found[row.number] = cell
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
