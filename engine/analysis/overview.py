"""A first look at data, before any model. Nothing here feeds a classifier."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.annotations import is_numeric
from ..data.expression import ExpressionData
from ..data.quality import sample_quantiles, total_reads
from ..data.scale import Kind, value_kind
from ..steps.batches import BatchCorrector
from ..steps.pca import principal_coordinates
from ..steps.preprocess import Preprocessor
from ..types import Array

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
COMPONENTS = 5
_MOST_GENES, _MOST_CELLS = 10_000, 20_000_000  # evenly spaced genes give the same picture as all of them
_SCALES = {"intensities": "linear", "logs": "log", "counts": "counts"}


@dataclass(frozen=True, eq=False)
class Components:
    """Each sample's place on the first principal components, and each component's share of the variance."""

    places: Array
    shares: Array

    @classmethod
    def of(cls, standardised: Array) -> "Components":
        places, _, shares = principal_coordinates(standardised, standardised[:0], COMPONENTS)
        return cls(places[:, :COMPONENTS], shares[:COMPONENTS])

    def explained_by(self, annotations: pd.DataFrame) -> pd.DataFrame:
        """Annotations × components: the adjusted R² of a line through numbers, or of the means of groups."""
        rows = {name: self._explained(column) for name, column in annotations.items()}
        return pd.DataFrame.from_dict(rows, "index", columns=range(1, len(self.shares) + 1)).dropna(how="all")

    def _explained(self, column: pd.Series) -> Array:
        known, column = column.notna().to_numpy(), column.dropna()
        terms = 2 if is_numeric(column) else column.nunique()
        if column.nunique() < 2 or len(column) < 1.5 * terms:
            return np.full(len(self.shares), np.nan)
        places = self.places[known] - self.places[known].mean(axis=0, dtype=float)
        if is_numeric(column):
            centred = (column - column.mean()).to_numpy()
            fitted = np.outer(centred, centred @ places / (centred @ centred))
        else:
            fitted = pd.DataFrame(places).groupby(column.to_numpy()).transform("mean").to_numpy()
        share = np.square(fitted).sum(axis=0) / np.maximum(np.square(places).sum(axis=0), 1e-30)
        return np.maximum(1 - (1 - share) * (len(column) - 1) / (len(column) - terms), 0)


@dataclass(frozen=True, eq=False)
class Overview:
    """The samples as a whole.

    Attributes:
        quantiles: samples × `QUANTILES`, of the values as read or, for counts, of their log counts per million.
        library_sizes: each sample's reads, if the values are counts.
    """

    kind: Kind
    components: Components
    quantiles: Array
    missing: float
    library_sizes: Array | None


def overview(data: ExpressionData, scale: str = "auto", rows: Array | None = None) -> Overview:
    """Of all the samples, or of those in `rows`."""
    values = data.values.to_numpy()
    rows = np.arange(len(values)) if rows is None else rows
    kind = value_kind(values, scale)
    some = _some_genes(values, rows, kind)
    step = Preprocessor(scale=_SCALES[kind]).set_output(transform="default")
    components = Components.of(step.fit_transform(some))
    quantiles = sample_quantiles(step.log_cpm_.transform(some) if step.log_cpm_ else some, QUANTILES)
    missing = float(np.isnan(values).mean(axis=1)[rows].mean())
    return Overview(kind, components, quantiles, missing, total_reads(values)[rows] if kind == "counts" else None)


def corrected_components(
    data: ExpressionData, kind: Kind, rows: Array, batches: Array, labels: Array, training: Array
) -> Components:
    """Those of the samples in `rows`, after a batch correction that is learned from the places `training` in them."""
    step = Preprocessor(scale=_SCALES[kind]).set_output(transform="default")
    values = step.fit_transform(_some_genes(data.values.to_numpy(), rows, kind))
    corrector = BatchCorrector().set_output(transform="default")
    corrector.fit(values[training], labels[training], batch=batches[training])
    return Components.of(corrector.transform(values, batch=batches))


def _some_genes(values: Array, rows: Array, kind: Kind) -> Array:
    """Counts keep more, since most of their genes will be filtered out."""
    most = min(_MOST_GENES * (6 if kind == "counts" else 1), max(_MOST_CELLS // len(rows), 500))
    return values[:, :: -(-values.shape[1] // most)].astype(np.float32)[rows]
