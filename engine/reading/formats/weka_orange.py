"""Weka's ARFF and Orange's .tab: a sample in each row, under columns whose types are declared."""

import re
from dataclasses import replace

from ...core import names
from ...core.names import MISSING
from ...errors import InputError
from ..assemble import Parsed
from ..options import Reading
from ..tables.parse import parse_matrix
from ..tables.table import Dialect, Row, Text, TextTable, is_number, table_at

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_FIRST_LEVEL = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]+)")
_SPARSE_CELL = re.compile(rf"(\d{{1,9}})\s+({_QUOTED}|[^,}}]+)")
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|%.*")
_WEIGHT = re.compile(r"[,\s]\s?\{\s*[\d.eE+-]+\s*\}\s*$")

_NUMERIC = {"c", "continuous", "numeric"}
_TYPES = _NUMERIC | {"d", "discrete", "categorical", "s", "string", "text", "t", "time"}
_ROLES = {"c", "class", "m", "meta", "w", "weight"}
_PREFIX = re.compile(r"(?=[cmiwCDST]{1,3}#.)([cmiw]*)([CDST]?)([cmiw]*)#(.*)")


def is_arff(lines: list[str]) -> bool:
    """The first line that is not a comment declares the relation."""
    first = next((line for line in lines if not line.lstrip().startswith("%")), "@relation")
    return first.lstrip().lower().startswith(("@relation", "@attribute"))


def read_arff(text: Text) -> Parsed:
    """Numeric attributes are genes. The class is the attribute named so, else the last nominal one."""
    rows = [row for row in text.rows if not row.line[:100].lstrip().startswith("%")]
    start = next((i for i, row in enumerate(rows, 1) if row.line.lstrip().lower().startswith("@data")), 0)
    attributes = [attribute for row in rows[:start] if (attribute := _ATTRIBUTE.match(row.line))]
    if not attributes:
        raise InputError(f"{text.name} is an ARFF file with no attributes or no @data line. It may be cut short.")
    header, kinds = [_unquoted(attribute[1]) for attribute in attributes], [attribute[2] for attribute in attributes]
    about_samples = [
        place
        for place, kind in enumerate(kinds)
        if not kind.lower().startswith(("numeric", "real", "integer")) or names.is_annotation(header[place])
    ]
    delimiter = next((mark for mark in ",\t" if any(mark in row.line for row in rows[start : start + 20])), " ")
    zeros = [level[1] if (level := _FIRST_LEVEL.match(kind)) else "0" for kind in kinds]
    dense = [Row(row.number, _dense(text.name, row, zeros, delimiter)) for row in rows[start:]]
    block = parse_matrix(TextTable(text.name, Dialect(delimiter), header, dense, text.progress), text=about_samples)
    nominal = [header[place] for place in about_samples if kinds[place].startswith("{")]
    classes = [header[place] for place in about_samples if names.is_class(header[place])] or nominal
    is_weighted = any(_WEIGHT.search(row.line[-100:]) for row in rows[start:])
    left_out = ("The samples' weights were left out, so every sample counts alike.",) * is_weighted
    reading = Reading(format="ARFF", orientation="samples in rows", left_out=left_out)
    return Parsed(reading, block, header, label=classes[-1] if classes else None)


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "tnr" else escape[1], word[1:-1])


def _as_csv(match: re.Match[str]) -> str:
    return "" if match[0][0] == "%" else '"' + _unquoted(match[0]).replace('"', '""') + '"'


def _dense(name: str, row: Row, zeros: list[str], delimiter: str) -> str:
    """A row as plain CSV. In a sparse row, {index value, ...}, what is left out is zero or the first level."""
    line = row.line
    if line.lstrip().startswith("{"):
        given = {int(index): value for index, value in _SPARSE_CELL.findall(re.sub(r"\}[^'\"]*$", "}", line))}
        if "}" not in line or max(given, default=0) >= len(zeros):
            raise InputError(f"{name}, line {row.number}: this sparse row is cut short or names an unknown attribute.")
        line = delimiter.join(given.get(index, zero) for index, zero in enumerate(zeros))
    if any(mark in line for mark in "%'\""):
        line = _QUOTED_OR_COMMENT.sub(_as_csv, line).rstrip()
    return line[:-100] + _WEIGHT.sub("", line[-100:])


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


def _declared(table: TextTable) -> tuple[TextTable, list[str], list[set[str]]]:
    """A row of flags with none in it is blank, and so is not among the rows."""
    kinds, third = (table.padded(row)[: len(table.header)] for row in (table.rows[0], table.rows[:2][-1]))
    has_flags = not any(is_number(cell) or (cell and cell in MISSING) for cell in third)
    flags = [set(re.split(r"(?<!\\) ", cell)) if has_flags else set() for cell in third]
    return replace(table, rows=table.rows[1 + has_flags :]), kinds, flags


def _prefixed(table: TextTable) -> tuple[TextTable, list[str], list[set[str]]]:
    parts = [match.groups() if (match := _PREFIX.fullmatch(title)) else ("", "", "", title) for title in table.header]
    header, kinds = [title for *_, title in parts], [kind.lower() for _, kind, *_ in parts]
    return replace(table, header=header), kinds, [set(before + after) for before, _, after, _ in parts]
