"""One scanned two-colour array."""

import hashlib
from dataclasses import dataclass, replace

import pandas as pd

from ..cache import cached_property
from ..types import Array


@dataclass(frozen=True)
class ScanColumns:
    """The columns of a file that hold the intensities. Without a background column, nothing is subtracted."""

    green: str
    red: str
    green_background: str | None = None
    red_background: str | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """Every spot of an array, in file order.

    Attributes:
        green, red: Cy3 and Cy5 less their backgrounds. They can be zero or negative, and are NaN where missing.
        spots: text columns `id` and `name`, and where the file has them `control`, `block`, `row` and `column`.
        bad: the spots that the operator or the image analysis flagged as bad.
        saturated: the spots with saturated pixels in either channel.
        name: what to call the scan.
        notes: what the reader decided or noticed, in plain words.
        columns: where in the file the intensities were read from.
    """

    green: Array
    red: Array
    spots: pd.DataFrame
    bad: Array
    saturated: Array
    name: str = ""
    notes: tuple[str, ...] = ()
    columns: ScanColumns | None = None

    def __len__(self) -> int:
        return len(self.green)

    def swapped(self) -> "Scan":
        """The same scan with its channels exchanged."""
        return replace(self, green=self.red, red=self.green, notes=(*self.notes, "The two channels were swapped."))

    @cached_property
    def digest(self) -> str:
        """A hash of the intensities, marks and names, for keying caches."""
        digest = hashlib.sha256((self.name + self.spots.to_csv()).encode())
        for values in (self.green, self.red, self.bad, self.saturated):
            digest.update(values.tobytes())
        return digest.hexdigest()
