"""Orange's .tab: a sample in each row, under rows of names, types and roles."""

import re
from itertools import islice

from ..assemble import Parsed
from ..block import peek, read_block, rows_of, trimmed
from ..options import Reading
from ..source import MISSING, Text, is_number, sniff

_NUMERIC = {"c", "continuous", "numeric"}
_ROLES = {"c", "class", "m", "meta", "w", "weight"}
_TYPES = _NUMERIC | {"d", "discrete", "categorical", "s", "string", "text", "t", "time"}


def is_orange(lines: list[str]) -> bool:
    """A line near the top names types, one of them numeric."""
    return any(map(_names_types, lines[1:8]))


def _names_types(line: str) -> bool:
    kinds = [kind.strip(' "') for kind in re.split("[\t,;]", line[:5000])]
    known = [kind for kind in kinds if kind in _TYPES]
    return not _NUMERIC.isdisjoint(known) and 2 * len(known) > sum(map(bool, kinds)) and not any(map(is_number, kinds))


def read_orange(text: Text) -> Parsed:
    """Continuous columns without a role are genes."""
    head, rows = peek(rows_of(text), 12)
    top = next(i for i, row in enumerate(head[1:]) if _names_types(row.line))
    dialect = sniff(row.line for row in head[top:])
    header = trimmed(dialect.split(head[top].line))
    below = (head[top + 1], head[min(top + 2, len(head) - 1)], head[-1])
    kinds, third, last = ((dialect.split(row.line) + [""] * len(header))[: len(header)] for row in below)
    has_roles = not any(is_number(cell) or cell == "?" for cell in third)  # a row with no role in it is blank
    roles = [cell.split(" ")[0] if has_roles else "" for cell in third]
    ignored = {column for column, role in enumerate(roles) if role in ("i", "ignore")}
    about_samples = {
        column
        for column, (kind, role, cell) in enumerate(zip(kinds, roles, last, strict=True))
        if role in _ROLES or not (kind in _NUMERIC if kind else is_number(cell) or cell in MISSING)
    }
    body = islice(rows, top + 2 + has_roles, None)
    block = read_block(text.name, body, dialect, header, text=about_samples - ignored, ignored=ignored)
    label = next((title for title, role in zip(header, roles, strict=True) if role in ("c", "class")), None)
    return Parsed(Reading(format="Orange", orientation="samples in rows"), block, header, label=label)
