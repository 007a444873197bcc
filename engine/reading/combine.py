"""Files that were given together: which are matrices and which labels, and which matrix is the test set."""

from contextlib import suppress
from dataclasses import replace
from typing import cast

from ..core import names
from ..core.expression import ExpressionData
from ..errors import InputError
from ..types import Progress, no_progress
from ..wording import listing
from .assemble import Read, join_split, test_likeness
from .files import File, open_files, read_matrix
from .formats.pipelines import (
    FILE_A_SAMPLE,
    SampleFile,
    as_transcripts,
    is_gtf,
    join_samples,
    preferred,
    summed_to_genes,
    with_gene_table,
)
from .labels import join_labels, read_sheet, tidied
from .options import ORIENTATIONS, WORKBOOK, AmbiguousFileError, NotAMatrixError, ReadOptions
from .source import Source
from .tables.table import Text


def read_together(*sources: Source, options: ReadOptions, progress: Progress = no_progress) -> Read:
    """Read files of any kind, in any order."""
    return tidied(_either_way(open_files(*sources, progress=progress), [], options))


def read_with_labels(matrix: Source, labels: Source, *, options: ReadOptions) -> Read:
    return tidied(_either_way(open_files(matrix), open_files(labels), options))


def read_labels(labels: Source, *, read: Read, options: ReadOptions) -> Read:
    """What was `read` before, with these labels."""
    return tidied(_labelled(read, open_files(labels), options))


def _either_way(files: list[File], labels: list[File], options: ReadOptions) -> Read:
    """Read `files` of any kind with these `labels`. Labels that fit a table only one way round settle how it lies."""
    try:
        return _combine(files, labels, options)
    except InputError as error:
        is_open = not isinstance(error, AmbiguousFileError) or error.option == "orientation"
        if options.orientation or len(files) + len(labels) == 1 or not is_open or isinstance(error, NotAMatrixError):
            raise
        fitting = []
        for orientation in ORIENTATIONS:
            with suppress(InputError):
                fitting.append(_combine(files, labels, replace(options, orientation=orientation)))
        if len(fitting) != 1 or not fitting[0][0].label:
            raise
        return fitting[0]


def _combine(files: list[File], labels: list[File], options: ReadOptions) -> Read:
    files, labels = _with_gene_tables(files, labels)
    samples = [file.content for file in files if isinstance(file.content, SampleFile)]
    if len(samples) > 1:
        others = [file for file in files if not isinstance(file.content, SampleFile)]
        return _labelled(join_samples(preferred(samples), options.quantity), [*labels, *others], options)
    matrices = _matrices(files, options)
    labels = [*labels, *(file for file in files if file not in matrices)]
    if len(matrices) > 1 and all(len(data.samples) == 1 for data, _ in matrices.values()):
        data, joined = join_samples([SampleFile.of(file.path, data) for file, (data, _) in matrices.items()], None)
        reading = replace(next(iter(matrices.values()))[1], format=joined.format)
        return _labelled((replace(data, notes=(*data.notes, *reading.left_out)), reading), labels, options)
    if len(matrices) > 2:
        raise InputError(
            f"{listing(file.name for file in matrices)} all hold values. "
            "Give one matrix, a training and a test matrix, or a file for each sample."
        )
    if len(matrices) == 2:
        return _choose_test_set(matrices, labels, options)
    ((file, (data, reading)),) = matrices.items()
    if not samples and options.id_column is None and options.test_sheet is None:
        data, labels = _by_gene(data, labels)
    if options.test_sheet is not None:
        if options.test_sheet == reading.sheet or reading.format != WORKBOOK:
            raise InputError(f"The test set must be on another sheet of {file.name} than the training set.")
        data = join_split(data, read_matrix(file, replace(options, sheet=options.test_sheet))[0])
    read = _with_other_sheets((data, replace(reading, test_sheet=options.test_sheet)), file, options)
    return _labelled(read, labels, options)


def _with_gene_tables(files: list[File], labels: list[File]) -> tuple[list[File], list[File]]:
    """A table of transcripts and their genes is no sample sheet: it goes to the first sample's file."""
    samples = preferred([file.content for file in files if isinstance(file.content, SampleFile)])
    for table in (*files, *labels) if samples else ():
        with suppress(InputError):
            if sample := with_gene_table(samples[0], table.text()):
                files = [replace(file, content=sample) if file.content is samples[0] else file for file in files]
                return [file for file in files if file is not table], [file for file in labels if file is not table]
    return files, labels


def _by_gene(data: ExpressionData, others: list[File]) -> tuple[ExpressionData, list[File]]:
    """A matrix of transcripts summed by a table among the other files or, if they are counts, by their ids."""
    if not (transcripts := as_transcripts(data)):
        return data, others
    (file,), rest = _with_gene_tables([File(data.name, transcripts)], others)
    is_wanted = len(rest) < len(others) or data.scale == "counts"
    return summed_to_genes(data, cast("SampleFile", file.content)) if is_wanted else data, rest


def _with_other_sheets(read: Read, file: File, options: ReadOptions) -> Read:
    """Those sheets of the matrix's workbook that describe its samples are its labels."""
    used = [read[1].sheet, read[1].test_sheet]
    if not (book := file.workbook):
        return read
    for sheet in (sheet for sheet in book.visible if sheet not in used):
        try:
            labelled = join_labels(read, File(file.path, next(book.sheets(sheet))[1]), options)
        except AmbiguousFileError:
            raise
        except InputError:
            continue
        if labelled[1].join_column:
            read = _noted(labelled, f"The samples' annotations are from the sheet “{sheet}”.", is_left_out=False)
            used.append(sheet)
    unread = [sheet for sheet in book.names if sheet not in used]
    return _noted(read, f"The sheet “{used[0]}” was read, and not {listing(unread)}.") if unread else read


def _labelled(read: Read, labels: list[File], options: ReadOptions) -> Read:
    """A pipeline's folder holds all sorts, so a file of it that is no sample sheet is only noted."""
    unused = []
    for file in sorted(labels, key=lambda file: -abs(test_likeness(file.name))):
        try:
            read = join_labels(read, file, options)
        except InputError as error:
            if isinstance(error, AmbiguousFileError) or not (file.is_packed and read[1].format.endswith(FILE_A_SAMPLE)):
                raise
            unused.append((file.name, error))
    if unused:
        more = f" Nor were {listing(dict.fromkeys(name for name, _ in unused[1:]), 3)}." * (len(unused) > 1)
        read = _noted(read, f"{unused[0][0]} was not used. {unused[0][1]}{more}")
    return read


def _noted(read: Read, note: str, *, is_left_out: bool = True) -> Read:
    data, reading = read
    return replace(data, notes=(*data.notes, note)), replace(
        reading, left_out=(*reading.left_out, *[note] * is_left_out)
    )


def _matrices(files: list[File], options: ReadOptions) -> dict[File, Read]:
    """The main matrix, and any other table that shares its genes or that does not describe its samples.

    A clinical sheet can pass for a matrix with classes, so such a table must be far the larger to be the main one.
    """
    reads, refusals = dict[File, Read](), dict[File, InputError]()
    for file in [file for file in files if not (isinstance(file.content, Text) and is_gtf(file.content))] or files:
        try:
            reads[file] = _read_one_of_several(file, options) if len(files) > 1 else read_matrix(file, options)
        except InputError as error:
            refusals[file] = error
    if not reads:
        raise min(refusals.values(), key=lambda error: isinstance(error, NotAMatrixError))
    main_file = max(reads, key=lambda file: reads[file][0].values.size / (20 if reads[file][0].label else 1))
    main = reads[main_file][0]
    samples = [sample for data, _ in reads.values() if _shares_genes(data, main) for sample in data.samples.index]
    for file, refusal in refusals.items():
        is_sheet = isinstance(refusal, NotAMatrixError) and refusal.kind == "sample sheet"
        could_be_main = main.label and file.size > main_file.size
        if is_sheet or file not in _by_gene(main, [file])[1]:
            continue
        if could_be_main or not (file.size < 2 * len(main.genes) or _describes(file, samples)):
            raise refusal

    def is_matrix(file: File, data: ExpressionData) -> bool:
        is_small = 4 * (len(data.genes) if data.label else data.values.size) < len(main.genes)
        return _shares_genes(data, main) or not (is_small or _describes(file, samples))

    return {file: read for file, read in reads.items() if is_matrix(file, read[0])}


def _read_one_of_several(file: File, options: ReadOptions) -> Read:
    """A correction that names a sheet or a column is not meant for a file that lacks it."""
    try:
        return read_matrix(file, options)
    except InputError:
        if (general := replace(options, sheet=None, id_column=None, quantity=None)) == options:
            raise
        return read_matrix(file, general)


def _shares_genes(data: ExpressionData, main: ExpressionData) -> bool:
    return 2 * len(data.genes.index.intersection(main.genes.index)) > min(len(data.genes), len(main.genes))


def _describes(file: File, samples: list[str]) -> bool:
    try:
        return bool(read_sheet(file.text(), samples))
    except InputError as error:
        return isinstance(error, AmbiguousFileError)


def _choose_test_set(matrices: dict[File, Read], labels: list[File], options: ReadOptions) -> Read:
    """The test set is the one without labels, or else the second. A file's name counts if the size agrees."""
    first, second = matrices.values()
    titles = names.distinct((file.name for file in matrices), "file")

    def split(is_reversed: bool) -> Read:
        (train, reading), (test, _) = (second, first) if is_reversed else (first, second)
        reading = replace(reading, test_file=titles[not is_reversed], test_files=tuple(titles))
        return _labelled((join_split(train, test), reading), labels, options)

    if options.test_file is not None:
        if options.test_file not in titles:
            raise InputError(f"“{options.test_file}” cannot be the test set. The matrices are {listing(titles)}.")
        return split(options.test_file == titles[0])
    hint = test_likeness(titles[0]) - test_likeness(titles[1])
    data, reading = split(hint > 0)
    sizes = data.samples["split"].value_counts()
    labelled = set(data.samples["split"][data.samples[data.label].notna()]) if data.label else set()
    if labelled == {"test"} and not hint:
        return split(True)
    if labelled == {"train"} or (hint and sizes["test"] < sizes["train"]):
        return data, reading
    if hint > 0 and sizes["test"] > sizes["train"]:
        reason = f"By its name {titles[0]} is the test set, but it has more samples than {titles[1]}."
        raise AmbiguousFileError(reason, "test_file", {title: title for title in titles})
    return data, replace(reading, doubts=(*reading.doubts, "test_file"))
