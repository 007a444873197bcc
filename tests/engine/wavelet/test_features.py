import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose
from scipy.fft import dct
from sklearn.utils.estimator_checks import check_estimator

from engine import METHODS, InputError
from engine.wavelet.features import WaveletFeatures, useful_levels

X = np.random.default_rng(0).normal(size=(3, 101))
WAVELETS = [name for name in METHODS["wavelet-ann"].setting("wavelet").options if name != "dct"]
pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def features(wavelet, level):
    return WaveletFeatures(wavelet=wavelet, level=level).fit_transform(X)


@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize("level", [1, 3, 16])
def test_features_are_the_approximation_coefficients(wavelet, level):
    assert_allclose(features(wavelet, level), pywt.wavedec(X, wavelet, level=level)[0], atol=1e-12)


@pytest.mark.parametrize(("level", "count"), [(1, 51), (3, 13), (16, 1)])
def test_the_dct_keeps_as_many_coefficients_as_haar(level, count):
    assert_allclose(features("dct", level), dct(X, type=2, norm="ortho")[:, :count])
    assert features("haar", level).shape == (3, count)


def test_db2_and_sym2_are_one_filter():
    assert_allclose(features("db2", 4), features("sym2", 4), atol=1e-9)


@pytest.mark.parametrize("wavelet", ["haar", "db4", "bior2.4"])
def test_approximations_are_the_signal_without_its_details(wavelet):
    for level in range(1, 7):
        row, count = WaveletFeatures(wavelet=wavelet, level=level).smoothed(X[0])
        smooth, *details = pywt.wavedec(X[0], wavelet, level=level)
        assert_allclose(row, pywt.waverec([smooth, *map(np.zeros_like, details)], wavelet)[:101], atol=1e-12)
        assert count == len(smooth)


def test_the_last_cosine_approximation_is_the_mean():
    assert_allclose(WaveletFeatures(wavelet="dct", level=7).smoothed(X[0])[0], X[0].mean())


def test_longer_filters_have_fewer_useful_levels():
    assert [useful_levels(1024, name) for name in ("dct", "haar", "db4")] == [10, 10, 7]


@pytest.mark.parametrize(("wavelet", "level"), [("db4", 0), ("db4", 17), ("db4", 1.5), ("morl", 1)])
def test_impossible_settings_are_refused(wavelet, level):
    with pytest.raises(InputError, match=r"level|wavelet"):
        features(wavelet, level)


@pytest.mark.parametrize("wavelet", ["db4", "dct"])
def test_scikit_learn_conventions(wavelet):
    check_estimator(WaveletFeatures(wavelet=wavelet, level=1), on_skip=None)
