"""From a path or an upload to lines of text, cells and numbers."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError

Source = str | Path | IO[bytes]

MAX_BYTES = 1_500_000_000
"""The largest file, counted after decompression."""

MISSING = frozenset(
    {"", "?", "-", "--", ".", "NA", "Na", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "null", "Null", "NULL"}
    | {"None", "Error", "#VALUE!", "#N/A", "#DIV/0!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
    | {"---", "–", "—", "N.A.", "n.a.", "ND", "N.D.", "n.d.", "none", "missing", "Missing", "#NV", "#WERT!"}
)

SWAP_MARKS = bytes.maketrans(b",.", b".,")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # almost any bytes are valid in the last, so it ranks last
_BLOCK = 1 << 20
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,'’\xa0\u202f ]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|[Ii]nf)")


@dataclass(frozen=True)
class Text:
    """A text file, held as bytes so that a large one is never in memory twice."""

    name: str
    data: bytes
    encoding: str = "utf_8"

    def lines(self, *, newline: str | None = None) -> Iterator[str]:
        """Every line without its ending. Unless `newline` names one, LF, CRLF and CR all end a line."""
        with io.TextIOWrapper(io.BytesIO(self.data), self.encoding, errors="replace", newline=newline) as stream:
            for line in stream:
                yield (line.replace("\r", "") if newline else line).rstrip("\n").lstrip("\ufeff")


@dataclass(frozen=True)
class Dialect:
    """How a table is written. A space as the delimiter stands for any run of spaces."""

    delimiter: str = "\t"
    decimal: str = "."
    quote: str = '"'

    def split(self, line: str) -> list[str]:
        """The cells of a line, unquoted and trimmed. A quote that never closes is ordinary text."""
        if self.quote in line:
            try:
                rows = csv.reader(
                    [line.strip(" ")],
                    delimiter=self.delimiter,
                    quotechar=self.quote,
                    skipinitialspace=True,
                    strict=True,
                )
                return [cell.strip() for cell in next(rows)]
            except csv.Error:
                return [cell.strip().strip(self.quote) for cell in line.split(self.delimiter)]
        return line.split() if self.delimiter == " " else [cell.strip() for cell in line.split(self.delimiter)]


def source_name(source: Source) -> str:
    """The file's name without its folder."""
    return Path(source if isinstance(source, str | Path) else str(getattr(source, "name", "the file"))).name


def read_bytes(source: Source) -> bytes:
    """The whole content, decompressed if it is gzip. A file object is read from its start and left open."""
    name = source_name(source)
    try:
        with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as stream:
            check_size(name, stream.seek(0, io.SEEK_END))
            stream.seek(0)
            data = stream.read()
        return _gunzip(name, data) if data.startswith(b"\x1f\x8b") else data
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is a gzip file that is damaged or cut short. Download or copy it again.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}.") from error


def check_size(name: str, size: int) -> None:
    """Refuse content past the size limit."""
    if size > MAX_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_BYTES / 1e6:,.0f} MB after decompression.")


def _gunzip(name: str, data: bytes) -> bytes:
    content, size = io.BytesIO(), 0
    may_fit = int.from_bytes(data[-4:], "little") <= MAX_BYTES  # if not, the file is too large or cut: count to tell
    with gzip.open(io.BytesIO(data)) as stream:
        while block := stream.read(_BLOCK):
            check_size(name, size := size + len(block))
            if may_fit:
                content.write(block)
    return content.getvalue()


def to_text(name: str, data: bytes) -> Text:
    """Bytes as text in UTF-8, UTF-16 or Windows-1252."""
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    matches = charset_normalizer.from_bytes(_excerpt(data), cp_isolation=_ENCODINGS, threshold=1)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not a text file. Export the table as tab-separated text or CSV.")
    return Text(name, data, match.encoding)


def _excerpt(data: bytes) -> bytes:
    """The first megabyte that holds more than ASCII, cut between characters."""

    def boundary(position: int) -> int:
        return next((i for i in range(position, len(data), 2) if data[i] < 0x80), len(data))

    start = next((i for i in range(0, len(data), _BLOCK) if not data[i : i + _BLOCK].isascii()), 0)
    return data[boundary(start - 16) if start else 0 : boundary(start + _BLOCK)]


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def sniff(lines: Iterable[str]) -> Dialect:
    """The delimiter and decimal mark of a table, from some dozens of its lines."""
    sample = [line[:1500] for line in lines if line.strip()]
    best: tuple[int, str, list[str]] | None = None
    for delimiter in "\t;,| ":
        rows = [row for row in map(Dialect(delimiter).split, sample) if len(row) > 1]
        numbers = [cell for row in rows for cell in row if is_number(cell)]
        values = [cell for row in rows[1:] or rows for cell in row[1:-1] or row[1:] if is_number(cell)]
        is_prose = delimiter == " " and (2 * len(numbers) <= sum(map(len, rows)) or "\t" in "".join(sample))
        if 2 * len(rows) >= len(sample) and (best is None or (len(numbers) > best[0] and not is_prose)):
            best = len(numbers), delimiter, values
    return Dialect(best[1], decimal_mark(best[2], best[1])) if best else Dialect()


def decimal_mark(numbers: list[str], delimiter: str) -> str:
    """The mark that 0,5 or 1,234.5 gives away. Failing those, 1,234 is over a thousand if 567 stands beside it."""
    points = commas = 0
    for number in numbers[:: len(numbers) // 3000 + 1]:
        marks = re.findall("[.,]", number)
        if marks and not re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", number):
            is_comma = (marks[-1] == ",") == (marks.count(marks[-1]) == 1)
            commas, points = commas + is_comma, points + (not is_comma)
    if points or commas:
        return "," if commas > points else "."
    whole = sum(re.fullmatch(r"[-+−]?\d{2,3}", number) is not None for number in numbers)
    if any("," in number for number in numbers):
        return "," if delimiter == ";" or 10 * whole < len(numbers) else "."
    return "," if whole > 10 and 4 * whole > len(numbers) and any("." in number for number in numbers) else "."


def to_numbers(cells: Sequence[str] | pa.Array, where: Callable[[int], str], decimal: str = ".") -> NDArray[np.float64]:
    """Cells as numbers, NaN where missing.

    Args:
        cells: the text of each cell.
        where: names the file, line and column of the cell at a position, for the error that other text raises.
        decimal: the decimal mark. The other mark, a space or an apostrophe may separate thousands.
    """
    written = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
    text = written
    blanks = pa.array(sorted(MISSING))
    blanks = blanks if decimal == "." else _swapped(blanks)
    for tidy in (_as_is, _trimmed, _ungrouped) if decimal == "." else (_swapped, _trimmed, _ungrouped):
        text = tidy(text)
        missing = pc.is_in(text, blanks)
        try:
            present = text.filter(pc.invert(missing)) if missing.true_count else text
            pc.cast(present[:256], pa.float64())  # failing on every cell is slow, so fail early
            numbers = pc.cast(present, pa.float64())
        except pa.ArrowInvalid:
            continue
        values = np.full(len(text), np.nan)
        values[~missing.to_numpy(zero_copy_only=False)] = numbers.to_numpy()
        return values
    valid = pc.match_substring_regex(text, r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$", ignore_case=True)
    position = pc.index(pc.or_(valid, missing), False).as_py()
    raise InputError(
        f"{where(position)}: “{written[position].as_py()[:40]}” is not a number. "
        "Correct it, or leave the cell empty if the value is missing."
    )


def _as_is(text: pa.Array) -> pa.Array:
    return text


def _swapped(text: pa.Array) -> pa.Array:
    """Points for commas and commas for points."""
    validity, offsets, content = text.buffers()
    swapped = content.to_pybytes().translate(SWAP_MARKS)
    return pa.Array.from_buffers(text.type, len(text), [validity, offsets, pa.py_buffer(swapped)], offset=text.offset)


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, ' \t\xa0"')


def _ungrouped(text: pa.Array) -> pa.Array:
    """Without thousands separators, and with a plain minus sign."""
    text = pc.replace_substring(text, "−", "-")
    grouped = pc.match_substring_regex(text, r"^[-+]?[1-9]\d{0,2}([,'’\x{a0}\x{202f} ]\d{3})+(\.\d*)?$")
    return pc.if_else(grouped, pc.replace_substring_regex(text, r"[^-+.\d]", ""), text)
