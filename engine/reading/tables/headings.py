"""The top of a plain table: which row names the columns, and which of a sample's columns holds its expression."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ...core import names
from ...errors import InputError
from ...wording import listing
from .table import Row, TextTable, counts_up, is_integer, is_number, spread, to_numbers, trimmed

_MEASURE = (
    r"signal|intensity|values?|expr(?:ession|s)?|counts?|reads|[fr]pkm|tpm|cpm|rsem|abundance|estimate|ratio|raw"
    r"|normali[sz]ed|avg|average|mean|median|(?:un)?stranded(?:_first|_second)?|norm(?=\))"
    r"|(?:norm|scaled|expected|est|log2?|num|read|rma|mas5?|lfq|uq|[gr]?processed)(?=[\W_]?[scirevt])"
)
_QUALITY = (
    r"detection|[pq][\W_]?val(?:ues?)?|(?:abs[\W_]?)?calls?|flags?|status|se|sem|sd|st(?:d|dev|derr)|stdev|err(?:or)?"
    r"|var(?:iance)?|cv|min|max|(?:conf|ci)[\W_]?(?:lo|hi|low|high)|ci|lower|upper|bound|n?beads?|narrays|array(?=.st)"
    r"|(?:eff(?:ective)?[\W_]?)?length|transcript[\W_]id|background|bg|snr|s/n|quality|weight|cov(?:erage)?|dabg"
    r"|(?<=detection.)score|stat[\W_]pairs(?:[\W_]used)?"
)
_QUANTITY = rf"(?:{_MEASURE}|{_QUALITY})(?:[\W_]{{0,2}}(?:{_MEASURE}|{_QUALITY})){{0,3}}"
_AFFIXES = (
    re.compile(rf"(?:(?P<sample>.*?)[\W_]{{1,3}})?(?P<quantity>{_QUANTITY})[)\]]?", re.I),
    re.compile(rf"(?P<quantity>{_QUANTITY})(?:[\W_]{{1,3}}(?P<sample>.*?))?[)\]]?", re.I),
)
_IS_QUALITY = re.compile(rf"(?<![a-z])(?:{_QUALITY})(?![a-z])|effectivelength|detectionp", re.I)
_UNNAMED = "value"


@dataclass(frozen=True)
class Quantities:
    """The sample in each column of the `chosen` quantity, by place, and the places of the samples' `other` columns."""

    chosen: str = ""
    choices: tuple[str, ...] = ()
    samples: dict[int, str] = field(default_factory=dict)
    other: set[int] = field(default_factory=set)


def is_quantity(cell: str) -> bool:
    return _AFFIXES[0].fullmatch(cell[:200]) is not None


def find_quantities(
    table: TextTable, numeric: list[int], subheadings: list[str] | None, wanted: str | None
) -> Quantities:
    """Quantities are named in a second row of headings, or at the end or the start of each heading."""
    found = Quantities()
    for pairs in [dict(enumerate(zip(table.header, subheadings, strict=False)))] if subheadings else _splits(table):
        found = max(found, _grid(pairs, set(numeric), wanted, table.name), key=lambda grid: len(grid.other))
    if wanted and wanted != found.chosen:
        raise InputError(f"{table.name} has no quantity “{wanted}”. It has {listing(found.choices) or 'only one'}.")
    if wanted == "":
        return Quantities(choices=found.choices)
    return found if found.other else Quantities(other=_quality_columns(table, numeric))


def _splits(table: TextTable) -> list[dict[int, tuple[str, str]]]:
    """Each heading as a sample and a quantity, in each way that the headings allow."""
    splits = []
    for affix in _AFFIXES:
        if sum(bool(affix.fullmatch(heading[:200])) for heading in spread(table.header, 10, 20)) > 1:
            matches = [affix.fullmatch(heading[:200]) for heading in table.header]
            pairs = {place: (match["sample"] or "", match["quantity"]) for place, match in enumerate(matches) if match}
            samples = {sample for sample, _ in pairs.values()}
            splits.append({place: _of_sample(heading, samples) for place, heading in enumerate(table.header)} | pairs)
    return splits


def _of_sample(heading: str, samples: set[str]) -> tuple[str, str]:
    """A quantity that has no well-known name is still known by standing beside the name of a sample."""
    for cut in () if heading in samples else reversed(list(re.finditer(r"[\W_]+", heading[:200]))):
        before, after = heading[: cut.start()], heading[cut.end() :].rstrip(")]")
        for sample, quantity in ((before, after), (after, before)):
            if sample in samples and len(sample) > 1 and not sample.isdigit() and quantity[:1].isalpha():
                return sample, quantity
    return heading, _UNNAMED


def _grid(pairs: dict[int, tuple[str, str]], numeric: set[int], wanted: str | None, name: str) -> Quantities:
    """The first quantity that measures expression, if most samples that have it have another too."""
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    for place, (sample, quantity) in sorted(pairs.items()):
        if place in numeric:
            columns[quantity].setdefault(sample, place)
    most = max(map(len, columns.values()), default=0)
    choices = [quantity for quantity, samples in columns.items() if 2 * len(samples) > most]
    measures = [quantity for quantity in choices if is_quantity(quantity) and not _IS_QUALITY.search(quantity)]
    chosen = wanted if wanted in choices else next(iter(measures), None)
    if chosen is None:
        return Quantities()
    samples = {place: sample for place, (sample, quantity) in pairs.items() if quantity == chosen and place in numeric}
    other = {place for place, (sample, quantity) in pairs.items() if sample in columns[chosen] and quantity != chosen}
    are_repeats = "" in columns[chosen] and len(samples) > 1
    if are_repeats or 2 * len({pairs[place][0] for place in other}) <= len(columns[chosen]):
        return Quantities()
    named = {place: sample or name.partition(".")[0] for place, sample in sorted(samples.items())}
    return Quantities(chosen, (*choices, ""), named, other)


def _quality_columns(table: TextTable, numeric: list[int]) -> set[int]:
    """Calls, flags and p-values under a bare heading. A sample called "cALL" has other values."""

    def is_quality(place: int) -> bool:
        heading, cells = table.header[place], table.column(place)
        if cells and set(cells) <= {"A", "M", "P", "NC"}:
            return True
        if not _IS_QUALITY.search(heading):
            return False
        values = to_numbers(cells, table.dialect.decimal)[0]
        is_coded = len(set(cells)) <= min(4, len(cells) / 2) and all(map(is_integer, cells))
        is_beside = table.header.count(heading) > 1 and not re.search("call|flag", heading, re.I)
        return not ((values < 0) | (values > 1)).any() or is_coded or (is_beside and place - 1 in numeric)

    if len(table.header) > 100 and not any(map(is_quality, range(len(table.header) - 12, len(table.header)))):
        return set()
    found = set(filter(is_quality, range(len(table.header))))
    return found if len(found) >= max(2, len(set(numeric) - found) / 2) and set(numeric) - found else set()


def find_headings(table: TextTable, probe: list[int]) -> tuple[TextTable, list[str] | None, list[Row]]:
    """The table under its names, any row of quantities beneath them, and the rows that describe the columns.

    The leading rows are judged by their cells in the `probe` columns, which hold numbers.
    """
    assert table.top
    below = list(takewhile(lambda row: _is_heading(table, row, probe), table.rows[:-1]))
    above = [row for row in table.skipped if row.number < table.top.number][-1:]
    if not below and _is_data(table, table.top, probe):
        if above and len(trimmed(table.cells(above[0]))) > 2:
            raise table.misfit(above[0], len(table.header))
        return replace(table, header=[""] * len(table.header), rows=[table.top, *table.rows], top=None), None, []
    merged = [row for row in above if _has_merged_headings(table, row, probe)]
    leading = [*merged, table.top, *below]

    def variety(row: Row) -> int:
        return len({table.padded(row)[place] for place in probe} - {""})

    def lists_quantities(row: Row) -> bool:
        count = sum(is_quantity(table.padded(row)[place]) for place in probe)
        return count > 1 and variety(row) <= len(probe) / 2 and not names.is_sample_fact(table.cells(row)[0])

    def naming_merit(row: Row) -> tuple[int, bool, bool]:
        corner = table.cells(row)[0]
        return variety(row), not names.is_sample_fact(corner), names.is_id(corner) or row == table.top

    quantities = next(filter(lists_quantities, leading[:0:-1]), None)
    rest = [row for row in leading if row != quantities]
    top = max(rest, key=naming_merit)
    annotations = [row for row in rest if row != top and not _is_decoration(table, row, probe)]
    skipped = [row for row in (*table.skipped, *rest) if row != top and row not in annotations]
    table = replace(table, rows=table.rows[len(below) :], skipped=skipped).headed_by(top)
    if quantities is None:
        return table, None, annotations
    subheadings = table.padded(quantities)
    ids = [lower or upper for upper, lower in zip(table.header[: probe[0]], subheadings, strict=False)]
    return replace(table, header=ids + unmerged(table.header[probe[0] :])), subheadings, annotations


def is_text_row(cells: list[str], probe: list[int]) -> bool:
    """Whether a row has words where the others have numbers."""
    present = [cells[place] for place in probe if cells[place] not in names.MISSING]
    return 3 * sum(map(is_number, present)) < len(present)


def is_merged(cells: list[str]) -> bool:
    """Whether each of a few names heads a run of empty cells, as merged cells are saved."""
    filled = [cell for cell in cells if cell]
    return bool(cells[0]) and 2 <= len(set(filled)) == len(filled) <= len(cells) / 2


def unmerged(cells: list[str]) -> list[str]:
    last = ""
    return [last := cell or last for cell in cells]


def _has_merged_headings(table: TextTable, row: Row, probe: list[int]) -> bool:
    cells = table.padded(row)
    is_titled = names.is_class(cells[0]) or ((not cells[0] or names.is_id(cells[0])) and is_text_row(cells, probe))
    return is_titled and is_merged(cells[probe[0] : probe[-1] + 1])


def _is_heading(table: TextTable, row: Row, probe: list[int]) -> bool:
    cells = table.padded(row)
    is_blank = probe[0] > 0 and names.MISSING.issuperset(cells[1:])
    return is_text_row(cells, probe) or (is_blank and (names.is_id(cells[0]) or not names.bare(cells[0])))


def _is_decoration(table: TextTable, row: Row, probe: list[int]) -> bool:
    """A comment, a short title, a rule or a row of units."""
    cells = table.padded(row)
    is_untitled = not names.bare(cells[0]) or names.is_id(cells[0]) or names.bare(cells[0]) in ("unit", "units")
    is_short = len(table.cells(row)) <= probe[-1]
    is_comment = row.line[0] == "#" and not names.is_class(cells[0])
    return is_comment or is_short or (is_untitled and len({cells[place] for place in probe}) == 1)


def _is_data(table: TextTable, row: Row, probe: list[int]) -> bool:
    """Whether a first row holds values, and not names or numbers that stand for names."""
    cells = table.cells(row)
    if len(cells) <= probe[-1] or not table.header[0] or any(map(names.is_annotation, [*cells[:3], cells[-1]])):
        return False
    numbers = [cells[place] for place in probe if is_number(cells[place])]
    words = sum(cells[place] not in names.MISSING for place in probe) - len(numbers)
    if len(numbers) > 3 and counts_up(numbers) and not counts_up([table.padded(table.rows[0])[i] for i in probe]):
        return False
    if _is_title(cells[0], table.column(0)):
        return False
    if all(map(is_integer, numbers)):
        return not (words or has_fractions(table, probe))
    return 4 * words < len(numbers)


def _is_title(corner: str, ids: list[str]) -> bool:
    """A word such as "miRNA" above ids that are not words."""
    is_plain = [cell.replace(" ", "").isalpha() and not cell.isupper() for cell in (corner, *ids)]
    return is_plain[0] and len(ids) > 5 and not any(is_plain[1:])


def has_fractions(table: TextTable, columns: list[int]) -> bool:
    """Whether most cells of these columns are not whole numbers."""
    cells = [cell for place in columns[:20] for cell in table.column(place)[:20]]
    return 2 * sum(map(is_integer, cells)) < len(cells)
