"""Orange's .tab: a sample in each row, under rows of names, types and flags, or under names such as "cD#class"."""

import re
from dataclasses import replace

from ...data.names import MISSING
from ..assemble import Parsed
from ..options import Reading
from ..tables.dialect import is_number
from ..tables.parse import parse_matrix
from ..tables.table import Table, table_at
from ..tables.text import Text

_NUMERIC = {"c", "continuous", "numeric"}
_TYPES = _NUMERIC | {"d", "discrete", "categorical", "s", "string", "text", "t", "time"}
_ROLES = {"c", "class", "m", "meta", "w", "weight"}
_PREFIX = re.compile(r"(?=[cmiwCDST]{1,3}#.)([cmiw]*)([CDST]?)([cmiw]*)#(.*)")


def is_orange(lines: list[str]) -> bool:
    """A line near the top names types, one of them numeric, or the names have prefixes. "S#1" may just be a sample."""
    prefixes = [match for cell in _cells(lines[0]) if (match := _PREFIX.match(cell))]
    is_prefixed = any(not match[4].isdigit() or match[2] == "C" for match in prefixes)
    return is_prefixed or any(map(_names_types, lines[1:8]))


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split("[\t,;]", line[:5000])]


def _names_types(line: str) -> bool:
    kinds = _cells(line)
    known = [kind for kind in kinds if kind in _TYPES]
    return not _NUMERIC.isdisjoint(known) and 2 * len(known) > sum(map(bool, kinds)) and not any(map(is_number, kinds))


def read_orange(text: Text) -> Parsed:
    """Continuous columns without a role are genes."""
    top = next((place for place, line in enumerate(text.head[1:8]) if _names_types(line)), None)
    table = table_at(text, text.rows[top:])
    table, kinds, flags = _prefixed(table) if top is None else _declared(table)
    ignored = {place for place, own in enumerate(flags) if own & {"i", "ignore"}}
    about_samples = {
        place
        for place, (kind, own) in enumerate(zip(kinds, flags, strict=True))
        if own & _ROLES or not (kind in _NUMERIC if kind else table.holds_numbers(place) or not table.column(place))
    }
    block = parse_matrix(table, text=about_samples - ignored, ignored=ignored)
    label = next((title for title, own in zip(table.header, flags, strict=True) if own & {"c", "class"}), None)
    return Parsed(Reading(format="Orange", orientation="samples in rows"), block, table.header, label=label)


def _declared(table: Table) -> tuple[Table, list[str], list[set[str]]]:
    """A row of flags with none in it is blank, and so is not among the rows."""
    kinds, third = (table.padded(row)[: len(table.header)] for row in (table.rows[0], table.rows[:2][-1]))
    has_flags = not any(is_number(cell) or (cell and cell in MISSING) for cell in third)
    flags = [set(re.split(r"(?<!\\) ", cell)) if has_flags else set() for cell in third]
    return replace(table, rows=table.rows[1 + has_flags :]), kinds, flags


def _prefixed(table: Table) -> tuple[Table, list[str], list[set[str]]]:
    parts = [match.groups() if (match := _PREFIX.fullmatch(title)) else ("", "", "", title) for title in table.header]
    header, kinds = [title for *_, title in parts], [kind.lower() for _, kind, *_ in parts]
    return replace(table, header=header), kinds, [set(before + after) for before, _, after, _ in parts]
