"""Numbers and lists of names, as they stand in a sentence."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

_P_VALUE = re.compile(r"\b(p|q|fdr)\b", re.I)


def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "tch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listing(names: Iterable[object], most: int = 6, *, quoted: bool = True) -> str:
    """The first few names, as in “a”, “b” and 3 more. Names that come from a user's file should be `quoted`."""
    items = list(names)
    shown = [f"“{str(name)[:60]}”" if quoted else str(name) for name in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def duration(seconds: float) -> str:
    """A rough time, as in "40 seconds" or "3 minutes"."""
    if seconds < 90:
        return counted(max(round(seconds), 1) if seconds < 15 else 5 * round(seconds / 5), "second")
    return counted(round(seconds / 60), "minute") if seconds < 5400 else counted(round(seconds / 3600), "hour")


def number_format(column: pd.Series) -> str:
    """A format that rounds no p-value or other small number to zero, and gives a count no decimals."""
    sizes = column.abs()
    if sizes.max() > 1 and not (column % 1).any():  # a column of perfect scores is whole too, but is no count
        return "%d"
    if _P_VALUE.search(str(column.name)) or sizes[sizes > 0].quantile(0.25) < 0.005:
        return "%.2g"
    return "%.0f" if sizes.median() >= 1000 else "%.1f" if sizes.median() >= 100 else "%.3f"


def as_cells(table: pd.DataFrame, shares: Collection[str] = ()) -> pd.DataFrame:
    """A table as rounded text, with the columns `shares` as percentages."""

    def cells(column: pd.Series) -> pd.Series:
        if column.dtype.kind == "b":
            return column.map({True: "yes", False: "no"})
        if column.name in shares:
            return column.map("{:.1%}".format, na_action="ignore")
        return column.map(number_format(column).__mod__, na_action="ignore") if column.dtype.kind == "f" else column

    return pd.concat([cells(column).astype("str").fillna("–") for _, column in table.items()], axis=1)
