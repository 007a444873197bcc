"""Tables as CSV that a spreadsheet opens safely."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*(=|@|[+-](?![\d.+/-]*$))|[\t\r]")  # labels such as "-1" and "+/-" can run nothing


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    table = table.rename(index=_inert, columns=_inert).rename_axis(index=_inert(table.index.name), columns=None)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            table.isetitem(place, table.iloc[:, place].map(_inert))
    return table


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with the index if it has a name."""
    return inert(table).to_csv(index=table.index.name is not None).encode("utf-8-sig")
