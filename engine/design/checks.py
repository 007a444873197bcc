"""Look for what would make an accuracy figure misleading, and say it in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..core.annotations import as_text, is_numeric, names_circumstance, split_sides
from ..core.expression import ExpressionData
from ..core.scale import total_reads, value_scale
from ..types import Array
from ..wording import listing
from .duplicates import MIN_GENES, MIN_SAMPLES, neighbours, spaced_genes
from .name_parts import annotation
from .roles import Roles, association, default_split, propose_roles

MISSING_OVERALL = 0.05
MISSING_IN_SAMPLE = 0.2
OUTLIER_DEVIATIONS = 5
OUTLIER_DISTANCE = 0.25  # beyond the usual distance, as a share of it
OUTLIER_SPREAD = 4  # times wider or narrower than usual
SHALLOW = 0.25  # of the median library's reads
UNEQUAL_DEPTH = 1.5  # between the median libraries of two classes

listed = partial(listing, most=8, quoted=False)

SMALL_CLASS = 5  # one sample for each of five folds
CONFOUNDED = 0.5  # adjusted mutual information: 0 by chance, 1 if one annotation determines the other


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


def is_shallow(sizes: Array) -> Array:
    return sizes < SHALLOW * np.median(sizes)


def depth_findings(counts: Array, labels: pd.Series) -> Iterator[Finding]:
    sizes = pd.Series(total_reads(counts), labels.index)
    if len(empty := sizes.index[sizes <= 1]):
        text = f"These have no reads: {listed(empty)}. Their genes count as missing. Leave them out under Samples."
        yield Finding("Empty libraries", text)
    if len(shallow := sizes[is_shallow(sizes.to_numpy()) & (sizes > 1)].sort_values()):
        can_spare = (labels.drop(shallow.index).value_counts() >= 2).sum() == labels.nunique()
        yield Finding(
            "Shallow libraries",
            f"The median library has {sizes.median():,.0f} reads, and these have under {SHALLOW:.0%} of that: "
            f"{listed(f'{name} ({size:,.0f})' for name, size in shallow.items())}. Their weakly expressed genes are "
            "measured poorly." + " Consider leaving them out." * bool(can_spare),
        )
    from scipy.stats import kruskal

    medians = sizes.groupby(labels).median()
    by_class = (own for _, own in sizes.groupby(labels))
    if medians.max() > UNEQUAL_DEPTH * medians.min() and (
        _are_apart(sizes, labels) or kruskal(*by_class).pvalue < 0.01
    ):
        yield Finding(
            "Sequencing depth differs between the classes",
            f"The median library has {medians.max():,.0f} reads in {medians.idxmax()} and {medians.min():,.0f} in "
            f"{medians.idxmin()}. Filtering and normalising keep depth out of the results, but classes that were "
            "sequenced differently may have been prepared differently too.",
        )


def _are_apart(sizes: pd.Series, labels: pd.Series) -> bool:
    """Whether every library of one class is deeper than any of another. Three against three can show no more."""
    ranges = sizes.groupby(labels).agg(["min", "max", "count"]).query("count >= 3")
    return bool(ranges["min"].max() > ranges["max"].min())


def missing_values(values: Array, names: pd.Index) -> Iterator[Finding]:
    shares = pd.Series([np.count_nonzero(np.isnan(row)) / len(row) for row in values], index=names)
    gappy = shares[shares > MISSING_IN_SAMPLE].sort_values(ascending=False)
    if shares.mean() > MISSING_OVERALL or len(gappy):
        worst = listed(f"{name} ({share:.0%})" for name, share in gappy.items())
        yield Finding(
            "Much missing data",
            f"{shares.mean():.1%} of the values are missing{f', most of all in {worst}' if worst else ''}. Gaps are "
            "filled in from the training samples, which makes a sample with many of them look average.",
        )


def outlying_samples(values: Array, distances: Array, names: pd.Index, *, is_counts: bool) -> Iterator[Finding]:
    """`distances` are to the nearest neighbour, so that a small and distinct class is not taken for failed samples."""
    x = spaced_genes(values)
    measured = np.count_nonzero(~np.isnan(x), axis=1) >= MIN_GENES
    if measured.sum() < MIN_SAMPLES:
        return
    x, distances, names = x[measured], distances[measured], names[measured]
    usual = np.median(distances)
    unlike = (distances > usual) & _is_extreme(distances, at_least=OUTLIER_DISTANCE * usual)
    if is_counts:
        title, reasons = "Outlying libraries", {"Unlike every other library": unlike}
        advice = "The cause may be degraded RNA, a failed library preparation, contamination or another tissue."
    else:
        title = "Outlying arrays"
        reasons = {"Unlike every other array": unlike, "On another scale than the rest": _is_off_scale(x)}
        advice = "The cause may be a failed hybridisation, other processing or another tissue."
    if found := [f"{reason}: {listed(names[flags])}." for reason, flags in reasons.items() if flags.any()]:
        yield Finding(title, " ".join([*found, advice]))


def _is_off_scale(values: Array) -> Array:
    low, middle, high = sample_quantiles(values, (0.05, 0.5, 0.95)).T
    log_spread = np.log(np.maximum(high - low, np.finfo(float).tiny))
    is_spread = _is_extreme(log_spread, at_least=np.log(OUTLIER_SPREAD))
    return is_spread | _is_extreme(middle, at_least=np.median(high - low) / 2)


def sample_quantiles(values: Array, shares: tuple[float, ...]) -> Array:
    """Samples × `shares`, ignoring gaps. One sort is many times quicker than `nanquantile`."""
    places = np.outer(np.maximum(np.isfinite(values).sum(axis=1) - 1, 0), shares).round().astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1)


def _is_extreme(scores: Array, *, at_least: float) -> Array:
    """Far from the median both in robust standard deviations and by an amount that matters."""
    gaps = np.abs(scores - np.median(scores))
    return gaps > max(OUTLIER_DEVIATIONS * 1.4826 * np.median(gaps), at_least)


def check_data(
    data: ExpressionData,
    label: str | None,
    *,
    roles: Roles | None = None,
    rows: Array | None = None,
    scale: str = "auto",
) -> tuple[Finding, ...]:
    """Everything worth knowing before the classes in the annotation `label` are analysed, warnings first.

    Args:
        roles: the study's design, if it is not the proposed one.
        rows: the samples to check, if not all.
    """
    roles = roles or propose_roles(data, label)
    chosen = slice(None) if rows is None or len(rows) == len(data.samples) else rows
    values, samples = data.values.to_numpy()[chosen], _groupings(data, label, roles).iloc[chosen]
    is_counts, near = value_scale(values, data.scale if scale == "auto" else scale) == "counts", neighbours(values)
    findings = [*_duplicates(near.groups, samples, label)]
    if label is not None:
        labelled = samples[samples[label].notna() & ~samples[label].isin(data.outsiders)]
        findings += [
            *_design(labelled, label, roles),
            *_confounders(labelled, label, roles),
            *_small_classes(labelled, label),
            *_unlabelled(samples[label]),
        ]
    findings += missing_values(values, samples.index)
    findings += outlying_samples(values, near.distances, samples.index, is_counts=is_counts)
    if is_counts:
        findings += depth_findings(values, samples[label] if label else pd.Series(None, samples.index))
    return tuple(sorted(findings, key=lambda finding: not finding.is_warning))


def _groupings(data: ExpressionData, label: str | None, roles: Roles) -> pd.DataFrame:
    """The annotations that name groups, as text, with the derived ones, and with any split under that name."""
    split = roles.split or default_split(data)
    named = (str(name) for name, column in data.samples.items() if not is_numeric(column) and name != split)
    columns = {name: annotation(data, name) for name in (*named, label, roles.subject, roles.batch) if name}
    sides = {"split": as_text(split_sides(data.samples[split]))} if split and split != label else {}
    return pd.DataFrame(columns | sides, data.samples.index)


def _design(samples: pd.DataFrame, label: str, roles: Roles) -> Iterator[Finding]:
    if (
        roles.batch
        and samples.groupby(roles.batch, dropna=False)[label].nunique().max() == 1 < samples[label].nunique()
    ):
        yield Finding(
            "Class and batch cannot be told apart",
            f"No “{roles.batch}” holds two classes, so any difference between the classes may be a batch effect. "
            "No correction can separate the two: that takes samples of several classes in one batch.",
        )
    is_split = roles.subject and roles.split and "split" in samples
    if is_split and len(both := samples.groupby(roles.subject)["split"].nunique().loc[lambda sides: sides > 1]):
        yield Finding(
            "Subjects in both the training and the test set",
            f"These values of “{roles.subject}” are on both sides: {listed(both.index)}. When the test set is held "
            "out, their training samples are not used, so that no model is tested on a subject that it knows.",
        )


def _duplicates(groups: Array, samples: pd.DataFrame, label: str | None) -> Iterator[Finding]:
    copies = [samples[groups == group] for group in np.flatnonzero(np.bincount(groups) > 1)]
    if not copies:
        return
    text = (
        f"These samples are nearly identical: {listed(' ≈ '.join(copy.index[:5]) for copy in copies)}. "
        "By default, cross-validation keeps each group in one fold, so no model is tested on what it has seen."
    )
    for column, remark in (
        ("split", "A copy stands on both sides of the training/test split, which flatters the test result"),
        (label, "Copies carry different labels, so one of them is probably wrong"),
    ):
        if column in samples and (mixed := [copy for copy in copies if copy[column].nunique() > 1]):
            text += f" {remark}: {listed(name for copy in mixed for name in copy.index)}."
    yield Finding("Near-duplicate samples", text)


def _confounders(samples: pd.DataFrame, label: str, roles: Roles) -> Iterator[Finding]:
    scopes = {"samples": samples}
    if "split" in samples:
        scopes["training samples"] = samples[samples["split"] == "train"]
    related = []
    for column in samples.columns.difference([label, "split", roles.subject], sort=False):
        tables = {scope: part[[column, label]].dropna() for scope, part in scopes.items()}
        strength, scope = max((_association(table), scope) for scope, table in tables.items())
        if strength < CONFOUNDED:
            continue
        if column != roles.batch and not names_circumstance(column):
            related.append(f"“{column}”")
            continue
        remedy = "Accuracy is therefore measured within its batches."
        if column != roles.batch:
            remedy = "To measure accuracy within its groups, make it the batch on the Data page."
        counts = pd.crosstab(tables[scope][column], tables[scope][label]).to_numpy()
        yield Finding(
            "An annotation is confounded with the class",
            f"“{column}” alone gives the right class for {counts.max(axis=1).sum()} of {counts.sum()} {scope}; always "
            f"naming the largest class gives {counts.sum(axis=0).max()}. A model may learn “{column}” in place of the "
            f"biology, and then do worse on samples from elsewhere. {remedy}",
        )
    if related:
        yield Finding(
            "Related labels",
            f"The classes go closely with {listed(related)}. That is expected of a finer or coarser diagnosis. It "
            "matters only if such a column records how the samples were collected or processed.",
            is_warning=False,
        )


def _association(table: pd.DataFrame) -> float:
    """That of two annotations; 0 if either is constant or is more an id than a grouping."""
    if not all(2 <= levels <= len(table) / 3 for levels in table.nunique()):
        return 0
    return association(*(column for _, column in table.items()))


def _small_classes(samples: pd.DataFrame, label: str) -> Iterator[Finding]:
    sizes = samples[label].value_counts(ascending=True)
    if len(sizes) < 2:
        yield Finding(
            "Fewer than two classes", f"“{label}” gives nothing to tell apart among the samples that are not left out."
        )
    elif sizes.max() < SMALL_CLASS:
        yield Finding(
            "Too few samples for a classifier",
            f"The classes have {listed(f'{size} ({name})' for name, size in sizes.items())} samples. Genes and "
            f"pathways can be tested, but an accuracy means little with fewer than {SMALL_CLASS} samples in a class."
            + " A class of one sample is never analysed."
            * bool(sizes.min() == 1),
            is_warning=False,
        )
    elif len(small := sizes[sizes < SMALL_CLASS]):
        yield Finding(
            "Classes too small to validate",
            f"Fewer than {SMALL_CLASS} samples: {listed(f'{name} ({size})' for name, size in small.items())}. One "
            "sample more or less right moves such a class's accuracy a long way."
            + " Consider leaving it out of the classifiers." * (len(sizes) - len(small) > 1)
            + " A class of one sample is never analysed.",
        )


def _unlabelled(labels: pd.Series) -> Iterator[Finding]:
    if len(names := labels.index[labels.isna()]):
        yield Finding(
            "Unlabelled samples",
            f"No “{labels.name}” is given for {len(names)} of {len(labels)} samples: {listed(names)}. Such samples "
            "are left out of training and validation, but their class can be predicted.",
        )
