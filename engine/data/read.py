"""Reading expression data from the files that users have, recognised by content."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..errors import InputError
from ..reading.block import MAX_GENES, MAX_SAMPLES, MAX_VALUES
from ..reading.formats import File, first_lines, open_file, read_matrix
from ..reading.formats.cls import is_cls, read_cls
from ..reading.labels import join_classes, join_sheet
from ..reading.options import DEFAULTS, AmbiguousFileError, Correction, NotAMatrixError, Reading, ReadOptions
from ..reading.source import MAX_BYTES, Source
from ..reading.spelling import with_one_spelling
from ..reading.split import join_split
from ..wording import listing
from . import names
from .annotations import with_types
from .expression import ExpressionData

__all__ = [
    "MAX_BYTES",
    "MAX_GENES",
    "MAX_SAMPLES",
    "MAX_VALUES",
    "AmbiguousFileError",
    "Correction",
    "NotAMatrixError",
    "ReadOptions",
    "Reading",
    "add_labels",
    "join_split",
    "read_expression",
    "read_files",
    "read_study",
    "understand",
    "understand_labels",
]

_Read = tuple[ExpressionData, Reading]


def read_expression(path: Source, labels: Source | None = None, *, options: ReadOptions = DEFAULTS) -> ExpressionData:
    """Read an expression matrix in any supported format, gzipped or not.

    Args:
        path: a path, or a binary file object.
        labels: a CLS file, joined by position, or a sample sheet, joined by name.
        options: corrections to what the content suggests.

    Raises:
        InputError: naming the cause and the place, if the file cannot be read as it is.
    """
    return understand(path, labels, options=options)[0]


def understand(path: Source, labels: Source | None = None, *, options: ReadOptions = DEFAULTS) -> _Read:
    """Like `read_expression`, and also tell how the file was understood."""
    file = open_file(path)
    return _combine([(file, read_matrix(file, options))], [] if labels is None else [open_file(labels)], options)


def add_labels(data: ExpressionData, labels: Source, *, options: ReadOptions = DEFAULTS) -> ExpressionData:
    """Loaded data with the annotations of a CLS file or a sample sheet, which replace any of the same name."""
    return understand_labels(data, labels, options=options)[0]


def understand_labels(
    data: ExpressionData, labels: Source, *, options: ReadOptions = DEFAULTS, reading: Reading | None = None
) -> _Read:
    """Like `add_labels`, and also tell how they were joined, in addition to the `reading` of the data."""
    labelled, reading = _join((data, reading or Reading(format="")), open_file(labels), options)
    return _typed(with_one_spelling(labelled)), reading


def read_study(files: Sequence[Source], *, options: ReadOptions = DEFAULTS) -> _Read:
    """Like `read_files`, for data to learn from: a single sample is refused."""
    data, reading = read_files(files, options=options)
    if len(data.values) == 1:
        raise NotAMatrixError(f"{data.name} holds one sample. It can be classified on Predict.", "one sample")
    return data, reading


def read_files(files: Sequence[Source], *, options: ReadOptions = DEFAULTS) -> _Read:
    """Read files given together, in any order: one matrix, or a training and a test matrix, with their labels.

    File names say which matrix is the test set; failing that, it is the second. The reading is the training set's.
    """
    if not 1 <= len(files) <= 4:
        raise InputError("Give one matrix, or a training and a test matrix, with a CLS file or sample sheet for each.")
    opened = sorted(map(open_file, files), key=_test_likeness)
    tables = [file for file in opened if not _is_cls(file)] or opened
    main = max(tables, key=_wealth_of_numbers)
    first = read_matrix(main, options)
    reads = [(file, first if file is main else _as_matrix(file, first[0], options)) for file in tables]
    matrices = [(file, read) for file, read in reads if read]
    return _combine(matrices, [file for file in opened if all(file is not other for other, _ in matrices)], options)


def _test_likeness(file: File) -> int:
    name = file.name.lower()
    return bool(re.search("test|independent|valid|hold.?out", name)) - bool(re.search("train|learn|discovery", name))


def _is_cls(file: File) -> bool:
    return not file.sheets and is_cls(first_lines(file.text()))


def _wealth_of_numbers(file: File) -> int:
    """Ranks a matrix above its sample sheet."""
    data = file.text().data if file.sheets else file.data
    return len(re.findall(rb"[\s,;]\0?[-\d]", data[:1_000_000])) + len(data) // 1_000_000 * 1_000_000


def _as_matrix(file: File, main: ExpressionData, options: ReadOptions) -> _Read | None:
    """Read a further table as a matrix, unless it is a sample sheet."""
    try:
        read = read_matrix(file, replace(options, sheet=options.sheet if options.sheet in file.sheets else None))
    except InputError:
        if _names_samples(file, main) or _wealth_of_numbers(file) < main.values.shape[1]:
            return None
        raise
    genes = read[0].values.columns
    if 2 * len(genes.intersection(main.values.columns)) > main.values.shape[1]:
        return read
    return None if _names_samples(file, main) or 4 * read[0].values.size < main.values.shape[1] else read


def _names_samples(file: File, data: ExpressionData) -> bool:
    with suppress(InputError):
        return bool(join_sheet(data, file.text()))
    return False


def _combine(matrices: list[tuple[File, _Read]], labels: list[File], options: ReadOptions) -> _Read:
    """Label each matrix and join them, the training set first."""
    file, (_, reading) = matrices[0]
    if options.test_sheet is not None and len(matrices) == 1:
        if options.test_sheet == reading.sheet or not file.sheets:
            raise InputError(f"The test set must be on another sheet of {file.name} than the training set.")
        matrices = [*matrices, (file, read_matrix(file, replace(options, sheet=options.test_sheet)))]
    if len(matrices) > 2 or len(labels) > len(matrices):
        raise InputError(
            f"Too many files: {listing([file.name for file, _ in matrices])} hold values and "
            f"{len(labels)} more hold labels. Give one or two matrices, with at most one file of labels for each."
        )
    if len(matrices) == 1:
        data, reading = _label(*matrices[0], labels[0] if labels else None, options)
    else:
        data, reading = _label_split(matrices, labels, options)
    data = with_one_spelling(data)
    _check_classes(data)
    return _typed(data), replace(reading, test_sheet=options.test_sheet if matrices[-1][0] is file else None)


def _label_split(matrices: list[tuple[File, _Read]], labels: list[File], options: ReadOptions) -> _Read:
    """Join two matrices, under the first pairing with their labels that fits."""
    (_, (train, reading)), (_, (test, _)) = matrices
    everyone = [*train.values.index, *test.values.index]
    if len(labels) == 1 and _is_cls(labels[0]) and len((classes := read_cls(labels[0].text())).labels) == len(everyone):
        return join_classes(join_split(train, test), reading, classes, options.cls_mapping)
    failures = []
    for pairing in _pairings(labels):
        try:
            (train, reading), (test, _) = (
                _label(*matrix, file, options, everyone) for matrix, file in zip(matrices, pairing, strict=True)
            )
        except InputError as error:
            failures.append(error)
        else:
            return join_split(train, test), reading
    raise failures[0]


def _pairings(labels: list[File]) -> list[Sequence[File | None]]:
    """The ways to share the files of labels between two matrices, the likeliest first."""
    if not labels:
        return [(None, None)]
    if len(labels) == 2:
        return [labels, labels[::-1]]
    (file,) = labels
    alone: list[Sequence[File | None]] = [(file, None), (None, file)]
    alone = alone[::-1] if _test_likeness(file) > 0 else alone
    return alone if _is_cls(file) else [(file, file), *alone]


def _label(
    matrix: File, read: _Read, labels: File | None, options: ReadOptions, everyone: Collection[str] = ()
) -> _Read:
    """Join the labels. If they fit a plain table only the other way round, that settles its orientation."""
    if labels is None:
        return read
    try:
        return _join(read, labels, options, everyone)
    except InputError:
        reading = read[1]
        for other in () if options.orientation else set(reading.orientations) - {reading.orientation}:
            with suppress(InputError):
                turned = read_matrix(matrix, replace(options, orientation=other, sheet=reading.sheet))
                return _join(turned, labels, options, everyone)
        raise


def _join(read: _Read, labels: File, options: ReadOptions = DEFAULTS, everyone: Collection[str] = ()) -> _Read:
    data, reading = read
    if _is_cls(labels):
        return join_classes(data, reading, read_cls(labels.text()), options.cls_mapping)
    return join_sheet(data, labels.text(), elsewhere=everyone), reading


def _check_classes(data: ExpressionData) -> None:
    """Refuse data whose only labels put every sample in one class."""
    if data.label_columns:
        return
    for title in filter(names.is_class, data.samples.columns):
        if len(classes := data.samples[title].dropna().unique()) == 1 and len(data.samples) > 1:
            raise InputError(
                f"{data.name} has only one class: “{title}” is “{classes[0]}” for every labelled sample. "
                "Classification needs at least two."
            )


def _typed(data: ExpressionData) -> ExpressionData:
    return replace(data, samples=with_types(data.samples, data.label))
