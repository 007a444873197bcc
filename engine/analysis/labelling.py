"""Labels for data that is already loaded, wherever it came from."""

from ..data.expression import ExpressionData
from ..data.readers.cls import is_cls, read_cls
from ..data.readers.formats import first_lines, open_file
from ..data.readers.labels import join_classes, join_sheet
from ..data.readers.options import Reading
from ..data.readers.source import Source


def add_labels(data: ExpressionData, labels: Source) -> ExpressionData:
    """The data with the annotations of a CLS file or a sample sheet, which replace any of the same name."""
    text = open_file(labels).text()
    if is_cls(first_lines(text)):
        return join_classes(data, Reading(format="", orientation="samples in rows"), read_cls(text), None)[0]
    return join_sheet(data, text)
