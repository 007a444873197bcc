"""The data before any model: its design, its checks and its principal components."""

from ..base import Section


class OverviewSection(Section):
    pass
