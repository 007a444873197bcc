"""A neural network of one hidden layer, trained by Rprop."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..estimator import Classifier, check_count, check_positive
from ..types import Array

GROWTH, SHRINKAGE = 1.2, 0.5
LEAST_STEP, MOST_STEP = 1e-6, 1.0


class Rprop:
    """Moves `weights` in place. Each has its own step, which grows while its gradient keeps its sign."""

    def __init__(self, weights: Array, first_step: float) -> None:
        self.weights = weights
        self.steps = np.full_like(weights, first_step)
        self._signs = np.zeros_like(weights)
        self._falls = np.zeros_like(weights)  # what the last update took from each weight

    def update(self, gradient: Array) -> None:
        """Take one step. Where the gradient has changed sign, undo the last one instead, and forget the sign."""
        signs = np.sign(gradient)
        agreement = signs * self._signs
        overshot = agreement < 0
        self.steps *= 1 + agreement * ((GROWTH - SHRINKAGE) / 2 + agreement * ((GROWTH + SHRINKAGE) / 2 - 1))
        self.steps.clip(LEAST_STEP, MOST_STEP, out=self.steps)
        self._signs = signs * ~overshot
        self._falls = self._signs * self.steps - self._falls * overshot
        self.weights -= self._falls


class Layers:
    """The weights of both layers as views of one flat array. The last column of each is its bias."""

    def __init__(self, inputs: int, hidden: int, classes: int, dtype: type = np.float32) -> None:
        self.flat: Array = np.zeros(hidden * (inputs + 1) + classes * (hidden + 1), dtype)
        self.hidden = self.flat[: hidden * (inputs + 1)].reshape(hidden, -1)
        self.output = self.flat[hidden * (inputs + 1) :].reshape(classes, -1)


def forward(hidden: Array, output: Array, inputs: Array, sigmoid: bool) -> tuple[Array, Array]:
    """Hidden activity (hidden, samples) and log class probabilities (classes, samples). `inputs` ends in ones."""
    drive = hidden @ inputs.T
    activity = 0.5 + 0.5 * np.tanh(drive / 2) if sigmoid else np.tanh(drive)
    logits = output[:, :-1] @ activity + output[:, -1:]
    logits -= logits.max(axis=0)
    return activity, logits - np.log(np.exp(logits).sum(axis=0))


def backward(weights: Layers, inputs: Array, targets: Array, sigmoid: bool, gradient: Layers) -> float:
    """Return the cross-entropy and fill in its gradient. `targets` holds each sample's weight in its class's row."""
    activity, log_probabilities = forward(weights.hidden, weights.output, inputs, sigmoid)
    error = np.exp(log_probabilities) * targets.sum(axis=0) - targets
    gradient.output[:, :-1] = error @ activity.T
    gradient.output[:, -1] = error.sum(axis=1)
    slope = activity * (1 - activity) if sigmoid else 1 - activity**2
    np.matmul((weights.output[:, :-1].T @ error) * slope, inputs, out=gradient.hidden)
    return -float(np.vdot(targets, log_probabilities))


class RpropNetwork(Classifier):
    """Softmax over one hidden layer, trained on the whole batch until the loss reaches `goal` or `epochs` run out.

    Patil, Naik and Pai, IJETAE 5(5):410 (2015). Inputs are standardised, and every class weighs the same in the loss.

    Args:
        activation: "tanh" or "sigmoid".
        common_scale: divide all inputs by one SD instead of each by its own, so that they keep their relative sizes.
        weight_decay: the loss gains half of this times the sum of the squared weights, biases aside.
        first_step: Rprop's Δ₀. None means 3/inputs, which keeps the first move from saturating the hidden nodes.

    Attributes:
        hidden_weights_, output_weights_: a row for each node, with its bias last.
        loss_curve_: the training loss at each epoch.
    """

    _dtype = np.float32

    def __init__(
        self,
        *,
        hidden_nodes: int = 10,
        activation: str = "tanh",
        common_scale: bool = False,
        weight_decay: float = 0.0,
        first_step: float | None = None,
        epochs: int = 200,
        goal: float = 0.01,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_nodes = hidden_nodes
        self.activation = activation
        self.common_scale = common_scale
        self.weight_decay = weight_decay
        self.first_step = first_step
        self.epochs = epochs
        self.goal = goal
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for _ in self.train(X, y):
            pass
        return self

    def train(self, X: ArrayLike, y: ArrayLike) -> Iterator[float]:
        """Fit the network, and pause at each epoch with its loss, so that the weights can be watched."""
        check_count("hidden_nodes", self.hidden_nodes)
        check_count("epochs", self.epochs)
        if self.weight_decay != 0:
            check_positive("weight_decay", self.weight_decay)
        if self.first_step is not None:
            check_positive("first_step", self.first_step)
        if self.activation not in ("tanh", "sigmoid"):
            raise InputError(f"The activation must be 'tanh' or 'sigmoid', not {self.activation!r}.")
        values, codes = self._check_labelled(X, y)
        self.centres_, spreads = values.mean(axis=0), values.std(axis=0)
        if self.common_scale:
            spreads = np.sqrt(np.mean(spreads**2))
        self.spreads_ = np.where(spreads > 1e-6 * np.abs(self.centres_), spreads, np.float32(1))
        inputs = self._inputs(values)
        members = codes == np.arange(len(self.classes_))[:, None]
        targets = (members / members.sum(axis=1, keepdims=True) / len(members)).astype(np.float32)

        sizes = values.shape[1], self.hidden_nodes, len(members)
        weights, gradient = Layers(*sizes), Layers(*sizes)
        weights.flat[:] = np.random.default_rng(self.random_state).random(gradient.flat.size, np.float32) - 0.5
        weights.hidden /= np.sqrt(inputs.shape[1])
        optimiser = Rprop(weights.flat, self.first_step or min(3 / values.shape[1], 0.1))
        decay = Layers(*sizes)
        decay.hidden[:, :-1] = decay.output[:, :-1] = self.weight_decay
        self.hidden_weights_, self.output_weights_ = weights.hidden, weights.output
        self.loss_curve_: list[float] = []
        for _ in range(self.epochs):
            loss = backward(weights, inputs, targets, self.activation == "sigmoid", gradient)
            if self.weight_decay:
                pull = decay.flat * weights.flat
                gradient.flat += pull
                loss += float(pull @ weights.flat) / 2
            self.loss_curve_.append(loss)
            yield loss
            if loss <= self.goal:
                break
            optimiser.update(gradient.flat)

    def activity(self, sample: Array) -> tuple[Array, Array, Array]:
        """What one sample sets the inputs, the hidden nodes and the classes' outputs to."""
        inputs = self._inputs(sample[None]).astype(float)
        hidden, outputs = forward(self.hidden_weights_, self.output_weights_, inputs, self.activation == "sigmoid")
        return inputs[0, :-1], hidden[:, 0], np.exp(outputs[:, 0])

    def _scores(self, X: Array) -> Array:
        inputs = self._inputs(X).astype(float)
        return forward(self.hidden_weights_, self.output_weights_, inputs, self.activation == "sigmoid")[1].T

    def _inputs(self, values: Array) -> Array:
        inputs = np.ones((len(values), values.shape[1] + 1), np.float32)
        np.divide(values - self.centres_, self.spreads_, out=inputs[:, :-1])
        return inputs
