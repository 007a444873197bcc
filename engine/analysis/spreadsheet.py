"""Tables as CSV that a spreadsheet opens safely."""

import re

import pandas as pd

_FORMULA = re.compile(
    r"""
    (?: ^ (?=[\s\0\u200b\ufeff]* [=@+\-＝＠＋－])
      | (?<=[;\t\r\n]) (?="* [=@+\-＝＠＋－]) )  # where semicolons separate, a new cell starts there
    (?! (?: [+-](?:\d+\.?|\d*\.\d+)(?:[eE][+-]?\d+)? | [+\-/]+ ) (?:;|\Z))  # "-1" and "+/-" can run nothing
    """,
    re.VERBOSE,
)


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    table = table.rename(index=_inert, columns=_inert).rename_axis(index=_inert, columns=lambda name: None)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            table.isetitem(place, table.iloc[:, place].map(_inert))
    return table


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with the index if it has a name."""
    return inert(table).to_csv(index=any(name is not None for name in table.index.names)).encode("utf-8-sig")
