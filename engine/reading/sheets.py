"""A sample sheet: which of its columns names the samples, and what it says of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..data import names
from ..errors import InputError
from ..wording import listing
from .matching import Matches, match_by_part, match_exactly, match_loosely
from .options import AmbiguousFileError
from .tables.annotations import stem
from .tables.parse import parse_text
from .tables.table import counts_up, find_table
from .tables.text import Text

_REFERENCE = re.compile(r"\b(reference|pool(ed)?)\b", re.I)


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
        for title, cells in self.columns.items():
            said = [{cells[row] for row in own} - {""} for own in rows]
            if (disputed := next((own for own, seen in zip(rows, said, strict=True) if len(seen) > 1), None)) is None:
                table[title] = [min(seen, default="") for seen in said]
            elif (
                self.key
                and title != self.key
                and (len(self.columns) == 2 or (names.is_class(title) and title != "Label"))
            ):
                raise InputError(
                    f"{self.name} has two different rows for the sample “{self.columns[self.key][disputed[0]]}”: "
                    f"they disagree on “{title}”."
                )
        return {title: cells for title, cells in table.items() if title != self.key}

    def _own_rows(self, sample: int) -> list[int]:
        """A two-colour array has a second row, for the reference that it was compared with."""
        rows = self.rows.get(sample, [])
        if len(rows) < 2:
            return rows
        return [
            row for row in rows if not any(_REFERENCE.search(cells[row]) for cells in self.columns.values())
        ] or rows


def read_sheet(text: Text, samples: Sequence[str], key: str | None = None) -> Sheet:
    """Read a sheet that lies either way, with or without a header. A bare list of labels is joined in order."""
    table = find_table(text)
    cells = parse_text(table) if table.rows else [[] for _ in table.header]
    columns = [[heading, *column] for heading, column in zip(table.header, cells, strict=True)]
    hits = [len(match_loosely(samples, line)) for line in (table.header, *columns[:20])]
    if hits[0] > max(1, *hits[1:]) or (not table.rows and len(columns) > 1):
        columns = list(map(list, zip(*columns, strict=True)))
    found = _matches(columns, samples)
    if not found and len(columns) == 1 and len(columns[0]) - len(samples) in (0, 1):
        title = columns[0][0] if len(columns[0]) > len(samples) else "class"
        note = f"{text.name} has no sample names, so its labels were joined in order."
        return Sheet(
            text.name, {title: columns[0][-len(samples) :]}, {i: [i] for i in range(len(samples))}, notes=[note]
        )
    if not found:
        likeliest = max(columns, key=lambda column: names.is_id(column[0]))
        raise InputError(
            f"No sample of the matrix is named in {text.name}. The samples are {listing(samples, 3)}, "
            f"but the sheet has {listing(likeliest[len(likeliest) > 1 :], 3)}."
        )
    best = max(found, key=lambda place: len(found[place]))
    has_header = not any(0 in rows for rows in found[best].values()) or names.is_id(columns[best][0])
    header = [
        column[0] if has_header else "class" * (len(columns) == 2 and place != best)
        for place, column in enumerate(columns)
    ]
    titles = names.distinct(header, "column")
    body = {title: column[has_header:] for title, column in zip(titles, columns, strict=True)}
    joins = {
        titles[place]: {
            i: kept for i, rows in matches.items() if (kept := [row - has_header for row in rows if row >= has_header])
        }
        for place, matches in found.items()
    }
    key = key if key in joins else _choose_key(text.name, body, joins)
    notes = []
    if inexact := joins[key].keys() - match_exactly(samples, body[key]).keys():
        sample, cell = samples[min(inexact)], body[key][joins[key][min(inexact)][0]]
        notes.append(f"Names are written differently in {text.name}: “{cell}” was taken for “{sample}”, and so on.")
    return Sheet(text.name, body, joins[key], key, tuple(joins), notes)


def _matches(columns: list[list[str]], samples: Sequence[str]) -> dict[int, Matches]:
    """The columns that name the samples about as well as any. Parts of names are tried only if whole names fail."""
    usable = {
        i: cells for i, cells in enumerate(columns) if names.is_class(cells[0]) or not names.is_covariate(cells[0])
    }
    if all(map(str.isdecimal, samples)):  # "S5" may stand for the sample "5"
        series = {i for i, cells in usable.items() if names.is_id(cells[0]) and len(set(map(stem, cells[1:]))) == 1}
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
    return bool(matches) and len(rows) <= (1.5 if is_shared or names.is_class(column[0]) else 16) * len(
        {column[row] for row in rows}
    )


def _choose_key(name: str, columns: dict[str, list[str]], joins: dict[str, Matches]) -> str:
    """Columns that agree are equally good. A running number gives way to a column of ids. Else the user is asked."""

    def is_named(title: str) -> bool:
        return names.is_id(title) and not re.fullmatch(r"no|nr|index|idx|row.*|unnamed0", names.bare(title))

    ranked = sorted(
        joins, key=lambda title: (len(joins[title]), is_named(title), not counts_up(columns[title])), reverse=True
    )
    if any(map(is_named, ranked)):
        ranked = [
            title
            for title in ranked
            if is_named(title) or not (counts_up(columns[title]) or len(joins[title]) < len(joins[ranked[0]]))
        ]
    best = joins[ranked[0]]
    rivals = [
        title for title in ranked if any(set(rows).isdisjoint(best.get(i, rows)) for i, rows in joins[title].items())
    ]
    if rivals:
        choices = {title: f"{title}: {listing(columns[title], 3)}" for title in (ranked[0], *rivals)}
        raise AmbiguousFileError(
            f"Several columns of {name} fit the samples, in different orders.", "join_column", choices
        )
    return ranked[0]
