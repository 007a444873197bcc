"""Read the output of a scanner's image analysis."""

import re
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from ..core import names
from ..core.names import bare
from ..core.scan import Scan, ScanColumns
from ..errors import InputError
from ..types import Array
from .limits import within_limits
from .scan_tables import (
    HEADINGS,
    SCAN_ENDING,
    describe_spots,
    dye_columns,
    is_layout_header,
    join_layout,
    open_table,
    read_columns,
    spot_columns,
    without_units,
)
from .source import Source
from .tables.table import TextTable, skipped_lines

FULL_SCALE = 65_535

_MOST_ARRAYS, _FEWEST_SPOTS = 1000, 96

FileRole = Literal["scan", "layout", "targets", "spot types"]


@dataclass(frozen=True)
class Channel:
    """The headings of one colour's foreground and background."""

    foreground: str
    background: str | None = None


@dataclass(frozen=True)
class Mark:
    """Marks the spots whose value passes `test` in any column with a heading that matches `pattern`."""

    pattern: str
    test: Callable[[Array], Array]

    def columns(self, header: list[str]) -> list[str]:
        return [heading for heading in header if re.fullmatch(self.pattern, bare(heading))]


Channels = tuple[Channel | None, Channel | None]
"""Green and red; None for a colour that the header lacks."""


@dataclass(frozen=True)
class ScanFormat:
    """A format is recognised by finding at least one of its channels in the header."""

    name: str
    channels: Callable[[list[str]], Channels]
    bad: Mark
    saturated: Mark


def _first(header: list[str], pattern: str) -> str | None:
    """The heading that matches. Of several backgrounds, limma takes Spot's "morph", and otherwise the median."""
    matching = (heading for heading in header if re.fullmatch(pattern, bare(heading)))
    return max(matching, key=lambda heading: ("morph" in heading, "med" in heading.lower()), default=None)


def _named(foreground: str, background: str, *, green: str, red: str) -> Callable[[list[str]], Channels]:
    """Channels whose headings match two patterns, in which {} stands for the format's word for the colour."""

    def channel(header: list[str], colour: str) -> Channel | None:
        heading = _first(header, foreground.format(colour))
        return Channel(heading, _first(header, background.format(colour))) if heading else None

    return lambda header: (channel(header, green), channel(header, red))


def _genepix(header: list[str]) -> Channels:
    """Columns are named for their laser. Of several, take those nearest to Cy3's 532 nm and Cy5's 635 nm."""
    for statistic in ("mean", "median"):
        lasers = {
            int(match[1]): Channel(heading, _first(header, f"b{match[1]}(median|mean)?"))
            for heading in header
            if (match := re.fullmatch(rf"f(\d\d\d){statistic}", bare(heading)))
        }
        if lasers:
            break
    else:
        return None, None
    red = min(lasers, key=lambda laser: abs(laser - 635))
    green = min(lasers.keys() - {red}, key=lambda laser: abs(laser - 532), default=None)
    if green is None:
        return (lasers[red], None) if red < 580 else (None, lasers[red])
    return lasers[min(green, red)], lasers[max(green, red)]


def _positive(values: Array) -> Array:
    return values > 0


PLAIN = ScanFormat(
    "plain table",
    _named(
        "{}(?:signal|intensity|foreground|fg|f)?",
        "{}(?:background|bkg|bg|b)",
        green="(?:cy3|green|g)",
        red="(?:cy5|red|r)",
    ),
    bad=Mark("bad", _positive),
    saturated=Mark("saturated", _positive),
)

FORMATS = (
    ScanFormat(
        "GenePix",
        _genepix,
        bad=Mark("flags", lambda flags: flags <= -100),  # −50, "not found", only says that a spot is dim
        saturated=Mark(r"f\d{3}sat", _positive),
    ),
    ScanFormat(
        "Agilent",
        _named("{}mediansignal", "{}bg(?:median|mean)signal", green="g", red="r"),
        bad=Mark("ismanualflag|[gr]isfeatnonunifol", _positive),
        saturated=Mark("[gr]issaturated", _positive),
    ),
    ScanFormat(
        "Spot",
        _named("{}mean", "morph{0}|bg{0}(?:med|mean)", green="g", red="r"),
        bad=Mark("badspot", _positive),
        saturated=Mark("[gr]median", lambda medians: medians >= FULL_SCALE),
    ),
    ScanFormat(
        "SMD",
        _named("ch{}(?:intensity|i)mean", "ch{}(?:background|b)(?:median|mean)", green="1", red="2"),
        bad=Mark("(?:spot)?flag", lambda flags: abs(flags) > 0),
        saturated=Mark("ofsaturatedch[12]pixels|ch[12]persat", _positive),
    ),
    PLAIN,
)


def recognise(header: list[str]) -> ScanFormat | None:
    """The format of a header. A plain table must name both colours, since a lone "R" could mean anything."""
    for scan_format in FORMATS:
        if (all if scan_format is PLAIN else any)(scan_format.channels(header)):
            return scan_format
    return None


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
    read = partial(_read_scan, chosen=None if columns is None else _checked(columns))
    scan = within_limits(read, path, *([] if layout is None else [layout]))
    return scan.swapped() if swap else scan


def _read_scan(path: Source, layout: Source | None = None, *, chosen: ScanColumns | None) -> Scan:
    table = without_units(open_table(path, lambda cells: chosen.green in cells if chosen else _is_header(cells)))
    scan_format = recognise(table.header)
    chosen = chosen or _usual_columns(table, scan_format)
    scan_format = scan_format or PLAIN
    roles = spot_columns(table)
    marks = [*scan_format.bad.columns(table.header), *scan_format.saturated.columns(table.header)]
    cells, numbers = read_columns(table, roles.values(), [*filter(None, astuple(chosen)), *marks])
    notes = [
        f"Format: {scan_format.name}. Cy3 is {_formula(chosen.green, chosen.green_background)}; "
        f"Cy5 is {_formula(chosen.red, chosen.red_background)}."
    ]
    notes += skipped_lines([row for row in table.skipped if table.top and row > table.top])
    if layout is None:
        spots = describe_spots(cells, roles, len(table.rows))
        if not roles.keys() & {"id", "name"}:
            notes.append("The file does not name its spots, so they are numbered. A GAL file can name them.")
    else:
        spots, note = join_layout(table, layout)
        notes.append(note)
    if repeats := spots["id"].duplicated().sum():
        notes.append(f"{repeats:,} spots repeat the id of an earlier spot. All are kept.")
    if dates := spots["name"].str.fullmatch(names.SPREADSHEET_DAMAGE.pattern).sum():
        notes.append(f"{dates:,} spot names look like dates, such as a spreadsheet makes of SEPT2. They are unchanged.")
    return Scan(
        green=_net(table.name, numbers, chosen.green, chosen.green_background),
        red=_net(table.name, numbers, chosen.red, chosen.red_background),
        spots=spots,
        bad=_marked(numbers, scan_format.bad),
        saturated=_marked(numbers, scan_format.saturated),
        name=table.name,
        notes=tuple(notes),
        columns=chosen,
    )


def scan_header(path: Source) -> tuple[str, ...]:
    """The headings that `columns` can choose from."""
    return within_limits(_scan_header, path)


def _scan_header(path: Source) -> tuple[str, ...]:
    return tuple(filter(None, open_table(path, _is_header).header))


def file_role(path: Source) -> FileRole:
    """What a file that came with a set of scans is. limma's spot types file only assigns colours, and is not needed."""
    return within_limits(_file_role, path)


def _file_role(path: Source) -> FileRole:
    table = open_table(path, _is_header)
    scan_format = recognise(table.header)
    if scan_format is None and _is_layout(table):
        return "layout"
    if scan_format is None and table.find("SpotType"):
        return "spot types"
    numeric = [heading for place, heading in enumerate(table.header) if table.holds_numbers(place)]
    if scan_format not in (None, PLAIN) or (scan_format and set(numeric) & set(dye_columns(table.header))):
        return "scan"
    is_about_arrays = all(dye_columns(table.header)) or table.find("FileName", "File", "Array", "Slide", "SlideNumber")
    if is_about_arrays and not set(numeric) & set(dye_columns(table.header)) and len(table.rows) <= _MOST_ARRAYS:
        return "targets"
    measured = [heading for heading in numeric if not (names.is_annotation(heading) or "label" in heading.lower())]
    if len(table.rows) >= _FEWEST_SPOTS and len(measured) > 1 and _has_two_channels(table, measured):
        return "scan"
    if any(map(names.is_gene_id, table.header)) or len(table.rows) > _MOST_ARRAYS:
        return "layout"
    if any(SCAN_ENDING.search(cell.casefold()) for row in table.preview for cell in table.cells(row)):
        return "targets"
    raise InputError(
        f"{table.name} is no scan, list of spots or targets file. A targets file has a row for each array, with the "
        "scan's file name under FileName, and what was hybridised under Cy3 and Cy5. A scan in a plain table has its "
        "intensities under Cy3 and Cy5."
    )


def _has_two_channels(table: TextTable, headings: list[str]) -> bool:
    """Whether two of these columns rise together, as the dyes of a scan do, since a bright spot is bright in both."""
    agreement = pd.DataFrame(table.numbers([table.place(heading) for heading in headings[:40]])).corr("spearman")
    return bool((np.triu(agreement, 1) > 0.5).any())


def _is_layout(table: TextTable) -> bool:
    is_declared = any("GenePix ArrayList" in row.line for row in table.skipped)
    return is_declared or (is_layout_header(table.header) and len(table.header) <= len(HEADINGS))


def _is_header(cells: list[str]) -> bool:
    return cells[:1] == ["FEATURES"] or is_layout_header(cells) or bool(recognise(cells))


def _usual_columns(table: TextTable, scan_format: ScanFormat | None) -> ScanColumns:
    name, header = table.name, tuple(filter(None, table.header))
    if scan_format is None:
        if _is_layout(table):
            raise InputError(f"{name} is a layout (GAL) file with no intensities. Give it together with a scan.")
        if header[0] in ("FEPARAMS", "TYPE"):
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


def _net(name: str, numbers: dict[str, Array], foreground: str, background: str | None) -> Array:
    values = numbers[foreground] - (numbers[background] if background else 0)
    if np.isnan(values).all():
        raise InputError(f"{name} has no values for {_formula(foreground, background)}. Both channels need some.")
    return values


def _marked(numbers: dict[str, Array], mark: Mark) -> Array:
    marked = np.zeros(len(next(iter(numbers.values()))), dtype=bool)
    for column in mark.columns(list(numbers)):
        marked |= mark.test(numbers[column])
    return marked
