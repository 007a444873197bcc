"""Who does badly: a time to an event, predicted from the genes."""

from .ui import panels


def show() -> None:
    panels.heading("Survival", "Who does badly: a time to an event, predicted from the genes.")
