"""Names for the files that are exported from an analysis."""

import re

from ..data.expression import ExpressionData


def file_stem(data: ExpressionData) -> str:
    """A file name for what is exported from this data. Its hash keeps a script from reading some other data's file."""
    words = re.findall(r"[A-Za-z0-9]+", data.name.partition(".")[0][:40])
    return "-".join([*(words or ["analysis"]), data.digest[:6]])


def file_name(data: ExpressionData) -> str:
    return f"{file_stem(data)}.arraylab"
