"""What a user may decide about an expression file, and what was decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Orientation = Literal["samples in columns", "samples in rows"]
ClsMapping = Literal["by number", "by appearance", "reversed"]

ORIENTATIONS: tuple[Orientation, ...] = ("samples in columns", "samples in rows")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Corrections to how a file is read. None leaves the decision to the file's content.

    Attributes:
        orientation: which way a plain table lies. Every other format fixes its own.
        id_column: the column that names the rows; "" numbers them instead.
        annotations: the numeric columns and rows of a plain table that describe the data and are not values.
        decimal: the decimal mark of a plain table, "." or ",".
        sheet: the workbook sheet that holds the matrix.
        test_sheet: another sheet, to be joined as the test set.
        cls_mapping: how the labels of a CLS file meet its class names. The first name goes to the lowest number
            ("by number", as in GenePattern), to the first label ("by appearance", as in GSEA) or to the highest number.
    """

    orientation: Orientation | None = None
    id_column: str | None = None
    annotations: tuple[str, ...] | None = None
    decimal: str | None = None
    sheet: str | None = None
    test_sheet: str | None = None
    cls_mapping: ClsMapping | None = None


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file was understood: the value of each option, beside the choices that make sense for this file.

    An option with no choices does not apply. `cls_mappings` spells each choice out, as in "0 = ALL, 1 = AML".
    """

    format: str
    orientation: Orientation
    orientations: tuple[Orientation, ...] = ()
    id_column: str = ""
    id_columns: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    annotation_choices: tuple[str, ...] = ()
    decimal: str = "."
    decimals: tuple[str, ...] = ()
    sheet: str | None = None
    test_sheet: str | None = None
    sheets: tuple[str, ...] = ()
    cls_mapping: ClsMapping | None = None
    cls_mappings: Mapping[ClsMapping, str] = field(default_factory=dict)


DEFAULTS = ReadOptions()
