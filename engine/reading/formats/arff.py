"""Weka's ARFF: a sample in each row, under a list of attributes."""

import re

from ...data import names
from ...errors import InputError
from ..assemble import Parsed
from ..options import Reading
from ..tables.dialect import Dialect
from ..tables.parse import parse_matrix
from ..tables.table import Table
from ..tables.text import Row, Text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_FIRST_LEVEL = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]+)")
_SPARSE_CELL = re.compile(rf"(\d{{1,9}})\s+({_QUOTED}|[^,}}]+)")
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|%.*")
_WEIGHT = re.compile(r"[,\s]\s?\{\s*[\d.eE+-]+\s*\}\s*$")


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
    block = parse_matrix(Table(text.name, Dialect(delimiter), header, dense, text.progress), text=about_samples)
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
