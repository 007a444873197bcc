"""Look for what would make an accuracy figure misleading, and say it in plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from ..types import Array
from ..wording import listing
from .duplicates import MIN_GENES, MIN_SAMPLES, correlations, duplicate_groups, spaced_genes
from .expression import ExpressionData

SMALL_CLASS = 5  # one sample for each of five folds
CONFOUNDED = 0.5  # adjusted mutual information: 0 by chance, 1 if one annotation determines the other
MISSING_OVERALL = 0.05
MISSING_IN_SAMPLE = 0.2
OUTLIER_DEVIATIONS = 5
OUTLIER_DISTANCE = 0.25  # beyond the usual distance, as a share of it
OUTLIER_SPREAD = 4  # times wider or narrower than usual

# Counts cannot tell a hospital that sent one class from a subtype of that class; only the column's name can.
# GEO's "source name" describes the tissue.
_CIRCUMSTANCE = re.compile(
    r"batch|hospital|institut|platform|cohort|operator|protocol|laborator|hybridi|scanner|gender"
    r"|(?<![a-z])(source(?!.?name)|site|cent(er|re)|lab|(scan|run)?date|day|year|scan|run|plate|chip|slide|lot|study|sex)"
    r"(?![a-z])"
)

_listed = partial(listing, most=8, quoted=False)


@dataclass(frozen=True)
class Finding:
    """One result of the data checks.

    Attributes:
        title: a few fixed words, never taken from the data.
        text: what was found and why it matters. It quotes names from the data, so show it as plain text.
        is_warning: false for a remark that usually needs no action.
    """

    title: str
    text: str
    is_warning: bool = True


def check_data(data: ExpressionData, label: str | None) -> tuple[Finding, ...]:
    """Everything worth knowing before the classes in the annotation `label` are analysed, warnings first."""
    values = data.values.to_numpy()
    findings = [*_duplicates(values, data.samples, label)]
    if label is not None:
        labelled = data.samples[data.samples[label].notna() & ~data.samples[label].isin(data.outsiders)]
        findings += [
            *_confounders(labelled, label),
            *_small_classes(labelled, label),
            *_unlabelled(data.samples[label]),
        ]
    findings += [*_missing(values, data.values.index), *_outliers(values, data.values.index)]
    return tuple(sorted(findings, key=lambda finding: not finding.is_warning))


def _duplicates(values: Array, samples: pd.DataFrame, label: str | None) -> Iterator[Finding]:
    groups = duplicate_groups(values)
    copies = [samples[groups == group] for group in np.flatnonzero(np.bincount(groups) > 1)]
    if not copies:
        return
    text = (
        f"These samples are nearly identical: {_listed(' ≈ '.join(copy.index[:5]) for copy in copies)}. "
        "By default, cross-validation keeps each group in one fold, so no model is tested on what it has seen."
    )
    for column, remark in (
        ("split", "A copy stands on both sides of the training/test split, which flatters the test result"),
        (label, "Copies carry different labels, so one of them is probably wrong"),
    ):
        if column in samples and (mixed := [copy for copy in copies if copy[column].nunique() > 1]):
            text += f" {remark}: {_listed(name for copy in mixed for name in copy.index)}."
    yield Finding("Near-duplicate samples", text)


def _confounders(samples: pd.DataFrame, label: str) -> Iterator[Finding]:
    scopes = {"samples": samples}
    if "split" in samples:
        scopes["training samples"] = samples[samples["split"] == "train"]
    related = []
    for column in samples.columns.difference([label, "split"], sort=False):
        tables = {scope: part[[column, label]].dropna() for scope, part in scopes.items()}
        strength, scope = max((_association(table), scope) for scope, table in tables.items())
        if strength < CONFOUNDED:
            continue
        if not _CIRCUMSTANCE.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower()):
            related.append(f"“{column}”")
            continue
        counts = pd.crosstab(tables[scope][column], tables[scope][label]).to_numpy()
        yield Finding(
            "An annotation is confounded with the class",
            f"“{column}” alone gives the right class for {counts.max(axis=1).sum()} of {counts.sum()} {scope}; always "
            f"naming the largest class gives {counts.sum(axis=0).max()}. A model may learn “{column}” in place of the "
            "biology, and then do worse on samples from elsewhere.",
        )
    if related:
        yield Finding(
            "Related labels",
            f"The classes go closely with {_listed(related)}. That is expected of a finer or coarser diagnosis. It "
            "matters only if such a column records how the samples were collected or processed.",
            is_warning=False,
        )


def _association(table: pd.DataFrame) -> float:
    """How far one of two annotations determines the other; 0 if either is constant or is more an id than a grouping."""
    if not all(2 <= levels <= len(table) / 3 for levels in table.nunique()):
        return 0
    first, second = (column.factorize()[0] for _, column in table.items())
    return adjusted_mutual_info_score(first, second, average_method="min")


def _small_classes(samples: pd.DataFrame, label: str) -> Iterator[Finding]:
    sizes = samples[label].value_counts(ascending=True)
    if len(sizes) < 2:
        yield Finding("Fewer than two classes", f"“{label}” gives nothing to tell apart. Choose another label column.")
    elif len(small := sizes[sizes < SMALL_CLASS]):
        yield Finding(
            "Classes too small to validate",
            f"Fewer than {SMALL_CLASS} samples: {_listed(f'{name} ({size})' for name, size in small.items())}. One "
            "sample more or less right moves such a class's accuracy a long way. Consider leaving it out.",
        )


def _unlabelled(labels: pd.Series) -> Iterator[Finding]:
    if len(names := labels.index[labels.isna()]):
        yield Finding(
            "Unlabelled samples",
            f"No “{labels.name}” is given for {len(names)} of {len(labels)} samples: {_listed(names)}. Such samples "
            "are left out of training and validation, but their class can be predicted.",
        )


def _missing(values: Array, names: pd.Index) -> Iterator[Finding]:
    shares = pd.Series([np.count_nonzero(np.isnan(row)) / len(row) for row in values], index=names)
    gappy = shares[shares > MISSING_IN_SAMPLE].sort_values(ascending=False)
    if shares.mean() > MISSING_OVERALL or len(gappy):
        worst = _listed(f"{name} ({share:.0%})" for name, share in gappy.items())
        yield Finding(
            "Much missing data",
            f"{shares.mean():.1%} of the values are missing{f', most of all in {worst}' if worst else ''}. Gaps are "
            "filled in from the training samples, which makes a sample with many of them look average.",
        )


def _outliers(values: Array, names: pd.Index) -> Iterator[Finding]:
    x = spaced_genes(values)
    measured = np.count_nonzero(~np.isnan(x), axis=1) >= MIN_GENES
    if measured.sum() < MIN_SAMPLES:
        return
    x, names = x[measured], names[measured]

    # The nearest neighbour, not the average sample, so that a small and distinct class is not taken for bad arrays.
    groups = duplicate_groups(x)
    distance = np.where(groups[:, None] == groups, 1, 1 - correlations(x)).min(axis=1)
    usual = np.median(distance)
    unlike = (distance > usual) & _is_extreme(distance, at_least=OUTLIER_DISTANCE * usual)

    low, middle, high = np.nanpercentile(x, [5, 50, 95], axis=1)
    log_spread = np.log(np.maximum(high - low, np.finfo(float).tiny))
    off_scale = _is_extreme(log_spread, at_least=np.log(OUTLIER_SPREAD))
    off_scale |= _is_extreme(middle, at_least=np.median(high - low) / 2)

    reasons = {"Unlike every other array": unlike, "On another scale than the rest": off_scale}
    if found := [f"{reason}: {_listed(names[flags])}." for reason, flags in reasons.items() if flags.any()]:
        advice = "The cause may be a failed hybridisation, other processing or another tissue."
        yield Finding("Outlying arrays", " ".join([*found, advice]))


def _is_extreme(scores: Array, *, at_least: float) -> Array:
    """Far from the median both in robust standard deviations and by an amount that matters."""
    gaps = np.abs(scores - np.median(scores))
    return gaps > max(OUTLIER_DEVIATIONS * 1.4826 * np.median(gaps), at_least)
