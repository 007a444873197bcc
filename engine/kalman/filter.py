"""The steady-state Kalman filter."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError

from ..cache import cached_property
from ..core.scale import looks_linear
from ..errors import InputError
from ..estimator import SharedWork, Transformer, balancing_weights, check_positive, class_means
from ..steps.pca import Decomposition
from ..types import Array


def direction_gains(Q: Array, R: Array) -> tuple[Array, Array]:
    """The share of each direction that the filter keeps, lowest first, and those directions as the columns of T.

    In the basis T with QT = RTΛ and TᵀRT = I, the Riccati equation is one quadratic for each eigenvalue.
    """
    eigenvalues, T = eigh(Q, R, check_finite=False)
    eigenvalues = np.maximum(eigenvalues, 0)
    p = (eigenvalues + np.sqrt(eigenvalues**2 + 4 * eigenvalues)) / 2
    return p / (p + 1), T


def steady_state_gain(Q: Array, R: Array) -> Array:
    """K = P(P + R)⁻¹, where P = P − P(P + R)⁻¹P + Q."""
    gains, T = direction_gains(Q, R)
    return R @ (T * gains) @ T.T


class _Training(NamedTuple):
    """The training samples in eigengene space: all of a fit that q and r do not change."""

    space: Decomposition
    centre_coordinates: Array
    Q: Array
    R: Array

    @classmethod
    def of(cls, Z: Array, codes: Array) -> Self:
        space, weights = Decomposition(Z), balancing_weights(codes)
        Y = space.coordinates
        means = class_means(Y, codes)
        between, within = means - means.mean(axis=0), Y - means[codes]
        Q, R = between.T @ between / (len(means) - 1), within.T @ within / (len(Y) - 1)
        return cls(space, weights @ Y, Q, R)


class KalmanFilter(OneToOneFeatureMixin, Transformer):
    """Shrink each sample towards the centre of the classes, least in the directions that separate them.

    Kelemen et al., Bioinformatics 22:3047 (2006). The filter learns from labels, so its own training samples
    separate even when the labels are random: judge it on held-out samples. Input and output are samples × genes.

    Args:
        rule: how much uncertainty to add to Q and R. "first" takes Q₁₁ and R₁₁, and "trace" tr(Q)/n and tr(R)/n.
            "auto" follows the paper: the first for linear values, else the second.
        q, r: multiply what the rule gives.

    Attributes:
        centre_coordinates_: the mean of the class means, x̄, in eigengene space.
        eigengenes_: Uᵀ, (eigengenes, genes).
        Q_, R_, gain_: between-class and within-class covariance after tuning, and the gain, in eigengene space.
    """

    _supervised = True
    shares_work = True
    _space: Decomposition | None = None
    """Kept by a filter fitted on its own, where going through the samples costs less than forming U. Never saved."""

    def __init__(self, *, rule: str = "auto", q: float = 1.0, r: float = 1.0) -> None:
        self.rule = rule
        self.q = q
        self.r = r

    @cached_property
    def eigengenes_(self) -> Array:
        if self._space is None:
            raise NotFittedError("This KalmanFilter is not fitted yet.")
        return self._space.eigengenes

    @property
    def centre_(self) -> Array:
        return self._in_genes(self.centre_coordinates_)

    def fit(self, X: ArrayLike, y: ArrayLike, *, work: SharedWork | None = None) -> Self:
        self._fit(X, y, work)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, **arguments: Any) -> Array:
        return self._filtered(self._fit(X, y, **arguments).coordinates)

    def transform(self, X: ArrayLike) -> Array:
        if self._space is None:
            return self._filtered(self._check_samples(X) @ self.eigengenes_.T)
        values = X if self._is_plain(X) else self._check_samples(X)
        if np.array_equal(values, self._space.samples):
            return self._filtered(self._space.coordinates)
        return self._filtered(self._space.to_coordinates(self._check_samples(X) if values is X else values))

    def _filtered(self, coordinates: Array) -> Array:
        """x̄ + U K Uᵀ(z − x̄), given Uᵀz for each sample z."""
        return self._in_genes(self.centre_coordinates_ + (coordinates - self.centre_coordinates_) @ self.gain_.T)

    def _in_genes(self, coordinates: Array) -> Array:
        return coordinates @ self.eigengenes_ if self._space is None else self._space.to_genes(coordinates)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"eigengenes_": self.eigengenes_, "_space": None} if self._space else {})

    def _fit(self, X: ArrayLike, y: ArrayLike, work: SharedWork | None = None) -> Decomposition:
        check_positive("q", self.q)
        check_positive("r", self.r)
        if self.rule not in ("auto", "first", "trace"):
            raise InputError(f"The rule must be 'auto', 'first' or 'trace', not {self.rule!r}.")
        Z, codes = self._check_labelled(X, y)
        training = work.reuse("training", lambda: _Training.of(Z, codes)) if work else _Training.of(Z.copy("K"), codes)
        space, self.centre_coordinates_, Q, R = training
        self.__dict__.pop("eigengenes_", None)  # of an earlier fit
        self._space = None if work else space
        if work:
            self.eigengenes_ = space.eigengenes
        first = looks_linear(Z) if self.rule == "auto" else self.rule == "first"
        q, r = (Q[0, 0], R[0, 0]) if first else (Q.trace() / len(Z), R.trace() / len(Z))
        least = 1e-12 * (Q.trace() + R.trace()) + np.finfo(float).tiny  # R is zero where no class has two samples
        self.Q_ = Q + self.q * q * np.eye(len(Q))
        self.R_ = R + max(self.r * r, least) * np.eye(len(R))
        self.gain_ = steady_state_gain(self.Q_, self.R_)
        return space
