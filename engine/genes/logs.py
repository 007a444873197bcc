"""Values as read, on the log2 scale on which genes are compared."""

from dataclasses import dataclass

import numpy as np

from ..data.scale import Kind, sorted_subsample
from ..steps.counts import LogCPM
from ..types import Array


@dataclass(frozen=True, eq=False)
class LogScale:
    """How one set of samples is logged.

    Attributes:
        genes: the columns that can be tested.
        floor: the value that lower intensities are raised to; 0 where what has no log counts as missing.
        library_sizes: for counts, each sample's effective number of reads.
    """

    kind: Kind
    genes: Array
    floor: float = 0
    library_sizes: Array | None = None

    def logs(self, values: Array) -> Array:
        if self.library_sizes is not None:
            return np.log2((values + 0.5) * (1e6 / (self.library_sizes + 1))[:, None])
        if self.kind == "logs":
            return values
        return np.log2(np.maximum(values, self.floor) if self.floor else np.where(values > 0, values, np.nan))

    @property
    def unit(self) -> str:
        return {"counts": "log2 counts per million", "intensities": "log2 of the value", "logs": "Value"}[self.kind]

    @property
    def description(self) -> str:
        if self.kind == "counts":
            return (
                f"The {len(self.genes):,} genes with enough reads are tested as log2 counts per million, normalised by "
                "TMM and weighted by the mean-variance trend (voom)."
            )
        if self.kind == "logs":
            return "The values are taken as log2 already; if they have another base, so do the fold changes."
        raised = f", after raising any below {self.floor:g} to {self.floor:g}" if self.floor else ""
        return f"The values are logged to base 2{raised}."


def log_scale(values: Array, labels: Array, kind: Kind) -> LogScale:
    """Intensities are left as they are unless some have no log. Then genes that never pass 1 are not tested."""
    if kind == "counts":
        step = LogCPM().fit(values, labels)
        return LogScale(kind, step.genes_, library_sizes=step.library_sizes_)
    if kind == "intensities" and (unlogged := (values <= 0).mean()):
        are_ratios = unlogged < 0.05 and np.median(sorted_subsample(values)) < 2
        if not are_ratios:
            return LogScale(kind, np.flatnonzero((values > 1).any(axis=0)), floor=1)
    return LogScale(kind, np.arange(values.shape[1]))
