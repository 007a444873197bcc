"""Every classifier on the same folds, and the genes that mark the classes."""

from ..base import Section


class ComparisonSection(Section):
    pass
