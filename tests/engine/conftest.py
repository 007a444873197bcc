import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_classes():
    """Makes log-scale values and text labels. Each class is raised by `effect` SDs in `markers` genes of its own."""

    def make(sizes=(12, 9, 7), genes=120, *, effect=2.0, markers=8, seed=0):
        random = np.random.default_rng(seed)
        codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        marked = np.arange(genes) // markers == codes[:, None]
        values = np.random.default_rng(99).normal(8, 1, genes) + 0.5 * (
            random.normal(size=marked.shape) + effect * marked
        )
        return values, np.array(list("ABCDEFGH"))[codes]

    return make
