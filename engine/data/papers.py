"""The papers' full data sets: where each is kept, and how its file is laid out."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.formats.r_objects import parse_r_object
from ..reading.source import read_bytes
from ..types import Array, Progress
from .download import cache_folder, read_remote
from .expression import ExpressionData

DATA_URL = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class RemoteFile:
    """A file at a fixed commit of a public repository."""

    path: str
    sha256: str
    parse: Callable[[Path], ExpressionData]

    @property
    def is_cached(self) -> bool:
        return (cache_folder() / Path(self.path).name).is_file()

    def load(self, progress: Progress) -> ExpressionData:
        base = (os.environ.get("ARRAYLAB_DATA_URL") or DATA_URL).rstrip("/")
        return read_remote(f"{base}/{self.path}", Path(self.path).name, self._read, progress=progress)

    def _read(self, path: Path) -> ExpressionData:
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise InputError(f"The download of {path.name} is not the published file: its checksum differs. Try again.")
        return self.parse(path)


def as_data(values: pd.DataFrame, samples: pd.DataFrame, genes: pd.DataFrame | None = None) -> ExpressionData:
    """Tables that are in the same order. `samples` carries the sample names, and `values` the gene ids."""
    names, ids = pd.Index(samples.index, dtype="str", name="sample"), pd.Index(values.columns, dtype="str", name="gene")
    return ExpressionData(
        pd.DataFrame(np.ascontiguousarray(values.to_numpy(float)), index=names, columns=ids, copy=False),
        samples.set_axis(names),
        pd.DataFrame(index=ids) if genes is None else genes.set_axis(ids),
    )


def _golub(path: Path) -> ExpressionData:
    """Rows are named by patient number. Cell type and hospital are not in the file; they go by that number."""
    study = _r_objects(path)["golub"]
    values = study["x"].to_pandas()
    patient = values.index.astype(int).to_numpy()
    classes = np.asarray(study["y"])
    lineage = np.where(np.isin(patient, [2, 3, 6, 9, 10, 11, 14, 23, 67]), "T-ALL", "B-ALL")
    hospitals = {"CALGB": np.r_[28:39, 50:54], "St-Jude": np.r_[54:62], "CCG": np.r_[62:67]}
    samples = pd.DataFrame(
        {
            "class": classes,
            "split": np.where(patient <= 38, "train", "test"),
            "subtype": np.where(classes == "ALL", lineage, "AML"),
            "source": np.select([np.isin(patient, numbers) for numbers in hospitals.values()], list(hospitals), "DFCI"),
        },
        index=[f"S{number:02}" for number in patient],
    )
    order = np.argsort(patient)
    return as_data(values.iloc[order], samples.iloc[order])


def _hedenfalk(path: Path) -> ExpressionData:
    """Genes in rows, without ids. A column's name starts with its class."""
    values = _r_objects(path)["hedenf"].T
    values.columns = [f"row{number:04}" for number in range(1, values.shape[1] + 1)]
    classes = [name[:5] if name.startswith("BRCA") else "sporadic" for name in values.index]
    return as_data(values, pd.DataFrame({"class": classes}, index=values.index))


def _mll(path: Path) -> ExpressionData:
    values = pd.read_csv(path)
    classes = values.pop("class").to_numpy()
    return as_data(values, _numbered_samples(classes, training=np.r_[1:21, 25:42, 45:65]))


def _gordon(path: Path) -> ExpressionData:
    study = _r_objects(path)["gordon"]
    classes = np.where(np.asarray(study["y"]) == "mesothelioma", "MPM", "ADCA")
    training = np.r_[1:4, 5, 6, 13:24, 45, 53, 65, 72, 87, 101, 116, 129, 134, 152, 162, 165, 172, 175, 178, 180]
    return as_data(study["x"].to_pandas(), _numbered_samples(classes, training=training))


def _breast(path: Path) -> ExpressionData:
    """The values, patients and probes are three objects. The symbols in the file are old, so Entrez ids are kept."""
    objects = _r_objects(path)
    values, patients, probes = (objects[f"{part}.{path.stem}"] for part in ("data", "demo", "annot"))
    samples = pd.DataFrame(
        {
            "class": patients["er"].map({0: "ER-negative", 1: "ER-positive"}).astype("str"),
            "grade": patients["grade"].astype("Int64").astype("str"),
            "age": patients["age"].astype(float),
        }
    )
    genes = pd.DataFrame({"Entrez id": probes["EntrezGene.ID"].astype("Int64").astype("str")})
    return as_data(values.to_pandas(), samples, genes)


def _hapmap(path: Path) -> ExpressionData:
    study = parse_r_object(path.name, read_bytes(path)).data
    return as_data(study.values, study.samples[["gender", "population"]].rename(columns={"gender": "class"}))


def _numbered_samples(classes: Array, *, training: Array) -> pd.DataFrame:
    """Annotations for a file whose samples have only row numbers, counted from 1."""
    rows = np.arange(1, len(classes) + 1)
    split = np.where(np.isin(rows, training), "train", "test")
    return pd.DataFrame({"class": classes, "split": split}, index=[f"S{row:03}" for row in rows])


def _r_objects(path: Path) -> dict[str, Any]:
    import rdata  # slow to import, and most sessions never need it

    return rdata.read_rda(path, default_encoding="ascii")


_DATAMICROARRAY = "ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data"
_GENEFU = "bioc/genefu/1ef27ec808243b898edd4e61d1a2436bb947d0b7/data"
_TWEEDESEQ = "bioc/tweeDEseqCountData/25ac306fbf1a9073ef84aa66dcf3f47e9315dfaf/data"

GOLUB = RemoteFile(
    f"{_DATAMICROARRAY}/golub.RData", "594f5507597fb2352d210c803a88a218fbf6d1f2705372029e5738815216747b", _golub
)
GORDON = RemoteFile(
    f"{_DATAMICROARRAY}/gordon.RData", "09173f9c7b7d30bbbeca08b945755a03ad7601f4560bb185d47e3e441fc096f3", _gordon
)
HEDENFALK = RemoteFile(
    "RostyslavMaiboroda/mixvconc/cfd955ca0f3e3e68770f3cdde81e860aea0cb5ed/data/hedenf.rda",
    "310fa0ba84844c60747d4f5f3bbe5a41724589dd50dd6b182e19a3d0d7ef1deb",
    _hedenfalk,
)
MLL = RemoteFile(
    "kalyaniuniversity/mgx-datasets/ba249f8d9ab2cc4099001bc07d5e0f01944a4d23/MLL/datasets/mll-leukemia.csv",
    "630a28a88cb9f82bc14d8a8fd69ff26ef710533c211f650ea89f14bdf0e03bbd",
    _mll,
)
VDX = RemoteFile(f"{_GENEFU}/vdxs.rda", "92a22d4b2811f2cb40620ab20190d3287e9b8c91ce2f6b52de058c5267bd2fab", _breast)
EXPO = RemoteFile(f"{_GENEFU}/expos.rda", "5da68919b465bba817ad7896b1bf0ac75f6e89073ce4c89bcc94451f3238b369", _breast)
PICKRELL = RemoteFile(
    f"{_TWEEDESEQ}/pickrell.rda", "4245c2b456dcb1b4e63240059e7bded1393dcec0f5452959f19dc511749bd613", _hapmap
)
MONTGOMERY = RemoteFile(
    f"{_TWEEDESEQ}/montgomery.rda", "4817c003fec8f3c7a9167e13a48362536c803c96bfc7c19e76230bba48f0c9c9", _hapmap
)
