"""An expression matrix with what is known about its samples and genes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..cache import cached_property
from .annotations import SAMPLE_NAME, Role, has_groups, is_numeric
from .identifiers import array_type, gene_symbols, gene_titles
from .scale import Scale, value_scale


@dataclass(frozen=True, eq=False)
class ExpressionData:
    """Values as they were read, never transformed. The samples' annotations may be edited in place; the rest may not.

    Attributes:
        values: samples × genes, float64, NaN where missing. Both indexes hold distinct text.
        samples: a column of text or of numbers for each annotation, on the index of `values`. A column
            named `split` holds "train" or "test".
        genes: a text column for each annotation, indexed by the columns of `values`.
        name: what to call the data.
        source: the study and where the values came from.
        notes: what the reader decided or noticed, in plain words.
        label: the annotation that holds the classes.
        guessed_label: the same, where a reader chose it and the file did not say. It may then be asked about.
        roles: the part that annotations are known to play in the study's design. Those not listed are looked into.
        references: by annotation, the class that the file names as its reference.
        log_base: that of values which are logs, or None if they are standardised or it is not known.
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
    guessed_label: str | None = None
    references: Mapping[str, str] = field(default_factory=dict)
    log_base: float | None = 2.0

    def with_roles(self, roles: Mapping[str, Role]) -> "ExpressionData":
        """With these roles, and with none for its other annotations or its sample names."""
        others: dict[str, Role] = dict.fromkeys((*map(str, self.samples), SAMPLE_NAME), "none")
        return replace(self, roles=others | dict(roles))

    @property
    def digest(self) -> str:
        """A hash of the values, names and annotations, for keying caches. It follows any edit of `samples`."""
        seen = vars(self).get("_seen")
        if seen is None or not self.samples.equals(seen[0]):
            text = f"{self._fixed_digest} {[*map(is_numeric, dict(self.samples.items()).values())]}"
            digest = hashlib.sha256((text + self.samples.to_csv()).encode()).hexdigest()
            seen = vars(self)["_seen"] = self.samples.copy(), digest
        return seen[1]

    @cached_property
    def _fixed_digest(self) -> str:
        stated = self.label, self.guessed_label, sorted(self.roles.items()), sorted(self.references.items())
        digest = hashlib.sha256(repr((self.name, self.outsiders, self.found_groups, self.log_base, stated)).encode())
        for row in self.values.to_numpy():
            digest.update(np.ascontiguousarray(row).data)
        digest.update(self.genes.to_csv().encode())
        return digest.hexdigest()

    @cached_property
    def scale(self) -> Scale:
        """Whether the values look "linear", "log" or like "counts". Whole numbers under probe ids are no counts."""
        scale = value_scale(self.values.to_numpy())
        return "linear" if scale == "counts" and array_type(self.values.columns) else scale

    @cached_property
    def symbols(self) -> pd.Series:
        """Each gene's symbol by its id, or empty text where that is not known."""
        return gene_symbols(self.genes)

    @cached_property
    def titles(self) -> pd.Series:
        """What each gene is called in words, or empty text."""
        return gene_titles(self.genes, self.symbols)

    @property
    def known_names(self) -> pd.DataFrame:
        """The columns Symbol and Description by gene id, without either if it is empty."""
        names = pd.DataFrame({"Symbol": self.symbols, "Description": self.titles})
        return names.loc[:, (names != "").any()]

    @cached_property
    def descriptions(self) -> pd.Series:
        """Each gene's symbol, unless that is its id, and then its title, as far as they are known."""
        symbols, titles = self.symbols.mask(self.symbols == self.symbols.index, ""), self.titles
        return (symbols + ": " + titles).where((symbols != "") & (titles != ""), symbols + titles)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The annotations that could serve as classes: two or more values, one of them repeated; of numbers, a few."""
        return tuple(str(name) for name, column in self.samples.items() if name != "split" and has_groups(column))
