"""The targets file, which says what was hybridised to each array."""

import re
from collections.abc import Sequence

import pandas as pd

from ...errors import InputError
from ..source import Source
from .columns import open_table, read_columns


def read_targets(source: Source) -> pd.DataFrame:
    """A targets file as text: a row for each array, with its file name and usually columns Cy3 and Cy5."""
    table = open_table(source, lambda cells: all(dye_columns(cells)))
    columns = read_columns(table, table.header)[0]
    return pd.DataFrame({heading or "Array": cells for heading, cells in columns.items() if heading or any(cells)})


def dye_columns(headings: Sequence[str]) -> tuple[str | None, str | None]:
    """The headings of the columns that name the RNA labelled with Cy3 and with Cy5. The shortest wins."""
    green, red = (
        min((heading for heading in headings if re.search(dye, heading, re.IGNORECASE)), key=len, default=None)
        for dye in (r"cy[ _.-]?3|^green$", r"cy[ _.-]?5|^red$")
    )
    return (green, red) if green != red else (None, None)


def match_targets(targets: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Each scan's row, found by file name in whichever column names the most scans.

    Folders, case and extensions are ignored, as is a prefix such as GEO's "GSM1234_" on the scan's name.
    """

    def rows(column: str, name: str) -> list[int]:
        stems, stem = [_stem(str(cell)) for cell in targets[column]], _stem(name)
        exact = [row for row, listed in enumerate(stems) if listed == stem]
        return exact or [row for row, listed in enumerate(stems) if stem.endswith(f"_{listed}")]

    matches = ([rows(column, name) for name in names] for column in targets.columns)
    best = max(matches, key=lambda found: sum(len(rows) == 1 for rows in found))
    for name, found in zip(names, best, strict=True):
        if len(found) != 1:
            count = "no row" if not found else f"{len(found)} rows"
            raise InputError(f"The targets file has {count} for {name}. It needs one row with each scan's file name.")
    return targets.iloc[[found[0] for found in best]].reset_index(drop=True)


def _stem(name: str) -> str:
    file = re.split(r"[/\\]", name.strip().casefold())[-1]
    return re.sub(r"(\.(gpr|spot|txt|tsv|csv|xlsx?|gz))+$", "", file)
