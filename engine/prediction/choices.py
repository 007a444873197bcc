"""What a user chooses when calling new samples."""

from dataclasses import dataclass

from ..declaration import Method, Setting
from ..methods.table import METHODS
from .predictor import STRICTNESS

PREDICT = Method(
    name="predict",
    title="Predict",
    summary="Trains a method on the labelled samples and calls new ones, or says that they fit no class.",
    citation="",
    settings=(
        Setting(
            "method",
            "Method",
            "It is trained at the settings chosen on its own page.",
            tuple(METHODS),
            "panel-ridge",
            names={name: method.title for name, method in METHODS.items()},
        ),
        STRICTNESS,
    ),
)


@dataclass(frozen=True)
class PredictionChoices:
    """Attributes:
    align: whether the user has said that the new samples are a mixed cohort of another study.
    """

    align: bool = False
