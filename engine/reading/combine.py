"""Files that were given together: which are matrices and which labels, and which matrix is the test set."""

from contextlib import suppress
from dataclasses import replace

from ..core import names
from ..core.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .assemble import Read, join_split, test_likeness
from .files import File, read_matrix
from .labels import join_labels, read_sheet
from .options import ORIENTATIONS, WORKBOOK, AmbiguousFileError, NotAMatrixError, ReadOptions


def combine(files: list[File], labels: list[File], options: ReadOptions) -> Read:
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
    matrices = _matrices(files, options)
    labels = [*labels, *(file for file in files if file not in matrices)]
    if len(matrices) > 2:
        raise InputError(f"{listing(file.name for file in matrices)} all hold values. Give one or two matrices.")
    if len(matrices) == 2:
        return _choose_test_set(matrices, labels, options)
    ((file, (data, reading)),) = matrices.items()
    if options.test_sheet is not None:
        if options.test_sheet == reading.sheet or reading.format != WORKBOOK:
            raise InputError(f"The test set must be on another sheet of {file.name} than the training set.")
        data = join_split(data, read_matrix(file, replace(options, sheet=options.test_sheet))[0])
    return _labelled((data, replace(reading, test_sheet=options.test_sheet)), labels, options)


def _labelled(read: Read, labels: list[File], options: ReadOptions) -> Read:
    for file in sorted(labels, key=lambda file: -abs(test_likeness(file.name))):
        read = join_labels(read, file, options)
    return read


def _matrices(files: list[File], options: ReadOptions) -> dict[File, Read]:
    """The main matrix, and any other table that shares its genes or that does not describe its samples.

    A clinical sheet can pass for a matrix with classes, so such a table must be far the larger to be the main one.
    """
    reads, refusals = dict[File, Read](), dict[File, InputError]()
    for file in files:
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
        if not is_sheet and (could_be_main or not (file.size < 2 * len(main.genes) or _describes(file, samples))):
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
