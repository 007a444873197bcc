"""The input check that both ways of splitting points into two groups share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ..errors import InputError
from ..types import Array


def centred_coordinates(estimator: BaseEstimator, points: ArrayLike) -> tuple[Array, Array]:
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
