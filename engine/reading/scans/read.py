"""Read the output of a scanner's image analysis."""

from collections.abc import Mapping
from dataclasses import astuple
from itertools import islice
from typing import Literal

import numpy as np

from ...data.scan import Scan, ScanColumns
from ...errors import InputError
from ...types import Array
from ...wording import listing
from ..source import Source, is_number
from .formats import PLAIN, Mark, ScanFormat, recognise
from .layout import HEADINGS, describe_spots, is_layout_header, join_layout, spot_columns
from .table import Cells, Table, read_table
from .targets import dye_columns


class UnknownColumnsError(InputError):
    """A table that could be a scan, if the user says which of the columns in `header` hold the intensities."""

    def __init__(self, message: str, header: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.header = header


def read_scan(
    path: Source,
    *,
    layout: Source | None = None,
    columns: ScanColumns | Mapping[str, str] | None = None,
    swap: bool = False,
) -> Scan:
    """Read a GenePix, Agilent, Spot or SMD file, or any table or workbook, plain or gzipped. No spot is dropped.

    Args:
        path: the file, or a binary file object.
        layout: a GAL file or an annotation table that names the spots.
        columns: the headings for `green` and `red`, and optionally `green_background` and `red_background`.
            They are needed only where the format is not recognised.
        swap: exchange the two channels.
    """
    table = _open(path)
    scan_format = recognise(table.header)
    chosen = _usual_columns(table, scan_format) if columns is None else _checked(columns)
    scan_format = scan_format or PLAIN
    roles = spot_columns(table)
    marks = [*scan_format.bad.columns(table.header), *scan_format.saturated.columns(table.header)]
    cells = table.read([*filter(None, astuple(chosen)), *roles.values(), *marks])
    notes = [
        f"Format: {scan_format.name}. Cy3 is {_formula(chosen.green, chosen.green_background)}; "
        f"Cy5 is {_formula(chosen.red, chosen.red_background)}."
    ]
    if skipped := [row.line.strip("\t,; ") for row in table.skipped]:
        notes.append(f"Lines of units, totals or remarks were skipped: {listing(skipped, 3)}.")
    if layout is None:
        spots = describe_spots(cells, roles)
        if not roles.keys() & {"id", "name"}:
            notes.append("The file does not name its spots, so they are numbered. A GAL file can name them.")
    else:
        spots, note = join_layout(table, layout)
        notes.append(note)
    if repeats := spots["id"].duplicated().sum():
        notes.append(f"{repeats:,} spots repeat the id of an earlier spot. All are kept.")
    if dates := spots["name"].str.fullmatch(r"\d{1,2}-(?:Mar|Sep|Oct|Nov|Dec|Feb|Apr)").sum():
        notes.append(f"{dates:,} spot names look like dates, such as a spreadsheet makes of SEPT2. They are unchanged.")
    scan = Scan(
        green=_net(cells, chosen.green, chosen.green_background),
        red=_net(cells, chosen.red, chosen.red_background),
        spots=spots,
        bad=_marked(cells, scan_format.bad),
        saturated=_marked(cells, scan_format.saturated),
        name=table.text.name,
        notes=tuple(notes),
        columns=chosen,
    )
    return scan.swapped() if swap else scan


def scan_header(path: Source) -> tuple[str, ...]:
    """The headings that `columns` can choose from."""
    return tuple(filter(None, _open(path).header))


def file_role(path: Source) -> Literal["scan", "layout", "targets", "spot types"]:
    """What a file that came with a set of scans is. limma's spot types file only assigns colours, and is not needed."""
    table = _open(path)
    scan_format = recognise(table.header)
    if scan_format is None and _is_layout(table):
        return "layout"
    if scan_format in (None, PLAIN):
        dye = dye_columns(table.header)[0]
        if (column := table.find("FileName", "File name", "File") or dye) and not any(
            map(is_number, table.read([column]).text[column])
        ):
            return "targets"
    if scan_format is None and table.find("SpotType"):
        return "spot types"
    return "scan"


def _is_layout(table: Table) -> bool:
    is_declared = any("GenePix ArrayList" in line for line in islice(table.text.lines(), table.header_line))
    return is_declared or (is_layout_header(table.header) and len(table.header) <= len(HEADINGS))


def _open(path: Source) -> Table:
    return read_table(path, lambda cells: cells[0] == "FEATURES" or is_layout_header(cells) or bool(recognise(cells)))


def _usual_columns(table: Table, scan_format: ScanFormat | None) -> ScanColumns:
    name, header = table.text.name, tuple(filter(None, table.header))
    if scan_format is None:
        if _is_layout(table):
            raise InputError(f"{name} is a layout (GAL) file with no intensities. Give it together with a scan.")
        if table.find("FEPARAMS", "TYPE") == header[0]:
            raise InputError(f"{name} is an Agilent file with no table of features. It may be cut short.")
        raise UnknownColumnsError(
            f"{name} is not a GenePix, Agilent, Spot or SMD scan. "
            f"Choose the columns that hold Cy3 and Cy5 from: {', '.join(header[:40])}.",
            header,
        )
    green, red = scan_format.channels(table.header)
    if green is None or red is None:
        missing = "green (Cy3)" if green is None else "red (Cy5)"
        raise InputError(f"{name} is a one-colour scan: it has no {missing} channel. Spot reliability needs both.")
    return ScanColumns(green.foreground, red.foreground, green.background, red.background)


def _checked(columns: ScanColumns | Mapping[str, str]) -> ScanColumns:
    try:
        chosen = columns if isinstance(columns, ScanColumns) else ScanColumns(**columns)
    except TypeError as error:
        raise InputError("columns needs green and red, and may have green_background and red_background.") from error
    if chosen.green == chosen.red or {chosen.green, chosen.red} & {chosen.green_background, chosen.red_background}:
        raise InputError("Cy3 and Cy5 each need a column of their own, which is not also a background.")
    return chosen


def _formula(foreground: str, background: str | None) -> str:
    return f"“{foreground}” less “{background}”" if background else f"“{foreground}” with no background subtracted"


def _net(cells: Cells, foreground: str, background: str | None) -> Array:
    values = cells.numbers(foreground) - (cells.numbers(background) if background else 0)
    if np.isnan(values).all():
        raise InputError(f"{cells.name} has no values for {_formula(foreground, background)}. Both channels need some.")
    return values


def _marked(cells: Cells, mark: Mark) -> Array:
    marked = np.zeros(len(cells.lines), dtype=bool)
    for column in mark.columns(list(cells.text)):
        marked |= mark.test(cells.numbers(column))
    return marked
