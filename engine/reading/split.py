"""A training and a test matrix as one data set."""

import pandas as pd

from ..data.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .assemble import distinct_index
from .block import check_shape


def join_split(train: ExpressionData, test: ExpressionData) -> ExpressionData:
    """Stack the samples over the genes that both have, matched by id. The column `split` says which is which."""
    genes = train.values.columns.intersection(test.values.columns, sort=False)
    if genes.empty:
        raise InputError(
            f"{train.name} and {test.name} have no gene in common: one has "
            f"{listing(list(train.genes.index), 3)}, the other {listing(list(test.genes.index), 3)}."
        )
    name = f"{train.name} + {test.name}"
    check_shape(name, genes=len(genes), samples=len(train.values) + len(test.values))
    notes = [f"{train.name} is the training set and {test.name} is the test set."]
    notes += dict.fromkeys((*train.notes, *test.notes))
    if lost := list(train.values.columns.symmetric_difference(test.values.columns, sort=False)):
        notes.append(f"Genes in only one of the two sets ({len(lost):,}) were left out: {listing(lost)}.")
    tested = test.samples
    if train.label and test.label and train.label not in tested:
        tested = tested.rename(columns={test.label: train.label})
    index = distinct_index([*train.values.index, *test.values.index], "Sample", notes)
    samples = pd.concat([train.samples.assign(split="train"), tested.assign(split="test")]).set_axis(index)
    values = pd.concat([train.values[genes], test.values[genes]]).set_axis(index)
    source = "; ".join(dict.fromkeys((train.source, test.source)))
    return ExpressionData(
        values, samples, train.genes.loc[genes], name, source, tuple(notes), train.label or test.label, train.outsiders
    )
