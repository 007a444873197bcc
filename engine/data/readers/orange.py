"""Orange's .tab: a sample in each row, under rows of names, types and roles."""

import re
from itertools import islice

from .assemble import Parsed
from .block import peek, read_block, rows_of, trimmed
from .options import Reading
from .source import MISSING, Text, is_number, sniff

_NUMERIC = {"c", "continuous", "numeric"}
_TYPES = _NUMERIC | {"d", "discrete", "categorical", "s", "string", "text", "t", "time"}
_ROLE = re.compile(r"(class|meta|ignore|weight|[cmiw])(\s.*)?|.*=.*|")


def is_orange(lines: list[str]) -> bool:
    """The second line names types, one of them numeric."""
    kinds = [kind.strip(' "') for kind in re.split("[\t,;]", lines[1][:5000])] if len(lines) > 2 else []
    known = [kind for kind in kinds if kind in _TYPES]
    return not _NUMERIC.isdisjoint(known) and 2 * len(known) > sum(map(bool, kinds))


def read_orange(text: Text) -> Parsed:
    """Continuous columns without a role are genes."""
    head, rows = peek(rows_of(text), 12)
    dialect = sniff(row.line for row in head)
    header = trimmed(dialect.split(head[0].line))
    kinds, third, last = ((dialect.split(head[i].line) + [""] * len(header))[: len(header)] for i in (1, 2, -1))
    has_roles = all(map(_ROLE.fullmatch, third))
    roles = [cell.split(" ")[0] if has_roles else "" for cell in third]
    ignored = {column for column, role in enumerate(roles) if role in ("i", "ignore")}
    about_samples = {
        column
        for column, (kind, role, cell) in enumerate(zip(kinds, roles, last, strict=True))
        if (role and "=" not in role) or not (kind in _NUMERIC if kind else is_number(cell) or cell in MISSING)
    }
    body = islice(rows, 2 + has_roles, None)
    block = read_block(text.name, body, dialect, header, text=about_samples - ignored, ignored=ignored)
    label = next((title for title, role in zip(header, roles, strict=True) if role in ("c", "class")), None)
    return Parsed(Reading(format="Orange", orientation="samples in rows"), block, header, label=label)
