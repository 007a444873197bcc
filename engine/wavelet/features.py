"""Smooth summaries of a sample's gene vector."""

from typing import Self

import numpy as np
import pandas as pd
import pywt
from numpy.typing import ArrayLike
from scipy.fft import dct, idct

from ..errors import InputError
from ..estimator import Transformer, check_count
from ..types import Array

MOST_LEVELS = 16


def useful_levels(genes: int, wavelet: str) -> int:
    """The deepest level at which some coefficient is still untouched by the ends of the signal."""
    return pywt.dwt_max_level(genes, "haar" if wavelet == "dct" else wavelet)


def filters(wavelet: str, genes: int) -> pd.DataFrame:
    """The weights of a wavelet's two filters, or for "dct" of the three slowest cosines, with a row for each gene."""
    if wavelet == "dct":
        return pd.DataFrame({f"k = {k}": idct(1.0 * (np.arange(genes) == k), norm="ortho") for k in (1, 2, 3)})
    bank = pywt.Wavelet(wavelet)
    return pd.DataFrame({"Low-pass h": bank.dec_lo, "High-pass g": bank.dec_hi})


class WaveletFeatures(Transformer):
    """The approximation coefficients at `level` or, for "dct", as many leading DCT-II coefficients as halving leaves.

    Levels past `useful_levels` are allowed, as in the paper, though the edges of the signal then dominate.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, wavelet: str = "db4", level: int = 3) -> None:
        self.wavelet = wavelet
        self.level = level

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        check_count("level", self.level)
        if self.level > MOST_LEVELS:
            raise InputError(f"level must be at most {MOST_LEVELS}, not {self.level}.")
        if self.wavelet != "dct" and self.wavelet not in pywt.wavelist(kind="discrete"):
            raise InputError(f"{self.wavelet!r} is neither a discrete wavelet nor 'dct'.")
        self._check_samples(X, fitting=True)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self._coefficients(self._check_samples(X))

    def _coefficients(self, values: Array) -> Array:
        if self.wavelet == "dct":
            return dct(values, norm="ortho")[:, : -(-values.shape[1] // 2**self.level)].copy()
        wavelet = pywt.Wavelet(self.wavelet)
        signals = np.require(values, requirements="W")  # PyWavelets refuses a read-only array here
        return np.array([pywt.downcoef("a", signal, wavelet, level=self.level) for signal in signals])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        count = self._coefficients(np.zeros((1, len(self._input_names(input_features))))).size
        return np.array([f"{self.wavelet} coefficient {place}" for place in range(count)], dtype=object)

    def smoothed(self, signal: Array) -> tuple[Array, int]:
        """One sample as it is rebuilt from its coefficients alone, and how many those are."""
        values = coefficients = self._coefficients(signal[None])[0]
        if self.wavelet == "dct":
            return idct(values, n=len(signal), norm="ortho"), len(coefficients)
        lengths = [len(signal)]
        for _ in range(self.level - 1):
            lengths.append(pywt.dwt_coeff_len(lengths[-1], pywt.Wavelet(self.wavelet), "symmetric"))
        for length in reversed(lengths):
            values = pywt.idwt(values, None, self.wavelet)[:length]
        return values, len(coefficients)
