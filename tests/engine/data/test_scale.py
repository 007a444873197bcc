import numpy as np
import pytest

from benchmarks.suite import SUITE, load
from engine import InputError
from engine.data.scale import is_linear, looks_linear

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(30, 500))
INTENSITIES = np.exp(5 + 1.5 * NORMAL)
LINEAR = {
    "intensities": INTENSITIES,
    "less background": INTENSITIES - 100,
    "clipped": INTENSITIES.clip(200, 16000),
    "ratios": np.exp(0.7 * NORMAL),
    "counts": RANDOM.poisson(INTENSITIES / 30).astype(float),
    "with gaps": np.where(RANDOM.random(NORMAL.shape) < 0.3, np.nan, INTENSITIES),
}
LOGGED = {
    "log2": np.log2(INTENSITIES),
    "log2, clipped": np.log2(INTENSITIES.clip(200, 16000)),
    "log10, clipped": np.log10((INTENSITIES / 5).clip(20, 16000)),
    "log counts": np.log2(1 + LINEAR["counts"]),
    "log ratios": NORMAL,
    "standardised intensities": (INTENSITIES - INTENSITIES.mean(axis=0)) / INTENSITIES.std(axis=0),
    "all missing": np.full((3, 4), np.nan),
}


@pytest.mark.parametrize("kind", LINEAR | LOGGED)
def test_each_kind_of_value_is_recognised(kind):
    assert looks_linear((LINEAR | LOGGED)[kind]) == (kind in LINEAR)


def test_the_user_has_the_last_word():
    assert is_linear(NORMAL, "linear")
    assert not is_linear(INTENSITIES, "log")
    with pytest.raises(InputError, match="scale must be"):
        is_linear(NORMAL, "log2")


@pytest.mark.usefixtures("shared")
def test_the_suites_scales_are_recognised():
    logged = {name for name in SUITE if not looks_linear(load(name).X)}
    assert logged == {"srbct", "brain_pomeroy42", "vantveer", "brain_freije"}
