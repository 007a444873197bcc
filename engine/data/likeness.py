"""Whether the samples that share a value of an annotation are alike in their expression, beyond sharing a class."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..cache import cached_property
from ..types import Array

_GENES, _MOST_PAIRS, _MOST_CELLS = 2000, 200, 1_000_000


class Likeness:
    """Works on each gene's ranks across the samples, less their class means, so it suits values on any scale."""

    def __init__(self, values: Array, classes: Array) -> None:
        self._values, self._classes = values, classes

    @cached_property
    def _residuals(self) -> Array:
        n_samples, n_genes = self._values.shape
        some = self._values[:, :: -(-n_genes // min(_GENES, max(_MOST_CELLS // n_samples, 100)))]
        ranks = pd.DataFrame(rankdata(some, axis=0, nan_policy="omit"))
        return np.nan_to_num((ranks - ranks.groupby(self._classes).transform("mean")).to_numpy())

    def variance_explained(self, groups: pd.Series) -> float:
        """The share of the variance within classes that lies between the groups, beyond what chance would give."""
        cells = groups.groupby([groups.to_numpy(), self._classes], dropna=False).ngroup().to_numpy()
        means = pd.DataFrame(self._residuals).groupby(cells).mean().to_numpy()
        share = np.bincount(cells) @ np.square(means).sum(axis=1) / max(np.square(self._residuals).sum(), 1e-30)
        return float(1 - (1 - share) * (len(cells) - len(set(self._classes))) / max(len(cells) - len(means), 1))

    def pairing(self, groups: pd.Series) -> float:
        """By how many standard errors a sample correlates better with one of its own group than with the next group's.

        Groups with neighbouring names tend to share all else, such as their tissue or their day in the laboratory.
        """
        members = groups.groupby(groups.to_numpy()).indices.values()
        first, second = np.array([rows[:2] for rows in members if len(rows) > 1][:_MOST_PAIRS]).T
        profiles = self._residuals[np.r_[first, second]]
        profiles -= profiles.mean(axis=1, keepdims=True)
        profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-30)
        agreement = profiles[: len(first)] @ profiles[len(first) :].T
        gain = agreement.diagonal().mean() - (agreement.diagonal(1).mean() + agreement.diagonal(-1).mean()) / 2
        spread = agreement[~np.eye(len(first), dtype=bool)].std()
        return float(gain * np.sqrt(len(first) / 1.5) / max(spread, 1e-9))
