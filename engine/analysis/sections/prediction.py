"""Calls for new samples."""

from ..base import Section


class PredictionSection(Section):
    pass
