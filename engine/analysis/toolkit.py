"""What a front end needs beside `Analysis`: the declarations that its controls show, and the types of results."""

from .. import wording
from ..data.annotations import levels
from ..declaration import PRESETS, Setting, Shape, Value
from ..evaluation.evaluate import Evaluation
from ..figures.base import Figure
from ..methods.model import Model
from ..types import Array, Progress
from .base import Job
from .settings import DECLARED

__all__ = [
    "DECLARED",
    "PRESETS",
    "Array",
    "Evaluation",
    "Figure",
    "Job",
    "Model",
    "Progress",
    "Setting",
    "Shape",
    "Value",
    "levels",
    "wording",
]
