"""The tests of the Genes page, as functions of the data."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..cache import Cache
from ..core.expression import ExpressionData
from ..design.design import Design
from ..errors import check_choice
from ..genes.contrasts import GeneChoices
from ..genes.enrichment import GeneSets, bundled_sets, read_gene_sets
from .analysis import Analysis
from .section import CACHE_BYTES
from .settings import Settings

Sets = str | Path | GeneSets
_PARTS = Design, GeneChoices


def differential_expression(data: ExpressionData, label: str | None = None, **choices: Any) -> pd.DataFrame:
    """Test every gene for a difference between the classes in the annotation `label`, or for a trend with its numbers.

    Keyword Args:
        contrast: a class and the class that its change is measured from, or one class to measure from the mean of the
            others. Without it, one class is measured from the `reference`, and more are tested for any difference.
        subject, batch, covariates, split: the annotations in these roles, if not those proposed for the data; empty
            for none. Only the training samples of a split are used.
        trend: an annotation of numbers whose slope is tested, or True for `label` itself.
        factor, within: a second factor, whose interaction is tested; and a level of it, to test in that level alone.
        scale, normalise: as in `Settings`. Any other field of `Design` or `GeneChoices` may be given too.

    Returns:
        A row for each gene in the data's order, by id, which is empty where a gene cannot be tested: `symbol`,
        `log_fold_change` with its 95% interval from `low` to `high`, the moderated `t` and `F`, `p`, `fdr` and the
        `mean` log. For any difference, the change is that of the class which `stands_out`. Where the base of the logs
        is not known, the change is in `difference`. `attrs` has the `contrast`, the `formula`, and `notes` on how the
        values and the design were treated. What undermines the model is also raised as a warning.
    """
    analysis = _analysis(data, label, choices)
    return _described(analysis.genes.results.drop(columns="column").loc[data.values.columns], analysis)


def compare_contrasts(
    data: ExpressionData, label: str | None = None, contrasts: Sequence[Sequence[str]] = (), **choices: Any
) -> pd.DataFrame:
    """Several contrasts in one run: by default each class against the reference, or the test in each level of `factor`.

    Returns:
        Under each contrast's title, the columns of `differential_expression` and a `call`, which is 1 or −1 for a gene
        that is significantly higher or lower, and otherwise 0.
    """
    pairs = ([own] if isinstance(own, str) else own for own in contrasts)
    titles = tuple("{} against {}".format(*own, "the rest") for own in pairs)
    analysis = _analysis(data, label, {"overlap": titles} | choices)
    genes, calls = analysis.genes, analysis.genes.overlap()
    tables = {
        test.title: genes.results_of(test).drop(columns="column").assign(call=calls[test.title])
        for test in genes.contrasts
    }
    return _described(pd.concat(tables, axis=1).loc[data.values.columns], analysis)


def gene_set_test(
    data: ExpressionData, label: str | None = None, *, sets: Sets | Sequence[Sets] = "hallmark", **choices: Any
) -> pd.DataFrame:
    """Test whether the genes of each set move together, by limma's `fry`, under `differential_expression`'s model.

    Args:
        sets: "hallmark", "reactome", "go", a GMT file or what `read_gene_sets` gives. Of a list of these, each has
            false discovery rates of its own, and its name under `collection`.

    Returns:
        A row for each set by its id, most significant first: its `term`, how many `genes` were tested, its `direction`
        ("up" or "down"), their mean `log_fold_change`, the `effect`, `p` and `fdr`. The effect is how far their mean t
        lies from that of the other genes, in standard deviations of all genes' t.
    """
    analysis = _analysis(data, label, choices)
    collections = [_gene_sets(own) for own in ([sets] if isinstance(sets, Sets) else sets)]
    sections = [replace(analysis, gene_sets=own).genes.pathways for own in collections]
    tables = [
        own.results if isinstance(sets, Sets) else own.results.assign(collection=own.sets.name) for own in sections
    ]
    return _described(pd.concat(tables), analysis, sections[0].note)


def gene_set_scores(data: ExpressionData, sets: Sets = "hallmark", **choices: Any) -> pd.DataFrame:
    """Samples × sets, by name: the mean z-score of each set's expressed genes. No classes are needed."""
    return Analysis(data, _settings(choices), gene_sets=_gene_sets(sets)).genes.pathways.scores().copy()


def _gene_sets(sets: Sets) -> GeneSets:
    if isinstance(sets, GeneSets):
        return sets
    return read_gene_sets(sets) if Path(sets).suffix or Path(sets).is_file() else bundled_sets(str(sets))


def _analysis(data: ExpressionData, label: str | None, choices: dict[str, Any]) -> Analysis:
    if isinstance(choices.get("trend"), bool):
        choices = choices | {"trend": (label or data.label or "") * choices["trend"]}
    cache = Cache(2 * CACHE_BYTES)  # with room for all genes' effects, which several collections share
    analysis = Analysis(data, _settings({"label": label} | choices), cache=cache)
    analysis.genes.check_choices()
    return analysis


def _settings(choices: dict[str, Any]) -> Settings:
    given = {name: value for name, value in choices.items() if value is not None}
    for name in {"contrast", "covariates"} & set(given):
        given[name] = tuple(filter(None, map(str, [given[name]] if isinstance(given[name], str) else given[name])))
    design, genes = ({own.name: given.pop(own.name) for own in fields(part) if own.name in given} for part in _PARTS)
    for name in given:
        check_choice(
            "An argument", name, ("scale", "normalise", *(own.name for part in _PARTS for own in fields(part)))
        )
    return Settings(design=Design(**design), genes=GeneChoices(**genes), **given)


def _described(table: pd.DataFrame, analysis: Analysis, *notes: str) -> pd.DataFrame:
    genes = analysis.genes
    for caution in genes.fit.design.cautions:
        warnings.warn(caution, stacklevel=3)
    notes = tuple(filter(None, (*genes.notes, *notes, *genes.cautions)))
    table.attrs = {"contrast": genes.hypothesis.contrast, "formula": genes.formula, "notes": notes}
    return table
