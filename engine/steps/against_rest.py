"""Many classes by one two-class model for each."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..estimator import Classifier
from ..types import Array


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
