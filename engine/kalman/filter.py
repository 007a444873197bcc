"""The steady-state Kalman filter."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import OneToOneFeatureMixin

from ..data.scale import looks_linear
from ..errors import InputError
from ..estimator import SharedWork, Transformer, balancing_weights, check_positive, class_means
from ..steps.pca import eigengenes
from ..types import Array


def steady_state_gain(Q: Array, R: Array) -> Array:
    """K = P(P + R)⁻¹, where P = P − P(P + R)⁻¹P + Q.

    In the basis T with QT = RTΛ and TᵀRT = I, the Riccati equation is one quadratic for each eigenvalue.
    """
    eigenvalues, T = eigh(Q, R, check_finite=False)
    eigenvalues = np.maximum(eigenvalues, 0)
    p = (eigenvalues + np.sqrt(eigenvalues**2 + 4 * eigenvalues)) / 2
    return R @ (T * (p / (p + 1))) @ T.T


class _Space(NamedTuple):
    """The training samples in eigengene space: all of a fit that q and r do not change."""

    samples: Array
    mixing: Array
    """U = samplesᵀ · mixing. U is never formed, since a product with the samples costs the same as one with U."""
    weights: Array
    """x̄ = samplesᵀ · weights."""
    centre: Array
    offsets: Array
    Q: Array
    R: Array

    @classmethod
    def of(cls, Z: Array, codes: Array) -> Self:
        V, singular = eigengenes(Z)
        Y, weights = V * singular, balancing_weights(codes)
        means = class_means(Y, codes)
        between, within = means - means.mean(axis=0), Y - means[codes]
        Q, R = between.T @ between / (len(means) - 1), within.T @ within / (len(Y) - 1)
        return cls(Z, V / singular, weights, weights @ Z, Y - weights @ Y, Q, R)


class KalmanFilter(OneToOneFeatureMixin, Transformer):
    """Shrink each sample towards the centre of the classes, least in the directions that separate them.

    Kelemen et al., Bioinformatics 22:3047 (2006). The filter learns from labels, so its own training samples
    separate even when the labels are random: judge it on held-out samples. Input and output are samples × genes.

    Args:
        rule: how much uncertainty to add to Q and R. "first" takes Q₁₁ and R₁₁, and "trace" tr(Q)/n and tr(R)/n.
            "auto" follows the paper: the first for linear values, else the second.
        q, r: multiply what the rule gives.

    Attributes:
        centre_: the mean of the class means, (genes,).
        Q_, R_, gain_: between-class and within-class covariance after tuning, and the gain, in eigengene space.
    """

    _supervised = True
    shares_work = True

    def __init__(self, *, rule: str = "auto", q: float = 1.0, r: float = 1.0) -> None:
        self.rule = rule
        self.q = q
        self.r = r

    def fit(self, X: ArrayLike, y: ArrayLike, *, work: SharedWork | None = None) -> Self:
        return self._fit(work or SharedWork(), X, y)

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **arguments: Any) -> Array:
        return self.fit(X, y, **arguments)._filtered(self._space.offsets)

    def transform(self, X: ArrayLike) -> Array:
        offsets = self._check_samples(X) - self.centre_
        return self._filtered(offsets @ self._space.samples.T @ self._space.mixing)

    def _fit(self, work: SharedWork, X: ArrayLike, y: ArrayLike) -> Self:
        check_positive("q", self.q)
        check_positive("r", self.r)
        if self.rule not in ("auto", "first", "trace"):
            raise InputError(f"The rule must be 'auto', 'first' or 'trace', not {self.rule!r}.")
        Z, codes = self._check_labelled(X, y)
        borrowed = Z is X or not Z.flags.owndata  # the samples are kept, and the caller may change X
        self._space: _Space = work.reuse("space", lambda: _Space.of(Z.copy() if borrowed else Z, codes))
        self.centre_, Q, R = self._space.centre, self._space.Q, self._space.R
        first = looks_linear(Z) if self.rule == "auto" else self.rule == "first"
        q, r = (Q[0, 0], R[0, 0]) if first else (Q.trace() / len(Z), R.trace() / len(Z))
        least = 1e-12 * (Q.trace() + R.trace()) + np.finfo(float).tiny  # R is zero where no class has two samples
        self.Q_ = Q + self.q * q * np.eye(len(Q))
        self.R_ = R + max(self.r * r, least) * np.eye(len(R))
        self.gain_ = steady_state_gain(self.Q_, self.R_)
        return self

    def _filtered(self, offsets: Array) -> Array:
        """x̄ + U K Uᵀ(z − x̄), given Uᵀ(z − x̄) for each sample."""
        space = self._space
        return (space.weights + offsets @ self.gain_.T @ space.mixing.T) @ space.samples
