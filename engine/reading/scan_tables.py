"""The tables that come with scans: their columns by heading, the names of the spots, and the targets file."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ..core import names
from ..errors import InputError
from ..types import Array
from .files import open_text
from .limits import MAX_SPOTS, check, within_limits
from .source import Source
from .tables.parse import parse, refuse_grouped_digits
from .tables.table import TextTable, find_table, is_number, trimmed

SCAN_ENDING = re.compile(r"(\.(gpr|spot|txt|tsv|csv|xlsx?|gz))+$")
HEADINGS = {
    "id": ("ID", "ProbeName", "Clone ID", "SUID", "ID_REF", "Probe", "Spot ID"),
    "name": ("Name", "Gene Symbol", "Gene Name", "Symbol", "Gene", "SystematicName"),
    "control": ("ControlType",),
    "block": ("Block", "Sector"),
    "row": ("Row", "Spot Row", "SectorRow", "Y Grid Coordinate (within sector)"),
    "column": ("Column", "Col", "Spot Column", "SectorCol", "X Grid Coordinate (within sector)"),
}
POSITION = ("block", "row", "column")
CONTROLS = {"-1": "negative control", "neg": "negative control", "0": "", "false": "", "ignore": ""}


def open_table(source: Source, is_header: Callable[[list[str]], bool]) -> TextTable:
    """The table under the first line that `is_header` accepts, or else the first table in the file."""
    table = find_table(open_text(source), is_header)
    check(table.name, len(table.rows), MAX_SPOTS, "spots")
    headings = list(filter(None, table.header))
    if len(headings) < 2 or 2 * sum(map(is_number, headings)) >= len(headings):
        raise InputError(
            f"{table.name} has no table with a row of column names. It may be cut short, or another kind of file."
        )
    if "grid.r" in table.header[:2] and len(set(grid := table.column(table.place("grid.r")))) == len(grid) > 2:
        return replace(table, header=["", *trimmed(table.header)])  # Spot's grid rows repeat: these are R's row names
    return table


def without_units(table: TextTable) -> TextTable:
    """A first row that is only dashes, or has words such as "a.u." where the next has its numbers, is not a spot."""
    if len(table.rows) < 2 or any(map(is_number, first := table.cells(table.rows[0]))):
        return table
    above_numbers = [cell for cell, below in zip(first, table.cells(table.rows[1]), strict=False) if is_number(below)]
    if names.bare("".join(first)) and (len(above_numbers) < 2 or names.MISSING.issuperset(above_numbers)):
        return table
    return replace(table, rows=table.rows[1:], skipped=[*table.skipped, table.rows[0]])


def read_columns(
    table: TextTable, text: Iterable[str], numbers: Iterable[str] = ()
) -> tuple[dict[str, list[str]], dict[str, Array]]:
    """These columns as text, and those as numbers."""
    places = {heading: table.place(heading) for heading in numbers}
    refuse_grouped_digits(table, list(places.values()))
    block = parse(table, text=set(map(table.place, text)) - set(places.values()), numbers=list(places.values()))
    cells = {table.header[place]: cells for place, cells in block.text.items()}
    return cells, dict(zip(places, block.values.T, strict=True))


def spot_columns(table: TextTable) -> dict[str, str]:
    """The heading that plays each role of `HEADINGS`, where the table has one."""
    return {role: heading for role, names in HEADINGS.items() if (heading := table.find(*names))}


def describe_spots(cells: dict[str, list[str]], roles: dict[str, str], count: int) -> pd.DataFrame:
    """The columns of `Scan.spots`. Spots with no id go by their name, or else by their place in the file."""
    spots = pd.DataFrame({role: cells[heading] for role, heading in roles.items() if heading in cells}, range(count))
    if "id" not in spots or spots["id"].eq("").all():
        spots["id"] = spots.get("name", (spots.index + 1).astype(str))
    if "name" not in spots:
        spots["name"] = ""
    if "control" in spots:  # Agilent's +1 is any other control, bright or not
        codes = spots["control"].str.lower().str.replace(r"[.,]0+$", "", regex=True)
        spots["control"] = codes.map({"": "", **CONTROLS}).fillna("other control")
    return spots[[role for role in HEADINGS if role in spots]].astype(str)


def is_layout_header(cells: list[str]) -> bool:
    return {"block", "row", "column"} <= {cell.casefold() for cell in cells}


def join_layout(scan: TextTable, layout: Source) -> tuple[pd.DataFrame, str]:
    """The spots of `scan` as `layout` describes them, and a note on how the two were joined.

    They are joined on block, row and column if both have these, else on a shared column that tells the spots apart,
    else by position. Spot files go by position: their own grid coordinates can run backwards.
    """
    table = without_units(open_table(layout, is_layout_header))
    cells, roles = read_columns(table, filter(None, table.header))[0], spot_columns(table)
    keys = _keys(scan, cells, roles)
    if "name" not in roles:
        unused = (heading for heading in cells if heading not in {*roles.values(), *keys})
        if name := next((heading for heading in unused if not all(map(is_number, cells[heading][:50]))), None):
            roles["name"] = name
    if not roles.keys() & {"id", "name"}:
        raise InputError(f"{table.name} has no column of spot ids or names.")
    spots, own = describe_spots(cells, roles, len(table.rows)), read_columns(scan, keys.values())[0] if keys else {}
    if not keys:
        if len(spots) != len(scan.rows):
            raise InputError(
                f"{table.name} describes {len(spots):,} spots, but {scan.name} has {len(scan.rows):,}. "
                "One of them is cut short, or they are for different arrays."
            )
        return spots, f"Spot names come from {table.name}, row by row."
    listed = pd.MultiIndex.from_arrays([cells[key] for key in keys])
    rows = listed.get_indexer(pd.MultiIndex.from_arrays([own[key] for key in keys.values()]))
    if (rows < 0).any():
        raise InputError(
            f"{table.name} does not describe {(rows < 0).sum():,} spots of {scan.name}, "
            f"the first on line {scan.rows[(rows < 0).argmax()].number}. They may be for different arrays."
        )
    return spots.iloc[rows].reset_index(drop=True), f"Spot names come from {table.name}, joined on {', '.join(keys)}."


def _keys(scan: TextTable, layout: dict[str, list[str]], roles: dict[str, str]) -> dict[str, str]:
    """The layout's headings that identify a spot, each with the scan's heading for the same thing."""
    own = spot_columns(scan)
    candidates = [{heading: found} for heading in layout if (found := scan.find(heading))]
    if all(role in roles and role in own for role in POSITION):
        candidates.insert(0, {roles[role]: own[role] for role in POSITION})
    for keys in candidates:
        if len(set(zip(*(layout[key] for key in keys), strict=True))) == len(layout[next(iter(keys))]):
            return keys
    return {}


def read_targets(source: Source) -> pd.DataFrame:
    """A targets file as text: a row for each array, with its file name and usually columns Cy3 and Cy5."""
    return within_limits(_read_targets, source)


def _read_targets(source: Source) -> pd.DataFrame:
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
    return SCAN_ENDING.sub("", file)
