"""The rows at the top and foot of a plain table that are not values."""

from collections import deque
from collections.abc import Iterator, Sequence

from ..data import names
from .block import Row, fitted, trimmed
from .guess import is_coded
from .layout import evenly_spaced, is_merged, is_text_row
from .source import MISSING, Dialect, is_number

_DEPTH = 12  # how many rows at the foot may be something other than values


class Margins:
    """Sets aside the rows at the top and foot of a table that hold annotations, totals or remarks.

    Attributes:
        titles: the name of each annotation row, and `cells` its text under the value columns.
        choices: the rows of numbers that could be annotations; `numeric` are those taken as such.
        footer: the rows that were skipped.
    """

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
                if len(tail) > _DEPTH:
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
        if self._words and (not names.bare(title) or names.is_id(title)) and MISSING.issuperset(labels):
            return True
        if len(labels) < 2 or not is_text_row(cells, evenly_spaced(self._values)):
            key = title or f"line {row.number}"
            self.choices.append(key)
            is_named = names.is_class(title) or names.is_covariate(title) or title == "AID"
            is_unnamed_class = bool(self._words) and not title and is_coded(labels)
            if not (is_named or is_unnamed_class if self._chosen is None else key in self._chosen):
                return False
            self.numeric.append(key)
        elif not title and len(set(labels)) == 1:  # units
            self.footer.append(row)
            return True
        if (not title or names.is_class(title)) and is_merged(labels):
            for place in range(1, len(labels)):
                labels[place] = labels[place] or labels[place - 1]
        self.titles.append(title or ("" if "class" in self.titles else "class"))
        self.cells.append(labels)
        return True

    def _is_footer(self, row: Row, above: Row) -> bool:
        """A total, or a remark. A lone id is neither: there the file was cut."""
        cells, upper = self._dialect.split(row.line), self._dialect.split(above.line)
        filled = trimmed(cells)
        is_apart = row.number > above.number + 1 or not cells[0][:1].isalnum()
        is_remark = is_apart or bool(names.PROSE.search(cells[0]) and not names.PROSE.search(upper[0]))
        is_short = (len(cells) < self._width or len(filled) == 1) and not any(map(is_number, filled[1:]))
        found = names.is_summary(cells[0]) or (is_short and is_remark)
        if found:
            self.footer.append(row)
        return found
