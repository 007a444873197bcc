"""Which genes differ between the classes: moderated t and F, as limma gives them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ..core.annotations import split_sides
from ..core.expression import ExpressionData
from ..core.scale import Scale, sorted_subsample, value_scale
from ..design.name_parts import annotation, has_annotation
from ..design.roles import propose_roles
from ..errors import InputError
from ..steps.counts import LogCPM
from ..types import Array, Progress, no_progress, part_of
from ..wording import listing
from .contrasts import Contrast, checked_contrast
from .design import GeneDesign, gene_design
from .linear_model import Fits, fit_trend, moderate

_VALUES_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class LogScale:
    """How one set of samples is logged.

    Attributes:
        genes: the columns that can be tested.
        floor: the value that lower intensities are raised to; 0 where what has no log counts as missing.
        library_sizes: for counts, each sample's effective number of reads.
    """

    kind: Scale
    genes: Array
    floor: float = 0
    library_sizes: Array | None = None

    def logs(self, values: Array) -> Array:
        if self.library_sizes is not None:
            return np.log2((values + 0.5) * (1e6 / (self.library_sizes + 1))[:, None])
        if self.kind == "log":
            return values
        return np.log2(np.maximum(values, self.floor) if self.floor else np.where(values > 0, values, np.nan))

    @property
    def unit(self) -> str:
        return {"counts": "log2 counts per million", "linear": "log2 of the value", "log": "Value"}[self.kind]

    @property
    def description(self) -> str:
        if self.kind == "counts":
            return (
                f"The {len(self.genes):,} genes with enough reads are tested as log2 counts per million, normalised by "
                "TMM and weighted by the mean-variance trend (voom)."
            )
        if self.kind == "log":
            return "The values are taken as log2 already; if they have another base, so do the fold changes."
        raised = f", after raising any below {self.floor:g} to {self.floor:g}" if self.floor else ""
        return f"The values are logged to base 2{raised}."


def log_scale(values: Array, labels: Array, kind: Scale) -> LogScale:
    """Intensities are left as they are unless some have no log. Then genes that never pass 1 are not tested."""
    if kind == "counts":
        step = LogCPM().fit(values, labels)
        return LogScale(kind, step.genes_, library_sizes=step.library_sizes_)
    if kind == "linear" and (unlogged := (values <= 0).mean()):
        are_ratios = unlogged < 0.05 and np.median(sorted_subsample(values)) < 2
        if not are_ratios:
            return LogScale(kind, np.flatnonzero((values > 1).any(axis=0)), floor=1)
    return LogScale(kind, np.arange(values.shape[1]))


def differential_expression(
    data: ExpressionData,
    label: str | None = None,
    *,
    contrast: Sequence[str] | None = None,
    subject: str | None = None,
    batch: str | None = None,
    covariates: Sequence[str] | None = None,
    split: str | None = None,
    scale: str = "auto",
) -> pd.DataFrame:
    """Test every gene for a difference between the classes in the annotation `label`.

    Args:
        contrast: a class and the class that its change is measured from, or one class to measure from the mean of the
            others. Without it, two classes are compared with each other, and more are tested for any difference.
        subject, batch, covariates, split: the annotations in these roles, if not those proposed for the data; empty
            for none. Only the training samples of a split are used.
        scale: "linear", "log" or "counts", if the values are not to decide.

    Returns:
        A row for each gene in the data's order, by id, as `compare_genes` describes. `attrs["notes"]` says how the
        values and the design were treated. Whatever undermines the result is also raised as a warning.
    """
    label = label or data.label or ""
    labels = _annotation(data, label)
    given = {"subject": subject, "batch": batch, "split": split}
    proposed = propose_roles(data, label)
    subject, batch, split = (getattr(proposed, role) if name is None else name for role, name in given.items())
    covariates = [covariates] if isinstance(covariates, str) else covariates
    if covariates is None:
        covariates = [name for name in proposed.covariates if name not in (subject, batch)]
    used = labels.notna() & ~labels.isin(data.outsiders)
    if split:
        used &= split_sides(_annotation(data, split)) == "train"
    if labels[used].nunique() < 2:
        raise InputError(f"Comparing genes needs samples of two classes in {listing([label])}.")
    classes, values = labels[used].to_numpy(str), data.values.to_numpy()
    values = values if used.all() else values[used.to_numpy()]
    tested = checked_contrast(contrast, np.unique(classes).tolist())
    roles = [_annotation(data, name)[used] if name else None for name in (subject, batch)]
    others = pd.DataFrame({name: data.samples.get(name, _annotation(data, name))[used] for name in covariates if name})
    design = gene_design(classes, tested, roles[0], roles[1], others)
    logs = log_scale(values, classes, value_scale(values, data.scale if scale == "auto" else scale))
    table = compare_genes(values, logs, design, tested).set_axis(data.values.columns)
    table.insert(0, "symbol", data.symbols)
    held_out = ("The samples of the test set are held out.",) * bool(split)
    table.attrs = {"contrast": tested, "notes": (logs.description, *held_out, *design.description, *design.cautions)}
    for caution in design.cautions:
        warnings.warn(caution, stacklevel=2)
    return table


def _annotation(data: ExpressionData, name: str) -> pd.Series:
    if not has_annotation(data, name):
        known = f"Its annotations are {listing(data.samples)}." if data.samples.shape[1] else "Add a sample sheet."
        raise InputError(
            f"This data has no annotation {listing([name])}. {known}" if name else f"Name the classes. {known}"
        )
    return annotation(data, name)


def compare_genes(
    values: Array, scale: LogScale, design: GeneDesign, contrast: Contrast, progress: Progress = no_progress
) -> pd.DataFrame:
    """A row for each column of `values`, which is empty for a gene that cannot be tested.

    Columns:
        log_fold_change: the contrast in log2. For any difference, that of the class `stands_out` from the others' mean.
        low, high, t: for a contrast, its 95% interval and moderated t.
        F, p, fdr: the moderated F, its p-value, and Benjamini and Hochberg's false discovery rate.
        mean: the mean log2 value.
    """
    if not scale.genes.size:
        raise InputError("No gene has a value that can be logged. Choose another scale for the values.")
    fits, means = _fit_genes(values, scale, design, progress)
    variances, freedom = moderate(fits)
    with np.errstate(all="ignore"):
        ratios = fits.explained / fits.rank / variances
        errors = np.sqrt(variances / fits.precision)
    if contrast:
        change, margin = fits.effects[0], special.stdtrit(freedom, 0.975) * errors
        t = np.sign(change) * np.sqrt(ratios)
        columns = {"log_fold_change": change, "low": change - margin, "high": change + margin, "t": t}
    else:
        columns = _outstanding_class(fits, np.unique(design.labels))
    columns |= {"F": ratios, "p": special.fdtrc(fits.rank, freedom, ratios)}
    table = pd.DataFrame(columns, scale.genes).dropna(subset="p")
    table = table.assign(fdr=false_discovery_rates(table["p"].to_numpy()), mean=pd.Series(means, scale.genes))
    return table.reindex(range(values.shape[1]))


def false_discovery_rates(p_values: Array) -> Array:
    from scipy.stats import false_discovery_control  # slow to import, and no other page needs it

    return false_discovery_control(p_values) if p_values.size else p_values


def _outstanding_class(fits: Fits, classes: Array) -> dict[str, Array]:
    levels = np.vstack([np.zeros(len(fits.rank)), fits.effects])
    changes = (levels - levels.mean(axis=0)) * len(classes) / (len(classes) - 1)
    furthest, known = np.abs(changes).argmax(axis=0), fits.rank == len(classes) - 1
    return {
        "log_fold_change": np.where(known, changes[furthest, np.arange(len(furthest))], np.nan),
        "stands_out": np.where(known, classes[furthest], ""),
    }


def _fit_genes(values: Array, scale: LogScale, design: GeneDesign, progress: Progress) -> tuple[Fits, Array]:
    """The fits and the mean log of each gene. Counts are fitted twice, the second time with the trend's weights."""
    model, sizes = design.model, scale.library_sizes
    if sizes is not None:
        scale = replace(scale, library_sizes=design.members @ sizes)

    def fit_all(fit: Callable[[Array, Array], Fits], progress: Progress) -> tuple[Fits, Array]:
        parts, means = [], []
        for genes in np.array_split(scale.genes, -(-len(scale.genes) // max(_VALUES_AT_ONCE // len(values), 1))):
            read = values[:, genes].astype(float, copy=False)
            logs = design.pooled(scale.logs(read)) if sizes is None else scale.logs(design.pooled(read, total=True))
            means.append(_means(logs))
            parts.append(fit(logs, means[-1]))
            progress(sum(map(len, means)) / len(scale.genes))
        return Fits(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))), np.concatenate(means)

    fits, means = fit_all(lambda logs, _: model.fit(logs), part_of(progress, 0, 1 if sizes is None else 2))
    if scale.library_sizes is None or not (known := fits.freedom > 0).any():
        return fits, means
    millions = np.log2((scale.library_sizes + 1) / 1e6)[:, None]
    trend = fit_trend(means[known] + millions.mean(), fits.variances[known])

    def weighted_fit(logs: Array, means: Array) -> Fits:
        return model.fit(logs, trend.weights(model.fitted(np.where(np.isnan(logs), means, logs)) + millions))

    return fit_all(weighted_fit, part_of(progress, 1, 2))


def _means(logs: Array) -> Array:
    """Of the values present, or zero."""
    means = logs.mean(axis=0)
    gaps = logs[:, np.isnan(means)]
    means[np.isnan(means)] = np.nansum(gaps, axis=0) / np.maximum(np.isfinite(gaps).sum(axis=0), 1)
    return means
