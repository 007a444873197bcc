"""The saved analysis: its schema, and the migrations from its earlier versions. docs/sharing.md has the format.

The records below are the schema. msgspec checks their types, and their methods check the rest.
"""

import re
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal, Self

import msgspec
import numpy as np
import pandas as pd
from scipy import sparse

from ..core.annotations import as_text, is_numeric
from ..core.expression import ExpressionData
from ..core.identifiers import array_type
from ..core.scale import looks_like_counts, looks_linear
from ..genes.enrichment import GeneSets
from ..reading.limits import MAX_ANNOTATIONS, check, check_shape
from ..reading.source import Source, read_bytes, source_name
from .archive import Archive, ArchiveFormat, InvalidArchiveError

FORMAT = ArchiveFormat("ArrayLab analysis", 3, "analysis.json", "a saved ArrayLab analysis")

Value = bool | int | float | str
Choice = Value | tuple[str, ...] | None


class MethodRecord(msgspec.Struct):
    """With every value, and not only the changes to the preset, since a later release may change a preset."""

    preset: str
    values: dict[str, Value]
    other_preset: dict[str, Value] = {}


@dataclass(frozen=True, eq=False)
class SavedAnalysis:
    """Attributes:
    choices: every choice that is no method's setting, by its key in a link.
    model_file: the content of an opened model file, or nothing.
    """

    choices: dict[str, Choice]
    methods: dict[str, MethodRecord]
    data: ExpressionData
    new_samples: ExpressionData | None
    other_studies: tuple[ExpressionData, ...]
    gene_sets: GeneSets | None
    model_file: bytes


class _TableRecord(msgspec.Struct):
    heading: str | None
    ids: list[str]
    annotations: dict[str, list[str | float | None]]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """JSON has no NaN, so a missing cell is written as null."""
        columns = {str(name): (own if is_numeric(own) else own.astype("str")).tolist() for name, own in table.items()}
        return cls(table.index.name, table.index.astype("str").tolist(), columns)

    def read(self) -> pd.DataFrame:
        check("The saved analysis", len(self.annotations), MAX_ANNOTATIONS, "annotations")
        ids = pd.Index(self.ids, dtype="str", name=self.heading)
        if ids.empty or not ids.is_unique:
            raise InvalidArchiveError("its sample or gene ids are missing or repeated")
        if any(len(cells) != len(ids) for cells in self.annotations.values()):
            raise InvalidArchiveError("an annotation is of the wrong length")
        columns = {
            name: pd.Series(cells, ids, float if set(map(type, cells)) - {type(None)} == {float} else "str")
            for name, cells in self.annotations.items()
        }
        return pd.DataFrame(columns, index=ids)


class _DataRecord(msgspec.Struct):
    name: str
    source: str
    notes: tuple[str, ...]
    label: str | None
    outsiders: tuple[str, ...]
    samples: _TableRecord
    genes: _TableRecord
    roles: dict[str, Literal["class", "subject", "batch", "split", "covariate", "time", "event", "none"]] = {}
    references: dict[str, str] = {}
    found_groups: tuple[str, ...] = ()
    log_base: float | None = 2.0
    guessed_label: str | None = None

    @classmethod
    def of(cls, data: ExpressionData) -> Self:
        tables: dict[str, Any] = {"samples": _TableRecord.of(data.samples), "genes": _TableRecord.of(data.genes)}
        return cls(**{name: getattr(data, name) for name in cls.__struct_fields__} | tables)

    def read(self, archive: Archive, member: str) -> ExpressionData:
        check_shape("The saved analysis", genes=len(self.genes.ids), samples=len(self.samples.ids))
        samples, genes, values = self.samples.read(), self.genes.read(), archive.array(member)
        if self.label is not None and self.label not in samples:
            raise InvalidArchiveError("it gives a role to an annotation that it lacks")
        if values.shape != (len(samples), len(genes)) or values.dtype != "<f8":
            raise InvalidArchiveError("its values are not a number for each sample and gene")
        if np.isinf(values).any() or np.isnan(values).all():
            raise InvalidArchiveError("its values are infinite or all missing")
        matrix = pd.DataFrame(values, samples.index, genes.index, copy=False)
        return ExpressionData(matrix, **msgspec.structs.asdict(self) | {"samples": samples, "genes": genes})


class _GeneSetsRecord(msgspec.Struct):
    """`members` has, for each set, the places of its genes in `genes`."""

    name: str
    ids: list[str]
    terms: list[str]
    genes: list[str]
    members: list[list[int]]

    @classmethod
    def of(cls, sets: GeneSets) -> Self:
        members = sets.members.tolil().rows.tolist()
        return cls(sets.name, sets.terms["id"].tolist(), sets.terms["term"].tolist(), sets.genes.tolist(), members)

    def read(self) -> GeneSets:
        rows = np.repeat(np.arange(len(self.members)), [len(places) for places in self.members])
        shape, ones = (len(self.ids), len(self.genes)), np.ones(len(rows), np.float32)
        members = sparse.csc_array((ones, (rows, np.concatenate(self.members))), shape)
        return GeneSets(self.name, pd.DataFrame({"id": self.ids, "term": self.terms}), pd.Index(self.genes), members)


class _Manifest(msgspec.Struct):
    """`settings` is what versions 1 and 2 have in place of `choices` and `methods`."""

    software: str
    data: _DataRecord
    new_samples: _DataRecord | None
    other_studies: tuple[_DataRecord, ...] = ()
    choices: dict[str, Choice] = {}
    methods: dict[str, MethodRecord] = {}
    gene_sets: _GeneSetsRecord | None = None
    has_model: bool = False
    settings: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET


def write_saved(saved: SavedAnalysis, software: str, file: BinaryIO) -> None:
    manifest = _Manifest(
        software,
        _DataRecord.of(saved.data),
        _DataRecord.of(saved.new_samples) if saved.new_samples else None,
        tuple(map(_DataRecord.of, saved.other_studies)),
        saved.choices,
        saved.methods,
        _GeneSetsRecord.of(saved.gene_sets) if saved.gene_sets else None,
        bool(saved.model_file),
    )
    parts = {"data": saved.data, "new_samples": saved.new_samples}
    parts |= {f"study{number}": study for number, study in enumerate(saved.other_studies, 1)}
    arrays = {member: part.values.to_numpy("<f8") for member, part in parts.items() if part}
    arrays |= {"model": np.frombuffer(saved.model_file, np.uint8)} if saved.model_file else {}
    FORMAT.write_to(file, msgspec.to_builtins(manifest), arrays)


def read_saved(source: Source) -> SavedAnalysis:
    with FORMAT.open(source_name(source), read_bytes(source)) as archive:
        manifest = msgspec.json.decode(archive.manifest, type=_Manifest)
        data = manifest.data.read(archive, "data")
        if archive.version < 3:
            manifest.choices, manifest.methods = _migrated(manifest.settings, archive.version, data)
            data = data if manifest.choices.get("label") else data.with_roles(data.roles)
        return SavedAnalysis(
            manifest.choices,
            manifest.methods,
            data,
            manifest.new_samples.read(archive, "new_samples") if manifest.new_samples else None,
            tuple(study.read(archive, f"study{number}") for number, study in enumerate(manifest.other_studies, 1)),
            manifest.gene_sets.read() if manifest.gene_sets else None,
            archive.array("model").tobytes() if manifest.has_model else b"",
        )


_EARLIER_CHOICES: dict[str, Choice] = {
    "normalise": "none",
    "log_base": "2",
    "time": "",
    "event": "",
    "genes.sets": "go",
    "genes.direction": "both",
    "genes.replicates": "pooled",
    "genes.variances": "constant",
    "prediction.refit": True,
}
_EARLIER_VALUES: dict[str, dict[str, Value]] = {"signature": {"distinct": False}}
"""What versions 1 and 2 always did, and is now a choice."""
_EARLIER_CONTROLS = re.compile(
    r"(?<![a-z])(normal|controls?|ctrl|healthy|untreated|vehicle|mock|wt|wild.?type|benign|baseline|neg(ative)?|non?)"
    r"(?![a-z])",
    re.IGNORECASE,
)
"""The names by which version 2 chose the reference class, which it did not store."""


class _EarlierSettings(msgspec.Struct):
    """The settings of versions 1 and 2."""

    dataset: str
    design: dict[str, Choice]
    scale: str
    methods: dict[str, MethodRecord]
    stages: tuple[str, ...] | None = None
    scan: str = ""
    correct_batches: bool = True
    reference_rna: str = ""
    set_aside: dict[str, dict[str, Value]] = {}
    reading: dict[str, Choice] = {}
    genes: dict[str, Choice] = {}
    prediction: dict[str, Choice] = {}


def _migrated(settings: Any, version: int, data: ExpressionData) -> tuple[dict[str, Choice], dict[str, MethodRecord]]:
    """The settings of version 1 or 2, spelled so that they give the results that they gave then."""
    old = msgspec.convert(settings, _EarlierSettings)
    own = ("scale", "stages", "scan", "correct_batches", "reference_rna")
    choices: dict[str, Choice] = {"data": old.dataset, **old.design, **{name: getattr(old, name) for name in own}}
    for part in ("reading", "genes", "prediction"):
        choices |= {f"{part}.{name}": value for name, value in getattr(old, part).items()}
    if version == 1:  # it knew no subjects, batches or covariates, and no stages meant the default ones
        choices |= {"subject": "", "batch": "", "covariates": (), "correct_batches": False}
        choices["stages"] = old.stages or None
    if old.scale == "auto":
        choices["scale"] = _earlier_scale(data, version)
    if len(classes := _earlier_classes(data, old.design)) == 2:
        choices["reference"] = min(classes, key=lambda name: not _EARLIER_CONTROLS.search(name))
        choices["prediction.positive"] = old.prediction.get("positive") or classes[1]
    for name, method in old.methods.items():
        method.values |= _EARLIER_VALUES.get(name, {})
        method.other_preset = old.set_aside.get(name, {})
    return _EARLIER_CHOICES | choices, old.methods


def _earlier_scale(data: ExpressionData, version: int) -> str:
    """Version 1 took read counts for intensities or logs, and version 2 knew only the plainest."""
    values = data.values.to_numpy()
    if version > 1 and looks_like_counts(values, plainly=True):
        return "linear" if array_type(data.values.columns) else "counts"
    return "linear" if looks_linear(values) else "log"


def _earlier_classes(data: ExpressionData, design: dict[str, Any]) -> list[str]:
    if design.get("label") not in data.samples:
        return []
    labels = as_text(data.samples[design["label"]])
    sizes = labels[~labels.index.isin(list(design.get("without_samples", ())))].value_counts()
    return sorted({*sizes.index[sizes > 1]} - {*data.outsiders, *design.get("without_classes", ())})
