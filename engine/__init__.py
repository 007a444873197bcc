"""ArrayLab's engine: microarray readers, four published methods, and honest evaluation."""

from .cache import Cache
from .data.datasets import load_dataset
from .errors import InputError
from .evaluation.evaluate import evaluate, evaluate_all
from .evaluation.study import KFolds, make_study
from .evaluation.sweep import sweep
from .kalman.filter import KalmanFilter
from .methods.table import METHODS, make_model

__all__ = [
    "METHODS",
    "Cache",
    "InputError",
    "KFolds",
    "KalmanFilter",
    "evaluate",
    "evaluate_all",
    "load_dataset",
    "make_model",
    "make_study",
    "sweep",
]
