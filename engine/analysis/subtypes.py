"""Groups of samples that nobody has named."""

from dataclasses import dataclass

from .section import Section


@dataclass(frozen=True)
class SubtypeChoices:
    pass


class SubtypesSection(Section):
    pass
