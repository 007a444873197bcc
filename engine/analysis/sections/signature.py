"""A small panel of genes, and the rule that calls from it."""

from ..base import Section


class SignatureSection(Section):
    pass
