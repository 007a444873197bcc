"""Plain tables in either orientation: CSV, tab-separated text, R's write.table, PCL and CDT."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from . import names
from .assemble import Parsed, whole
from .block import Row, fitted, read_block, rows_of, trimmed
from .layout import Layout, find_layout, guess_orientation, is_coded, is_text_row, numeric_annotations, spread
from .options import ORIENTATIONS, Reading, ReadOptions
from .source import MISSING, Dialect, Text, decimal_mark, is_number, sniff

_CLUSTERING = {"GID", "AID", "GWEIGHT", "EWEIGHT", "GORDER", "EORDER"}
_FORMATS = {"\t": "Tab-separated table", ",": "CSV", ";": "CSV with semicolons"}
_PROSE = re.compile(r":( |$)|\S \S+ \S")
_EDGE = 6  # how many rows at the foot, and columns at either side, may be something other than values


def read_table(text: Text, options: ReadOptions) -> Parsed:
    """Read a table whose layout has to be inferred, and note each thing that was not taken as a value."""
    rows = rows_of(text)
    head = _head(rows)
    dialect = sniff(row.line for row in head[-60:])
    table = [dialect.split(row.line) for row in head]
    layout = find_layout(text.name, head, table)
    header, titles = layout.header, names.distinct(layout.header, "column")

    quality = _quality_columns(layout)
    numeric = [column for column in layout.numeric if column not in quality]
    guessed = numeric_annotations(replace(layout, numeric=numeric or layout.numeric))
    chosen = options.annotations
    facts = set(guessed if chosen is None else (column for column in numeric if titles[column] in chosen))
    values = [column for column in numeric if column not in facts]
    words = sorted(set(range(len(header))) - set(values) - quality)
    numbers = [cells[column] for cells in layout.body[:100] for column in spread(values) if is_number(cells[column])]
    dialect = replace(dialect, decimal=options.decimal or decimal_mark(numbers, dialect.delimiter))
    margins = _Margins(text.name, dialect, header, values, words, chosen)

    below = (row for i, row in enumerate(head) if i >= layout.start and i != layout.header_row)
    block = read_block(text.name, margins.body(chain(below, rows)), dialect, header, text=words, ignored=quality)
    about_columns = dict(zip(names.distinct(margins.titles, "row"), margins.cells, strict=True))
    is_cluster = not _CLUSTERING.isdisjoint(title.upper() for title in (*header[:_EDGE], *about_columns))
    about_columns = {title: cells for title, cells in about_columns.items() if title.upper() not in _CLUSTERING}
    block = replace(block, text={i: cells for i, cells in block.text.items() if header[i].upper() not in _CLUSTERING})

    groups = [whole(header[column]) for column in values]
    names_are_classes = all(groups) and 2 <= len(set(groups)) <= min(len(groups) / 2, 20)
    has_class_row = bool(about_columns or quality) or is_cluster or names_are_classes
    orientation = options.orientation or guess_orientation(
        layout, values, words, rows=len(block.values), has_class_row=has_class_row
    )
    notes = []
    if orientation == "samples in rows":
        header = _with_class_named(header, block.text)
    elif names_are_classes:
        about_columns.setdefault("class", groups)
        notes.append("The column headings repeat, so they were taken as classes.")
        if all(map(is_number, groups)):
            header = [title if column in block.text else "" for column, title in enumerate(header)]

    kind = "sample" if orientation == "samples in rows" else "gene"
    kept = [titles[column] for column, cells in block.text.items() if header[column] and any(cells)]
    if (
        len(kept) > 1
        or facts.intersection(block.text) - {0}
        or any(column > values[0] for column in block.text if header[column])
    ):
        notes.append(f"These columns were read as {kind} annotations, not as values: {names.listing(kept, 12)}.")
    if about_columns and not names_are_classes:
        notes.append(f"These rows were read as annotations, not as values: {names.listing(list(about_columns), 12)}.")
    if quality:
        notes.append(f"Columns of detection calls, p-values or flags ({len(quality):,}) were left out.")
    if skipped := [row.line.strip("\t,; ") for row in (*head[: layout.start], *margins.footer)]:
        notes.append(f"Lines above or below the table were skipped: {names.listing(skipped, 3)}.")
    if layout.header_row is None:
        notes.append("The first row holds values, not names, so the columns were numbered.")
    has_commas = dialect.decimal == "," or any("," in number for number in numbers)
    if has_commas:
        notes.append(f"Numbers were read as in {'1.234,5' if dialect.decimal == ',' else '1,234.5'}.")

    choices = sorted({*guessed, *facts, *spread(numeric, 2 * _EDGE)})
    reading = Reading(
        format="PCL or CDT" if is_cluster else _FORMATS.get(dialect.delimiter, "Delimited table"),
        orientation=orientation,
        orientations=ORIENTATIONS,
        annotations=(*(titles[column] for column in sorted(facts)), *margins.numeric),
        annotation_choices=tuple(dict.fromkeys((*(titles[column] for column in choices), *margins.choices))),
        decimal=dialect.decimal,
        decimals=(".", ",") if has_commas or dialect.delimiter == ";" or options.decimal else (),
    )
    return Parsed(reading, block, header, about_columns, notes=notes)


def _head(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to judge a table by: fewer if they are long."""
    head, size = [], 0
    for row in rows:
        head.append(row)
        size += len(row.line)
        if (size > 300_000 and sum(10 * len(other.line) > len(row.line) for other in head[-12:]) == 12) or len(
            head
        ) == 400:
            break
    return head


def _quality_columns(layout: Layout) -> set[int]:
    """The calls, detection p-values and flags that stand beside each sample's values."""
    first = layout.body[0]
    calls = {
        column
        for column, cell in enumerate(first)
        if cell in ("A", "M", "P") and all(cells[column] in ("A", "M", "P", "NC", "") for cells in layout.body)
    }
    found = calls | {column for column, title in enumerate(layout.header) if names.QUALITY.search(title)}
    return found if len(found) >= max(2, len(layout.header) // 5) else set()


def _with_class_named(header: list[str], text: dict[int, list[str]]) -> list[str]:
    """The header, with "class" over the last unnamed column that groups the samples."""
    unnamed = [
        column for column, cells in text.items() if not header[column] and 1 < len(set(cells)) <= 0.7 * len(cells)
    ]
    if not unnamed or "class" in header:
        return header
    return ["class" if column == unnamed[-1] else title for column, title in enumerate(header)]


class _Margins:
    """Sets aside the rows at the top and foot of a table that hold annotations, totals or remarks."""

    def __init__(
        self,
        name: str,
        dialect: Dialect,
        header: Sequence[str],
        values: Sequence[int],
        words: Sequence[int],
        chosen: Sequence[str] | None,
    ) -> None:
        self._name, self._dialect, self._width = name, dialect, len(header)
        self._values, self._words, self._chosen = values, words, chosen
        self.titles: list[str] = []
        self.cells: list[list[str]] = []
        self.numeric: list[str] = []
        self.choices: list[str] = []
        self.footer: list[Row] = []

    def body(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The rows of values. Lines that start with # are comments wherever they stand."""
        tail: deque[Row] = deque()
        for row in rows:
            if row.line.startswith("#") and row.line.count(self._dialect.delimiter) != self._width - 1:
                self.footer.append(row)
            elif tail or not self._takes(row):
                tail.append(row)
                if len(tail) > _EDGE:
                    yield tail.popleft()
        while len(tail) > 1 and (self._is_footer(tail[-1], tail[-2]) or self._takes(tail[-1])):
            tail.pop()
        yield from tail

    def _takes(self, row: Row) -> bool:
        """Keep the row as an annotation if it is one."""
        cells = self._dialect.split(row.line)
        if len(cells) < self._width:
            return False
        cells = fitted(self._name, row, self._dialect, self._width)
        title = next((cells[column] for column in self._words if cells[column]), "")
        labels = [cells[column] for column in self._values]
        if self._words and not title and MISSING.issuperset(labels):
            return True
        if not is_text_row(cells, spread(self._values)):
            key = title or f"line {row.number}"
            self.choices.append(key)
            is_named = names.is_class(title) or names.is_covariate(title)
            is_unnamed_class = bool(self._words) and not title and is_coded(labels)
            if not (is_named or is_unnamed_class if self._chosen is None else key in self._chosen):
                return False
            self.numeric.append(key)
        self.titles.append(title or ("" if "class" in self.titles else "class"))
        self.cells.append(labels)
        return True

    def _is_footer(self, row: Row, above: Row) -> bool:
        """A total, or a remark. A lone id is neither: there the file was cut."""
        cells, upper = self._dialect.split(row.line), self._dialect.split(above.line)
        filled = trimmed(cells)
        is_apart = row.number > above.number + 1 or not cells[0][:1].isalnum()
        is_remark = is_apart or bool(_PROSE.search(cells[0]) and not _PROSE.search(upper[0]))
        is_short = (len(cells) < self._width or len(filled) == 1) and not any(map(is_number, filled[1:]))
        found = names.is_summary(cells[0]) or (is_short and is_remark)
        if found:
            self.footer.append(row)
        return found
