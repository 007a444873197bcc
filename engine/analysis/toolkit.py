"""What a front end needs beside `Analysis`: the declarations that its controls show, and the types of results."""

from .. import wording
from ..data.annotations import levels
from ..data.public import is_public, load_public
from ..data.read import AmbiguousFileError, read_study
from ..declaration import PRESETS, Setting, Shape, Value
from ..evaluation.evaluate import Evaluation
from ..figures.base import Figure
from ..figures.toolbar import chart_config
from ..methods.model import Model
from ..prediction.choices import PREDICT
from ..prediction.guards import OtherStudyError
from ..prediction.model_file import MODEL_EXTENSION
from ..report.rendering import render_report
from ..types import Array, Progress
from .base import Job
from .calls import call_samples, model_description
from .file_names import file_name, file_stem
from .link import with_choice
from .settings import DECLARED
from .spreadsheet import to_csv

__all__ = [
    "DECLARED",
    "MODEL_EXTENSION",
    "PREDICT",
    "PRESETS",
    "AmbiguousFileError",
    "Array",
    "Evaluation",
    "Figure",
    "Job",
    "Model",
    "OtherStudyError",
    "Progress",
    "Setting",
    "Shape",
    "Value",
    "call_samples",
    "chart_config",
    "file_name",
    "file_stem",
    "is_public",
    "levels",
    "load_public",
    "model_description",
    "read_study",
    "render_report",
    "to_csv",
    "with_choice",
    "wording",
]
