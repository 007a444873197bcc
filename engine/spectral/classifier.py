"""The spectral VQ classifier, its codebooks by the Linde-Buzo-Gray algorithm, and spectra to draw."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from ..errors import InputError
from ..estimator import Classifier, SharedWork, check_count, check_positive
from ..types import Array
from .lpc import DISTORTIONS, Distortion, autocorrelation, cut_frames, envelope, inverse_filter, levinson, pulsed_frames

_TOLERANCE = 0.005
_MOST_PASSES = 20
_NUDGE = 0.01
_DISTORTIONS_AT_ONCE = 2**16  # so that they stay in the processor's cache
_BLOCK = 2**19  # values analysed at a time, which bounds the memory that their frames take
_SHORT_FRAME = 32
"""Frames behind a pulse run on into zeros, so one this short also serves a panel of fewer genes."""

_MOST_DRAWN = 400
FREQUENCIES = np.linspace(0, 0.5, 129)
"""In cycles a gene: where the spectra that are drawn have their values."""


@dataclass(frozen=True)
class Codebook:
    """Codewords, and the mean distortion with which they quantise their training frames."""

    codewords: Array
    distortion: float

    @property
    def size(self) -> int:
        return self.codewords.shape[1]


class Quantiser:
    """The frames of many independent sections, and where `assign` last put them.

    Vectors are (sections, frames, terms), offsets (sections, frames) and codewords (sections, size, terms).

    Attributes:
        cells, errors: each frame's nearest codeword, and its distortion from it.
    """

    def __init__(self, vectors: Array, offsets: Array, measure: Distortion) -> None:
        # A last term of 1 brings a codeword's bias into the product, and a cell's count into its sum.
        self._padded = np.ones((*offsets.shape, vectors.shape[2] + 1))
        self._padded[..., :-1] = vectors
        self._vectors, self._offsets, self._measure = self._padded[..., :-1], offsets, measure
        self._sections = np.arange(len(vectors))[:, None]
        self.cells: Array = np.zeros(offsets.shape, np.intp)
        self.errors: Array = np.empty(offsets.shape)
        self._books: list[Codebook] = []

    def assign(self, codewords: Array) -> Codebook:
        weights, biases = self._measure.weigh(codewords)
        weights = np.concatenate([weights.mT, biases[:, None]], axis=1)
        step = max(_DISTORTIONS_AT_ONCE // biases.size, 32)
        for start in range(0, self.cells.shape[1], step):
            block = np.s_[:, start : start + step]
            table = self._padded[block] @ weights
            self.cells[block] = cells = table.argmin(axis=2)
            self.errors[block] = table.take(np.arange(0, table.size, table.shape[2]).reshape(cells.shape) + cells)
        self.errors += self._offsets
        return Codebook(codewords, float(self.errors.sum() / self.errors.size))

    def grow(self, size: int) -> list[Codebook]:
        """The codebooks of 1, 2, 4, … `size` codewords, carrying on from those that it has grown."""
        self._books = self._books or [self.assign(self._vectors.mean(axis=1, keepdims=True))]
        while self._books[-1].size < size:
            self._books.append(self._refine(self._split(self._books[-1].codewords)))
        return [book for book in self._books if book.size <= size]

    def _split(self, codewords: Array) -> Array:
        """Give each codeword a twin, nudged towards its cell's worst frame. A mix of stable spectra is stable."""
        order = self.errors.argsort(axis=1)
        worst = np.zeros(codewords.shape[:2], np.intp)
        worst[self._sections, self.cells[self._sections, order]] = order  # a cell's last write is its largest error
        twins = codewords + _NUDGE * (self._vectors[self._sections, worst] - codewords)
        return np.concatenate([codewords, twins], axis=1)

    def _refine(self, codewords: Array) -> Codebook:
        """Lloyd's passes, until the distortion stops falling and every cell that can be filled is."""
        book = self.assign(codewords)
        frames, cells = self.cells.size, len(codewords) * book.size
        members = csc_array((np.ones(frames), np.zeros(frames, np.intp), np.arange(frames + 1)), (cells, frames))
        gain = np.inf
        for _ in range(_MOST_PASSES):
            members.indices[:] = (self.cells + book.size * self._sections).ravel()
            sums = (members @ self._padded.reshape(frames, -1)).reshape(*codewords.shape[:2], -1)
            if gain <= 0 or (gain <= _TOLERANCE * book.distortion and sums[..., -1].all()):
                break
            previous, book = book, self.assign(self._centroids(sums))
            gain = previous.distortion - book.distortion
        return book

    def _centroids(self, sums: Array) -> Array:
        """The mean of each cell. Empty cells are refilled with the frames that are quantised worst."""
        codewords = sums[..., :-1] / np.maximum(sums[..., -1:], 1)
        empty = sums[..., -1] == 0
        if empty.any():
            section, _ = np.nonzero(empty)
            rank = (empty.cumsum(axis=1)[empty] - 1) % self.cells.shape[1]
            codewords[empty] = self._vectors[section, np.argsort(-self.errors, axis=1)[section, rank]]
        return codewords


class SpectralVQ(Classifier):
    """Call the class whose codebook quantises the LPC spectra of a sample's frames with the least distortion.

    Pham, Beck and Yan, IEEE Trans. Circuits Syst. I 53:2425 (2006). The signal is a sample's values in gene order.

    Args:
        pulse: the height of a reference pulse that leads each frame, in multiples of the root energy of the average
            training frame; 0 for none. A power spectrum is the same for a frame, its negative and its reverse, so it
            cannot tell genes that rise from genes that fall. Behind a strong pulse the frame is minimum-phase, its
            spectrum determines it, and each pole resolves one more of its genes.
        codebooks: "pooled" gives each class one codebook for all frames. "sections" gives it one for each frame
            position, whose size is capped by the size of the smallest class.

    Attributes:
        pulse_height_: the pulse in the units of the values.
        codebooks_: for each class, its codebooks of 1, 2, 4, … codewords. The last one classifies.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012
    shares_work = True

    def __init__(
        self,
        *,
        pulse: float = 0.0,
        frame_length: int = 128,
        poles: int = 20,
        distortion: str = "cepstral",
        codebooks: str = "pooled",
        codebook_size: int = 64,
    ) -> None:
        self.pulse = pulse
        self.frame_length = frame_length
        self.poles = poles
        self.distortion = distortion
        self.codebooks = codebooks
        self.codebook_size = codebook_size

    @property
    def keeps_samples(self) -> bool:  # type: ignore[override]
        """Behind a pulse a spectrum determines its frame, and one of several codewords may be a single sample's."""
        return bool(self.pulse) and self.codebook_size > 1

    def fit(self, X: ArrayLike, y: ArrayLike, *, work: SharedWork | None = None) -> Self:
        values, codes = self._check_labelled(X, y)
        self._check_settings(values.shape[1])
        power = np.einsum("ij,ij->", values, values, dtype=float) / values.size if self.pulse else 0
        self.pulse_height_ = self.pulse * float(np.sqrt(self.frame_length * power))
        all_but_size = self.pulse, self.frame_length, self.poles, self.distortion, self.codebooks
        quantisers = (work or SharedWork()).reuse(
            "quantisers", lambda: self._class_quantisers(values, codes), settings=all_but_size
        )
        size = self._possible_size(np.bincount(codes), min(quantiser.cells.shape[1] for quantiser in quantisers))
        self.codebooks_: list[list[Codebook]] = [quantiser.grow(size) for quantiser in quantisers]
        return self

    def frames(self, values: Array) -> Array:
        """The frames as they are analysed, (samples, frames, length), with the pulse if there is one."""
        values = np.asarray(values, float)
        if self.pulse:
            return pulsed_frames(values, self.frame_length, self.pulse_height_)
        return cut_frames(values, self.frame_length)

    def autocorrelations(self, values: Array) -> Array:
        """Each frame's autocorrelation, (samples, frames, poles + 1)."""
        r = autocorrelation(self.frames(values), self.poles)
        r[..., 0] += 1e-9 * r[..., 0] + 1e-12  # a trace of white noise keeps a constant or empty frame solvable
        return r

    def describe(self, values: Array) -> tuple[Array, Array]:
        """Each frame as the distortion sees it: vectors (samples, frames, terms) and offsets (samples, frames)."""
        step = max(_BLOCK // values.shape[1], 1)
        blocks = (self.autocorrelations(values[start : start + step]) for start in range(0, len(values), step))
        vectors, offsets = zip(*map(DISTORTIONS[self.distortion].describe, blocks), strict=True)
        return np.concatenate(vectors), np.concatenate(offsets)

    def _scores(self, X: Array) -> Array:
        quantiser = self.quantiser(*self.describe(X))
        scores = np.empty((len(X), len(self.classes_)))
        for code, books in enumerate(self.codebooks_):
            quantiser.assign(books[-1].codewords)
            scores[:, code] = -quantiser.errors.reshape(len(quantiser.errors), len(X), -1).mean(axis=(0, 2))
        return scores

    def _class_quantisers(self, values: Array, codes: Array) -> list[Quantiser]:
        vectors, offsets = self.describe(values)
        return [self.quantiser(vectors[codes == code], offsets[codes == code]) for code in range(len(self.classes_))]

    def quantiser(self, vectors: Array, offsets: Array) -> Quantiser:
        if self.codebooks == "pooled":
            return Quantiser(vectors.reshape(1, offsets.size, -1), offsets.reshape(1, -1), DISTORTIONS[self.distortion])
        return Quantiser(vectors.swapaxes(0, 1), offsets.T, DISTORTIONS[self.distortion])

    def _possible_size(self, class_sizes: Array, fewest_frames: int) -> int:
        """All classes get codebooks of one size, since a larger codebook fits any sample better."""
        smallest, fewest = self.classes_[class_sizes.argmin()], int(class_sizes.min())
        if self.codebooks == "sections":
            return min(self.codebook_size, 2 ** (fewest.bit_length() - 1))
        if self.codebook_size > fewest_frames:
            raise InputError(
                f"A codebook of {self.codebook_size} needs as many frames, but class {smallest} "
                f"has {fewest_frames}. Use a smaller codebook or shorter frames."
            )
        return self.codebook_size

    def _check_settings(self, genes: int) -> None:
        for name in ("frame_length", "poles", "codebook_size"):
            check_count(name, getattr(self, name))
        if self.pulse != 0:
            check_positive("pulse", self.pulse)
        if self.distortion not in DISTORTIONS:
            raise InputError(f"The distortion must be one of {', '.join(DISTORTIONS)}, not {self.distortion!r}.")
        if self.codebooks not in ("pooled", "sections"):
            raise InputError(f"codebooks must be 'pooled' or 'sections', not {self.codebooks!r}.")
        if self.codebook_size & (self.codebook_size - 1):
            raise InputError(f"Codebooks grow by doubling, so {self.codebook_size} is not a possible size.")
        if self.frame_length > max(genes, _SHORT_FRAME if self.pulse else 0):
            raise InputError(f"A frame of {self.frame_length} genes is longer than the {genes} feature(s) in use.")
        if self.poles >= self.frame_length:
            raise InputError(f"{self.poles} poles need frames longer than {self.frame_length} genes.")


class FrameAnalysis(NamedTuple):
    """One frame's values, their linear prediction and its poles, and in decibels its spectrum and LPC envelope."""

    values: Array
    predicted: Array
    explained: float
    poles: Array
    spectrum: Array
    envelope: Array


class Split(NamedTuple):
    """A codebook as spectra, the codeword of each frame, and the mean distortion."""

    codewords: Array
    cells: Array
    distortion: float


def analyse_frame(model: SpectralVQ, signal: Array, frame: int) -> FrameAnalysis:
    values, r = model.frames(signal)[frame], model.autocorrelations(signal)[frame]
    a, gain = levinson(r)
    power = np.abs(np.exp(-2j * np.pi * np.outer(FREQUENCIES, np.arange(len(values)))) @ values) ** 2
    return FrameAnalysis(
        values,
        np.convolve(values, np.r_[0, a])[: len(values)],
        float(1 - gain / r[0]),
        np.roots(inverse_filter(a)),
        10 * np.log10(power + 1e-6 * gain),
        envelope(a, len(FREQUENCIES)) + 10 * np.log10(gain),
    )


def _spectra(model: SpectralVQ, vectors: Array) -> Array:
    return DISTORTIONS[model.distortion].spectra(vectors, len(FREQUENCIES))


def frame_spectra(model: SpectralVQ, samples: Array) -> Array:
    """The shape of each frame's envelope, (samples, frames, frequencies)."""
    return _spectra(model, model.describe(samples)[0])


def codeword_spectra(model: SpectralVQ, code: int, frame: int) -> Array:
    """The codewords with which one class quantises a frame position, (codewords, frequencies)."""
    return _spectra(model, model.codebooks_[code][-1].codewords[0 if model.codebooks == "pooled" else frame])


def telling_frame(model: SpectralVQ) -> int:
    """The frame position at which the classes' mean spectra differ most."""
    return int(
        np.var([_spectra(model, books[0].codewords) for books in model.codebooks_], axis=0).sum(axis=(1, 2)).argmax()
    )


def codebook_splits(model: SpectralVQ, samples: Array, frame: int, size: int) -> tuple[Array, list[Split]]:
    """Grow one class's codebooks again, up to `size` or as far as its frames allow, and follow the one for `frame`.

    Returns the spectra of its frames, thinned to a number that can be drawn, and the codebook at each size.
    """
    vectors, offsets = model.describe(samples)
    quantiser, is_pooled = model.quantiser(vectors, offsets), model.codebooks == "pooled"
    section, frames = (0, vectors.reshape(offsets.size, -1)) if is_pooled else (frame, vectors[:, frame])
    drawn, splits = np.s_[:: -(-len(frames) // _MOST_DRAWN)], []
    for book in quantiser.grow(min(size, 2 ** (len(frames).bit_length() - 1))):
        quantiser.assign(book.codewords)
        cells, errors = quantiser.cells[section, drawn].copy(), quantiser.errors[section]
        splits.append(Split(_spectra(model, book.codewords[section]), cells, max(float(errors.mean()), 0)))
    return _spectra(model, frames[drawn]), splits
