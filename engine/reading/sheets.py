"""A sample sheet: which of its columns names the samples, and what it says of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..data import names
from ..errors import InputError
from ..wording import listing
from .matching import Matches, match_by_part, match_exactly, match_loosely
from .options import AmbiguousFileError
from .tables.parse import parse_text
from .tables.table import counts_up, find_table
from .tables.text import Text

_COUNTER = re.compile(r"no|nr|index|idx|row.*|unnamed0")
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
    columns = _columns(text, samples)
    found, first = _matches(columns, samples), columns[0]
    if found:
        return _keyed(text.name, columns, found, samples, key)
    if len(columns) > 1 or len(first) - len(samples) not in (0, 1):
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
