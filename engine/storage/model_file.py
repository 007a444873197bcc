"""A predictor as one file: its numbers and names, and the names of the classes that hold them. It holds no code."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimator import Estimator
from ..prediction.calling import Predictor, Provenance
from ..prediction.guards import UsualRange
from ..prediction.matching import RequiredGenes
from ..prediction.reference import ClassProfiles, LogScale, Novelty, Reference
from ..reading.source import Source, read_bytes, source_name
from ..spectral.lbg import Codebook
from ..steps.calibration import Calibration
from ..types import Array
from .archive import ArchiveFormat, InvalidArchiveError

MODEL_EXTENSION = ".arraylab-model"
_FORMAT = ArchiveFormat("arraylab-model", 1, "model.json", "an ArrayLab model file")
_RECORDS = (Predictor, Provenance, RequiredGenes, UsualRange, Reference, LogScale, Calibration, Novelty, ClassProfiles)
_CONTAINERS = {"tuple": tuple, "list": list}


class _Manifest(msgspec.Struct):
    predictor: dict[str, Any]
    checksum: str
    check: list[list[float]]


def save_model(predictor: Predictor) -> bytes:
    """The bytes of a `.arraylab-model` file. See `Predictor.keeps_samples` before you share it."""
    arrays: dict[str, Array] = {}
    entry = _encode(predictor, arrays)
    checks = {"checksum": _checksum(entry, arrays), "check": _check(predictor).tolist()}
    return _FORMAT.write({"predictor": entry, **checks}, arrays)


def open_model(source: Source | bytes) -> Predictor:
    """The predictor in a model file, given as a path, an open file or its bytes.

    Raises:
        InputError: if the file is damaged, is newer than this ArrayLab, or does not score as it did when it was saved.
    """
    name, content = ("The file", source) if isinstance(source, bytes) else (source_name(source), read_bytes(source))
    with _FORMAT.open(name, content) as archive:
        manifest = msgspec.json.decode(archive.manifest, type=_Manifest)
        arrays = {str(place): archive.array(str(place)) for place in range(len(archive.members.namelist()) - 1)}
        if _checksum(manifest.predictor, arrays) != manifest.checksum:
            raise InvalidArchiveError("it was edited or damaged after it was saved")
        try:
            predictor = _decode(manifest.predictor, arrays)
            with np.errstate(all="ignore"):  # another machine may round differently
                agrees = np.allclose(_check(predictor), manifest.check, rtol=0.02, atol=0.02)
        except (TypeError, AttributeError, IndexError, ArithmeticError, MemoryError, InputError) as error:
            raise InvalidArchiveError("its parts do not fit together") from error
        if not agrees:
            raise InvalidArchiveError("it does not give the scores that it gave when it was saved")
        return predictor


def _checksum(entry: dict[str, Any], arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(entry, sort_keys=True).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _check(predictor: Predictor) -> Array:
    """The scores, probabilities and typicality of each class's mean sample."""
    values = predictor.reference.values(predictor.reference.effects.astype(float))
    scores = predictor.scores(values)
    typicality = predictor.novelty.typicality(values, np.arange(len(values)))
    return np.nan_to_num(np.column_stack([scores, predictor.calibration.probabilities(scores), typicality]))


@cache
def _allowed() -> dict[str, type]:
    """The classes that a file may name: our own records and steps, which are given values and never run its text."""

    def family(kind: type[Estimator]) -> Iterator[type]:
        yield kind
        for child in kind.__subclasses__():
            yield from family(child)

    engine = __package__.rpartition(".")[0]
    steps = [kind for kind in family(Estimator) if kind.__module__.startswith(f"{engine}.")]
    return {kind.__name__: kind for kind in (*_RECORDS, Codebook, *steps)}


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    kind = type(value)
    if kind in (bool, int, str, type(None)) or (kind is float and np.isfinite(value)):
        return value
    if isinstance(value, np.ndarray | np.generic | float):
        arrays[name := str(len(arrays))] = np.asarray(value)
        return {"array": name}
    if isinstance(value, pd.Index):
        return {"names": list(value)}
    if kind in _CONTAINERS.values():
        return {kind.__name__: [_encode(own, arrays) for own in value]}
    if _allowed().get(kind.__name__) is not kind:
        raise InputError(f"A model file can hold only ArrayLab's own methods, and {kind.__name__} is not one of them.")
    names = [field.name for field in fields(value)] if is_dataclass(value) else vars(value)
    state = {name: _encode(getattr(value, name), arrays) for name in names if not name.startswith("_")}
    return {"class": kind.__name__, "state": state}


def _decode(entry: Any, arrays: dict[str, Array]) -> Any:
    match entry:
        case bool() | int() | float() | str() | None:
            return entry
        case {"array": str(name)}:
            return arrays[name][()]
        case {"names": list(names)}:
            return pd.Index(names, dtype="str")
        case {"tuple": list(items)} | {"list": list(items)}:
            return _CONTAINERS[next(iter(entry))](_decode(own, arrays) for own in items)
        case {"class": str(name), "state": dict(state)} if name in _allowed():
            kind, values = _allowed()[name], {key: _decode(own, arrays) for key, own in state.items()}
            if is_dataclass(kind):
                return kind(**values)
            step: Any = object.__new__(kind)
            vars(step).update(values)
            return step
    raise InvalidArchiveError("it holds a part that this ArrayLab does not know")
