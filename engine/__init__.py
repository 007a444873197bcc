"""ArrayLab's engine: microarray readers, four published methods, and honest evaluation."""

from .analysis.analysis import Analysis
from .analysis.cohort import make_cohort
from .analysis.gene_tests import compare_contrasts, differential_expression, gene_set_scores, gene_set_test
from .analysis.saved import open_analysis, save_analysis
from .analysis.scans import ScanAnalysis, ScanSet
from .analysis.settings import Settings
from .analysis.subtypes import SubtypeChoices
from .analysis.survival import SurvivalChoices
from .cache import Cache
from .core.expression import ExpressionData
from .core.scan import Scan
from .core.shared_genes import match_genes
from .data.datasets import load_dataset, load_studies
from .data.geo import fetch_geo, geo_platforms
from .data.platforms import add_symbols
from .data.read import AmbiguousFileError, NotAMatrixError, ReadOptions, add_labels, read_expression, read_files
from .design.checks import check_data
from .design.design import Design
from .errors import AmbiguousDesignError, InputError, Question
from .evaluation.evaluate import evaluate, evaluate_all
from .evaluation.significance import interval, leaderboard, paired_test, permutation_test
from .evaluation.study import KFolds, make_study
from .evaluation.sweep import sweep
from .genes.contrasts import GeneChoices
from .genes.enrichment import GeneSets, enrichment, read_gene_sets
from .kalman.filter import KalmanFilter
from .methods.model import make_model
from .methods.table import METHODS
from .prediction.calling import Predictor
from .prediction.choices import PredictionChoices
from .prediction.guards import OtherStudyError
from .prediction.predictor import fit_predictor, predict_samples
from .reading.scan_tables import read_targets
from .reading.scans import read_scan
from .reliability.calls import assess_scan, assess_spots
from .reliability.clustering import FuzzyCMeans, NormalMixture
from .reliability.matrix import ratio_matrix
from .storage.model_file import open_model, save_model
from .subtypes import find_subtypes
from .survival.risk import make_risk_model

__all__ = [
    "METHODS",
    "AmbiguousDesignError",
    "AmbiguousFileError",
    "Analysis",
    "Cache",
    "Design",
    "ExpressionData",
    "FuzzyCMeans",
    "GeneChoices",
    "GeneSets",
    "InputError",
    "KFolds",
    "KalmanFilter",
    "NormalMixture",
    "NotAMatrixError",
    "OtherStudyError",
    "PredictionChoices",
    "Predictor",
    "Question",
    "ReadOptions",
    "Scan",
    "ScanAnalysis",
    "ScanSet",
    "Settings",
    "SubtypeChoices",
    "SurvivalChoices",
    "add_labels",
    "add_symbols",
    "assess_scan",
    "assess_spots",
    "check_data",
    "compare_contrasts",
    "differential_expression",
    "enrichment",
    "evaluate",
    "evaluate_all",
    "fetch_geo",
    "find_subtypes",
    "fit_predictor",
    "gene_set_scores",
    "gene_set_test",
    "geo_platforms",
    "interval",
    "leaderboard",
    "load_dataset",
    "load_studies",
    "make_cohort",
    "make_model",
    "make_risk_model",
    "make_study",
    "match_genes",
    "open_analysis",
    "open_model",
    "paired_test",
    "permutation_test",
    "predict_samples",
    "ratio_matrix",
    "read_expression",
    "read_files",
    "read_gene_sets",
    "read_scan",
    "read_targets",
    "save_analysis",
    "save_model",
    "sweep",
]
