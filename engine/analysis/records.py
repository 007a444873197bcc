"""Data and settings as a saved analysis stores them. msgspec checks their types, and `read` checks the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd

from ..archive import Archive, InvalidArchiveError
from ..data.annotations import Role, is_numeric
from ..data.expression import ExpressionData
from ..data.read import MAX_GENES, MAX_SAMPLES, MAX_VALUES
from ..declaration import PRESETS, Value
from .settings import DECLARED, SHARED, Settings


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
