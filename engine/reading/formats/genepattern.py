"""GenePattern's formats: the matrices GCT 1.2, GCT 1.3 and RES, and CLS files of classes."""

import re
from dataclasses import dataclass, replace
from itertools import dropwhile

from ...core import names
from ...core.names import respellings
from ...errors import InputError
from ...wording import listing
from ..assemble import Parsed
from ..options import ClsMapping, Reading
from ..tables.parse import Block, fitted, parse_matrix
from ..tables.table import Text, table_at

_RES_HEADER = re.compile(r"\W?description\W+accession\W", re.I)
_RES_COUNT = re.compile(r'"?(\d{1,12})[\s,;"]*')


def is_gct(lines: list[str]) -> bool:
    """A version stands alone on the first line."""
    return re.fullmatch(r'"?#1[.,][23][\s,;"]*', lines[0]) is not None


def is_res(lines: list[str]) -> bool:
    """Two fixed headings come first, and a row count stands alone beneath."""
    top = list(dropwhile(lambda line: not _RES_HEADER.match(line), lines))
    return any(map(_RES_COUNT.fullmatch, top[1:3]))


def read_gct(text: Text) -> Parsed:
    """Read either version. In 1.3, the size line also counts the annotation columns and rows."""
    if len(text.rows) < 3:
        raise InputError(f"{text.name} is a GCT file that is cut short before its table.")
    version, size, *rows = text.rows
    table, is_annotated = table_at(text, rows), "3" in version.line
    counts = [int(count) for count in re.findall(r"\d{1,12}", size.line)]
    if len(counts) != 2 and not (is_annotated and len(counts) == 4):
        raise InputError(f"{text.name}, line {size.number}: a GCT file must give its numbers of rows and samples here.")
    genes, samples, gene_facts, sample_facts = counts if len(counts) == 4 else (*counts, int(not is_annotated), 0)
    header, first = table.header, 1 + gene_facts
    if len(header) - first != samples:
        raise InputError(
            f"{text.name}, line {size.number}: the file declares {genes:,} rows and {samples:,} samples, "
            f"but its header names {max(len(header) - first, 0):,} samples."
        )
    facts = [fitted(table, row, len(header)) for row in table.rows[:sample_facts]]
    titles = names.distinct((cells[0] for cells in facts), "row")
    block = parse_matrix(replace(table, rows=table.rows[sample_facts:]), text=range(first))
    for column in range(1, first):
        block.text[column] = ["" if cell in ("-666", "na") else cell for cell in block.text[column]]
    about_samples = {title: cells[first:] for title, cells in zip(titles, facts, strict=True)}
    reading = Reading(format="GCT 1.3" if is_annotated else "GCT 1.2")
    return Parsed(reading, block, header, about_samples, id_column=0, notes=_count_notes(text, genes, block))


def read_res(text: Text) -> Parsed:
    """Read the values, and leave out the call that follows each."""
    top, *rows = dropwhile(lambda row: not _RES_HEADER.match(row.line), text.rows)
    start, genes = next(
        (i, int(count[1])) for i, row in enumerate(rows, 1) if (count := _RES_COUNT.fullmatch(row.line[:5000]))
    )
    table = table_at(text, [top, *rows[start:]])
    header = table.header + [""] * (len(table.header) % 2)
    block = parse_matrix(replace(table, header=header), text=(0, 1), ignored=range(3, len(header), 2))
    reading = Reading(format="RES", left_out=("The detection calls (A, M, P) were left out.",))
    return Parsed(reading, block, header, id_column=1, notes=_count_notes(text, genes, block))


def _count_notes(text: Text, declared: int, block: Block) -> list[str]:
    """A stale row count is worth a note. Too few rows in a file that stops inside a line is an error."""
    found = len(block.values)
    if found < declared and not text.ends_its_line:
        raise InputError(f"{text.name} is cut short: it declares {declared:,} rows and stops inside row {found:,}.")
    doubt = " Check that it is not cut short." if found < declared else ""
    return [f"The file declares {declared:,} rows but holds {found:,}.{doubt}"] if found != declared else []


@dataclass(frozen=True)
class ClsLabels:
    """The labels of a CLS file, and each different way to give them its class names.

    A continuous trait, or labels that are the names already, have no mappings.
    """

    name: str
    labels: list[str]
    mappings: dict[ClsMapping, dict[str, str]]
    trait: str | None = None


def is_cls(lines: list[str]) -> bool:
    """Three counts and then a line of names, or the mark of a continuous trait."""
    has_counts = re.fullmatch(r'[\s"]*\d{1,9}[\s,;"]+\d{1,9}([\s,;"]+1)?[\s,;"]*', lines[0]) is not None
    return lines[0].lower().startswith("#numeric") or (has_counts and "".join(lines[1:2]).lstrip(' "').startswith("#"))


def read_cls(text: Text) -> ClsLabels:
    """Read the labels and check them against the counts."""
    lines = [row.line.strip(' "') for row in text.rows]
    if len(lines) < 3:
        raise InputError(f"{text.name} is cut short: a CLS file has a line of counts, of class names and of labels.")
    if lines[0].startswith("#"):
        return ClsLabels(text.name, _words(lines[2]), {}, trait=lines[1].strip("#\t ") or "trait")
    samples, count = (int(word) for word in _words(lines[0])[:2])
    classes, labels = _words(lines[1].lstrip("#")), _words(" ".join(lines[2:]))
    if len(classes) != count:
        classes = [word.strip() for word in lines[1].lstrip("#").split("\t") if word.strip()]
    if len(labels) != samples:
        raise InputError(f"{text.name} declares {samples:,} samples on line 1 but has {len(labels):,} labels.")
    if len(set(labels)) > count:
        usual = respellings(labels)
        labels = [usual.get(label, label) for label in labels]
    met = list(dict.fromkeys(labels))
    spelling = {name.lower(): name for name in classes}
    if set(met) <= set(classes):
        return ClsLabels(text.name, labels, {})
    if all(label.lower() in spelling for label in met):
        return ClsLabels(text.name, [spelling[label.lower()] for label in labels], {})
    if len(classes) != count or len(met) > count:
        raise InputError(
            f"{text.name} declares {count:,} classes, names {len(_words(lines[1].lstrip('#'))):,} on line 2 "
            f"and uses {len(met):,} labels: {listing(met)}."
        )
    return ClsLabels(text.name, labels, _mappings(met, classes))


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line)


def _mappings(met: list[str], classes: list[str]) -> dict[ClsMapping, dict[str, str]]:
    """The default comes first."""
    orders: dict[ClsMapping, list[str]] = {"by appearance": met}
    if all(re.fullmatch(r"[-+]?\d{1,9}", label) for label in met):
        runs = ([str(start + i) for i in range(len(classes))] for start in (0, 1))
        orders = {"by number": next((run for run in runs if set(met) <= set(run)), sorted(met, key=int)), **orders}
    orders["reversed"] = next(iter(orders.values()))[::-1]
    return {way: dict(sorted(zip(order, classes, strict=False))) for way, order in orders.items()}
