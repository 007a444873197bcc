import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from engine.spectral.classifier import Quantiser
from engine.spectral.lpc import DISTORTIONS, autocorrelation


def euclidean(points):
    return Quantiser(points, np.vecdot(points, points), DISTORTIONS["cepstral"])


@pytest.mark.parametrize("name", DISTORTIONS)
@pytest.mark.parametrize(("sections", "frames"), [(1, 300), (5, 32)])
def test_distortion_falls_and_no_cell_is_empty(name, sections, frames):
    r = autocorrelation(np.random.default_rng(0).lognormal(size=(sections, frames, 24)), 5)
    quantiser = Quantiser(*DISTORTIONS[name].describe(r), DISTORTIONS[name])
    books = quantiser.grow(32)
    assert [book.size for book in books] == [1, 2, 4, 8, 16, 32]
    assert (np.diff([book.distortion for book in books]) < 0).all()
    for book in books:
        assert quantiser.assign(book.codewords).distortion == book.distortion
        assert all(len(set(cells)) == book.size for cells in quantiser.cells)


def test_each_section_finds_its_own_clusters():
    centres = np.array([[[0, 0], [4, 0], [40, 0], [44, 3]], [[0, 9], [0, 5], [-50, 0], [-50, 4]]])
    points = np.tile(centres, (1, 50, 1)) + np.random.default_rng(0).normal(0, 0.1, (2, 200, 2))
    for found, members in zip(euclidean(points).grow(4)[-1].codewords, points, strict=True):
        assert_allclose(cdist(members.reshape(50, 4, 2).mean(axis=0), found).min(axis=1), 0, atol=1e-9)


def test_a_search_of_many_blocks_finds_the_nearest_codewords():
    points = np.random.default_rng(0).normal(size=(2, 3000, 3))
    quantiser = euclidean(points)
    quantiser.assign(points[:, :64])
    assert_allclose(quantiser.errors, [cdist(p, p[:64], "sqeuclidean").min(axis=1) for p in points], atol=1e-12)


def test_fewer_distinct_frames_than_codewords_are_quantised_exactly():
    book = euclidean(np.tile(np.eye(3), (1, 10, 1))).grow(16)[-1]
    assert book.distortion == pytest.approx(0, abs=1e-12)
