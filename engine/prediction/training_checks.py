"""Checks on new samples that need the training data, which a predictor does not keep."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.duplicates import MIN_GENES, duplicate_groups
from ..data.expression import ExpressionData
from ..types import Array
from .guards import check_shift
from .matching import Samples, match, named_table
from .reference import SMALL_PANEL, summarise


def training_copies(training: Samples, new: Samples) -> pd.Index:
    """The new samples that are copies of training samples, whatever their names."""
    both = np.vstack(_on_shared_genes(training, new))
    if both.shape[1] >= MIN_GENES:
        groups = duplicate_groups(both)
    else:
        groups = pd.util.hash_pandas_object(pd.DataFrame(both, dtype=np.float32), index=False).to_numpy()
    names = named_table(new).index
    return names[np.isin(groups[-len(names) :], groups[: -len(names)])]


def check_shift_in_all_genes(training: Samples, labels: ArrayLike, scale: str, new: Samples) -> None:
    """For a signature. In its few genes, another laboratory's shift can pass for a change in the class mix."""
    own, values = _on_shared_genes(training, new)
    if own.shape[1] >= SMALL_PANEL:
        check_shift(summarise(own, np.asarray(labels, str), scale), np.where(np.isinf(values), np.nan, values))


def _on_shared_genes(training: Samples, new: Samples) -> tuple[Array, Array]:
    table, symbols = named_table(training), tuple(training.symbols) if isinstance(training, ExpressionData) else ()
    matched = match(new, table.columns, symbols, same_platform=True)
    return table.to_numpy()[:, ~matched.absent], matched.values[:, ~matched.absent]
