"""What a user may decide about an expression file, what was decided, and what has to be asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..core.expression import ExpressionData
from ..errors import InputError
from ..wording import counted, listing

Orientation = Literal["samples in columns", "samples in rows"]
ClsMapping = Literal["by number", "by appearance", "reversed"]
FileKind = Literal["sample sheet", "results table", "one sample", "scan"]

ORIENTATIONS: tuple[Orientation, ...] = ("samples in columns", "samples in rows")
WORKBOOK = "Excel workbook"
DECIMALS = {".": "A point, as in 1,234.5", ",": "A comma, as in 1.234,5"}
QUESTIONS = {
    "sheet": "Which sheet or matrix of the file should be read?",
    "test_sheet": "Which sheet holds a test set?",
    "test_file": "Which file is the test set?",
    "orientation": "Are the samples in the rows or the columns?",
    "quantity": "Which of each sample's columns holds its expression?",
    "id_column": "Which column names the rows?",
    "annotations": "Which numeric columns or rows are not expression values?",
    "decimal": "What is the decimal mark?",
    "join_column": "Which column of the sample sheet names the samples?",
    "cls_mapping": "Which number stands for which class?",
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Corrections to how a file is read. None leaves the decision to the file's content.

    Attributes:
        orientation: which way a plain table lies. Every other format fixes its own.
        id_column: the column that names the rows; "" numbers them instead.
        annotations: the numeric columns and rows of a plain table that describe the data and are not values.
        quantity: which to read of several columns for each sample, such as "AVG_Signal"; "" reads each as a sample.
        decimal: the decimal mark of a plain table, "." or ",".
        sheet: the workbook sheet that holds the matrix, or which matrix of an h5ad or R file to read.
        test_sheet: another sheet, to be joined as the test set.
        test_file: the name of the one of two matrices that is the test set.
        join_column: the column of the sample sheet that names the samples.
        cls_mapping: how the labels of a CLS file meet its class names. The first name goes to the lowest number
            ("by number", as in GenePattern), to the first label ("by appearance", as in GSEA) or to the highest number.
    """

    orientation: Orientation | None = None
    id_column: str | None = None
    annotations: tuple[str, ...] | None = None
    quantity: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    test_sheet: str | None = None
    test_file: str | None = None
    join_column: str | None = None
    cls_mapping: ClsMapping | None = None

    def corrected(self, option: str, value: Any) -> "ReadOptions":
        """With one option changed. Another sheet or orientation drops the choices that named parts of the old table."""
        stale = ("id_column", "annotations", "quantity") if option in ("sheet", "orientation") else ()
        changes: dict[str, Any] = dict.fromkeys((*stale, *(("orientation", "test_sheet") * (option == "sheet"))))
        return replace(self, **changes, **{option: value})


DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Correction:
    """A decision that could have gone otherwise. `choices` gives the words for each value of the `option`.

    If `chosen` is a tuple, any number of the choices may be taken. A `doubtful` decision had little to go by.
    """

    option: str
    question: str
    choices: Mapping[Any, str]
    chosen: Any
    doubtful: bool


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How files were understood: the value of each option, beside the choices that make sense for these files.

    `left_out` says what is in the files but not in the data. `doubts` are the options that had little to go by.
    """

    format: str
    orientation: Orientation = "samples in columns"
    orientations: tuple[Orientation, ...] = ()
    id_column: str = ""
    id_columns: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    annotation_choices: tuple[str, ...] = ()
    quantity: str = ""
    quantities: tuple[str, ...] = ()
    decimal: str = "."
    decimals: tuple[str, ...] = ()
    sheet: str | None = None
    test_sheet: str | None = None
    sheets: tuple[str, ...] = ()
    test_file: str | None = None
    test_files: tuple[str, ...] = ()
    join_column: str | None = None
    join_columns: tuple[str, ...] = ()
    cls_mapping: ClsMapping | None = None
    cls_mappings: Mapping[ClsMapping, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def corrections(self) -> list[Correction]:
        """Every decision that has an alternative."""
        others = (sheet for sheet in self.sheets if sheet != self.sheet)
        menus: dict[str, Mapping[Any, str]] = {
            "sheet": _named(self.sheets),
            "test_sheet": {None: "None", **_named(tuple(others))} if self.format == WORKBOOK else {},
            "test_file": _named(self.test_files),
            "orientation": {way: way.capitalize() for way in self.orientations},
            "quantity": _named(self.quantities, "Every column is a sample"),
            "id_column": _named(self.id_columns, "None: number the rows"),
            "annotations": _named(self.annotation_choices),
            "decimal": {mark: DECIMALS[mark] for mark in self.decimals},
            "join_column": _named(self.join_columns),
            "cls_mapping": self.cls_mappings,
        }
        return [
            Correction(option, QUESTIONS[option], choices, getattr(self, option), option in self.doubts)
            for option, choices in menus.items()
            if len(choices) > (option != "annotations")
        ]

    def summary(self, data: ExpressionData, label: str | None = None) -> dict[str, str]:
        """What was understood, as a few lines under their headings. `label` is the annotation in use as the class."""
        label = label or data.label
        sizes = data.samples[label].astype("str").fillna("unlabelled").value_counts() if label in data.samples else {}
        classes = listing((f"{name} ({size:,})" for name, size in sizes.items()), 14, quoted=False)
        origin = filter(None, (self.format, self.sheet and f"“{self.sheet}”", self.orientation))
        tested = int(data.samples["split"].eq("test").sum()) if "split" in data.samples else 0
        lines = {
            "Read as": self.format and ", ".join(origin),
            "Samples": f"{counted(len(data.samples), 'sample')}: {listing(data.samples.index, 3)}",
            "Genes": f"{counted(len(data.genes), 'gene')}: {listing(data.genes.index, 3)}",
            "Ids": self.id_column and f"From the column “{self.id_column}”",
            "Values": self.quantity and f"Each sample's “{self.quantity}”",
            "Test set": tested and f"{counted(tested, 'sample')} of {self.test_file or self.test_sheet or data.name}",
            "Labels joined on": self.join_column and f"The sample sheet's column “{self.join_column}”",
            "Classes": f"“{label}”: {classes}" if classes else "None",
            "Not read as values": self.annotations and listing(self.annotations, 12),
            "Left out": " ".join(self.left_out),
        }
        return {heading: str(line) for heading, line in lines.items() if line}


def _named(choices: tuple[str, ...], blank: str = "") -> dict[Any, str]:
    return {choice: choice or blank for choice in choices}


class AmbiguousFileError(InputError):
    """A file that can be read in several ways. The answer to `question`, a key of `choices`, goes in the `option`."""

    def __init__(self, reason: str, option: str = "orientation", choices: Mapping[Any, str] | None = None) -> None:
        self.reason, self.option, self.question, self.choices = reason, option, QUESTIONS[option], dict(choices or {})
        answers = " or ".join(f"ReadOptions({option}={choice!r})" for choice in self.choices)
        super().__init__(f"{reason} {self.question} Answer with {answers}.")


class NotAMatrixError(InputError):
    """A file of another `kind`, given where an expression matrix was expected."""

    def __init__(self, message: str, kind: FileKind = "sample sheet") -> None:
        super().__init__(message)
        self.kind = kind
