import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

from engine import InputError, evaluate, load_dataset, make_model
from engine.wavelet.network import LEAST_STEP, MOST_STEP, Layers, Rprop, RpropNetwork, backward

Y = np.repeat([0, 1, 2], [20, 6, 4])
X = np.random.default_rng(0).normal(size=(30, 5)) + 2 * np.eye(5)[Y]


@pytest.mark.parametrize("sigmoid", [False, True])
def test_gradients_agree_with_finite_differences(sigmoid):
    random = np.random.default_rng(0)
    weights, gradient = Layers(5, 4, 3, float), Layers(5, 4, 3, float)
    inputs, targets = np.column_stack([X, np.ones(30)]), np.eye(3)[:, Y] * random.random(30) / 30

    def loss(flat):
        weights.flat[:] = flat
        return backward(weights, inputs, targets, sigmoid, gradient)

    point = random.normal(size=weights.flat.size)
    expected = approx_fprime(point, loss)
    loss(point)
    assert_allclose(gradient.flat, expected, atol=1e-6)


def test_rprop_follows_a_worked_example():
    optimiser = Rprop(np.zeros(3), 0.1)
    for gradient, weights, steps in [
        ([5, -0.01, 0], [-0.1, 0.1, 0], [0.1, 0.1, 0.1]),  # only the sign counts
        ([2, 3, 0], [-0.22, 0, 0], [0.12, 0.05, 0.1]),  # the first step grows; the second is undone and halved
        ([-1, -3, 1], [-0.1, 0.05, -0.1], [0.06, 0.05, 0.1]),  # the second has forgotten its sign
        ([-1, -3, 0], [-0.04, 0.11, -0.1], [0.06, 0.06, 0.1]),
    ]:
        optimiser.update(np.array(gradient, float))
        assert_allclose(optimiser.weights, weights, atol=1e-12)
        assert_allclose(optimiser.steps, steps)


def test_rprop_steps_stay_within_their_bounds():
    optimiser = Rprop(np.zeros(2), 0.1)
    for epoch in range(60):
        optimiser.update(np.array([1.0, (-1) ** epoch]))
    assert_allclose(optimiser.steps, [MOST_STEP, LEAST_STEP])


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
def test_it_learns_exclusive_or_and_stops_at_the_goal(activation):
    corners, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    network = RpropNetwork(activation=activation).fit(corners, labels)
    assert network.predict(corners).tolist() == labels
    assert network.loss_curve_[-1] <= network.goal < min(network.loss_curve_[:-1])


def test_the_loss_is_balanced_cross_entropy_plus_the_decay():
    network = RpropNetwork(weight_decay=0.05, epochs=300).fit(X, Y)
    entropy = log_loss(Y, np.exp(network.class_scores(X)), sample_weight=compute_sample_weight("balanced", Y))
    squares = np.sum(network.hidden_weights_[:, :-1] ** 2) + np.sum(network.output_weights_[:, :-1] ** 2)
    assert network.loss_curve_[-1] == pytest.approx(entropy + 0.05 * squares / 2, rel=1e-3)
    assert np.abs(network.output_weights_).max() < np.abs(RpropNetwork().fit(X, Y).output_weights_).max()


def test_the_seed_decides_the_result():
    first, again, other = (RpropNetwork(random_state=seed).fit(X, Y).class_scores(X) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("common_scale", [False, True])
def test_only_a_common_scale_keeps_the_relative_sizes_of_inputs(common_scale):
    def scores(values):
        return RpropNetwork(common_scale=common_scale).fit(values, Y).class_scores(values)

    assert_allclose(scores(1024 * X), scores(X))
    assert np.allclose(scores(X * [1, 2, 4, 8, 16]), scores(X)) != common_scale


@pytest.mark.parametrize("common_scale", [False, True])
def test_constant_inputs_give_even_odds(common_scale):
    constant = np.full_like(X, 0.1)
    network = RpropNetwork(common_scale=common_scale).fit(constant, Y)
    assert_allclose(np.exp(network.class_scores(constant)), 1 / 3, atol=0.01)


@pytest.mark.parametrize(
    "settings", [{"hidden_nodes": 0}, {"epochs": 0}, {"activation": "relu"}, {"weight_decay": -1}, {"first_step": 0}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        RpropNetwork(**settings).fit(X, Y)


def test_scikit_learn_conventions():
    check_estimator(RpropNetwork(hidden_nodes=4, epochs=30), on_skip=None)


@pytest.mark.parametrize(
    ("settings", "least"), [({}, 0.9), ({"wavelet": "dct"}, 0.9), ({"markers": 0}, 0.9), ({"preset": "paper"}, 0.8)]
)
def test_wavelet_ann_classifies_leukaemia(settings, least):
    data = load_dataset("leukemia")
    assert evaluate(make_model("wavelet-ann", **settings), data.values, data.samples["class"]).accuracy > least
