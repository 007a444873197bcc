"""Two baselines that classify by distance."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.utils import check_random_state

from ..estimator import Classifier, balancing_weights, check_count, check_positive, class_means
from ..types import Array
from .markers import within_class_sd


class NearestNeighbour(Classifier):
    """Euclidean 1-NN. A class scores the share by which its nearest sample is closer than the average class's."""

    keeps_samples = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        self.centre_ = values.mean(axis=0)
        self.samples_ = values[np.argsort(codes)]
        self.samples_ -= self.centre_
        self.class_starts_ = np.cumsum([0, *np.bincount(codes)[:-1]])
        return self

    def _scores(self, X: Array) -> Array:
        X = X - self.centre_
        squares = np.vecdot(X, X)[:, None] - 2 * X @ self.samples_.T + np.vecdot(self.samples_, self.samples_)
        nearest = np.sqrt(np.maximum(np.minimum.reduceat(squares, self.class_starts_, axis=1), 1e-300))
        return 1 - nearest / nearest.mean(axis=1, keepdims=True)


class ShrunkenCentroid(Classifier):
    """Nearest shrunken centroid with equal priors (Tibshirani et al., PNAS 99:6567, 2002).

    Args:
        shrinkage: how many standard errors each class mean moves towards the overall mean. It is lowered where
            it would leave no gene.
    """

    _dtype = [np.float64, np.float32]  # noqa: RUF012

    def __init__(self, *, shrinkage: float = 1.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.shrinkage != 0:
            check_positive("shrinkage", self.shrinkage)
        values, codes = self._check_labelled(X, y)
        self.centre_ = values.mean(axis=0)
        values = values - self.centre_
        means = class_means(values, codes)
        spread = within_class_sd(values, codes, means)
        spread += max(np.median(spread), 1e-6)
        errors = np.sqrt(1 / np.bincount(codes) - 1 / len(codes))[:, None]
        distances = np.abs(means) / (errors * spread)
        shrunken = np.sign(means) * errors * np.maximum(distances - min(self.shrinkage, 0.9 * distances.max()), 0)
        self.coef_, self.intercept_ = shrunken / spread, -np.vecdot(shrunken, shrunken) / 2
        return self

    def _scores(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.intercept_


class Forest(Classifier):
    """Trees on plain or `balanced` resamples, choosing each split among log₂(genes + 1) candidates (Breiman 2001).

    A class scores its share of the votes. The trees are scikit-learn's, whose own forest spends most of a fit this
    small on checks. They regress on class indicators, which is the Gini criterion without the checks of labels.

    Attributes:
        roots_: each tree's first node. The other arrays have a row for each node of all the trees.
        split_genes_, thresholds_, children_: a sample moves to the second child if that gene is above the threshold.
            A leaf's children are itself.
        votes_: each class's share of a node's training samples.
    """

    _dtype = np.float32

    def __init__(self, *, trees: int = 20, balanced: bool = True, random_state: int | None = 0) -> None:
        self.trees = trees
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and only this needs it

        check_count("trees", self.trees)
        values, codes = self._check_labelled(X, y)
        candidates, random = int(np.log2(values.shape[1] + 1)), check_random_state(self.random_state)
        members = np.eye(len(self.classes_))[codes]
        chances = balancing_weights(codes) if self.balanced else np.full(len(codes), 1 / len(codes))
        trees = []
        with config_context(skip_parameter_validation=True):
            for draws in random.multinomial(len(codes), chances, self.trees):
                tree = DecisionTreeRegressor(max_features=candidates, random_state=random)
                trees.append(tree.fit(values, members, draws.astype(float), check_input=False).tree_)
        self._keep_nodes(trees)
        return self

    def _keep_nodes(self, trees: list[Any]) -> None:
        sizes = [tree.node_count for tree in trees]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        children = np.hstack([(tree.children_left, tree.children_right) for tree in trees])
        self.children_ = np.where(children < 0, np.arange(sum(sizes)), children + np.repeat(self.roots_, sizes)).T
        self.split_genes_ = np.concatenate([tree.feature for tree in trees]).clip(0)
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        self.votes_ = np.concatenate([tree.value[..., 0] for tree in trees])

    def _scores(self, X: Array) -> Array:
        nodes, samples = np.repeat(self.roots_[:, None], len(X), axis=1), np.arange(len(X))
        while True:
            above = X[samples, self.split_genes_[nodes]] > self.thresholds_[nodes]
            nodes, previous = self.children_[nodes, above.astype(int)], nodes
            if (nodes == previous).all():
                return self.votes_[nodes].mean(axis=0)


class OneAgainstRest(Classifier):
    """Train a copy of `classifier` for each class against the rest; the highest score wins. Two classes need one."""

    _dtype = np.float32

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    @property
    def keeps_samples(self) -> bool:  # type: ignore[override]
        return self.classifier.keeps_samples

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, codes = self._check_labelled(X, y)
        classes = range(len(self.classes_) == 2, len(self.classes_))
        self.classifiers_ = [copy(self.classifier).fit(values, codes == code) for code in classes]
        return self

    def _scores(self, X: Array) -> Array:
        if len(self.classes_) == 2:
            return self.classifiers_[0].class_scores(X)
        return np.column_stack([classifier.decision_function(X) for classifier in self.classifiers_])
