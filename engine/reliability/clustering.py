"""The paper's two ways to split points into two groups: a normal mixture, fitted by EM, and fuzzy c-means.

The mixture's log-odds is linear in the monomials 1, xᵢ and xᵢxⱼ, and the M step needs only the weighted
sums of those monomials. So with the monomials tabulated once, an iteration is two matrix-vector products.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError
from ..types import Array

_KMEANS_ITERATIONS = 100
_TINY = 1e-150  # stands for the squared distance of a point that lies on a centre


def _centred_coordinates(estimator: BaseEstimator, points: ArrayLike) -> tuple[Array, Array]:
    """Check training points; return them less their mean, as dimensions × points, and that mean.

    Both methods expand squared distances into sums of products, which loses digits far from the origin.
    """
    coordinates = np.array(validate_data(estimator, points, dtype=np.float64).T, order="C")
    if coordinates.shape[1] == 1:
        raise InputError("Two groups cannot be found in 1 sample.")
    if not np.ptp(coordinates, axis=1).any():
        raise InputError("All the points are equal, so they cannot be split into two groups.")
    origin = coordinates.mean(axis=1)
    coordinates -= origin[:, None]
    return coordinates, origin


class _Components(NamedTuple):
    weights: Array
    means: Array
    covariances: Array


class NormalMixture(DensityMixin, BaseEstimator):
    """Two normal components with full covariances, as in Asyali and Alci, Bioinformatics 21:644 (2005).

    Args:
        max_iter: the most iterations of one run.
        tol: a run stops when no weight, mean or covariance moves by this much.
        reg_covar: added to each variance, so that points on a line still have a density.
        n_init: how many k-means starts to run; the highest likelihood wins. The first start splits the points
            across their longest axis, the others at random.
        random_state: seeds the starts after the first.

    Attributes:
        weights_: the two shares. The component whose mean has the larger sum of coordinates comes second.
        means_: 2 × dimensions.
        covariances_: 2 × dimensions × dimensions.
        n_iter_: the iterations of the winning run.
        converged_: whether that run met `tol`.
    """

    def __init__(
        self,
        *,
        max_iter: int = 300,
        tol: float = 1e-4,
        reg_covar: float = 1e-6,
        n_init: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.reg_covar = reg_covar
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit the mixture to `X`, points × dimensions."""
        if min(self.n_init, self.max_iter) < 1:
            raise InputError("The normal mixture needs at least one start and one iteration.")
        coordinates, origin = _centred_coordinates(self, X)
        terms = _monomials(coordinates)
        random = check_random_state(self.random_state)
        longest_axis = np.linalg.eigh(coordinates @ coordinates.T).eigenvectors[:, -1]
        splits = [longest_axis @ coordinates > 0]
        splits += [_random_split(coordinates, random) for _ in range(self.n_init - 1)]
        runs = [self._run(terms, _two_means(coordinates, split), len(origin)) for split in splits]
        if len(runs) > 1:
            runs.sort(key=lambda run: -np.logaddexp(*_log_density_factors(run[0]) @ terms).sum())
        components, self.n_iter_, self.converged_ = runs[0]
        order = np.argsort(components.means.sum(axis=1))
        self.weights_, means, self.covariances_ = (part[order] for part in components)
        self.means_ = means + origin
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each point's posterior for the two components, points × 2."""
        first, second = self._log_densities(X)
        posterior = expit(second - first)
        return np.column_stack([1 - posterior, posterior])

    def predict(self, X: ArrayLike) -> Array:
        """Each point's likelier component, 0 or 1."""
        return self._log_densities(X).argmax(axis=0)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log-likelihood of the points."""
        return float(logsumexp(self._log_densities(X), axis=0).mean())

    def _log_densities(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        origin = self.weights_ @ self.means_
        factors = _log_density_factors(_Components(self.weights_, self.means_ - origin, self.covariances_))
        return factors @ _monomials((points - origin).T)

    def _run(self, terms: Array, split: Array, dimensions: int) -> tuple[_Components, int, bool]:
        totals = terms.sum(axis=1)
        posterior = split.astype(np.float64)
        components = self._maximise(terms @ posterior, totals, dimensions)
        for iteration in range(1, self.max_iter + 1):
            first, second = _log_density_factors(components)
            np.matmul(first - second, terms, out=posterior)
            with np.errstate(over="ignore"):  # the logistic function in place: several times faster than expit
                np.exp(posterior, out=posterior)
            posterior += 1
            np.reciprocal(posterior, out=posterior)
            previous, components = components, self._maximise(terms @ posterior, totals, dimensions)
            if all(np.abs(new - old).max() < self.tol for new, old in zip(components, previous, strict=True)):
                return components, iteration, True
        return components, self.max_iter, False

    def _maximise(self, second: Array, totals: Array, dimensions: int) -> _Components:
        """The M step, from the monomials summed over the second component and over all points."""
        sums = np.array([totals - second, second])
        counts = np.maximum(sums[:, 0], 1e-10)
        moments = sums[:, _places(dimensions)] / counts[:, None, None]
        means = moments[:, 0, 1:]
        covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
        return _Components(counts / totals[0], means, covariances + self.reg_covar * np.eye(dimensions))


@cache
def _places(dimensions: int) -> Array:
    """For z = (1, x), the row of `_monomials` that holds zᵢzⱼ, at [i, j]."""
    rows, columns = np.triu_indices(dimensions + 1)
    places = np.empty((dimensions + 1, dimensions + 1), dtype=np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


def _monomials(coordinates: Array) -> Array:
    """The rows 1, xᵢ and xᵢxⱼ (i ≤ j), a column for each point."""
    products = [row * coordinates[index:] for index, row in enumerate(coordinates)]
    return np.vstack([np.ones(coordinates.shape[1]), coordinates, *products])


def _log_density_factors(components: _Components) -> Array:
    """The factor of each monomial in ln(weight × density), a row for each component."""
    weights, means, covariances = components
    dimensions = means.shape[1]
    precisions = np.linalg.inv(covariances)
    pulls = np.matvec(precisions, means)
    volumes = np.linalg.slogdet(2 * np.pi * covariances).logabsdet
    forms = np.empty((2, dimensions + 1, dimensions + 1))  # ln(weight × density) = −zᵀ form z / 2
    forms[:, 0, 0] = np.vecdot(pulls, means) + volumes - 2 * np.log(weights)
    forms[:, 0, 1:] = forms[:, 1:, 0] = -pulls
    forms[:, 1:, 1:] = precisions
    return np.array([np.bincount(_places(dimensions).ravel(), form.ravel()) for form in forms]) / -2


def _random_split(coordinates: Array, random: np.random.RandomState) -> Array:
    """Cut the points in a random direction, at a random place between their extremes."""
    heights = random.standard_normal(len(coordinates)) @ coordinates
    return heights > random.uniform(heights.min(), heights.max())


def _two_means(coordinates: Array, split: Array) -> Array:
    """Lloyd's k-means for two clusters of centred points; `split` marks the second cluster."""
    for _ in range(_KMEANS_ITERATIONS):
        size, total = np.count_nonzero(split), coordinates @ split.astype(np.float64)
        first, second = -total / (len(split) - size), total / size
        previous, split = split, (second - first) @ coordinates > (second @ second - first @ first) / 2
        if np.array_equal(split, previous):
            break
    return split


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
        coordinates, origin = _centred_coordinates(self, X)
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
        if distances.min() < _TINY:
            np.maximum(distances, _TINY, out=distances)
        first, second = distances
        if self.fuzziness == 2:
            second += first
            return first / second
        with np.errstate(over="ignore"):
            return 1 / (1 + (second / first) ** (1 / (self.fuzziness - 1)))
