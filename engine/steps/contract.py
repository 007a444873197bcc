"""What a method may rely on in its steps, whether they are ours or scikit-learn's.

- Steps are named and in order. The last is the classifier, whatever its name; the others are transformers.
- A transformer says what its columns are through `get_feature_names_out`.
- A step's parameters say all there is to know about it before it is fitted.
- One of ours may ask for the samples' roles and for work shared with its siblings: see `Estimator`.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import lru_cache
from pickle import PicklingError
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from ..errors import InputError
from ..estimator import Estimator, SharedWork, class_scores
from ..types import Array

Roles = Mapping[str, Array]
"""Each sample's value in a role such as "batch", by the role's name.

The role "gene" is the exception: it has a number for each column, which the probes of one gene share.
"""


def roles_for(step: Any, roles: Roles) -> dict[str, Array]:
    """The roles that a step asks for, of those that the samples have."""
    return {name: roles[name] for name in step.uses_roles if name in roles} if isinstance(step, Estimator) else {}


def roles_of_rows(roles: Roles, rows: Array) -> dict[str, Array]:
    return {name: values if name == "gene" else np.asarray(values)[rows] for name, values in roles.items()}


def fit_transformer(
    unfitted: Any, X: Array, y: Array, roles: Roles, work: SharedWork | None = None
) -> tuple[Any, Array]:
    """A fitted copy of a transformer, and the training samples as it leaves them."""
    step = _unfitted_copy(unfitted)
    with config_context(transform_output="default"):
        return step, step.fit_transform(X, y, **_fit_arguments(step, roles, work))


def fit_classifier(unfitted: Any, X: Array, y: Array, roles: Roles, work: SharedWork | None = None) -> Any:
    """A fitted copy of a classifier."""
    step = _unfitted_copy(unfitted)
    step.fit(X, y, **_fit_arguments(step, roles, work))
    return step


def fit_steps(steps: Mapping[str, Any], X: Array, y: Array, roles: Roles) -> dict[str, Any]:
    """A fitted copy of each step."""
    *names, last = steps
    fitted = {}
    for name in names:
        fitted[name], X = fit_transformer(steps[name], X, y, roles)
    return fitted | {last: fit_classifier(steps[last], X, y, roles)}


def transform_through(transformers: Iterable[Any], X: Array, roles: Roles) -> Array:
    """Samples as fitted transformers leave them."""
    with config_context(transform_output="default"):
        for step in transformers:
            X = step.transform(X, **roles_for(step, roles))
    return X


def scores_through(steps: Iterable[Any], X: Array, roles: Roles) -> Array:
    """The scores, (samples, classes), that fitted steps give."""
    *transformers, classifier = steps
    return class_scores(classifier, transform_through(transformers, X, roles), **roles_for(classifier, roles))


def _unfitted_copy(step: Any) -> Any:
    return copy(step) if isinstance(step, Estimator) else clone(step)  # `clone` takes longer than many of our fits


def _fit_arguments(step: Any, roles: Roles, work: SharedWork | None) -> dict[str, Any]:
    shared = {"work": work or SharedWork()} if isinstance(step, Estimator) and step.shares_work else {}
    return roles_for(step, roles) | shared


def genes_used(transformers: Iterable[Any], genes: int) -> Array:
    """Which of the `genes` input columns reach the classifier, as they are or mixed into features such as wavelets."""
    return _trace(transformers, genes)[0]


def column_genes(transformers: Iterable[Any], genes: int) -> Array:
    """For each column that fitted transformers give, which of the `genes` input columns it is."""
    columns, mixer = _trace(transformers, genes)
    if mixer is not None:
        raise InputError(f"The columns that {type(mixer).__name__} gives cannot be traced to single genes.")
    return columns


def _trace(transformers: Iterable[Any], genes: int) -> tuple[Array, Any]:
    """The genes that come out of the transformers, or else go into the first whose columns are not genes, and that."""
    names, columns = _column_names(genes), np.arange(genes)
    for step in transformers:
        if not hasattr(step, "get_feature_names_out"):
            return columns, step
        traced = names.get_indexer(pd.Index(step.get_feature_names_out(names.to_numpy()[columns]), dtype=object))
        if (traced < 0).any():
            return columns, step
        columns = traced
    return columns, None


@lru_cache(4)
def _column_names(count: int) -> pd.Index:
    return pd.Index([f"column {place}" for place in range(count)], dtype=object)


def step_key(value: Any) -> str:
    """Text that two unfitted steps, or two of their parameters, share only if they are the same.

    Our own steps are spelled out, since hashing one takes longer than a slider's cached answer.
    """
    kind = type(value)
    if kind in (bool, int, float, str, type(None)) or isinstance(value, np.number):
        return repr(value)
    if kind in (tuple, list):
        return f"{kind.__name__}({', '.join(map(step_key, value))})"
    if isinstance(value, Estimator):
        parameters = ", ".join(f"{name}={step_key(own)}" for name, own in vars(value).items())
        return f"{kind.__name__}@{id(kind)}({parameters})"
    try:
        return f"{kind.__name__}#{joblib.hash(value)}"
    except (PicklingError, AttributeError, TypeError):  # such as a lambda, which is then never taken for another
        return uuid4().hex
