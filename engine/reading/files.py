"""Telling files apart by their content, and reading each with the right reader."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import InputError
from ..types import Progress, no_progress, part_of
from ..wording import listing
from .assemble import Parsed, Read, assemble, finish
from .formats import genepattern, geo, h5ad, r_objects, weka_orange
from .formats.pipelines import SampleFile, join_samples, read_sample_file
from .formats.plain import read_plain
from .limits import impossible_cell, impossible_value
from .options import WORKBOOK, NotAMatrixError, Reading, ReadOptions
from .source import BY_PRODUCT, Source, is_web_page, refusing_damage, source_name, source_path, unpack
from .tables.table import Row, Text, decode, split_lines

_TEXT_FORMATS: tuple[tuple[Callable[[list[str]], bool], Callable[[Text], Parsed]], ...] = (
    (genepattern.is_gct, genepattern.read_gct),
    (genepattern.is_res, genepattern.read_res),
    (geo.is_soft, geo.read_gds),
    (geo.is_series, geo.read_series),
    (weka_orange.is_arff, weka_orange.read_arff),
    (weka_orange.is_orange, weka_orange.read_orange),
)
_CONTAINERS = ((h5ad.is_h5ad, h5ad.read_h5ad), (r_objects.is_r_object, r_objects.read_r_object))
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx is a zip archive, and xls a compound file
_SCAN = re.compile(
    r'^"?ATF\b|^FEPARAMS\b|\bmorphR\b|\bCH1I_MEAN\b|\bCh1 Intensity \(Mean\)|\bF635 Me|^ScanArrayCSV', re.M
)


@dataclass(frozen=True, eq=False)
class File:
    """A file after unpacking.

    Attributes:
        content: its lines, what a pipeline counted in one sample, or the bytes of any other kind of file.
        is_packed: whether it only came along in a folder or an archive.
    """

    path: str
    content: Text | SampleFile | bytes
    is_packed: bool = False

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def size(self) -> int:
        if isinstance(self.content, Text):
            return sum(len(row.line) for row in self.content.rows)
        return len(self.content) if isinstance(self.content, bytes) else 10 * len(self.content.numbers)

    @property
    def is_cls(self) -> bool:
        return isinstance(self.content, Text) and genepattern.is_cls(self.content.head)

    @property
    def workbook(self) -> "Workbook | None":
        if isinstance(self.content, bytes) and self.content.startswith(_WORKBOOK_STARTS):
            return Workbook(self.name, self.content)
        return None

    def text(self) -> Text:
        """The file's lines; of a workbook, those of its first visible sheet."""
        if isinstance(self.content, Text):
            return self.content
        if book := self.workbook:
            return next(book.sheets())[1]
        if isinstance(self.content, SampleFile):
            raise InputError(
                f"{self.name} holds the expression values of one sample, which is not what is needed here."
            )
        if not _is_binary(self.content):
            _as_text(self.name, [self.content])  # raises the reason
        raise InputError(f"{self.name} is not a table. Export it as tab-separated text or CSV.")


class Workbook:
    """An Excel workbook. The `names` of its sheets have the `visible` ones first."""

    def __init__(self, name: str, data: bytes) -> None:
        with refusing_damage(name, CalamineError):
            self._name, self._book = name, CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.names = tuple(dict.fromkeys((*self.visible, *(sheet.name for sheet in sheets))))

    def sheets(self, wanted: str | None = None) -> Iterator[tuple[str, Text]]:
        """The wanted sheet, or each visible one that holds anything, as the tab-separated text it would be saved as."""
        if wanted is not None and wanted not in self.names:
            raise InputError(f"{self._name} has no sheet “{wanted}”. Its sheets are {listing(self.names)}.")
        is_empty = True
        for name in self.visible if wanted is None else [wanted]:
            with refusing_damage(self._name, CalamineError):
                sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
                lines = ("\t".join(map(_cell_text, row)) for row in (sheet.iter_rows() if sheet.height else ()))
                rows = [Row(number, line) for number, line in enumerate(lines, 1) if line.strip()]
            if rows:
                is_empty = False
                yield name, Text(f"{self._name}, sheet “{name}”", rows)
        if is_empty:
            raise InputError(f"{self._name} is empty{f' on the sheet “{wanted}”' if wanted else ''}.")


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())


def open_files(*sources: Source, progress: Progress = no_progress) -> list[File]:
    """Load paths or uploads. A folder or an archive may hold several files, not all of them readable."""
    wanted = [source for source in sources if not BY_PRODUCT.search(source_name(source))] or sources
    files: list[File] = []
    sample = None
    for done, source in enumerate(wanted):
        own_progress = part_of(progress, done, len(wanted))
        for path, share, *data in unpack(source):
            content: Text | SampleFile | bytes
            is_packed = path != source_path(source)
            name = PurePosixPath(path).name + f" in {source_name(source)}" * is_packed
            if _is_binary(data[0]) or (is_packed and (not data[0].strip() or b"\0\0" in data[0][:1000])):
                content = data[0]
            elif found := read_sample_file(path, text := _as_text(name, data)):
                content = sample = found.sharing_ids(sample)
                own_progress(share)
            else:
                content = replace(text, progress=own_progress)
            files.append(File(path, content, is_packed))
    if not files:
        raise InputError(f"{source_name(sources[0])} holds no file that could be a table.")
    return files


def _is_binary(data: bytes) -> bool:
    return data.startswith(_WORKBOOK_STARTS) or any(recognises(data) for recognises, _ in _CONTAINERS)


def _as_text(name: str, data: list[bytes]) -> Text:
    """The bytes are taken out of their list, so that a large file is not in memory three times."""
    if is_web_page(data[0]):
        raise InputError(f"{name} is a web page, not a table. A download may have failed: fetch the file again.")
    return split_lines(name, decode(name, data.pop()))


def open_text(source: Source) -> Text:
    """The lines of a single file."""
    file, *others = open_files(source)
    if others:
        raise InputError(f"{source_name(source)} holds several files. Unpack it, and give them one by one.")
    return replace(file.text(), name=file.name)


def read_matrix(file: File, options: ReadOptions) -> Read:
    if isinstance(file.content, Text):
        data, reading = _read_text(file.content, options)
        return replace(data, name=file.name), reading
    if isinstance(file.content, SampleFile):
        return join_samples([file.content], options.quantity)
    if book := file.workbook:
        return _read_workbook(book, options)
    for recognises, read in _CONTAINERS:
        if recognises(file.content):
            with refusing_damage(file.name, Exception):
                found = read(file.name, file.content, options.sheet)
            data, values = found.data, found.data.values.to_numpy()
            if cell := impossible_cell(values):
                place = f"{file.name}, sample “{data.samples.index[cell[0]]}”, gene “{data.genes.index[cell[1]]}”"
                raise impossible_value(place, values[cell])
            return finish(data), Reading(format=found.format, sheet=found.matrix, sheets=found.matrices)
    return _read_text(file.text(), options)


def _read_workbook(book: Workbook, options: ReadOptions) -> Read:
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
        reading = replace(reading, format=WORKBOOK, sheet=sheet, sheets=book.names, decimals=())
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
