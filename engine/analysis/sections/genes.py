"""Differential expression and enrichment."""

from ..base import Section


class GenesSection(Section):
    pass
