"""The random forest of the Kalman paper."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier

from ..estimator import Classifier
from ..types import Array


class Forest(Classifier):
    """`trees` trees that choose each split among log₂(genes + 1) candidates. A class scores its share of the votes."""

    _dtype = np.float32

    def __init__(self, *, trees: int = 20, random_state: int | None = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        candidates = int(np.log2(values.shape[1] + 1))
        self.forest_ = RandomForestClassifier(self.trees, max_features=candidates, random_state=self.random_state)
        self.forest_.fit(values, codes)
        return self

    def _scores(self, X: Array) -> Array:
        return self.forest_.predict_proba(X)
