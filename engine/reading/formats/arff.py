"""Weka's ARFF: a sample in each row, under a list of attributes."""

import re
from collections.abc import Iterator

from ...data import names
from ...errors import InputError
from ..assemble import Parsed
from ..block import Row, peek, read_block, rows_of
from ..options import Reading
from ..source import Dialect, Text

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(\S.*)""", re.I)
_VALUE = r"""('[^']*'|"[^"]*"|[^,}]+)"""
_FIRST_LEVEL = re.compile(r"\{\s*" + _VALUE)
_SPARSE_CELL = re.compile(r"(\d+)\s+" + _VALUE)


def is_arff(lines: list[str]) -> bool:
    """The first line that is not a comment declares the relation."""
    first = next((line for line in lines if not line.lstrip().startswith("%")), "@relation")
    return first.lstrip().lower().startswith(("@relation", "@attribute"))


def read_arff(text: Text) -> Parsed:
    """Numeric attributes are genes. The class is the attribute named so, else the last nominal one."""
    rows: Iterator[Row] = (row for row in rows_of(text) if not row.line.lstrip().startswith("%"))
    header, kinds = [], []
    for row in rows:
        if attribute := _ATTRIBUTE.match(row.line):
            header.append(attribute[1][1:-1].replace("\\'", "'") if attribute[1][0] in "'\"" else attribute[1])
            kinds.append(attribute[2])
        elif row.line.lstrip().lower().startswith("@data"):
            break
    else:
        raise InputError(f"{text.name} is an ARFF file with no @data line. It may be cut short.")
    about_samples = [
        column
        for column, kind in enumerate(kinds)
        if not kind.lower().startswith(("numeric", "real", "integer")) or names.is_annotation(header[column])
    ]
    head, rows = peek(rows, 20)
    data = "".join(row.line for row in head)
    delimiter = next((mark for mark in ",\t" if mark in data), " ")
    quoting = data + "".join(kinds[column] for column in about_samples)
    dialect = Dialect(delimiter, quote='"' if quoting.count('"') > quoting.count("'") else "'")
    zeros = [level[1] if (level := _FIRST_LEVEL.match(kind)) else "0" for kind in kinds]
    dense = (_dense(text.name, row, zeros, delimiter) for row in rows)
    block = read_block(text.name, dense, dialect, header, text=about_samples)
    for column, cells in block.text.items():
        block.text[column] = [cell.strip("'\"") for cell in cells]
    nominal = [header[column] for column in about_samples if kinds[column].startswith("{")]
    classes = [header[column] for column in about_samples if names.is_class(header[column])] or nominal
    reading = Reading(format="ARFF", orientation="samples in rows")
    return Parsed(reading, block, header, label=classes[-1] if classes else None)


def _dense(name: str, row: Row, zeros: list[str], delimiter: str) -> Row:
    """A row without its comment. In a sparse row, {index value, ...}, what is left out is zero or the first level."""
    line = row.line if "%" not in row.line else re.sub(r"""%[^'"]*$""", "", row.line)
    if not line.lstrip().startswith("{"):
        return Row(row.number, line)
    cells = zeros.copy()
    given = {int(index): value for index, value in _SPARSE_CELL.findall(line)}
    if "}" not in line or max(given, default=0) >= len(cells):
        raise InputError(f"{name}, line {row.number}: this sparse row is cut short or names an unknown attribute.")
    for index, value in given.items():
        cells[index] = value
    return Row(row.number, delimiter.join(cells))
