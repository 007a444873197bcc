"""Which samples a design selects and holds out, and which validations can give a figure on them."""

import pandas as pd

from ..data.annotations import as_text, levels
from ..data.expression import ExpressionData
from ..data.name_parts import annotation
from ..data.roles import can_group, split_sides
from .design import Design


def is_left_out(data: ExpressionData, design: Design) -> pd.Series:
    """Whether each sample is left out by name or with its class, or is of no class."""
    labels = as_text(data.samples[design.label]) if design.label else pd.Series(None, data.samples.index)
    return labels.isin((*data.outsiders, *design.without_classes)) | labels.index.isin(design.without_samples)


def selected_labels(data: ExpressionData, design: Design) -> pd.Series:
    """Each sample's class, or nothing if it is not analysed. A class needs two samples, to learn and to test."""
    labels = as_text(data.samples[design.label])
    unwanted = is_left_out(data, design)
    if design.scheme == "training" and design.split:
        unwanted |= ~held_out_sides(data, design)[0]
    labels = labels.mask(unwanted)
    return labels.where(labels.map(labels.value_counts()) >= 2)


def held_out_sides(data: ExpressionData, design: Design) -> tuple[pd.Series, pd.Series]:
    """Whether each sample is for training, and whether for testing. No subject in the test set is trained on."""
    if design.scheme == "cohort":
        cohorts = as_text(data.samples[design.column])
        test = cohorts == design.test
        train = cohorts == design.train if design.train else cohorts.notna() & ~test
    else:
        sides = split_sides(data.samples[design.split])
        train, test = sides == "train", sides == "test"
    if design.subject:
        subjects = annotation(data, design.subject)
        train &= ~subjects.isin(subjects[test].dropna())
    return train, test


def scorable_sides(data: ExpressionData, design: Design) -> tuple[bool, bool]:
    """Whether the training set, and whether the test set, holds two classes."""
    labels = selected_labels(data, design)
    train, test = (labels[side].nunique() > 1 for side in held_out_sides(data, design))
    return train, test


def grouping_columns(data: ExpressionData, design: Design) -> list[str]:
    """The annotations whose groups can be held out in turn."""
    labels = selected_labels(data, design)
    others = (name for name in data.label_columns if name != design.label)
    return [name for name in others if can_group(data.samples[name].fillna(data.samples.index.to_series()), labels)]


def cohort_columns(data: ExpressionData, design: Design) -> dict[str, list[str]]:
    """The annotations that can set one cohort against another, each with those of its cohorts that hold two classes."""
    labels, found = selected_labels(data, design), {}
    for name in data.label_columns:
        cohorts = as_text(data.samples[name])
        mixed = levels(cohorts[labels.groupby(cohorts).transform("nunique") > 1])
        if name not in (design.label, design.subject) and any(_rest_is_mixed(cohorts, one, labels) for one in mixed):
            found[name] = mixed
    return found


def _rest_is_mixed(cohorts: pd.Series, tested: str, labels: pd.Series) -> bool:
    return labels[cohorts.notna() & (cohorts != tested)].nunique() > 1
