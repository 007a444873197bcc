"""The model file: a predictor's numbers and names under a schema of their own. It holds no code.

`PARTS` is that schema. Its keys are the file's and never change; a class or an attribute that is renamed is renamed
only on the right of them. A change in what a part holds needs a new version, with a migration like `_from_version_1`.
"""

import hashlib
import io
import json
import re
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimator import Estimator
from ..kalman.filter import KalmanFilter
from ..prediction.calling import Predictor, Provenance
from ..prediction.guards import Laboratory, UsualRange
from ..prediction.matching import RequiredGenes
from ..prediction.summary import ClassProfiles, LogTransform, StudySummary, Typicality
from ..reading.limits import within_limits
from ..reading.source import Source, read_bytes, source_name
from ..spectral.classifier import Codebook, SpectralVQ
from ..steps.baselines import Forest, NearestNeighbour, OneAgainstRest, ShrunkenCentroid
from ..steps.batches import BatchCorrector
from ..steps.calibration import Calibration
from ..steps.counts import LogCPM
from ..steps.logs import Normaliser, Reads
from ..steps.markers import Emphasis, MarkerSelector
from ..steps.pairs import GenePairs
from ..steps.panels import ForwardSelection, Panel, PanelRidge, ShrunkenDiscriminant
from ..steps.pca import PCAFilter
from ..steps.preprocess import Preprocessor
from ..steps.svm import LeadingGenes, LinearSVM, RFERanking
from ..survival.risk import RiskPredictor, RiskRule
from ..types import Array
from ..wavelet.features import WaveletFeatures
from ..wavelet.network import RpropNetwork
from .archive import ArchiveFormat, InvalidArchiveError

MODEL_EXTENSION = ".arraylab-model"
_FORMAT = ArchiveFormat("arraylab-model", 2, "model.json", "an ArrayLab model file")

SavedModel: TypeAlias = Predictor | RiskPredictor


class Part(NamedTuple):
    """A kind of object in the file, with the keys of what it was `given` and of what it `learned`.

    A key is read into the attribute of its name, with a final underscore if it was learned. "key=attribute" says
    otherwise.
    """

    kind: type
    given: str
    learned: str = ""

    @property
    def attributes(self) -> dict[str, dict[str, str]]:
        """For "given" and "learned", the attribute of each key."""
        learned = self.learned + " inputs=n_features_in_" * issubclass(self.kind, Estimator)
        groups = {"given": (self.given, ""), "learned": (learned, "_")}
        return {
            group: {key.partition("=")[0]: key.partition("=")[2] or key + end for key in keys.split()}
            for group, (keys, end) in groups.items()
        }


PARTS = {
    "predictor": Part(
        Predictor,
        "steps genes symbols places width needs usual summary calibration usual_lead typicality laboratory "
        "usual_misfit provenance strictness threshold positive",
    ),
    "provenance": Part(Provenance, "title settings class_sizes accuracy identity study label"),
    "required-genes": Part(RequiredGenes, "description columns share"),
    "usual-range": Part(UsualRange, "columns medians quantiles limits scatter is_linear has_negatives rescales"),
    "laboratory": Part(Laboratory, "genes symbols transform centres components usual scatter"),
    "summary": Part(StudySummary, "transform centres effects spreads noise markers sample_level sample_spread size"),
    "log-transform": Part(LogTransform, "scale offset reads"),
    "calibration": Part(Calibration, "sharpness ceiling"),
    "typicality": Part(Typicality, "profiles held_out"),
    "class-profiles": Part(ClassProfiles, "preprocessor ridge means spread"),
    "preprocessor": Part(
        Preprocessor,
        "standardise scale normalise",
        "scale reads log_cpm normaliser measured genes medians offset log_sd removed_shares centres spreads",
    ),
    "reads": Part(Reads, "base are_whole"),
    "normaliser": Part(Normaliser, "quantiles", "reference distribution"),
    "log-cpm": Part(LogCPM, "filter_genes pooled depth stride", "genes reference mean_factor library_sizes usual_size"),
    "batch-corrector": Part(BatchCorrector, "", "batches slopes intercepts"),
    "marker-selector": Part(MarkerSelector, "count shared grouped", "classes genes"),
    "emphasis": Part(Emphasis, "", "classes weights patterns"),
    "pca-filter": Part(PCAFilter, "variance", "centre components"),
    "kalman-filter": Part(KalmanFilter, "rule q r", "classes centre_coordinates eigengenes Q R gain"),
    "rfe-ranking": Part(RFERanking, "cost", "classes genes"),
    "leading-genes": Part(LeadingGenes, "count", "genes"),
    "wavelet-features": Part(WaveletFeatures, "wavelet level"),
    "forward-selection": Part(
        ForwardSelection,
        "length scale normalise correct_batches distinct",
        "classes has_reference are_counts reference_level offset corrector genes centres spreads",
    ),
    "panel": Part(Panel, "genes", "genes"),
    "shrunken-discriminant": Part(ShrunkenDiscriminant, "", "classes coef intercept"),
    "panel-ridge": Part(PanelRidge, "panels", "classes centre coef intercept"),
    "gene-pairs": Part(GenePairs, "pairs scale", "classes higher lower weights"),
    "linear-svm": Part(LinearSVM, "cost", "classes coef intercept"),
    "nearest-neighbour": Part(NearestNeighbour, "", "classes centre samples class_starts"),
    "shrunken-centroid": Part(ShrunkenCentroid, "shrinkage", "classes centre coef intercept"),
    "forest": Part(Forest, "trees balanced random_state", "classes roots children split_genes thresholds votes"),
    "one-against-rest": Part(OneAgainstRest, "classifier", "classes classifiers"),
    "rprop-network": Part(
        RpropNetwork,
        "hidden_nodes activation common_scale weight_decay first_step epochs goal random_state",
        "classes centres spreads loss_curve hidden_weights output_weights",
    ),
    "spectral-vq": Part(
        SpectralVQ, "pulse frame_length poles distortion codebooks codebook_size", "classes pulse_height codebooks"
    ),
    "codebook": Part(Codebook, "codewords distortion"),
    "risk-predictor": Part(
        RiskPredictor, "preprocessor rule genes symbols groups horizon event event_value unit summary"
    ),
    "risk-rule": Part(RiskRule, "columns sds weights offset usual_scores usual_distance times hazard"),
}


class _Manifest(msgspec.Struct):
    predictor: dict[str, Any]
    checksum: str
    check: list[list[float]]


def save_model(predictor: SavedModel) -> bytes:
    """The bytes of a `.arraylab-model` file. See `Predictor.keeps_samples` before you share it."""
    arrays: dict[str, Array] = {}
    entry = _encode(predictor, arrays)
    checks = {"checksum": _checksum(entry, arrays), "check": _check(predictor).tolist()}
    return _FORMAT.write({"predictor": entry, **checks}, arrays)


def open_model(source: Source | bytes) -> Any:
    """The `Predictor` or `RiskPredictor` in a model file, given as a path, an open file or its bytes.

    Raises:
        InputError: if the file is damaged, is newer than this ArrayLab, or does not score as it did when it was saved.
    """
    if isinstance(source, bytes):
        source = io.BytesIO(source)
        source.name = "The file"
    return within_limits(_read, source)


def _read(source: Source) -> SavedModel:
    with _FORMAT.open(source_name(source), read_bytes(source)) as archive:
        manifest = msgspec.json.decode(archive.manifest, type=_Manifest)
        arrays = {str(place): archive.array(str(place)) for place in range(len(archive.members.namelist()) - 1)}
        if _checksum(manifest.predictor, arrays) != manifest.checksum:
            raise InvalidArchiveError("it was edited or damaged after it was saved")
        try:
            entry = (
                manifest.predictor if archive.version > 1 else _from_version_1(manifest.predictor, manifest.checksum)
            )
            predictor = _decode(entry, arrays)
            with np.errstate(all="ignore"):  # another machine may round differently
                agrees = np.allclose(_check(predictor), manifest.check, rtol=0.02, atol=0.02)
        except (TypeError, AttributeError, LookupError, ArithmeticError, InputError) as error:
            raise InvalidArchiveError("its parts do not fit together") from error
        if not agrees:
            raise InvalidArchiveError("it does not give the scores that it gave when it was saved")
        return predictor


def _checksum(entry: dict[str, Any], arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(entry, sort_keys=True).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _check(predictor: SavedModel) -> Array:
    """The scores, probabilities and typicality of each class's mean sample, or a risk model's score of one sample."""
    if isinstance(predictor, RiskPredictor):
        normalised = predictor.preprocessor.transform(np.arange(len(predictor.genes))[None] % 7 + 1.0)
        return np.nan_to_num(predictor.rule.scores(predictor.rule.z_scores(normalised)))[None]
    values = predictor.summary.values(predictor.summary.effects.astype(float))
    scores = predictor.scores(values)
    typicality = predictor.typicality.of(values, np.arange(len(values)))
    return np.nan_to_num(np.column_stack([scores, predictor.calibration.probabilities(scores), typicality]))


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    kind = type(value)
    if kind in (bool, int, str, type(None)) or (kind is float and np.isfinite(value)):
        return value
    if isinstance(value, np.ndarray | np.generic | float):
        arrays[name := str(len(arrays))] = np.asarray(value)
        return {"array": name}
    if isinstance(value, pd.Index):
        return {"names": list(value)}
    if kind in (tuple, list):
        return [_encode(own, arrays) for own in value]
    if not (name := next((name for name, part in PARTS.items() if part.kind is kind), "")):
        raise InputError(f"A model file can hold only ArrayLab's own methods, and {kind.__name__} is not one of them.")
    held = {field.name for field in fields(value)} if is_dataclass(value) else set(vars(value))
    entry: dict[str, Any] = {"part": name}
    for group, attributes in PARTS[name].attributes.items():
        entry[group] = {key: _encode(getattr(value, own), arrays) for key, own in attributes.items() if own in held}
        held -= set(attributes.values())
    if unlisted := [own for own in held if not own.startswith("_")]:
        raise TypeError(f"The schema of the model file has no key for {kind.__name__}.{unlisted[0]}.")
    return entry


def _decode(entry: Any, arrays: dict[str, Array]) -> Any:
    match entry:
        case bool() | int() | float() | str() | None:
            return entry
        case list():
            return tuple(_decode(own, arrays) for own in entry)
        case {"array": str(name)}:
            return arrays[name][()]
        case {"names": list(names)}:
            return pd.Index(names, dtype="str")
        case {"part": str(name), "given": dict(), "learned": dict()} if name in PARTS:
            kind, groups = PARTS[name].kind, PARTS[name].attributes.items()
            values = {keys[key]: _decode(own, arrays) for group, keys in groups for key, own in entry[group].items()}
            if is_dataclass(kind):
                return kind(**values)
            step: Any = object.__new__(kind)
            vars(step).update(values)
            return step
    raise InvalidArchiveError("it holds a part that this ArrayLab does not know")


_OLD_PARTS = {"Reference": "summary", "LogScale": "log-transform", "Novelty": "typicality"}
_OLD_KEYS = {
    "predictor": {"reference": "summary", "novelty": "typicality"},
    "provenance": {"method": "title"},
    "summary": {"scale": "transform"},
    "log-transform": {"kind": "scale"},
    "preprocessor": {"kind_": "scale_"},
    "forward-selection": {"reference_reads_": "reference_level_"},
}
_OLD_SCALES = {"intensities": "linear", "logs": "log", "counts": "counts"}


def _from_version_1(entry: Any, checksum: str) -> Any:
    """Version 1 named each part after the class that held it then, and each key after the attribute."""
    match entry:
        case {"tuple": list(items)} | {"list": list(items)}:
            return [_from_version_1(own, checksum) for own in items]
        case {"class": str(old), "state": dict(state)}:
            name = _OLD_PARTS.get(old, re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", old).lower())
            are_counts = state.get("has_reference_")
            added: dict[str, dict[str, Any]] = {
                "predictor": {"laboratory": None, "usual_misfit": None},
                "log-cpm": {"stride": 1},
                "provenance": {"identity": checksum},
                "preprocessor": {"normalise": "none", "reads_": None, "normaliser_": None},
                "forward-selection": {
                    "normalise": "none",
                    "distinct": False,
                    "are_counts_": are_counts,
                },
            }
            keys = {"n_features_in_": "inputs_"} | _OLD_KEYS.get(name, {})
            values = {
                str(keys.get(key, key)): _OLD_SCALES[own]
                if key in ("kind", "kind_")
                else _from_version_1(own, checksum)
                for key, own in state.items()
            } | added.get(name, {})
            given = {key: own for key, own in values.items() if not key.endswith("_")}
            learned = {key[:-1]: own for key, own in values.items() if key.endswith("_")}
            return {"part": name, "given": given, "learned": learned}
    return entry
