"""The settings of an earlier saved analysis, spelled so that they give the results that they gave then."""

from dataclasses import replace

from ..data.expression import ExpressionData
from ..data.scale import looks_linear, value_kind
from .settings import Settings


def from_version_1(settings: Settings, data: ExpressionData) -> Settings:
    """Version 1 knew no subjects, batches or covariates, and took read counts for intensities or logs."""
    values = data.values.to_numpy()
    if settings.scale == "auto" and value_kind(values) == "counts":
        settings = replace(settings, scale="linear" if looks_linear(values) else "log")
    settings = replace(settings, stages=settings.stages or None, correct_batches=False)  # [] stood for the default
    return settings.with_design(subject="", batch="", covariates=())
