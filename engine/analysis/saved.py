"""A whole analysis as one file. docs/sharing.md has the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd

from ..core.annotations import Role, is_numeric
from ..core.expression import ExpressionData
from ..core.scale import looks_linear, value_scale
from ..data.read import MAX_GENES, MAX_SAMPLES, MAX_VALUES
from ..declaration import PRESETS, Value
from ..design.resolving import resolve_design
from ..reading.source import Source, read_bytes, source_name
from ..storage.archive import Archive, ArchiveFormat, InvalidArchiveError
from .analysis import Analysis
from .script import software
from .settings import DECLARED, SHARED, Settings

FORMAT = ArchiveFormat("ArrayLab analysis", 2, "analysis.json", "a saved ArrayLab analysis")


class MethodRecord(msgspec.Struct):
    preset: str
    values: dict[str, Value]


@dataclass(frozen=True)
class SettingsRecord(Settings):
    """With every value of every method in place of the changes to its preset, since a preset may change."""

    methods: Mapping[str, MethodRecord] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        methods = {
            name: MethodRecord(
                settings.preset(name), {k: v for k, v in settings.values(name).items() if k not in SHARED}
            )
            for name in DECLARED
        }
        return cls(**vars(replace(settings, presets={}, changes={})), methods=methods)

    def read(self) -> Settings:
        settings = Settings(**{own.name: getattr(self, own.name) for own in fields(Settings)})
        settings = replace(settings, presets={}, changes={}, set_aside={})
        for name, method in self.methods.items():
            if method.preset not in PRESETS:
                raise InvalidArchiveError(f"this version of ArrayLab has no preset of “{method.preset[:40]}”")
            values = _offered(name, method.values)
            settings = settings.with_preset(name, method.preset).tuned(name, **values)
        return replace(settings, set_aside={name: _offered(name, values) for name, values in self.set_aside.items()})


def _offered(method: str, values: Mapping[str, Value]) -> dict[str, Value]:
    """The options of a method that equal the stored values."""
    if method not in DECLARED:
        raise InvalidArchiveError(f"it uses a method, “{method[:40]}”, that this version of ArrayLab lacks")
    options = {setting.name: setting.options for setting in DECLARED[method].settings}
    for key, value in values.items():
        if value not in options.get(key, ()):
            raise InvalidArchiveError(f"this version of ArrayLab has no {key[:40]} of “{str(value)[:40]}”")
    return {key: options[key][options[key].index(value)] for key, value in values.items()}


class TableRecord(msgspec.Struct):
    heading: str | None
    ids: list[str]
    annotations: dict[str, list[str | float | None]]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """JSON has no NaN, so a missing cell is written as null."""
        columns = {str(name): (own if is_numeric(own) else own.astype("str")).tolist() for name, own in table.items()}
        return cls(table.index.name, table.index.astype("str").tolist(), columns)

    def read(self) -> pd.DataFrame:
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


class DataRecord(msgspec.Struct):
    name: str
    source: str
    notes: tuple[str, ...]
    label: str | None
    outsiders: tuple[str, ...]
    samples: TableRecord
    genes: TableRecord
    roles: Mapping[str, Role] = {}

    @classmethod
    def of(cls, data: ExpressionData) -> Self:
        tables: dict[str, Any] = {"samples": TableRecord.of(data.samples), "genes": TableRecord.of(data.genes)}
        return cls(**{name: getattr(data, name) for name in cls.__struct_fields__} | tables)

    def read(self, archive: Archive, part: str) -> ExpressionData:
        rows, columns = len(self.samples.ids), len(self.genes.ids)
        if rows > MAX_SAMPLES or columns > MAX_GENES or rows * columns > MAX_VALUES:
            limits = f"{MAX_SAMPLES:,} samples, {MAX_GENES:,} genes or {MAX_VALUES:,} values"
            raise InvalidArchiveError(f"it is past the limit of {limits}")
        samples, genes, values = self.samples.read(), self.genes.read(), archive.array(part)
        if not {self.label, *self.roles} <= {None, *samples}:
            raise InvalidArchiveError("it gives a role to an annotation that it lacks")
        if values.shape != (rows, columns) or values.dtype != "<f8":
            raise InvalidArchiveError("its values are not a number for each sample and gene")
        if np.isinf(values).any() or np.isnan(values).all():
            raise InvalidArchiveError("its values are infinite or all missing")
        matrix = pd.DataFrame(values, samples.index, genes.index, copy=False)
        return ExpressionData(matrix, **msgspec.structs.asdict(self) | {"samples": samples, "genes": genes})


def from_version_1(settings: Settings, data: ExpressionData) -> Settings:
    """Version 1 knew no subjects, batches or covariates, and took read counts for intensities or logs."""
    values = data.values.to_numpy()
    if settings.scale == "auto" and value_scale(values) == "counts":
        settings = replace(settings, scale="linear" if looks_linear(values) else "log")
    settings = replace(settings, stages=settings.stages or None, correct_batches=False)  # [] stood for the default
    return settings.with_design(subject="", batch="", covariates=())


class _Manifest(msgspec.Struct):
    software: str
    settings: SettingsRecord
    data: DataRecord
    new_samples: DataRecord | None
    other_studies: tuple[DataRecord, ...] = ()


def save_analysis(analysis: Analysis) -> bytes:
    """The content of the file. It spells out every setting, so that it does not depend on the defaults."""
    data, new, others = analysis.data, analysis.new_samples, analysis.other_studies
    design, _ = resolve_design(analysis.settings.design, data)
    manifest = _Manifest(
        software=software(),
        settings=SettingsRecord.of(replace(analysis.settings, design=design)),
        data=DataRecord.of(data),
        new_samples=DataRecord.of(new) if new else None,
        other_studies=tuple(map(DataRecord.of, others)),
    )
    parts = {"data": data, "new_samples": new, **{f"study{number}": own for number, own in enumerate(others, 1)}}
    arrays = {name: part.values.to_numpy("<f8") for name, part in parts.items() if part}
    return FORMAT.write(msgspec.structs.asdict(manifest), arrays)


def open_analysis(source: Source) -> Analysis:
    """Read a path or an upload that `save_analysis` wrote, in this release or an earlier one.

    Raises:
        InputError: if the file is of another kind, damaged, too large, or from a newer ArrayLab.
    """
    with FORMAT.open(source_name(source), read_bytes(source)) as archive:
        manifest = msgspec.json.decode(archive.manifest, type=_Manifest)
        data = manifest.data.read(archive, "data")
        settings = manifest.settings.read()
        if archive.version == 1:
            settings = from_version_1(settings, data)
        if resolve_design(settings.design, data)[1]:
            raise InvalidArchiveError("its validation names a column, class or sample that its data lacks")
        new = manifest.new_samples.read(archive, "new_samples") if manifest.new_samples else None
        others = (record.read(archive, f"study{number}") for number, record in enumerate(manifest.other_studies, 1))
        return Analysis(data, settings, new, tuple(others))
