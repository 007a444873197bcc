"""Who does badly: a time to an event, predicted from the genes."""

from dataclasses import dataclass

from .section import Section


@dataclass(frozen=True)
class SurvivalChoices:
    pass


class SurvivalSection(Section):
    pass
