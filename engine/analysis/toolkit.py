"""What a front end needs beside `Analysis`: the declarations that its controls show, and the types of results."""

from .. import wording
from ..cache import shared, size_of
from ..data import geo
from ..data.annotations import levels
from ..data.datasets import DATASETS, DEFAULT_DATASET
from ..data.folder import folder_datasets
from ..data.public import ACCESSION, STUDIES, is_public, load_public
from ..data.read import Correction, Reading, read_study, understand_labels
from ..declaration import PRESETS, Setting, Shape, Value
from ..evaluation.evaluate import Evaluation
from ..evaluation.leaderboard import LEVEL
from ..evaluation.measures import class_measures
from ..figures.base import Figure, Palette
from ..figures.toolbar import chart_config
from ..methods.common import CORRECT_BATCHES, SCALE
from ..methods.model import Model
from ..methods.table import BASELINES
from ..prediction.choices import PREDICT
from ..prediction.model_file import MODEL_EXTENSION
from ..report.rendering import render_report
from ..types import Array, Progress, no_progress
from .base import Job, unwatched
from .calls import PERCENT, TYPICALITY, Calls, call_samples, model_description, privacy_note
from .cohort import Cohort
from .design import FOLDED, MOST_FOLDS, MOST_REPEATS, MOST_SEED, SCHEMES
from .download_names import design_words, download_name, settings_words
from .file_names import file_name, file_stem
from .link import Query, from_query, to_query, with_choice
from .resolving import design_without_faults, resolve_design, validations_on_offer
from .scan_files import ROLE_NAMES, ScanFiles, example_sets
from .sections.classifier import ClassifierSection, FirstScreen
from .sections.comparison import ComparisonSection
from .sections.kalman import KalmanSection
from .sections.spectral import SpectralSection
from .sections.studies import StudiesSection
from .sections.wavelet import WaveletSection
from .settings import DECLARED
from .spreadsheet import inert, to_csv
from .studies import ExternalTest, MatchedStudy

__all__ = [
    "ACCESSION",
    "BASELINES",
    "CORRECT_BATCHES",
    "DATASETS",
    "DECLARED",
    "DEFAULT_DATASET",
    "FOLDED",
    "LEVEL",
    "MODEL_EXTENSION",
    "MOST_FOLDS",
    "MOST_REPEATS",
    "MOST_SEED",
    "PERCENT",
    "PREDICT",
    "PRESETS",
    "ROLE_NAMES",
    "SCALE",
    "SCHEMES",
    "STUDIES",
    "TYPICALITY",
    "Array",
    "Calls",
    "ClassifierSection",
    "Cohort",
    "ComparisonSection",
    "Correction",
    "Evaluation",
    "ExternalTest",
    "Figure",
    "FirstScreen",
    "Job",
    "KalmanSection",
    "MatchedStudy",
    "Model",
    "Palette",
    "Progress",
    "Query",
    "Reading",
    "ScanFiles",
    "Setting",
    "Shape",
    "SpectralSection",
    "StudiesSection",
    "Value",
    "WaveletSection",
    "call_samples",
    "chart_config",
    "class_measures",
    "design_without_faults",
    "design_words",
    "download_name",
    "example_sets",
    "file_name",
    "file_stem",
    "folder_datasets",
    "from_query",
    "geo",
    "inert",
    "is_public",
    "levels",
    "load_public",
    "model_description",
    "no_progress",
    "privacy_note",
    "read_study",
    "render_report",
    "resolve_design",
    "settings_words",
    "shared",
    "size_of",
    "to_csv",
    "to_query",
    "understand_labels",
    "unwatched",
    "validations_on_offer",
    "with_choice",
    "wording",
]
