"""Codebooks by the Linde-Buzo-Gray algorithm, for many independent sections at once.

Vectors are (sections, frames, terms), offsets (sections, frames) and codewords (sections, size, terms).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from ..types import Array
from .lpc import Distortion

_TOLERANCE = 0.005
_MOST_PASSES = 20
_NUDGE = 0.01
_BLOCK = 2**16  # distortions held at a time, so that they stay in the processor's cache


@dataclass(frozen=True)
class Codebook:
    """Codewords, and the mean distortion with which they quantise their training frames."""

    codewords: Array
    distortion: float

    @property
    def size(self) -> int:
        return self.codewords.shape[1]


class Quantiser:
    """Frames, and where `assign` last put them.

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
        step = max(_BLOCK // biases.size, 32)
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
