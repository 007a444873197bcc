"""An expression matrix with what is known about its samples and genes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..cache import cached_property
from .annotations import Role, is_numeric
from .identifiers import array_type, gene_symbols, gene_titles
from .scale import Kind, Scale, looks_like_counts, value_kind


@dataclass(frozen=True, eq=False)
class ExpressionData:
    """Values as they were read, never transformed.

    Attributes:
        values: samples × genes, float64, NaN where missing. Both indexes hold distinct text.
        samples: a column of text or of numbers (float64) for each annotation, on the index of `values`. A column
            named `split` holds "train" or "test".
        genes: a text column for each annotation, indexed by the columns of `values`.
        name: what to call the data.
        source: the study and where the values came from.
        notes: what the reader decided or noticed, in plain words.
        label: the annotation most likely to hold the classes.
        roles: the part that annotations are known to play in the study's design. Proposed if none is given.
        outsiders: labels that mark a sample as belonging to no class. Nothing is trained or validated on them.
        found_groups: the annotations that were found in these same values, and so are bound to differ in them.
    """

    values: pd.DataFrame
    samples: pd.DataFrame
    genes: pd.DataFrame
    name: str = ""
    source: str = ""
    notes: tuple[str, ...] = ()
    label: str | None = None
    outsiders: tuple[str, ...] = ()
    roles: Mapping[str, Role] = field(default_factory=dict)
    found_groups: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """A hash of the values, names and annotations, for keying caches."""
        digest = hashlib.sha256(
            repr((self.name, self.label, self.outsiders, sorted(self.roles.items()), self.found_groups)).encode()
        )
        for row in self.values.to_numpy():
            digest.update(np.ascontiguousarray(row).data)
        for table in (self.samples, self.genes):
            digest.update(table.to_csv().encode())
        return digest.hexdigest()

    @cached_property
    def kind(self) -> Kind:
        """Whether the values look like "intensities", "logs" or "counts". `Settings.scale` can overrule it."""
        return value_kind(self.values.to_numpy(), self.scale)

    @cached_property
    def scale(self) -> Scale:
        """ "linear" for whole numbers under probe ids, which the values alone would pass for counts; else "auto"."""
        return "linear" if array_type(self.values.columns) and looks_like_counts(self.values.to_numpy()) else "auto"

    @cached_property
    def symbols(self) -> pd.Series:
        """Each gene's symbol by its id, or empty text where that is not known."""
        return gene_symbols(self.genes)

    @cached_property
    def titles(self) -> pd.Series:
        """What each gene is called in words, or empty text."""
        return gene_titles(self.genes, self.symbols)

    @cached_property
    def descriptions(self) -> pd.Series:
        """Each gene's symbol, unless that is its id, and then its title, as far as they are known."""
        symbols, titles = self.symbols.mask(self.symbols == self.symbols.index, ""), self.titles
        return (symbols + ": " + titles).where((symbols != "") & (titles != ""), symbols + titles)

    @cached_property
    def label_columns(self) -> tuple[str, ...]:
        """The annotations that could serve as classes: two or more values, one of them repeated."""
        return tuple(
            str(name)
            for name, column in self.samples.items()
            if name != "split"
            and (name == self.label or not is_numeric(column))
            and 2 <= column.nunique() < column.count()
        )
