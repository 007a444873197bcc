"""Labelled samples and the folds that every method is judged on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from ..cache import cached_property
from ..core.scale import value_scale
from ..declaration import Shape
from ..design.duplicates import inseparable
from ..design.outcome import Fold, KFolds, most_folds
from ..errors import InputError
from ..estimator import as_input_error
from ..steps.batches import batch_names
from ..steps.counts import expressed_genes
from ..steps.panels import gene_numbers
from ..types import Array

_FOLDS_FILTERED = 10


@dataclass(frozen=True, eq=False)
class Study:
    """Values (samples × genes), labels, and a scikit-learn splitter with the groups that it is given.

    `roles` has each sample's value in a role such as "batch", for the steps that ask for it. With a batch, accuracy is
    measured within batches. `scale` is the one that the models are given, which tells whether they will filter genes.
    """

    X: Array
    y: Array
    splitter: Any
    groups: Array | None = None
    roles: Mapping[str, Array] = field(default_factory=dict)
    scale: str = "auto"

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.y)

    @cached_property
    def codes(self) -> Array:
        """Each sample's place in `classes`."""
        return np.searchsorted(self.classes, self.y)

    @cached_property
    def group_codes(self) -> Array:
        """A number from 0 for each sample's group. Without groups, each sample is its own."""
        return np.arange(len(self.y)) if self.groups is None else pd.factorize(self.groups, use_na_sentinel=False)[0]

    @cached_property
    def batch_codes(self) -> Array | None:
        """A number from 0 for each sample's batch, if there are batches. Samples of unknown batch form one."""
        return pd.factorize(self.roles["batch"], use_na_sentinel=False)[0] if "batch" in self.roles else None

    @cached_property
    def batch_guesses(self) -> list[Array]:
        """For each fold's test samples, the class that has the largest share of its training samples in their batch."""
        batches = np.zeros(len(self.y), int) if self.batch_codes is None else self.batch_codes
        guesses = []
        for train, test in self.folds:
            counts = np.zeros((batches.max() + 1, len(self.classes)))
            np.add.at(counts, (batches[train], self.codes[train]), 1)
            guesses.append((counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)[batches[test]])
        return guesses

    @cached_property
    def folds(self) -> list[Fold]:
        with as_input_error():
            folds = [(np.asarray(a), np.asarray(b)) for a, b in self.splitter.split(self.X, self.y, self.groups)]
        if not folds or not all(len(rows) for fold in folds for rows in fold):
            raise InputError("Each fold needs samples to train on and samples to test.")
        return folds

    @cached_property
    def fold_digests(self) -> list[str]:
        """For keying caches: a hash of the values, labels, roles and each fold, so that studies can share a fold."""
        roles = {role: np.asarray(values).tolist() for role, values in self.roles.items()}
        samples = _digest(repr((self.X.shape, self.classes.tolist(), roles)), self.X, self.codes)
        return [_digest(f"{samples} {len(train)}", train, test) for train, test in self.folds]

    @cached_property
    def digest(self) -> str:
        """The same for the whole study, with its groups."""
        return _digest(repr(self.fold_digests), self.group_codes)

    @cached_property
    def shape(self) -> Shape:
        smallest = min(int(np.unique(self.codes[train], return_counts=True)[1].min()) for train, _ in self.folds)
        return Shape(self._fewest_genes(), len(self.classes), smallest)

    def _fewest_genes(self) -> int:
        """The genes that preprocessing leaves in the training fold where it leaves fewest."""
        missing = np.isnan(self.X)
        gaps = missing[:, missing.any(axis=0)]
        dropped = max(int((gaps[train].mean(axis=0) > 0.5).sum()) for train, _ in self.folds)
        if value_scale(self.X, self.scale) != "counts":
            return self.X.shape[1] - dropped
        some = self.folds[:: -(-len(self.folds) // _FOLDS_FILTERED)]
        expressed = min(int(expressed_genes(self.X[train], self.codes[train]).sum()) for train, _ in some)
        margin = 1 if len(some) == len(self.folds) else 0.9  # for the folds that were not tried
        return max(min(int(margin * expressed), self.X.shape[1] - dropped), 1)

    def with_folds(self, folds: list[Fold]) -> "Study":
        return replace(self, splitter=check_cv(folds))

    def with_labels(self, y: Array) -> "Study":
        """The same samples under other labels. A stratified splitter draws its folds anew."""
        splitter = self.splitter
        if isinstance(splitter, KFolds):
            splitter = replace(splitter, folds=min(splitter.folds, most_folds(y, self.groups)))
        return replace(self, y=y, splitter=splitter)


def _digest(text: str, *arrays: Array) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def make_study(
    X: ArrayLike, y: ArrayLike, cv: Any = 5, *, groups: ArrayLike | None = None, batch: ArrayLike | None = None
) -> Study:
    """Check and bundle what `evaluate` takes.

    `cv` is a number of stratified folds, a splitter, or pairs of training and test rows. With a number or `KFolds`,
    near-duplicate samples stay in one fold, as do samples of one group. With `batch`, accuracy is measured within
    batches.
    """
    with as_input_error():
        values = np.asarray(X)
        values = values if values.dtype.kind == "f" else values.astype(float)
    labels = np.asarray(y)
    if values.ndim != 2 or labels.shape != values.shape[:1]:
        raise InputError(f"Values of shape {values.shape} need one label a row, but the labels are {labels.shape}.")
    if unlabelled := pd.isna(labels).sum():
        raise InputError(f"{unlabelled} samples have no label. Leave them out, or predict them.")
    labels = np.array(labels.tolist())  # text as Python objects is slow to sort
    if len(np.unique(labels)) < 2:
        raise InputError("The samples hold one class; at least two are needed.")
    for name, given in (("groups", groups), ("batches", batch)):
        if given is not None and np.size(given) != len(values):
            raise InputError(f"There are {len(values)} samples but {np.size(given)} {name}.")
    splitter = KFolds(int(cv)) if isinstance(cv, Integral) else check_cv(cv)
    if isinstance(splitter, KFolds):
        groups = inseparable(values, groups)
    roles = {} if batch is None else {"batch": batch_names(batch)}
    if isinstance(X, pd.DataFrame):
        roles["gene"] = gene_numbers(X)
    return Study(values, labels, splitter, None if groups is None else np.asarray(groups), roles)
