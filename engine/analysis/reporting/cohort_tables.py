"""Who was studied, and who was left out."""

import pandas as pd

from ...data.annotations import as_text, is_numeric
from ...wording import listing
from ..cohort import Cohort
from ..selection import held_out_sides

_MOST_LEVELS = 12


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The analysed samples by class: their number, subjects, sides of a split, batches and covariates."""
    design, labels = cohort.design, cohort.labels
    groups = [*((str(name), labels == name) for name in sorted(labels.unique())), ("All classes", labels.notna())]
    columns = [_described(cohort, members) for _, members in groups]
    return pd.concat(columns, axis=1, keys=[name for name, _ in groups]).rename_axis(f"By {design.label}")


def _described(cohort: Cohort, members: pd.Series) -> pd.Series:
    design, rows = cohort.design, {"Samples": f"{members.sum():,}"}
    if (subjects := cohort.role("subject")) is not None:
        rows[f"Subjects ({design.subject})"] = f"{subjects[members].nunique() + subjects[members].isna().sum():,}"
    if design.is_single_split:
        for name, side in zip(("Training set", "Test set"), held_out_sides(cohort.data, design), strict=True):
            rows[name] = f"{side.iloc[cohort.rows][members].sum():,}"
    batch = {} if not design.batch else {design.batch: cohort.annotation(design.batch)}
    for title, column in (batch | dict(cohort.covariates.items())).items():
        rows |= _summary(str(title), column, members)
    return pd.Series(rows)


def _summary(title: str, column: pd.Series, members: pd.Series) -> dict[str, str]:
    own = column[members]
    if is_numeric(column):
        spread = f"{own.median():.4g} ({own.min():.4g} to {own.max():.4g})" if own.notna().any() else "–"
        rows = {f"{title}: median (range)": spread}
    elif column.nunique() > _MOST_LEVELS:
        rows = {f"{title}: different values": f"{own.nunique():,}"}
    else:
        rows = {f"{title}: {level}": f"{(own == level).sum():,}" for level in sorted(column.dropna().unique())}
    return rows | ({f"{title}: not known": f"{own.isna().sum():,}"} if column.isna().any() else {})


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """Each reason for which samples are in neither training nor validation, with those samples."""
    data, design = cohort.data, cohort.design
    labels = as_text(data.samples[design.label])
    reasons = pd.Series("The only sample of its class", data.samples.index)
    is_selected = reasons.index.isin(cohort.samples.index)
    if design.holds_out_test_set:
        train, test = held_out_sides(data, design)
        reasons[~train & ~test] = "In neither set, or from a subject who is in the test set"
        is_selected &= train | test
        if design.scheme == "training":
            reasons[test] = "In the test set, which is held out and not scored"
    reasons[labels.isna()] = "No class is given"
    reasons[labels.isin(data.outsiders)] = "Belongs to none of the classes"
    reasons[labels.isin(design.without_classes)] = "Its class was left out by choice"
    reasons[labels.index.isin(design.without_samples)] = "Left out by choice"
    excluded = reasons[~is_selected]
    rows = [(reason, len(own), listing(own.index, 50, quoted=False)) for reason, own in excluded.groupby(excluded)]
    return pd.DataFrame(rows, columns=["Reason", "Samples", "Names"])
