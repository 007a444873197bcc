import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.suite import published_split
from engine import InputError, evaluate, evaluate_all, load_dataset, make_model
from engine.estimator import SharedWork
from engine.spectral.classifier import FREQUENCIES, SpectralVQ, analyse_frame, codebook_splits, codeword_spectra
from engine.spectral.lpc import DISTORTIONS

SMALL = {"frame_length": 32, "poles": 4, "codebook_size": 4}
Y = np.arange(40) % 2
NOISE = np.random.default_rng(0).normal(size=(40, 256))
X = np.array([lfilter([1], [1, 0.5 if label else -0.5], row) for row, label in zip(NOISE, Y, strict=True)])
every_distortion = pytest.mark.parametrize("distortion", DISTORTIONS)
both_kinds = pytest.mark.parametrize("codebooks", ["pooled", "sections"])


def held_out_accuracy(values, **settings):
    return SpectralVQ(**SMALL | settings).fit(values[:20], Y[:20]).score(values[20:], Y[20:])


@every_distortion
@both_kinds
def test_it_tells_smooth_signals_from_rough_ones(distortion, codebooks):
    assert held_out_accuracy(X, distortion=distortion, codebooks=codebooks) == 1


@every_distortion
def test_only_a_pulse_lets_it_see_the_sign_of_a_signal(distortion):
    values = NOISE + np.outer(2 * Y - 1, np.random.default_rng(1).normal(size=256))
    settings = {"distortion": distortion, "codebooks": "sections"}
    assert held_out_accuracy(values, **settings) < 0.8
    assert held_out_accuracy(values, pulse=4, **settings) == 1


def test_only_itakura_saito_sees_the_level_of_a_signal():
    values = NOISE * (1 + Y[:, None])
    assert [name for name in DISTORTIONS if held_out_accuracy(values, distortion=name) > 0.8] == ["itakura-saito"]


@every_distortion
@pytest.mark.parametrize("earlier", [{"codebook_size": 2}, {"codebook_size": 16}, {"poles": 6}, {"pulse": 1}])
def test_resumed_growth_equals_a_fresh_fit(distortion, earlier):
    settings = SMALL | {"distortion": distortion, "codebook_size": 8}
    work = SharedWork()
    SpectralVQ(**settings | earlier).fit(X, Y, work=work)
    resumed = SpectralVQ(**settings).fit(X, Y, work=work)
    assert_array_equal(resumed.class_scores(X), SpectralVQ(**settings).fit(X, Y).class_scores(X))


@both_kinds
def test_a_sample_scores_the_same_alone_as_in_a_long_batch(codebooks):
    model = SpectralVQ(pulse=2, codebooks=codebooks, **SMALL).fit(X, Y)
    assert_allclose(model.class_scores(np.tile(X, (60, 1)))[-1:], model.class_scores(X[-1:]))


def test_the_smallest_class_caps_every_codebook_of_a_section():
    model = SpectralVQ(codebooks="sections", codebook_size=64).fit(X, np.arange(40) < 7)
    assert [books[-1].size for books in model.codebooks_] == [4, 4]


@every_distortion
@both_kinds
@pytest.mark.parametrize("pulse", [0, 4])
def test_constant_and_empty_frames_are_scored(distortion, codebooks, pulse):
    values = X.copy()
    values[:, :64], values[:, 64:128] = 0, 16_000
    model = SpectralVQ(distortion=distortion, codebooks=codebooks, pulse=pulse, **SMALL)
    assert np.isfinite(model.fit(values, Y).class_scores(np.vstack([values, X, 0 * X]))).all()
    assert np.isfinite(model.fit(0 * X, Y).class_scores(X)).all()


def test_one_sample_a_class_and_one_frame_are_enough():
    values = [[1.0, 1.0], [1.0, -1.0]]
    model = SpectralVQ(frame_length=2, poles=1, codebook_size=1).fit(values, ["flat", "wave"])
    assert model.predict(values).tolist() == ["flat", "wave"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"poles": 32}, "frames longer"),
        ({"poles": 0}, "whole number"),
        ({"frame_length": 512}, "longer than the 256"),
        ({"codebook_size": 6}, "doubling"),
        ({"codebook_size": 512}, "has 300"),
        ({"distortion": "euclidean"}, "one of"),
        ({"codebooks": "shared"}, "pooled"),
        ({"pulse": -1}, "above zero"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SpectralVQ(**SMALL | settings).fit(X, Y)


def test_scikit_learn_conventions():
    model = SpectralVQ(pulse=4, frame_length=2, poles=1, codebooks="sections", codebook_size=1)
    check_estimator(model, on_skip=None)


@pytest.mark.parametrize("pulse", [0, 4])
def test_a_drawn_envelope_has_the_power_of_its_frame(pulse):
    *_, poles, spectrum, fit = analyse_frame(SpectralVQ(pulse=pulse, **SMALL).fit(X, Y), X[0], 3)
    assert np.trapezoid(10 ** ((spectrum - fit) / 10), FREQUENCIES) == pytest.approx(0.5, rel=1e-3)
    assert len(poles) == 4
    assert (np.abs(poles) < 1).all()


def test_the_drawn_spectrum_of_smooth_signals_falls_with_frequency():
    model = SpectralVQ(**SMALL).fit(X, Y)
    spectra = np.array([codeword_spectra(model, code, 0).mean(axis=0) for code in (0, 1)])
    assert_allclose(spectra[:, 0] - spectra[:, -1], np.array([20, -20]) * np.log10(3), atol=2)


def test_a_drawn_prediction_leaves_the_energy_that_it_does_not_explain():
    own = analyse_frame(SpectralVQ(**SMALL).fit(X, Y), X[0], 3)
    assert 1 - np.sum((own.values - own.predicted) ** 2) / np.sum(own.values**2) == pytest.approx(
        own.explained, abs=0.03
    )


@pytest.mark.parametrize("codebooks", ["pooled", "sections"])
def test_the_splits_that_are_drawn_end_in_the_classifiers_codebook(codebooks):
    model = SpectralVQ(**SMALL | {"codebooks": codebooks, "codebook_size": 4}).fit(X, Y)
    frames, splits = codebook_splits(model, X[model.classes_[1] == Y], 2, 4)
    assert_allclose(splits[-1].codewords, codeword_spectra(model, 1, 2), atol=1e-9)
    assert [len(split.codewords) for split in splits] == [1, 2, 4] and len(splits[-1].cells) == len(frames)
    assert splits[0].distortion > splits[1].distortion > splits[2].distortion


def test_the_papers_result_on_golub(shared):
    models = [
        make_model("spectral-vq", preset="paper", poles=20, distortion="cepstral", codebook_size=size)
        for size in (64, 128)
    ]
    for result in evaluate_all(models, published_split("golub")):
        assert len(result.truth) == 34
        assert result.errors <= 3


@pytest.mark.parametrize(
    "settings", [{}, {"poles": 20, "codebook_size": 64}, {"distortion": "likelihood"}, {"distortion": "itakura-saito"}]
)
def test_the_recommended_preset_classifies_leukaemia(settings):
    data = load_dataset("leukemia")
    assert evaluate(make_model("spectral-vq", **settings), data.values, data.samples["class"]).accuracy > 0.9
