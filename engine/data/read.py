"""Reading expression data from the files that users have, recognised by content."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..core.expression import ExpressionData
from ..errors import InputError
from ..reading.assemble import Read, join_split
from ..reading.combine import read_labels, read_together, read_with_labels
from ..reading.limits import MAX_GENES, MAX_SAMPLES, MAX_VALUES, within_limits
from ..reading.options import DEFAULTS, AmbiguousFileError, Correction, NotAMatrixError, Reading, ReadOptions
from ..reading.source import Source
from ..types import Progress, no_progress

__all__ = [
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


def read_expression(path: Source, labels: Source | None = None, *, options: ReadOptions = DEFAULTS) -> ExpressionData:
    """Read an expression matrix in any supported format, compressed or not.

    Args:
        path: a path, or a binary file object. A folder or an archive may hold a file for each sample.
        labels: a CLS file, joined by position, or a sample sheet, joined by name.
        options: corrections to what the content suggests.

    Raises:
        InputError: naming the cause and the place, if the file cannot be read as it is. An `AmbiguousFileError` names
            the option that settles a doubt, and a `NotAMatrixError` says what kind of file this is instead.
    """
    return understand(path, labels, options=options)[0]


def understand(path: Source, labels: Source | None = None, *, options: ReadOptions = DEFAULTS) -> Read:
    """Like `read_expression`, and also tell how the file was understood."""
    if labels is None:
        return read_files([path], options=options)
    return within_limits(partial(read_with_labels, options=options), path, labels)


def read_files(files: Sequence[Source], *, options: ReadOptions = DEFAULTS, progress: Progress = no_progress) -> Read:
    """Read files given together, in any order: a matrix, two that make a split, or a file a sample, with labels."""
    if not files:
        raise InputError("Give one matrix, a training and a test matrix, or a file for each sample, with their labels.")
    return within_limits(partial(read_together, options=options), *files, progress=progress)


def read_study(files: Sequence[Source], *, options: ReadOptions = DEFAULTS, progress: Progress = no_progress) -> Read:
    """Like `read_files`, for data to learn from: a single sample is refused."""
    data, reading = read_files(files, options=options, progress=progress)
    if len(data.values) == 1:
        message = f"{data.name} holds only one sample, which is too few to learn from. It can be classified on Predict."
        raise NotAMatrixError(message, "one sample")
    return data, reading


def add_labels(data: ExpressionData, labels: Source, *, options: ReadOptions = DEFAULTS) -> ExpressionData:
    """Loaded data with the annotations of a CLS file or a sample sheet, which replace any of the same name."""
    return understand_labels(data, labels, options=options)[0]


def understand_labels(
    data: ExpressionData, labels: Source, *, options: ReadOptions = DEFAULTS, reading: Reading | None = None
) -> Read:
    """Like `add_labels`, and also tell how they were joined, in addition to the `reading` of the data."""
    without_values = replace(data, values=data.values.iloc[:, :0]), reading or Reading(format="")
    labelled, reading = within_limits(partial(read_labels, read=without_values, options=options), labels)
    return replace(labelled, values=data.values), reading
