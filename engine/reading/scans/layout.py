"""What each spot is: from the scan's own columns, or from a GAL file or annotation table."""

import pandas as pd

from ...errors import InputError
from ..source import Source
from ..tables.dialect import is_number
from ..tables.table import Table
from .columns import open_table, read_columns, without_units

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


def spot_columns(table: Table) -> dict[str, str]:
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


def join_layout(scan: Table, layout: Source) -> tuple[pd.DataFrame, str]:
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


def _keys(scan: Table, layout: dict[str, list[str]], roles: dict[str, str]) -> dict[str, str]:
    """The layout's headings that identify a spot, each with the scan's heading for the same thing."""
    own = spot_columns(scan)
    candidates = [{heading: found} for heading in layout if (found := scan.find(heading))]
    if all(role in roles and role in own for role in POSITION):
        candidates.insert(0, {roles[role]: own[role] for role in POSITION})
    for keys in candidates:
        if len(set(zip(*(layout[key] for key in keys), strict=True))) == len(layout[next(iter(keys))]):
            return keys
    return {}
