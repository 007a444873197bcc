"""Telling files apart by their content, and reading each with the right reader."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import InputError
from ..types import Progress, no_progress
from ..wording import listing
from .assemble import Parsed, Read, assemble, finish
from .formats import genepattern, geo, h5ad, r_objects, weka_orange, workbook
from .formats.plain import read_plain
from .options import WORKBOOK, NotAMatrixError, Reading, ReadOptions
from .source import Source, impossible_cell, impossible_value, source_name, unpack
from .tables.table import Text, decode, split_lines

_TEXT_FORMATS: tuple[tuple[Callable[[list[str]], bool], Callable[[Text], Parsed]], ...] = (
    (genepattern.is_gct, genepattern.read_gct),
    (genepattern.is_res, genepattern.read_res),
    (geo.is_soft, geo.read_gds),
    (geo.is_series, geo.read_series),
    (weka_orange.is_arff, weka_orange.read_arff),
    (weka_orange.is_orange, weka_orange.read_orange),
)
_CONTAINERS = ((h5ad.is_h5ad, h5ad.read_h5ad), (r_objects.is_r_object, r_objects.read_r_object))
_SCAN = re.compile(
    r'^"?ATF\b|^FEPARAMS\b|\bmorphR\b|\bCH1I_MEAN\b|\bCh1 Intensity \(Mean\)|\bF635 Me|^ScanArrayCSV', re.M
)


@dataclass(frozen=True, eq=False)
class File:
    """A file after unpacking: its lines, or the bytes of a workbook, an h5ad file or an R object."""

    name: str
    content: Text | bytes

    def text(self) -> Text:
        """The file's lines; of a workbook, those of its first visible sheet."""
        if isinstance(self.content, Text):
            return self.content
        if not workbook.is_workbook(self.content):
            raise InputError(f"{self.name} is not a table. Export it as tab-separated text or CSV.")
        return next(workbook.Workbook(self.name, self.content).sheets())[1]

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else sum(len(row.line) for row in self.content.rows)

    @property
    def is_cls(self) -> bool:
        return isinstance(self.content, Text) and genepattern.is_cls(self.content.head)


def open_files(source: Source, progress: Progress = no_progress) -> list[File]:
    """Load a path or an upload. An archive may hold several files."""
    files = []
    try:
        members = unpack(source)
        while members:
            name, data = members.pop(0)
            if workbook.is_workbook(data) or any(recognises(data) for recognises, _ in _CONTAINERS):
                files.append(File(name, data))
            else:
                content, data = decode(name, data), b""  # so that a large file is not in memory three times
                files.append(File(name, replace(split_lines(name, content), progress=progress)))
    except MemoryError as error:
        raise InputError(f"{source_name(source)} is too large for the memory of this computer.") from error
    return files


def open_text(source: Source) -> Text:
    """The lines of a single file."""
    file, *others = open_files(source)
    if others:
        raise InputError(f"{source_name(source)} holds several files. Unpack it, and give them one by one.")
    return replace(file.text(), name=file.name)


def read_matrix(file: File, options: ReadOptions) -> Read:
    if isinstance(file.content, Text):
        return _read_text(file.content, options)
    for recognises, read in _CONTAINERS:
        if recognises(file.content):
            found = read(file.name, file.content, options.sheet)
            data, values = found.data, found.data.values.to_numpy()
            if cell := impossible_cell(values):
                place = f"{file.name}, sample “{data.samples.index[cell[0]]}”, gene “{data.genes.index[cell[1]]}”"
                raise impossible_value(place, values[cell])
            return finish(data), Reading(format=found.format, sheet=found.matrix, sheets=found.matrices)
    return _read_workbook(workbook.Workbook(file.name, file.content), options)


def _read_workbook(book: workbook.Workbook, options: ReadOptions) -> Read:
    """The matrix is on the chosen sheet, or else on the first visible one that has one."""
    refusals, small = [], []
    for sheet, text in book.sheets(options.sheet):
        try:
            data, reading = _read_text(text, options)
        except InputError as error:
            if not isinstance(error, NotAMatrixError) and sum(row.line.count("\t") for row in text.rows[:200]) > 50:
                raise
            refusals.append(error)
            continue
        unread = [other for other in book.names if other not in (sheet, options.test_sheet)]
        others = (f"The sheet “{sheet}” was read, and not {listing(unread)}.",) * bool(unread)
        data, left_out = replace(data, notes=(*data.notes, *others)), (*reading.left_out, *others)
        reading = replace(reading, format=WORKBOOK, sheet=sheet, sheets=book.names, decimals=(), left_out=left_out)
        if data.values.size >= 20:
            return data, reading
        small.append((data, reading))
    if not small:
        raise refusals[-1]
    return max(small, key=lambda read: read[0].values.size)


def _read_text(text: Text, options: ReadOptions) -> Read:
    head = text.head
    if genepattern.is_cls(head):
        raise NotAMatrixError(f"{text.name} is a CLS file, which holds only classes. Load it together with its matrix.")
    if head[0].startswith("%%MatrixMarket"):
        raise InputError(f"{text.name} is a Matrix Market file, which has no names. Save the data as h5ad or CSV.")
    read = next((read for recognises, read in _TEXT_FORMATS if recognises(head)), None)
    if read is None and _SCAN.search("\n".join(head)):
        raise NotAMatrixError(f"{text.name} comes from the scan of one array. Load it on Reliability.", "scan")
    return assemble(text.name, read(text) if read else read_plain(text, options), options)
