"""The table of classifiers."""

from .baselines import ALONE, CENTROID
from .kalman import KALMAN
from .panel_ridge import PANEL_RIDGE
from .signature import SIGNATURE
from .spectral_vq import SPECTRAL_VQ
from .wavelet_ann import WAVELET_ANN

METHODS = {
    method.name: method for method in (PANEL_RIDGE, KALMAN, SPECTRAL_VQ, WAVELET_ANN, SIGNATURE, *ALONE, CENTROID)
}
BASELINES = tuple(method for method in METHODS.values() if method.baseline)
