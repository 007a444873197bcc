"""A fitted spectral classifier, as spectra that can be drawn. Powers are in decibels, at `FREQUENCIES`."""

import numpy as np
import pandas as pd

from ..types import Array
from .classifier import SpectralVQ
from .distortions import DISTORTIONS
from .lpc import envelope, inverse_filter, levinson

FREQUENCIES = np.linspace(0, 0.5, 129)


def codeword_spectra(model: SpectralVQ, code: int) -> Array:
    """One class's codewords, (sections, codewords, frequencies)."""
    return DISTORTIONS[model.distortion].spectra(model.codebooks_[code][-1].codewords, len(FREQUENCIES))


def class_spectra(model: SpectralVQ) -> pd.DataFrame:
    """The mean codeword of each class, as a column, at the frame position where the classes differ most."""
    means = np.array([codeword_spectra(model, code).mean(axis=1) for code in range(len(model.classes_))])
    return pd.DataFrame(means[:, means.var(axis=0).sum(axis=1).argmax()].T, FREQUENCIES, model.classes_)


def frame_analysis(model: SpectralVQ, signal: Array, frame: int) -> tuple[Array, Array, Array]:
    """A frame's power spectrum, the LPC envelope that follows it, and the envelope's poles."""
    values = model.frames(signal)[frame]
    a, gain = levinson(model.autocorrelations(signal)[frame])
    power = np.abs(np.exp(-2j * np.pi * np.outer(FREQUENCIES, np.arange(len(values)))) @ values) ** 2
    fit = envelope(a, len(FREQUENCIES)) + 10 * np.log10(gain)
    return 10 * np.log10(power + 1e-6 * gain), fit, np.roots(inverse_filter(a))
