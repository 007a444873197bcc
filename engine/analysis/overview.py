"""A first look at data, before any model. Nothing here feeds a classifier."""

from dataclasses import dataclass

import numpy as np

from ..data.expression import ExpressionData
from ..data.scale import is_linear
from ..steps.pca import principal_coordinates
from ..steps.preprocess import Preprocessor
from ..types import Array

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MOST_GENES = 10_000  # evenly spaced genes give the same picture as all of them


@dataclass(frozen=True, eq=False)
class Overview:
    """Attributes:
    plane, shares: each sample on the first two principal components, and their shares of the variance.
    quantiles: samples × `QUANTILES`, of the values as read.
    """

    plane: Array
    shares: Array
    quantiles: Array
    missing: float
    linear: bool


def overview(data: ExpressionData, scale: str = "auto") -> Overview:
    values = data.values.to_numpy()
    some = values[:, :: -(-values.shape[1] // _MOST_GENES)].astype(np.float32)
    standardised = Preprocessor(scale=scale).fit_transform(some)
    plane, _, shares = principal_coordinates(standardised, standardised[:0])
    places = np.outer(np.maximum(np.isfinite(some).sum(axis=1) - 1, 0), QUANTILES).round().astype(int)
    quantiles = np.take_along_axis(np.sort(some, axis=1), places, axis=1)
    return Overview(plane[:, :2], shares[:2], quantiles, float(np.isnan(values).mean()), is_linear(values, scale))
