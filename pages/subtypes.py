"""Groups of samples that nobody has named."""

from .ui import panels


def show() -> None:
    panels.heading("Subtypes", "Groups of samples that nobody has named.")
