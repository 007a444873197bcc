import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.signal import freqz

from engine.spectral.classifier import Quantiser
from engine.spectral.lpc import (
    DISTORTIONS,
    autocorrelation,
    cepstrum,
    cut_frames,
    envelope,
    frame_count,
    levinson,
    pulsed_frames,
)

POLES = 6
FRAMES = np.random.default_rng(0).normal(1, 1, (12, 40)) * np.linspace(0.5, 3, 12)[:, None]
R = autocorrelation(FRAMES, POLES)


def inverse_filter_of(r):
    return np.append(1, -solve_toeplitz(r[:-1], r[1:]))


def fft_cepstrum(inverse, terms):
    return np.fft.irfft(-np.log(np.abs(np.fft.rfft(inverse, 2**14)) ** 2))[1 : terms + 1]


def literal_distortion(name, r, other):
    a, b = inverse_filter_of(r), inverse_filter_of(other)
    energy, gain, other_gain = b @ toeplitz(r) @ b, a @ toeplitz(r) @ a, b @ toeplitz(other) @ b
    return {
        "cepstral": np.sum((fft_cepstrum(a, POLES) - fft_cepstrum(b, POLES)) ** 2),
        "likelihood": energy / gain - 1,
        "itakura-saito": energy / other_gain - np.log(gain / other_gain) - 1,
    }[name]


def quantiser_of(name):
    vectors, offsets = DISTORTIONS[name].describe(R[None])
    return Quantiser(vectors, offsets, DISTORTIONS[name]), vectors


@given(st.integers(2, 40), st.integers(0, 50))
def test_frames_overlap_by_half(length, spare):
    genes = length + spare
    expected = [range(start, start + length) for start in range(0, spare + 1, length // 2)]
    assert_array_equal(cut_frames(np.arange(genes), length), expected)
    assert frame_count(genes, length) == len(expected)


@given(st.integers(2, 40), st.integers(0, 50))
def test_every_gene_is_once_in_the_first_half_of_a_pulsed_frame(length, spare):
    signal = np.arange(1.0, length + spare + 1)
    frames = pulsed_frames(signal, length, -7)
    assert (frames[:, 0] == -7).all()
    assert_array_equal(np.trim_zeros(frames[:, 1 : 1 + length // 2].ravel()), signal)


@given(st.integers(1, 30), st.integers(0, 99))
def test_lpc_agrees_with_scipy(poles, seed):
    frames = np.random.default_rng(seed).normal(2, 1, (2, 3, 32))
    r = autocorrelation(frames, poles)
    a, gain = levinson(r)
    for at in np.ndindex(2, 3):
        assert_allclose(r[at], np.correlate(frames[at], frames[at], "full")[31 : 32 + poles])
        assert_allclose(a[at], solve_toeplitz(r[at][:-1], r[at][1:]), atol=1e-10)
        assert gain[at] == pytest.approx(np.sum(np.convolve(frames[at], np.append(1, -a[at])) ** 2))


@pytest.mark.parametrize("terms", [3, POLES, 20])
def test_cepstrum_is_the_transform_of_the_log_spectrum(terms):
    assert_allclose(cepstrum(levinson(R)[0], terms), [fft_cepstrum(inverse_filter_of(r), terms) for r in R], atol=1e-10)


def test_envelope_is_the_response_of_the_all_pole_filter():
    response = freqz(1, inverse_filter_of(R[0]), 33, include_nyquist=True)[1]
    assert_allclose(envelope(levinson(R[0])[0], 33), 20 * np.log10(np.abs(response)), atol=1e-9)


@pytest.mark.parametrize("name", DISTORTIONS)
def test_distortion_follows_its_formula(name):
    quantiser, vectors = quantiser_of(name)
    quantiser.assign(vectors[:, :3])
    table = np.array([[literal_distortion(name, r, other) for other in R[:3]] for r in R])
    assert_allclose(quantiser.errors[0], table.min(axis=1), atol=1e-9)
    assert_array_equal(quantiser.cells[0], table.argmin(axis=1))


@pytest.mark.parametrize("name", DISTORTIONS)
def test_no_codeword_beats_the_centroid(name):
    quantiser, vectors = quantiser_of(name)
    [best] = quantiser.grow(1)
    nearby = best.codewords * np.random.default_rng(0).normal(1, 0.002, (50, 1, 1, POLES + (name != "cepstral")))
    rivals = [*nearby, *vectors[0, :, None, None]]
    assert best.distortion < min(quantiser.assign(rival).distortion for rival in rivals)


@pytest.mark.parametrize("name", DISTORTIONS)
def test_each_distortion_draws_the_envelope(name):
    r = autocorrelation(pulsed_frames(FRAMES[0], 40, 100), 30)
    drawn = DISTORTIONS[name].spectra(DISTORTIONS[name].describe(r)[0], 65)
    assert_allclose(drawn, envelope(levinson(r)[0], 65), atol=0.05)
