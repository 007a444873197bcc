"""A training and a test matrix as one data set."""

import re

import pandas as pd

from ..data import names
from ..data.expression import ExpressionData
from ..errors import InputError
from ..wording import listing
from .assemble import noted_index
from .limits import check_shape


def test_likeness(name: str) -> int:
    """1 if a whole word of a file's name says that it is a test set, and −1 for a training set: not "intestine"."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    is_test = re.search(r"\b(test(ing)?|independent|valid(ation)?|hold ?out)( ?(set|data))?\b", words)
    return bool(is_test) - bool(re.search(r"\b(train(ing)?|learn(ing)?|discovery)(set|data)?\b", words))


def join_split(train: ExpressionData, test: ExpressionData) -> ExpressionData:
    """Stack the samples over the genes that both have, matched by id. The column `split` says which is which."""
    tested_values = test.values.rename(columns=_same_repeats(train, test))
    genes = train.values.columns.intersection(tested_values.columns, sort=False)
    if genes.empty:
        raise InputError(
            f"{train.name} and {test.name} have no gene in common: one has "
            f"{listing(train.genes.index, 3)}, the other {listing(test.genes.index, 3)}."
        )
    name = f"{train.name} + {test.name}"
    check_shape(name, genes=len(genes), samples=len(train.values) + len(test.values))
    notes = [f"{train.name} is the training set and {test.name} is the test set."]
    notes += dict.fromkeys((*train.notes, *test.notes))
    if lost := list(train.values.columns.symmetric_difference(tested_values.columns, sort=False)):
        notes.append(f"Genes in only one of the two sets ({len(lost):,}) were left out: {listing(lost)}.")
    tested = test.samples
    if train.label and test.label and train.label not in tested:
        tested = tested.rename(columns={test.label: train.label})
    ids = [*train.values.index, *test.values.index]
    index = noted_index(ids, names.distinct(ids, "Sample"), "sample", notes)
    samples = pd.concat([train.samples.assign(split="train"), tested.assign(split="test")]).set_axis(index)
    values = pd.concat([train.values[genes], tested_values[genes]]).set_axis(index)
    source = "; ".join(dict.fromkeys((train.source, test.source)))
    about_genes = train.genes.loc[genes].rename_axis(train.genes.index.name)
    return ExpressionData(
        values, samples, about_genes, name, source, tuple(notes), train.label or test.label, train.outsiders
    )


def _same_repeats(train: ExpressionData, test: ExpressionData) -> dict[str, str]:
    """The training set's name for each repeat of an id, where an annotation of both, such as the probe, tells."""
    shared = train.genes.columns.intersection(test.genes.columns)
    ours, theirs = (
        {(names.without_repeat_number(gene), *facts): gene for gene, *facts in data.genes[shared].itertuples()}
        for data in (train, test)
    )
    is_telling = len(ours) == len(train.genes) == len(test.genes) and ours.keys() == theirs.keys()
    return {gene: ours[key] for key, gene in theirs.items()} if is_telling else {}
