"""The `arraylab` command: the dashboard, or `run` and `predict` in a terminal."""

from .options import main

__all__ = ["main"]
