"""The random forest of the Kalman paper."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from ..estimator import Classifier, balancing_weights, check_count
from ..types import Array


class Forest(Classifier):
    """Trees on plain or `balanced` resamples, choosing each split among log₂(genes + 1) candidates (Breiman 2001).

    A class scores its share of the votes. The trees are scikit-learn's, whose own forest spends most of a fit this
    small on checks. They regress on class indicators, which is the Gini criterion without the checks of labels.
    """

    _dtype = np.float32

    def __init__(self, *, trees: int = 20, balanced: bool = True, random_state: int | None = 0) -> None:
        self.trees = trees
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_count("trees", self.trees)
        values, codes = self._check_labelled(X, y)
        candidates, random = int(np.log2(values.shape[1] + 1)), check_random_state(self.random_state)
        members = np.eye(len(self.classes_))[codes]
        chances = balancing_weights(codes) if self.balanced else np.full(len(codes), 1 / len(codes))
        self.trees_ = []
        with config_context(skip_parameter_validation=True):
            for draws in random.multinomial(len(codes), chances, self.trees):
                tree = DecisionTreeRegressor(max_features=candidates, random_state=random)
                self.trees_.append(tree.fit(values, members, draws.astype(float), check_input=False).tree_)
        return self

    def _scores(self, X: Array) -> Array:
        return np.mean([tree.predict(X) for tree in self.trees_], axis=0).reshape(len(X), -1)
