"""Validation on other studies."""

from ..base import Section


class StudiesSection(Section):
    pass
