"""What our scikit-learn estimators share: input checks, and one way of turning scores into calls."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, TypeGuard, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_X_y, validate_data

from .errors import InputError
from .types import Array

T = TypeVar("T")


def check_count(name: str, value: Any, *, least: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}.")


def class_means(X: Array, codes: Array) -> Array:
    """The mean row of each class, (classes, genes), for class numbers 0, 1, …"""
    members = codes == np.arange(codes.max() + 1)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(X.dtype) @ X


def balancing_weights(codes: Array) -> Array:
    """A weight for each sample, such that the classes weigh the same and the total is 1."""
    counts = np.bincount(codes)
    return 1 / (counts[codes] * len(counts))


@contextmanager
def as_input_error() -> Iterator[None]:
    """Report a library's complaint about its input as ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


class SharedWork:
    """Partial results for siblings: steps of one class that are fitted in turn to the same samples and labels."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Hashable, Any]] = {}

    def reuse(self, name: str, compute: Callable[[], T], *, settings: Hashable = None) -> T:
        """The last result of this name, if it was for the same `settings`, or else `compute()`."""
        if name not in self._latest or self._latest[name][0] != settings:
            self._latest[name] = settings, compute()
        return self._latest[name][1]


class Estimator(BaseEstimator):
    """A step of ours. What it learns is arrays, numbers and estimators or dataclasses of those, so it can be saved.

    It checks input in the precision `_dtype`; given several, it keeps the input's if listed, else takes the first.

    Attributes:
        uses_roles: the roles, such as "batch", that fitting, transforming and scoring take as keyword arguments. A
            role that the samples do not have is not passed.
        shares_work: whether fitting takes `work`, a `SharedWork` or None. It must not change the result.
        keeps_samples: whether training samples can be read back from what it has learned.
    """

    uses_roles: tuple[str, ...] = ()
    shares_work = False
    keeps_samples = False
    _dtype: DTypeLike | list[DTypeLike] = np.float64
    _allows_missing = False

    @property
    def _dtypes(self) -> list[np.dtype]:
        return [np.dtype(kind) for kind in (self._dtype if isinstance(self._dtype, list) else [self._dtype])]

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")

    def _input_names(self, input_features: ArrayLike | None) -> Array:
        """The names of the input columns: those given, those seen in fitting, or x0, x1, …"""
        self._check_fitted()
        with as_input_error():
            return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def _check_samples(self, X: ArrayLike, *, fitting: bool = False) -> Array:
        if not fitting:
            self._check_fitted()
        if self._is_plain(X) and (fitting or X.shape[1] == self.n_features_in_):
            # scikit-learn's checks take longer than most of our steps, so they see only what fails this one.
            with np.errstate(all="ignore"):
                values = X if X.dtype in self._dtypes else X.astype(self._dtypes[0])
                flat = values.ravel("K")
                sound = not np.isinf(flat).any() if self._allows_missing else np.isfinite(flat @ flat)
            if sound:
                self.n_features_in_: int = X.shape[1]
                return values
        return self._validate(X, reset=fitting)

    def _check_labelled(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Set `classes_`; return the values and each sample's class number."""
        if isinstance(y, np.ndarray) and y.dtype.kind in "biU" and isinstance(X, np.ndarray) and y.shape == X.shape[:1]:
            values, labels = self._check_samples(X, fitting=True), y
        else:
            values, labels = self._validate(X, y=y)
            with as_input_error():
                check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The training samples hold one class; at least two are needed.")
        return values, codes

    def _is_plain(self, X: Any) -> TypeGuard[Array]:
        """Whether X is a matrix of floats, with no gene names to compare."""
        is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"
        return is_matrix and not hasattr(self, "feature_names_in_")

    def _validate(self, X: ArrayLike, **options: Any) -> Any:
        checks = {"dtype": self._dtype, "ensure_all_finite": "allow-nan" if self._allows_missing else True}
        with as_input_error():
            if not isinstance(X, pd.DataFrame) or (values := X.to_numpy()).dtype.kind not in "fiu":
                return validate_data(self, X, **checks, **options)
            # Given a data frame, scikit-learn looks at each gene's type in turn, for ten times as long as a fit.
            validate_data(self, X, skip_check_array=True, **options)
            if "y" in options:
                return check_X_y(values, options["y"], estimator=self, **checks)
            return check_array(values, input_name="X", estimator=self, **checks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_missing
        return tags


class Transformer(TransformerMixin, Estimator):
    """A step ahead of a classifier. It treats each sample on its own.

    One that keeps every gene in its place also inherits `OneToOneFeatureMixin`, first. One that makes new features
    names them in its own `get_feature_names_out`. Any other sets `genes_`.

    Attributes:
        genes_: the input column of each output column.
    """

    genes_: Array
    _supervised = False

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None, **arguments: Any) -> Array:
        roles = {name: arguments[name] for name in self.uses_roles if name in arguments}
        return self.fit(X, y, **arguments).transform(X, **roles)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return self._input_names(input_features)[self.genes_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._supervised
        tags.transformer_tags.preserves_dtype = [kind.name for kind in self._dtypes]
        return tags


class Classifier(ClassifierMixin, Estimator):
    """Gives each class a score, and calls the class with the highest."""

    def class_scores(self, X: ArrayLike, **roles: Any) -> Array:
        """Scores of shape (samples, classes), with two classes as well."""
        return self._scores(self._check_samples(X), **roles)

    def decision_function(self, X: ArrayLike, **roles: Any) -> Array:
        scores = self.class_scores(X, **roles)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike, **roles: Any) -> Array:
        best = self.class_scores(X, **roles).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Array) -> Array:
        raise NotImplementedError


def class_scores(classifier: Any, X: Array, **roles: Any) -> Array:
    """Scores of shape (samples, classes) from any fitted scikit-learn classifier."""
    if isinstance(classifier, Classifier):
        return classifier.class_scores(X, **roles)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    return (classifier.predict(X)[:, None] == classifier.classes_).astype(float)
