"""The values in a file that R saved. `rdata` parses the file; only the parts that are asked for are converted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...types import Array
from ..limits import MAX_VALUES
from .containers import MAX_ANNOTATION_CELLS, Axis, categories

MAX_R_BYTES = 8 * MAX_VALUES + 50_000_000
_STRING_START = b"\x00\x04\x00\x09"
_LATIN1 = 1 << 2


@dataclass(frozen=True, eq=False)
class RValue:
    """An R value of any type. A part that it lacks is `RValue(None)`, which is false, so look-ups can be chained."""

    node: Any

    def __bool__(self) -> bool:
        return self.type not in ("NIL", "NILVALUE", "SYM")  # an empty slot holds a symbol

    @property
    def type(self) -> str:
        return "NIL" if self.node is None else self.node.info.type.name

    @property
    def classes(self) -> list[str]:
        return self.slot("class").texts()

    def slot(self, name: str) -> "RValue":
        """A slot of an S4 object, or any other attribute."""
        return dict(_pairs(self.node and self.node.attributes)).get(name, RValue(None))

    def __getitem__(self, name: str) -> "RValue":
        return self.items().get(name, RValue(None))

    def items(self) -> dict[str, "RValue"]:
        """The parts of a list or an environment by name, or else by their number."""
        if self.type == "LIST":
            return dict(_pairs(self.node))
        if self.type == "ENV":
            lists = [self.node.value.frame, *(self.node.value.hash_table.value or ())]
            return dict(sorted((pair for each in lists for pair in _pairs(each)), key=lambda pair: pair[0]))
        names, parts = self.slot("names").texts(), self.parts()
        return {(names[place] if names else "") or str(place + 1): part for place, part in enumerate(parts)}

    def parts(self) -> list["RValue"]:
        return [_resolved(part) for part in self.node.value] if self.type == "VEC" else []

    def texts(self) -> list[str]:
        return [_text(cell) or "" for cell in self.node.value] if self.type == "STR" else []

    def numbers(self) -> Array:
        """A vector's values as floats, with NaN for NA."""
        if self.type not in ("INT", "REAL", "LGL"):
            raise TypeError("not numbers")
        return np.ma.filled(self.node.value.astype(float, copy=False), np.nan)

    def column(self) -> pd.Series | None:
        """A vector, a factor or dates. None for anything else."""
        if self.slot("dim") and self.slot("dim").numbers()[1:].prod() != 1:
            return None
        if self.type == "STR":
            return pd.Series(map(_text, self.node.value), dtype="str")
        if self.type not in ("INT", "REAL", "LGL"):
            return None
        numbers = pd.Series(self.numbers())
        if "factor" in self.classes:
            return categories(numbers.fillna(0).to_numpy(int) - 1, pd.Series(self.slot("levels").column()))
        if unit := "D" if "Date" in self.classes else "s" if "POSIXct" in self.classes else "":
            return pd.to_datetime(numbers, unit=unit, errors="coerce").astype("str")
        return numbers.map({0: "FALSE", 1: "TRUE"}).astype("str") if self.type == "LGL" else numbers

    def table(self) -> Axis:
        """A data frame, of base R or of Bioconductor."""
        columns, ids = (self, "row.names") if self.type == "VEC" else (self.slot("listData"), "rownames")
        named = self.slot(ids).column() if self.slot(ids).type == "STR" else None
        return Axis(named, {title: cells.column() for title, cells in columns.items().items()})


def parse_r(name: str, data: bytes) -> dict[str, RValue]:
    """The objects of an unpacked .rda file by name, or the one of an .rds file under the empty name."""
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data  # slow to import, and most sessions never need it

    cells = data.count(_STRING_START)

    def check_size() -> None:
        if len(data) > MAX_R_BYTES or cells > MAX_ANNOTATION_CELLS:
            raise InputError(
                f"{name} is too large: an R file may unpack to {MAX_R_BYTES / 1e6:.0f} MB, with "
                f"{MAX_ANNOTATION_CELLS:,} cells of annotations. Save only the object and the assay that you need."
            )

    def expand_sequence(expand: Callable[[Any], Any], state: Any) -> Any:
        """R stores 1:n as its length, start and step, however long it is."""
        nonlocal cells
        cells += abs(int(state.value[0]))
        check_size()
        return expand(state)

    check_size()
    constructors = {
        kind: partial(expand_sequence, expand) if kind.startswith(b"compact") else expand
        for kind, expand in DEFAULT_ALTREP_MAP.items()
    }
    is_workspace = data.startswith(b"RD")
    parsed = parse_data(data, altrep_constructor_dict=constructors, extension=".rda" if is_workspace else ".rds")
    return RValue(parsed.object).items() if is_workspace else {"": RValue(parsed.object)}


def _resolved(node: Any) -> RValue:
    return RValue(node.referenced_object or node)


def _pairs(node: Any) -> Iterator[tuple[str, RValue]]:
    while node is not None and node.info.type.name == "LIST":
        yield (_text(_resolved(node.tag).node.value) or "") if node.tag else "", _resolved(node.value[0])
        node = node.value[1]


def _text(node: Any) -> str | None:
    return (
        node.value
        if node.value is None
        else node.value.decode("latin-1" if node.info.gp & _LATIN1 else "utf-8", "replace")
    )
