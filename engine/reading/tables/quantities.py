"""Tables that give several columns for each sample, such as a signal, its error and a detection p-value."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ...errors import InputError
from ...wording import listing
from .dialect import is_integer, to_numbers
from .table import Table
from .text import spread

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


def find_quantities(table: Table, numeric: list[int], subheadings: list[str] | None, wanted: str | None) -> Quantities:
    """Quantities are named in a second row of headings, or at the end or the start of each heading."""
    found = Quantities()
    for pairs in [dict(enumerate(zip(table.header, subheadings, strict=False)))] if subheadings else _splits(table):
        found = max(found, _grid(pairs, set(numeric), wanted, table.name), key=lambda grid: len(grid.other))
    if wanted and wanted != found.chosen:
        raise InputError(f"{table.name} has no quantity “{wanted}”. It has {listing(found.choices) or 'only one'}.")
    if wanted == "":
        return Quantities(choices=found.choices)
    return found if found.other else Quantities(other=_quality_columns(table, numeric))


def _splits(table: Table) -> list[dict[int, tuple[str, str]]]:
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


def _quality_columns(table: Table, numeric: list[int]) -> set[int]:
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
