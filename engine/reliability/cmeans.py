"""Fuzzy c-means with two clusters."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError
from ..types import Array
from .points import centred_coordinates

TINY = 1e-150  # stands for the squared distance of a point that lies on a centre


class _Run(NamedTuple):
    objective: float
    centres: Array
    iterations: int


class FuzzyCMeans(ClusterMixin, BaseEstimator):
    """Two fuzzy clusters, as in Asyali and Alci, Bioinformatics 21:644 (2005).

    Args:
        fuzziness: the exponent m, above 1. Near 1 the memberships are nearly 0 or 1.
        max_iter: the most iterations of one run.
        tol: a run stops when the membership matrix moves less than this, in the Frobenius norm.
        n_init: how many random starts to run; the lowest objective wins.
        random_state: seeds the starts.

    Attributes:
        cluster_centers_: 2 × dimensions. The centre with the larger sum of coordinates comes second.
        labels_: each training point's nearer centre.
        objective_: the sum of squared distances to the centres, weighted by membership to the power m.
        n_iter_: the iterations of the winning run.
    """

    def __init__(
        self,
        *,
        fuzziness: float = 2.0,
        max_iter: int = 100,
        tol: float = 1e-5,
        n_init: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.fuzziness = fuzziness
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the centres of `X`, points × dimensions."""
        if not self.fuzziness > 1:
            raise InputError(f"The fuzziness must be above 1, not {self.fuzziness}.")
        if min(self.n_init, self.max_iter) < 1:
            raise InputError("Fuzzy c-means needs at least one start and one iteration.")
        coordinates, origin = centred_coordinates(self, X)
        count = coordinates.shape[1]
        terms = np.vstack([np.einsum("ij,ij->j", coordinates, coordinates), np.ones(count), coordinates])
        random = check_random_state(self.random_state)
        runs = (self._run(terms, random.random_sample(count)) for _ in range(self.n_init))
        self.objective_, centres, self.n_iter_ = min(runs, key=lambda run: run.objective)
        dim, bright = centres[np.argsort(centres.sum(axis=1))]
        self.cluster_centers_ = np.array([dim, bright]) + origin
        self.labels_ = ((bright - dim) @ coordinates > (bright @ bright - dim @ dim) / 2).astype(np.intp)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each point's membership of the two clusters, points × 2."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        second = self._membership(cdist(self.cluster_centers_, points, "sqeuclidean"))
        return np.column_stack([1 - second, second])

    def predict(self, X: ArrayLike) -> Array:
        """Each point's nearer centre, 0 or 1."""
        return self.predict_proba(X).argmax(axis=1)

    def _run(self, terms: Array, membership: Array) -> _Run:
        """Iterate from one start. `terms` has the rows |x|², 1 and x, in which a squared distance is linear."""
        weights, distances = np.empty((2, 2, len(membership)))
        factors = np.ones((2, len(terms)))
        iterations, moved = 0, np.inf
        while True:
            np.subtract(1, membership, out=weights[0])
            weights[1] = membership
            weights **= self.fuzziness
            sums = np.array([terms @ row for row in weights])
            if moved < self.tol or iterations == self.max_iter:
                break
            centres = sums[:, 2:] / sums[:, 1:2]
            factors[:, 1], factors[:, 2:] = (centres**2).sum(axis=1), -2 * centres
            previous, membership = membership, self._membership(np.matmul(factors, terms, out=distances))
            previous -= membership
            iterations, moved = iterations + 1, np.sqrt(2 * (previous @ previous))
        return _Run(float((sums * factors).sum()), centres, iterations)

    def _membership(self, distances: Array) -> Array:
        """Membership of the second cluster, from squared distances (2 × points), which it overwrites."""
        if distances.min() < TINY:
            np.maximum(distances, TINY, out=distances)
        first, second = distances
        if self.fuzziness == 2:
            second += first
            return first / second
        with np.errstate(over="ignore"):
            return 1 / (1 + (second / first) ** (1 / (self.fuzziness - 1)))
