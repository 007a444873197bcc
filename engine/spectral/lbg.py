"""Codebooks by the Linde-Buzo-Gray algorithm, for many independent sections at once.

Vectors are (sections, frames, terms), offsets (sections, frames) and codewords (sections, size, terms).
"""

from dataclasses import dataclass

import numpy as np

from ..types import Array
from .distortions import Distortion

_TOLERANCE = 0.005
_MOST_PASSES = 20
_NUDGE = 0.01
_BLOCK = 2**17  # distortions held at a time, so that they stay in the processor's cache


@dataclass(frozen=True)
class Codebook:
    """Codewords, and the mean distortion with which they quantise their training frames."""

    codewords: Array
    distortion: float


def quantise(vectors: Array, offsets: Array, codewords: Array, measure: Distortion) -> tuple[Array, Array]:
    """Each frame's nearest codeword and its distortion from it."""
    weights, biases = measure.weigh(codewords)
    weights = weights.transpose(0, 2, 1)
    cells, errors = np.empty(offsets.shape, np.intp), offsets.copy()
    step = max(_BLOCK // biases.size, 1)
    for start in range(0, vectors.shape[1], step):
        block = np.s_[:, start : start + step]
        table = vectors[block] @ weights
        table += biases[:, None]
        cells[block] = table.argmin(axis=2)
        errors[block] += np.take_along_axis(table, cells[block][..., None], axis=2)[..., 0]
    return cells, errors


def grow(vectors: Array, offsets: Array, measure: Distortion, size: int, start: list[Codebook]) -> list[Codebook]:
    """The codebooks of 1, 2, 4, … `size` codewords, carrying on from those in `start`.

    Growth ends early once there is a codeword for every frame.
    """
    books = [book for book in start if book.codewords.shape[1] <= size]
    if not books:
        centroid = vectors.mean(axis=1, keepdims=True)
        books = [Codebook(centroid, float(quantise(vectors, offsets, centroid, measure)[1].mean()))]
    while books[-1].codewords.shape[1] < min(size, vectors.shape[1]):
        books.append(_refine(vectors, offsets, _split(vectors, offsets, books[-1].codewords, measure), measure))
    return books


def _split(vectors: Array, offsets: Array, codewords: Array, measure: Distortion) -> Array:
    """Give each codeword a twin, nudged towards its cell's worst frame. A mix of two spectra is a stable spectrum."""
    cells, errors = quantise(vectors, offsets, codewords, measure)
    sections, order = np.arange(len(vectors))[:, None], errors.argsort(axis=1)
    worst = np.zeros(codewords.shape[:2], np.intp)
    worst[sections, cells[sections, order]] = order  # the last write to a cell is its largest error
    return np.concatenate([codewords, codewords + _NUDGE * (vectors[sections, worst] - codewords)], axis=1)


def _refine(vectors: Array, offsets: Array, codewords: Array, measure: Distortion) -> Codebook:
    """Lloyd's passes, until the distortion stops falling."""
    previous = np.inf
    cells, errors = quantise(vectors, offsets, codewords, measure)
    for _ in range(_MOST_PASSES):
        codewords = _centroids(vectors, cells, errors, codewords.shape[1])
        cells, errors = quantise(vectors, offsets, codewords, measure)
        distortion = float(errors.mean())
        if previous - distortion <= _TOLERANCE * abs(distortion):
            break
        previous = distortion
    return Codebook(codewords, distortion)


def _centroids(vectors: Array, cells: Array, errors: Array, size: int) -> Array:
    """The mean of each cell. Empty cells are refilled with the frames that are quantised worst."""
    sections, frames, terms = vectors.shape
    flat = (cells + size * np.arange(sections)[:, None]).ravel()
    counts = np.bincount(flat, minlength=sections * size).reshape(sections, size)
    sums = np.bincount((flat[:, None] * terms + np.arange(terms)).ravel(), vectors.ravel(), counts.size * terms)
    codewords = sums.reshape(sections, size, terms) / np.maximum(counts, 1)[..., None]
    empty = counts == 0
    if empty.any():
        section, _ = np.nonzero(empty)
        rank = (empty.cumsum(axis=1)[empty] - 1) % frames
        codewords[empty] = vectors[section, np.argsort(-errors, axis=1)[section, rank]]
    return codewords
