"""What a user chooses when comparing genes between classes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GeneChoices:
    """Attributes:
    contrast: the class whose change is measured, and the class that it is measured from; empty for the default.
    """

    contrast: tuple[str, ...] = ()
