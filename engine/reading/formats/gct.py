"""GenePattern's matrix formats: GCT 1.2, GCT 1.3 and RES."""

import re
from itertools import dropwhile, islice

from ...data import names
from ...errors import InputError
from ..assemble import Parsed
from ..block import Block, fitted, peek, read_block, rows_of, trimmed
from ..options import Reading
from ..source import Text, sniff

_RES_HEADER = re.compile(r"\W?description\W+accession\W", re.I)
_RES_COUNT = re.compile(r'"?(\d+)[\s,;"]*')


def is_gct(lines: list[str]) -> bool:
    """A version stands alone on the first line."""
    return re.fullmatch(r'"?#1[.,][23][\s,;"]*', lines[0]) is not None


def is_res(lines: list[str]) -> bool:
    """Two fixed headings come first, and a row count stands alone beneath."""
    top = list(dropwhile(lambda line: not _RES_HEADER.match(line), lines))
    return any(map(_RES_COUNT.fullmatch, top[1:3]))


def read_gct(text: Text) -> Parsed:
    """Read either version. In 1.3, the size line also counts the annotation columns and rows."""
    head, rows = peek(rows_of(text), 30)
    if len(head) < 3:
        raise InputError(f"{text.name} is a GCT file that is cut short before its table.")
    dialect = sniff(row.line for row in head[2:])
    version, size, top = islice(rows, 3)
    is_annotated = "3" in version.line
    counts = [int(count) for count in re.findall(r"\d{1,12}", size.line)]
    if len(counts) != 2 and not (is_annotated and len(counts) == 4):
        raise InputError(f"{text.name}, line {size.number}: a GCT file must give its numbers of rows and samples here.")
    genes, samples, gene_facts, sample_facts = counts if len(counts) == 4 else (*counts, int(not is_annotated), 0)
    header, first = trimmed(dialect.split(top.line)), 1 + gene_facts
    if len(header) - first != samples:
        raise InputError(
            f"{text.name}, line {size.number}: the file declares {genes:,} rows and {samples:,} samples, "
            f"but its header names {max(len(header) - first, 0):,} samples."
        )
    facts = [fitted(text.name, row, dialect, len(header)) for row in islice(rows, sample_facts)]
    titles = names.distinct((cells[0] for cells in facts), "row")
    block = read_block(text.name, rows, dialect, header, text=range(first))
    for column in range(1, first):
        block.text[column] = ["" if cell in ("-666", "na") else cell for cell in block.text[column]]
    return Parsed(
        Reading(format="GCT 1.3" if is_annotated else "GCT 1.2", orientation="samples in columns"),
        block,
        header,
        {title: cells[first:] for title, cells in zip(titles, facts, strict=True)},
        id_column=0,
        notes=_count_notes(text, genes, block),
    )


def read_res(text: Text) -> Parsed:
    """Read the values, and leave out the call that follows each."""
    head, rows = peek(dropwhile(lambda row: not _RES_HEADER.match(row.line), rows_of(text)), 30)
    dialect = sniff(row.line for row in head[:1] + head[3:])
    header = trimmed(dialect.split(next(rows).line))
    header += [""] * (len(header) % 2)
    genes = next(int(count[1]) for row in rows if (count := _RES_COUNT.fullmatch(row.line)))
    block = read_block(text.name, rows, dialect, header, text=(0, 1), ignored=range(3, len(header), 2))
    notes = ["The detection calls (A, M, P) were left out.", *_count_notes(text, genes, block)]
    return Parsed(Reading(format="RES", orientation="samples in columns"), block, header, id_column=1, notes=notes)


def _count_notes(text: Text, declared: int, block: Block) -> list[str]:
    """A stale row count is worth a note. Too few rows in a file that stops inside a line is an error."""
    found = len(block.values)
    if found < declared and not text.data.rstrip(b"\0").endswith((b"\n", b"\r")):
        raise InputError(f"{text.name} is cut short: it declares {declared:,} rows and stops inside row {found:,}.")
    doubt = " Check that it is not cut short." if found < declared else ""
    return [f"The file declares {declared:,} rows but holds {found:,}.{doubt}"] if found != declared else []
