"""Bioconductor's ExpressionSet, SummarizedExperiment and DGEList, in .rds and .rda files.

An object is known by its slots, so that subclasses such as DESeqDataSet are read too.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...types import Array
from ...wording import listing
from ..source import MAX_VALUES, check_shape
from .containers import MAX_ANNOTATION_CELLS, Axis, Contents, categories, choose_matrix, contents, dense, isolated

MAX_R_BYTES = 8 * MAX_VALUES + 50_000_000
_STRING_START = b"\x00\x04\x00\x09"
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
        names, parts = self.slot("names").texts(), self.parts()
        return {(names[place] if names else "") or str(place + 1): part for place, part in enumerate(parts)}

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
            return categories(numbers.fillna(0).to_numpy(int) - 1, pd.Series(self.slot("levels").column()))
        if unit := "D" if "Date" in self.classes else "s" if "POSIXct" in self.classes else "":
            return pd.to_datetime(numbers, unit=unit, errors="coerce").astype("str")
        return numbers.map({0: "FALSE", 1: "TRUE"}).astype("str") if self.type == "LGL" else numbers

    def table(self) -> Axis:
        """A data frame, of base R or of Bioconductor."""
        columns, ids = (self, "row.names") if self.type == "VEC" else (self.slot("listData"), "rownames")
        named = self.slot(ids).column() if self.slot(ids).type == "STR" else None
        return Axis(named, {title: cells.column() for title, cells in columns.items().items()})


def parse_r(name: str, data: bytes) -> dict[str, RValue]:
    """The objects of an unpacked .rda file by name, or the one of an .rds file under the empty name."""
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data  # slow to import, and most sessions never need it

    cells = data.count(_STRING_START)

    def check_size() -> None:
        if len(data) > MAX_R_BYTES or cells > MAX_ANNOTATION_CELLS:
            raise InputError(
                f"{name} is too large: an R file may unpack to {MAX_R_BYTES / 1e6:.0f} MB, with "
                f"{MAX_ANNOTATION_CELLS:,} cells of annotations. Save only the object and the assay that you need."
            )

    def expand_sequence(expand: Callable[[Any], Any], state: Any) -> Any:
        """R stores 1:n as its length, start and step, however long it is."""
        nonlocal cells
        cells += abs(int(state.value[0]))
        check_size()
        return expand(state)

    check_size()
    constructors = {
        kind: partial(expand_sequence, expand) if kind.startswith(b"compact") else expand
        for kind, expand in DEFAULT_ALTREP_MAP.items()
    }
    is_workspace = data.startswith(b"RD")
    parsed = parse_data(data, altrep_constructor_dict=constructors, extension=".rda" if is_workspace else ".rds")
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
