"""What a user chooses when comparing genes between classes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta


@dataclass(frozen=True)
class GeneChoices:
    """The comparison of genes, and which of them count as different.

    Attributes:
        contrast: the class whose change is measured and, unless that is all the rest, the class that it is measured
            from; empty for the default.
        fdr, fold_change: the highest false discovery rate and the least fold change of a significant gene.
        direction: which of the significant genes are tested for enrichment.
    """

    contrast: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    fdr: Annotated[float, Meta(gt=0, le=0.5)] = 0.05
    fold_change: Annotated[float, Meta(ge=1, le=1000)] = 1.0
    direction: Literal["both", "up", "down"] = "both"
