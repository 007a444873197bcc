"""Linear prediction of many frames at once, and the distortions between their spectra.

The last axis holds a frame, its lags or its coefficients.
"""

from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..types import Array


def cut_frames(signals: Array, length: int) -> Array:
    """Half-overlapping frames, (…, frames, length), as a view. A tail shorter than half a frame is left out."""
    return sliding_window_view(signals, length, axis=-1)[..., :: max(length // 2, 1), :]


def pulsed_frames(signals: Array, length: int, height: float) -> Array:
    """Frames behind a pulse, (…, frames, 1 + length). They run on into zeros, so every gene is in a first half."""
    frames = cut_frames(np.concatenate([signals, np.zeros((*signals.shape[:-1], length - 1))], axis=-1), length)
    return np.concatenate([np.full((*frames.shape[:-1], 1), height), frames], axis=-1)


def frame_count(genes: int, length: int) -> int:
    return (genes - length) // max(length // 2, 1) + 1


def autocorrelation(frames: Array, lags: int) -> Array:
    """r₀ … r_lags, where r_k = Σ x_n x_(n+k)."""
    r = np.empty((lags + 1, *frames.shape[:-1]))
    for lag in range(lags + 1):
        np.vecdot(frames[..., : frames.shape[-1] - lag], frames[..., lag:], out=r[lag, ...])
    return np.moveaxis(r, 0, -1)


def levinson(r: Array) -> tuple[Array, Array]:
    """The predictor a₁ … a_p of A(z) = 1 − Σ a_k z⁻ᵏ and its gain σ², by the Levinson-Durbin recursion."""
    r = np.ascontiguousarray(np.moveaxis(r, -1, 0))
    a, gain = np.zeros_like(r[1:]), r[0].copy()
    for order in range(len(a)):
        reflection = (r[order + 1] - np.einsum("k...,k...->...", a[:order], r[order:0:-1])) / gain
        a[:order] -= reflection * a[:order][::-1]
        a[order] = reflection
        gain *= 1 - reflection**2
    return np.moveaxis(a, 0, -1), gain


def cepstrum(a: Array, terms: int) -> Array:
    """c₁ … c_terms of 1/A(z), from c_m = a_m + Σ (k/m) c_k a_(m−k). The gain only sets c₀ = ln σ²."""
    padded = np.zeros((max(terms, a.shape[-1]), *a.shape[:-1]))
    padded[: a.shape[-1]] = np.moveaxis(a, -1, 0)
    weighted = np.empty_like(padded[:terms])  # m·c_m
    for m in range(terms):
        weighted[m] = (m + 1) * padded[m] + np.einsum("k...,k...->...", weighted[:m], padded[:m][::-1])
    return np.moveaxis(weighted, 0, -1) / np.arange(1, terms + 1)


def inverse_filter(a: Array) -> Array:
    """(1, −a₁, …, −a_p), the coefficients of A(z)."""
    return np.concatenate([np.ones_like(a[..., :1]), -a], axis=-1)


def envelope(a: Array, points: int) -> Array:
    """1/|A|² in decibels, at `points` frequencies from 0 to half a cycle a gene."""
    return -20 * np.log10(np.abs(np.fft.rfft(inverse_filter(a), 2 * (points - 1))))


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
