"""Distortions between LPC spectra, in one form that makes each a matrix product.

A frame is described by a vector s, chosen so that the best codeword for a cell is the one described by the mean of
the cell's vectors. The distortion of a frame from a codeword is then s·weights + bias + offset, where the weights
and bias belong to the codeword and the offset to the frame.
"""

from typing import Protocol

import numpy as np

from ..types import Array
from .lpc import autocorrelation, cepstrum, envelope, inverse_filter, levinson


class Distortion(Protocol):
    def describe(self, r: Array) -> tuple[Array, Array]:
        """The vectors and offsets of frames with autocorrelations r."""

    def weigh(self, codewords: Array) -> tuple[Array, Array]:
        """The weights and biases of codewords."""

    def spectra(self, vectors: Array, points: int) -> Array:
        """The spectral shape of frames or codewords in decibels, at unit gain."""


class Cepstral:
    """Σ (c_m − c′_m)² over as many terms as there are poles. The vector is the cepstrum."""

    def describe(self, r: Array) -> tuple[Array, Array]:
        c = cepstrum(levinson(r)[0], r.shape[-1] - 1)
        return c, np.vecdot(c, c)

    def weigh(self, codewords: Array) -> tuple[Array, Array]:
        return -2 * codewords, np.vecdot(codewords, codewords)

    def spectra(self, vectors: Array, points: int) -> Array:
        waves = np.cos(np.outer(np.arange(1, vectors.shape[-1] + 1), np.linspace(0, np.pi, points)))
        return 20 / np.log(10) * vectors @ waves


class _Residual:
    """The distortions built on a′ᵀRa′, the energy left when a frame passes through a codeword's inverse filter."""

    def spectra(self, vectors: Array, points: int) -> Array:
        return envelope(levinson(vectors)[0], points)

    @staticmethod
    def _energy_weights(codewords: Array) -> tuple[Array, Array]:
        """w with a′ᵀRa′ = r·w, and the codewords' gains."""
        a, gain = levinson(codewords)
        weights = autocorrelation(inverse_filter(a), a.shape[-1])
        weights[..., 1:] *= 2
        return weights, gain


class LikelihoodRatio(_Residual):
    """a′ᵀRa′ / aᵀRa − 1. The vector is r/σ²."""

    def describe(self, r: Array) -> tuple[Array, Array]:
        gain = levinson(r)[1]
        return r / gain[..., None], np.full_like(gain, -1)

    def weigh(self, codewords: Array) -> tuple[Array, Array]:
        weights, gain = self._energy_weights(codewords)
        return weights, np.zeros_like(gain)


class ItakuraSaito(_Residual):
    """a′ᵀRa′/σ′² − ln(σ²/σ′²) − 1, the only one of the three that sees a frame's level. The vector is r."""

    def describe(self, r: Array) -> tuple[Array, Array]:
        return r, -np.log(levinson(r)[1]) - 1

    def weigh(self, codewords: Array) -> tuple[Array, Array]:
        weights, gain = self._energy_weights(codewords)
        return weights / gain[..., None], np.log(gain)


DISTORTIONS: dict[str, Distortion] = {
    "cepstral": Cepstral(),
    "likelihood": LikelihoodRatio(),
    "itakura-saito": ItakuraSaito(),
}
