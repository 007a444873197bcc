"""The settings of an earlier saved analysis, spelled so that they give the results that they gave then."""

from dataclasses import replace

from ..data.expression import ExpressionData
from .settings import Settings


def from_version_1(settings: Settings, data: ExpressionData) -> Settings:
    """Version 1 knew no subjects, batches or covariates, and an empty list of stages stood for the default."""
    return replace(settings.with_design(subject="", batch="", covariates=()), stages=settings.stages or None)
