"""Bioconductor's ExpressionSet, SummarizedExperiment, DGEList and EList, in .rds and .rda files.

An object is known by its slots, so that subclasses such as DESeqDataSet are read too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core import names
from ...errors import InputError
from ...types import Array
from ...wording import listing
from ..limits import check_shape
from .containers import Axis, Contents, categories, choose_matrix, contents, dense, first_level

_LATIN1 = 1 << 2
_START = re.compile(rb"(RD[XA][23]\r?\n)?(X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d)")
_FIRST_CHOICE = ("exprs", "counts")


@dataclass(frozen=True, eq=False)
class RValue:
    """An R value of any type. A part that it lacks is `RValue(None)`, which is false, so look-ups can be chained."""

    node: Any

    def __bool__(self) -> bool:
        return self.type not in ("NIL", "NILVALUE", "SYM")  # an empty slot holds a symbol

    @property
    def type(self) -> str:
        return "NIL" if self.node is None else self.node.info.type.name

    @property
    def classes(self) -> list[str]:
        return self.slot("class").texts()

    def slot(self, name: str) -> "RValue":
        """A slot of an S4 object, or any other attribute."""
        return dict(_pairs(self.node and self.node.attributes)).get(name, RValue(None))

    def __getitem__(self, name: str) -> "RValue":
        return self.items().get(name, RValue(None))

    def items(self) -> dict[str, "RValue"]:
        """The parts of a list or an environment by name, or else by their number."""
        if self.type == "LIST":
            return dict(_pairs(self.node))
        if self.type == "ENV":
            lists = [self.node.value.frame, *(self.node.value.hash_table.value or ())]
            return dict(sorted((pair for each in lists for pair in _pairs(each)), key=lambda pair: pair[0]))
        titles, parts = self.slot("names").texts(), self.parts()
        return {(titles[place] if titles else "") or str(place + 1): part for place, part in enumerate(parts)}

    def parts(self) -> list["RValue"]:
        return [_resolved(part) for part in self.node.value] if self.type == "VEC" else []

    def texts(self) -> list[str]:
        return [_text(cell) or "" for cell in self.node.value] if self.type == "STR" else []

    def numbers(self) -> Array:
        """A vector's values as floats, with NaN for NA."""
        if self.type not in ("INT", "REAL", "LGL"):
            raise TypeError("not numbers")
        return np.ma.filled(self.node.value.astype(float, copy=False), np.nan)

    def column(self) -> pd.Series | None:
        """A vector, a factor or dates. None for anything else."""
        if self.slot("dim") and self.slot("dim").numbers()[1:].prod() != 1:
            return None
        if self.type == "STR":
            return pd.Series(map(_text, self.node.value), dtype="str")
        if self.type not in ("INT", "REAL", "LGL"):
            return None
        numbers = pd.Series(self.numbers())
        if "factor" in self.classes:
            return categories(*self._factor())
        if unit := "D" if "Date" in self.classes else "s" if "POSIXct" in self.classes else "":
            return pd.to_datetime(numbers, unit=unit, errors="coerce").astype("str")
        return numbers.map({0: "FALSE", 1: "TRUE"}).astype("str") if self.type == "LGL" else numbers

    def table(self) -> Axis:
        """A data frame, of base R or of Bioconductor."""
        columns, ids = (self, "row.names") if self.type == "VEC" else (self.slot("listData"), "rownames")
        named = self.slot(ids).column() if self.slot(ids).type == "STR" else None
        factors = {title: cells for title, cells in columns.items().items() if "factor" in cells.classes}
        first_levels = {title: first_level(*cells._factor()) for title, cells in factors.items()}
        return Axis(named, {title: cells.column() for title, cells in columns.items().items()}, first_levels)

    def _factor(self) -> tuple[Array, pd.Series]:
        """A factor's codes, from 0, and its levels."""
        return np.nan_to_num(self.numbers()).astype(int) - 1, pd.Series(self.slot("levels").column())


def parse_r(data: bytes) -> dict[str, RValue]:
    """The objects of an unpacked .rda file by name, or the one of an .rds file under the empty name."""
    from rdata.parser import parse_data  # slow to import, and most sessions never need it

    is_workspace = data.startswith(b"RD")
    parsed = parse_data(data, extension=".rda" if is_workspace else ".rds")
    return RValue(parsed.object).items() if is_workspace else {"": RValue(parsed.object)}


def _resolved(node: Any) -> RValue:
    return RValue(node.referenced_object or node)


def _pairs(node: Any) -> Iterator[tuple[str, RValue]]:
    while node is not None and node.info.type.name == "LIST":
        yield (_text(_resolved(node.tag).node.value) or "") if node.tag else "", _resolved(node.value[0])
        node = node.value[1]


def _text(node: Any) -> str | None:
    return (
        node.value
        if node.value is None
        else node.value.decode("latin-1" if node.info.gp & _LATIN1 else "utf-8", "replace")
    )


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
    objects = parse_r(data)
    found = {title: experiment for top, value in objects.items() for title, experiment in _experiments(top, value)}
    if not found:
        kinds = dict.fromkeys(map(_kind, objects.values()))
        raise InputError(
            f"{name} holds no ExpressionSet, SummarizedExperiment, DGEList or EList, "
            f"but {listing(kinds) or 'nothing'}. Save one of those, "
            "or write the values with write.csv and upload that file."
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


def _experiments(title: str, value: RValue) -> Iterator[tuple[str, _Experiment]]:
    """The object itself, or those in a plain list, such as the one that `getGEO` returns."""
    if (experiment := _experiment(value)).assays:
        yield title, experiment
    elif _kind(value) == "list":
        for key, part in value.items().items():
            yield from _experiments(f"{title}${key}" if title else key, part)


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
    if value["counts"] and value["abundance"]:
        return _Experiment("tximport list", {key: value[key] for key in ("counts", "abundance")}, *[nothing] * 3)
    if key := {"EList": "E", "EListRaw": "E", "MAList": "M"}.get(kind):
        return _Experiment(kind, {key: value[key]}, value["targets"], value["genes"], nothing)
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
    headings = sorted(filter(names.is_id, genes.columns), key=lambda title: not names.is_best_id(title))
    named = [experiment.gene_ids.column(), rows.column(), genes.ids, *(genes.columns[title] for title in headings)]
    gene_ids = next((ids for ids in named if ids is not None and not _are_row_numbers(ids)), _first(*named))
    is_limma = experiment.kind in ("EList", "EListRaw", "MAList")  # whose table of targets need not name its rows alike
    sample_ids = _first(columns.column() if is_limma else None, samples.ids, columns.column())
    return replace(samples, ids=sample_ids, columns=about), Axis(gene_ids, genes.columns)


def _are_row_numbers(ids: pd.Series) -> bool:
    return ids[:100].tolist() == [str(number + 1) for number in range(len(ids[:100]))]


def _first(*choices: pd.Series | None) -> pd.Series | None:
    return next((ids for ids in choices if ids is not None), None)
