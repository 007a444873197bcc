"""Bioconductor's ExpressionSet, SummarizedExperiment and DGEList, in .rds and .rda files.

An object is known by its slots, so that subclasses such as DESeqDataSet are read too.
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...errors import InputError
from ...types import Array
from ...wording import listing
from ..limits import check_shape
from .containers import Axis, Contents, choose_matrix, contents, dense
from .isolation import isolated
from .r_values import RValue, parse_r

_START = re.compile(rb"(RD[XA][23]\r?\n)?(X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d)")
_FIRST_CHOICE = ("exprs", "counts")


@dataclass(frozen=True, eq=False)
class _Experiment:
    """An object's matrices of genes × samples, and its tables of annotations."""

    kind: str
    assays: dict[str, RValue]
    samples: RValue
    genes: RValue
    gene_ids: RValue


def is_r_object(data: bytes) -> bool:
    return _START.match(data) is not None


def read_r_object(name: str, data: bytes, matrix: str | None = None) -> Contents:
    """Read the first object's main assay, or the named `matrix`: "assay", or "object$assay" if there are several."""
    damaged = (
        f"{name} is an R file that is damaged, or that holds something that cannot be read outside R. "
        "Save the expression object alone with saveRDS, or write its values and samples as CSV files."
    )
    return isolated(partial(parse_r_object, name, data, matrix), damaged)


def parse_r_object(name: str, data: bytes, matrix: str | None = None) -> Contents:
    """`read_r_object` in this process, for a file that is known to be sound."""
    objects = parse_r(name, data)
    found = {title: experiment for title, value in objects.items() if (experiment := _experiment(value)).assays}
    if not found:
        kinds = dict.fromkeys(map(_kind, objects.values()))
        raise InputError(
            f"{name} holds no ExpressionSet, SummarizedExperiment or DGEList, but {listing(kinds) or 'nothing'}. "
            "Save one of those, or write the values with write.csv and upload that file."
        )
    offered = {
        f"{title}${assay}" if len(found) > 1 else assay: (experiment, experiment.assays[assay])
        for title, experiment in found.items()
        for assay in sorted(experiment.assays, key=lambda assay: assay not in _FIRST_CHOICE)
    }
    matrix = choose_matrix(name, list(offered), matrix)
    experiment, assay = offered[matrix]
    values, (samples, genes) = _values(name, assay), _axes(experiment, assay)
    return contents(name, f"R {experiment.kind}", values, samples, genes, matrix=matrix, matrices=list(offered))


def _experiment(value: RValue) -> _Experiment:
    """The parts of a known kind of object. Any other has no assays."""
    kind, nothing = _kind(value), RValue(None)
    assays = value.slot("assayData")
    if any(assays[title] for title in _FIRST_CHOICE):
        tables = (value.slot(slot).slot("data") for slot in ("phenoData", "featureData"))
        return _Experiment(kind, assays.items(), next(tables), next(tables), nothing)
    if assays := value.slot("assays") if value.slot("colData") else nothing:
        older = assays.slot(".xData")  # until 2019 the assays were kept in a reference class
        listed = (assays.slot("data") or older[".->data"] or older["data"]).slot("listData")
        ranges = value.slot("rowRanges")
        ids = (ranges.slot("ranges") or ranges.slot("partitioning") or value).slot("NAMES")
        return _Experiment(kind, listed.items(), value.slot("colData"), (ranges or value).slot("elementMetadata"), ids)
    if value["counts"] and value["samples"]:
        return _Experiment(kind, {"counts": value["counts"]}, value["samples"], value["genes"], nothing)
    if kind == "EList":  # what limma's voom makes of a DGEList
        return _Experiment(kind, {"E": value["E"]}, value["targets"], value["genes"], nothing)
    return _Experiment(kind, {}, nothing, nothing, nothing)


def _kind(value: RValue) -> str:
    plain = "matrix" if value.slot("dim") else {"VEC": "list", "CLO": "function"}.get(value.type, "vector")
    return next(iter(value.classes), plain)


def _values(name: str, assay: RValue) -> Array:
    """Samples × genes. R stores a matrix column by column, so each sample's values already lie together."""
    if columns := assay.parts() if "data.frame" in assay.classes else assay.slot("listData").parts():
        check_shape(name, genes=len(columns[0].node.value), samples=len(columns))
        return np.array([column.numbers() for column in columns])
    if assay.type not in ("INT", "REAL") and _kind(assay) not in ("dgCMatrix", "dgeMatrix"):
        raise InputError(
            f"The assay of {name} is not a matrix of numbers that is stored in the file. "
            "In R, replace it with as.matrix(assay(x)) and save the object again."
        )
    genes, samples = map(int, (assay.slot("dim") or assay.slot("Dim")).numbers())
    check_shape(name, genes=genes, samples=samples)
    if assay.slot("p"):
        places, starts = (assay.slot(slot).numbers().astype(int) for slot in "ip")
        return dense(assay.slot("x").numbers(), places, starts, (samples, genes))
    return (assay.slot("x") or assay).numbers().reshape(samples, genes)


def _axes(experiment: _Experiment, assay: RValue) -> tuple[Axis, Axis]:
    """The samples and the genes, named by the object or else by its matrix."""
    samples, genes = experiment.samples.table(), experiment.genes.table()
    rows, columns = (assay.slot("dimnames") or assay.slot("Dimnames")).parts() or (RValue(None), RValue(None))
    about = dict(samples.columns)
    if experiment.kind == "DGEList" and (group := about.get("group")) is not None and (group == "1").all():
        del about["group"]  # what edgeR fills in when it is given no groups
    gene_ids = _first(experiment.gene_ids.column(), rows.column(), genes.ids)
    return Axis(_first(samples.ids, columns.column()), about), Axis(gene_ids, genes.columns)


def _first(*choices: pd.Series | None) -> pd.Series | None:
    return next((ids for ids in choices if ids is not None), None)
