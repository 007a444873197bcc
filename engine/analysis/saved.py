"""A whole analysis as one file: a zip of JSON and NumPy arrays, which holds no code. docs/sharing.md has the format."""

import io
import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from tokenize import TokenError
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
import pandas as pd

from ..data.expression import ExpressionData
from ..data.read import MAX_GENES, MAX_SAMPLES, MAX_VALUES
from ..data.readers.source import Source, check_size, read_bytes, source_name
from ..declaration import PRESETS
from ..errors import InputError
from ..types import Array
from .cohort import settle
from .link import CHOICES
from .settings import DECLARED, Design, Settings
from .versions import software

T = TypeVar("T")

FORMAT, FORMAT_VERSION = "ArrayLab analysis", 1
_MANIFEST = "analysis.json"
_DAMAGE = (ValueError, KeyError, TypeError, EOFError, RuntimeError, OverflowError, BadZipFile, zlib.error, TokenError)


@dataclass(frozen=True, eq=False)
class Analysis:
    """Data, the settings chosen for it, and any samples that were brought for prediction."""

    data: ExpressionData
    settings: Settings
    new_samples: ExpressionData | None = None


class _Invalid(ValueError):
    """What is wrong with a file, as a clause."""


def file_stem(data: ExpressionData) -> str:
    """A file name for what is exported from this data. Its hash keeps a script from reading some other data's file."""
    words = re.findall(r"[A-Za-z0-9]+", data.name.partition(".")[0][:40])
    return "-".join([*(words or ["analysis"]), data.digest[:6]])


def file_name(data: ExpressionData) -> str:
    return f"{file_stem(data)}.arraylab"


def save_analysis(analysis: Analysis) -> bytes:
    """The content of the file. It spells out every setting, so that it does not depend on the defaults."""
    parts = {"data": analysis.data, "new_samples": analysis.new_samples}
    design, _ = settle(analysis.settings.design, analysis.data)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "software": software(),
        "settings": _settings_record(replace(analysis.settings, design=design)),
        **{part: data and _data_record(data) for part, data in parts.items()},
    }
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest), ZIP_DEFLATED, compresslevel=1)
        for part, data in parts.items():
            if data:
                with archive.open(f"{part}.npy", "w") as stream:  # not compressed, which is slow and gains little
                    np.save(stream, data.values.to_numpy("<f8"), allow_pickle=False)
    return content.getvalue()


def _settings_record(settings: Settings) -> dict[str, Any]:
    methods = {
        name: {
            "preset": settings.preset(name),
            "values": {key: value for key, value in settings.values(name).items() if key != "scale"},
        }
        for name in DECLARED
    }
    plain = {"dataset": settings.dataset, "scale": settings.scale, "stages": settings.stages, "scan": settings.scan}
    return {**plain, "design": asdict(settings.design), "methods": methods}


def _data_record(data: ExpressionData) -> dict[str, Any]:
    plain = {field: getattr(data, field) for field in ("name", "source", "notes", "label", "outsiders")}
    return {**plain, "samples": _table_record(data.samples), "genes": _table_record(data.genes)}


def _table_record(table: pd.DataFrame) -> dict[str, Any]:
    columns = {name: _cells(column) for name, column in table.items()}
    return {"heading": table.index.name, "ids": _cells(table.index), "annotations": columns}


def _cells(column: pd.Series | pd.Index) -> list[str | None]:
    return [cell if isinstance(cell, str) else None for cell in column.astype("str").tolist()]


def open_analysis(source: Source) -> Analysis:
    """Read a path or an upload that `save_analysis` wrote.

    Raises:
        InputError: if the file is of another kind, damaged, too large, or from a newer ArrayLab.
    """
    name, content = source_name(source), read_bytes(source)
    foreign = InputError(f"{name} is not a saved ArrayLab analysis. Expression files are loaded on the Data page.")
    if not content.startswith(b"PK"):
        raise foreign
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            if _MANIFEST not in archive.namelist():
                raise foreign
            check_size(name, sum(member.file_size for member in archive.infolist()))
            if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
                raise _Invalid("it is compressed in an unknown way")
            with archive.open(_MANIFEST) as stream:
                manifest = json.loads(stream.read(archive.getinfo(_MANIFEST).file_size))
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise foreign
            if _typed(manifest, "version", int) > FORMAT_VERSION:
                raise InputError(f"{name} was saved by a newer ArrayLab. Update ArrayLab to open it.")
            return _read_analysis(manifest, archive)
    except InputError:
        raise
    except _Invalid as error:
        raise InputError(f"{name} cannot be opened: {error}.") from error
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short. Save or copy it again.") from error


def _read_analysis(manifest: dict[str, Any], archive: ZipFile) -> Analysis:
    _option(manifest, "version", range(1, FORMAT_VERSION + 1))
    settings = _read_settings(_typed(manifest, "settings", dict))
    data = _read_data(manifest, "data", archive)
    if settle(settings.design, data)[1]:
        raise _Invalid("its validation names a column, class or sample that its data lacks")
    has_new = manifest["new_samples"] is not None
    return Analysis(data, settings, _read_data(manifest, "new_samples", archive) if has_new else None)


def _read_settings(record: dict[str, Any]) -> Settings:
    stored, design = _typed(record, "design", dict), dict[str, Any]()
    for key, default in asdict(Design()).items():
        if key in CHOICES:
            design[key] = _option(stored, key, CHOICES[key])
        else:
            design[key] = _texts(stored, key) if isinstance(default, tuple) else _typed(stored, key, str)
    scale = _option(record, "scale", CHOICES["scale"])
    settings = Settings(
        _typed(record, "dataset", str), Design(**design), scale, _texts(record, "stages"), _typed(record, "scan", str)
    )
    for name, method in _typed(record, "methods", dict).items():
        if name not in DECLARED:
            raise _Invalid(f"it uses a method, “{name[:40]}”, that this version of ArrayLab lacks")
        options = {setting.name: setting.options for setting in DECLARED[name].settings}
        stored = _typed(method, "values", dict)
        values = {key: _option(stored, key, options.get(key, ())) for key in stored}
        settings = settings.with_preset(name, _option(method, "preset", PRESETS)).tuned(name, **values)
    return settings


def _read_data(manifest: dict[str, Any], part: str, archive: ZipFile) -> ExpressionData:
    record = _typed(manifest, part, dict)
    rows, columns = (len(_typed(record[axis], "ids", list)) for axis in ("samples", "genes"))
    if rows > MAX_SAMPLES or columns > MAX_GENES or rows * columns > MAX_VALUES:
        raise _Invalid(f"it is past the limit of {MAX_SAMPLES:,} samples, {MAX_GENES:,} genes or {MAX_VALUES:,} values")
    samples, genes = _read_table(record["samples"]), _read_table(record["genes"])
    return ExpressionData(
        values=pd.DataFrame(_read_values(archive, part, (rows, columns)), samples.index, genes.index, copy=False),
        samples=samples,
        genes=genes,
        name=_typed(record, "name", str),
        source=_typed(record, "source", str),
        notes=_texts(record, "notes"),
        label=_option(record, "label", (None, *samples)),
        outsiders=_texts(record, "outsiders"),
    )


def _read_table(record: dict[str, Any]) -> pd.DataFrame:
    heading = None if record["heading"] is None else _typed(record, "heading", str)
    ids, annotations = pd.Index(_texts(record, "ids"), dtype="str"), _typed(record, "annotations", dict)
    if ids.empty or not ids.is_unique:
        raise _Invalid("its sample or gene ids are missing or repeated")
    columns = {name: pd.array(_texts(annotations, name, gaps=True), "str") for name in annotations}
    if any(len(column) != len(ids) for column in columns.values()):
        raise _Invalid("an annotation is of the wrong length")
    return pd.DataFrame(columns, index=ids.rename(heading))


def _read_values(archive: ZipFile, part: str, shape: tuple[int, int]) -> Array:
    member = archive.getinfo(f"{part}.npy")
    with archive.open(member) as stream:  # the header first, since NumPy sets aside whatever memory it asks for
        np.lib.format.read_magic(stream)
        stated, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if stated != shape or dtype != "<f8" or member.file_size != stream.tell() + 8 * shape[0] * shape[1]:
            raise _Invalid("its values are not a number for each sample and gene")
    with archive.open(member) as stream:
        values = np.lib.format.read_array(stream, allow_pickle=False)
    if np.isinf(values).any() or np.isnan(values).all():
        raise _Invalid("its values are infinite or all missing")
    return values


def _typed(record: dict[str, Any], key: str, kind: type[T]) -> T:
    if type(record[key]) is not kind:
        raise _Invalid(f"its entry “{key[:40]}” is of the wrong type")
    return record[key]


def _texts(record: dict[str, Any], key: str, *, gaps: bool = False) -> tuple[str, ...]:
    if not set(map(type, _typed(record, key, list))) <= ({str, type(None)} if gaps else {str}):
        raise _Invalid(f"its entry “{key[:40]}” is not a list of text")
    return tuple(record[key])


def _option(record: dict[str, Any], key: str, options: Sequence[Any]) -> Any:
    if record[key] not in options:
        raise _Invalid(f"this version of ArrayLab has no {key[:40]} of “{str(record[key])[:40]}”")
    return options[options.index(record[key])]
